"""Which rows of a sheet need a closer look, and what the records above and below each of them hold.

Each row is judged against its own neighbours and not against the whole sheet, so tables of different shapes can stand
one under another.
"""

from dataclasses import dataclass

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import DATE, Indexes, Mask, SheetCells
from canovix_assets.layout.coded_headings import coded_headings
from canovix_assets.lazy import lazy

#: How many records show what the columns hold at one place.
SAMPLE_RECORDS = 6
#: A header's first row is at most this many filled rows above its first record.
HEADER_REACH = 24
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
        self.is_period = self._periods()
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

    def _periods(self) -> Mask:
        """The years and dates that name columns: their row holds no other value, and their columns hold others."""
        cells = self.cells
        is_date = cells.kinds == DATE
        is_dated = cells.is_year | is_date
        dated, values = is_dated.sum(axis=1), cells.is_value.sum(axis=1)
        is_period = np.zeros(is_dated.shape, bool)
        # Among several years, one may have a footnote's number run into it, as in 20161.
        rows = np.flatnonzero((dated > 0) & ((dated == values) | ((dated > 2) & (dated * 2 > values))))
        if not len(rows):
            return is_period
        in_column = cells.is_value.sum(axis=0)
        holds_years, holds_dates = cells.is_year.sum(axis=0) > in_column * 0.6, is_date.sum(axis=0) > in_column * 0.5
        is_out_of_place = (cells.is_year[rows] & ~holds_years) | (is_date[rows] & ~holds_dates)
        # Over amounts that all lie near 2000, only its place tells a header.
        opens_a_table = (dated[rows] > 2) & (~self.is_wide[rows - 1] | (rows == self.wide[0]))
        opens_a_table |= (dated[rows] > 1) & (len(self.wide) == 1)
        counts_years = (np.diff(cells.numbers(rows), axis=1) == 1).sum(axis=1) == dated[rows] - 1
        rows = rows[is_out_of_place.any(axis=1) | (opens_a_table & counts_years)]
        first_valued = self.wide[values[self.wide] > 0][:1]
        for row in rows.tolist():
            if self._reads_as_periods(row, has_values_above=bool((first_valued < row).any())):
                is_period[row] = cells.is_value[row]
        return is_period

    def _reads_as_periods(self, row: int, has_values_above: bool) -> bool:
        """Whether a row's years are those of a header, and no amounts that happen to lie near 2000."""
        cells, is_year = self.cells, self.cells.is_year[row]
        steps = np.abs(np.diff(cells.numbers(row)[is_year]))
        is_regular = len(steps) > 0 and bool(np.isin(steps, (1, 5, 10)).mean() > 0.7)
        if (cells.is_value[row] & ~is_year & (cells.kinds[row] != DATE)).any():
            return is_regular and len(steps) > 1
        if has_values_above and self.cells.is_value[row - 1].any() and row - self.wide[0] > 3:
            is_regular &= len(set(steps.tolist())) == 1
        is_first_record = not has_values_above and self._is_under_a_whole_header(row)
        if is_first_record and cells.is_text[row, cells.lead[row]] and (steps != 1).any():
            return words.is_header_word(cells.label(row))
        if is_regular or (not is_year.any() and cells.is_value[row].sum() > 1):
            return True
        if len(steps) and np.median(steps) > 25:
            return False
        # Any other years could be a record's, unless the row stands or reads as only a header does.
        holds_words = cells.is_text[row + 1 :].sum(axis=0) > cells.is_value[row + 1 :].sum(axis=0)
        is_unlabelled = not cells.is_text[row, cells.lead[row]] or not (cells.is_text[row] & holds_words).any()
        opens_a_table = not self.is_wide[row - 1] or row == self.wide[0]
        if has_values_above:
            is_unlabelled &= row - self.wide[0] < HEADER_REACH and not cells.is_text[row, cells.lead[row]]
            opens_a_table &= len(steps) > 1
        opens_a_table &= not is_first_record
        return bool(is_unlabelled or opens_a_table or words.is_header_word(cells.label(row)))

    def _is_under_a_whole_header(self, row: int) -> bool:
        """Whether the wide row above has a name of its own for each of this row's cells, many known to the glossary."""
        cells, is_filled = self.cells, self.cells.is_filled[row]
        if row <= self.wide[0]:
            return False
        above = int(self.wide[self.wide < row][-1])
        is_named = cells.is_text[above, is_filled].all() and len(set(cells.ids[above, is_filled])) == is_filled.sum()
        return bool(is_named and words.header_word_share(cells.texts(above)) >= 0.5)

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
        has_period = len(valued) > 0 and cells.fill[rows].max() == 2 < cells.fill.max()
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
