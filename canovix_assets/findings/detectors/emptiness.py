"""Cells whose emptiness is no accident, because it goes with what another column holds."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Table

_MOST_COLUMNS = 60


def find(table: Table) -> Iterator[Pattern]:
    partly_filled = [column for column in table.samples if 0 < column.filled < len(column.codes)][:_MOST_COLUMNS]
    for samples in permutations(partly_filled, 2):
        if _relation(*samples):
            column, other = map(table.whole, samples)
            if description := _relation(column, other):
                rows = np.flatnonzero((column.codes == 0) & (other.codes > 0))
                yield Pattern(column, ErrorType.CONSISTENCY, description, rows, [other.heading])


def _relation(column: Column, other: Column) -> str | None:
    height, both = len(column.codes), int(np.logical_and(column.codes, other.codes).sum())
    empty, alone = height - column.filled, other.filled - both
    unpaired = alone + column.filled - both
    if both >= 20 and unpaired <= 0.02 * min(both, height - both - unpaired):
        return f"Cells are empty although {other.name} is filled. Elsewhere the two are filled together."
    if alone >= 5 and empty <= 0.2 * height and alone >= 0.95 * max(empty, other.filled):
        return f"Cells are empty where {other.name} is filled, and hardly anywhere else."
    return None
