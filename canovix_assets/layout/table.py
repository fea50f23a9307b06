"""From a sheet to the table that stands on it."""

from collections.abc import Sequence
from dataclasses import replace

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.layout.body.merged_labels import with_labels_copied
from canovix_assets.layout.body.rows import Body, sort_rows
from canovix_assets.layout.body.sections import section_paths
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.columns import label_columns, real_columns
from canovix_assets.layout.located import Located
from canovix_assets.layout.refusals.forms import refuse_form
from canovix_assets.layout.refusals.recounts import refuse_overcount, refuse_recounts
from canovix_assets.layout.refusals.side_by_side import refuse_side_by_side
from canovix_assets.layout.refusals.stacked import refuse_stacked
from canovix_assets.layout.refusals.wording import NotATable
from canovix_assets.layout.top import Top
from canovix_assets.layout.totals.finding import find_totals
from canovix_assets.reading.grid import Sheet


def locate(sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> Located:
    """Find the table on a sheet, or refuse. `expected` are the header spellings that a config declares."""
    return search(Top(sheet, format, expected))


def search(top: Top) -> Located:
    """Look below the header. Each `format` key that bounds the table turns off the refusal that it answers."""
    format, is_label = top.format, label_columns(top.contrast, top.headers)
    if format.header_row is None:
        refuse_form(top.window, top.contrast, top.header, is_label)
    sheet = with_labels_copied(top.window, top.header, top.first_row, is_label)
    is_cut = sheet.is_head and (format.last_row is None or format.last_row > sheet.height)
    is_long = is_cut or top.height > limits.FULL_SEARCH_ROWS
    window, contrast = top.window, top.contrast
    if not is_long and (sheet is not top.sheet or top.height > window.height):
        window = top.whole if sheet is top.sheet else Window(sheet, format, top.height)
        contrast = Contrast(window.cells, contrast.start)
    body = sort_rows(contrast, top.header, top.first_row)
    if format.last_row is None:
        refuse_stacked(window, contrast, top.header, body)
    if format.first_column is None and format.last_column is None:
        refuse_side_by_side(window, contrast, top.header, top.headers, body.records)
    columns = real_columns(window, top.header, top.headers, body.records, is_long)
    if not columns:
        raise NotATable(f"{window.subject} has no header and no rows.")
    located = Located(
        sheet=sheet,
        headers=tuple(top.headers[column] for column in columns),
        positions=tuple(window.left + column for column in columns),
        header_rows=tuple(row + 1 for row in top.header.all_rows),
        first_row=top.first_row + 1,
        last_row=format.last_row,
        is_searched=not is_long,
        title=top.title,
    )
    return located if is_long else _with_rows_sorted(located, top, window, contrast, body)


def _with_rows_sorted(located: Located, top: Top, window: Window, contrast: Contrast, body: Body) -> Located:
    totals = find_totals(contrast, body.records, label_columns(contrast, top.headers))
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
