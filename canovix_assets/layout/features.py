"""The named features of a sheet's odd rows. `weights.py` says what each means, and what it counts for."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from canovix_assets.layout import row_words as words
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.header_features import Candidate, counts_off, declared_rows
from canovix_assets.layout.neighbours import HEADER_REACH, Neighbours
from canovix_assets.reading.grid import Merge

#: A label this long is a sentence, unless the records' labels are as long.
SENTENCE_LENGTH = 30


class Features:
    """Works the features out. Every array has one item for each odd row."""

    def __init__(self, near: Neighbours, merges: Sequence[Merge], expected: Sequence[str], repeats: Indexes) -> None:
        self.near, self.cells, self.rows = near, near.cells, near.odd
        self.shown: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(near.odd), bool))
        self.fill = self.cells.fill[self.rows]
        self.follows_gap = self.cells.follows_gap(self.rows) & (self.rows > near.start)
        self.precedes_gap = near.next_filled(self.rows) > self.rows + 1
        #: The index of the next wide row, which is odd too when it follows an odd row.
        self.following = np.minimum(np.searchsorted(self.rows, near.next_wide(self.rows)), len(self.rows) - 1)
        self.labels = self.cells.labels(self.rows)
        self._add_shapes()
        self._add_contrast()
        self._add_headers(merges, expected)
        self._add_notes()
        if self.is_lone.any():
            self._add_lone_labels()
        self.shown["repeats_header"] = np.isin(self.rows, repeats)
        self.shown["no_codes"] = ~self.shown["counts_off"]
        self.shown["no_section_label"] = ~self.shown["is_section_label"]
        self.shown["does_not_run_on"] = ~self.shown["runs_on"]

    def _matching(self, pattern: re.Pattern[str], among: Mask) -> Mask:
        """Which of these rows have a first cell that matches."""
        found = np.zeros(len(self.rows), bool)
        found[among] = [bool(pattern.search(self.labels[index])) for index in np.flatnonzero(among).tolist()]
        return found

    def _add_shapes(self) -> None:
        """How many cells each row fills, against the records around it."""
        near, cells, rows, shown = self.near, self.cells, self.rows, self.shown
        # Signatures are measured against the records above them, and a second table against its own.
        is_over_numbers = cells.is_number[near.below.nearest].any(axis=1) & (near.below.nearest >= 0)
        usual = np.where(is_over_numbers, near.below.fill, np.maximum(near.below.fill, near.above.fill))
        self.is_lone: Mask = ~near.is_wide[rows] | self._is_on_both_margins()
        self.is_thin: Mask = self.is_lone | ((self.fill * 2 <= usual) & (not near.is_one_column))
        is_as_full_as_above = (self.fill >= near.above.fill) & near.has_value[near.above.nearest]
        shown["is_lone"], shown["is_thin"] = self.is_lone, self.is_thin
        shown["is_full"] = ~self.is_lone & ((self.fill >= usual) | (is_as_full_as_above & (near.above.nearest >= 0)))
        shown["is_lone_label"] = self.is_lone & (cells.lead[rows] <= near.below.is_used.argmax(axis=1))
        shown["is_half_full"] = ~self.is_thin
        shown["fills_the_width"] = ~self.is_thin & (self.fill >= near.below.is_used.sum(axis=1) * 0.75)
        shown["follows_gap"], shown["follows_closely"] = self.follows_gap, ~self.follows_gap
        shown["is_preamble"][np.searchsorted(rows, near.preamble)] = True
        is_one_word = cells.count_distinct(rows, cells.is_filled[rows]) == 1
        shown["says_one_thing"] = is_one_word & (self.fill == 2) & (cells.width == 2) & cells.is_text[rows, 0]

    def _is_on_both_margins(self) -> Mask:
        """A wide table may print each label on the left and again, or in another language, on the right."""
        cells, rows, record = self.cells, self.rows, self.near.below.nearest
        is_pair = (self.fill == 2) & (cells.lead[rows] < cells.width - 3) & cells.is_text[rows, -1]
        is_mostly_values = self.near.below.holds_values.sum(axis=1) >= np.maximum(self.near.below.fill - 3, 2)
        return np.asarray(is_pair & is_mostly_values & cells.is_text[record, -1] & ~self.near.has_value[rows])

    def _add_contrast(self) -> None:
        """Which rows have values where records have them, and which have headings there."""
        near, cells, rows, shown = self.near, self.cells, self.rows, self.shown
        holds_values = near.below.holds_values | near.above.holds_values
        is_value = near.is_value[rows] & near.has_value[rows, None]
        is_value &= holds_values | ~holds_values.any(axis=1, keepdims=True)
        values = is_value.sum(axis=1)
        is_heading = (cells.is_text[rows] | near.is_period[rows]) & near.below.holds_values
        recurs = self._words_of_records(is_heading.sum(axis=1) >= np.maximum(values, 1))
        self.is_heading: Mask = is_heading & ~recurs
        count = self.is_heading.sum(axis=1)
        for index in np.flatnonzero((count > values) & ((values > 0) | (count < 3))).tolist():
            self.is_heading[index] &= [not words.NEARLY_A_NUMBER.search(text) for text in cells.texts(rows[index])]
        self.headings = cells.count_distinct(rows, self.is_heading)
        is_past_label = np.arange(cells.width) > cells.lead[rows, None]
        has_amount = (is_value & cells.is_number[rows] & is_past_label).any(axis=1)
        self.has_values: Mask = (values >= np.maximum(self.headings, 1)) & (has_amount | ~self.is_thin)
        shown["has_values"] = self.has_values
        shown["has_words_of_records"] = recurs.any(axis=1) & ~self.has_values

    def _words_of_records(self, is_wordy: Mask) -> Mask:
        """The cells of wordy rows that a record has too, in the same column. Such a word, as `n/d`, heads nothing."""
        cells, rows = self.cells, self.rows[is_wordy]
        is_record = self.near.has_value.copy()
        is_record[rows] = False
        in_records = np.zeros(cells.ids.max() + 1, bool)
        in_records[cells.ids[is_record]] = True
        recurs = in_records[cells.ids[self.rows]] & cells.is_text[self.rows] & is_wordy[:, None]
        for column in np.flatnonzero(recurs.any(axis=0)):
            recurs[:, column] &= np.isin(cells.ids[self.rows, column], cells.ids[is_record, column])
        return np.asarray(recurs)

    def _add_headers(self, merges: Sequence[Merge], expected: Sequence[str]) -> None:
        near, shown = self.near, self.shown
        for zone in self._zones():
            self._add_header_zone(zone, merges)
        self._add_header_words()
        is_heading_row = shown["heads_values"] & ~self.is_lone
        covers_most = self.is_heading.sum(axis=1) >= near.below.holds_values.sum(axis=1) * 0.6
        shown["heads_most_values"] = is_heading_row & covers_most & (self.headings > 1)
        shown["heads_many_values"] = is_heading_row & covers_most & (self.headings > 2)
        is_apart = ~near.is_wide[self.rows - 1] & (self.rows > near.start)
        is_varied = self.headings >= np.minimum(self.is_heading.sum(axis=1), 2)
        is_captioned = np.append(False, (self.is_lone & self.follows_gap)[:-1])
        has_enough = self.headings >= np.clip(self.cells.said[self.rows] - 1, 1, 2)
        has_enough |= is_captioned | (self.follows_gap & shown["has_header_words"])
        shown["heads_from_apart"] = is_heading_row & is_apart & is_varied & has_enough
        if expected and near.is_top:
            declared, spoiling = declared_rows(near, expected)
            shown["is_declared"], shown["spoils_declared"] = np.isin(self.rows, declared), np.isin(self.rows, spoiling)

    def _zones(self) -> list[list[int]]:
        """The runs of odd rows that could hold a header, as indexes among the odd rows.

        A run starts at the top, at a row with headings or after a blank row. It ends with its first record, which
        could still be a header's row of numbers.
        """
        near, zones = self.near, []
        positions = np.searchsorted(near.filled, self.rows).tolist()
        could_start = ~self.has_values & (self.is_heading.any(axis=1) | ~near.is_wide[self.rows - 1] | self.is_lone)
        could_start[0] = True
        ends_a_list = np.isin(self.rows, near.list_ends)
        zone: list[int] = []
        for index, (starts, has_values) in enumerate(zip(could_start.tolist(), self.has_values.tolist(), strict=True)):
            if zone and positions[index] > positions[zone[-1]] + 1:
                zone = []
            if starts and not zone:
                zone = []
                zones.append(zone)
            elif not zone:
                continue
            zone.append(index)
            if has_values or ends_a_list[index]:
                zone = []
        # A run of lone labels over a record is a section's, and needs no closer look.
        is_wordy = (~self.is_lone & ~self.has_values) | self.is_heading.any(axis=1)
        return [zone for zone in zones if zone[0] == 0 or is_wordy[zone].any()]

    def _add_header_zone(self, zone: list[int], merges: Sequence[Merge]) -> None:
        near, shown = self.near, self.shown
        zone = [index for index in zone if not shown["is_preamble"][index]]
        first = int(shown["is_preamble"].argmin())
        if not near.below.holds_values[zone].any():
            # With no values below there is no contrast, and only the first rows can be tied together.
            wide = [index for index in zone if not self.is_lone[index]]
            zone = [index for index in zone if index <= wide[:5][-1]] if wide else []
        if not zone:
            return
        top, bottom = self.rows[zone[0]], self.rows[zone[-1]]
        merges = [merge for merge in merges if merge.top <= bottom and merge.bottom >= top]
        candidates = {index: Candidate(near, index, self.is_heading[index], merges) for index in zone}
        for index in zone:
            shown["counts_off"][index] = not self.is_lone[index] and counts_off(near, index)
        is_wordy = ~self.has_values & ~shown["counts_off"]
        naming = [each.row for index, each in candidates.items() if is_wordy[index] and each.could_name_columns]
        start = self._row_of_last_caption(zone, naming)
        is_tied_below = False
        for index, candidate in reversed(candidates.items()):
            candidate.above = [row for row in naming if row < candidate.row][-HEADER_REACH:]
            if candidate.row >= start:
                candidate.above = [row for row in candidate.above if row > start]
            candidate.below = [row for row in naming if row > candidate.row]
            tie = candidate.tie_to_row_above(bool(self.has_values[index]))
            if not tie and is_tied_below and candidate.above and not self.has_values[index]:
                if self.is_lone[index] or candidate.is_set_in:
                    tie = "is_inside_header"
                elif self.headings[index]:
                    tie = "completes_header"
            is_tied_below = bool(tie) or bool(shown["counts_off"][index])
            found = self._header_features(index, candidate, tie, opens_sheet=near.is_top and zone[0] == first)
            if found or shown["counts_off"][index]:
                self.has_values[index] = False
            for name in found:
                shown[name][index] = True

    def _row_of_last_caption(self, zone: list[int], naming: list[int]) -> int:
        """A line after a blank row parts a letterhead of two cells from a header that names its own labels."""
        cells, found = self.cells, -1
        for index in zone:
            row = int(self.rows[index])
            if self.shown["is_lone_label"][index] and self.follows_gap[index]:
                is_letterhead = all(cells.fill[above] <= 2 for above in naming if above < row)
                if is_letterhead and cells.is_text[self.rows[self.following[index]], cells.lead[row]]:
                    found = row
        return found

    def _header_features(self, index: int, candidate: Candidate, tie: str | None, opens_sheet: bool) -> list[str]:
        ties = [tie] if tie else []
        if self.shown["counts_off"][index]:
            return [] if candidate.above else ["numbers_as_names"]
        if not self.has_values[index]:
            return candidate.place_features() + ties
        if candidate.above or not opens_sheet:
            return ties
        # With no words above it, a first row of numbers may be the header.
        if candidate.numbers_are_names():
            return ["numbers_as_names"]
        return ["words_and_numbers"] if candidate.has_words_and_numbers() else []

    def _add_header_words(self) -> None:
        """What the glossary says of the rows that could start a header, and the lists of words that they open."""
        near, cells, rows, shown = self.near, self.cells, self.rows, self.shown
        is_wordy = ~self.has_values & ~self.is_lone & ~shown["is_preamble"] & ~shown["words_and_numbers"]
        is_first = is_wordy & (np.cumsum(is_wordy) <= 3) & near.is_top
        is_apart = is_wordy & (self.follows_gap | (~near.is_wide[rows - 1] & cells.follows_gap(rows - 1)))
        shares = np.zeros(len(rows))
        for index in np.flatnonzero(is_first | is_apart | (is_wordy & (self.headings > 0))).tolist():
            shares[index] = words.header_word_share(cells.texts(rows[index]))
        shown["has_header_words"], shown["is_header_words"] = shares > 0.3, shares > 0.6
        could_give_way = is_wordy & (self.precedes_gap | is_first) & ~shown["heads_values"]
        could_give_way &= (cells.fill[rows - 1] < self.fill) | (rows == near.filled[0])
        for index in np.flatnonzero(could_give_way & is_wordy[self.following] & (rows[self.following] > rows)).tolist():
            shown["gives_way"][index] = self._gives_way(index, self.following[index], shares)
        has_record_above = np.searchsorted(near.wide, rows) > len(near.preamble) + near.is_top
        for index in np.flatnonzero(is_apart & has_record_above & (self.headings == 0)).tolist():
            is_signed = words.SIGNATURE.search(self.labels[index]) or words.NOTE.search(self.labels[index])
            has_rows_below = near.below.nearest[index] >= 0
            if has_rows_below and not is_signed and not near.is_one_column:
                shown["heads_words"][index] = self._opens_another_list(index, shares[index])
        for index in np.flatnonzero(~self.has_values & (self.headings == 0) & (np.arange(len(rows)) < 3)).tolist():
            shown["is_keyed"][index] = self._is_keyed(index)

    def _gives_way(self, index: int, following: int, shares: Floats) -> bool:
        """Whether the next row is the likelier header: set apart and fuller, or made of a header's words."""
        if not self.precedes_gap[index]:
            return bool(not self.headings[index] and not shares[index] and shares[following] > 0.6)
        if self.near.is_one_column:
            return not shares[index]
        is_named = self.headings[following] > 0 and shares[following] > shares[index]
        return bool(self.fill[following] + is_named > self.fill[index])

    def _opens_another_list(self, index: int, header_words: float) -> bool:
        """Whether the row has a header's words, or it and the next two are words unlike the record above."""
        near, cells, row = self.near, self.cells, self.rows[index]
        position = int(np.searchsorted(near.wide, row))
        previous, following = near.wide[position - 1], near.wide[position + 1 : position + 3]
        if header_words > 0.6:
            return True
        if header_words > 0.3 and not near.has_value[following].any():
            known = [column for column, text in enumerate(cells.texts(row)) if words.is_header_word(text)]
            if (cells.ids[:, known] == cells.ids[row, known]).sum(axis=0).max() <= 2:
                return True
        is_filled = cells.is_filled[row]
        if len(following) < 2 or near.has_value[following].any() or not cells.is_filled[following][:, is_filled].all():
            return False
        if ((cells.ids[following] == cells.ids[row]) & is_filled).any():
            return False
        has_words_for_values = self.fill[index] > 2 and (cells.is_text[row] & near.is_value[previous]).any()
        return bool(has_words_for_values or near.below.is_used[index].sum() * 2 <= cells.fill[previous])

    def _is_keyed(self, index: int) -> bool:
        """Whether the row starts with a code of the same shape as those of the next rows, as `k11` above `k8`."""
        following = self.near.filled[np.searchsorted(self.near.filled, self.rows[index], "right") :][:3]
        shape = words.code_shape(self.labels[index])
        if not shape or len(following) < 2 or (self.cells.lead[following] != self.cells.lead[self.rows[index]]).any():
            return False
        return all(words.code_shape(label) == shape for label in self.cells.labels(following))

    def _add_notes(self) -> None:
        """Two signs open the notes, of these: set apart, thin, words where values belong, and a note's words."""
        near, cells, rows, shown = self.near, self.cells, self.rows, self.shown
        self._add_closing_numbers()
        self._add_numbered_notes()
        self.is_marked: Mask = np.zeros(len(rows), bool)
        is_short = self.fill < near.above.fill
        is_cut = cells.is_cut_sentence(rows) & ~cells.is_cut_sentence(near.above.nearest)
        could_be = (near.above.nearest >= 0) & (~self.has_values | is_short | is_cut) & cells.is_text[rows].any(axis=1)
        if not could_be.any():
            return
        for index in np.flatnonzero(could_be).tolist():
            # A footnote's mark may have a cell of its own.
            line = cells.line(rows[index]) if self.fill[index] == 2 else self.labels[index]
            self.is_marked[index] = bool(words.NOTE.search(line) or words.NOTE.search(self.labels[index]))
        if near.is_one_column:
            shown["opens_notes"] = shown["is_footnote"] = self.is_marked & self.follows_gap
            return
        is_lone = (cells.said[rows] == 1) & is_short
        is_thin = is_lone | (self.fill * 2 <= near.above.fill)
        self.has_values &= ~(self.is_marked & (is_thin | is_cut))
        could_be &= ~self.has_values & ~self._matching(words.TOTAL, could_be & ~self.is_lone)
        is_misplaced = (cells.is_text[rows] & near.above.holds_values).any(axis=1)
        is_signed = self._matching(words.SIGNATURE, could_be) & ~self._is_listed_post(could_be & is_lone)
        # `Director,` and `Întocmit:` are no posts in a table of posts.
        is_short |= is_signed & np.array([label.endswith((",", ":")) for label in self.labels])
        is_page_number = self._matching(words.PAGE_NUMBER, is_lone)
        # Where most records are one cell, to be thin says nothing.
        is_sparse = len(near.wide) * 2 < np.searchsorted(near.filled, near.wide[-1]) - np.searchsorted(
            near.filled, near.wide[0]
        )
        is_remark = is_lone & (is_misplaced | self._is_sentence(is_lone)) & (near.above.is_used.sum(axis=1) > 2)
        shown["opens_notes"] = could_be & (
            (self.follows_gap & ((is_thin & (not is_sparse)) | is_misplaced))
            | (self.is_marked & (is_short | is_cut | self.follows_gap | is_misplaced))
            | (is_signed & (is_misplaced | (is_short & (self.follows_gap | is_lone))))
            | (is_remark & (not is_sparse))
            | is_page_number
        )
        shown["is_signature"] = is_signed
        shown["is_footnote"] = could_be & ((self.is_marked & (self.is_lone | is_cut)) | is_page_number)
        shown["is_full"] &= ~shown["opens_notes"] | (self.follows_gap & ~self.is_marked & ~is_signed)
        is_under_signature = np.append(False, (is_signed & shown["opens_notes"])[:-1]) & ~self.has_values
        shown["is_full"] &= ~(is_under_signature & (self.fill == cells.fill[rows - 1]))

    def _is_listed_post(self, among: Mask) -> Mask:
        """A last `Director` with no name below it is a record of a table of posts."""
        is_post = self._matching(words.POST, among & ~self.follows_gap)
        is_bare = np.array([label[-1:].isalpha() for label in self.labels])
        return np.asarray(np.logical_and.accumulate((is_post & is_bare)[::-1])[::-1])

    def _is_sentence(self, among: Mask) -> Mask:
        found = np.zeros(len(self.rows), bool)
        lengths = np.array(list(map(len, self.labels)))
        if (among & (lengths > SENTENCE_LENGTH)).any():
            records = self.near.wide[-200:]
            usual = np.percentile(self.cells.lengths(records, self.cells.lead[records]), 75)
            found = among & (lengths > max(SENTENCE_LENGTH, usual * 1.2))
        return found

    def _add_closing_numbers(self) -> None:
        """The last rows that have numbers and are no records: a count of the rows, or sums left below the total."""
        near, cells, last = self.near, self.cells, len(self.rows) - 1
        if cells.said[self.rows[last]] == 2 and words.ROW_COUNT.search(self.labels[last]):
            is_record = near.has_value if len(near.valued) > 1 else near.is_wide
            above = int(is_record[: self.rows[last]].sum())
            counts = {above} if len(near.valued) > 1 else {above, above - 1}
            self.shown["counts_the_rows"][last] = not counts.isdisjoint(cells.numbers(self.rows[last]).tolist())
        is_labelled = cells.is_text[near.filled].sum(axis=1) > 0
        if not is_labelled[-1] and is_labelled.any():
            total = near.filled[is_labelled][-1]
            is_only_total = is_labelled[near.filled <= total].all() and near.has_value[total]
            if is_only_total and words.starts_as_total(cells.label(total)) and len(near.valued[near.valued < total]):
                self.shown["is_scratch"] = self.rows > total
        self.has_values &= ~self.shown["counts_the_rows"] & ~self.shown["is_scratch"]

    def _add_numbered_notes(self) -> None:
        """Last rows such as `1 | Date provizorii`, numbered from 1 after a blank row, under a wider table."""
        cells, rows = self.cells, self.rows
        is_pair = (self.fill == 2) & cells.is_number[rows, cells.lead[rows]] & cells.is_text[rows].any(axis=1)
        is_closing = np.logical_and.accumulate((is_pair | self.is_lone)[::-1])[::-1]
        for first in np.flatnonzero(is_pair & is_closing & self.follows_gap & (self.near.above.fill > 2))[:1]:
            is_note = is_pair & (rows >= rows[first])
            numbers = cells.numbers(rows[is_note])[:, cells.lead[rows[first]]]
            if numbers.tolist() == list(range(1, len(numbers) + 1)):
                self.shown["is_numbered_note"] = is_note
                self.has_values &= ~is_note

    def _add_lone_labels(self) -> None:
        """What a label alone on its row is: a section's, the first line of the next, a caption, or a record's."""
        near, cells, rows, shown = self.near, self.cells, self.rows, self.shown
        lead = cells.lead[rows]
        is_label = self.is_lone & (cells.is_text[rows, lead] | cells.is_year[rows, lead]) & ~self.is_marked
        is_label &= ~cells.is_year[rows, lead] | near.is_period[rows, lead] | ~self._is_in_value_column()
        shown["is_unsplit"][is_label] = cells.is_unsplit(rows[is_label])
        is_label &= ~shown["is_unsplit"]
        following = self.following
        is_label &= rows[following] > rows
        shown["captions_a_list"] = is_label & self._captions_a_list(following)
        is_label &= (rows > near.wide[0]) | (not near.is_top)
        if is_label.any():
            shown["runs_on"] = self._runs_on(is_label)
            is_placed = shown["runs_on"] | shown["captions_a_list"] | shown["is_inside_header"]
            shown["is_section_label"] = self._section_labels(is_label & ~is_placed)
            # Over a row of words, a label is as good a caption as a section, and the row below decides.
            shown["could_be_caption"] = shown["is_section_label"] & ~self.has_values[following]

    def _is_in_value_column(self) -> Mask:
        return np.asarray(self.near.below.holds_values[np.arange(len(self.rows)), self.cells.lead[self.rows]])

    def _captions_a_list(self, following: Indexes) -> Mask:
        """A line between blank rows opens a table with no header, when its records are unlike those above."""
        near = self.near
        is_set_apart = self.follows_gap & self.precedes_gap & (near.next_filled(self.rows) == self.rows[following])
        is_between_records = self.has_values[following] & (near.above.nearest >= 0) & near.has_value[near.above.nearest]
        has_header_above = np.cumsum(self.shown["heads_values"]) > 0
        is_long = np.array(list(map(len, self.labels))) > SENTENCE_LENGTH
        is_unlike = near.below.is_used.sum(axis=1) < near.above.fill
        is_unlike |= (near.is_top & ~has_header_above) | (is_long & (near.below.is_used.sum(axis=1) == 2))
        return np.asarray(is_set_apart & is_between_records & is_unlike)

    def _runs_on(self, is_label: Mask) -> Mask:
        """The first lines of a long label: the lines down to its record start in lower case, and the next does not."""
        near, cells = self.near, self.cells
        found = np.zeros(len(self.rows), bool)
        for index in np.flatnonzero(is_label & ~self.precedes_gap)[::-1].tolist():
            label, row, rest = self.labels[index], self.rows[index], self.labels[index + 1]
            is_open = label.count(" ") > 1 and not words.SECTION.search(label)
            if not is_open or not rest[:1].islower() or words.SECTION.search(rest):
                continue
            if cells.lead[row] != cells.lead[row + 1] or words.LIST_ITEM.search(rest):
                continue
            after = int(near.next_filled(row + 1))
            next_label = cells.label(after) if after > row + 1 else ""
            is_ended = not next_label[:1].islower() or bool(words.SECTION.search(next_label))
            found[index] = found[index + 1] or (self.has_values[index + 1] and is_ended)
        return found

    def _section_labels(self, is_label: Mask) -> Mask:
        """A lone label is a record whose values are missing, unless some label in its column is plainly a heading."""
        near, cells = self.near, self.cells
        rows, following = self.rows[is_label], near.next_filled(self.rows[is_label])
        found = np.zeros(len(self.rows), bool)
        if not len(rows) or len(rows) > (len(rows) + len(near.wide)) * 0.6:
            return found
        labels = [self.labels[index] for index in np.flatnonzero(is_label).tolist()]
        pairs = list(zip(labels, cells.labels(following), strict=True))
        is_named = self._matching(words.SECTION, is_label)[is_label]
        is_louder = np.array([label.isupper() and not below.isupper() for label, below in pairs])
        is_key = np.array([bool(words.code_shape(label) and words.code_shape(below)) for label, below in pairs])
        is_first = ~self._has_record_above()[is_label] & (len(rows) > 1)
        is_plain = is_named | self.follows_gap[is_label] | self._is_in_value_column()[is_label]
        is_plain |= (cells.indents(rows) < cells.indents(following)) | ((is_louder | is_first) & ~is_key)
        # In a table of two columns, a record without its value is a label alone too.
        width = np.where(near.below.holds_values.any(axis=1), near.below.is_used.sum(axis=1), near.below.fill)
        is_wide_table = width[is_label] > 2
        lead = cells.lead[rows]
        found[is_label] = np.isin(lead, lead[is_plain & is_wide_table]) & is_wide_table
        # A lone heading under the header is part of it, unless labels in its column come again among the records.
        among_records = lead[self._has_record_above()[is_label]]
        found[is_label] &= (self.headings[is_label] == 0) | np.isin(lead, among_records)
        return found

    def _has_record_above(self) -> Mask:
        near = self.near
        if len(near.valued):
            return np.asarray(self.rows > near.valued[0])
        return np.asarray(np.searchsorted(near.wide, self.rows) > near.is_top)
