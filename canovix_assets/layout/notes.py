"""The rows below the header that are not records: the header again, section labels, footnotes and signatures."""

from dataclasses import dataclass

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.header import Header
from canovix_assets.layout.sums import Indexes, Mask

#: A label this long, and longer than any that has values beside it, is a sentence.
SENTENCE_LENGTH = 30


@dataclass(frozen=True)
class Body:
    """Indexes of rows in the window. Blank rows are in none of these."""

    records: Indexes
    repeated_headers: Indexes
    section_labels: Indexes
    notes: Indexes


def sort_rows(contrast: Contrast, header: Header, first_row: int, width: int) -> Body:
    """`width` is the number of the table's columns."""
    cells = contrast.cells
    rows = np.flatnonzero(cells.said[first_row:]) + first_row
    is_repeat = np.zeros(len(rows), bool)
    for header_row in header.all_rows:
        if cells.fill[header_row] >= min(2, width):
            same_lead = np.flatnonzero(
                cells.ids[rows, cells.lead[header_row]] == cells.ids[header_row, cells.lead[header_row]]
            )
            is_repeat[same_lead[(cells.ids[rows[same_lead]] == cells.ids[header_row]).all(axis=1)]] = True
    repeated, rows = rows[is_repeat], rows[~is_repeat]
    end = len(rows) - closing_count(contrast, rows, width)
    closing, rows = rows[end:], rows[:end]
    lone = rows[_is_lone_label(contrast, rows)]
    is_note = cells.match(f"{words.NOTE}|{words.PAGE_NUMBER}", lone, cells.lead[lone]) & (width > 1)
    is_caption = np.isin(lone, rows[np.searchsorted(rows, repeated) - 1]) & _follows_gap(contrast, lone)
    labels = lone[~is_note & (_labels_a_section(contrast, lone, rows) if width > 2 else is_caption)]
    notes = np.concatenate([lone[is_note], closing])
    return Body(rows[~np.isin(rows, np.concatenate([labels, notes]))], repeated, labels, notes)


def closing_count(contrast: Contrast, rows: Indexes, width: int) -> int:
    """How many of the last rows are notes: from one that opens like a note to the end, with no record among them."""
    cells, tail = contrast.cells, rows[-400:]
    lead, fill = cells.lead[tail], cells.fill[tail]
    is_thin = (fill <= contrast.usual_fill / 2) | (cells.said[tail] == 1) & (fill < contrast.usual_fill)
    has_amount = (cells.is_number[tail] & contrast.holds_values & (np.arange(cells.width) > lead[:, None])).any(axis=1)
    is_misplaced = (contrast.headings[tail] > 0) & (contrast.values[tail] == 0)
    is_marked = cells.match(words.NOTE, tail, lead)
    is_signed = cells.match(words.SIGNATURE, tail, lead) & (is_thin | is_misplaced | (fill < contrast.usual_fill))
    after_gap = _follows_gap(contrast, tail)
    if width == 1:
        opens, is_kept = is_marked & after_gap, np.zeros(len(tail), bool)
    else:
        is_lone = (cells.said[tail] == 1) & (fill < contrast.usual_fill) & cells.is_text[tail, lead]
        is_apart = after_gap & (is_thin | is_misplaced) & cells.is_text[tail].any(axis=1)
        is_hinted = is_lone & (is_misplaced | _is_sentence(contrast, tail, rows)) & (width > 2)
        is_announced = (is_marked | is_signed & (after_gap | is_lone | is_misplaced)) & (fill < contrast.usual_fill)
        opens = is_apart | is_hinted | is_announced | (is_marked | is_signed) & (after_gap | is_misplaced)
        is_full = ~is_thin & (contrast.is_record[tail] if contrast.holds_values.any() else fill >= contrast.usual_fill)
        is_total = cells.match(words.STARTS_AS_TOTAL, tail, lead) & (fill > 1)
        is_kept = (has_amount | is_full | is_total) & ~(is_marked & is_thin)
    is_kept[: int(len(tail) == len(rows))] = True
    start = np.flatnonzero(is_kept)[-1] + 1 if is_kept.any() else 0
    return int(len(tail) - start - opens[start:].argmax()) if opens[start:].any() else 0


def _follows_gap(contrast: Contrast, rows: Indexes) -> Mask:
    return np.asarray(contrast.cells.fill[rows - 1] == 0) & (rows > 0)


def _is_sentence(contrast: Contrast, tail: Indexes, rows: Indexes) -> Mask:
    cells = contrast.cells
    records = rows[cells.fill[rows] > 1][-400:]
    if not len(records):
        return np.zeros(len(tail), bool)
    usual = np.percentile(cells.lengths(records, cells.lead[records]), 75)
    return cells.lengths(tail, cells.lead[tail]) > max(SENTENCE_LENGTH, usual * 1.2)


def _is_lone_label(contrast: Contrast, rows: Indexes) -> Mask:
    """One cell of words, or a year among words. The same label on both margins of a wide table is still one."""
    cells = contrast.cells
    lead = cells.lead[rows]
    is_echoed = (cells.fill[rows] == 2) & (lead < cells.width - 3) & (cells.ids[rows, lead] == cells.ids[rows, -1])
    is_label = cells.is_text[rows, lead] | cells.is_year[rows, lead] & ~contrast.holds_values[lead]
    return np.asarray(((cells.fill[rows] == 1) | is_echoed) & is_label)


def _labels_a_section(contrast: Contrast, lone: Indexes, rows: Indexes) -> Mask:
    """A lone label is a record whose values are missing, unless some label in its column is plainly a heading."""
    cells, lead = contrast.cells, contrast.cells.lead[lone]
    if not len(lone) or contrast.usual_fill < 2 or len(lone) == len(rows):
        return np.zeros(len(lone), bool)
    following = rows[np.minimum(np.searchsorted(rows, lone) + 1, len(rows) - 1)]
    is_capitals = cells.match(r"(?-i)^[^\p{Ll}]+$", np.append(lone, following), np.append(lead, cells.lead[following]))
    is_plain = (
        contrast.holds_values[lead]
        | _follows_gap(contrast, lone)
        | cells.match(words.SECTION, lone, lead)
        | (cells.indents(lone) < cells.indents(following))
        | is_capitals[: len(lone)] & ~is_capitals[len(lone) :]
        | (lone == rows[0])
    )
    return np.isin(lead, lead[is_plain & (lone < following)]) & (lone < following)
