"""The cells of one release as published, totals and notes aside, kept on disk a column at a time."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.findings.column import Heading, Indexes, SearchedColumn
from canovix_assets.normalize.buffers import Flags, present
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.normalize.text import STATISTICAL_MARKS, is_one_of, present_text
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.report import ControlTotalReport

#: Plainly missing, like the null tokens, and so never a finding.
_PLACEHOLDERS = ("empty", "none", "(blank)", "(null)", "unknown", "necunoscut", "lipsa", "lipsă", "--", "---")
#: A column with more different values than this is not searched for values that repeat.
_MOST_GROUPED_VALUES = 2_000_000
_MOST_GROUPED_BYTES = 128 * 1024**2
#: Nor is one with more than this many, if they are amounts or if its rows nearly all differ.
MANY_VALUES = 200_000
_FIRST_CELLS, _MANY_CELLS = 2_000, 20_000
_SCHEMA = pa.schema([("value", pa.string())])

#: Values without the empty one, and for each row 0 or a value's index counted from 1.
Piece = tuple[pa.Array, Indexes]


def encode(cells: Distinct, rows: Flags) -> Piece:
    """Clean these rows of a block's column, each different cell once."""
    cells = cells.encoded() if cells.codes is None and _repeats(cells.values) else cells
    values = present_text(cells.values)
    is_kept = present(values) & (cells.weights(rows) > 0) & ~is_one_of(values, {*_PLACEHOLDERS, *STATISTICAL_MARKS})
    codes = np.cumsum(is_kept, dtype=np.int32) * is_kept
    return Distinct(values).select(is_kept), cells.per_row(codes)[rows]


def _repeats(cells: pa.Array) -> bool:
    """Whether over 1 cell in 50 may repeat another. A sample of one in eight holds 1 in 64 of such pairs."""
    if len(cells) < _MANY_CELLS or len(pc.unique(cells[:_FIRST_CELLS])) < 0.9 * _FIRST_CELLS:
        return True
    sample = present_text(cells.filter(np.random.default_rng(0).integers(8, size=len(cells), dtype=np.uint8) == 0))
    filled = sample.drop_null()
    return len(pc.unique(filled)) <= 0.998 * len(filled)


class Spool:
    """Pieces of columns, appended to one file as blocks are read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        #: For each column's name: a piece's first row, and where in the file its values and its codes are.
        self._places: dict[str, list[tuple[int, int, int, int]]] = {}

    def add(self, name: str, first: int, piece: Piece) -> None:
        values, codes = piece
        batch = pa.record_batch([values], _SCHEMA).serialize()
        with self.path.open("ab") as file:
            file.write(batch)
            file.write(codes.tobytes())
        self._places.setdefault(name, []).append((first, self.size, batch.size, len(codes)))
        self.size += batch.size + codes.nbytes

    def column(self, heading: Heading, height: int) -> SearchedColumn:
        """Read a column's pieces back as one column."""
        chunks, codes, known = [pa.array([""])], np.zeros(height, np.int32), 0
        for first, (values, own) in self._pieces(heading.name):
            np.multiply(own + known, own > 0, out=codes[first : first + len(own)])
            chunks.append(values)
            known += len(values)
        return _grouped(SearchedColumn(heading, pa.chunked_array(chunks), codes, is_grouped=False))

    def _pieces(self, name: str) -> Iterator[tuple[int, Piece]]:
        with pa.OSFile(str(self.path)) as file:
            for first, offset, size, rows in self._places[name]:
                file.seek(offset)
                values = pa.ipc.read_record_batch(file.read_buffer(size), _SCHEMA).column(0)
                yield first, (values, np.frombuffer(file.read_buffer(rows * 4), np.int32))


