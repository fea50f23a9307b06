"""What a record's labels say about its being a total, or a part of another."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.lazy import lazy

#: A total's label is among this many of a row's first cells of words.
LABEL_CELLS = 4


class Labels:
    """Each array has an entry for each record."""

    def __init__(self, contrast: Contrast, records: Indexes, is_label: Mask) -> None:
        cells = self.cells = contrast.cells
        self.records = records
        self.columns, is_text = cells.label_column[records], cells.is_text[records]
        self._clues = self._with_clues(is_text)
        self.is_edge: Mask = np.arange(len(records)) % (len(records) - 1) == 0
        self.follows_break: Mask = np.append(False, records[1:] > records[:-1] + 1)
        #: How far the label is set in. The sectors of Bucharest are inside it, however they are typed.
        self.depth: Indexes = cells.indents(records) + _rows(self._saying(words.SECTOR))

        says_whole, says_only = self._marking(words.WHOLE), self._marking(words.ONLY_TOTAL)
        says_total = says_only | (self._marking(words.TOTAL) & ~self._saying(words.FIRM))
        #: The cells that say total, or name the whole country.
        self.says_total: Mask = says_total | says_whole
        self.is_whole, self.is_subtotal = _rows(says_whole), _rows(self._marking(words.SUBTOTAL))
        names = (is_text & ~contrast.holds_values).sum(axis=1)
        self.is_only_called: Mask = _rows(says_only) & ((says_only | says_whole).sum(axis=1) >= names)

        has = np.where(contrast.holds_values, cells.is_value[records], cells.is_filled[records]) & is_label
        is_period = contrast.holds_values & (contrast.holds_years | contrast.holds_dates)
        # A row that has a serial number or a code like the others is one of them, unless it ends the table.
        is_numbered = _rows(has[:, contrast.holds_values & ~is_period])
        is_called = _rows(says_total) & (self.is_only_called | ~is_numbered)
        self.closes_as_total = bool(is_called[-1]) and is_called.sum() == 1
        self.is_called: Mask = (
            is_called | (self.is_edge & _rows(self.says_total)) | _rows(self._marking(words.NAMED_SUM))
        )
        #: Without one of the labels that most records have, and called a total without most of them.
        is_usual = has.sum(axis=0) * 2 > len(records)
        self.lacks_label = _rows(~has[:, is_usual] | ~(is_text | contrast.holds_values)[:, is_usual])
        self.is_anonymous: Mask = is_called & _lacks_most(has[:, is_usual], contrast.holds_values[is_usual])
        #: A full record with a date and no name is a step in a series, in which a balance adds up by nature.
        is_full = cells.fill[records] >= contrast.usual_fill
        self.is_only_dated: Mask = _rows(has[:, is_period]) & ~_rows(is_text) & is_full

        self.names_group = _rows(self._saying(words.GROUP) & (np.arange(cells.width) == self.columns[:, None]))
        self.says_of_which = _rows(self._saying(f"^{words.OF_WHICH}"))
        is_announced = np.append(False, _rows(self._saying(words.ANNOUNCES))[:-1])
        is_announced[self.follows_break] |= cells.match(words.ANNOUNCES, records[self.follows_break] - 1)
        #: With no row above the first, `din care` rows are the table.
        self.opens_details: Mask = (self.says_of_which | is_announced) & ~self.says_of_which[0]

    def _with_clues(self, is_text: Mask) -> tuple[Indexes, Indexes]:
        """The few cells that any of the patterns could match. In most tables there are none."""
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


def _lacks_most(has: Mask, holds_values: Mask) -> Mask:
    """Without most of these labels, or without half of them and every number or date among them."""
    missing = (~has).sum(axis=1) * 2
    is_unnumbered = holds_values.any() & ~has[:, holds_values].any(axis=1)
    return np.asarray((missing > len(holds_values)) | (is_unnumbered & (missing >= len(holds_values))))
