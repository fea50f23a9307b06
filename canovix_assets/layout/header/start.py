"""The row from which a header is grown: the one that a config describes, or the first that is as wide as the table."""

from collections.abc import Sequence

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.code_rows import is_code_row
from canovix_assets.layout.words import STARTS_AS_TOTAL, is_header_word
from canovix_assets.normalize.names import find_header

MOST_TITLE_ROWS = 40


def count_declared(headers: Sequence[str], expected: Sequence[str]) -> int:
    return len({find_header(name, headers) for name in expected} - {None})


def declared_row(contrast: Contrast, expected: Sequence[str]) -> int | None:
    """The first row that holds most of the headers which a config declares."""
    cells, best, most = contrast.cells, None, min(len(expected), 2) - 1
    for row in np.flatnonzero(cells.fill >= min(2, contrast.usual_fill))[:MOST_TITLE_ROWS].tolist():
        count = count_declared(cells.texts(row), expected)
        if count > most and cells.fill[row] > contrast.usual_fill / 4:
            best, most = row, count
        if count >= min(len(expected), contrast.usual_fill / 2 + 0.5) or (best is not None and contrast.is_record[row]):
            break
    return best


def first_wide_row(window: Window) -> int | None:
    """The first row that fills most of the table's width and is no title. None when the table starts with a record."""
    cells, contrast = window.cells, window.contrast
    rows: list[int] = np.flatnonzero(cells.fill).tolist()
    for index, row in enumerate(rows):
        if is_title(contrast, row):
            continue
        if cells.fill[row] * 2 <= contrast.usual_fill and not _heads_narrow_table(contrast, rows[index : index + 3]):
            continue
        if contrast.is_record[row]:
            return _above_record(window, rows[:index], row)
        if row == rows[-1] or not _gives_way(contrast, row, rows[index + 1]):
            return row
    return rows[0]


def _heads_narrow_table(contrast: Contrast, rows: list[int]) -> bool:
    """Words over two rows of numbers of just their width. A wider table further down does not make these a title."""
    cells, (row, *below) = contrast.cells, rows
    is_value = cells.is_value[below] & ~contrast.is_period[below]
    is_headed = (cells.is_text[row] | contrast.is_period[row]) & is_value.all(axis=0)
    is_narrow = (cells.fill[below] <= cells.fill[row] + 1).all()
    return bool(len(below) == 2 and cells.fill[row] > 1 and is_narrow and is_headed.sum() * 2 >= cells.fill[row])


def is_title(contrast: Contrast, row: int) -> bool:
    """A title of several cells: `Județul: | Alba` or, over a row of headings, a cut sentence or a total."""
    cells, own = contrast.cells, np.array([row])
    if cells.fill[row] == 2 and [text.endswith(":") for text in cells.texts(row) if text] == [True, False]:
        return True
    wide = np.flatnonzero(cells.fill[row + 1 :] > 1)[:MOST_TITLE_ROWS] + row + 1
    below = wide[~cells.is_cut_sentence(wide)][:1]
    if not len(below) or contrast.is_record[wide[wide <= below[0]]].any():
        return False
    if contrast.is_record[row] and cells.match(STARTS_AS_TOTAL, own)[0]:
        return bool(contrast.headings[below[0]])
    if not cells.is_cut_sentence(own)[0] or not cells.is_filled[below[0], 0]:
        return False
    # A header typed with spaces may stand over a first record that has words for values.
    share, own_share = header_word_share(cells, below[0]), header_word_share(cells, row)
    return bool(share > 0.6 or (contrast.headings[below[0]] and (share or not own_share or not cells.fill[row + 1])))


def header_word_share(cells: Cells, row: int) -> float:
    texts = list(filter(None, cells.texts(row)))[:12]
    return sum(map(is_header_word, texts)) / max(len(texts), 1)


def _gives_way(contrast: Contrast, row: int, below: int) -> bool:
    """Whether the next row is the likelier header: set apart and fuller, or made of the names of columns."""
    cells = contrast.cells
    if contrast.is_record[below]:
        return False
    if contrast.usual_fill == 1:
        return bool(contrast.headings[below] or (below > row + 1 and not is_header_word(cells.line(row))))
    is_named = contrast.headings[below] > 0 and header_word_share(cells, below) > 0
    if below > row + 1 and cells.fill[below] + is_named > cells.fill[row]:
        return True
    return cells.fill[below] > 1 and header_word_share(cells, row) == 0 and header_word_share(cells, below) > 0.6


def _are_rates_over_amounts(contrast: Contrast, row: int) -> bool:
    """`10%` and `20%` name their columns when no record below has a percentage there."""
    rows, columns = np.nonzero(contrast.cells.is_number[row:] & contrast.cells.is_number[row])
    is_rate = contrast.cells.match("%$", rows + row, columns)
    return bool(rows.any() and (is_rate == (rows == 0)).all())


def _above_record(window: Window, above: list[int], record: int) -> int | None:
    """The fullest row of headings above the first record, or the record itself when it only looks like one."""
    cells, contrast = window.cells, window.contrast
    named = [row for row in above if contrast.headings[row] and not contrast.values[row]]
    if named := [row for row in named if cells.fill[row] > 1 or cells.lead[row] > 0]:
        return max(named, key=lambda row: cells.fill[row])
    is_new = cells.is_text[record] & ~contrast.recurs(record)
    is_named = is_new[cells.lead[record]] and is_header_word(cells.label(record))
    steps = np.diff(cells.numbers(record)[cells.is_number[record]])
    if (
        is_code_row(contrast, record)
        or _are_rates_over_amounts(contrast, record)
        or (is_named and len(steps) > 1 and (steps > 0).all())
    ):
        return record
    if is_named or (is_new & contrast.holds_values).any():
        raise Refused(
            f"Row {record + 1} cannot be told from data: it has both headings and numbers. "
            f"Use `format: {{header_row: {record + 1}}}` if it is the header, or `format: {{header_row: 0}}` if not.",
            formats=[window.keys(header_row=record + 1), window.keys(header_row=0)],
        )
    return None
