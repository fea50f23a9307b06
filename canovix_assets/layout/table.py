"""From a sheet to the table that stands on it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout import blocks
from canovix_assets.layout.columns import joined_headers, real_columns
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.forms import NotATable, refuse_form
from canovix_assets.layout.header import Header, HeaderSearch
from canovix_assets.layout.located import Located
from canovix_assets.layout.merged_labels import label_columns, with_labels_copied
from canovix_assets.layout.notes import Body, sort_rows
from canovix_assets.layout.sections import section_paths
from canovix_assets.layout.totals import find_totals
from canovix_assets.layout.window import Window
from canovix_assets.reading.grid import Sheet

#: How far down the header is looked for, and how many rows show what each column holds.
TOP_ROWS = 120


class Top:
    """What the first rows of a sheet tell: the header and the kinds of column."""

    def __init__(self, sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> None:
        self.sheet, self.format = sheet, format
        self.height = min(sheet.height, format.last_row or sheet.height)
        named_rows = [*(format.header_row or ()), format.first_row or 0]
        self.window = Window(sheet, format, min(self.height, max(*named_rows, _first_filled(sheet)) + TOP_ROWS))
        if (
            not self.height
            or not sheet.columns[self.window.left : format.last_column]
            or not self.window.cells.fill.any()
        ):
            raise NotATable(f"{self.window.subject} has no cells to read.")
        if max(named_rows) > self.height:
            raise Refused(f"`format` names row {max(named_rows)}, but the table ends at row {self.height}.")
        self.contrast = Contrast(
            self.window.cells, max(min(format.header_row or (0,)), (format.first_row or 1) - 1, 1) - 1
        )
        self.header = self._header(expected)
        self.headers = joined_headers(self.window, self.header)
        after_header = max(self.header.all_rows, default=-1) + 1
        self.first_row = (
            max(after_header, (format.first_row or 1) - 1)
            if self.header.rows or format.header_row or format.first_row
            else self._first_record()
        )

    def _header(self, expected: Sequence[str]) -> Header:
        stated, first_row = self.format.header_row, self.format.first_row
        if stated is not None and 0 in stated:
            return Header(())
        if stated is not None:
            return HeaderSearch(self.window, self.contrast).with_code_row(sorted(row - 1 for row in set(stated)))
        found = HeaderSearch(self.window, Contrast(self.window.cells) if first_row else self.contrast).find(expected)
        return found.above(first_row - 1) if first_row else found

    def _first_record(self) -> int:
        """With no header, lone lines above the first wide row are a title."""
        return int((self.window.cells.fill >= min(2, self.contrast.usual_fill)).argmax())


def locate(sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> Located:
    """Find the table on a sheet, or refuse. `expected` are the header spellings that a config declares."""
    return search(Top(sheet, format, expected))


def search(top: Top) -> Located:
    format, header = top.format, top.header
    is_label = label_columns(top.contrast, top.headers)
    if format.header_row is None:
        refuse_form(top.window, top.contrast, header, is_label)
    sheet = with_labels_copied(top.window, top.first_row, is_label)
    is_long = (sheet.is_head and (format.last_row or np.inf) > sheet.height) or top.height > limits.FULL_SEARCH_ROWS
    window, contrast = top.window, top.contrast
    if not is_long and (sheet is not top.sheet or top.height > window.height):
        window = Window(sheet, format, top.height)
        contrast = Contrast(window.cells, top.contrast.start)
        is_label = label_columns(contrast, top.headers)
    width = int((window.cells.is_filled[list(header.rows)].any(axis=0) | contrast.is_used).sum())
    body = sort_rows(contrast, header, top.first_row, width)
    if format.last_row is None:
        blocks.refuse_stacked(window, contrast, header, body)
    if format.first_column is None and format.last_column is None:
        blocks.refuse_side_by_side(window, contrast, header, top.headers, body.records)
    columns = real_columns(window, header, top.headers, body.records, is_long)
    located = Located(
        sheet=sheet,
        headers=tuple(top.headers[column] for column in columns),
        positions=tuple(window.left + column for column in columns),
        header_rows=tuple(row + 1 for row in header.all_rows),
        first_row=top.first_row + 1,
        last_row=format.last_row,
        is_searched=not is_long,
        title=" ".join(filter(None, map(window.cells.line, range(min(header.all_rows, default=top.first_row))[-12:])))
        or None,
    )
    if is_long:
        return located
    totals = find_totals(contrast, body.records, is_label)
    if format.last_row is None:
        blocks.refuse_recounts(window, header, body.records, totals)
    return replace(
        located,
        set_aside=_set_aside(body, body.records[totals.is_total]),
        grand_total=None if totals.grand is None else int(body.records[totals.grand]) + 1,
        sections={row + 1: path for row, path in section_paths(window.cells, body, totals).items()},
    )


def _set_aside(body: Body, totals: np.ndarray) -> dict[int, str]:
    groups = (
        (totals, "total_row"),
        (body.repeated_headers, "repeated_header"),
        (body.section_labels, "note_row"),
        (body.notes, "note_row"),
    )
    return dict(sorted((row + 1, code) for rows, code in groups for row in rows.tolist()))


def _first_filled(sheet: Sheet) -> int:
    """A sheet may start far down."""
    if any(len(column) and column[0].as_py() for column in sheet.columns[:30]):
        return 0
    lengths = (pc.binary_length(column.slice(0, limits.FULL_SEARCH_ROWS)).to_numpy() for column in sheet.columns[:30])
    return min((int(length.astype(bool).argmax()) for length in lengths if length.any()), default=0)
