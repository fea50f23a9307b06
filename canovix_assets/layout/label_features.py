"""The features of a label that is alone on its row: a section's, a caption, or a line of a longer label."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Indexes, Mask
from canovix_assets.layout.coded_headings import empty_headings
from canovix_assets.layout.features import SENTENCE_LENGTH, OddRows


def add_label_features(odd: OddRows) -> None:
    """What a label alone on its row is: a section's, the first line of the next, a caption, or a record's."""
    near, cells, rows, features = odd.near, odd.cells, odd.rows, odd.features
    lead = cells.lead[rows]
    is_label = odd.is_lone & (cells.is_text[rows, lead] | cells.is_year[rows, lead]) & ~odd.is_marked
    is_label &= ~cells.is_year[rows, lead] | near.is_period[rows, lead] | ~_is_in_value_column(odd)
    is_label &= ~odd.is_coded_heading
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
    is_coded = odd.is_coded_heading & ((rows > near.wide[0]) | (not near.is_top))
    if is_coded.any():
        features["heads_nothing"] = np.isin(rows, empty_headings(cells, rows[is_coded]))
        features["is_coded_heading"] = is_coded & ~features["heads_nothing"]
        features["is_section_label"] |= features["is_coded_heading"]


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
