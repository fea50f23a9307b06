"""How a text file's first rows are written, by which a doubtful later one is judged."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, Self

#: Even from a writer that quotes properly, this many lines that each look like a row are not one cell.
_MANY_LINES = 20


@dataclass(frozen=True)
class Habits:
    delimiter: str
    #: Empty when quotes are plain data.
    quote: str
    #: For each of the usual fields, how its cells usually begin.
    openings: list[set[str]]
    quotes_properly: bool

    @classmethod
    def of(cls, sample: bytes | bytearray, delimiter: str, quote: str) -> Self:
        text = sample.decode("latin-1")
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
        lines = io.StringIO(text, newline="")
        rows = list(filter(None, csv.reader(lines, delimiter=delimiter, quotechar=quote or None, quoting=quoting)))
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        body = [row for row in rows if len(row) == width][1:60] or [[""] * width]
        edge = rf"[{re.escape(delimiter)}\r\n]"
        quoted = re.findall(rf"(?<={edge}){quote}[^{quote}\n]*{quote}(?={edge})", text) if quote else []
        return cls(delimiter, quote, [_usual_openings(cells) for cells in zip(*body, strict=True)], len(quoted) > 2)

    @property
    def width(self) -> int:
        return len(self.openings)

    def are_rows(self, text: bytes) -> bool:
        """Whether what parses as one row with a cell of several lines is really rows, between two stray quotes."""
        if text.count(self.delimiter.encode()) < 2 * (self.width - 1):
            return False
        first, *later = filter(None, text.decode("latin-1").replace("\r", "").split("\n"))
        if len(later) < (_MANY_LINES if self.quotes_properly or self.width == 1 else 1):
            return False
        is_first_a_row = len(later) >= _MANY_LINES or self._is_row(first)
        return is_first_a_row and sum(map(self._is_row, later)) * 2 > len(later)

    def _is_row(self, line: str) -> bool:
        cells = line.replace(self.quote, "").split(self.delimiter)
        return len(cells) == self.width and all(map(set.__contains__, self.openings, map(_opening, cells)))


def _usual_openings(cells: tuple[str, ...]) -> set[str]:
    return {"", *(opening for opening, rows in Counter(map(_opening, cells)).items() if rows * 10 > len(cells))}


def _opening(cell: str) -> str:
    first = cell[:1]
    return first if first in ("", " ") else "9" if first in "-0123456789" else "a"
