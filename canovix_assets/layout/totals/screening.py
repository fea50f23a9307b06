"""Picking the few rows of a long table that could be totals, so that the rest can be added up in runs.

This works on whole columns at once. It only proposes: the search then judges the rows that were kept.
"""

from typing import NamedTuple

import numpy as np

from canovix_assets.layout.cells import Floats, Indexes, Mask
from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.arithmetic import in_last_digits, key_columns

#: A chain is followed for 2**6 sums, which is ample to prove it.
_DOUBLINGS = 6
#: The rows of a run up to this long are kept one by one, so that their sum can be weighed in full.
_SHORT_RUN = 24


class Screened(NamedTuple):
    #: Where each kept row, and each run of plain records between them, begins.
    starts: Indexes
    #: Whether some rows add up the rows beside them more often than chance would have it.
    has_chain: bool


class _Sums(NamedTuple):
    """Rows that equal the sum of a run after them, in the order of the rows."""

    totals: Indexes
    stops: Indexes
    bits: Floats


def screen(numbers: Floats, is_labelled: Mask) -> Screened:
    """Keep the first and last rows, the labelled ones, the largest, and the likeliest chain of sums."""
    size = len(numbers)
    is_kept = is_labelled.copy()
    is_kept[:2] = is_kept[-2:] = True
    has_chain = False
    if numbers.shape[1] and size > weights.LARGEST_KEPT:
        keys = _keys(numbers)
        for key in keys.T:
            is_kept[_largest(np.abs(key), weights.LARGEST_KEPT)] = True
        for ordered, kept in ((keys, is_kept), (keys[::-1], is_kept[::-1])):
            has_chain |= _keep_best_chain(ordered, kept)
    is_start = is_kept.copy()
    is_start[1:] |= is_kept[:-1]
    return Screened(np.flatnonzero(is_start), has_chain)


def chain_bits(numbers: Floats) -> Floats:
    """For each row, the evidence that it heads a chain of sums, downwards or upwards. Zero for most."""
    keys = _keys(numbers)
    bits = np.zeros(len(keys))
    for ordered, found in ((keys, bits), (keys[::-1], bits[::-1])):
        running = _running_sums(ordered)
        for column in range(keys.shape[1]):
            sums = _find_sums(ordered, running, column)
            found[sums.totals] = np.maximum(found[sums.totals], _chain_bits(sums.bits, _following(sums)))
    return bits


def _keys(numbers: Floats) -> Floats:
    """The one or two columns to search by, as whole numbers."""
    sample = np.nan_to_num(numbers[:: len(numbers) // 2000 + 1])
    keys = in_last_digits(numbers[:, key_columns(sample)])
    keys[np.isnan(keys)] = 0
    return keys


def _largest(sizes: Floats, count: int) -> Indexes:
    """The rows with the `count` largest sizes. A sample's largest rule out most rows, which spares ranking them."""
    least = np.sort(sizes[:: len(sizes) // 2000 + 1])[-count]
    rows = np.flatnonzero(sizes >= least)
    return rows[np.argpartition(sizes[rows], -count)[-count:]]


def _running_sums(keys: Floats) -> Floats:
    running = np.zeros((len(keys) + 1, keys.shape[1]), order="F")
    np.cumsum(keys, axis=0, out=running[1:])
    return running


def _keep_best_chain(keys: Floats, is_kept: Mask) -> bool:
    """Mark the rows of the best chain of sums in each column, where it is suspicious. Says whether any was."""
    running = _running_sums(keys)
    is_suspicious = False
    for column in range(keys.shape[1]):
        sums = _find_sums(keys, running, column)
        following = _following(sums)
        bits = _chain_bits(sums.bits, following)
        if not len(bits) or bits.max() < np.log2(len(keys)) + weights.SUSPICION:
            continue
        is_suspicious, link = True, int(bits.argmax())
        for _ in range(2**_DOUBLINGS):
            total, stop = sums.totals[link], sums.stops[link]
            first = total if stop - total <= _SHORT_RUN else stop
            is_kept[total] = True
            is_kept[first : stop + weights.MOST_SKIPPED] = True
            if (link := following[link]) == len(bits):
                break
    return is_suspicious


def _find_sums(keys: Floats, running: Floats, column: int) -> _Sums:
    """The rows that two or more rows after them add up to in `column`, exactly or but for rounding."""
    values, sums = np.ascontiguousarray(keys[:, column]), running[:, column]
    if values.min() < 0:
        totals = np.flatnonzero(values[:-2] != 0)
        order = sums.argsort(kind="stable")
        ascending = sums.take(order)
    else:
        totals = np.flatnonzero((values[:-2] + 1 >= values[1:-1] + values[2:]) & (values[:-2] > values[1:-1]))
        order, ascending = None, sums
    amounts = values.take(totals)
    wanted = sums[1:].take(totals) + amounts
    stops, misses = _nearest(ascending, wanted)
    stops = stops if order is None else order.take(stops)
    lengths = stops - totals - 1
    fits = np.flatnonzero((lengths > 1) & (misses**2 <= lengths) & (misses <= np.abs(amounts) * weights.TOLERANCE))
    totals, stops, lengths = totals[fits], stops[fits], lengths[fits]

    # The sum could have fallen anywhere within one part of the total, and n parts are seldom all so much smaller.
    bits = np.log2(lengths + 1) - weights.LINK - weights.LINK
    for other in range(keys.shape[1]):
        stated = keys[totals, other]
        misses = np.abs(running[stops, other] - running[totals + 1, other] - stated)
        step = np.maximum(np.gcd(stated.astype(np.int64), keys[totals + 1, other].astype(np.int64)), 4 * misses)
        chances = np.abs(stated - keys[totals + 1, other]) / lengths / step.clip(1)
        bits += np.where(misses**2 <= lengths, np.log2(chances + 1), 0)
    return _Sums(totals, stops, bits + weights.LINK / 2)


def _nearest(ascending: Floats, wanted: Floats) -> tuple[Indexes, Floats]:
    """For each wanted value, the index of the nearest of `ascending`, and how far off that is."""
    over = ascending.searchsorted(wanted).clip(1, len(ascending) - 1)
    misses_over, misses_under = np.abs(ascending.take(over) - wanted), np.abs(ascending.take(over - 1) - wanted)
    return over - (misses_under < misses_over), np.minimum(misses_over, misses_under)


def _following(sums: _Sums) -> Indexes:
    """For each sum, the one that starts where it stops. The number of sums if there is none."""
    following = sums.totals.searchsorted(sums.stops)
    is_near = np.append(sums.totals, np.iinfo(np.intp).max)[following] <= sums.stops + weights.MOST_SKIPPED
    return np.where(is_near, following, len(sums.totals))


def _chain_bits(bits: Floats, following: Indexes) -> Floats:
    """For each sum, the most bits in a chain that starts with it. Each pass doubles the length that is followed."""
    whole, best = np.append(bits, 0), np.append(bits, 0)
    following = np.append(following, len(bits))
    for _ in range(_DOUBLINGS):
        if (following == len(bits)).all():
            break
        best = np.maximum(best, whole + best[following])
        whole, following = whole + whole[following], following[following]
    return best[:-1]
