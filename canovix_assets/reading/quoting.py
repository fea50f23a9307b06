"""Cutting text into whole rows that Arrow's parser cannot misread.

Arrow takes a stray quote for the start of a long cell, and swallows the rows after it. So text goes to it only once it
is proven well-formed, and each line that is not is first written again with its quotes as data.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.errors import Refused
from canovix_assets.lazy import lazy
from canovix_assets.limits import MAX_CELL_BYTES
from canovix_assets.normalize.buffers import Bytes, Flags, Integers, arrow_flags, flags, from_bytes
from canovix_assets.problems import ProblemKind

ENDLESS_CELL = ProblemKind("endless_cell", "A quoted cell runs on past the limit of {limit:,} bytes.")

#: Even from a writer that quotes properly, this many lines that each look like a row are not one cell.
_MANY_LINES = 20
_LF, _CR = 10, 13
#: Few enough that every pass over them stays in the processor's cache.
_CACHED_BYTES = 1 << 17
#: A field, which may have spaces around its quotes.
_PADDED_FIELD = r" *+(?:Q(?:[^Q]++|QQ)*+Q *+|[^QD\n][^D\n]*+|)"


@dataclass(frozen=True)
class Sample:
    """A text file's first rows, by which a doubtful later one is judged."""

    delimiter: str
    #: Empty when quotes are plain data.
    quote: str
    #: The file's first bytes, as Latin-1.
    text: str

    @lazy
    def width(self) -> int:
        """The commonest number of fields."""
        if self.quote and self.quote in self.text:
            widths = Counter(map(len, self._rows()))
        else:
            lines = filter(None, self.text.replace("\r", "\n").split("\n"))
            widths = Counter(marks + 1 for marks in map(str.count, lines, repeat(self.delimiter)))
        return max(widths, key=lambda width: (widths[width], width), default=1)

    @lazy
    def quotes_properly(self) -> bool:
        """Whether the file's writer puts quotes around whole fields."""
        edge, quote = rf"[{re.escape(self.delimiter)}\r\n]", self.quote
        quoted = re.finditer(rf"(?<={edge}){quote}[^{quote}\n]*{quote}(?={edge})", self.text) if quote else ()
        return len(list(islice(quoted, 3))) == 3

    @lazy
    def _openings(self) -> list[set[str]]:
        """For each of the usual fields, how its cells usually begin."""
        body = list(islice((row for row in self._rows() if len(row) == self.width), 1, 60)) or [[""] * self.width]
        return [_usual_openings(cells) for cells in zip(*body, strict=True)]

    def _rows(self) -> Iterator[list[str]]:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        lines = io.StringIO(self.text, newline="")
        return filter(None, csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote or None, quoting=quoting))

    @property
    def marks_in_two_rows(self) -> int:
        return 2 * (self.width - 1)

    def are_rows(self, text: bytes) -> bool:
        """Whether what parses as one row with a cell of several lines is really rows, between two stray quotes."""
        if text.count(self.delimiter.encode()) < self.marks_in_two_rows:
            return False
        first, *later = filter(None, text.decode("latin-1").replace("\r", "").split("\n"))
        if len(later) < (_MANY_LINES if self.quotes_properly or self.width == 1 else 1):
            return False
        is_first_a_row = len(later) >= _MANY_LINES or self._is_row(first)
        return is_first_a_row and sum(map(self._is_row, later)) * 2 > len(later)

    def _is_row(self, line: str) -> bool:
        """Whether a line has the usual number of fields, each starting as its column's cells do."""
        cells = line.replace(self.quote, "").split(self.delimiter)
        return len(cells) == self.width and all(map(set.__contains__, self._openings, map(_opening, cells)))


def _usual_openings(cells: tuple[str, ...]) -> set[str]:
    return {"", *(opening for opening, rows in Counter(map(_opening, cells)).items() if rows * 10 > len(cells))}


def _opening(cell: str) -> str:
    """How a cell starts: with nothing, a space, a digit (`9`) or anything else (`a`)."""
    first = cell[:1]
    return first if first in ("", " ") else "9" if first in "-0123456789" else "a"


@dataclass(frozen=True)
class Rows:
    """Well-formed rows, each ending in a line feed."""

    data: memoryview
    count: int
    #: How many bytes of the source they stand for.
    size: int
    has_quotes: bool = False
    #: Whether a cell has a line break in it.
    has_breaks: bool = False


