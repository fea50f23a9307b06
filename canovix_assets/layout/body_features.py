"""The features of the rows that stand among and below the records: notes, signatures and labels alone."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Indexes, Mask
from canovix_assets.layout.features import OddRows
from canovix_assets.layout.neighbours import CLOSING_ROWS

#: A label this long is a sentence, unless the records' labels are as long.
SENTENCE_LENGTH = 30
#: Signatures stand at most this many abreast.
_CLOSING_CELLS = 4


def add_note_features(odd: OddRows) -> None:
    """Add the features of footnotes, signatures and other rows that follow the records."""
    near, cells, rows, features = odd.near, odd.cells, odd.rows, odd.features
    _add_closing_numbers(odd)
    _add_numbered_notes(odd)
    _add_closing_lines(odd)
    is_short = odd.fill < near.above.fill
    is_cut = cells.is_cut_sentence(rows) & ~cells.is_cut_sentence(near.above.nearest)
    could_be = (near.above.nearest >= 0) & (~odd.has_values | is_short | is_cut) & cells.is_text[rows].any(axis=1)
    if not could_be.any():
        return
    for index in np.flatnonzero(could_be).tolist():
        # A footnote's mark may have a cell of its own.
        line = cells.line(rows[index]) if odd.fill[index] == 2 else odd.labels[index]
        odd.is_marked[index] = bool(words.NOTE.search(line) or words.NOTE.search(odd.labels[index]))
    if near.is_one_column:
        features["opens_notes"] = features["is_footnote"] = odd.is_marked & odd.follows_gap
        return
    _add_signs_of_notes(odd, could_be, is_short, is_cut)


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
    # Where most records are one cell, to be thin says nothing.
    first_wide, last_wide = np.searchsorted(near.filled, near.wide[[0, -1]])
    is_sparse = len(near.wide) * 2 < last_wide - first_wide
    # In a table of two columns, a long label with no value may be a record's, unless it is plainly prose.
    is_remark = is_lone & (is_misplaced | _is_sentence(odd, is_lone))
    is_prose = odd.matching(words.FULL_STOP, is_remark) | (is_misplaced & _is_sentence(odd, is_lone))
    is_remark &= (near.above.is_used.sum(axis=1) > 2) | is_prose
    features["opens_notes"] = could_be & (
        (odd.follows_gap & ((is_thin & (not is_sparse)) | is_misplaced))
        | (odd.is_marked & (is_short | is_cut | odd.follows_gap | is_misplaced))
        | (is_signed & (is_misplaced | (is_short & (odd.follows_gap | is_lone))))
        | (is_remark & (not is_sparse))
        | is_page_number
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


def _add_closing_numbers(odd: OddRows) -> None:
    """The last rows that have numbers and are no records: a count of the rows, or sums left below the total."""
    near, cells, last = odd.near, odd.cells, len(odd.rows) - 1
    if cells.said[odd.rows[last]] == 2 and words.ROW_COUNT.search(odd.labels[last]):
        is_record = near.has_value if len(near.valued) > 1 else near.is_wide
        above = int(is_record[: odd.rows[last]].sum())
        counts = {above} if len(near.valued) > 1 else {above, above - 1}
        odd.features["counts_the_rows"][last] = not counts.isdisjoint(cells.numbers(odd.rows[last]).tolist())
    is_labelled = cells.is_text[near.filled].sum(axis=1) > 0
    if not is_labelled[-1] and is_labelled.any():
        total = near.filled[is_labelled][-1]
        is_only_total = is_labelled[near.filled <= total].all() and near.has_value[total]
        if is_only_total and words.starts_as_total(cells.label(total)) and len(near.valued[near.valued < total]):
            odd.features["is_scratch"] = odd.rows > total
    odd.has_values &= ~odd.features["counts_the_rows"] & ~odd.features["is_scratch"]


def _add_numbered_notes(odd: OddRows) -> None:
    """Last rows such as `1 | Date provizorii`, numbered from 1, under a wider table."""
    cells, rows = odd.cells, odd.rows
    is_pair = (odd.fill == 2) & cells.is_number[rows, cells.lead[rows]] & cells.is_text[rows].any(axis=1)
    is_closing = np.logical_and.accumulate((is_pair | odd.is_lone)[::-1])[::-1]
    # With no blank row above, the number must stand where records have words, and the words where they have values.
    holds_values = odd.near.above.holds_values
    is_crosswise = (cells.is_text[rows] & holds_values).any(axis=1) & ~(cells.is_number[rows] & holds_values).any(
        axis=1
    )
    is_apart = odd.follows_gap | is_crosswise
    for first in np.flatnonzero(is_pair & is_closing & is_apart & (odd.near.above.fill > 2))[:1]:
        is_note = is_pair & (rows >= rows[first])
        numbers = cells.numbers(rows[is_note])[:, cells.lead[rows[first]]]
        if numbers.tolist() == list(range(1, len(numbers) + 1)):
            odd.features["is_numbered_note"] = is_note
            odd.has_values &= ~is_note


def _add_closing_lines(odd: OddRows) -> None:
    """The last rows, from a blank row on, that say who signed the table, when, and whom to ring.

    Their words alone tell them, since under a narrow table they fill as many cells as a record and may hold a number.
    """
    near, cells = odd.near, odd.cells
    first = None
    for row in near.filled[::-1][:CLOSING_ROWS].tolist():
        is_closing = bool(words.CLOSING_LINE.search(cells.line(row))) and cells.is_value[row].sum() < 2
        # `Director, Școala 2 | 8000` is a salary.
        is_closing &= not (near.has_value[row] and words.POST.search(cells.label(row)))
        if cells.fill[row] > _CLOSING_CELLS or (near.has_value[row] and not is_closing):
            break
        if is_closing and row > near.wide[0] + 1 and not cells.fill[row - 1]:
            first = row
    # Over a list of words, `Aprobat,` is part of the letterhead.
    if first is not None and (near.wide < first).sum() > (near.wide >= first).sum():
        odd.features["is_closing_line"] = odd.rows >= first
        odd.has_values &= odd.rows < first


def add_label_features(odd: OddRows) -> None:
    """What a label alone on its row is: a section's, the first line of the next, a caption, or a record's."""
    near, cells, rows, features = odd.near, odd.cells, odd.rows, odd.features
    lead = cells.lead[rows]
    is_label = odd.is_lone & (cells.is_text[rows, lead] | cells.is_year[rows, lead]) & ~odd.is_marked
    is_label &= ~cells.is_year[rows, lead] | near.is_period[rows, lead] | ~_is_in_value_column(odd)
    features["is_unsplit"][is_label] = cells.is_unsplit(rows[is_label])
    is_label &= ~features["is_unsplit"]
    following = odd.following
    is_label &= rows[following] > rows
    features["captions_a_list"] = is_label & _captions_a_list(odd, following)
    is_label &= (rows > near.wide[0]) | (not near.is_top)
    if is_label.any():
        features["runs_on"] = _runs_on(odd, is_label) | _ends_a_label(odd, is_label)
        is_placed = features["runs_on"] | features["captions_a_list"] | features["is_inside_header"]
        features["is_section_label"] = _section_labels(odd, is_label & ~is_placed)
        # Over a row of words, a label is as good a caption as a section, and the row below decides.
        features["could_be_caption"] = features["is_section_label"] & ~odd.has_values[following]


def _is_in_value_column(odd: OddRows) -> Mask:
    return np.asarray(odd.near.below.holds_values[np.arange(len(odd.rows)), odd.cells.lead[odd.rows]])


def _captions_a_list(odd: OddRows, following: Indexes) -> Mask:
    """A line between blank rows opens a table with no header, when its records are unlike those above."""
    near = odd.near
    is_set_apart = odd.follows_gap & odd.precedes_gap & (near.next_filled(odd.rows) == odd.rows[following])
    is_between_records = odd.has_values[following] & (near.above.nearest >= 0) & near.has_value[near.above.nearest]
    has_header_above = np.cumsum(odd.features["heads_values"]) > 0
    is_long = np.array(list(map(len, odd.labels))) > SENTENCE_LENGTH
    is_unlike = near.below.is_used.sum(axis=1) < near.above.fill
    is_unlike |= (near.is_top & ~has_header_above) | (is_long & (near.below.is_used.sum(axis=1) == 2))
    return np.asarray(is_set_apart & is_between_records & is_unlike)


def _runs_on(odd: OddRows, is_label: Mask) -> Mask:
    """The first lines of a long label: the lines down to its record start in lower case, and the next does not."""
    near, cells = odd.near, odd.cells
    found = np.zeros(len(odd.rows), bool)
    for index in np.flatnonzero(is_label & ~odd.precedes_gap)[::-1].tolist():
        label, row, rest = odd.labels[index], odd.rows[index], odd.labels[index + 1]
        is_open = (label.count(" ") > 1 or bool(words.CARRIES_ON.search(rest))) and rest[:1].islower()
        is_open |= bool(words.BREAKS_OFF.search(label)) and label.isupper() == rest.isupper()
        if not is_open or words.SECTION.search(label) or words.SECTION.search(rest):
            continue
        if cells.lead[row] != cells.lead[row + 1] or words.LIST_ITEM.search(rest):
            continue
        after = int(near.next_filled(row + 1))
        next_label = cells.label(after) if after > row + 1 else ""
        is_ended = not next_label[:1].islower() or bool(words.SECTION.search(next_label))
        found[index] = found[index + 1] or (odd.has_values[index + 1] and is_ended)
    return found


def _ends_a_label(odd: OddRows, is_label: Mask) -> Mask:
    """The last line of a long label whose first line has the amounts: lower case, between two records that are not."""
    near, cells = odd.near, odd.cells
    found = np.zeros(len(odd.rows), bool)
    for index in np.flatnonzero(is_label & ~odd.precedes_gap & near.has_value[odd.rows - 1]).tolist():
        label, row = odd.labels[index], int(odd.rows[index])
        if not label[:1].islower() or words.SECTION.search(label) or words.LIST_ITEM.search(label):
            continue
        first, following = cells.text(row - 1, cells.lead[row]), cells.text(row + 1, cells.lead[row])
        is_open = first[:1].isupper() and first.count(" ") > 1 and not words.SECTION.search(first)
        found[index] = is_open and following[:1].isupper() and odd.has_values[index + 1]
    return found


def _section_labels(odd: OddRows, is_label: Mask) -> Mask:
    """A lone label is a record whose values are missing, unless some label in its column is plainly a heading."""
    near, cells = odd.near, odd.cells
    rows, following = odd.rows[is_label], near.next_filled(odd.rows[is_label])
    found = np.zeros(len(odd.rows), bool)
    if not len(rows) or len(rows) > (len(rows) + len(near.wide)) * 0.6:
        return found
    labels = [odd.labels[index] for index in np.flatnonzero(is_label).tolist()]
    pairs = list(zip(labels, cells.labels(following), strict=True))
    is_named = odd.matching(words.SECTION, is_label)[is_label]
    if len(near.valued):
        # Under it the table starts again, as under `URBAN` it starts again from `TOTAL`.
        first_label = cells.label(int(near.valued[0]))
        starts_again = np.array([below == first_label for _, below in pairs]) & (following > near.valued[0])
        is_named |= starts_again & cells.is_text[following, cells.lead[following]] & _first_label_is_rare(odd)
    is_louder = np.array([label.isupper() and not below.isupper() for label, below in pairs])
    is_key = np.array([bool(words.code_shape(label) and words.code_shape(below)) for label, below in pairs])
    is_first = ~_has_record_above(odd)[is_label] & (len(rows) > 1)
    is_plain = is_named | odd.follows_gap[is_label] | _is_in_value_column(odd)[is_label]
    is_plain |= (cells.indents(rows) < cells.indents(following)) | ((is_louder | is_first) & ~is_key)
    # In a table of two columns, a record without its value is a label alone too, so only its words can tell.
    has_values_below = odd.has_values[odd.following][is_label]
    width = np.where(near.below.holds_values.any(axis=1), near.below.is_used.sum(axis=1), near.below.fill)
    is_wide_table = width[is_label] > 2
    # Where many records fill only two cells, many fill one, and a few that look like headings prove nothing.
    if (cells.fill[near.wide] == 2).mean() > 0.15 and is_plain.mean() < 0.5:
        is_plain &= is_named
    lead = cells.lead[rows]
    is_plain &= is_named | (not _are_second_lines(odd, rows))
    found[is_label] = (np.isin(lead, lead[is_plain & is_wide_table]) & is_wide_table) | (is_named & has_values_below)
    # A lone heading under the header is part of it, unless labels in its column come again among the records.
    among_records = lead[_has_record_above(odd)[is_label]]
    found[is_label] &= (odd.headings[is_label] == 0) | np.isin(lead, among_records)
    return found


def _are_second_lines(odd: OddRows, labels: Indexes) -> bool:
    """Whether these lone labels stand under records, as a tax id under each name, and not over them."""
    near = odd.near
    is_under_record = near.has_value[labels - 1]
    return bool(
        len(near.valued) > 1
        and labels[0] == near.valued[0] + 1
        and near.valued[-1] + 1 in odd.rows[odd.is_lone]
        and is_under_record.sum() >= (len(near.valued) - 1) * 0.6
    )


def _first_label_is_rare(odd: OddRows) -> bool:
    """Whether no more records have the first record's label than there are lone rows to open a block for each."""
    cells, first = odd.cells, odd.near.valued[0]
    column = cells.lead[first]
    return bool((cells.ids[odd.near.valued, column] == cells.ids[first, column]).sum() <= odd.is_lone.sum() + 1)


def _has_record_above(odd: OddRows) -> Mask:
    near = odd.near
    if len(near.valued):
        return np.asarray(odd.rows > near.valued[0])
    return np.asarray(np.searchsorted(near.wide, odd.rows) > near.is_top)
