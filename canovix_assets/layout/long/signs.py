"""The signs that a long table is not one plain list of records, and must not be served as one."""

from typing import NamedTuple

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout import row_words
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.refusals import offered
from canovix_assets.layout.row_words import header_word_share
from canovix_assets.limits import FULL_SEARCH_CELLS, FULL_SEARCH_ROWS


class Sign(NamedTuple):
    row: int
    #: What the row is, as the refusal says it.
    seen: str
    is_header: bool = False

    def refusal(self, last_row: int) -> Refused:
        if self.is_header:
            formats = [{"last_row": self.row - 1}, {"header_row": self.row}]
            return Refused(
                f"Row {self.row:,} {self.seen}. Load one at a time, with {offered(formats)}.", formats=formats
            )
        formats = [{"last_row": last_row}]
        return Refused(
            f"Row {self.row:,} {self.seen}. Past {FULL_SEARCH_ROWS:,} rows, such rows are set aside only on request: "
            f"use {offered(formats)}. "
            f"That searches up to {FULL_SEARCH_CELLS:,} cells, and loads a larger table with those rows in it.",
            formats=formats,
        )


def headings(cells: Cells, rows: Indexes, follows_gap: Mask, value_columns: list[int]) -> Sign | None:
    """Given the rows that have no values: another header, or section labels."""
    is_lone = cells.fill == 1
    is_apart = follows_gap | np.append(False, is_lone[:-1] & (np.diff(rows) == 1))
    names = cells.count_distinct(np.arange(len(rows)), cells.is_text & np.isin(np.arange(cells.width), value_columns))
    for index in np.flatnonzero((names * 2 > len(value_columns)) & ~is_lone).tolist():
        is_titled = is_apart[index] and names[index] > 1 and not cells.is_value[index].any()
        if is_titled or header_word_share(cells.texts(index)) > 0.6:
            return Sign(int(rows[index]), "starts another table", is_header=True)
    lone = np.flatnonzero(is_lone)
    labels = rows[lone[cells.match(row_words.SECTION.pattern, lone)]]
    return Sign(int(labels[0]), "is a section label") if len(labels) > 1 else None