class RowCutter:
    """Cuts chunks of a file into well-formed rows."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.delimiter, self.quote, self.width = sample.delimiter.encode(), sample.quote.encode(), sample.width

    def cut(self, chunk: bytearray, *, is_final: bool) -> Rows:
        """The whole rows at the start of `chunk`. With `is_final`, all of it."""
        size = len(chunk)
        if is_final and chunk and chunk[-1] != _LF:
            self._close_last_line(chunk)
        _unify_line_ends(chunk)
        end = chunk.rfind(b"\n") + 1
        lines = memoryview(chunk)[:end]
        if not self.quote or chunk.find(self.quote, 0, end) < 0:
            return Rows(lines, _count_lines(_as_bytes(lines)), min(end, size))
        rows = self._cut_between_pairs(lines, is_final=is_final) or self._cut_with_care(bytes(lines), is_final=is_final)
        return replace(rows, size=min(rows.size, size), has_quotes=True)

    def _cut_between_pairs(self, lines: memoryview, *, is_final: bool) -> Rows | None:
        """The quick way, for text in which each quote opens a field, closes one or is doubled. Otherwise None."""
        found = _paired_line_ends(_as_bytes(lines), self.quote[0], self.delimiter[0])
        if found is None:
            return None
        line_ends, is_inside_quotes = found
        row_ends = np.flatnonzero(~is_inside_quotes)
        if not len(row_ends) or (is_final and is_inside_quotes[-1]):
            return None
        offsets, has_breaks = np.append(0, line_ends[row_ends] + 1), np.diff(row_ends, prepend=-1) > 1
        if has_breaks.any() and self._hide_rows(lines, offsets, has_breaks):
            return None
        return Rows(lines[: offsets[-1]], len(row_ends), int(offsets[-1]), has_breaks=bool(has_breaks.any()))

    def _hide_rows(self, lines: memoryview, offsets: np.ndarray, has_breaks: Flags) -> bool:
        """Whether any of the rows that have several lines is really many rows, between two stray quotes."""
        rows = _pieces(lines, offsets).filter(arrow_flags(has_breaks))
        doubtful = rows.filter(
            pc.greater_equal(pc.count_substring(rows, self.delimiter), self.sample.marks_in_two_rows)
        )
        return any(len(row) > 2 * MAX_CELL_BYTES or self.sample.are_rows(row) for row in doubtful.to_pylist())

    def _close_last_line(self, chunk: bytearray) -> None:
        """End the file's last line with a line feed."""
        start = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if self.sample.quotes_properly and self.delimiter in chunk[start:] and self._open_row.match(chunk, start):
            # The file was cut off inside a cell. As a single field, the line is rejected and its half value not served.
            chunk[start:] = self._quoted(bytes(chunk[start:]))
        chunk.append(_LF)

    def _cut_with_care(self, text: bytes, *, is_final: bool) -> Rows:
        """The slow way, which looks at each line that is not well-formed and writes it again if need be."""
        starts = np.concatenate([[0], np.flatnonzero(_as_bytes(text) == _LF) + 1])
        pieces, copied, done, rows = [], 0, 0, len(starts) - 1
        is_sound = flags(pc.match_substring_regex(_pieces(text, starts), f"^{self._line}$"))
        for start in starts[:-1][~is_sound].tolist():
            if start < done:
                continue
            row = self._row.match(text, start, start + 2 * MAX_CELL_BYTES)
            if row and not self.sample.are_rows(row[0]):
                done, rows = row.end(), rows - row[0].count(b"\n") + 1
                if self._strict_row.fullmatch(row[0]):
                    continue
            elif not row and not is_final and len(text) - start < MAX_CELL_BYTES and self._open_row.match(text, start):
                # Its closing quote may be in the next chunk, so it is left for that one.
                pieces.append(text[copied:start])
                return Rows(memoryview(b"".join(pieces)), rows - text.count(b"\n", start), start, has_breaks=True)
            else:
                self._check_cell_size(text, start)
                done = text.index(b"\n", start) + 1
            pieces += [text[copied:start], self._requoted(text[start:done])]
            copied = done
        return Rows(memoryview(b"".join([*pieces, text[copied:]])), rows, len(text), has_breaks=not is_sound.all())

    def _check_cell_size(self, text: bytes, start: int) -> None:
        end = start + MAX_CELL_BYTES
        if end < len(text) and self._open_row.match(text, start, end) and not self.sample.are_rows(text[start:end]):
            raise Refused(ENDLESS_CELL(limit=MAX_CELL_BYTES))

    def _requoted(self, row: bytes) -> bytes:
        """The row with every field properly quoted, and its stray quotes as data."""
        fields, quote = self._field.findall(row.rstrip(b"\r\n") + self.delimiter), self.quote
        if any(quoted for quoted, _ in fields):
            # A writer that wraps every field, and forgets to double the quotes inside: "SC "ALFA" SRL".
            fields = [(q, bare[1:-1] if bare[:1] == quote == bare[1:][-1:] else bare) for q, bare in fields]
        return self.delimiter.join(quote + q + quote if q else self._quoted(bare) for q, bare in fields) + b"\n"

    def _quoted(self, cell: bytes) -> bytes:
        return self.quote + cell.replace(self.quote, self.quote * 2) + self.quote

    def _spell(self, pattern: str) -> str:
        """Fill in D, the delimiter, and Q, the quote."""
        return pattern.replace("D", f"\\x{self.delimiter.hex()}").replace("Q", f"\\x{self.quote.hex()}")

    def _compile(self, pattern: str) -> re.Pattern[bytes]:
        return re.compile(self._spell(pattern).encode())

    @lazy
    def _line(self) -> str:
        """The pattern of a well-formed row that is one line."""
        field = r"(?:Q(?:[^Q\n]|QQ)*Q| *(?:[^QD \n][^D\n]*)?)"
        return self._spell(rf"{field}(?:D{field})*\r?\n")

    @lazy
    def _strict_row(self) -> re.Pattern[bytes]:
        """The pattern of a well-formed row of any number of lines."""
        field = r"(?:Q(?:[^Q]++|QQ)*+Q| *+(?:[^QD\n][^D\n]*+)?)"
        return self._compile(rf"{field}(?:D{field})*+\r?\n")

    @lazy
    def _row(self) -> re.Pattern[bytes]:
        """The same, allowing spaces around a field's quotes."""
        return self._compile(rf"(?:{_PADDED_FIELD}D)*+{_PADDED_FIELD}\r?\n")

    @lazy
    def _open_row(self) -> re.Pattern[bytes]:
        """The pattern of a row that ends inside a quoted field."""
        return self._compile(rf"(?:{_PADDED_FIELD}D)*+ *+Q(?:[^Q]++|QQ)*+\Z")

    @lazy
    def _field(self) -> re.Pattern[bytes]:
        return self._compile(r"(?: *Q((?:[^Q]++|QQ)*+)Q *|([^D]*+))D")


