"""Reading delimited text in blocks, each of which can be parsed on its own, at any time and on any thread."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from canovix_assets.errors import Refused
from canovix_assets.lazy import lazy
from canovix_assets.limits import FULL_SEARCH_ROWS, MAX_CELL_BYTES, MAX_COLUMNS, THREADS
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.reading.grid import Sheet, TextFile
from canovix_assets.reading.parsing import Fields, parse_rows
from canovix_assets.reading.quoting import RowCutter, Rows, Sample

ENDLESS_ROW = ProblemKind("endless_row", "Row {row:,} does not end. A cell's limit is {limit:,} bytes.")
FILE_CHANGED = ProblemKind("file_changed", "The file changed while it was being read.")
TOO_MANY_COLUMNS = ProblemKind("too_many_columns", "It has {columns:,} columns, and the limit is {limit:,}.")
BAD_BYTE = ProblemKind(
    "bad_byte",
    "Near row {row:,}, the byte {byte} is not {encoding}, so the file is damaged or mixes encodings. "
    "If it is all in another one, name that in `format: {{encoding: ...}}`.",
)

#: Each column of each block costs a few milliseconds, so blocks are as large as memory allows.
BLOCK_BYTES = 28 * 1024**2
_SMALLEST_BLOCK_BYTES = 4 * 1024**2
_BLOCK_CELLS = 4_500_000
_MANY_COLUMNS = 100
HEAD_BYTES = 1024**2
_SAMPLE_BYTES = 128 * 1024
#: A file larger than this is streamed however few rows it has, so that memory stays flat.
LARGEST_SHEET_BYTES = 48 * 1024**2
_LONGEST_ROW_BYTES = 32 * MAX_CELL_BYTES
#: Stands in for the delimiter of a single column.
_NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Span:
    """A run of whole rows, and where to find it again."""

    first_row: int
    rows: int
    #: No row after it has a value.
    is_last: bool
    start: int = 0
    size: int = 0


class TextReader:
    """Reads one file of delimited text, as a sheet of its first rows or block by block."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.size = file.path.stat().st_size
        self._delimiter = file.dialect.delimiter or _NO_DELIMITER
        self.content_end = self._end_of_content()

    def blocks(self, block_bytes: int | None = None, end: int | None = None) -> Iterator[tuple[Span, Rows]]:
        """Cut the file, up to the byte `end`, into blocks of whole rows."""
        start, end, first_row = self.file.start, end or self.size, 1
        while start < end:
            rows = self._cut_at(start, end, block_bytes or self._block_bytes, first_row)
            yield Span(first_row, rows.count, start + rows.size >= self.content_end, start, rows.size), rows
            start, first_row = start + rows.size, first_row + rows.count

    def parse(self, span: Span, rows: Rows | None = None, repetitive: Collection[int] = ()) -> Fields:
        """The span's cells. `rows` saves reading it again. The `repetitive` columns come back as dictionaries."""
        rows = rows or self._cutter.cut(self._read(span.start, span.size), is_final=True)
        try:
            return parse_rows(rows, self._cutter, self.file.stored_encoding, repetitive)
        except UnicodeDecodeError as fault:
            raise Refused(self._undecodable(span, rows, fault)) from None

    def sheet(self, reach: int = 0, any_length: bool = False) -> Sheet:
        """All the rows if they are few enough to search in full, or else the first, down to row `reach` at least."""
        blocks: list[tuple[Span, Rows]] = []
        is_long = False
        for span, rows in self.blocks(HEAD_BYTES, self.content_end):
            blocks.append((span, rows))
            last_row = span.first_row + span.rows - 1
            is_long = (last_row > FULL_SEARCH_ROWS and not any_length) or self.content_end > LARGEST_SHEET_BYTES
            if is_long and last_row >= reach:
                break
        if not blocks:
            return Sheet(None, [])
        kept = [rows for span, rows in blocks if not is_long or span.first_row <= max(reach, 1)]
        data = memoryview(b"".join(rows.data for rows in kept))
        has_quotes = any(rows.has_quotes for rows in kept)
        joined = Rows(data, sum(rows.count for rows in kept), len(data), has_quotes, has_breaks=has_quotes)
        return _as_sheet(self.parse(blocks[0][0], joined), is_head=is_long)

    @lazy
    def _block_bytes(self) -> int:
        """An even number of equal blocks, so that two threads finish together."""
        sample = self._cutter.sample.text
        cells = sample.count(self._delimiter) + max(sample.count("\n"), sample.count("\r"))
        largest = min(BLOCK_BYTES, _BLOCK_CELLS * max(len(sample), 1) // max(cells, 1))
        if self._cutter.width >= _MANY_COLUMNS:
            # Such a block has few rows, so the cost of each column weighs more than the memory.
            largest = largest * 4 // max(THREADS, 2)
        elif THREADS < 3:
            # Fewer blocks are in memory at once, so each may be larger.
            largest = largest * 5 // 4
        pairs = math.ceil(self.size / largest / 2)
        return max(math.ceil(self.size / pairs / 2), min(largest, _SMALLEST_BLOCK_BYTES))

    def _cut_at(self, start: int, end: int, wanted: int, first_row: int) -> Rows:
        """The whole rows in about `wanted` bytes from `start`. It reads further when one row is longer."""
        while True:
            # A short remainder joins this block, so that a table's closing notes are all in its last.
            is_final = start + wanted + wanted // 8 >= end
            rows = self._cutter.cut(self._read(start, end - start if is_final else wanted), is_final=is_final)
            if rows.count:
                return rows
            if wanted >= _LONGEST_ROW_BYTES:
                raise Refused(ENDLESS_ROW(row=first_row, limit=MAX_CELL_BYTES))
            wanted = min(wanted * 4, _LONGEST_ROW_BYTES)

    def _read(self, start: int, size: int) -> bytearray:
        chunk = bytearray(size)
        with self.file.path.open("rb") as stream:
            stream.seek(start)
            if stream.readinto(chunk) < size:
                raise Refused(FILE_CHANGED())
        return chunk

    @lazy
    def _cutter(self) -> RowCutter:
        head = self._read(self.file.start, min(self.size - self.file.start, _SAMPLE_BYTES))
        sample = Sample(self._delimiter, self.file.dialect.quote or "", head.decode("latin-1"))
        if sample.width > MAX_COLUMNS:
            raise Refused(TOO_MANY_COLUMNS(columns=sample.width, limit=MAX_COLUMNS))
        return RowCutter(sample)

    def _end_of_content(self) -> int:
        """Where a long tail of empty rows starts. Excel writes a million after a sheet that was formatted whole."""
        end, blank = self.size, f'{self._delimiter} "\r\n'.encode()
        while end > self.file.start:
            start = max(end - _SAMPLE_BYTES, self.file.start)
            end = start + len(self._read(start, end - start).rstrip(blank))
            if end > start:
                break
        # Some of the tail is kept, so that the cut falls well after the last row with a value.
        kept = self._read(end, min(self.size - end, _SAMPLE_BYTES // 8))
        line_end = max(kept.rfind(b"\n"), kept.rfind(b"\r"))
        return self.size if end + len(kept) == self.size or line_end < 0 else end + line_end + 1

    def _undecodable(self, span: Span, rows: Rows, fault: UnicodeDecodeError) -> Problem:
        """Say which byte of which row is not in the file's encoding."""
        text, encoding = bytes(rows.data), self.file.stored_encoding
        try:
            text.decode(encoding)
        except UnicodeDecodeError as in_block:
            fault = in_block
        row = span.first_row + text.count(b"\n", 0, fault.start)
        return BAD_BYTE(row=row, byte=f"0x{fault.object[fault.start]:02X}", encoding=encoding)


def _as_sheet(fields: Fields, *, is_head: bool) -> Sheet:
    columns = [column.cast(pa.string()) for column in fields.columns]
    counts = fields.counts if fields.counts is not None else np.full(len(columns[0]), len(columns), np.int32)
    return Sheet(None, columns, field_counts=counts, is_head=is_head)
