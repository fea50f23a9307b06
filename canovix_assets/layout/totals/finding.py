"""Which records are totals: by their arithmetic, or by a label that can mean nothing else."""

from dataclasses import dataclass, field, replace

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.totals.crossed import crossed_totals
from canovix_assets.layout.totals.hierarchy import Tree, grow
from canovix_assets.layout.totals.labels import Labels
from canovix_assets.layout.totals.of_which import partial_breakdowns, rows_under
from canovix_assets.layout.totals.proofs import Hints
from canovix_assets.layout.totals.sums import sums_the_rest, times_over
from canovix_assets.layout.totals.unnamed import unnamed_totals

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
    labels, amounts = Labels(contrast, records, is_label), cells.amounts(records, np.flatnonzero(~is_label))
    # These stand apart from their rows, so they are taken out before any run of rows is added up.
    is_sorted_in = sums_the_rest(amounts, labels.is_only_called | labels.is_whole)
    is_apart = is_sorted_in | crossed_totals(cells, records, is_label, amounts, labels.says_total)
    found, details = _proven(labels, amounts, is_apart)
    is_total = found.is_total | is_apart | _by_label(labels, amounts, found.tree)
    is_total |= rows_under(details, is_total, found.tree)
    is_total |= _closing_statistics(cells, records, amounts, is_total)
    grand = (
        count - 1
        if is_total.sum() == 1 and is_total[-1] and (labels.is_anonymous[-1] or labels.closes_as_total)
        else found.grand
    )
    if is_apart.any():
        only = np.flatnonzero((labels.is_only_called & is_total) | is_sorted_in)
        grand = int(only[0]) if len(only) == 1 else None
    return _checked(Totals(is_total, grand, found.tree), labels, amounts)


def _proven(labels: Labels, amounts: Floats, is_apart: Mask) -> tuple[Totals, dict[int, int]]:
    """What the arithmetic proves, and each row that is broken down in part, with the last row of that breakdown."""
    is_labelled = labels.is_called | unnamed_totals(labels, amounts, labels.is_called | is_apart)
    hints = Hints(
        is_labelled, ~labels.is_only_dated, ~is_apart, labels.follows_break, labels.depth, np.ones(len(amounts))
    )
    found = prove(amounts, hints, labels.is_only_called)
    if details := partial_breakdowns(labels, amounts, found.tree):
        if details == {0: len(amounts) - 1} and labels.is_called[0]:
            # `Total șomeri, din care:` opens the table, and the rest is what there is to serve.
            return Totals(np.arange(len(amounts)) == 0), {}
        is_open = hints.is_open & ~rows_under(details, np.zeros(len(amounts), bool), found.tree)
        found = prove(amounts, replace(hints, is_open=is_open), labels.is_only_called)
    return found, details | found.tree.details


def prove(amounts: Floats, hints: Hints, is_only_called: Mask) -> Totals:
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


def _by_label(labels: Labels, amounts: Floats, tree: Tree) -> Mask:
    """A row that a proven total counts as one of its parts is data, unless it is a sum brought forward."""
    if not labels.is_called.any():
        return labels.is_called
    is_free = ~tree.covered(len(amounts))
    is_stated = labels.is_anonymous & (labels.is_edge | ~np.isnan(amounts).all(axis=1))
    is_stated[-1] |= labels.closes_as_total and _is_about_the_sum(np.nansum(np.abs(amounts), axis=1))
    return labels.is_subtotal | (is_free & (is_stated | _miscounted(tree, amounts, labels.is_called, is_free)))


def _is_about_the_sum(sizes: Floats) -> bool:
    """A last row whose formula has missed some rows is still above each of them."""
    return bool(len(sizes) > 3 and max(sizes[:-1].max(), sizes[:-1].sum() / 2) < sizes[-1] < sizes[:-1].sum() * 2)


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
    return found & is_called


def _closing_statistics(cells: Cells, records: Indexes, amounts: Floats, is_total: Mask) -> Mask:
    """Last rows such as `Media` and `Maxim`, when they follow a total or one of them is the mean of the rest."""
    last = records[-LEAST_AVERAGED:]
    is_named = cells.is_text[last].sum(axis=1) == 1
    is_named[is_named] = cells.match(words.STATISTIC, last[is_named])
    if not is_named[-1]:
        return np.zeros(len(records), bool)
    start = len(records) - int(is_named[::-1].argmin())
    rest = amounts[:start][~is_total[:start]]
    mean = np.nansum(rest, axis=0) / (~np.isnan(rest)).sum(axis=0).clip(1)
    is_mean = len(rest) >= LEAST_AVERAGED and (np.abs(amounts[start:] - mean) < np.abs(mean) * MEAN_TOLERANCE).any()
    return np.asarray((np.arange(len(records)) >= start) & (is_total[start - 1] | is_mean))


def _checked(totals: Totals, labels: Labels, amounts: Floats) -> Totals:
    """Rows that add up to twice their stated total hold subtotals: those called so, or some that cannot be found."""
    for row in (0, len(amounts) - 1):
        if (row == totals.grand or labels.is_whole[row]) and row not in totals.tree.spans:
            is_part = ~totals.is_total & (np.arange(len(amounts)) != row)
            if (times := times_over(amounts[row], amounts[is_part])) < 2:
                continue
            if times_over(amounts[row], amounts[is_part & ~labels.is_called]) == 1:
                return Totals(totals.is_total | labels.is_called, row, totals.tree)
            return replace(totals, overcount=(row, times))
    return totals
