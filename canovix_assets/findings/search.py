"""Running every detector over a table, and turning their patterns into findings with masked examples."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from canovix_assets.errors import CanovixError, ConfigError, Unavailable
from canovix_assets.findings.analysis import Analysis, Finding
from canovix_assets.findings.column import Heading, Indexes, SearchedColumn
from canovix_assets.findings.detectors import (
    damage,
    dependencies,
    disagreements,
    formats,
    placement,
    releases,
    spelling,
    sums,
    values,
)
from canovix_assets.findings.llm import proposals
from canovix_assets.findings.llm.providers import Cooldown
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import SearchedFragment, SearchedTable
from canovix_assets.normalize.typed_cells import MARKS
from canovix_assets.phrases import shortened
from canovix_assets.problems import phrase
from canovix_assets.semantics.personal import mask_text

logger = logging.getLogger(__name__)

#: A cell is reported by the first detector that finds it, so those that name a cause come before the general ones.
#: A detector is known to users by its function's name.
OF_A_COLUMN = (
    damage.lost_letters,
    damage.spreadsheet_damage,
    damage.lost_zeros,
    formats.units,
    formats.booleans,
    values.dates,
    formats.number_formats,
    formats.shapes,
    values.ranges,
    values.tax_ids,
    values.outliers,
)
OF_A_TABLE = (
    spelling.spellings,
    spelling.typos,
    disagreements.disagreements,
    placement.misplaced,
    sums.total_row,
    sums.row_sums,
    dependencies.dependencies,
    placement.emptiness,
    releases.releases,
)

_MOST_EXAMPLES = 5
_LONGEST_EXAMPLE = 300
_TYPES = list(ErrorType)
#: Marks a cell that is patched or in dispute: no later detector blames it, and it is not among the flagged cells.
_UNBLAMED = 255
_CELLS = pa.schema(
    {
        "_sheet": pa.string(),
        "_row": pa.int64(),
        "position": pa.int64(),
        "column": pa.string(),
        "error_type": pa.string(),
    }
)


class Collector:
    """Gathers findings, each cell in one at most. A column's patterns must come from one thread at a time."""

    def __init__(self, table: SearchedTable, secret: bytes) -> None:
        self._table = table
        self._secret = secret
        self._found: dict[str, list[Finding]] = {heading.name: [] for heading in table.headings}
        #: For each row of a column, 0 or the place in `_TYPES`, counted from 1, of the finding that reports it.
        self._reported: dict[str, NDArray[np.uint8]] = {}
        for name, rows in table.patched.items():
            self._reported[name] = np.zeros(table.height, np.uint8)
            self._reported[name][rows] = _UNBLAMED
        self._total_cells: list[pa.RecordBatch] = []
        self._faults: set[str] = set()
        self._is_retryable = False

    def run(self, detector: str, find: Callable[[], Iterable[Pattern]]) -> None:
        try:
            for pattern in find():
                self._add(detector, pattern)
        # One detector's bug, or a model that is down, must not cost the findings of the others.
        except Exception as fault:
            cause = str(fault) if isinstance(fault, CanovixError) else f"{type(fault).__name__}: {fault}"
            logger.warning("The detector %s stopped with %s", detector, type(fault).__name__)
            self._faults.add(f"{detector}: {self._masked(cause)}")
            self._is_retryable |= isinstance(fault, Unavailable | ConfigError)

    def analysis(self) -> Analysis:
        found = [finding for findings in self._found.values() for finding in findings]
        return Analysis(
            found=found, rows=self._table.height, faults=sorted(self._faults), is_retryable=self._is_retryable
        )

    def cells(self) -> pa.Table:
        """Every cell that a finding blames."""
        batches = list(self._total_cells)
        for part in self._table.parts:
            for name in (name for name in part.positions if name in self._reported):
                types = self._reported[name][part.span.start : part.span.stop]
                rows = np.flatnonzero((types > 0) & (types != _UNBLAMED))
                batches.append(_cells(part, name, self._table.source_rows[part.span.start + rows], types[rows] - 1))
        return pa.Table.from_batches(batches, _CELLS)

    def _add(self, detector: str, pattern: Pattern) -> None:
        """Make a finding of a pattern, unless earlier findings report all its cells."""
        column = pattern.column
        if part := pattern.total_of:
            total_row = part.total_row or 0
            self._total_cells.append(_cells(part, column.name, [total_row], [_TYPES.index(pattern.error_type)]))
            count = 1
            examples = [self._example(part.totals[column.name], part, total_row)]
        else:
            rows = self._claim(pattern)
            count = len(rows)
            if not count:
                return
            shown = _example_rows(column, rows)
            examples = []
            for text, row in zip(column.texts(column.codes[shown]), shown.tolist(), strict=True):
                examples.append(self._example(text, self._table.part_of(row), self._table.source_rows[row]))
        is_public = all(heading.is_declared for heading in (column.heading, *pattern.related))
        problem = pattern.description
        if isinstance(problem, str):
            problem = phrase("{sentence}", sentence=problem)
        problem = problem.masked(lambda text: mask_text(text, self._secret))
        finding = Finding(
            column.name,
            pattern.error_type.value,
            str(problem),
            count,
            examples,
            detector,
            is_public,
            blames_cells=pattern.blames,
            problem=problem.to_json(),
        )
        self._found[column.name].append(finding)

    def _claim(self, pattern: Pattern) -> Indexes:
        """Mark and return the pattern's rows that no earlier finding reports."""
        if not len(pattern.rows):
            return pattern.rows
        reported = self._reported.setdefault(pattern.column.name, np.zeros(self._table.height, np.uint8))
        rows: Indexes = pattern.rows[reported[pattern.rows] == 0]
        reported[rows] = _TYPES.index(pattern.error_type) + 1 if pattern.blames else _UNBLAMED
        return rows

    def _example(self, value: str, part: SearchedFragment, source_row: int) -> dict[str, Any]:
        first = min(self._table.source_rows[part.span.start], part.total_row or source_row)
        where = {"row": int(source_row - first + 1), "sourceRow": int(source_row), "sheet": part.sheet}
        return {"value": self._masked(value.lstrip(MARKS).strip()), **where, "file": self._masked(part.file)}

    def _masked(self, text: str) -> str:
        return shortened(mask_text(text, self._secret), _LONGEST_EXAMPLE)


