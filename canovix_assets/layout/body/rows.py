"""The rows below the header that are not records: the header again, section labels, footnotes and signatures."""

from dataclasses import dataclass

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.body.closing_notes import SENTENCE_LENGTH, closing_count
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.header.search import Header


@dataclass(frozen=True)
class Body:
    """Indexes of rows in the window. Blank rows are in none of these."""

    records: Indexes
    repeated_headers: Indexes
    section_labels: Indexes
    notes: Indexes


def sort_rows(contrast: Contrast, header: Header, first_row: int) -> Body:
    cells = contrast.cells
    width = int((cells.is_filled[list(header.rows)].any(axis=0) | contrast.is_used).sum())
    if not contrast.holds_values.any():
        # In a list of words whose rows fill two columns, a row that fills one is no odder than in a table of two.
        width = min(width, max(contrast.usual_fill, 2))
    rows = np.flatnonzero(cells.said[first_row:]) + first_row
    is_repeat = np.zeros(len(rows), bool)
    for row in header.all_rows:
        is_repeat |= cells.read_as(rows, row) & (cells.fill[row] >= min(2, width))
    repeated, rows = rows[is_repeat], rows[~is_repeat]
    rows, closing = np.split(rows, [len(rows) - closing_count(contrast, rows, width)])
    if _counts_the_rest(cells, rows):
        rows, closing = rows[:-1], np.append(rows[-1], closing)
    lone = rows[_is_lone_label(contrast, rows) & (width > 1)]
    if not len(lone):
        return Body(rows, repeated, lone, closing)
    is_note = cells.match(f"{words.NOTE}|{words.PAGE_NUMBER}", lone)
    if len(repeated):
        # A page break repeats the title along with the header.
        is_note |= np.isin(cells.ids[lone, cells.lead[lone]], cells.ids[: header.end])
    # In a table of two columns a lone label is a record, unless it is the caption of a header.
    is_label = _labels_a_section(contrast, lone, rows) if width > 2 else _is_caption(cells, lone, rows, repeated)
    labels, notes = lone[is_label & ~is_note], np.concatenate([lone[is_note], closing])
    return Body(np.setdiff1d(rows, lone[is_label | is_note], assume_unique=True), repeated, labels, notes)


def _counts_the_rest(cells: Cells, rows: Indexes) -> bool:
    """An export may close with `Nr. înregistrări | 2`."""
    is_count = len(rows) > 1 and cells.said[rows[-1]] == 2 and len(rows) - 1 in cells.numbers(rows[-1:])
    return bool(is_count and cells.match(words.ROW_COUNT, rows[-1:])[0])


def _is_lone_label(contrast: Contrast, rows: Indexes) -> Mask:
    """One cell of words, or a year among words. The same label on both margins of a wide table is still one."""
    cells, lead = contrast.cells, contrast.cells.lead[rows]
    if not (cells.fill[rows] <= 2).any():
        return np.zeros(len(rows), bool)
    is_echoed = (cells.fill[rows] == 2) & (lead < cells.width - 3) & (cells.ids[rows, lead] == cells.ids[rows, -1])
    is_label = cells.is_text[rows, lead] | (cells.is_year[rows, lead] & ~contrast.holds_values[lead])
    is_lone = ((cells.fill[rows] == 1) | is_echoed) & is_label
    is_lone[is_lone] = ~cells.is_unsplit(rows[is_lone])
    return np.asarray(is_lone)


def _is_caption(cells: Cells, lone: Indexes, rows: Indexes, repeated: Indexes) -> Mask:
    following = np.append(rows, cells.height)[np.searchsorted(rows, lone) + 1]
    return (np.searchsorted(repeated, following) > np.searchsorted(repeated, lone)) & cells.follows_gap(lone)


def _labels_a_section(contrast: Contrast, lone: Indexes, rows: Indexes) -> Mask:
    """A lone label is a record whose values are missing, unless some label in its column is plainly a heading."""
    cells, lead = contrast.cells, contrast.cells.lead[lone]
    if not len(lone) or len(lone) > len(rows) * 0.6:
        return np.zeros(len(lone), bool)
    following = rows[np.minimum(np.searchsorted(rows, lone) + 1, len(rows) - 1)]
    is_louder = cells.match(words.CAPITALS, lone) & ~cells.match(words.CAPITALS, following)
    is_plain = contrast.holds_values[lead] | cells.follows_gap(lone) | cells.match(words.SECTION, lone)
    is_plain |= cells.indents(lone) < cells.indents(following)
    # `K11` above `k8` is one key among others, wherever it stands.
    is_key = cells.match(words.KEY, lone) & cells.match(words.KEY, following)
    is_plain |= (is_louder | ((lone == rows[0]) & (len(lone) > 1))) & ~is_key
    is_label = np.isin(lead, lead[is_plain & (lone < following)]) & (lone < following)
    return is_label & ~_runs_on(cells, lone, following, rows)


def _runs_on(cells: Cells, lone: Indexes, following: Indexes, rows: Indexes) -> Mask:
    """The first line of a long label: the next row alone starts in lower case."""
    after = rows[np.minimum(np.searchsorted(rows, following) + 1, len(rows) - 1)]
    is_lower, stays_lower = (cells.match(words.LOWER_CASE, each) for each in (following, after))
    return is_lower & ~stays_lower & (cells.lengths(lone, cells.lead[lone]) > SENTENCE_LENGTH)
