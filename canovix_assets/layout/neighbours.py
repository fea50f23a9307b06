"""Which rows of a sheet need a closer look, and what the records above and below each of them hold.

Each row is judged against its own neighbours and not against the whole sheet, so tables of different shapes can stand
one under another.
"""

from dataclasses import dataclass

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Indexes, Mask, SheetCells
from canovix_assets.layout.coded_headings import coded_headings
from canovix_assets.layout.periods import find_periods
from canovix_assets.layout.weights import HEADER_REACH
from canovix_assets.lazy import lazy

#: How many records show what the columns hold at one place.
SAMPLE_RECORDS = 6
#: So many of a sheet's last rows are looked at, since signatures can be as full as records.
CLOSING_ROWS = 8
_LETTERHEAD_ROWS = 8


@dataclass(frozen=True)
class RecordSample:
    """What a few records hold. Each array has an item, or a row of columns, for each odd row."""

    #: The nearest of these records, or -1 when there are none.
    nearest: Indexes
    is_used: Mask
    holds_values: Mask
    #: How many cells they usually fill, or 0.
    fill: Indexes


class Neighbours:
    """The rows of `cells` from `start` on. `is_top` says that a title and a header may come first."""

    def __init__(self, cells: SheetCells, start: int, is_top: bool, also_odd: Indexes) -> None:
        self.cells, self.start, self.is_top = cells, start, is_top
        #: The rows that are not blank. A row of nothing but dashes is blank.
        self.filled: Indexes = np.flatnonzero(cells.said[start:]) + start
        fills = cells.fill[self.filled]
        #: Section labels such as `A | Lucrări noi`, which count as one cell.
        self.coded_headings = coded_headings(cells, self.filled)
        is_wide = (fills > 1) & ~self._marking(self.coded_headings)[self.filled]
        self.is_one_column = not is_wide.any() or (len(fills) > 40 and is_wide.mean() < 0.05)
        #: The rows of more than one cell, which titles and notes seldom are. In a single column, every row.
        self.wide: Indexes = self.filled if self.is_one_column else self.filled[is_wide]
        #: How many cells the sheet's wide rows usually fill.
        self.usual_fill = int(np.sort(cells.fill[self.wide])[len(self.wide) * 3 // 5])
        self.is_wide = self._marking(self.wide)
        self.is_period = find_periods(cells, self.wide)
        self.is_value: Mask = cells.is_value & ~self.is_period
        #: For each row of the sheet, whether it is wide and holds a number or a date that names no column.
        self.has_value: Mask = self.is_wide & self.is_value.any(axis=1)
        self.preamble = self._preamble() if is_top else []
        self.has_value[self.preamble] = False
        self.valued: Indexes = np.flatnonzero(self.has_value)
        #: The rows that are not plainly records. Features are worked out for these alone.
        self.odd: Indexes = self._odd_rows(also_odd)

    def _marking(self, rows: Indexes) -> Mask:
        is_marked = np.zeros(self.cells.height, bool)
        is_marked[rows] = True
        return is_marked

    def _preamble(self) -> list[int]:
        """The title rows of several cells above the first header: `Județul: | Alba`, a cut sentence, a total."""
        cells, found, over_a_header = self.cells, [], []
        top = self.wide[: HEADER_REACH * 2].tolist()
        for row, following in zip(top, [*top[1:], top[-1]], strict=True):
            is_thin = cells.fill[row] * 2 <= self.usual_fill
            texts = [text for text in cells.texts(row) if text] if cells.fill[row] == 2 else []
            if [text.endswith(":") for text in texts] == [True, False] or self._is_cut_title(row):
                found.append(row)
            elif self._is_letterhead(row) or self._is_in_letterhead(row):
                found.append(row)
                over_a_header = found.copy()
            elif not self.has_value[row]:
                over_a_header = found.copy()
                if not is_thin:
                    break
            elif self._is_title_with_numbers(row, following, is_first=row == top[len(found)]):
                found.append(row)
            else:
                break
        return over_a_header

    def _is_letterhead(self, row: int) -> bool:
        """Whether the row has a letterhead's words, and a blank row soon parts it from the table."""
        cells = self.cells
        is_thin = cells.fill[row] == 2 or (cells.fill[row] == 3 and (self.has_value[row] or self.usual_fill > 3))
        is_set_apart = is_thin and not cells.fill[row : row + _LETTERHEAD_ROWS].all()
        return bool(is_set_apart and words.LETTERHEAD.search(cells.line(row)))

    def _is_in_letterhead(self, row: int) -> bool:
        """Whether the narrow rows around this one, down to a blank row, are approvals or give the table's period."""
        cells = self.cells
        blanks = np.flatnonzero(cells.fill[: row + _LETTERHEAD_ROWS] == 0)
        if cells.fill[row] > 3 or blanks.max(initial=0) <= row or not (self.wide > blanks[blanks > row][0]).any():
            return False
        rows = self.wide[(self.wide > blanks[blanks < row].max(initial=-1)) & (self.wide < blanks[blanks > row][0])]
        valued = rows[cells.is_value[rows].any(axis=1)]
        if cells.fill[rows].max() > 3 or not all(map(words.LETTERHEAD_KEY.search, cells.labels(valued))):
            return False
        # In a table of two columns, `Telefon | 410` under a header is a cost, and `Anul | 2023` alone is the header.
        is_no_table = cells.fill.max() > 2 or len(valued) == len(rows) > 1
        has_period = len(valued) > 0 and cells.fill[rows].max() == 2 and is_no_table
        return bool(has_period or all(map(words.APPROVAL.search, filter(None, cells.texts(rows[0])))))

    def _is_title_with_numbers(self, row: int, following: int, is_first: bool) -> bool:
        """Whether a row over a header is thin, a total, or a first line such as `Nr. | 123 | din | 01.02.2023`."""
        fill = self.cells.fill
        if self.has_value[following]:
            return False
        is_set_apart = is_first and following > row + 1 and fill[row] < fill[following]
        return bool(is_set_apart or fill[row] * 2 <= self.usual_fill or words.starts_as_total(self.cells.label(row)))

    def _is_cut_title(self, row: int) -> bool:
        """Whether the row is a sentence cut at its commas, over a header. A header may be typed with spaces too."""
        cells = self.cells
        if not cells.is_cut_sentence(np.array([row]))[0]:
            return False
        below = self.wide[self.wide > row][: HEADER_REACH * 2]
        whole = below[~cells.is_cut_sentence(below)]
        if not len(whole) or self.has_value[whole[0]] or not cells.is_filled[whole[0], 0]:
            return False
        # These are records typed with spaces, and what follows them is a signature or another table.
        is_alike = (cells.is_filled[row : whole[0]] == cells.is_filled[row]).all(axis=1)
        if max(is_alike.sum(), self.has_value[row : whole[0]].sum()) > 2:
            return False
        own_share, share_below = (words.header_word_share(cells.texts(each)) for each in (row, int(whole[0])))
        if not self.has_value[below].any():
            return share_below > 0.6
        return bool(share_below or not own_share or not cells.fill[row + 1])

    def _odd_rows(self, also_odd: Indexes) -> Indexes:
        cells, rows = self.cells, self.filled
        is_text, is_value, has_value = cells.is_text[rows], self.is_value[rows], self.has_value[rows]
        is_break = ~self.is_wide[rows]
        is_break[0] = True
        is_break[1:] |= rows[1:] - rows[:-1] > 1
        positions = np.arange(len(rows))
        is_near_break = positions - np.maximum.accumulate(positions * is_break) < HEADER_REACH
        is_near_break[-CLOSING_ROWS:] = True
        is_odd = is_break | (is_near_break & (~has_value | (cells.fill[rows] * 2 <= self.usual_fill)))
        words_over_values = ((is_text[:-1] | self.is_period[rows[:-1]]) & is_value[1:]).sum(axis=1)
        is_odd[:-1] |= words_over_values > is_value[:-1].sum(axis=1)
        is_odd[np.searchsorted(rows, also_odd)] = True
        # The row below an odd one may be a row of column codes, and the last may count the others.
        is_odd[1:] |= is_odd[:-1].copy()
        is_odd[-2:] = True
        if (is_late_break := is_break[-CLOSING_ROWS:] & (positions[-CLOSING_ROWS:] > 0)).any():
            is_odd[-CLOSING_ROWS:] |= np.logical_or.accumulate(is_late_break)
        return np.asarray(rows[is_odd])

    @lazy
    def below(self) -> RecordSample:
        """The first records below each odd row: those with values if any are near, or else the next wide rows."""
        return self._sample(+1)

    @lazy
    def above(self) -> RecordSample:
        """The last records above each odd row."""
        return self._sample(-1)

    def _sample(self, direction: int) -> RecordSample:
        rows, is_real = self._next_rows(self.valued, direction)
        distance = np.abs(np.searchsorted(self.filled, rows[:, 0]) - np.searchsorted(self.filled, self.odd))
        is_near = is_real[:, :1] & (distance[:, None] <= HEADER_REACH)
        if len(self.list_ends):
            is_near &= (np.searchsorted(self.list_ends, rows[:, 0]) == np.searchsorted(self.list_ends, self.odd))[
                :, None
            ]
        wide_rows, is_real_wide = self._next_rows(self.wide, direction)
        rows, is_real = np.where(is_near, rows, wide_rows), np.where(is_near, is_real, is_real_wide)
        # A sample stops where another table may start.
        is_real &= (self._blocks[rows] == self._blocks[rows[:, :1]]) | (~is_near & (direction < 0))
        cells, counted = self.cells, is_real[:, :, None]
        values, texts = (self.is_value[rows] & counted).sum(axis=1), (cells.is_text[rows] & counted).sum(axis=1)
        fill = (cells.fill[rows] * is_real).sum(axis=1) / np.maximum(is_real.sum(axis=1), 1)
        return RecordSample(
            nearest=np.where(is_real[:, 0], rows[:, 0], -1),
            is_used=(cells.is_filled[rows] & counted).sum(axis=1) > 0,
            holds_values=(values > texts) & is_near,
            fill=np.rint(fill).astype(np.intp),
        )

    def _next_rows(self, among: Indexes, direction: int) -> tuple[Indexes, Mask]:
        """For each odd row, the next few of `among` in that direction, and which of them exist."""
        first = np.searchsorted(among, self.odd, "right") if direction > 0 else np.searchsorted(among, self.odd) - 1
        positions = first[:, None] + direction * np.arange(SAMPLE_RECORDS)
        is_real = (positions >= 0) & (positions < len(among))
        return np.append(among, 0)[np.where(is_real, positions, -1)], is_real

    @lazy
    def list_ends(self) -> Indexes:
        """The last rows of lists of words that stand above another header. No sample of values reaches past one.

        Three rows that fill the same columns, or four that start in the same one, are a list and no header.
        """
        cells, wide = self.cells, self.wide
        is_wordy = ~self.has_value[wide]
        if not len(self.valued) or is_wordy.sum() < 4:
            return wide[:0]
        is_apart = np.diff(wide) > 1
        ends = []
        for position in np.flatnonzero(is_wordy[:-1] & is_wordy[1:] & is_apart).tolist():
            three, four = wide[max(position - 2, 0) : position + 1], wide[max(position - 3, 0) : position + 1]
            is_even = len(three) == 3 and (cells.is_filled[three] == cells.is_filled[three[0]]).all()
            is_aligned = len(four) == 4 and four[-1] - four[0] == 3 and not np.ptp(cells.lead[four])
            if (is_even and not self.has_value[three].any()) or (is_aligned and not self.has_value[four].any()):
                ends.append(wide[position])
        return np.array(ends, np.intp)

    @lazy
    def _blocks(self) -> Indexes:
        """A number for each row, which goes up at each wide row of words that follows a blank row or a lone cell."""
        starts = self.is_wide & ~self.has_value
        starts[1:] &= ~self.is_wide[:-1]
        return np.cumsum(starts)

    def next_filled(self, rows: Indexes) -> Indexes:
        """The first row below each that is not blank. The last row is its own next."""
        return self.filled[np.minimum(np.searchsorted(self.filled, rows, "right"), len(self.filled) - 1)]

    def next_wide(self, rows: Indexes) -> Indexes:
        """The first wide row below each, or else the last wide row."""
        return self.wide[np.minimum(np.searchsorted(self.wide, rows, "right"), len(self.wide) - 1)]
