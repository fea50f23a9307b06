"""Cutting text into whole rows that Arrow's parser cannot misread.

Arrow takes a stray quote for the start of a long cell, and swallows the rows after it. So text goes to it only once it
is proven well-formed, and each line that is not is first written again with its quotes as data.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.errors import Refused
from canovix_assets.lazy import lazy
from canovix_assets.limits import MAX_CELL_BYTES
from canovix_assets.normalize.buffers import Bytes, flags
from canovix_assets.reading.habits import Habits

_LF, _CR = 10, 13


@dataclass(frozen=True)
class Rows:
    """Well-formed rows, each ending in a line feed."""

    data: memoryview
    count: int
    #: How many bytes of the source they stand for.
    size: int
    has_quotes: bool = False


class RowCutter:
    def __init__(self, habits: Habits) -> None:
        self.habits = habits
        self.delimiter, self.quote, self.width = habits.delimiter.encode(), habits.quote.encode(), habits.width

    def cut(self, chunk: bytearray, *, is_final: bool) -> Rows:
        """The whole rows at the start of `chunk`. With `is_final`, all of it."""
        size = len(chunk)
        if is_final and chunk and chunk[-1] != _LF:
            self._close_last_line(chunk)
        _unify_line_ends(chunk)
        end = chunk.rfind(b"\n") + 1
        lines = memoryview(chunk)[:end]
        has_quotes = bool(self.quote) and chunk.find(self.quote, 0, end) >= 0
        if has_quotes and not self._matches(lines, np.array([0, end]), f"(?:{self._line})*")[0]:
            rows = self._cut_with_care(bytes(lines), is_final=is_final)
            return Rows(rows.data, rows.count, min(rows.size, size), has_quotes)
        return Rows(lines, int(np.count_nonzero(_as_bytes(lines) == _LF)), min(end, size), has_quotes)

    def _close_last_line(self, chunk: bytearray) -> None:
        start = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if self.habits.quotes_properly and self.delimiter in chunk[start:] and self._open_row.match(chunk, start):
            # The file was cut off inside a cell. As a single field, the line is rejected and its half value not served.
            chunk[start:] = self._quoted(bytes(chunk[start:]))
        chunk.append(_LF)

    def _cut_with_care(self, text: bytes, *, is_final: bool) -> Rows:
        starts = np.concatenate([[0], np.flatnonzero(_as_bytes(text) == _LF) + 1])
        pieces, copied, done, rows = [], 0, 0, len(starts) - 1
        for start in starts[:-1][~self._matches(text, starts, self._line)].tolist():
            if start < done:
                continue
            row = self._row.match(text, start, start + 2 * MAX_CELL_BYTES)
            if row and not self.habits.are_rows(row[0]):
                done, rows = row.end(), rows - row[0].count(b"\n") + 1
                if self._strict_row.fullmatch(row[0]):
                    continue
            elif not row and not is_final and len(text) - start < MAX_CELL_BYTES and self._open_row.match(text, start):
                # Its closing quote may be in the next chunk, so it is left for that one.
                pieces.append(text[copied:start])
                return Rows(memoryview(b"".join(pieces)), rows - text.count(b"\n", start), start)
            else:
                self._check_cell_size(text, start)
                done = text.index(b"\n", start) + 1
            pieces += [text[copied:start], self._requoted(text[start:done])]
            copied = done
        return Rows(memoryview(b"".join([*pieces, text[copied:]])), rows, len(text))

    def _check_cell_size(self, text: bytes, start: int) -> None:
        end = start + MAX_CELL_BYTES
        if end < len(text) and self._open_row.match(text, start, end) and not self.habits.are_rows(text[start:end]):
            raise Refused(f"A quoted cell runs on past the limit of {MAX_CELL_BYTES:,} bytes.")

    def _requoted(self, row: bytes) -> bytes:
        fields, quote = self._field.findall(row.rstrip(b"\r\n") + self.delimiter), self.quote
        if any(quoted for quoted, _ in fields):
            # A writer that wraps every field, and forgets to double the quotes inside: "SC "ALFA" SRL".
            fields = [(q, bare[1:-1] if bare[:1] == quote == bare[1:][-1:] else bare) for q, bare in fields]
        return self.delimiter.join(quote + q + quote if q else self._quoted(bare) for q, bare in fields) + b"\n"

    def _quoted(self, cell: bytes) -> bytes:
        return self.quote + cell.replace(self.quote, self.quote * 2) + self.quote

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

    @lazy
    def _line(self) -> str:
        field = r"(?:Q(?:[^Q\n]|QQ)*Q| *(?:[^QD \n][^D\n]*)?)"
        return self._spell(rf"{field}(?:D{field})*\r?\n")

    @lazy
    def _strict_row(self) -> re.Pattern[bytes]:
        field = r"(?:Q(?:[^Q]++|QQ)*+Q| *+(?:[^QD\n][^D\n]*+)?)"
        return self._compile(rf"{field}(?:D{field})*+\r?\n")

    @lazy
    def _row(self) -> re.Pattern[bytes]:
        return self._compile(rf"(?:{_PADDED_FIELD}D)*+{_PADDED_FIELD}\r?\n")

    @lazy
    def _open_row(self) -> re.Pattern[bytes]:
        return self._compile(rf"(?:{_PADDED_FIELD}D)*+ *+Q(?:[^Q]++|QQ)*+\Z")

    @lazy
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
