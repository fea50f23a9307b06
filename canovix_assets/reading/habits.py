"""How a text file's first rows are written, by which a doubtful later one is judged."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Literal

from canovix_assets.lazy import lazy

#: Even from a writer that quotes properly, this many lines that each look like a row are not one cell.
_MANY_LINES = 20


@dataclass(frozen=True)
class Habits:
    delimiter: str
    #: Empty when quotes are plain data.
    quote: str
    #: The file's first bytes, as Latin-1.
    sample: str

    @lazy
    def width(self) -> int:
        """The commonest number of fields."""
        if self.quote and self.quote in self.sample:
            widths = Counter(map(len, self._rows()))
        else:
            lines = filter(None, self.sample.replace("\r", "\n").split("\n"))
            widths = Counter(marks + 1 for marks in map(str.count, lines, repeat(self.delimiter)))
        return max(widths, key=lambda width: (widths[width], width), default=1)

    @lazy
    def quotes_properly(self) -> bool:
        edge, quote = rf"[{re.escape(self.delimiter)}\r\n]", self.quote
        quoted = re.finditer(rf"(?<={edge}){quote}[^{quote}\n]*{quote}(?={edge})", self.sample) if quote else ()
        return len(list(islice(quoted, 3))) == 3

    @lazy
    def _openings(self) -> list[set[str]]:
        """For each of the usual fields, how its cells usually begin."""
        body = list(islice((row for row in self._rows() if len(row) == self.width), 1, 60)) or [[""] * self.width]
        return [_usual_openings(cells) for cells in zip(*body, strict=True)]

    def _rows(self) -> Iterator[list[str]]:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        lines = io.StringIO(self.sample, newline="")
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
        cells = line.replace(self.quote, "").split(self.delimiter)
        return len(cells) == self.width and all(map(set.__contains__, self._openings, map(_opening, cells)))


def _usual_openings(cells: tuple[str, ...]) -> set[str]:
    return {"", *(opening for opening, rows in Counter(map(_opening, cells)).items() if rows * 10 > len(cells))}


def _opening(cell: str) -> str:
    first = cell[:1]
    return first if first in ("", " ") else "9" if first in "-0123456789" else "a"
