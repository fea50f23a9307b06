"""What the first rows of a sheet tell: its header and the kinds of its columns."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow.compute as pc

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.grid.arrays import Mask
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.columns import joined_headers, label_columns
from canovix_assets.layout.header.search import Header, HeaderSearch
from canovix_assets.layout.refusals.wording import NoTableOnSheet
from canovix_assets.lazy import lazy
from canovix_assets.reading.grid import Sheet

#: How far down the header is looked for, and how many rows show what each column holds.
TOP_ROWS = 120
#: Up to this many rows, it costs less to look at all the cells at once than at the top and then the whole.
FEW_ROWS = 3000


class Top:
    def __init__(self, sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> None:
        self.sheet, self.format = sheet, format
        self.height = min(sheet.height, format.last_row or sheet.height)
        lowest_stated = max(0, *(format.header_row or ()), format.first_row or 0)
        start = max(1, min(format.header_row or (1,)), format.first_row or 1) - 1
        self.window = self.whole = Window(sheet, format, self.height, start)
        if (top_rows := max(lowest_stated, _first_filled(sheet)) + TOP_ROWS) < self.height:
            self.window = Window(sheet, format, top_rows, start, self.whole if self.height <= FEW_ROWS else None)
        if not self.height or not self.window.columns or not self.window.cells.fill.any():
            raise NoTableOnSheet(f"{self.window.subject} has no cells to read.")
        if lowest_stated > self.height:
            raise Refused(f"`format` names row {lowest_stated}, but the table ends at row {self.height}.")
        self.contrast = self.window.contrast
        self.header = self._header(expected)
        self.headers = joined_headers(self.window, self.header)
        self.first_row = max(self.header.end, (format.first_row or 1) - 1)
        if not (self.header.rows or format.header_row or format.first_row):
            # With no header, lone lines above the first wide row are still a title.
            self.first_row = int((self.window.cells.fill >= min(2, self.contrast.usual_fill)).argmax())

    @lazy
    def is_label(self) -> Mask:
        return label_columns(self.contrast, self.headers)

    def _header(self, expected: Sequence[str]) -> Header:
        stated, first_row = self.format.header_row, self.format.first_row
        if stated is not None and 0 in stated:
            return Header()
        if stated is not None:
            found = HeaderSearch(self.window).stated(sorted({row - 1 for row in stated}))
            return Header(found.rows, found.above(first_row - 1).code_rows) if first_row else found
        found = HeaderSearch(replace(self.window, start=0) if first_row else self.window).find(expected)
        return found.above(first_row - 1) if first_row else found


def _first_filled(sheet: Sheet) -> int:
    """A sheet may start far down."""
    columns = [column.slice(0, limits.FULL_SEARCH_ROWS) for column in sheet.columns[:30]]
    if any(len(column) and column[0].as_py() for column in columns):
        return 0
    filled = (pc.binary_length(column).to_numpy() > 0 for column in columns)
    return min((int(is_filled.argmax()) for is_filled in filled if is_filled.any()), default=0)
