"""The rows below the header that are not records: the header again, section labels, footnotes and signatures."""

from dataclasses import dataclass

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.header.search import Header

#: A label this long, and longer than most that have values beside them, is a sentence.
SENTENCE_LENGTH = 30
MOST_CLOSING_ROWS = 400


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
    is_repeat = _repeats(cells, rows, [row for row in header.all_rows if cells.fill[row] >= min(2, width)])
    repeated, rows = rows[is_repeat], rows[~is_repeat]
    rows, closing = np.split(rows, [len(rows) - closing_count(contrast, rows, width)])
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


def closing_count(contrast: Contrast, rows: Indexes, width: int) -> int:
    """How many of the last rows are notes: from one that opens like a note to the end, with no record among them."""
    tail = rows[-MOST_CLOSING_ROWS:]
    if len(rows) < 2 or (width > 1 and _ends_plainly(contrast, tail)):
        return 0
    is_marked = contrast.cells.match(words.NOTE, tail, contrast.cells.is_filled[tail].argmax(axis=1))
    is_marked &= contrast.cells.is_text[tail].any(axis=1)
    if width == 1:
        opens, is_record = is_marked & _follows_gap(contrast.cells, tail), np.zeros(len(tail), bool)
    else:
        opens, is_record = _opens_notes(contrast, tail, is_marked, width), _is_sure_record(contrast, tail, is_marked)
    lone = np.flatnonzero((contrast.cells.fill[tail] == 1) & ~is_marked & (width > 1))
    is_record[lone] |= _is_unsplit(contrast.cells, tail[lone])
    is_cut = contrast.cells.is_cut_sentence(tail)
    is_sure_note = _is_scratch(contrast, tail) | (is_marked & is_cut & ~is_cut[0])
    opens, is_record = opens | is_sure_note, is_record & ~is_sure_note
    start = np.flatnonzero(is_record).max(initial=0) + 1
    return int(len(tail) - start - opens[start:].argmax()) if opens[start:].any() else 0


def _ends_plainly(contrast: Contrast, tail: Indexes) -> bool:
    """The last row is a full record, as in most tables."""
    cells, last = contrast.cells, tail[-1:]
    is_like = contrast.is_record[last] if contrast.holds_values.any() else cells.fill[last] >= contrast.usual_fill
    is_labelled = cells.is_text[last].any() or not cells.is_text[tail].any()
    return bool(is_labelled and is_like & ~_is_thin(contrast, last) & ~cells.is_cut_sentence(last))


