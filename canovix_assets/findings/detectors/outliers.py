"""Amounts far from all the others, as when a decimal mark slips or one row is in another unit."""

from collections.abc import Iterator

import numpy as np

from canovix_assets.findings.column import Column, Indexes, Numbers
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values

#: Real amounts have long tails, but a tail thins out gradually. An error stands beyond an empty gap this wide.
_GAP = 30
_MIN_ROWS = 10
_STAND_INS = {-99, -999, -9999, -99999}
_MAX_SHARE = 0.05
#: Sizes are counted in this many steps for each power of ten, which spares sorting them.
_STEPS = 128


def find(column: Column) -> Iterator[Pattern]:
    if not column.is_measure:
        return
    negatives = set(column.numbers[column.numbers < 0][:2].tolist())
    if len(negatives) == 1 and negatives <= _STAND_INS and column.filled >= 50 and len(column.values) > 20:
        description = "The column's only negative value looks like a code for a missing one, and would be summed."
        yield of_values(column, ErrorType.VALUE, description, column.numbers < 0)
    sizes = np.abs(column.numbers)
    is_sized = (sizes > 0) & np.isfinite(sizes)
    rows = column.counts[is_sized].sum()
    if rows < max(_MIN_ROWS, column.filled / 2):
        return
    logs = np.log10(sizes, out=np.full(len(sizes), np.nan), where=is_sized)
    for sign, side in ((1, "larger"), (-1, "smaller")):
        edge = _edge(sign * logs[is_sized], column.counts[is_sized])
        if edge is not None:
            description = f"Values are over {_GAP} times {side} than any other in the column."
            yield of_values(column, ErrorType.VALUE, description, sign * logs > edge)


def _edge(logs: Numbers, counts: Indexes) -> float | None:
    """The last value before a gap that few rows are beyond, and that is wider than the spread of the rest."""
    steps = np.ceil(logs * _STEPS).astype(np.intp)
    rows = np.bincount(steps - steps.min(), counts)
    logs, below = (np.flatnonzero(rows) + steps.min()) / _STEPS, np.cumsum(rows[rows > 0])
    low, high = logs[np.searchsorted(below, (0.1 * below[-1], 0.9 * below[-1]))]
    is_tail = below[-1] - below[:-1] <= max(1, _MAX_SHARE * below[-1])
    gaps = np.flatnonzero(is_tail & (np.diff(logs) > max(np.log10(_GAP), high - low)))
    return float(logs[gaps[0]]) if len(gaps) else None
