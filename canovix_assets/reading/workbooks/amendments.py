"""What a sheet shows that calamine does not report."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from canovix_assets.normalize.typed_cells import NUMBER
from canovix_assets.reading.workbooks.cells import Range


@dataclass
class Amendments:
    """Rows and columns count from 0."""

    #: By row, then column: the text of cells that calamine reads as empty.
    texts: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    #: By row: the columns whose format pads a number with zeros, each with the digits that it shows.
    padded: defaultdict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    merges: list[Range] = field(default_factory=list)
    is_1904: bool = False

    @property
    def height(self) -> int:
        return max(self.texts, default=-1) + 1

    @property
    def width(self) -> int:
        return max(map(max, self.texts.values()), default=-1) + 1

    def apply(self, index: int, row: list[str]) -> list[str]:
        for column, text in self.texts.get(index, {}).items():
            row[column] = text
        for column, digits in self.padded.get(index, ()):
            cell = row[column] if column < len(row) else ""
            if cell.startswith(NUMBER) and cell[1:].isdigit() and len(cell) <= digits:
                row[column] = cell[1:].zfill(digits)
        return row


def padded_digits(number_format: str) -> int | None:
    """How many digits a format such as `000000` shows. It is how a spreadsheet keeps a postal code's first zero."""
    zeros = re.fullmatch(r"(00+)(?:;.*)?", number_format)
    return len(zeros[1]) if zeros else None
