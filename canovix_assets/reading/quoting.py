"""Cutting text into whole rows that Arrow's parser cannot misread.

Arrow takes a stray quote for the start of a long cell, and swallows the rows after it. So text goes to it only once it
is proven well-formed, and each line that is not is first written again with its quotes as data.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.limits import MAX_CELL_BYTES
from canovix_assets.normalize.buffers import Bytes, flags

_LF, _CR = 10, 13


@dataclass(frozen=True)
class Rows:
    """Well-formed rows, each ending in a line feed."""

    data: memoryview
    count: int
    #: How many bytes of the source they stand for.
    size: int
    has_quotes: bool = False


@dataclass(frozen=True)
class RowCutter:
    delimiter: bytes
    #: Empty when quotes are plain data.
    quote: bytes
    #: The usual number of fields in a row.
    width: int

    def cut(self, chunk: bytearray, *, is_final: bool) -> Rows:
        """The whole rows at the start of `chunk`. With `is_final`, all of it."""
        size = len(chunk)
        if is_final and chunk and chunk[-1] != _LF:
            chunk.append(_LF)
        _unify_line_ends(chunk)
        end = chunk.rfind(b"\n") + 1
        lines = memoryview(chunk)[:end]
        has_quotes = bool(self.quote) and chunk.find(self.quote, 0, end) >= 0
        if has_quotes and not self._matches(lines, np.array([0, end]), f"(?:{self._line})*")[0]:
            rows = self._cut_with_care(bytes(lines), is_final=is_final)
            return Rows(rows.data, rows.count, min(rows.size, size), has_quotes)
        return Rows(lines, int(np.count_nonzero(_as_bytes(lines) == _LF)), min(end, size), has_quotes)

    def _cut_with_care(self, text: bytes, *, is_final: bool) -> Rows:
        starts = np.concatenate([[0], np.flatnonzero(_as_bytes(text) == _LF) + 1])
        pieces, copied, done, rows = [], 0, 0, len(starts) - 1
        for start in starts[:-1][~self._matches(text, starts, self._line)].tolist():
            if start < done:
                continue
            row = self._row.match(text, start, start + 2 * MAX_CELL_BYTES)
            if row and not self._is_swallowing(row[0]):
                done, rows = row.end(), rows - row[0].count(b"\n") + 1
                if self._strict_row.fullmatch(row[0]):
                    continue
            elif not row and not is_final and len(text) - start < MAX_CELL_BYTES and self._open_row.match(text, start):
                # Its closing quote may be in the next chunk, so it is left for that one.
                pieces.append(text[copied:start])
                return Rows(memoryview(b"".join(pieces)), rows - text.count(b"\n", start), start)
            else:
                done = text.index(b"\n", start) + 1
            pieces += [text[copied:start], self._requoted(text[start:done])]
            copied = done
        return Rows(memoryview(b"".join([*pieces, text[copied:]])), rows, len(text))

    def _is_swallowing(self, row: bytes) -> bool:
        """Whether what parses as a cell of several lines is really rows, between two stray quotes."""
        delimiters = self.width - 1
        if row.count(self.delimiter) < 2 * delimiters:
            return False
        first, *later = (line.count(self.delimiter) for line in row[:-1].split(b"\n"))
        # A short address has commas enough to pass for a narrow row, and in one column every line is a row.
        fewest_lines = 20 if not delimiters else 2 if self.delimiter == b"," and self.width <= 4 else 1
        return len(later) >= fewest_lines and first >= delimiters and later.count(delimiters) * 2 > len(later)

    def _requoted(self, row: bytes) -> bytes:
        quote, doubled = self.quote, self.quote * 2
        fields = self._field.findall(row.rstrip(b"\r\n") + self.delimiter)
        cells = (quote + (quoted or bare.replace(quote, doubled)) + quote for quoted, bare in fields)
        return self.delimiter.join(cells) + b"\n"

    @staticmethod
    def _matches(text: bytes | memoryview, offsets: np.ndarray, pattern: str) -> np.ndarray:
        buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(text)]
        pieces = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
        return flags(pc.match_substring_regex(pieces, f"^{pattern}$"))

    def _spell(self, pattern: str) -> str:
        """Fill in D, the delimiter, and Q, the quote."""
        return pattern.replace("D", f"\\x{self.delimiter.hex()}").replace("Q", f"\\x{self.quote.hex()}")

    def _compile(self, pattern: str) -> re.Pattern[bytes]:
        return re.compile(self._spell(pattern).encode())

    @cached_property
    def _line(self) -> str:
        field = r"(?:Q(?:[^Q\n]|QQ)*Q| *(?:[^QD \n][^D\n]*)?)"
        return self._spell(rf"{field}(?:D{field})*\r?\n")

    @cached_property
    def _strict_row(self) -> re.Pattern[bytes]:
        field = r"(?:Q(?:[^Q]++|QQ)*+Q| *+(?:[^QD\n][^D\n]*+)?)"
        return self._compile(rf"{field}(?:D{field})*+\r?\n")

    @cached_property
    def _row(self) -> re.Pattern[bytes]:
        return self._compile(rf"(?:{_PADDED_FIELD}D)*+{_PADDED_FIELD}\r?\n")

    @cached_property
    def _open_row(self) -> re.Pattern[bytes]:
        return self._compile(rf"(?:{_PADDED_FIELD}D)*+ *+Q(?:[^Q]++|QQ)*+\Z")

    @cached_property
    def _field(self) -> re.Pattern[bytes]:
        return self._compile(r"(?: *Q((?:[^Q]++|QQ)*+)Q *|([^D]*+))D")


#: A field, which may have spaces around its quotes.
_PADDED_FIELD = r" *+(?:Q(?:[^Q]++|QQ)*+Q *+|[^QD\n][^D\n]*+|)"


def _as_bytes(text: bytes | bytearray | memoryview) -> Bytes:
    return np.frombuffer(text, np.uint8)


def _unify_line_ends(chunk: bytearray) -> None:
    """Turn each lone carriage return into a line feed. The last byte waits, as its line feed may follow."""
    if b"\r" in chunk:
        data = _as_bytes(chunk)
        returns = np.flatnonzero(data[:-1] == _CR)
        data[returns[data[returns + 1] != _LF]] = _LF
