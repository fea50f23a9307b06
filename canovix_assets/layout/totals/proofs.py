"""Which sums chance does not explain. One round of the search, over rows in which a total comes before its parts."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.totals.sums import LABELLED_TOLERANCE, TOLERANCE, Runs, Sums

#: The bits that prove a total, beyond those that the table's length gives away.
PROOF_BITS = 9.0
#: More are needed for subtotals that cover little of the table, since real ones come as a system.
ISOLATED_BITS = 20.0
#: What each subtotal in a chain pays, so that length alone proves nothing.
LINK_BITS = 1.5
#: What it adds that a row is called a total, and that its run stops where the layout does.
LABEL_BITS, BOUNDARY_BITS = 6.0, 2.0


@dataclass(frozen=True)
class Hints:
    """What the rows say of themselves besides their amounts."""

    is_labelled: Mask
    #: Whether it may be a total, and whether it takes part at all.
    is_candidate: Mask
    is_open: Mask
    #: The row follows a blank row or a section label.
    follows_break: Mask
    #: How far its label is set in.
    depth: Indexes
    #: How many ordinary rows it stands for.
    weights: Floats

    @classmethod
    def plain(cls, is_labelled: Mask) -> Self:
        every = np.ones(len(is_labelled), bool)
        return cls(is_labelled, every, every, ~every, np.zeros(len(every), np.intp), np.ones(len(every)))


class Match(NamedTuple):
    total: int
    stop: int
    bits: float
    #: Called a total, and adding up the rows as far as a boundary.
    is_as_labelled: bool


class Round:
    def __init__(self, amounts: Floats, hints: Hints, is_total: Mask, rows: Indexes, breaks: Mask) -> None:
        self.size, self.sums = len(rows), Sums(amounts[rows], hints.weights[rows])
        self.is_total, self.is_candidate = is_total[rows], hints.is_candidate[rows]
        self.is_labelled = hints.is_labelled[rows] & ~self.is_total
        depth = hints.depth[rows]
        self.is_boundary = np.append(breaks | self.is_labelled, True)
        self.is_boundary[1:-1] |= depth[1:] < depth[:-1]
        self.tolerance = np.where(self.is_labelled, LABELLED_TOLERANCE, TOLERANCE)
        self.proven_count = int(is_total.sum())

    def proven(self, keys: Indexes) -> list[Match]:
        """The matches that hold alone, or as a chain in which each starts where the last one stops."""
        matches = _compatible(self._matches(self._proposals(keys)))
        chains = [(sum(match.bits - LINK_BITS for match in chain), chain) for chain in _chains(matches)]
        needed = PROOF_BITS + np.log2(self.size)
        covered = sum(chain[-1].stop - chain[0].total for bits, chain in chains if bits >= needed)
        if covered < self.size / 3 and not (self.proven_count and self.size < 200):
            needed += ISOLATED_BITS
        # Among many rows with such a label, a few would fit by chance.
        as_labelled = [self.sums.weights[match.total : match.stop].sum() for match in matches if match.is_as_labelled]
        labels_hold = (
            len(as_labelled) * 3 >= self.is_labelled.sum() and sum(as_labelled) * 50 >= self.sums.weights.sum()
        )
        proven = [match for bits, chain in chains if bits >= needed for match in self._trimmed(chain)]
        return sorted({*proven, *(match for match in matches if match.is_as_labelled and labels_hold)})

    def _trimmed(self, chain: list[Match]) -> list[Match]:
        """Small equal neighbours at a chain's loose end may as well be two records as a total and its only part."""
        is_rare = self.sums.rarity(np.array([match.total for match in chain])) >= 2 * PROOF_BITS
        firm = np.flatnonzero(is_rare | [match.bits > 0 or match.stop > match.total + 2 for match in chain])
        is_start_fixed = chain[0].total <= 1 or self.is_boundary[chain[0].total]
        return chain[0 if is_start_fixed else firm[0] : None if self.is_boundary[chain[-1].stop] else firm[-1] + 1]

    def _proposals(self, keys: Indexes) -> Runs:
        """The runs that fit in a key column: of any length, as far as the next boundary, or to the end."""
        rows, boundaries = np.arange(self.size), np.flatnonzero(self.is_boundary)
        outermost = np.flatnonzero(self.is_labelled | (rows == 0))
        bounded = Runs(rows, boundaries[np.searchsorted(boundaries, rows, side="right")])
        placed, fitting = bounded + Runs(outermost, np.full(len(outermost), self.size)), []
        for key in keys:
            runs = self.sums.nearest(key) + placed
            runs = runs[self.sums.is_close(runs, key, self.tolerance[runs.total])]
            is_fit = (runs.length > 0) & self.is_candidate[runs.total]
            fitting.append((runs.total * (self.size + 1) + runs.stop)[is_fit])
        return Runs(*np.divmod(np.unique(np.concatenate(fitting)), self.size + 1))

    def _matches(self, runs: Runs) -> list[Match]:
        if not len(runs.total):
            return []
        bits = self.sums.weigh(runs, self.tolerance[runs.total])
        runs, bits = runs[np.isfinite(bits)], bits[np.isfinite(bits)]
        is_bounded, is_labelled = self.is_boundary[runs.stop], self.is_labelled[runs.total]
        labels_so_far = np.cumsum(self.is_labelled)
        passes_label = labels_so_far[runs.stop - 1] > labels_so_far[runs.total]
        is_as_labelled = is_labelled & is_bounded & ~passes_label & (bits >= -PROOF_BITS)
        # A run that may stop anywhere has many chances to fit. The run of every row has one, and no rival.
        bits += np.where(
            is_bounded | np.append(self.is_total, True)[runs.stop], BOUNDARY_BITS, -np.log2(runs.length) / 2
        )
        bits += (runs.length == self.size - 1) * (2 * np.log2(self.sums.weights.sum()) - BOUNDARY_BITS)
        is_single = (runs.length == 1) & (self.sums.weights[runs.stop - 1] == 1)
        bits[is_single] = self._bits_as_twins(runs[is_single], runs[is_as_labelled & (runs.length > 1)])
        bits += is_labelled * min(LABEL_BITS, 2 + np.log2(self.size / max(self.is_labelled.sum(), 1)))
        bits = np.where(is_as_labelled, np.maximum(bits, 0), bits)
        # To say that a total is counted twice takes more.
        is_kept = bits >= np.where(self.is_total[runs.total], 2 * PROOF_BITS, 0)
        return list(map(Match, *(part[is_kept].tolist() for part in (runs.total, runs.stop, bits, is_as_labelled))))

    def _bits_as_twins(self, runs: Runs, labelled: Runs) -> Floats | float:
        """Equal neighbours prove nothing, unless one is a total already."""
        part = runs.stop - 1
        if not (self.is_total[part] | self.is_labelled[part]).any():
            return 0
        # A record may happen to equal the subtotal of the group beside its own.
        rarity = self.sums.rarity(runs.total)
        is_likely = (rarity < PROOF_BITS) | np.isin(part, labelled.stop)
        is_chance = self.is_labelled[part] & ~self.is_labelled[runs.total] & is_likely
        return np.where(is_chance, -np.inf, self.is_total[part] * rarity)


def _compatible(matches: list[Match]) -> list[Match]:
    """The matches with the most bits between them, among which no row is a part of two totals."""
    following = np.searchsorted([match.total for match in matches], [match.stop - 1 for match in matches]).tolist()
    best = [0.0] * (len(matches) + 1)
    for index in reversed(range(len(matches))):
        best[index] = max(best[index + 1], _worth(matches[index]) + best[following[index]])
    chosen, index = [], 0
    while index < len(matches):
        if best[index] > best[index + 1]:
            chosen.append(matches[index])
        index = following[index] if best[index] > best[index + 1] else index + 1
    return chosen


def _worth(match: Match) -> float:
    """Several weak matches inside a run do not outweigh the run."""
    return max(match.bits - PROOF_BITS / 2, (match.bits + 1) / 100) + LABEL_BITS * match.is_as_labelled


def _chains(matches: list[Match]) -> list[list[Match]]:
    starts = [index for index, match in enumerate(matches) if not index or match.total > matches[index - 1].stop]
    return [matches[start:stop] for start, stop in pairwise([*starts, len(matches)])]
