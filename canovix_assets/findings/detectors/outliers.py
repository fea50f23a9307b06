"""Amounts far from all the others, as when a decimal mark slips or one row is in another unit."""

from collections.abc import Iterator

import numpy as np

from canovix_assets.findings.column import Column, Indexes
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values

#: Real amounts have long tails, but a tail thins out gradually. An error stands beyond an empty gap this wide.
_GAP = 30
_LEAST_ROWS = 10
_STAND_INS = {-99, -999, -9999, -99999}
_MOST_SHARE = 0.05
#: Sizes are counted in this many steps for each power of ten, which spares sorting them.
_STEPS = 128


def find(column: Column) -> Iterator[Pattern]:
    if not column.is_measure:
        return
    if _has_stand_in(column):
        description = "The column's only negative value looks like a code for a missing one, and would be summed."
        yield of_values(column, ErrorType.VALUE, description, column.numbers < 0)
    sizes = np.abs(column.numbers)
    is_sized = (sizes > 0) & np.isfinite(sizes)
    counts = column.counts[is_sized]
    if counts.sum() < max(_LEAST_ROWS, column.filled / 2):
        return
    steps = np.log10(sizes[is_sized]) * _STEPS
    for sign, side in ((1, "larger"), (-1, "smaller")):
        if (edge := _edge(np.ceil(sign * steps).astype(np.intp), counts)) is not None:
            is_beyond = is_sized.copy()
            is_beyond[is_sized] = sign * steps > edge * _STEPS
            description = f"Values are over {_GAP} times {side} than any other in the column."
            yield of_values(column, ErrorType.VALUE, description, is_beyond)


def _has_stand_in(column: Column) -> bool:
    negatives = column.numbers[column.numbers < 0]
    if not len(negatives) or negatives.min() != negatives.max():
        return False
    if negatives[0] == -1:
        # Among small numbers it may be one of them.
        positives = column.numbers[column.numbers > 0]
        return len(positives) >= _LEAST_ROWS and bool(positives.min() > _GAP)
    return negatives[0] in _STAND_INS and column.filled >= 50 and len(column.values) > 20


def _edge(steps: Indexes, counts: Indexes) -> float | None:
    """The last value before a gap that few rows are beyond, and that is wider than the spread of the rest."""
    rows = np.bincount(steps - (least := steps.min()), counts)
    logs, below = (np.flatnonzero(rows) + least) / _STEPS, np.cumsum(rows[rows > 0])
    low, high = logs[np.searchsorted(below, (0.1 * below[-1], 0.9 * below[-1]))]
    is_tail = below[-1] - below[:-1] <= max(1, _MOST_SHARE * below[-1])
    gaps = np.flatnonzero(is_tail & (np.diff(logs) > max(np.log10(_GAP), high - low)))
    return float(logs[gaps[0]]) if len(gaps) else None
