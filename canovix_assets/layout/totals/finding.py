"""Which records are totals: by their arithmetic, or by a label that can mean nothing else."""

from dataclasses import dataclass, field, replace

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.totals.crossed import crossed_totals
from canovix_assets.layout.totals.hierarchy import Tree, grow
from canovix_assets.layout.totals.labels import TotalLabels
from canovix_assets.layout.totals.proofs import Hints
from canovix_assets.layout.totals.sums import sums_the_rest
from canovix_assets.layout.totals.unnamed import unnamed_totals

OVERCOUNT_TOLERANCE, MOST_LEVELS = 0.03, 5
#: Among fewer rows, `Medie` is as likely to be a size between `Mică` and `Mare`.
LEAST_AVERAGED = 5
#: A published mean is often weighted.
MEAN_TOLERANCE = 0.05


@dataclass(frozen=True)
class Totals:
    """Indexes among the records."""

    is_total: Mask
    grand: int | None = None
    tree: Tree = field(default_factory=Tree)
    #: A first or last row that calls itself the total, and the whole number of times that the served rows hold it.
    overcount: tuple[int, int] | None = None


def find_totals(contrast: Contrast, records: Indexes, is_label: Mask) -> Totals:
    cells, count = contrast.cells, len(records)
    if count < 2:
        return Totals(np.zeros(count, bool))
    labels = TotalLabels.of(contrast, records, is_label)
    amounts = cells.amounts(records, np.flatnonzero(~is_label))
    is_crossed = crossed_totals(cells, records, is_label, amounts, labels.cells)
    is_edge = np.arange(count) % (count - 1) == 0
    is_called = labels.is_called | (labels.is_whole & is_edge)
    is_sorted_in = sums_the_rest(amounts, labels.is_only_called | labels.is_whole)
    hints = replace(
        Hints.plain(is_called | unnamed_totals(cells, records, amounts, is_called | is_crossed | is_sorted_in)),
        follows_break=np.diff(records, prepend=records[0]) > 1,
        depth=cells.indents(records),
        is_candidate=~labels.is_only_dated,
        is_open=~is_crossed & ~is_sorted_in,
    )
    found = settle(amounts, hints, labels.is_only_called)
    # `din care` starts either all the parts of the row above or only some, and some must not be added to it.
    is_of_which = cells.match(f"^{words.OF_WHICH}", records, cells.label_column[records])
    if is_of_which.any():
        without = settle(amounts, replace(hints, is_open=hints.is_open & ~is_of_which), labels.is_only_called)
        found = max(found, without, key=lambda totals: len(totals.tree.spans))

    # A row that a proven total counts as one of its parts is data, whatever it is called.
    is_free = ~found.tree.covered(count)
    is_stated = is_free & labels.is_anonymous & (is_edge | ~np.isnan(amounts).all(axis=1))
    is_total = found.is_total | is_crossed | is_stated | _miscounted(found.tree, amounts, labels.is_called, is_free)
    grand = count - 1 if is_total.sum() == 1 and is_stated[-1] else found.grand
    if is_crossed.any() or is_sorted_in.any():
        only = np.flatnonzero((labels.is_only_called & is_total) | is_sorted_in)
        grand = int(only[0]) if len(only) == 1 else None
    is_total |= is_sorted_in | _closing_statistics(cells, records, amounts, is_total | is_sorted_in)
    claims = [row for row in (0, count - 1) if (row == grand or labels.is_whole[row]) and row not in found.tree.spans]
    return Totals(is_total, grand, found.tree, _overcount(amounts, is_total, claims))


def settle(amounts: Floats, hints: Hints, is_only_called: Mask) -> Totals:
    """What the arithmetic proves, and a first or last row whose label is only a total's."""
    tree, is_total = grow(amounts, hints), np.zeros(len(amounts), bool)
    edges = [row for row in (len(amounts) - 1, 0) if is_only_called[row]]
    is_total[[*tree.spans, *tree.restated(), *edges]] = True
    parts = np.flatnonzero(~is_total & hints.is_open)
    whole = [
        total for total, (first, last) in tree.spans.items() if len(parts) and first <= parts[0] <= parts[-1] <= last
    ]
    # Where other groups have a `Total` of their own, the first or last one is only its group's.
    is_alone = (is_only_called & ~is_total).sum() == 0
    stated = [row for row in edges if is_alone and (row not in tree.spans or len(tree.spans) == 1)]
    return Totals(is_total, next(iter(whole + stated), None), tree)


def _closing_statistics(cells: Cells, records: Indexes, amounts: Floats, is_total: Mask) -> Mask:
    """Last rows such as `Media` and `Maxim`, when they follow a total or one of them is the mean of the rest."""
    last = records[-LEAST_AVERAGED:]
    is_named = cells.is_text[last].sum(axis=1) == 1
    is_named[is_named] = cells.match(words.STATISTIC, last[is_named], cells.lead[last[is_named]])
    if not is_named[-1]:
        return np.zeros(len(records), bool)
    start = len(records) - int(is_named[::-1].argmin())
    rest = amounts[:start][~is_total[:start]]
    mean = np.nansum(rest, axis=0) / (~np.isnan(rest)).sum(axis=0).clip(1)
    is_mean = len(rest) >= LEAST_AVERAGED and (np.abs(amounts[start:] - mean) < np.abs(mean) * MEAN_TOLERANCE).any()
    return np.asarray((np.arange(len(records)) >= start) & (is_total[start - 1] | is_mean))


def _overcount(amounts: Floats, is_total: Mask, claims: list[int]) -> tuple[int, int] | None:
    """Rows that add up to just twice or three times their total have subtotals among them that could not be proved."""
    for row in claims:
        stated = amounts[row, amounts[row] > 100]
        parts = amounts[~is_total & (np.arange(len(amounts)) != row)][:, amounts[row] > 100]
        times = np.nansum(parts, axis=0) / stated
        count = round(float(np.median(times))) if len(stated) else 0
        is_near = (np.abs(times - count) < OVERCOUNT_TOLERANCE) & ~(parts > stated).any(axis=0)
        if 2 <= count <= min(MOST_LEVELS, len(parts) / 3) and is_near.mean() > 0.5:
            return row, count
    return None


def _miscounted(tree: Tree, amounts: Floats, is_called: Mask, is_free: Mask) -> Mask:
    """Where most rows called totals prove to be, one that is about the sum of its rows is a total with an error."""
    proven, found = [total for total in tree.spans if is_called[total]], np.zeros(len(amounts), bool)
    if len(proven) < max(2, is_called.sum() / 2):
        return found
    is_above = np.mean([tree.spans[total][0] == total for total in proven]) > 0.5
    order = np.arange(len(amounts))[:: 1 if is_above else -1]
    starts = np.flatnonzero((is_called | ~is_free)[order])
    sizes = np.nansum(np.abs(amounts), axis=1)[order]
    stated = sizes[starts]
    summed = np.add.reduceat(sizes, starts) - stated
    found[order[starts]] = (stated <= summed * 2) & (summed <= stated * 2)
    return found & is_called & is_free
