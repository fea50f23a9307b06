"""The part of a sheet that the `format` keys leave to be searched."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from canovix_assets.config.table import Format
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.lazy import lazy
from canovix_assets.reading.grid import Merge, Sheet


@dataclass(frozen=True)
class Window:
    """Rows are indexed as in the sheet, and columns from the window's first."""

    sheet: Sheet
    format: Format
    height: int
    #: The row from which the columns are judged.
    start: int = 0
    #: A taller window on the same sheet, whose cells this one shares.
    whole: "Window | None" = None

    @property
    def left(self) -> int:
        return (self.format.first_column or 1) - 1

    @property
    def subject(self) -> str:
        return f"Sheet {self.sheet.name!r}" if self.sheet.name else "The file"

    @property
    def columns(self) -> list[pa.Array]:
        return self.sheet.columns[self.left : self.format.last_column]

    @lazy
    def cells(self) -> Cells:
        if self.whole:
            return self.whole.cells.head(self.height)
        return Cells([column.slice(0, self.height) for column in self.columns])

    @lazy
    def contrast(self) -> Contrast:
        return Contrast(self.cells, self.start)

    @lazy
    def merges(self) -> list[Merge]:
        width, left = self.cells.width, self.left
        return [
            Merge(merge.top, merge.left - left, merge.bottom, min(merge.right - left, width - 1))
            for merge in self.sheet.merges
            if merge.top < self.height and 0 <= merge.left - left < width
        ]

    @property
    def field_counts(self) -> NDArray[np.int32] | None:
        counts = self.sheet.field_counts
        return None if counts is None else counts[: self.height] - self.left

    def part(self, top: int, height: int) -> "Window":
        """These rows as a sheet of their own."""
        merges = (merge._replace(top=merge.top - top, bottom=merge.bottom - top) for merge in self.sheet.merges)
        columns = [column.slice(top, height) for column in self.sheet.columns]
        return Window(Sheet(None, columns, tuple(merge for merge in merges if merge.top >= 0)), self.format, height)

    def keys(self, **keys: object) -> dict[str, object]:
        """The `format` keys that would load some part of this window."""
        kept = self.format.model_dump(exclude_none=True, exclude={"header_row", "first_row"})
        return kept | ({"sheet": self.sheet.name} if self.sheet.name else {}) | keys
