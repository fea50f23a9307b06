"""The rows in which one column departs from what a key column says of it, and whether they look like errors."""

import re
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from canovix_assets.findings.column import Column, Indexes, Numbers
from canovix_assets.findings.voting import vote
from canovix_assets.normalize.buffers import Flags


class Departures:
    """Flags and numbers have one entry for each of `rows`. The columns themselves are not kept in memory."""

    def __init__(self, key: Column, column: Column) -> None:
        self.key, self.column = key.heading, column.heading
        result = vote(key.codes, column.codes)
        self.rows = np.flatnonzero((column.codes != result.winners[key.codes]) & (column.codes > 0) & (key.codes > 0))
        groups, own = key.codes[self.rows], column.codes[self.rows]
        self._first, self._second, self._total = result.first[groups], result.second[groups], result.total[groups]
        #: One row of each group that has any, and how many the group has.
        _, self._leading, self._sizes = np.unique(groups, return_index=True, return_counts=True)
        is_judged = result.total >= 2
        self._groups = int(is_judged.sum())
        #: How many rows would depart if the key said nothing.
        self._by_chance = (1 - column.chance) * result.total[is_judged].sum()
        #: Whether nearly every key has a value to itself, as a name does with its code.
        self.is_one_to_one = len(np.unique(result.winners[is_judged])) >= 0.9 * self._groups
        self.is_borrowed: Flags = np.isin(own, result.winners)
        self.likeness = _likeness(column, own, result.winners[groups], ~self.is_borrowed)

    @cached_property
    def is_outnumbered(self) -> Flags:
        return (self._first >= 2 * self._second) & (self._first >= 0.6 * self._total)

    @cached_property
    def is_misspelt(self) -> Flags:
        """Where most departures resemble the usual value, the dependency is exact but for its spelling."""
        is_the_rule = len(self.rows) >= max(8, 0.002 * self._by_chance) and bool(np.mean(self.likeness >= 0.8) >= 0.7)
        return (self.likeness >= 0.5) & self.is_outnumbered & is_the_rule

    @cached_property
    def are_scattered(self) -> bool:
        """Errors fall at random. A real second value comes in blocs, or once in every group, like a parent's row."""
        second, total = self._second[self._leading], self._total[self._leading]
        is_regular = np.count_nonzero(self._sizes == 1) > 0.5 * max(self._groups, 20)
        return bool(np.mean((second >= 2) & (second >= 0.2 * total)) <= 0.1) and not is_regular

    def against_a_firm_rule(self) -> Flags:
        """The departures, if the key decides the column so nearly always that each is an error."""
        first, second = self._first[self._leading], self._second[self._leading]
        # More are believed to be errors when each stands alone against many rows.
        stand_alone = np.mean(first >= 5) >= 0.7 and np.mean(second == 1) >= 0.8
        are_few = np.count_nonzero(~self.is_misspelt) <= (0.15 if stand_alone else 0.015) * self._by_chance
        is_firm = are_few and self.are_scattered and np.mean(first < 2 * second) <= 0.5
        return (self._first >= 4) & (self._first >= 0.75 * self._total) & bool(is_firm)

    def show_carelessness(self) -> bool:
        """Whether a pair that should match one to one is often mixed up, or misspelt."""
        is_explained = np.mean(self.is_borrowed | (self.likeness >= 0.8)) >= 0.75
        return bool(self.is_one_to_one and len(self.rows) >= 8 and self.are_scattered and is_explained)


def _likeness(column: Column, own: Indexes, usual: Indexes, is_stray: Flags) -> Numbers:
    """How like the usual value each stray one is: 1 for a single slip, and 0 for none of it in common."""
    pairs, places = np.unique(own[is_stray].astype(np.int64) << 32 | usual[is_stray], return_inverse=True)
    strays, usuals = column.texts(pairs >> 32), column.texts(pairs & 0xFFFFFFFF)
    slips = cpdist(strays, usuals, scorer=OSA.distance, processor=str.lower).astype(float)
    lengths = np.array([len(text) for text in usuals])
    # Another number is another thing, and no misspelling.
    is_renumbered = np.array([_masked(one) == _masked(other) for one, other in zip(strays, usuals, strict=True)], bool)
    likeness = np.zeros(len(own))
    likeness[is_stray] = np.where(is_renumbered | (slips >= lengths), 0, 1 - (slips - 1) / lengths)[places]
    return likeness


def _masked(text: str) -> str:
    return re.sub(r"[\d.,]*\d", "9", text)