def _opens_notes(contrast: Contrast, tail: Indexes, is_marked: Mask, width: int) -> Mask:
    """Two signs are needed, of these: set apart, thin, words where values belong, and a note's or signature's words."""
    cells, lead = contrast.cells, contrast.cells.lead[tail]
    is_apart, is_short = _follows_gap(cells, tail), cells.fill[tail] < contrast.usual_fill
    is_lone = (cells.said[tail] == 1) & cells.is_text[tail, lead]
    is_thin = _is_thin(contrast, tail) & cells.is_text[tail].any(axis=1)
    # Where the rows further up are often thin, to be thin says nothing.
    is_sparse = is_thin[: np.flatnonzero(cells.fill[tail] > 1).max(initial=len(tail) // 2) + 1].mean() > 0.5
    is_thin, is_lone = is_thin & ~is_sparse, is_lone & ~is_sparse
    is_misplaced = (contrast.headings[tail] > 0) & (contrast.values[tail] == 0)
    is_signed = cells.match(words.SIGNATURE, tail)
    is_remark = is_lone & (is_misplaced | (is_short & _is_sentence(cells, tail))) & (width > 2)
    return np.asarray(
        (is_apart & (is_thin | is_misplaced))
        | (is_marked & (is_short | is_apart | is_misplaced))
        | (is_signed & (is_misplaced | (is_short & (is_apart | is_lone))))
        | is_remark
        | (is_lone & cells.match(words.PAGE_NUMBER, tail))
    )


def _is_sure_record(contrast: Contrast, tail: Indexes, is_marked: Mask) -> Mask:
    """It has an amount beside its label, is filled as records are, or is a total."""
    cells, lead, is_thin = contrast.cells, contrast.cells.lead[tail], _is_thin(contrast, tail)
    has_amount = (cells.is_number[tail] & contrast.holds_values & (np.arange(cells.width) > lead[:, None])).any(axis=1)
    is_like = contrast.is_record[tail] if contrast.holds_values.any() else cells.fill[tail] >= contrast.usual_fill
    is_total = cells.match(words.STARTS_AS_TOTAL, tail) & (cells.fill[tail] > 1)
    return np.asarray((has_amount | (is_like & ~is_thin) | is_total) & ~(is_marked & is_thin))


def _is_scratch(contrast: Contrast, tail: Indexes) -> Mask:
    """Numbers with no label, left below the table's only `Total` by whoever checked it."""
    cells = contrast.cells
    totals = np.flatnonzero(cells.match(words.STARTS_AS_TOTAL, tail))
    is_unlabelled = cells.is_text[tail].sum(axis=1) == 0
    if len(totals) != 1 or not totals[0] or is_unlabelled[: totals[0]].any():
        return np.zeros(len(tail), bool)
    return np.asarray(is_unlabelled & (np.arange(len(tail)) > totals[0]))


def _is_thin(contrast: Contrast, rows: Indexes) -> Mask:
    fill = contrast.cells.fill[rows]
    is_lone = (contrast.cells.said[rows] == 1) & (fill < contrast.usual_fill)
    return np.asarray((fill * 2 <= contrast.usual_fill) | is_lone)


def _follows_gap(cells: Cells, rows: Indexes) -> Mask:
    return np.asarray((cells.fill[rows - 1] == 0) & (rows > 0))


def _is_sentence(cells: Cells, rows: Indexes) -> Mask:
    lengths, is_wide = cells.lengths(rows, cells.lead[rows]), cells.fill[rows] > 1
    usual = np.percentile(lengths[is_wide], 75) if is_wide.any() else np.inf
    return lengths > max(SENTENCE_LENGTH, usual * 1.2)


def _repeats(cells: Cells, rows: Indexes, header_rows: list[int]) -> Mask:
    is_repeat = np.zeros(len(rows), bool)
    for header in header_rows:
        is_repeat |= cells.read_as(rows, header)
    return is_repeat


def _is_lone_label(contrast: Contrast, rows: Indexes) -> Mask:
    """One cell of words, or a year among words. The same label on both margins of a wide table is still one."""
    cells, lead = contrast.cells, contrast.cells.lead[rows]
    if not (cells.fill[rows] <= 2).any():
        return np.zeros(len(rows), bool)
    is_echoed = (cells.fill[rows] == 2) & (lead < cells.width - 3) & (cells.ids[rows, lead] == cells.ids[rows, -1])
    is_label = cells.is_text[rows, lead] | (cells.is_year[rows, lead] & ~contrast.holds_values[lead])
    is_lone = ((cells.fill[rows] == 1) | is_echoed) & is_label
    is_lone[is_lone] = ~_is_unsplit(cells, rows[is_lone])
    return np.asarray(is_lone)


def _is_unsplit(cells: Cells, rows: Indexes) -> Mask:
    """A whole record in one cell, as when a spreadsheet has wrapped its line in quotes."""
    texts = [cells.label(row) for row in rows] if cells.width > 2 else [""] * len(rows)
    return np.array(
        [any(text.count(mark) == cells.width - 1 > text.count(f"{mark} ") * 2 for mark in ",;^|") for text in texts],
        bool,
    )


def _is_caption(cells: Cells, lone: Indexes, rows: Indexes, repeated: Indexes) -> Mask:
    following = np.append(rows, cells.height)[np.searchsorted(rows, lone) + 1]
    return (np.searchsorted(repeated, following) > np.searchsorted(repeated, lone)) & _follows_gap(cells, lone)


def _labels_a_section(contrast: Contrast, lone: Indexes, rows: Indexes) -> Mask:
    """A lone label is a record whose values are missing, unless some label in its column is plainly a heading."""
    cells, lead = contrast.cells, contrast.cells.lead[lone]
    if not len(lone) or len(lone) > len(rows) * 0.6:
        return np.zeros(len(lone), bool)
    following = rows[np.minimum(np.searchsorted(rows, lone) + 1, len(rows) - 1)]
    is_louder = cells.match(words.CAPITALS, lone) & ~cells.match(words.CAPITALS, following)
    is_plain = contrast.holds_values[lead] | _follows_gap(cells, lone) | cells.match(words.SECTION, lone)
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
