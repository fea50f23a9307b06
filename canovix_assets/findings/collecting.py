"""From detectors' patterns to findings: each cell reported once, counted exactly, with masked examples."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from canovix_assets.errors import CanovixError, ConfigError, Unavailable
from canovix_assets.findings.analysis import Analysis, Finding
from canovix_assets.findings.column import Column, Indexes
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Part, Table
from canovix_assets.normalize.typed_cells import MARKS
from canovix_assets.phrases import shortened
from canovix_assets.semantics.personal import mask_text

_MOST_EXAMPLES = 5
_LONGEST_EXAMPLE = 300
_TYPES = list(ErrorType)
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
    """One column's patterns must come from one thread at a time, the most specific first."""

    def __init__(self, table: Table, secret: bytes) -> None:
        self._table = table
        self._secret = secret
        self._found: dict[str, list[Finding]] = {heading.name: [] for heading in table.headings}
        #: For each row of a column, 0 or the place in `_TYPES`, counted from 1, of the finding that reports it.
        self._reported: dict[str, NDArray[np.uint8]] = {}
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
            self._faults.add(f"{detector}: {self._shown(cause)}")
            self._is_retryable |= isinstance(fault, Unavailable | ConfigError)

    def analysis(self) -> Analysis:
        found = [finding for findings in self._found.values() for finding in findings]
        return Analysis(
            found=found, rows=self._table.height, faults=sorted(self._faults), is_retryable=self._is_retryable
        )

    def cells(self) -> pa.Table:
        """Every cell that a finding counts."""
        batches = list(self._total_cells)
        for part in self._table.parts:
            for name in (name for name in part.positions if name in self._reported):
                types = self._reported[name][part.span.start : part.span.stop]
                rows = np.flatnonzero(types)
                batches.append(_cells(part, name, self._table.source_rows[part.span.start + rows], types[rows] - 1))
        return pa.Table.from_batches(batches, _CELLS)

    def _add(self, detector: str, pattern: Pattern) -> None:
        column = pattern.column
        if part := pattern.total_of:
            total_row = part.total_row or 0
            self._total_cells.append(_cells(part, column.name, [total_row], [_TYPES.index(pattern.error_type)]))
            count, examples = 1, [self._example(part.totals[column.name], part, total_row)]
        elif count := len(rows := self._claim(pattern)):
            shown = _varied(column, rows)
            cells = zip(column.texts(column.codes[shown]), shown.tolist(), strict=True)
            examples = [
                self._example(text, self._table.part_of(row), self._table.source_rows[row]) for text, row in cells
            ]
        else:
            return
        is_public = all(heading.is_declared for heading in (column.heading, *pattern.related))
        description = mask_text(pattern.description, self._secret)
        self._found[column.name].append(
            Finding(column.name, pattern.error_type.value, description, count, examples, detector, is_public)
        )

    def _claim(self, pattern: Pattern) -> Indexes:
        if not len(pattern.rows):
            return pattern.rows
        reported = self._reported.setdefault(pattern.column.name, np.zeros(self._table.height, np.uint8))
        rows: Indexes = pattern.rows[reported[pattern.rows] == 0]
        reported[rows] = _TYPES.index(pattern.error_type) + 1
        return rows

    def _example(self, value: str, part: Part, source_row: int) -> dict[str, Any]:
        first = min(self._table.source_rows[part.span.start], part.total_row or source_row)
        where = {"row": int(source_row - first + 1), "sourceRow": int(source_row), "sheet": part.sheet}
        return {"value": self._shown(value.lstrip(MARKS).strip()), **where, "file": self._shown(part.file)}

    def _shown(self, text: str) -> str:
        return shortened(mask_text(text, self._secret), _LONGEST_EXAMPLE)


def _cells(part: Part, name: str, rows: ArrayLike, types: ArrayLike) -> pa.RecordBatch:
    sheet, position, column = (pa.repeat(value, np.size(rows)) for value in (part.sheet, part.positions[name], name))
    return pa.record_batch([sheet, rows, position, column, pa.array(_TYPES).take(types)], _CELLS.names).cast(_CELLS)


def _varied(column: Column, rows: Indexes) -> Indexes:
    """The first few rows, preferring those that show another value."""
    rows = rows[:100_000]
    few = column.at(rows)
    codes = few.values.chunk(0).dictionary_encode().indices.to_numpy()[few.codes]
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(codes, return_index=True)[1]] = False
    return np.sort(rows[np.argsort(is_repeat, kind="stable")[:_MOST_EXAMPLES]])
