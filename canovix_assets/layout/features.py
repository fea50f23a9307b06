"""A sheet's odd rows, and the features that their shapes and their contrast with the records give.

The other `_features` modules add the rest. `weights.py` says what each means and counts for.
"""

import re
from collections import defaultdict

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Mask
from canovix_assets.layout.neighbours import Neighbours

#: A label this long is a sentence, unless the records' labels are as long.
SENTENCE_LENGTH = 30


class OddRows:
    """The rows that are not plainly records. Every array has one item for each of them."""

    def __init__(self, near: Neighbours) -> None:
        self.near, self.cells, self.rows = near, near.cells, near.odd
        #: Each feature by its name in `weights.py`, with the rows that show it.
        self.features: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(near.odd), bool))
        self.fill = self.cells.fill[self.rows]
        self.follows_gap = self.cells.follows_gap(self.rows) & (self.rows > near.start)
        self.precedes_gap = near.next_filled(self.rows) > self.rows + 1
        #: The index of the next wide row, which is odd too when it follows an odd row.
        self.following = np.minimum(np.searchsorted(self.rows, near.next_wide(self.rows)), len(self.rows) - 1)
        #: Each row's first cell that says something.
        self.labels = self.cells.labels(self.rows)
        #: Which rows start as footnotes do. `add_note_features` fills it in.
        self.is_marked: Mask = np.zeros(len(self.rows), bool)
        self.is_coded_heading: Mask = np.isin(self.rows, near.coded_headings)
        self._add_shapes()
        self._add_contrast()

    def matching(self, pattern: re.Pattern[str], among: Mask) -> Mask:
        """Which of these rows have a first cell that matches."""
        found = np.zeros(len(self.rows), bool)
        found[among] = [bool(pattern.search(self.labels[index])) for index in np.flatnonzero(among).tolist()]
        return found

    def _add_shapes(self) -> None:
        """How many cells each row fills, against the records around it."""
        near, cells, rows, features = self.near, self.cells, self.rows, self.features
        # Signatures are measured against the records above them, and a second table against its own.
        is_over_numbers = cells.is_number[near.below.nearest].any(axis=1) & (near.below.nearest >= 0)
        usual = np.where(is_over_numbers, near.below.fill, np.maximum(near.below.fill, near.above.fill))
        self.is_lone: Mask = ~near.is_wide[rows] | self._is_on_both_margins()
        self.is_thin: Mask = self.is_lone | ((self.fill * 2 <= usual) & (not near.is_one_column))
        is_as_full_as_above = (self.fill >= near.above.fill) & near.has_value[near.above.nearest]
        features["is_lone"], features["is_thin"] = self.is_lone, self.is_thin
        features["is_full"] = ~self.is_lone & ((self.fill >= usual) | (is_as_full_as_above & (near.above.nearest >= 0)))
        features["is_lone_label"] = self.is_lone & (cells.lead[rows] <= near.below.is_used.argmax(axis=1))
        features["is_half_full"] = ~self.is_thin
        features["fills_the_width"] = ~self.is_thin & (self.fill >= near.below.is_used.sum(axis=1) * 0.75)
        features["follows_gap"], features["follows_closely"] = self.follows_gap, ~self.follows_gap
        features["is_preamble"][np.searchsorted(rows, near.preamble)] = True
        if cells.width == 2:
            is_echo = (cells.ids[rows, 0] == cells.ids[rows, 1]) & cells.is_text[rows, 0]
            features["says_one_thing"] = is_echo & ~near.below.holds_values.any(axis=1)

    def _is_on_both_margins(self) -> Mask:
        """A wide table may print each label on the left and again, or in another language, on the right."""
        cells, rows, record = self.cells, self.rows, self.near.below.nearest
        is_pair = (self.fill == 2) & (cells.lead[rows] < cells.width - 3) & cells.is_text[rows, -1]
        is_mostly_values = self.near.below.holds_values.sum(axis=1) >= np.maximum(self.near.below.fill - 3, 2)
        return np.asarray(is_pair & is_mostly_values & cells.is_text[record, -1] & ~self.near.has_value[rows])

    def _add_contrast(self) -> None:
        """Which rows have values where records have them, and which have headings there."""
        near, cells, rows, features = self.near, self.cells, self.rows, self.features
        holds_values = near.below.holds_values | near.above.holds_values
        is_value = near.is_value[rows] & near.has_value[rows, None]
        is_value &= holds_values | ~holds_values.any(axis=1, keepdims=True)
        values = is_value.sum(axis=1)
        is_heading = (cells.is_text[rows] | near.is_period[rows]) & near.below.holds_values
        recurs = self._words_of_records(is_heading.sum(axis=1) >= np.maximum(values, 1))
        self.is_heading: Mask = is_heading & ~recurs & ~self.is_coded_heading[:, None]
        count = self.is_heading.sum(axis=1)
        for index in np.flatnonzero((count > values) & ((values > 0) | (count < 3))).tolist():
            self.is_heading[index] &= [not words.NEARLY_A_NUMBER.search(text) for text in cells.texts(rows[index])]
        # Under another row, a labelled row of such words is a record. Among many headings, one may be `Necunoscut`.
        is_labelled = cells.is_text[rows, near.below.is_used.argmax(axis=1)] & (rows > near.wide[0])
        for index in np.flatnonzero(is_labelled & (count > 1) & (count < 5) & near.is_wide[rows - 1]).tolist():
            texts = np.array(cells.texts(rows[index]), object)[self.is_heading[index]]
            if sum(bool(words.IN_PLACE_OF_A_NUMBER.search(text)) for text in texts) * 2 >= len(texts):
                self.is_heading[index] = False
        self.headings = cells.count_distinct(rows, self.is_heading)
        is_past_label = np.arange(cells.width) > cells.lead[rows, None]
        has_amount = (is_value & cells.is_number[rows] & is_past_label).any(axis=1)
        self.has_values: Mask = (values >= np.maximum(self.headings, 1)) & (has_amount | ~self.is_thin)
        features["has_values"] = self.has_values
        features["has_words_of_records"] = recurs.any(axis=1) & ~self.has_values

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
