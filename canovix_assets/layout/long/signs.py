"""The signs that a long table is not one plain list of records, and must not be served as one."""

from typing import NamedTuple

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.refusals import offered
from canovix_assets.layout.row_words import header_word_share
from canovix_assets.layout.totals.sums import MOST_LEVELS, zeroed
from canovix_assets.limits import FULL_SEARCH_CELLS, FULL_SEARCH_ROWS

#: Chance makes such a chain once in 2**36 starts, and a large file has some 2**16 starts.
CHAIN_BITS = 36
MOST_LINKS, MOST_STARTS = 40, 256
#: Less than the last decimal of any amount, and more than the error in a sum of floats.
EXACT = 4e-4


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
    labels = rows[lone[cells.match(words.SECTION, lone)]]
    return Sign(int(labels[0]), "is a section label") if len(labels) > 1 else None


def chained_subtotal(amounts: Floats, rows: Indexes) -> Sign | None:
    """A large row that adds up the run beside it, where the next row does the same, and so on."""
    if not (is_counted := amounts > 0).all():
        amounts = np.compress(is_counted, amounts)
    sample = np.sort(amounts[:: len(amounts) // 2000 + 1])
    large = np.flatnonzero(amounts > sample[-5:].min(initial=np.inf))[:MOST_STARTS]
    for values, starts in ((amounts, large), (amounts[::-1], len(amounts) - 1 - large)):
        if len(found := large[_chain_bits(values, starts) >= CHAIN_BITS]):
            return Sign(int(rows[is_counted][found[0]]), "is one of many subtotals that are not called so")
    return None


def _chain_bits(values: Floats, starts: Indexes) -> Floats:
    """Whatever the amounts, at most one row in n is as large as n others together. The first was picked for that."""
    running, bits = np.cumsum(values), np.zeros(len(starts))
    chains, heads = np.arange(len(starts)), starts
    for link in range(MOST_LINKS):
        wanted = running[heads] + values[heads]
        lasts = np.searchsorted(running, wanted + EXACT) - 1
        holds = (lasts > heads) & (np.abs(running[lasts] - wanted) < EXACT)
        chains, heads, lasts = chains[holds], heads[holds], lasts[holds]
        bits[chains] += np.log2(lasts - heads) * bool(link)
        chains, heads = chains[lasts + 1 < len(values)], lasts[lasts + 1 < len(values)] + 1
        if not len(chains):
            break
    return bits


def overcount(numbers: Floats, is_total: Mask, is_only_labelled: Mask, rows: Indexes) -> Sign | None:
    """The lines add up to a multiple of the first or last, or unproved rows called `Total` hold much of their sum."""
    served = zeroed(numbers) * ~is_total[:, None]
    for end in (0, -1):
        stated, others = zeroed(numbers[end]), served.sum(axis=0) - served[end]
        for times in range(2, MOST_LEVELS + 1):
            if (np.isclose(others, times * stated, rtol=1e-9) & (np.abs(stated) > FULL_SEARCH_ROWS)).any():
                return Sign(int(rows[end]), f"is a total that the other rows hold {times} times, so some are subtotals")
    unproved = np.flatnonzero(is_only_labelled & ~is_total)
    if len(unproved) > 1 and (served[unproved].sum(axis=0) > np.abs(served).sum(axis=0) / 4).any():
        return Sign(int(rows[unproved[0]]), "is one of many totals that stand apart from their rows")
    return None
