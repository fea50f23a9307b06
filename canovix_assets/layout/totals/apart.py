"""Totals that stand apart from their rows, which the search along the table cannot reach.

Most are the margins of a cube, in which `Total` is one more value of a column:

    Sex       An    Persoane            2022  2023
    Total     2022  785       Total      785   843
    Total     2023  843   ->  Masculin   412   437
    Masculin  2022  412       Feminin    373   406
    …

Turned so that each value of the column is one row, it is an ordinary table with a total.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from canovix_assets.layout.cells import Floats, Indexes, Mask
from canovix_assets.layout.totals import weights, words
from canovix_assets.layout.totals.arithmetic import Amounts, key_columns
from canovix_assets.layout.totals.records import Records
from canovix_assets.layout.totals.screening import screen
from canovix_assets.layout.totals.search import find_forest
from canovix_assets.layout.totals.signs import read_hints


def find_margins(records: Records) -> dict[int, Mask]:
    """By label column of the cells, the rows whose value there adds up its other values, all else being equal."""
    margins: dict[int, Mask] = {}
    if not records.numbers.shape[1] or len(records.label_columns) < 2:
        return margins
    margins |= _interleaved_totals(records)
    if not records.has_clues:
        return margins
    may_be_margin = records.cells_saying(
        "|".join([words.ONLY_TOTAL, words.TOTAL, words.EVERYTHING, *words.SUMMARY_LABELS])
    )
    for index in np.flatnonzero(may_be_margin.sum(axis=0) > 1).tolist():
        is_margin = _margin_of(records, index, may_be_margin[:, index])
        if is_margin.any():
            column = int(records.label_columns[index])
            margins[column] = is_margin | margins.get(column, False)
    return margins


def _interleaved_totals(records: Records) -> dict[int, Mask]:
    """The totals of a table that gives each item several lines. With its lines side by side, it is an ordinary table.

    Învățământ  plan      900       Învățământ  900  850
                realizat  850   ->  Școli       600  570
    Școli       plan      600       Licee       300  280
                realizat  570
    """
    found = _cycle(records)
    if found is None:
        return {}
    index, period = found
    numbers = records.numbers.reshape(len(records) // period, -1)
    if len(numbers) > weights.FEW_ROWS and not screen(numbers, np.zeros(len(numbers), bool)).has_chain:
        return {}
    turned = _turned(records, np.arange(0, len(records), period), np.delete(records.label_columns, index), numbers)
    is_total = _set_aside_among(turned, np.ones(len(turned), bool))
    return {int(turned.label_columns[0]): is_total.repeat(period)} if is_total.any() else {}


def _cycle(records: Records) -> tuple[int, int] | None:
    """The first label column that goes through the same few values over and over, and how many they are."""
    top = records.cells.ids[np.ix_(records.rows[: weights.MOST_COLUMNS + 1], records.label_columns)]
    comes_again = top[1:] == top[0]
    for index in np.flatnonzero(comes_again.any(axis=0) & ~comes_again[0]).tolist():
        period = int(comes_again[:, index].argmax()) + 1
        if len(records) % period or len(records) < 3 * period or len(set(top[:period, index])) < period:
            continue
        ids = records.cells.ids[records.rows, records.label_columns[index]]
        if (ids[period:] == ids[:-period]).all():
            return index, period
    return None


def _turned(records: Records, first_rows: Indexes, label_columns: Indexes, numbers: Floats) -> Records:
    """A table with the labels of `first_rows`, and these amounts."""
    row_numbers = np.arange(len(first_rows)) + 1
    counts = np.ones(len(first_rows), np.intp)
    return Records(records.cells, records.rows[first_rows], row_numbers, row_numbers, label_columns, numbers, counts)


def _set_aside_among(turned: Records, takes_part: Mask) -> Mask:
    return find_forest(Amounts(turned.numbers, turned.counts), read_hints(turned, takes_part)).is_set_aside()


def sorted_in_total(records: Records) -> int | None:
    """The only row called a total, when sorting has left it among the rows that it adds up."""
    called = np.flatnonzero(records.is_bare_total | records.says_everything.any(axis=1))
    if len(called) != 1 or called[0] in (0, len(records) - 1):
        return None
    stated = np.nan_to_num(records.numbers[called[0]])
    rest = np.nansum(records.numbers, axis=0) - stated
    agrees = (stated != 0) & (np.abs(stated - rest) <= np.abs(stated) * weights.TOLERANCE / 10)
    return int(called[0]) if agrees.sum() * 2 >= max(np.count_nonzero(stated), 1) else None


def sums_apart(amounts: Amounts, rows: list[int], is_candidate: Mask, is_called: Mask) -> dict[int, list[list[int]]]:
    """Among `rows`, each that adds up a run further off, or two rows anywhere, with each such set of rows.

        Ianuarie … Iunie
        Trimestrul I        <- adds up the first three months
        Trimestrul II

    There are many such places to try, so it takes several columns that add up exactly.
    """
    rows = [row for row in rows if not amounts.is_zero[row]]
    if len(rows) < 4 or len(amounts.columns) < 2:
        return {}
    values = amounts.matrix[rows, amounts.keys[0]]
    largest = [at for at in np.argsort(-values).tolist() if is_candidate[rows[at]]][: weights.MOST_APART]
    needed = weights.PROOF + 3 * math.log2(len(rows))
    found: dict[int, list[list[int]]] = {}
    for at, proposed in _proposed_parts(values, largest):
        total, parts = rows[at], [rows[part] for part in proposed]
        # Where three rows make one sum, any of them follows from the other two. Only one may be set aside.
        if total in parts or any(total in others for part in parts for others in found.get(part, ())):
            continue
        fit = amounts.fit(total, parts, tolerance=0)
        is_proven = fit.bits + weights.WORDS * is_called[total] >= needed
        if is_proven and fit.agreeing > 1 + 2 * fit.dissenting and parts not in found.get(total, ()):
            found.setdefault(total, []).append(parts)
    return found


def _proposed_parts(values: Floats, totals: list[int]) -> Iterator[tuple[int, Sequence[int]]]:
    """The runs and the pairs that come within a rounding error of each of `totals`. All are indexes in `values`."""
    running, order = np.append(0, np.cumsum(values.clip(0))), np.argsort(values)
    stated = values[totals, None]
    stops = np.searchsorted(running, running[:-1] + stated - 1).clip(max=len(values))
    is_run = (np.abs(running[stops] - running[:-1] - stated) <= 1) & (stops > np.arange(len(values)) + 1)
    others = order[np.searchsorted(values[order], stated - values - 1).clip(max=len(values) - 1)]
    is_pair = (np.abs(values + values[others] - stated) <= 1) & (others > np.arange(len(values)))
    # Small amounts match everywhere, and prove nothing.
    is_telling = (is_run | is_pair).sum(axis=1, keepdims=True) <= weights.MOST_WEIGHED
    for total, first in zip(*np.nonzero(is_run & is_telling), strict=True):
        yield totals[total], range(first, stops[total, first])
    for total, first in zip(*np.nonzero(is_pair & is_telling), strict=True):
        yield totals[total], (int(first), int(others[total, first]))


def _margin_of(records: Records, index: int, may_be_margin: Mask) -> Mask:
    labels = records.cells.ids[np.ix_(records.rows, records.label_columns)]
    values, first_rows = _number_by_appearance(labels[:, index])
    groups = _groups(labels, values, first_rows)
    pivot = _pivot(records, values, groups, may_be_margin)
    kept = np.flatnonzero(np.nan_to_num(pivot).any(axis=1))
    if len(kept) < 2 or np.bincount(values[may_be_margin]).max() < 2:
        return np.zeros(len(records), bool)
    turned = _turned(records, first_rows[kept], records.label_columns[[index]], pivot[kept])
    takes_part = np.ones(len(kept), bool)
    for total in (sorted_in_total(turned), _misadded_margin(turned)):
        if total is not None:
            takes_part[total] = False
    is_margin = np.isin(values, kept[_set_aside_among(turned, takes_part) | ~takes_part])
    # Where a group has no other row, its total is all that there is to serve.
    return is_margin & np.isin(groups, groups[~is_margin])


def _misadded_margin(turned: Records) -> int | None:
    """The only value called `Total` or `toate`, if in most groups it is above every other and near their sum."""
    says_all = turned.is_bare_total | turned.cells_saying(words.ALL_OF_THEM).any(axis=1)
    if says_all.sum() != 1 or len(turned) < 3:
        return None
    stated, others = turned.numbers[says_all][0], turned.numbers[~says_all]
    summed, factor = others.sum(axis=0), weights.MISADDED_FACTOR
    is_near = (summed / factor < stated) & (stated < summed * factor)
    is_largest = stated > others.max(axis=0) * weights.ABOVE_ITS_PARTS
    return int(says_all.argmax()) if (is_near & is_largest).mean() > 0.5 else None


def _number_by_appearance(ids: Indexes) -> tuple[Indexes, Indexes]:
    """Each row's value, numbered in the order in which the values first come, and each value's first row."""
    _, first_rows, values = np.unique(ids, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    return np.argsort(order)[values], first_rows[order]


def _groups(labels: Indexes, values: Indexes, first_rows: Indexes) -> Indexes:
    """Number the combinations of the other labels, less those that go with the value (a county's code) or the row."""
    groups = np.zeros(len(values), np.intp)
    for label in labels.T:
        goes_with_value = (label == label[first_rows][values]).all()
        if not goes_with_value and len(np.unique(label)) < len(values) * weights.OWN_SHARE:
            groups = np.unique(groups * (int(label.max()) + 1) + label, return_inverse=True)[1]
    return groups


def _pivot(records: Records, values: Indexes, groups: Indexes, may_be_margin: Mask) -> Floats:
    """A row for each value, and a column for each of the fullest groups. What holds for these holds for the rest."""
    sizes = np.bincount(groups) * (np.bincount(groups, may_be_margin) > 0)
    # A value that comes twice in a group is an attribute of records, and no dimension of a cube.
    margins = groups[may_be_margin] * (int(values.max()) + 1) + values[may_be_margin]
    chosen = np.argsort(-sizes, kind="stable")[: min(weights.MOST_COLUMNS, np.count_nonzero(sizes > 1))]
    if len(chosen) < 2 or len(np.unique(margins)) < len(margins) * weights.OWN_SHARE:
        return np.zeros((0, 0))
    key = np.nan_to_num(records.numbers)[:, key_columns(np.nan_to_num(records.numbers))[0]]
    columns = [np.bincount(values[groups == group], key[groups == group], int(values.max()) + 1) for group in chosen]
    return np.column_stack(columns)
