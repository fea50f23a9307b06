"""What a record's labels say about its being a total, or a part of another."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.lazy import lazy

#: A total's label is among this many of a row's first cells of words.
LABEL_CELLS = 4


class Labels:
    """Each array has an entry, or a row, for each record."""

    def __init__(self, contrast: Contrast, records: Indexes, is_label: Mask) -> None:
        cells = self.cells = contrast.cells
        self.records, self.columns, self._contrast = records, cells.label_column[records], contrast
        self.is_edge: Mask = np.arange(len(records)) % (len(records) - 1) == 0
        self.follows_break: Mask = np.append(False, records[1:] > records[:-1] + 1)
        self._is_text, self._holds_values = cells.is_text[records], contrast.holds_values
        self._holds_periods = contrast.holds_values & (contrast.holds_years | contrast.holds_dates)
        #: The labels that each record has, and those that most of them have.
        self._has = np.where(contrast.holds_values, cells.is_value[records], cells.is_filled[records]) & is_label
        self._is_usual = self._has.sum(axis=0) * 2 > len(records)

        says_whole, says_only = self._marking(words.WHOLE), self._marking(words.ONLY_TOTAL)
        says_total = says_only | (self._marking(words.TOTAL) & ~self._saying(words.FIRM))
        #: The cells that say total, or name the whole country.
        self.says_total: Mask = says_total | says_whole
        self.is_whole, self.is_subtotal = _rows(says_whole), _rows(self._marking(words.SUBTOTAL))
        names = (self._is_text & ~contrast.holds_values).sum(axis=1)
        self.is_only_called: Mask = _rows(says_only) & ((says_only | says_whole).sum(axis=1) >= names)
        # A row that has a serial number or a code like the others is one of them, unless the arithmetic objects.
        is_numbered = _rows(self._has[:, self._holds_values & ~self._holds_periods])
        self.is_plainly_called: Mask = _rows(says_total) & (self.is_only_called | ~is_numbered)
        may_be = (self.is_edge & _rows(self.says_total)) | _rows(self._marking(words.NAMED_SUM))
        self.is_called: Mask = self.is_plainly_called | may_be
        self.says_of_which = self._parts(self._saying(words.STARTS_AS_PART))

    def _parts(self, says_of_which: Mask) -> Mask:
        """A part has no name of its own before those words. Where a row has, they only start a remark."""
        is_part, ids = _rows(says_of_which), self.cells.ids
        rows = np.flatnonzero(is_part[1:]) + 1
        is_before = np.arange(self.cells.width) < says_of_which[rows].argmax(axis=1)[:, None]
        at, columns = np.nonzero(is_before & (ids[self.records[rows]] != ids[self.records[rows - 1]]))
        is_part[rows[at[self.cells.match(words.NAME, self.records[rows[at]], columns)]]] = False
        return is_part

    @property
    def closes_as_total(self) -> bool:
        return bool(self.is_plainly_called[-1] and self.is_plainly_called.sum() == 1)

    @lazy
    def is_anonymous(self) -> Mask:
        """Called a total, and without most of the usual labels, or half of them and each number or date among them."""
        has, holds_values = self._has[:, self._is_usual], self._holds_values[self._is_usual]
        missing = (~has).sum(axis=1) * 2
        is_unnumbered = holds_values.any() & ~_rows(has[:, holds_values]) & (missing == len(holds_values))
        return np.asarray(self.is_plainly_called & ((missing > len(holds_values)) | is_unnumbered))

    @property
    def lacks_label(self) -> Mask:
        return _rows(~(self._has & (self._is_text | self._holds_values))[:, self._is_usual])

    @property
    def names_group(self) -> Mask:
        return np.asarray(self._saying(words.GROUP)[np.arange(len(self.records)), self.columns])

    @property
    def is_only_dated(self) -> Mask:
        """A full record with a date and no name is a step in a series, in which a balance adds up by nature."""
        is_full = self.cells.fill[self.records] >= self._contrast.usual_fill
        return np.asarray(_rows(self._has[:, self._holds_periods]) & ~_rows(self._is_text) & is_full)

    @lazy
    def depth(self) -> Indexes:
        """How far the label is set in. Sectors listed next to Bucharest are inside it, however they are typed."""
        is_sector = _rows(self._saying(words.SECTOR))
        beside = np.flatnonzero(np.convolve(is_sector, [1, 1, 1])[1:-1] * ~is_sector)
        is_city = self.cells.match(words.BUCHAREST, self.records[beside], self.columns[beside]).any()
        return np.asarray(self.cells.indents(self.records) + is_sector * is_city)

    @lazy
    def opens_details(self) -> Mask:
        """It says `din care`, or the row above ends so. When even the first record says it, such rows are the table."""
        is_announced = np.append(False, _rows(self._saying(words.ANNOUNCES))[:-1])
        is_announced[self.follows_break] |= self.cells.match(words.ANNOUNCES, self.records[self.follows_break] - 1)
        return np.asarray((self.says_of_which | is_announced) & ~self.says_of_which[0])

    @lazy
    def _clues(self) -> tuple[Indexes, Indexes]:
        """The few cells that any of the patterns could match. In most tables there are none."""
        is_text = self._is_text
        columns = np.flatnonzero(is_text.any(axis=0))[: 2 * LABEL_CELLS]
        at, among = np.nonzero(is_text[:, columns] & (np.cumsum(is_text[:, columns], axis=1) <= LABEL_CELLS))
        is_hit = self.cells.match(words.CLUE, self.records[at], columns[among])
        return at[is_hit], columns[among[is_hit]]

    def _saying(self, pattern: str) -> Mask:
        (at, columns), found = self._clues, np.zeros((len(self.records), self.cells.width), bool, order="F")
        found[at, columns] = self.cells.match(pattern, self.records[at], columns)
        return found

    def _marking(self, pattern: str) -> Mask:
        """A label that nearly every row carries marks none of them."""
        found = self._saying(pattern)
        return np.asarray(found & self._is_rare) if found.any() else found

    @lazy
    def _is_rare(self) -> Mask:
        return np.asarray(self._saying(f"{words.TOTAL}|{words.WHOLE}").sum(axis=0) <= max(len(self.records) * 0.7, 2))


def _rows(cells: Mask) -> Mask:
    return np.asarray(cells.any(axis=1))
