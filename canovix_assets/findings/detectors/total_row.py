"""A total row that its rows do not add up to, and a figure of the whole that was copied into every row."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Part, Table
from canovix_assets.normalize.numbers import approximate

_LEAST_ROWS = 8
#: Further from the sum than this, the total row holds something else, such as a mean.
_NEAR = 0.2


def find(table: Table) -> Iterator[Pattern]:
    measures = [column for column in table.samples if column.is_measure]
    for part in table.parts:
        for column in (table.whole(sample) for sample in measures if sample.name in part.totals):
            # The column's own values settle how the total's separators read.
            cells = pa.concat_arrays([pa.array([part.totals[column.name]]), column.probe.values.chunk(0)])
            stated = float(approximate(cells)[0])
            yield from _missed(column, part, stated)
            yield from _copied(column, part, stated)


def _missed(column: Column, part: Part, stated: float) -> Iterator[Pattern]:
    amounts = column.amounts()[part.span.start : part.span.stop]
    computed = float(np.nansum(amounts))
    rounding = column.last_digit * (len(amounts) + 1) / 2 or np.sqrt(len(amounts)) / 2
    # A missing or confidential row may hold the difference.
    is_explained = column.heading.is_rate or (stated > computed and np.isnan(amounts).any())
    if rounding + 1e-12 * abs(stated) < abs(stated - computed) <= _NEAR * abs(stated) and not is_explained:
        description = f"The total row says {stated:.15g}, but the rows add up to {computed:.15g}."
        yield Pattern(column, ErrorType.CONSISTENCY, description, np.zeros(0, np.intp), total_of=part)


def _copied(column: Column, part: Part, stated: float) -> Iterator[Pattern]:
    rows = part.span.start + np.flatnonzero(column.amounts()[part.span.start : part.span.stop] == stated)
    # A whole number that never varies is more likely a year or a tax rate than a measurement.
    if len(rows) >= max(_LEAST_ROWS, 0.8 * len(part.span)) and stated % 1:
        description = f"Rows repeat the total row's figure, {stated:.15g}, where each should have its own."
        yield Pattern(column, ErrorType.VALUE, description, rows)
