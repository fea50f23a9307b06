"""The tree of totals and subtotals, grown from the innermost outwards. Each round folds rows into their totals."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from canovix_assets.layout.sums import (
    LABELLED_TOLERANCE,
    TOLERANCE,
    Floats,
    Indexes,
    Mask,
    Runs,
    Sums,
    in_last_digits,
    key_columns,
)

#: The bits that prove a total, beyond those that the table's length gives away.
PROOF_BITS = 9.0
#: More are needed for subtotals that cover little of the table, since real ones come as a system.
ISOLATED_BITS = 20.0
#: What each subtotal in a chain pays, so that length alone proves nothing.
LINK_BITS = 1.5
LABEL_BITS, BOUNDARY_BITS = 6.0, 2.0
MOST_ROUNDS = 24


@dataclass(frozen=True)
class Hints:
    """What the rows say of themselves besides their amounts."""

    is_labelled: Mask
    #: The row follows a blank row or a section label.
    follows_break: Mask
    indent: Indexes
    #: How many ordinary rows each stands for, and whether it may be a total at all.
    weights: Floats
    is_candidate: Mask


@dataclass
class Tree:
    #: Each total, with the first and last of the rows that it stands over, itself among them.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    #: A total, and the first and last row of a second run that also adds up to it.
    recounts: list[tuple[int, int, int]] = field(default_factory=list)


class Match(NamedTuple):
    total: int
    stop: int
    bits: float
    #: Labelled a total, and adding up exactly the rows as far as a boundary.
    is_certain: bool


def grow(numbers: Floats, hints: Hints) -> Tree:
    tree, rows = Tree(), np.arange(len(numbers))
    if len(rows) < 2 or not numbers.shape[1]:
        return tree
    amounts = in_last_digits(numbers)
    keys = key_columns(amounts)
    first, last, is_total = rows.copy(), rows.copy(), np.zeros(len(rows), bool)
    breaks = np.append(hints.follows_break, True)
    for _ in range(MOST_ROUNDS):
        # Totals below their rows are totals above them, read backwards.
        views = ((rows, breaks[first[rows]]), (rows[::-1], breaks[last[rows] + 1][::-1]))
        found = [(_proven(_Round(amounts, keys, hints, is_total, *view), tree), view[0]) for view in views]
        matches, order = max(found, key=lambda one: sum(match.bits + PROOF_BITS for match in one[0]))
        if not matches:
            break
        is_open = np.ones(len(order), bool)
        for match in reversed(matches):
            total, parts = int(order[match.total]), order[match.total + 1 : match.stop]
            start, end = int(first[parts].min()), int(last[parts].max())
            if is_total[total]:
                tree.recounts.append((total, start, end))
            first[total], last[total] = min(first[total], start), max(last[total], end)
            tree.spans[total] = int(first[total]), int(last[total])
            is_total[total], is_open[match.total + 1 : match.stop] = True, False
        rows = np.sort(order[is_open])
    return tree


class _Round:
    """The rows not yet folded into a total, in the order in which a total comes before its parts."""

    def __init__(self, amounts: Floats, keys: Indexes, hints: Hints, is_total: Mask, rows: Indexes, breaks: Mask):
        self.size, self.keys = len(rows), keys
        self.sums = Sums(amounts[rows], hints.weights[rows])
        self.is_total, self.is_labelled = is_total[rows], hints.is_labelled[rows]
        self.is_candidate = hints.is_candidate[rows]
        self.table_rows = float(hints.weights.sum())
        outdents = np.diff(hints.indent[rows], prepend=0) < 0
        self.is_boundary = np.append(breaks | outdents | self.is_labelled, True)
        self.tolerance = np.where(self.is_labelled, LABELLED_TOLERANCE, TOLERANCE)

    def matches(self) -> list[Match]:
        runs = self._proposals()
        if not len(runs.total):
            return []
        bits = self.sums.weigh(runs, self.tolerance[runs.total])
        runs, bits = runs[np.isfinite(bits)], bits[np.isfinite(bits)]
        is_bounded, is_labelled = self.is_boundary[runs.stop], self.is_labelled[runs.total]
        is_single, repeats_total = runs.length == 1, self.is_total[runs.stop - 1]
        is_whole = (runs.total == 0) & (runs.stop == self.size)
        # A run that may stop anywhere has many chances to fit. The run of every row has one, and no rival.
        bits += np.where(is_bounded, BOUNDARY_BITS * ~is_whole, -np.log2(runs.length) / 2)
        bits += is_whole * ~is_single * np.log2(self.sums.weights.sum()) * 1.5
        # Equal neighbours prove nothing, unless one is a total already.
        bits = np.where(is_single, repeats_total * self.sums.rarity(runs.total), bits)
        is_again = self.is_total[runs.total]
        is_certain = is_labelled & is_bounded & ~is_again & (bits >= -2)
        bits += LABEL_BITS * (is_labelled & ~is_again)
        kept = ~is_again | (bits >= 2 * PROOF_BITS) & (~is_single | repeats_total)
        columns = (runs.total, runs.stop, bits, is_certain)
        return list(map(Match, *(column[kept & (bits >= 0)].tolist() for column in columns)))

    def _proposals(self) -> Runs:
        """The runs that fit in a key column: of any length, as far as the next boundary, or to the end."""
        rows, boundaries = np.arange(self.size), np.flatnonzero(self.is_boundary)
        bounded = boundaries[np.searchsorted(boundaries, rows, side="right")]
        outermost = np.flatnonzero(self.is_labelled | (rows == 0))
        fitting = []
        for key in self.keys:
            free = self.sums.nearest(key)
            runs = Runs(
                np.concatenate([free.total, rows, outermost]),
                np.concatenate([free.stop, bounded, np.full(len(outermost), self.size)]),
            )
            runs = runs[(runs.length > 0) & self.is_candidate[runs.total]]
            runs = runs[self.sums.is_close(runs, key, self.tolerance[runs.total])]
            fitting.append(runs.total * (self.size + 1) + runs.stop)
        return Runs(*np.divmod(np.unique(np.concatenate(fitting)), self.size + 1))


def _proven(round_: _Round, tree: Tree) -> list[Match]:
    """The matches that chance does not explain, alone or as a chain in which each starts where the last one stops."""
    needed = PROOF_BITS + np.log2(round_.table_rows if not tree.spans else round_.size) * (0.5 if tree.spans else 1)
    chains = [
        (sum(match.bits - LINK_BITS for match in chain), chain) for chain in _chains(_compatible(round_.matches()))
    ]
    covered = sum(chain[-1].stop - chain[0].total for bits, chain in chains if bits >= needed)
    if not tree.spans and covered < round_.size / 3:
        needed += ISOLATED_BITS
    return [match for bits, chain in chains for match in chain if bits >= needed or match.is_certain]


def _compatible(matches: list[Match]) -> list[Match]:
    """The matches with the most bits between them, among which no row is a part of two totals."""
    following = np.searchsorted([match.total for match in matches], [match.stop - 1 for match in matches]).tolist()
    best = [0.0] * (len(matches) + 1)
    for index in reversed(range(len(matches))):
        best[index] = max(best[index + 1], matches[index].bits + 1e-3 + best[following[index]])
    chosen, index = [], 0
    while index < len(matches):
        if best[index] > best[index + 1]:
            chosen.append(matches[index])
        index = following[index] if best[index] > best[index + 1] else index + 1
    return chosen


def _chains(matches: list[Match]) -> list[list[Match]]:
    starts = [index for index, match in enumerate(matches) if not index or match.total > matches[index - 1].stop]
    return [matches[start:stop] for start, stop in pairwise([*starts, len(matches)])]
