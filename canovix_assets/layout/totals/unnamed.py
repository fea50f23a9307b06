"""Subtotals that do not say so and whose amounts are too small to prove them: they show as a class, all adding up."""

from collections.abc import Iterator

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.totals.sums import in_last_digits

#: How many rows of a class must add up several others: rows that look alike, and rows that only arithmetic picks out.
LEAST_ALIKE, LEAST_PLAIN = 2, 4
MOSTLY = 0.8


def unnamed_totals(cells: Cells, records: Indexes, amounts: Floats, is_called: Mask) -> Mask:
    """The first class of records in which each adds up the rows as far as the next, all above them or all below."""
    found, rows = np.zeros(len(records), bool), np.flatnonzero(~is_called)
    if len(rows) < 3 or not amounts.shape[1]:
        return found
    values = np.nan_to_num(in_last_digits(amounts))
    is_doubled = ((values[is_called] * 2 == values[rows].sum(axis=0)) & (values[is_called] > 0)).any()
    classes = [(is_in[::step], least, step) for is_in, least in _looks(cells, records[rows]) for step in (1, -1)]
    classes += [(_heads(values[rows[::step]]), LEAST_ALIKE if is_doubled else LEAST_PLAIN, step) for step in (1, -1)]
    for is_in, least, step in classes:
        if least <= is_in.sum() <= len(rows) / 2 and _add_up(values[rows[::step]], np.flatnonzero(is_in), least):
            found[rows[::step]] = is_in
            break
    return found


def _looks(cells: Cells, rows: Indexes) -> Iterator[tuple[Mask, int]]:
    """The ways in which publishers set a subtotal off, each with how many such rows it takes to believe it."""
    is_text, columns = cells.is_text[rows], cells.label_column[rows]
    has_label = np.asarray(is_text.any(axis=1))
    yield ~has_label, 1
    yield cells.match(words.GROUP, rows, columns), 1
    yield cells.match(words.CAPITALS, rows, columns) & has_label, LEAST_ALIKE
    yield np.asarray((~is_text[:, is_text.mean(axis=0) >= 0.5]).any(axis=1)), LEAST_ALIKE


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


def _add_up(values: Floats, heads: Indexes, least: int) -> bool:
    stated, lengths = values[heads], np.diff(heads, append=len(values)) - 1
    is_exact = (np.add.reduceat(values, heads) == 2 * stated) & (stated != 0)
    # The same columns must add up each time. The others may be rates.
    is_exact &= is_exact.sum(axis=0) >= (stated[lengths > 0] != 0).sum(axis=0) * MOSTLY
    holds = is_exact.sum(axis=1) * 2 >= (stated != 0).sum(axis=1).clip(1)
    several = (holds & (lengths > 1)).sum()
    is_typical = several * 2 >= holds.sum() >= (lengths > 0).sum() * MOSTLY
    # One sum alone must leave no row over.
    least = max(least, LEAST_ALIKE) if heads[0] else least
    return bool(several >= least and is_typical and lengths[holds].sum() * 2 >= len(values) - len(heads))