def _count_lines(data: Bytes) -> int:
    stretches = (data[start : start + 8 * _CACHED_BYTES] for start in range(0, len(data), 8 * _CACHED_BYTES))
    return sum(int(np.count_nonzero(stretch == _LF)) for stretch in stretches)


def _paired_line_ends(data: Bytes, quote: int, delimiter: int) -> tuple[Integers, Flags] | None:
    """Each line feed, and whether it is inside quotes. None if some quote stands in the middle of a field.

    Each kind of byte becomes one bit for each byte, so that 64 bytes are judged in one step, as simdjson does.
    """
    quotes, edges = np.zeros((2, (len(data) + 63) // 64 * 8), np.uint8)
    line_ends = []
    for start in range(0, len(data), _CACHED_BYTES):
        stretch = data[start : start + _CACHED_BYTES]
        is_quote, is_line_end = stretch == quote, stretch == _LF
        is_edge = is_quote | is_line_end | (stretch == delimiter) | (stretch == _CR)
        inside = slice(start // 8, (start + len(stretch) + 7) // 8)
        quotes[inside], edges[inside] = (
            np.packbits(is_quote, bitorder="little"),
            np.packbits(is_edge, bitorder="little"),
        )
        line_ends.append(np.flatnonzero(is_line_end) + start)
    quote_bits, edge_bits = quotes.view("<u8"), edges.view("<u8")

    # A bit is set from each opening quote up to its closing one: first within each word, then across the words.
    quoted = quote_bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        quoted ^= quoted << shift
    quoted[1:] ^= -np.bitwise_xor.accumulate(quoted[:-1] >> 63)

    follows_edge = edge_bits << 1 | np.append(np.uint64(1), edge_bits[:-1] >> 63)
    precedes_edge = edge_bits >> 1 | np.append(edge_bits[1:] << 63, np.uint64(0))
    if (quote_bits & (quoted & ~follows_edge | ~quoted & ~precedes_edge)).any():
        return None
    ends = np.concatenate(line_ends)
    return ends, quoted.view(np.uint8)[ends // 8] >> (ends % 8).astype(np.uint8) & 1 == 1


def _as_bytes(text: bytes | bytearray | memoryview) -> Bytes:
    return np.frombuffer(text, np.uint8)


def _pieces(text: bytes | memoryview, offsets: np.ndarray) -> pa.Array:
    return from_bytes(offsets, _as_bytes(text)).view(pa.binary())


def _unify_line_ends(chunk: bytearray) -> None:
    """Turn each lone carriage return into a line feed. The last byte waits, as its line feed may follow."""
    if b"\r" in chunk:
        data = _as_bytes(chunk)
        returns = np.flatnonzero(data[:-1] == _CR)
        data[returns[data[returns + 1] != _LF]] = _LF
