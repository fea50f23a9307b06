"""The contrast that tells a heading from a record: words, years or dates standing over a column of other values."""

import numpy as np

from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.kinds import DATE

#: The rows of words that may stand above, or below, a column of values before it counts as a column of words.
MARGIN_ROWS = 5
#: More rows of years than this are not headers.
MOST_PERIOD_ROWS = 200


class Contrast:
    """What each column usually holds from row `start` on, and which rows stand out from that."""

    def __init__(self, cells: Cells, start: int = 0) -> None:
        self.cells = cells
        # Titles and notes are one cell wide. So is every row of a single column.
        is_wide = cells.fill >= min(2, cells.fill[start:].max(initial=1))
        is_wide[:start] = False
        values = cells.is_value & is_wide[:, None]
        count = values.sum(axis=0)
        self.is_used: Mask = cells.is_filled[is_wide].sum(axis=0) > is_wide.sum() * 0.3
        self.holds_values: Mask = count > self._words_among(values, is_wide)
        self.holds_years: Mask = cells.is_year[is_wide].sum(axis=0) > count * 0.7
        self.holds_dates: Mask = (cells.kinds[is_wide] == DATE).sum(axis=0) > count * 0.5
        self.is_period: Mask = self._periods()
        self.is_heading: Mask = (cells.is_text | self.is_period) & self.holds_values
        #: For each row, how many of its cells in columns of values are values, and how many are headings.
        self.values: Indexes = (cells.is_value & ~self.is_period & self.holds_values).sum(axis=1)
        self.headings: Indexes = self.is_heading.sum(axis=1)
        self.is_record: Mask = (self.values > 0) & is_wide
        mixed = np.flatnonzero(self.is_record & (self.headings > self.values))
        if len(mixed):
            self.is_record[mixed] = self.values[mixed] >= cells.count_distinct(mixed, self.is_heading[mixed])
        fills = np.sort(cells.fill[self.is_record if self.is_record.any() else is_wide])
        #: How many cells a row of this table usually fills.
        self.usual_fill = int(fills[len(fills) * 3 // 5]) if len(fills) else 1

    def _words_among(self, values: Mask, is_wide: Mask) -> Indexes:
        """Each column's words, less those that a header above or signatures below would explain."""
        words = self.cells.is_text & is_wide[:, None]
        rows = np.flatnonzero((values & ~self.cells.is_year).any(axis=1))
        rows = rows if len(rows) else np.flatnonzero(values.any(axis=1))
        if not len(rows):
            return np.asarray(words.sum(axis=0))
        above = np.minimum(words[: rows[0] + 1].sum(axis=0), MARGIN_ROWS)
        below = np.minimum(words[rows[-1] + 1 :].sum(axis=0), MARGIN_ROWS) * (values.sum(axis=0) > 1)
        return np.asarray(words.sum(axis=0) - np.where(values.sum(axis=0) * 2 >= len(rows), above + below, 0))

    def _periods(self) -> Mask:
        """Years and dates that head columns: their row has hardly another value, and they are out of place."""
        cells = self.cells
        is_period = cells.is_year | (cells.kinds == DATE)
        periods = is_period.sum(axis=1)
        # A footnote's number may be run into a year, as in 20161.
        others = cells.is_value.sum(axis=1) - periods
        rows = np.flatnonzero((periods > 0) & (others <= (periods > 2) * (periods - 1)))
        found = np.zeros(is_period.shape, bool)
        if not len(rows):
            return found
        is_odd = np.where(cells.is_year[rows], ~self.holds_years, ~self.holds_dates) & is_period[rows]
        is_only_run = len(rows) == 1 and periods[rows[0]] > 1
        for row in rows[is_odd.any(axis=1) | is_only_run][:MOST_PERIOD_ROWS]:
            found[row] = cells.is_value[row] & (self._is_run(row) and not self._fits_neighbours(row))
        return found

    def _is_run(self, row: int) -> bool:
        steps = np.abs(np.diff(self.cells.numbers(row)[self.cells.is_year[row]]))
        if (self.cells.is_number[row] & ~self.cells.is_year[row]).any():
            return len(steps) > 1 and bool(np.isin(steps, (1, 5, 10)).mean() > 0.7)
        return len(steps) == 0 or bool(np.median(steps) <= 25)

    def _fits_neighbours(self, row: int) -> bool:
        """2013 between 2012 and 2014 in its column is a code or an amount."""
        cells, years = self.cells, self.cells.is_year[row]
        near = [
            other for other in range(max(row - 5, 0), min(row + 6, cells.height)) if cells.is_number[other, years].any()
        ]
        above, below = [other for other in near if other < row], [other for other in near if other > row]
        ratios = np.array([cells.numbers(other)[years] / cells.numbers(row)[years] for other in above[-1:] + below[:2]])
        return bool(above) and bool((np.abs(ratios - 1) < 0.1).any(axis=0).all())

    def recurs(self, row: int) -> Mask:
        """Which of the row's words records have too: in that column, or in place of values, as `n/d` is."""
        ids = self.cells.ids
        others = ids[self.is_record & (np.arange(len(ids)) > row)]
        stand_ins, counts = np.unique(others[:, self.holds_values][:, 1:], return_counts=True)
        is_stand_in = np.isin(ids[row], stand_ins[counts > 1]) & self.holds_values
        return np.asarray(((others == ids[row]).any(axis=0) | is_stand_in) & self.cells.is_text[row])
