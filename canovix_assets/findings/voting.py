"""What the rows that share a value in one column say in another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canovix_assets.findings.column import Indexes, SearchedColumn

Weights = NDArray[Any]


@dataclass(frozen=True)
class Vote:
    """Each array has one entry for each group. A tie goes to the value that appeared first."""

    winners: Indexes
    #: The weight of the winner, of the second value, and of all the group's values.
    first: Weights
    second: Weights
    total: Weights


def vote(groups: Indexes, values: Indexes, weights: Weights | None = None) -> Vote:
    """Find each group's commonest value. Rows where either code is 0 take no part."""
    size, width = int(groups.max()) + 1, int(values.max()) + 1
    takes_part = (groups > 0) & (values > 0)
    pairs = groups[takes_part].astype(np.int64) * width + values[takes_part]
    if weights is None:
        pairs, votes = np.unique(pairs, return_counts=True)
    else:
        pairs, places = np.unique(pairs, return_inverse=True)
        votes = np.bincount(places, weights[takes_part])
    order = np.lexsort((-votes, pairs // width))
    (group, value), votes = np.divmod(pairs[order], width), votes[order]
    rank = np.arange(len(group)) - np.searchsorted(group, group)
    first, second = (np.bincount(group[rank == place], votes[rank == place], size) for place in (0, 1))
    winners = np.zeros(size, np.int32)
    winners[group[rank == 0]] = value[rank == 0]
    return Vote(winners, first, second, np.bincount(group, votes, size))


class Pairs:
    """Random pairs of rows that share a column's value: a quick test of what else such rows share."""

    def __init__(self, key: SearchedColumn) -> None:
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(key.codes))
        rows = shuffled[np.argsort(key.codes[shuffled], kind="stable")]
        is_pair = key.codes[rows[1:]] == key.codes[rows[:-1]]
        self._one, self._other = rows[1:][is_pair], rows[:-1][is_pair]

    def agreement(self, column: SearchedColumn) -> float:
        """The share of the pairs that agree in this column too. It is 0 when too few are filled to tell."""
        one, other = column.codes[self._one], column.codes[self._other]
        filled = np.count_nonzero((one > 0) & (other > 0))
        return np.count_nonzero((one == other) & (one > 0)) / filled if filled >= 10 else 0
