"""The footnotes and signatures that close a table."""

import numpy as np
import pyarrow as pa

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast

#: A label this long, and longer than most that have values beside them, is a sentence.
SENTENCE_LENGTH = 30
MOST_CLOSING_ROWS = 400


def closing_notes(columns: list[pa.Array]) -> int:
    """Given the last rows of a long table's own columns, how many at the end are notes or blank."""
    if not columns or not len(columns[0]):
        return 0
    cells = Cells(columns)
    rows = np.flatnonzero(cells.said)
    kept = len(rows) - closing_count(Contrast(cells), rows, cells.width)
    return cells.height - (int(rows[kept - 1]) + 1 if kept else 0)


def closing_count(contrast: Contrast, rows: Indexes, width: int) -> int:
    """How many of the last rows are notes: from one that opens like a note to the end, with no record among them."""
    tail = rows[-MOST_CLOSING_ROWS:]
    if len(rows) < 2 or (width > 1 and _ends_plainly(contrast, tail)):
        return 0
    is_marked = contrast.cells.match(words.NOTE, tail, contrast.cells.is_filled[tail].argmax(axis=1))
    is_marked &= contrast.cells.is_text[tail].any(axis=1)
    if width == 1:
        opens, is_record = is_marked & contrast.cells.follows_gap(tail), np.zeros(len(tail), bool)
    else:
        opens, is_record = _opens_notes(contrast, tail, is_marked, width), _is_sure_record(contrast, tail, is_marked)
    lone = np.flatnonzero((contrast.cells.fill[tail] == 1) & ~is_marked & (width > 1))
    is_record[lone] |= contrast.cells.is_unsplit(tail[lone])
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
    is_apart, is_short = cells.follows_gap(tail), cells.fill[tail] < contrast.usual_fill
    is_lone = (cells.said[tail] == 1) & cells.is_text[tail, lead]
    is_thin = _is_thin(contrast, tail) & cells.is_text[tail].any(axis=1)
    # Where the rows further up are often thin, to be thin says nothing.
    is_sparse = is_thin[: np.flatnonzero(cells.fill[tail] > 1).max(initial=len(tail) // 2) + 1].mean() > 0.5
    is_thin, is_lone = is_thin & ~is_sparse, is_lone & ~is_sparse
    is_misplaced = (contrast.headings[tail] > 0) & (contrast.values[tail] == 0)
    # A post with no name below it is one more record, when it stands bare or under other posts.
    is_post = cells.match(words.POST, tail)
    is_listed = (is_post & contrast.is_record[tail]).any() | cells.match(rf"{words.POST}$", tail)
    is_post = np.logical_and.accumulate(is_post[::-1])[::-1] & is_listed
    is_signed = cells.match(words.SIGNATURE, tail) & ~(is_post & is_lone & ~is_apart)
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


def _is_sentence(cells: Cells, rows: Indexes) -> Mask:
    lengths, is_wide = cells.lengths(rows, cells.lead[rows]), cells.fill[rows] > 1
    usual = np.percentile(lengths[is_wide], 75) if is_wide.any() else np.inf
    return lengths > max(SENTENCE_LENGTH, usual * 1.2)
