"""A table whose rows nearly all lie under totals, exactly or for rounding. Such a tree is read off in one pass."""

from dataclasses import dataclass

import numpy as np

from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.totals.proofs import PROOF_BITS, Hints
from canovix_assets.layout.totals.sums import Runs, Sums, zeroed

#: Past these, a tree is left to the rounds, which cost less and do well on long runs.
MOST_ROWS, MOST_PARTS = 5000, 150
#: What rounding may leave over: this many in the last digit, and no more than this share of the total.
ROUNDING, ROUNDING_SHARE = 4, 1e-4
_MISSES = sorted(range(-ROUNDING, ROUNDING + 1), key=abs)


@dataclass(frozen=True)
class ExactTree:
    #: Each total and then its parts from the nearest on, the innermost totals first.
    folds: list[list[int]]
    has_one_root: bool
    #: How many rows lie under no total, as a budget's surplus does.
    strays: int


def exact_tree(amounts: Floats, hints: Hints, rows: Indexes, is_total: Mask) -> ExactTree | None:
    """Over the rows that no total has taken yet, of which some may be totals already."""
    if len(rows) > MOST_ROWS:
        return None
    values = zeroed(amounts)
    # Where some columns are rates, only a single column adds up.
    for key in (values.sum(axis=1), values[:, values.sum(axis=0).argmax()]):
        for order in (rows[::-1], rows):
            tree = _read_off(key, order[key[order] != 0], hints, is_total)
            if tree and _is_proven(amounts, hints, tree, int(is_total.sum()), len(rows)):
                return tree
    return None


def _read_off(key: Floats, order: Indexes, hints: Hints, is_total: Mask) -> ExactTree | None:
    """Parts come before their total, which takes the last few rows that are still free."""
    free: list[int] = []
    # The running sums of the free rows, and for each such sum how many rows make it.
    sums, counts, folds = [0], {0: 0}, []
    values = key[order].astype(np.int64)
    slacks = np.minimum(ROUNDING, np.abs(values) * ROUNDING_SHARE).astype(np.int64)
    # A record beside a row that is called a total may happen to equal it.
    is_echo = np.append(False, hints.is_labelled[order[:-1]] & (values[1:] == values[:-1])) & ~hints.is_labelled[order]
    tries = (2 * slacks + 1) * (hints.is_candidate[order] & ~is_echo & ~is_total[order])
    for row, value, count in zip(order.tolist(), values.tolist(), tries.tolist(), strict=True):
        before = sums[-1] - value
        for miss in _MISSES[:count] if count > 1 or before in counts else ():
            kept = counts.get(before + miss, MOST_PARTS)
            if kept < len(free) - bool(miss) and sums[kept] == before + miss:
                folds.append([row, *reversed(free[kept:])])
                del free[kept:], sums[kept + 1 :]
                break
        free.append(row)
        sums.append(sums[-1] + value)
        counts[sums[-1]] = len(free)
        if len(free) > MOST_PARTS:
            return None
    totals = {total for total, *_ in folds}
    strays = sum(row not in totals and not is_total[row] for row in free)
    if strays:
        # Among records that stand alone, two equal ones are two more.
        folds = [fold for fold in folds if len(fold) > 2 or fold[0] not in free or fold[1] in totals]
    return ExactTree(folds, len(free) == 1, strays) if len(folds) > (0 if is_total.any() else max(1, strays)) else None


def _is_proven(amounts: Floats, hints: Hints, tree: ExactTree, proven: int, count: int) -> bool:
    rows, stops = np.concatenate(tree.folds), np.cumsum(list(map(len, tree.folds)))
    runs = Runs(np.append(0, stops[:-1]), stops)
    sums = Sums(amounts[rows], hints.weights[rows])
    bits = sums.weigh(runs, np.full(len(stops), ROUNDING_SHARE)).sum()
    # Equal neighbours count for something only where a total above them counts the pair once.
    summed = [part for _, *parts in tree.folds if len(parts) > 1 for part in parts]
    is_inner_pair = (runs.length == 1) & np.isin(rows[runs.total], summed)
    bits += np.minimum(sums.rarity(runs.total[is_inner_pair]) / 2, PROOF_BITS).sum()
    # Many rows had just one way to end in one total, or to leave hardly a row outside the totals already proven.
    bits += tree.has_one_root * np.log2(count)
    if proven > tree.strays * 2:
        return bool(bits >= tree.strays * PROOF_BITS / 2)
    return bool(bits >= (tree.strays + 1) * PROOF_BITS + np.log2(count))
