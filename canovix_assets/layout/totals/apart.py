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
from dataclasses import replace

import numpy as np

from canovix_assets.layout.cells import Floats, Indexes, Mask
from canovix_assets.layout.totals import weights, words
from canovix_assets.layout.totals.arithmetic import Amounts, key_columns
from canovix_assets.layout.totals.records import Records
from canovix_assets.layout.totals.search import find_forest
from canovix_assets.layout.totals.signs import read_hints


def find_margins(records: Records) -> dict[int, Mask]:
    """By label column of the cells, the rows whose value there adds up its other values, all else being equal."""
    margins: dict[int, Mask] = {}
    if not records.has_clues or not records.numbers.shape[1] or len(records.label_columns) < 2:
        return margins
    may_be_margin = records.cells_saying("|".join([words.ONLY_TOTAL, words.TOTAL, words.EVERYTHING, *words.GROUPS]))
    for index in np.flatnonzero(may_be_margin.sum(axis=0) > 1).tolist():
        is_margin = _margin_of(records, index, may_be_margin[:, index])
        if is_margin.any():
            margins[int(records.label_columns[index])] = is_margin
    return margins


def sorted_in_total(records: Records) -> int | None:
    """The only row called a total, when sorting has left it among the rows that it adds up."""
    called = np.flatnonzero(records.is_bare_total | records.says_everything.any(axis=1))
    if len(called) != 1 or called[0] in (0, len(records) - 1):
        return None
    stated = np.nan_to_num(records.numbers[called[0]])
    rest = np.nansum(records.numbers, axis=0) - stated
    agrees = (stated != 0) & (np.abs(stated - rest) <= np.abs(stated) * weights.TOLERANCE / 10)
    return int(called[0]) if agrees.sum() * 2 >= max(np.count_nonzero(stated), 1) else None


def sums_apart(amounts: Amounts, rows: list[int], is_candidate: Mask) -> dict[int, list[int]]:
    """Among `rows`, each that adds up a run further off, or two rows anywhere, with those rows.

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
    found: dict[int, list[int]] = {}
    for at, proposed in _proposed_parts(values, largest):
        total, parts = rows[at], [rows[part] for part in proposed]
        # Where three rows make one sum, any of them follows from the other two. Only one may be set aside.
        if total in found or total in parts or any(total in found.get(part, ()) for part in parts):
            continue
        fit = amounts.fit(total, parts, tolerance=0)
        if fit.bits >= needed and fit.agreeing > 1 and not fit.dissenting:
            found[total] = parts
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
    turned = replace(
        records,
        rows=records.rows[first_rows[kept]],
        row_numbers=np.arange(len(kept)) + 1,
        last_row_numbers=np.arange(len(kept)) + 1,
        label_columns=records.label_columns[[index]],
        numbers=pivot[kept],
        counts=np.ones(len(kept), np.intp),
        styles=None,
    )
    takes_part = np.ones(len(kept), bool)
    if (sorted_in := sorted_in_total(turned)) is not None:
        takes_part[sorted_in] = False
    forest = find_forest(Amounts(turned.numbers, turned.counts), read_hints(turned, takes_part))
    is_margin = np.isin(values, kept[forest.is_set_aside() | ~takes_part])
    # Where a group has no other row, its total is all that there is to serve.
    return is_margin & np.isin(groups, groups[~is_margin])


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
