"""Subtotals that do not say so and whose amounts are too small to prove them: they show as a class, all adding up."""

from collections.abc import Iterator

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import COLUMN_INDENT
from canovix_assets.layout.totals.labels import Labels
from canovix_assets.layout.totals.sums import in_last_digits, running_sums, zeroed

#: How many rows of a class must add up several others: rows that look alike, and rows that only arithmetic picks out.
LEAST_ALIKE, LEAST_PLAIN = 2, 4
MOSTLY = 0.8


def unnamed_totals(labels: Labels, amounts: Floats, is_called: Mask) -> Mask:
    """The first class of records in which each adds up the rows as far as the next, all above them or all below."""
    found, rows = np.zeros(len(amounts), bool), np.flatnonzero(~is_called)
    if len(rows) < 3 or not amounts.shape[1]:
        return found
    values = zeroed(in_last_digits(amounts))
    is_doubled = ((values[is_called] * 2 == values[rows].sum(axis=0)) & (values[is_called] > 0)).any()
    looks = list(_looks(labels))
    for order, is_first in ((rows, labels.follows_break), (rows[::-1], np.append(labels.follows_break[1:], False))):
        ordered = values[order]
        classes = [(is_in[order], least) for is_in, least in looks]
        classes += [(is_first[order] | (order == order[0]), LEAST_ALIKE)]
        classes += [(_heads(ordered), LEAST_ALIKE if is_doubled else LEAST_PLAIN)]
        for is_in, least in classes:
            if least <= np.count_nonzero(is_in) <= len(rows) / 2 and _fall_into(ordered, np.flatnonzero(is_in), least):
                found[order] = is_in
                return found
    return found


def _looks(labels: Labels) -> Iterator[tuple[Mask, int]]:
    """The ways in which publishers set a subtotal off, each with how many such rows it takes to believe it."""
    cells, rows = labels.cells, labels.records
    has_label = cells.is_text[rows, labels.columns]
    yield ~has_label, 1
    yield labels.names_group, 1
    yield cells.match(words.CAPITALS, rows, labels.columns) & has_label, LEAST_ALIKE
    yield labels.lacks_label, LEAST_ALIKE
    # Chapter `1` stands over `1.1` and `1.2`.
    is_dotted = cells.match(words.SUBCHAPTER, rows)
    yield ~is_dotted & is_dotted.any(), LEAST_ALIKE


def _heads(values: Floats) -> Mask:
    """The first row of each group, if the whole of the largest column falls into groups that add up to their first."""
    column = values[:, values.sum(axis=0).argmax()]
    running, is_head, row = np.cumsum(column), np.zeros(len(column), bool), 0
    while row < len(column):
        last = int(np.searchsorted(running, running[row] + column[row], side="right")) - 1
        if last <= row or running[last] != running[row] + column[row]:
            return np.zeros(len(column), bool)
        is_head[row], row = True, last + 1
    return is_head


def _fall_into(values: Floats, heads: Indexes, least: int) -> bool:
    """Whether most of the rows fall into groups, from one head to the next, that add up."""
    lengths = np.append(heads[1:], len(values)) - heads - 1
    holds = _add_up(values, heads, lengths)
    several = (holds & (lengths > 1)).sum()
    is_typical = several * 2 >= holds.sum() >= (lengths > 0).sum() * MOSTLY
    # One sum alone must leave no row over.
    least = max(least, LEAST_ALIKE) if heads[0] else least
    return bool(several >= least and is_typical and lengths[holds].sum() * 2 >= len(values) - len(heads))


def outlined(amounts: Floats, rows: Indexes, depth: Indexes) -> list[list[int]]:
    """Each row that adds up those set in under it, and then those rows, if most such rows do."""
    changes = np.flatnonzero(depth[1:] != depth[:-1])
    lengths, inner = np.append(changes[1:], len(depth) - 1) - changes, depth[changes + 1]
    is_head = (inner > depth[changes]) & (inner > np.append(depth, -1)[changes + lengths + 1])
    heads, lengths = changes[is_head], lengths[is_head]
    # A blank first column may only mean "as above", so one sum over such rows is not enough.
    is_spaced = inner[is_head] - depth[heads] < COLUMN_INDENT / 2
    if not ((lengths > 1) & is_spaced).any() and (lengths > 1).sum() < LEAST_ALIKE:
        return []
    holds = _add_up(zeroed(amounts[rows]), heads, lengths)
    holds &= holds.mean() >= MOSTLY
    return [rows[head : head + length + 1].tolist() for head, length in zip(heads[holds], lengths[holds], strict=True)]


def _add_up(values: Floats, heads: Indexes, lengths: Indexes) -> Mask:
    stated, running = values[heads], running_sums(values)
    is_exact = (running[heads + lengths + 1] - running[heads + 1] == stated) & (stated != 0)
    # The same columns must add up each time. The others may be rates.
    is_exact &= is_exact.sum(axis=0) >= (stated[lengths > 0] != 0).sum(axis=0) * MOSTLY
    return np.asarray(is_exact.sum(axis=1) * 2 >= np.maximum((stated != 0).sum(axis=1), 1))
