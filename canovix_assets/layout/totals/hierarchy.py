"""The tree of totals and subtotals, grown from the innermost outwards. Each round folds rows into their totals."""

from dataclasses import dataclass, field

import numpy as np

from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.totals.exact_trees import exact_tree
from canovix_assets.layout.totals.proofs import PROOF_BITS, Hints, Round
from canovix_assets.layout.totals.sums import in_last_digits, key_columns
from canovix_assets.layout.totals.unnamed import outlined

MOST_ROUNDS = 24


@dataclass
class Tree:
    #: Each total, with the first and last of the rows that it stands over, itself among them.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    #: The first and last row of each run that adds up to a total. More than one count the same things twice.
    runs: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    #: Each part of a total that has rows set in under it, which the total leaves out, and the last of those.
    details: dict[int, int] = field(default_factory=dict)

    def restated(self) -> list[int]:
        """The rows of every run but the longest under each total: a coarser summary of the same things."""
        recounts = (sorted(runs, key=lambda run: run[0] - run[1])[1:] for runs in self.runs.values() if len(runs) > 1)
        return [row for runs in recounts for first, last in runs for row in range(first, last + 1)]

    def covered(self, count: int) -> Mask:
        """The totals and the rows under them."""
        steps = np.zeros(count + 1, np.intp)
        for first, last in self.spans.values():
            steps[first] += 1
            steps[last + 1] -= 1
        return np.cumsum(steps[:-1]) > 0


def grow(numbers: Floats, hints: Hints) -> Tree:
    if len(numbers) < 2 or not numbers.shape[1]:
        return Tree()
    amounts = in_last_digits(numbers)
    growth = _Growth(amounts, hints)
    exact = exact_tree(amounts, hints, growth.rows, growth.is_total)
    steps = growth.fold_outline, growth.fold_totals, growth.fold_rest, growth.fold_details
    for _ in range(MOST_ROUNDS):
        if len(growth.rows) < 2 or not any(step() for step in steps):
            break
    # Only the rounds can tell that separate trees count the same things twice.
    adds_more = exact and len(exact.folds) > len(growth.tree.spans) and not growth.tree.restated()
    if exact and (exact.has_one_root or adds_more):
        growth = _Growth(amounts, hints)
        growth.fold(exact.folds)
    return growth.tree


class _Growth:
    def __init__(self, amounts: Floats, hints: Hints) -> None:
        self.amounts, self.hints, self.keys, self.tree = amounts, hints, key_columns(amounts), Tree()
        #: The rows that no total has taken yet, and for every row the first and last that it stands over.
        self.rows = np.flatnonzero(hints.is_open)
        self.first, self.last = np.arange(len(amounts)), np.arange(len(amounts))
        self.is_total = np.zeros(len(amounts), bool)

    def fold_totals(self) -> bool:
        # Totals below their rows are totals above them, read backwards.
        breaks, backwards = np.append(self.hints.follows_break, True), self.rows[::-1]
        views = ((self.rows, breaks[self.first[self.rows]]), (backwards, breaks[self.last[backwards] + 1]))
        found = [(Round(self.amounts, self.hints, self.is_total, *view).proven(self.keys), view[0]) for view in views]
        matches, order = max(found, key=lambda one: sum(match.bits + PROOF_BITS for match in one[0]))
        return self.fold([order[match.total : match.stop].tolist() for match in reversed(matches)])

    def fold_outline(self) -> bool:
        """Rows set in under one that they add up to."""
        if not (depth := self.hints.depth[self.rows]).any():
            return False
        return any(self.fold(outlined(self.amounts, self.rows[::step], depth[::step])) for step in (1, -1))

    def fold_rest(self) -> bool:
        """Beside totals that are proven, sums too small to prove themselves leave hardly a row over."""
        rest = exact_tree(self.amounts, self.hints, self.rows, self.is_total) if self.tree.spans else None
        return self.fold(rest.folds if rest else [])

    def fold(self, folds: list[list[int]]) -> bool:
        """Each is a total and then its parts."""
        for total, *parts in folds:
            self._fold(total, np.array(parts))
        if folds:
            self.rows = np.setdiff1d(self.rows, [part for _, *parts in folds for part in parts])
        return bool(folds)

    def _fold(self, total: int, parts: Indexes) -> None:
        start, end = int(self.first[parts].min()), int(self.last[parts].max())
        broken_down = parts[(self.last[parts] > parts) & ~self.is_total[parts]]
        self.tree.details.update(zip(broken_down.tolist(), self.last[broken_down].tolist(), strict=True))
        self.tree.runs.setdefault(total, []).append((start, end))
        self.tree.spans[total] = min(int(self.first[total]), start), max(int(self.last[total]), end)
        self.first[total], self.last[total] = self.tree.spans[total]
        self.is_total[total] = True

    def fold_details(self) -> bool:
        """Rows set in under another are already inside it even when they do not make it up."""
        depth = self.hints.depth[self.rows]
        is_detail = depth == depth.max()
        # With no other sign of totals, a stray space or two is no outline.
        is_outline = len(depth) < 2000 and (depth > depth.min()).mean() > 0.02
        if is_detail.all() or not (self.tree.spans or self.hints.is_labelled.any() or is_outline):
            return False
        parents = np.maximum.accumulate(np.where(is_detail, 0, np.arange(len(depth))))
        np.maximum.at(self.last, self.rows[parents], self.last[self.rows])
        self.rows = self.rows[~is_detail]
        return True