def _grouped(column: SearchedColumn) -> SearchedColumn:
    """Give equal values one code, whichever block they were in and whether or not a workbook typed them."""
    if len(column.values) > MANY_VALUES and (len(column.values) > 0.95 * column.filled or column.is_measure):
        return column
    distinct = _distinct(column.values.chunks)
    if distinct is None:
        return column
    merged = pc.index_in(as_published(column.values), distinct).combine_chunks().to_numpy()
    firsts = np.zeros(len(distinct), np.intp)
    firsts[merged[::-1]] = np.arange(len(merged))[::-1]
    codes = merged.astype(np.min_scalar_type(-len(distinct) - 1))[column.codes]
    return SearchedColumn(column.heading, pa.chunked_array([column.take(firsts)]), codes)


def _distinct(chunks: Sequence[pa.Array]) -> pa.Array | None:
    """The different values in order of appearance, unless they outgrow the limits."""
    distinct = pa.array([], pa.string())
    for start in range(0, len(chunks), 16):
        distinct = pc.unique(pa.chunked_array([distinct, *map(as_published, chunks[start : start + 16])]))
        if len(distinct) > _MOST_GROUPED_VALUES or distinct.nbytes > _MOST_GROUPED_BYTES:
            return None
    return distinct


#: Relations between columns are looked for in this many rows, and then checked on all of them.
_SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 5_000_000
_STRETCHES = 25
#: A table that takes less than this on disk keeps its columns in memory.
HELD_BYTES = 300 * 1024**2


@dataclass(frozen=True)
class SearchedFragment:
    """The rows that one sheet or text file gave."""

    file: str
    file_id: str
    sheet: str | None
    #: The indexes of its rows in the table.
    span: range
    #: Where each of its columns stands, by name and counted from 1.
    positions: Mapping[str, int]
    #: The `_row` of the row that totals all the others, and that row's cells by column name.
    total_row: int | None = None
    totals: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class SearchedTable:
    """What the detectors search: the rows of every part, a column at a time."""

    headings: Sequence[Heading]
    parts: Sequence[SearchedFragment]
    #: Each row's `_row`.
    source_rows: Indexes
    spool: Spool
    #: What the load found when it compared each total row with the rows that it serves.
    control_totals: Sequence[ControlTotalReport] = ()
    #: By column, the indexes of the rows that a patch has corrected. No finding reports those.
    patched: Mapping[str, Indexes] = field(default_factory=dict)
    #: Reads the named columns of the release before this one, where there is one to compare with.
    previous: "Callable[[Set[str]], SearchedTable] | None" = None
    _held: dict[str, SearchedColumn] = field(default_factory=dict)
    _samples: dict[str, SearchedColumn] = field(default_factory=dict)

    @property
    def height(self) -> int:
        return len(self.source_rows)

    @property
    def is_large(self) -> bool:
        return self.spool.size > HELD_BYTES

    def column(self, heading: Heading) -> SearchedColumn:
        """All the rows of one column."""
        column = self._held.get(heading.name) or self.spool.column(heading, self.height)
        if not self.is_large:
            self._held[heading.name] = column
        if heading.name not in self._samples:
            self._samples[heading.name] = column if self._sampled is None else column.at(self._sampled)
        return column

    def whole(self, sample: SearchedColumn) -> SearchedColumn:
        """The column of which this is one of the `samples`."""
        return self.column(sample.heading)

    @cached_property
    def samples(self) -> list[SearchedColumn]:
        """Every column, over the same few rows."""
        for heading in self.headings:
            if heading.name not in self._samples:
                self.column(heading)
        return [self._samples[heading.name] for heading in self.headings]

    def part_of(self, row: int) -> SearchedFragment:
        return self.parts[bisect_right([part.span.start for part in self.parts], row) - 1]

    @cached_property
    def _sampled(self) -> Indexes | None:
        """The rows of `samples`, or None when the table is small enough to be taken whole."""
        size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self.headings))
        if self.height <= size:
            return None
        # Unbroken stretches, because the rows about one thing tend to stand together.
        length = size // _STRETCHES
        starts = np.linspace(0, self.height - length, _STRETCHES).astype(np.intp)
        return np.add.outer(starts, np.arange(length)).ravel()
