"""The features of footnotes, remarks and signatures, among the records or below them."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Mask
from canovix_assets.layout.closing_features import add_closing_features
from canovix_assets.layout.features import SENTENCE_LENGTH, OddRows
from canovix_assets.layout.lookalikes import is_record_that_starts_as_note


def add_note_features(odd: OddRows) -> None:
    """Add the features of footnotes, signatures and other rows that follow the records."""
    near, cells, rows, features = odd.near, odd.cells, odd.rows, odd.features
    add_closing_features(odd)
    features["counts_on"] = _counts_on(odd)
    is_short = odd.fill < near.above.fill
    is_cut = cells.is_cut_sentence(rows) & ~cells.is_cut_sentence(near.above.nearest)
    could_be = (near.above.nearest >= 0) & (~odd.has_values | is_short | is_cut) & cells.is_text[rows].any(axis=1)
    if not could_be.any():
        return
    for index in np.flatnonzero(could_be).tolist():
        # A footnote's mark may have a cell of its own.
        line = cells.line(rows[index]) if odd.fill[index] == 2 else odd.labels[index]
        odd.is_marked[index] = bool(words.NOTE.search(line) or words.NOTE.search(odd.labels[index]))
    for index in np.flatnonzero(odd.is_marked & ~is_cut).tolist():
        odd.is_marked[index] = not is_record_that_starts_as_note(odd, index)
    if near.is_one_column:
        features["opens_notes"] = features["is_footnote"] = odd.is_marked & odd.follows_gap
        return
    _add_signs_of_notes(odd, could_be, is_short, is_cut)


def _counts_on(odd: OddRows) -> Mask:
    """The labelled rows whose number follows those of the two records above."""
    near, cells = odd.near, odd.cells
    rows = near.wide[np.maximum(np.searchsorted(near.wide, odd.rows)[:, None] + [-2, -1], 0)]
    rows = np.column_stack([rows, odd.rows])
    numbers = cells.numbers_at(rows, cells.lead[odd.rows, None])
    has_label = cells.is_text[odd.rows, cells.label_column[rows[:, 1]]]
    return np.asarray((np.diff(numbers) == 1).all(axis=1) & has_label & ~odd.features["is_numbered_note"])


def _add_signs_of_notes(odd: OddRows, could_be: Mask, is_short: Mask, is_cut: Mask) -> None:
    """Two signs open the notes, of these: set apart, thin, words where values belong, and a note's words."""
    near, cells, rows, features = odd.near, odd.cells, odd.rows, odd.features
    is_lone = (cells.said[rows] == 1) & is_short
    is_thin = is_lone | (odd.fill * 2 <= near.above.fill)
    odd.has_values &= ~(odd.is_marked & (is_thin | is_cut))
    could_be &= ~odd.has_values & ~odd.matching(words.TOTAL, could_be & ~odd.is_lone)
    is_misplaced = (cells.is_text[rows] & near.above.holds_values).any(axis=1)
    is_signed = odd.matching(words.SIGNATURE, could_be) & ~_is_listed_post(odd, could_be & is_lone)
    # `Director,` and `Întocmit:` are no posts in a table of posts.
    is_short |= is_signed & np.array([label.endswith((",", ":")) for label in odd.labels])
    is_signed &= is_short | odd.follows_gap | (near.above.fill < 3) | ~odd.matching(words.POST, is_signed)
    is_page_number = odd.matching(words.PAGE_NUMBER, is_lone)
    is_link = odd.matching(words.LINK, is_lone)
    is_link[is_link] = ~cells.match(words.LINK.pattern, near.above.nearest[is_link], cells.lead[rows[is_link]])
    # Where most records are one cell, to be thin says nothing.
    first_wide, last_wide = np.searchsorted(near.filled, near.wide[[0, -1]])
    is_sparse = len(near.wide) * 2 < last_wide - first_wide
    # In a table of two columns, a long label with no value may be a record's, unless it is plainly prose.
    is_remark = is_lone & (is_misplaced | _is_sentence(odd, is_lone))
    is_prose = odd.matching(words.FULL_STOP, is_remark) | (is_misplaced & _is_sentence(odd, is_lone))
    is_remark &= (near.above.is_used.sum(axis=1) > 2) | is_prose
    # A record that lacks its amounts still has its words where the others have theirs.
    holds_words = near.above.is_used & ~near.above.holds_values
    has_all_labels = (cells.is_text[rows] == holds_words).all(axis=1) & ~odd.is_lone
    features["opens_notes"] = could_be & (
        (odd.follows_gap & ((is_thin & ~has_all_labels & (not is_sparse)) | is_misplaced))
        | (odd.is_marked & (is_short | is_cut | odd.follows_gap | is_misplaced))
        | (is_signed & (is_misplaced | (is_short & (odd.follows_gap | is_lone))))
        | (is_remark & (not is_sparse))
        | is_page_number
        | is_link
    )
    features["is_footnote"] = could_be & ((odd.is_marked & (odd.is_lone | is_cut)) | is_page_number)
    # A signature may fill as many cells as the records of a narrow table, and so may the names under it.
    features["is_full"] &= ~features["opens_notes"] | (odd.follows_gap & ~odd.is_marked & ~is_signed)
    is_under_signature = np.append(False, (is_signed & features["opens_notes"])[:-1]) & ~odd.has_values
    features["is_full"] &= ~(is_under_signature & (odd.fill == cells.fill[rows - 1]))


def _is_listed_post(odd: OddRows, among: Mask) -> Mask:
    """A last `Director` with no name below it is a record of a table of posts."""
    is_post = odd.matching(words.POST, among & ~odd.follows_gap)
    is_bare = np.array([label[-1:].isalpha() for label in odd.labels])
    return np.asarray(np.logical_and.accumulate((is_post & is_bare)[::-1])[::-1])


def _is_sentence(odd: OddRows, among: Mask) -> Mask:
    found = np.zeros(len(odd.rows), bool)
    lengths = np.array(list(map(len, odd.labels)))
    if (among & (lengths > SENTENCE_LENGTH)).any():
        records = odd.near.wide[-200:]
        usual = np.percentile(odd.cells.lengths(records, odd.cells.lead[records]), 75)
        found = among & (lengths > max(SENTENCE_LENGTH, usual * 1.2))
    return found
