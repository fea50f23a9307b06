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
MANY_MATCHES = 500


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
        self.has_signs = bool(self.proven_count or self.is_labelled.any())

    def proven(self, keys: Indexes) -> list[Match]:
        """The matches that hold alone, or as a chain in which each starts where the last one stops."""
        matches = _compatible(self._matches(self._proposals(keys)))
        chains = [(sum(match.bits - LINK_BITS for match in chain), chain) for chain in _chains(matches)]
        needed = PROOF_BITS + np.log2(self.size)
        if not self.has_signs and all(bits < needed for bits, _ in chains):
            return []
        covered = sum(chain[-1].stop - chain[0].total for bits, chain in chains if bits >= needed)
        if covered < self.size / 3 and not (self.proven_count and self.size < 200):
            needed += ISOLATED_BITS
        # Among many rows with such a label, a few would fit by chance.
        as_labelled = [self.sums.weights[match.total : match.stop].sum() for match in matches if match.is_as_labelled]
        labels_hold = (
            len(as_labelled) * 3 >= self.is_labelled.sum() and sum(as_labelled) * 50 >= self.sums.weights.sum()
        )
        proven = [match for bits, chain in chains if bits >= needed for match in self._trimmed(chain)]
        proven += [
            match for bits, chain in chains if bits >= -LINK_BITS and self._is_confirmed(chain) for match in chain
        ]
        return sorted({*proven, *(match for match in matches if match.is_as_labelled and labels_hold)})

    def _trimmed(self, chain: list[Match]) -> list[Match]:
        """Small equal neighbours at a chain's loose end may as well be two records as a total and its only part."""
        is_rare = self.sums.rarity(np.array([match.total for match in chain])) >= 2 * PROOF_BITS
        firm = np.flatnonzero(is_rare | [match.bits > 0 or match.stop > match.total + 2 for match in chain])
        is_start_fixed = chain[0].total <= 1 or self.is_boundary[chain[0].total]
        return chain[0 if is_start_fixed else firm[0] : None if self.is_boundary[chain[-1].stop] else firm[-1] + 1]

    def _is_confirmed(self, chain: list[Match]) -> bool:
        return self._fills_gap(chain) or self._makes_up_total(chain)

    def _makes_up_total(self, chain: list[Match]) -> bool:
        """Without these subtotals, the rows add up exactly to a first or last one that is called a total."""
        start, stop, values = chain[0].total, chain[-1].stop, self.sums.values
        covers_all = len(chain) > 1 and stop - start == self.size - 1
        if not covers_all and sum(match.bits for match in chain) < PROOF_BITS / 2:
            return False
        rest = self.sums.running[-1] - values[[match.total for match in chain]].sum(axis=0)
        stated = values[[row for row in (0, self.size - 1) if self.is_labelled[row] and not start <= row < stop]]
        return bool(((rest == 2 * stated) & (stated != 0)).any())

    def _fills_gap(self, chain: list[Match]) -> bool:
        """Among many proven subtotals, the rows between two of them had one way to add up, and do."""
        start, stop = chain[0].total, chain[-1].stop
        if self.proven_count < 3 or self.is_total[start:stop].any():
            return False
        return bool((start <= 1 or self.is_total[start - 1]) and (stop == self.size or self.is_total[stop]))

    def _proposals(self, keys: Indexes) -> Runs:
        """The runs that fit in a key column: of any length, as far as the next boundary, or to the end."""
        rows, boundaries = np.arange(self.size), np.flatnonzero(self.is_boundary)
        outermost = np.flatnonzero(self.is_labelled | (rows == 0))
        bounded = Runs(rows, boundaries[np.searchsorted(boundaries, rows, side="right")])
        placed, fitting = bounded + Runs(outermost, np.full(len(outermost), self.size)), []
        for key in keys:
            runs = self.sums.nearest(key) + placed
            runs = runs[self.sums.is_close(runs, key, self.tolerance[runs.total])]
            fitting.append(
                (runs.total * (self.size + 1) + runs.stop)[(runs.length > 0) & self.is_candidate[runs.total]]
            )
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
        # Equal neighbours prove nothing, unless one is a total already.
        is_single = (runs.length == 1) & (self.sums.weights[runs.stop - 1] == 1)
        rarity = self.sums.rarity(runs.total[is_single]) if self.has_signs else np.zeros(is_single.sum())
        part = runs.stop[is_single] - 1
        # A record may happen to equal the small subtotal of the group beside its own.
        is_common = (rarity < PROOF_BITS) | np.isin(part, runs.stop[is_as_labelled & (runs.length > 1)])
        is_chance = self.is_labelled[part] & ~is_labelled[is_single] & is_common
        bits[is_single] = np.where(is_chance, -np.inf, self.is_total[part] * rarity)
        bits += is_labelled * min(LABEL_BITS, 2 + np.log2(self.size / max(self.is_labelled.sum(), 1)))
        bits = np.where(is_as_labelled, np.maximum(bits, 0), bits)
        # To say that a total is counted twice takes more.
        is_kept = bits >= np.where(self.is_total[runs.total], 2 * PROOF_BITS, 0)
        if is_kept.sum() > MANY_MATCHES:
            is_kept &= _near_strong(runs, is_kept, is_as_labelled | (bits >= PROOF_BITS / 2), self.size)
        return list(map(Match, *(part[is_kept].tolist() for part in (runs.total, runs.stop, bits, is_as_labelled))))


def _near_strong(runs: Runs, is_kept: Mask, is_strong: Mask, size: int) -> Mask:
    """Small counts match by the thousand. Only those within a few links of a strong match can join its chain."""
    is_near = is_kept & is_strong
    for _ in range(3):
        is_stop, is_start = np.zeros((2, size + 1), bool)
        is_stop[runs.stop[is_near]], is_start[runs.total[is_near]] = True, True
        is_near |= is_kept & (is_stop[runs.total] | is_start[runs.stop])
    return is_near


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
