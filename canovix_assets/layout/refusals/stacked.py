"""Tables one under another: a new header further down, or a new caption over the same header or over none."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.body.rows import Body
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.search import Header, HeaderSearch
from canovix_assets.layout.header.start import header_word_share
from canovix_assets.layout.refusals.wording import quoted, several_blocks

MOST_TABLES = 200
SAMPLE_ROWS = 40


def refuse_stacked(window: Window, header: Header, body: Body) -> None:
    cells, contrast, headers = window.cells, window.contrast, [header]
    starts = np.sort(
        np.concatenate([_new_headers(contrast, body), _captioned_repeats(body), narrower_list(window, header)])
    )
    for start in starts[:MOST_TABLES].tolist():
        if start >= headers[-1].end:
            stop = min(start + SAMPLE_ROWS, cells.height, *starts[starts > start + 3][:1].tolist())
            headers.append(_header_at(window, start, stop))
    blocks = {block.rows[0]: block for block in headers[1:]}
    if blocks or not header.rows:
        blocks |= dict.fromkeys(_captioned_lists(contrast, headers), Header())
    if not blocks:
        return
    tops, wide = sorted(blocks), np.flatnonzero(cells.fill > 1)
    ends = [*wide[np.searchsorted(wide, tops) - 1].tolist(), cells.height - 1]
    formats = [
        window.keys(header_row=block.key, **({} if block.rows else {"first_row": top + 1}), last_row=end + 1)
        for (top, block), end in zip([(int(wide[0]), header), *sorted(blocks.items())], ends, strict=True)
        if end >= block.end
    ]
    where = f"another starts on row {tops[0] + 1}: {quoted(cells.line(tops[0]))}"
    raise several_blocks(window, f"it holds {len(tops) + 1} tables, one under another ({where})", formats)


def narrower_list(window: Window, header: Header) -> Indexes:
    """Where a longer list of words starts, after a blank row, that leaves most of the columns of the first empty."""
    cells = window.cells
    if not header.rows or window.contrast.holds_values.any():
        return np.zeros(0, np.intp)
    rows = np.flatnonzero(cells.fill[header.end :]) + header.end
    is_wide = np.asarray(cells.is_filled[rows, cells.width // 2 :].any(axis=1))
    rest = rows[len(rows) - is_wide[::-1].argmax() if len(rows) else 0 :]
    return rest[:1][cells.follows_gap(rest[:1]) & (cells.fill[rest[:1]] > 1) & (len(rest) * 4 > len(rows) * 3)]


def _captioned_lists(contrast: Contrast, headers: list[Header]) -> list[int]:
    """Records under a caption that stands between blank rows, when no header above them is theirs."""
    cells, records = contrast.cells, np.flatnonzero(contrast.is_record)
    rows, found = records[(records > 3) & (cells.fill[records] > 1)], []
    is_captioned = (cells.fill[rows - 1] == 0) & (cells.fill[rows - 2] == 1) & cells.is_text[rows - 2].any(axis=1)
    for row in rows[is_captioned & (rows > records.min(initial=cells.height))].tolist():
        above = next((header for header in reversed(headers) if header.end <= row), Header())
        previous = records[np.searchsorted(records, row) - 1]
        is_narrower = cells.fill[row] < cells.fill[previous]
        if previous >= above.end and not cells.fill[row - 3] and (is_narrower or not above.rows):
            found.append(row)
    return found[:MOST_TABLES]


def _header_at(window: Window, start: int, stop: int) -> Header:
    """A block has columns of its own, so its header is judged by its own rows."""
    found = HeaderSearch(window.part(start, stop - start)).grown_down(0)
    return Header(*(tuple(start + row for row in rows) for rows in (found.rows, found.code_rows)))


def _captioned_repeats(body: Body) -> Indexes:
    """A page break repeats the header. With a caption of its own, it starts a different table."""
    if not len(body.repeated_headers):
        return body.repeated_headers
    below = np.searchsorted(body.records, body.repeated_headers)
    is_between = (below > 0) & (below < len(body.records))
    repeats, previous = body.repeated_headers[is_between], body.records[below[is_between] - 1]
    is_captioned = np.searchsorted(body.section_labels, repeats) > np.searchsorted(body.section_labels, previous)
    return repeats if is_captioned.any() else repeats[:0]


def _new_headers(contrast: Contrast, body: Body) -> Indexes:
    """Rows with no values that head the next rows, by contrast or by their words."""
    cells = contrast.cells
    rows = np.sort(np.concatenate([body.records, body.notes]))
    rows = rows[cells.said[rows] > 1]
    has_values = np.asarray((cells.is_value & ~contrast.is_period).any(axis=1))
    wordy = rows[1:-1][~has_values[rows[1:-1]]]
    if not len(wordy):
        return wordy
    wordy = wordy[~cells.match(words.NOTE, wordy)]
    is_apart = cells.fill[wordy - 1] <= 1
    headings = _headings_over_values(contrast, wordy, rows, rows[has_values[rows]])
    is_sure = is_apart & (headings >= np.minimum(cells.said[wordy] - 1, 2).clip(1))
    # With nothing to set it apart, or little to contrast with, its words must be those of a header.
    after_gap = is_apart & ((cells.fill[wordy - 1] == 0) | (cells.fill[wordy - 2] == 0))
    unsure = np.flatnonzero(~is_sure & ((headings > 1 - is_apart) | after_gap))[:50]
    is_sure[unsure] = [_reads_as_header(contrast, wordy[index], headings[index], rows) for index in unsure]
    return np.asarray(wordy[is_sure])


def _headings_over_values(contrast: Contrast, wordy: Indexes, rows: Indexes, valued: Indexes) -> Indexes:
    """For each row, how many different headings it has over the values of the next record, if it heads most of them."""
    cells = contrast.cells
    below = np.append(valued, -1)[np.searchsorted(valued, wordy)]
    is_near = (below >= 0) & (np.searchsorted(rows, below) - np.searchsorted(rows, wordy) <= 3)
    is_value: Mask = cells.is_value[below] & is_near[:, None]
    is_heading = (cells.is_text[wordy] | contrast.is_period[wordy]) & is_value
    # Words that records also put in that column, such as `n/d`, stand in for a value.
    for column in np.flatnonzero(is_heading.any(axis=0)):
        is_heading[:, column] &= (
            ~np.isin(cells.ids[wordy, column], cells.ids[valued, column]) | contrast.is_period[wordy, column]
        )
    count, distinct = is_heading.sum(axis=1), cells.count_distinct(wordy, is_heading)
    is_over_amounts = (is_heading & contrast.holds_values).any(axis=1) | (cells.fill[wordy - 1] == 0) | (distinct > 1)
    is_varied = distinct >= np.minimum(count, 2)
    return np.asarray(distinct * ((count >= is_value.sum(axis=1) * 0.6) & is_varied & is_over_amounts))


def _reads_as_header(contrast: Contrast, row: int, headings: int, rows: Indexes) -> bool:
    cells = contrast.cells
    if not headings:
        is_signed = cells.match(words.SIGNATURE, np.array([row]))[0]
        return not is_signed and (header_word_share(cells, row) > 0.6 or _heads_words(contrast, row, rows))
    years = cells.numbers(row)[contrast.is_period[row] & cells.is_year[row]]
    if len(years):
        return len(years) > 2 and bool((np.diff(years) == 1).all())
    has_caption = (
        cells.fill[row - 1] + cells.fill[row - 2] <= 1 and contrast.headings[row] and not contrast.recurs(row).any()
    )
    return bool(has_caption or min(headings, contrast.headings[row]) > 2 or header_word_share(cells, row) > 0.3)


def _heads_words(contrast: Contrast, row: int, rows: Indexes) -> bool:
    """The row and the next two fill the same columns, with different words where the table above had values."""
    cells, following = contrast.cells, rows[rows > row][:2]
    if cells.fill[row] < 3 or len(following) < 2 or not contrast.headings[row] or contrast.values[following].any():
        return False
    is_repeated = (cells.ids[following] == cells.ids[row]) & cells.is_filled[row]
    return bool(cells.is_filled[following][:, cells.is_filled[row]].all() and not is_repeated.any())