def _cells(part: SearchedFragment, name: str, rows: ArrayLike, types: ArrayLike) -> pa.RecordBatch:
    sheet, position, column = (pa.repeat(value, np.size(rows)) for value in (part.sheet, part.positions[name], name))
    return pa.record_batch([sheet, rows, position, column, pa.array(_TYPES).take(types)], _CELLS.names).cast(_CELLS)


def _example_rows(column: SearchedColumn, rows: Indexes) -> Indexes:
    """The first few rows, preferring those that show another value."""
    rows = rows[:100_000]
    few = column.at(rows)
    codes = few.values.chunk(0).dictionary_encode().indices.to_numpy()[few.codes]
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(codes, return_index=True)[1]] = False
    return np.sort(rows[np.argsort(is_repeat, kind="stable")[:_MOST_EXAMPLES]])


def search(table: SearchedTable, secret: bytes, cooldown: Cooldown) -> Collector:
    """Run every detector, and the language model if one is set up."""
    collector = Collector(table, secret)

    def search_column(heading: Heading) -> None:
        column = table.column(heading)
        if column.filled:
            for detector in OF_A_COLUMN:
                collector.run(detector.__name__, partial(detector, column))

    with ThreadPoolExecutor(1 if table.is_large else min(pa.cpu_count(), 4)) as pool:
        list(pool.map(search_column, table.headings))
    for detector in OF_A_TABLE:
        collector.run(detector.__name__, partial(detector, table))
    collector.run("language_model", partial(proposals.find, table, secret, cooldown))
    return collector
