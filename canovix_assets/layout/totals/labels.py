"""What a record's labels say about its being a total."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.contrast import Contrast

#: A total's label is among this many of a row's first cells of words.
LABEL_CELLS = 4


@dataclass(frozen=True)
class TotalLabels:
    #: The cells that say total, or name the whole country.
    cells: Mask
    #: The records that are called totals, and those called nothing else.
    is_called: Mask
    is_only_called: Mask
    #: The records called totals that also lack the labels which others have.
    is_anonymous: Mask
    #: The records that name the whole country.
    is_whole: Mask
    #: The full records with a year or a date and no name: steps in a series, in which a balance adds up by nature.
    is_only_dated: Mask

    @classmethod
    def of(cls, contrast: Contrast, records: Indexes, is_label: Mask) -> Self:
        cells = contrast.cells
        says_total, says_only, says_whole = _said(contrast, records)
        names = (cells.is_text[records] & ~contrast.holds_values).sum(axis=1)
        is_only_called = says_only.any(axis=1) & ((says_only | says_whole).sum(axis=1) >= names)
        has = np.where(contrast.holds_values, cells.is_value[records], cells.is_filled[records]) & is_label
        # A row that has a serial number or a code like the others is one of them, whatever it is called.
        is_number = is_label & contrast.holds_values & ~contrast.holds_years & ~contrast.holds_dates
        is_called = says_total.any(axis=1) & (is_only_called | ~has[:, is_number].any(axis=1))
        is_anonymous = is_called & _lacks_labels(has, is_label & contrast.holds_values)
        is_dated = has[:, contrast.holds_values & (contrast.holds_years | contrast.holds_dates)].any(axis=1)
        is_only_dated = is_dated & ~cells.is_text[records].any(axis=1) & (cells.fill[records] >= contrast.usual_fill)
        is_whole = says_whole.sum(axis=1) > 0
        return cls(says_total | says_whole, is_called, is_only_called, is_anonymous, is_whole, is_only_dated)


def _said(contrast: Contrast, records: Indexes) -> tuple[Mask, Mask, Mask]:
    """The cells that say total, that say only that, and that name the whole country."""
    cells, is_text = contrast.cells, contrast.cells.is_text[records]
    columns = np.flatnonzero(is_text.any(axis=0))[: 2 * LABEL_CELLS]
    at, among = np.nonzero(is_text[:, columns] & (np.cumsum(is_text[:, columns], axis=1) <= LABEL_CELLS))
    is_hit = cells.match(f"{words.TOTAL}|{words.WHOLE}", records[at], columns[among])
    at, column = at[is_hit], columns[among[is_hit]]
    # A label that nearly every row carries marks none of them.
    is_rare = np.bincount(column, minlength=cells.width)[column] <= max(len(records) * 0.7, 2)
    at, column = at[is_rare], column[is_rare]
    says_total, says_only, says_whole = np.zeros((3, *is_text.shape), bool)
    says_whole[at, column] = cells.match(words.WHOLE, records[at], column)
    says_only[at, column] = cells.match(words.ONLY_TOTAL, records[at], column)
    says_total[at, column] = ~cells.match(words.FIRM, records[at], column) & ~says_whole[at, column]
    return says_total, says_only, says_whole


def _lacks_labels(has: Mask, holds_values: Mask) -> Mask:
    """The records without most of the usual labels, or without half of them and every number or date among them."""
    is_usual = has.mean(axis=0) > 0.5
    missing = (~has & is_usual).sum(axis=1) * 2
    is_unnumbered = (holds_values & is_usual).any() & ~has[:, holds_values & is_usual].any(axis=1)
    return np.asarray((missing > is_usual.sum()) | (is_unnumbered & (missing >= is_usual.sum())))
