"""A form has the lines of a table and none of its data."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.search import Header
from canovix_assets.layout.header.start import header_word_share
from canovix_assets.layout.refusals.stacked import narrower_list
from canovix_assets.layout.refusals.wording import NoTableOnSheet, offered


def refuse_form(window: Window, header: Header, is_label: Mask) -> None:
    cells, contrast = window.cells, window.contrast
    rows = np.flatnonzero(cells.said)
    body = rows[rows >= header.end]
    has_amounts = cells.is_number[body][:, ~is_label].any(axis=1).sum() > len(body) * 0.1
    is_titled = bool(header.rows) and len(body) > 2 and header.rows[0] > rows[0]
    if len(rows) > 3 and not (has_amounts and contrast.usual_fill > 2) and _is_prompts(contrast, rows):
        seen = "most of its lines are prompts to fill in"
    elif (
        is_titled
        and not has_amounts
        and _is_blank_grid(contrast, header, body)
        and not len(narrower_list(window, header))
    ):
        seen = "its rows have labels, and its other columns are left blank"
    elif is_titled and not has_amounts and _is_outline(contrast, header, rows):
        seen = "its lines are headings and labels, with no values"
    else:
        return
    keys = window.keys(header_row=header.key)
    raise NoTableOnSheet(
        f"{window.subject} is a form, not a table: {seen}. To load it as it is, use {offered([keys])}.",
        formats=[keys],
    )


def _is_prompts(contrast: Contrast, rows: Indexes) -> bool:
    cells = contrast.cells
    return bool((cells.match(words.PROMPT, rows) & ~contrast.is_record[rows]).mean() > 0.5)


def _is_blank_grid(contrast: Contrast, header: Header, body: Indexes) -> bool:
    cells = contrast.cells
    is_named = cells.is_filled[list(header.rows)].any(axis=0)
    is_blank = is_named & ((cells.is_text | cells.is_value)[body].sum(axis=0) <= len(body) * 0.1)
    return bool(is_blank.sum() * 2 >= is_named.sum() and np.median(cells.said[body]) <= 3)


def _is_outline(contrast: Contrast, header: Header, rows: Indexes) -> bool:
    """Many lines of one cell and few of more than two, under a first row that does not name columns."""
    cells = contrast.cells
    is_ragged = (cells.fill[rows] == 1).mean() > 0.25 and contrast.usual_fill == 2
    return bool(is_ragged and header_word_share(cells, header.rows[0]) <= 0.5)
