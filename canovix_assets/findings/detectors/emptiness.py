"""Cells whose emptiness is no accident, because it goes with what another column holds."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Table

_MAX_COLUMNS = 60


def find(table: Table) -> Iterator[Pattern]:
    partly_filled = [column for column in table.samples if 0 < column.filled < len(column.codes)][:_MAX_COLUMNS]
    has_value = {column: column.codes > 0 for column in partly_filled}
    for column, other in permutations(partly_filled, 2):
        height, both = len(column.codes), np.count_nonzero(has_value[column] & has_value[other])
        empty, alone = height - column.filled, other.filled - both
        odd = alone + column.filled - both
        if both >= 20 and odd <= 0.02 * min(both, height - both - odd) and (alone or height < table.height):
            description = f"Cells are empty although {other.name} is filled. Elsewhere the two are filled together."
        elif alone >= 5 and empty <= 0.2 * height and alone >= 0.95 * max(empty, other.filled):
            description = f"Cells are empty only where {other.name}, which is otherwise empty, is filled."
        else:
            continue
        whole = table.whole(column)
        rows = np.flatnonzero((whole.codes == 0) & (table.whole(other).codes > 0))
        yield Pattern(whole, ErrorType.CONSISTENCY, description, rows, [other.heading])
