"""Detectors of totals that their parts do not add up to."""

from collections.abc import Iterator, Sequence
from math import isclose

import numpy as np
import pyarrow as pa

from canovix_assets.findings.column import Numbers, SearchedColumn
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import SearchedFragment, SearchedTable
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.numbers import approximate
from canovix_assets.problems import phrase

_MOST_COLUMNS = 120
_SEARCHED_ROWS = 200
_LEAST_ROWS = 8
_LEAST_SHARE = 0.85
_FLOAT_ERROR = 1e-12


def row_sums(table: SearchedTable) -> Iterator[Pattern]:
    """Find rows whose parts miss their total, in a table where neighbouring columns otherwise add up to another."""
    measures = [column for column in table.samples if column.is_measure][:_MOST_COLUMNS]
    if len(measures) < 3:
        return
    amounts = np.column_stack([np.nan_to_num(column.amounts()) for column in measures])
    for index, total in enumerate(measures):
        if not total.heading.is_rate:
            for run in _runs(amounts, index, slack=total.last_digit):
                yield from _misses(table, total, [measures[part] for part in run], measures)


def _runs(amounts: Numbers, total: int, slack: float) -> Iterator[range]:
    """The runs of columns that add up to this one. Of those that overlap, only the one that most often does."""
    taken = {total}
    shares = {run: _share(amounts, total, run, slack) for run in _candidates(amounts, total, slack)}
    for run in sorted(shares, key=lambda run: (-shares[run], -len(run))):
        if shares[run] >= _LEAST_SHARE and taken.isdisjoint(run):
            taken.update(run)
            yield run


def _candidates(amounts: Numbers, total: int, slack: float) -> Iterator[range]:
    """The runs of neighbouring columns that add up to column `total` in most of a few rows."""
    rows = np.flatnonzero(amounts[:, total])
    few = amounts[rows[:: len(rows) // _SEARCHED_ROWS + 1]]
    if len(few) < _LEAST_ROWS:
        return
    for start in range(amounts.shape[1] - 1):
        stop = total if start <= total else None
        sums = few[:, start:stop].cumsum(axis=1)
        fits = _equal(sums, few[:, [total]], slack * np.arange(2, sums.shape[1] + 2) / 2).mean(axis=0)
        yield from (range(start, start + last + 1) for last in np.flatnonzero(fits >= 0.75) if last)


def _share(amounts: Numbers, total: int, run: range, slack: float) -> float:
    """The share of all rows in which the run adds up to column `total`."""
    parts = amounts[:, run.start : run.stop]
    fits = _equal(parts.sum(axis=1), amounts[:, total], slack * (len(run) + 1) / 2)
    # A row with one part and the rest zero would fit by being a copy, which is no sum.
    is_telling = np.count_nonzero(parts, axis=1) >= 2
    return float(fits.mean()) if is_telling.sum() >= _LEAST_ROWS and fits[is_telling].mean() >= _LEAST_SHARE else 0


def _equal(one: Numbers, other: Numbers, slack: float | Numbers) -> Flags:
    return np.abs(one - other) <= slack + _FLOAT_ERROR * np.abs(other)


def _misses(
    table: SearchedTable, sample: SearchedColumn, parts: Sequence[SearchedColumn], measures: Sequence[SearchedColumn]
) -> Iterator[Pattern]:
    """The rows in which `parts` do not add up to the column of `sample`."""
    total = table.whole(sample)
    stated = total.amounts()
    gaps = stated - sum(table.whole(part).amounts() for part in parts)
    # A row with a missing or confidential part has no gap to judge.
    rows = np.flatnonzero(np.abs(gaps) > sample.last_digit * (len(parts) + 1) / 2 + _FLOAT_ERROR * np.abs(stated))
    gaps = np.abs(gaps[rows])
    if not len(rows) or (len(rows) > max(2, 0.02 * table.height) and np.median(gaps) <= 1):
        return  # None, or only what rounding to whole numbers leaves.
    seldom_used = [
        other for other in measures if np.count_nonzero(np.nan_to_num(other.amounts())) < len(other.codes) / 4
    ]
    if any(np.mean(np.abs(table.whole(other).amounts()[rows]) == gaps) > 0.5 for other in seldom_used):
        return  # That column is one more part.
    names = " + ".join(part.name for part in parts) if len(parts) <= 4 else f"{parts[0].name} + … + {parts[-1].name}"
    description = phrase("Values differ from {names}, which they equal in the other rows.", names=names)
    yield Pattern(total, ErrorType.CONSISTENCY, description, rows, [part.heading for part in parts])


def total_row(table: SearchedTable) -> Iterator[Pattern]:
    """Report the load's control totals that disagree, and find a total's figure that was copied into every row."""
    measures = [column for column in table.samples if column.is_measure]
    for part in table.parts:
        for sample in measures:
            if sample.name not in part.totals:
                continue
            column = table.whole(sample)
            # The column's own values settle how the total's separators read.
            cells = pa.concat_arrays([pa.array([part.totals[column.name]]), column.probe.values.chunk(0)])
            stated = float(approximate(cells)[0])
            yield from _missed(table, column, part, stated)
            yield from _copied(column, part, stated)


def _missed(table: SearchedTable, column: SearchedColumn, part: SearchedFragment, stated: float) -> Iterator[Pattern]:
    """The part's total cell, if the load found that its rows do not add up to it."""
    for total in table.control_totals:
        if total["column"] == column.name and not total["agrees"] and isclose(total["stated"], stated):
            description = phrase(
                "The total row says {stated:.15g}, but the rows add up to {computed:.15g}.",
                stated=stated,
                computed=total["computed"],
            )
            yield Pattern(column, ErrorType.CONSISTENCY, description, np.zeros(0, np.intp), total_of=part)
            return


def _copied(column: SearchedColumn, part: SearchedFragment, stated: float) -> Iterator[Pattern]:
    rows = part.span.start + np.flatnonzero(column.amounts()[part.span.start : part.span.stop] == stated)
    # A whole number that never varies is more likely a year or a tax rate than a measurement.
    if len(rows) >= max(_LEAST_ROWS, 0.8 * len(part.span)) and stated % 1:
        description = phrase(
            "Rows repeat the total row's figure, {stated:.15g}, where each should have its own.", stated=stated
        )
        yield Pattern(column, ErrorType.VALUE, description, rows)
