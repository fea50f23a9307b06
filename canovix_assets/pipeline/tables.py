"""A located table as a run of blocks, whether its cells are in memory or still in a text file."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from canovix_assets.layout.located import Located
from canovix_assets.layout.totals.sections import SEPARATOR
from canovix_assets.lazy import lazy
from canovix_assets.normalize.buffers import Flags, Integers
from canovix_assets.normalize.distinct import Distinct, are_repetitive
from canovix_assets.normalize.names import column_names, snake_case
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.wide_columns import WideColumns
from canovix_assets.pipeline.workers import Result, in_parallel
from canovix_assets.reading import text
from canovix_assets.reading.parsing import Fields
from canovix_assets.reading.quoting import Rows
from canovix_assets.reading.text import Span, TextReader
from canovix_assets.semantics.personal import redact

BLOCK_CELLS = 1_000_000
#: Under `unpivot` each cell becomes a row, which takes several times its memory.
_WIDE_BLOCK_BYTES = 4 * 1024**2
#: The headers of the columns that a load adds to those on the sheet.
SECTION = "section"
SHEET = "sheet"


@dataclass
class Table:
    located: Located
    #: What was detected, for the report: the container, and for text its encoding, delimiter and quote.
    format: dict[str, str | None]
    member: str | None = None
    reader: TextReader | None = None
    has_section: bool = False
    #: The config's `sections`: a column for each level of the section path, in place of `section`.
    levels: tuple[str, ...] = ()
    #: The columns that `unpivot` turns into rows.
    wide: WideColumns | None = None
    #: The header rows' own cells, by which the header is known when it comes again.
    header_cells: list[list[str]] = field(init=False)

    def __post_init__(self) -> None:
        columns, rows = self.located.sheet.columns, self.located.header_rows
        rows = () if self.located.is_searched else rows
        self.header_cells = [[columns[index][row - 1].as_py() for index in self.located.positions] for row in rows]

    @property
    def headers(self) -> tuple[str, ...]:
        """The headers of a block's columns: the table's own, its section path if it has one, then its constants.

        Last come those that `unpivot` adds, which only a block in long form has.
        """
        return (*_redacted(self.located.headers), *self._added_headers)

    @property
    def readable_headers(self) -> tuple[str, ...]:
        """The headers that a column may read. Those of the columns that become rows are blank."""
        if not self.wide:
            return self.headers
        return tuple("" if index in self.wide.indexes else header for index, header in enumerate(self.headers))

    @property
    def names(self) -> dict[int, str]:
        """The name that each column has when none is declared, by its index among the headers.

        The columns that become rows have none, and nor have those that add them up.
        """
        hidden = (*self.wide.indexes, *self.wide.sums) if self.wide else ()
        return _names(_redacted(self.located.headers), self._added_headers, hidden, self.located.values)

    @property
    def _added_headers(self) -> tuple[str, ...]:
        sections = self.levels or [SECTION] * self.has_section
        return (*sections, *self.constants, *(self.wide.added_headers if self.wide else ()))

    @property
    def constants(self) -> Mapping[str, str]:
        """The columns that have one value in every row, such as the sheet's name, by their headers."""
        return self.located.constants

    def add_constant(self, header: str, value: str) -> None:
        self.located = replace(self.located, constants={**self.constants, header: value})

    @property
    def label(self) -> str | None:
        """The `_sheet` of its rows."""
        return "/".join(filter(None, (self.member, self.located.sheet.name))) or None

    @lazy
    def size(self) -> int:
        """About how many bytes its cells hold."""
        columns = self.located.sheet.columns
        return self.reader.content_end if self.reader else sum(column.get_total_buffer_size() for column in columns)

    def forget_cells(self) -> None:
        """Free the memory of a text file's cells, which will then be parsed again when they are needed."""
        if self.reader and not self.located.sheet.is_head and not self.located.amended:
            self.located = replace(self.located, sheet=replace(self.located.sheet, columns=[], is_head=True))

    @lazy
    def repetitive(self) -> frozenset[int]:
        """The columns to clean once for each distinct value."""
        sheet = self.located.sheet
        cells = (sheet.columns[index] for index in self.located.positions if sheet.columns)
        return frozenset(at for at, column in enumerate(cells) if are_repetitive(column, has_more=sheet.is_head))

    def spans(self) -> Iterator[tuple[Span, Rows | None]]:
        """At least one span. Text comes with its bytes, which `block` is then spared from reading again."""
        last_row = self.located.last_row
        block_bytes = min(_WIDE_BLOCK_BYTES, text.BLOCK_BYTES) if self.wide else None
        for span, rows in self._stream.blocks(block_bytes) if self._stream else self._slices():
            ends_early = last_row is not None and span.first_row + span.rows > last_row
            yield replace(span, is_last=span.is_last or ends_early), rows
            if ends_early:
                return

    def block(self, span: Span, rows: Rows | None = None, encoded: Collection[int] = ()) -> Block:
        """The span's rows that are below the header. The `encoded` columns are held as their distinct values."""
        positions = self.located.positions
        fields = self._fields(span, rows, {positions[column] for column in encoded if column < len(positions)})
        first = max(span.first_row, self.located.first_row)
        last = min(span.first_row + span.rows - 1, self.located.last_row or 2**62)
        numbers = np.arange(first, last + 1)
        inside = slice(first - span.first_row, first - span.first_row + len(numbers))

        cells = [Distinct.of(column.slice(inside.start, len(numbers))) for column in fields.columns]
        columns = [cells[index] if index < len(cells) else Distinct.constant("", len(numbers)) for index in positions]
        columns = [column.encoded() if index in encoded else column for index, column in enumerate(columns)]
        own_range = self.located.column_range
        unnamed = set(range(own_range.start, min(own_range.stop, len(cells)))) - set(positions)
        surplus = {index: cells[index] for index in unnamed}
        counts = np.full(len(numbers), len(cells)) if fields.counts is None else fields.counts[inside]
        columns += self._sections(numbers)
        columns += [Distinct.constant(value, len(numbers)) for value in self.constants.values()]
        return Block(self.located, self.header_cells, numbers, columns, surplus, counts, span.is_last)

    def cells_between(self, first: int, last: int) -> list[pa.Array]:
        """The raw cells of the table's columns in these rows of its sheet, which may lie past the table's end."""
        pieces: list[list[pa.Array]] = []
        for span, rows in self._stream.blocks() if self._stream else self._slices():
            if span.first_row > last:
                break
            if span.first_row + span.rows > first:
                inside = slice(max(first - span.first_row, 0), last + 1 - span.first_row)
                cells = [column[inside] for column in self._fields(span, rows, ()).columns]
                blank = pa.array([""] * len(cells[0]), cells[0].type)
                pieces.append([cells[index] if index < len(cells) else blank for index in self.located.positions])
        return [pa.concat_arrays(column) for column in zip(*pieces, strict=True)]

    @property
    def _stream(self) -> TextReader | None:
        """The reader, unless every row of its file is in the sheet."""
        reader = self.reader
        return reader if reader and (self.located.sheet.is_head or reader.content_end < reader.size) else None

    def _slices(self) -> Iterator[tuple[Span, None]]:
        sheet = self.located.sheet
        # A cell that becomes a row takes about twice the work.
        step = max(BLOCK_CELLS // len(sheet.columns) // (2 if self.wide else 1), 1)
        starts = range(0, max(sheet.height - step // 8, 1), step)
        for start in starts:
            is_last = start == starts[-1]
            yield Span(start + 1, sheet.height - start if is_last else step, is_last), None

    def _fields(self, span: Span, rows: Rows | None, encoded: Collection[int]) -> Fields:
        sheet = self.located.sheet
        inside = slice(span.first_row - 1, span.first_row - 1 + span.rows)
        if self._stream:
            fields = self._stream.parse(span, rows, encoded)
            # Labels that were copied down or joined are in the sheet, and not in the file.
            for index in self.located.amended & set(range(len(fields.columns))):
                own = sheet.columns[index][inside]
                fields.columns[index] = pa.concat_arrays([own, pa.array([""] * (span.rows - len(own)), own.type)])
            return fields
        counts = None if sheet.field_counts is None else sheet.field_counts[inside]
        is_whole = span.rows == sheet.height
        return Fields([column if is_whole else column[inside] for column in sheet.columns], counts)

    def _sections(self, rows: Integers) -> list[Distinct]:
        """The section path of these rows, whole or level by level. The last level takes the rest of the path."""
        count = len(self.levels) or int(self.has_section)
        if not count:
            return []
        starts = sorted(self.located.sections)
        paths = ["", *(self.located.sections[start] or "" for start in starts)]
        split = [path.split(SEPARATOR, count - 1) + [""] * count for path in paths]
        codes = np.searchsorted(starts, rows, side="right")
        return [Distinct(pa.array([labels[level] for labels in split]), codes) for level in range(count)]


def raw_blocks(table: Table, use: Callable[[Block, Flags], Result]) -> Iterator[Result]:
    """What `use` makes of each block and the flags of its data rows. Several blocks are worked on at once.

    Padding, notes, malformed rows and totals are not data, but for a long table's totals, which only a load finds.
    """

    def read(piece: tuple[Span, Rows | None]) -> Result:
        block = table.block(*piece, table.repetitive)
        is_padding = block.padding()
        is_data = ~(is_padding | block.malformed())
        for _, rows in block.not_data(is_padding):
            is_data &= ~rows
        return use(block, is_data)

    return in_parallel(read, table.spans())


@lru_cache(maxsize=64)
def _redacted(headers: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(redact(headers))


@lru_cache(maxsize=64)
def _names(
    own: tuple[str, ...], added: tuple[str, ...], hidden: tuple[int, ...], numeric: tuple[int, ...]
) -> dict[int, str]:
    """Published headers are translated. Added ones are names already, and take a number only if one is taken."""
    shown = [index for index in range(len(own)) if index not in hidden]
    numeric_shown = [place for place, index in enumerate(shown) if index in numeric]
    names = dict(zip(shown, column_names([own[index] for index in shown], numeric_shown), strict=True))
    for index, header in enumerate(added, start=len(own)):
        name, number = snake_case(header), 1
        while name in names.values():
            number += 1
            name = f"{snake_case(header)}_{number}"
        names[index] = name
    return names
