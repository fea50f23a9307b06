"""From a sheet to the table that stands on it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.layout import words
from canovix_assets.layout.body.merged_labels import with_labels_copied
from canovix_assets.layout.body.rows import Body, sort_rows
from canovix_assets.layout.body.sections import section_paths
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.columns import label_columns, real_columns, starts_with_serial
from canovix_assets.layout.located import Located
from canovix_assets.layout.refusals.forms import refuse_form
from canovix_assets.layout.refusals.recounts import refuse_overcount, refuse_recounts
from canovix_assets.layout.refusals.side_by_side import refuse_side_by_side
from canovix_assets.layout.refusals.stacked import refuse_stacked
from canovix_assets.layout.refusals.wording import NoTableOnSheet
from canovix_assets.layout.top import Top
from canovix_assets.layout.totals.finding import find_totals
from canovix_assets.reading.grid import Sheet


def locate(sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> Located:
    """Find the table on a sheet, or refuse. `expected` are the header spellings that a config declares."""
    return search(Top(sheet, format, expected))


def search(top: Top) -> Located:
    """Look below the header. Each `format` key that bounds the table turns off the refusal that it answers."""
    format, header = top.format, top.header
    if format.header_row is None:
        refuse_form(top.window, header, top.is_label)
    sheet = with_labels_copied(top.window, header, top.first_row, top.is_label)
    needs_search, is_searched = _reach(top)
    window = top.window
    if is_searched:
        window = top.whole if sheet is top.sheet else replace(top.whole, sheet=sheet)
    body = sort_rows(window.contrast, header, top.first_row)
    if format.last_row is None:
        refuse_stacked(window, header, body)
    if format.first_column is None and format.last_column is None:
        refuse_side_by_side(window, header, top.headers, body.records)
    columns = real_columns(window, header, top.headers, body.records, not is_searched)
    if not columns:
        raise NoTableOnSheet(f"{window.subject} has no header and no rows.")
    located = replace(_located(top, sheet, columns), needs_search=needs_search, is_searched=is_searched)
    return _with_rows_sorted(located, top, window, body) if is_searched else located


def _reach(top: Top) -> tuple[bool, bool]:
    """Whether every row should be searched, and whether it can be too."""
    last_row = top.format.last_row
    is_cut = top.sheet.is_head and (last_row is None or last_row > top.sheet.height)
    if not is_cut and top.height <= limits.FULL_SEARCH_ROWS:
        return True, True
    is_needed = last_row is not None or _is_outlined(top)
    return is_needed, is_needed and not is_cut and top.height * top.window.cells.width <= limits.FULL_SEARCH_CELLS


def _is_outlined(top: Top) -> bool:
    """Whether the top of a long table already shows section labels or subtotals."""
    contrast, cells = top.contrast, top.window.cells
    body = sort_rows(contrast, top.header, top.first_row)
    if len(body.section_labels) or (contrast.usual_fill > 2 and (cells.fill[body.records[:1]] == 1).any()):
        return True
    called = cells.match(words.ONLY_TOTAL, *np.nonzero(cells.is_text & contrast.is_record[:, None])).sum()
    return bool(called > 1 or find_totals(contrast, body.records, top.is_label).tree.spans)


def _located(top: Top, sheet: Sheet, columns: list[int]) -> Located:
    return Located(
        sheet=sheet,
        headers=tuple(top.headers[column] for column in columns),
        positions=tuple(top.window.left + column for column in columns),
        header_rows=tuple(row + 1 for row in top.header.all_rows),
        first_row=top.first_row + 1,
        last_row=top.format.last_row,
        values=tuple(np.flatnonzero(top.contrast.holds_values[columns]).tolist()),
        amounts=tuple(np.flatnonzero(~top.is_label[columns]).tolist()),
        has_serial=len(columns) > 2 and starts_with_serial(top.contrast),
    )


def _with_rows_sorted(located: Located, top: Top, window: Window, body: Body) -> Located:
    is_label = top.is_label if window is top.window else label_columns(window.contrast, top.headers)
    totals = find_totals(window.contrast, body.records, is_label)
    if top.format.last_row is None:
        refuse_recounts(window, top.header, body.records, totals.tree)
        refuse_overcount(window, top.header, body.records, totals)
    groups = (
        (body.records[totals.is_total], "total_row"),
        (body.repeated_headers, "repeated_header"),
        (body.section_labels, "note_row"),
        (body.notes, "note_row"),
    )
    return replace(
        located,
        set_aside=dict(sorted((row + 1, code) for rows, code in groups for row in rows.tolist())),
        grand_total=None if totals.grand is None else int(body.records[totals.grand]) + 1,
        sections={row + 1: path for row, path in section_paths(window.cells, body, totals).items()},
    )
