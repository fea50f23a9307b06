"""The contrast that tells a heading from a record: words, years or dates standing over a column of other values."""

import re

import numpy as np

from canovix_assets.layout.cells import DATE, Cells
from canovix_assets.layout.sums import Indexes, Mask

#: The rows of words that may stand over a column of values before it counts as a column of words.
HEADING_ROWS = 5
_CODE = re.compile(
    r"\(?(?:(?P<prefix>c|col\.? ?|coloana )?(?P<number>\d{1,3})(?:\.0)?(?: ?[=(].*)?|[a-z]\d?)[.)]?", re.I
)


class Contrast:
    """What each column usually holds, and which rows stand out from that."""

    def __init__(self, cells: Cells, start: int = 0) -> None:
        self.cells, self.start = cells, start
        is_inside = np.arange(cells.height) >= start
        # Titles and notes are one cell wide. So is every row of a single column.
        is_wide = ((cells.fill >= min(2, cells.fill[start:].max(initial=1))) & is_inside)[:, None]
        self.is_used: Mask = (cells.is_filled & is_wide).sum(axis=0) > is_wide.sum() * 0.3
        values, words = cells.is_value & is_wide, cells.is_text & is_wide
        count = values.sum(axis=0)
        words_above = (words & (np.arange(cells.height)[:, None] < values.argmax(axis=0))).sum(axis=0)
        self.holds_values: Mask = count > words.sum(axis=0) - np.minimum(words_above, HEADING_ROWS)
        self.holds_years: Mask = (cells.is_year & is_wide).sum(axis=0) > count * 0.7
        self.holds_dates: Mask = (values & (cells.kinds == DATE)).sum(axis=0) > count * 0.5
        self.is_period: Mask = self._periods()
        #: For each row, its cells in columns of values that are values, and those that are headings.
        self.values: Indexes = (cells.is_value & ~self.is_period & self.holds_values).sum(axis=1)
        self.is_heading: Mask = (cells.is_text | self.is_period) & self.holds_values
        self.headings: Indexes = self.is_heading.sum(axis=1)
        self.is_record: Mask = (self.values > 0) & (self.values >= self.headings) & is_wide[:, 0]
        usual = cells.fill[self.is_record if self.is_record.any() else is_wide[:, 0]]
        #: How many cells a row of this table usually fills.
        self.usual_fill = float(np.median(usual)) if len(usual) else 1.0

    def _periods(self) -> Mask:
        """Years and dates that head columns: the row has hardly another value, and they are a run or out of place."""
        cells = self.cells
        is_period = cells.is_year | (cells.kinds == DATE)
        periods = is_period.sum(axis=1)
        # A footnote's number may be run into a year, as in 20161.
        rows = np.flatnonzero((periods > 0) & (cells.is_value.sum(axis=1) - periods <= periods // 3))
        is_odd = np.where(cells.is_year[rows], ~self.holds_years, ~self.holds_dates) & is_period[rows]
        is_only_run = len(rows) == 1 and is_period[rows].sum() > 1
        found = np.zeros_like(is_period)
        for row in rows[is_odd.any(axis=1) | is_only_run][:200]:
            found[row] = cells.is_value[row] & self._is_run(row) & (is_only_run or not self._fits_neighbours(row))
        return found

    def _is_run(self, row: int) -> bool:
        steps = np.abs(np.diff(self.cells.numbers(row)[self.cells.is_year[row]]))
        return len(steps) == 0 or bool(np.median(steps) <= 25)

    def _fits_neighbours(self, row: int) -> bool:
        """2013 between 2012 and 2014 in its column is a code or an amount."""
        cells = self.cells
        near = [other for other in range(row + 1, min(row + 6, cells.height)) if cells.is_number[other].any()]
        own, years = cells.numbers(row), cells.is_year[row]
        is_like = [np.abs(cells.numbers(other)[years] / own[years] - 1) < 0.1 for other in near[:2]]
        above = [other for other in range(max(row - 5, 0), row) if cells.is_number[other].any()]
        is_like += [np.abs(cells.numbers(other)[years] / own[years] - 1) < 0.1 for other in above[-1:]]
        return bool(above and years.any() and np.any(is_like, axis=0).all())

    def recurs(self, row: int) -> Mask:
        """Which of the row's words records have too: in that column, or in place of values, as `n/d` is."""
        ids = self.cells.ids
        others = ids[self.is_record & (np.arange(len(ids)) > row)]
        stand_ins, counts = np.unique(others[:, self.holds_values][:, 1:], return_counts=True)
        is_stand_in = np.isin(ids[row], stand_ins[counts > 1]) & self.holds_values
        return np.asarray(((others == ids[row]).any(axis=0) | is_stand_in) & self.cells.is_text[row])

    def is_code_row(self, row: int) -> bool:
        """`A B 1 2 3` or `C0 C1 C2`: the columns counted off, in a way that the row below does not follow."""
        return self._counts_off(row) and not (row + 1 < self.cells.height and self._counts_off(row + 1))

    def _counts_off(self, row: int) -> bool:
        texts = self.cells.texts(row)
        codes = {column: _CODE.fullmatch(text) for column, text in enumerate(texts) if text}
        found = [code for code in codes.values() if code]
        if len(found) < max(2, len(codes) * 0.9, self.usual_fill / 2):
            return False
        numbers = [int(code["number"]) for code in found if code["number"]]
        steps = np.diff(numbers)
        if len(numbers) < 2:
            letters = [ord(code[0].strip("()")[0].lower()) for code in found if not code["number"]]
            return len(letters) >= 2 and letters[0] == ord("a") and bool((np.diff(letters) == 1).all())
        if numbers[0] > 2 or (steps == 1).mean() < 0.75:
            return False
        below = np.flatnonzero(self.cells.fill[row + 1 :] > 1)[:5] + row + 1
        labels = np.flatnonzero(~self.holds_values & self.cells.is_filled[row])
        stands_over_names = any(len(self.cells.text(other, label)) > 2 for other in below for label in labels[:3])
        is_numbered_label = bool(self.cells.is_number[row, labels].any()) and bool(self.cells.is_text[below].any())
        return stands_over_names or is_numbered_label or len(numbers) >= 5 or all(code["prefix"] for code in found)
