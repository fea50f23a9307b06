"""What the search finds: which rows stand over which, and so which rows are served."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from canovix_assets.layout.cells import Mask


class Relation(StrEnum):
    """How a row stands to the rows of one of its groups."""

    #: It is their sum, so they are served and it is not.
    SUM = "sum"
    #: It is their total, with a mistake in it.
    MISADDED = "misadded"
    #: They are only some of it, so it is served and they are not.
    OF_WHICH = "of_which"


class Group(NamedTuple):
    """A row and one run of rows under it. All are indexes among the table's records."""

    parent: int
    relation: Relation
    #: The rows directly under the parent.
    parts: tuple[int, ...]
    #: The first and last row of the run, the parts' own rows included.
    first: int
    last: int
    #: The evidence for it.
    bits: float


@dataclass
class Forest:
    """The groups of a table, the innermost first."""

    size: int
    groups: list[Group] = field(default_factory=list)
    #: A row that may be a total, where the evidence is too strong for chance and too weak for proof.
    ambiguous: int | None = None
    #: For each row that has groups, the first and last row that it stands over, itself among them.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    #: For each total, its groups. More than one count the same things twice.
    breakdowns: dict[int, list[Group]] = field(default_factory=dict)
    _leaf_counts: dict[int, int] = field(default_factory=dict)

    def add(self, parent: int, relation: Relation, parts: tuple[int, ...], bits: float) -> None:
        """Record a group, after those of its parts."""
        first, last = self.span(min(parts))[0], self.span(max(parts))[1]
        group = Group(parent, relation, parts, first, last, bits)
        self.groups.append(group)
        own_first, own_last = self.span(parent)
        self.spans[parent] = min(own_first, first), max(own_last, last)
        if relation is not Relation.OF_WHICH:
            self.breakdowns.setdefault(parent, []).append(group)
            self._leaf_counts[parent] = self._fineness(self.finest(parent))[0]

    def span(self, row: int) -> tuple[int, int]:
        return self.spans.get(row, (row, row))

    def count_leaves(self, row: int) -> int:
        """How many records are served for this row."""
        return self._leaf_counts.get(row, 1)

    def finest(self, total: int) -> Group:
        """The breakdown that is served: the one with the most records, then the deepest, then the first."""
        return max(self.breakdowns[total], key=self._fineness)

    def _fineness(self, group: Group) -> tuple[int, int]:
        leaves = sum(map(self.count_leaves, group.parts))
        return leaves, group.last - group.first

    def unserved_groups(self) -> list[Group]:
        """The runs that are left out whole: partial breakdowns, and those that restate a finer one."""
        unserved = [group for group in self.groups if group.relation is Relation.OF_WHICH]
        for total, groups in self.breakdowns.items():
            if len(groups) > 1:
                finest = self.finest(total)
                unserved += [group for group in groups if group is not finest]
        return unserved

    def is_set_aside(self) -> Mask:
        is_aside = np.zeros(self.size, bool)
        is_aside[list(self.breakdowns)] = True
        for group in self.unserved_groups():
            is_aside[group.first : group.last + 1] = True
        return is_aside

    def is_part(self) -> Mask:
        """The rows that some proven sum counts."""
        is_part = np.zeros(self.size, bool)
        is_part[[part for group in self.groups if group.relation is Relation.SUM for part in group.parts]] = True
        return is_part

    def roots(self) -> list[int]:
        """The rows that lie under no other."""
        is_root = np.ones(self.size, bool)
        for group in self.groups:
            is_root[group.first : group.last + 1] = False
        return list(np.flatnonzero(is_root).tolist())
