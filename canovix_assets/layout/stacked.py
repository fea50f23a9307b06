"""Tables one under another: a new header further down, or the same one under a new caption."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.header import Header, HeaderSearch
from canovix_assets.layout.header_start import header_word_share
from canovix_assets.layout.notes import Body
from canovix_assets.layout.refusals import quoted, several_blocks
from canovix_assets.layout.sums import Indexes, Mask
from canovix_assets.layout.window import Window

MOST_TABLES = 200
SAMPLE_ROWS = 40


def refuse_stacked(window: Window, contrast: Contrast, header: Header, body: Body) -> None:
    cells, headers = window.cells, [header]
    starts = np.union1d(_new_headers(contrast, body), _captioned_repeats(body))
    for start in starts[:MOST_TABLES].tolist():
        if start >= headers[-1].end:
            stop = min(start + SAMPLE_ROWS, cells.height, *starts[starts > start + 3][:1].tolist())
            headers.append(_header_at(window, start, stop))
    if len(headers) == 1:
        return
    wide = np.flatnonzero(cells.fill > 1)
    ends = [*(wide[np.searchsorted(wide, [other.rows[0] for other in headers[1:]]) - 1]), cells.height - 1]
    formats = [
        window.keys(header_row=block.key, last_row=int(end) + 1)
        for block, end in zip(headers, ends, strict=True)
        if end >= block.end
    ]
    where = f"row {headers[1].rows[0] + 1} is another header: {quoted(cells.line(headers[1].rows[0]))}"
    raise several_blocks(window, f"it holds {len(headers)} tables, one under another ({where})", formats)


def _header_at(window: Window, start: int, stop: int) -> Header:
    """A block has columns of its own, so its header is judged by its own rows."""
    part = window.part(start, stop - start)
    found = HeaderSearch(part, Contrast(part.cells)).grown_down(0)
    return Header(*(tuple(start + row for row in rows) for rows in (found.rows, found.code_rows)))


def _captioned_repeats(body: Body) -> Indexes:
    """A page break repeats the header. With a caption of its own, it starts a different table."""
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
    wordy = wordy[~cells.match(words.NOTE, wordy, cells.lead[wordy])]
    is_apart = cells.fill[wordy - 1] <= 1
    headings = _headings_over_values(contrast, wordy, rows, rows[has_values[rows]])
    is_sure = is_apart & (headings > 0)
    # With nothing to set it apart, or nothing to contrast with, its words must be those of a header.
    after_gap = is_apart & ((cells.fill[wordy - 1] == 0) | (cells.fill[wordy - 2] == 0))
    unsure = np.flatnonzero(~is_sure & ((headings > 1) | after_gap))[:50]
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
    columns = np.flatnonzero(cells.is_filled[row])
    if headings:
        years = cells.numbers(row)[contrast.is_period[row] & cells.is_year[row]]
        is_run = len(years) > 2 and bool((np.diff(years) == 1).all())
        return (
            is_run
            or header_word_share(cells, row) > 0.3
            or (headings > 2 and not len(years) and contrast.headings[row] > 2)
        )
    if cells.match(words.SIGNATURE, np.array([row]), cells.lead[[row]])[0]:
        return False
    # Rows of words, as wide as one another, where the table above had values.
    following = rows[rows > row][:2]
    is_block = len(columns) > 2 and len(following) == 2 and bool(cells.is_filled[np.ix_(following, columns)].all())
    is_all_words = is_block and bool(
        (contrast.headings[[row, *following]] > 0).all() and not contrast.values[following].any()
    )
    return is_all_words or header_word_share(cells, row) > 0.6
