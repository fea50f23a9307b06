"""A form has the lines of a table and none of its data."""

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout import words
from canovix_assets.layout.blocks import spelled
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.header import Header
from canovix_assets.layout.sums import Mask
from canovix_assets.layout.window import Window

#: A form is filled in by hand, so it is short.
MOST_ROWS = 500


class NotATable(Refused):
    """The sheet holds no table, so another sheet of the workbook may be the one that is wanted."""


def refuse_form(window: Window, contrast: Contrast, header: Header, is_label: Mask) -> None:
    cells = window.cells
    rows = np.flatnonzero(cells.said)
    body = rows[rows > max(header.all_rows, default=-1)]
    if not 3 <= len(body) <= MOST_ROWS:
        return
    is_prompt = cells.match(words.BLANK_TO_FILL, rows, cells.lead[rows])
    has_amounts = cells.is_number[body][:, ~is_label].any(axis=1).mean() > 0.1
    has_title = bool(header.rows) and header.rows[0] > rows[0]
    is_named, has_data = cells.is_filled[list(header.rows)].any(axis=0), cells.said[body].max() > 3
    unfilled = is_named & ~cells.is_filled[body].any(axis=0)
    if is_prompt.mean() > 0.5 and not (has_amounts and cells.width > 2):
        seen = "most of its lines are prompts to fill in"
    elif has_amounts or (window.sheet.field_counts is not None and not has_title):
        return
    elif (
        cells.width > 1
        and (cells.fill[rows] == 1).mean() > 0.25
        and (has_title or not cells.is_value[body].any())
        and cells.fill.max() > 1
    ):
        seen = "its lines are headings and labels, with no values"
    elif unfilled.sum() >= is_named.sum() / 2 and unfilled.any() and has_title and not has_data:
        seen = "its rows have labels, and its other columns are left blank"
    else:
        return
    keys = window.keys(header_row=header.rows[0] + 1 if header.rows else 0)
    raise NotATable(
        f"{window.subject} is a form, not a table: {seen}. To load it as it is, use `format: {spelled(keys)}`.",
        formats=[keys],
    )
