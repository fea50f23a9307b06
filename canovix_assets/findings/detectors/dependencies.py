"""The detector of rows that break a functional dependency between two columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from canovix_assets.findings.column import Heading, Indexes, Numbers, SearchedColumn
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import SearchedTable
from canovix_assets.findings.voting import Pairs, vote
from canovix_assets.normalize.buffers import Flags
from canovix_assets.problems import phrase

MOST_COLUMNS = 60
_LEAST_ROWS = 30
#: A column that two rows share more often than this is a category, which has fair exceptions, and is no key.
_KINDS = 0.25


class Violations:
    """The rows in which `column` differs from the usual value for their `key`, such as a town's second county.

    Each array has one entry for each of `rows`. The columns themselves are not kept in memory.
    """

    def __init__(self, key: SearchedColumn, column: SearchedColumn) -> None:
        self.key, self.column = key.heading, column.heading
        result = vote(key.codes, column.codes)
        self.rows = np.flatnonzero((column.codes != result.winners[key.codes]) & (column.codes > 0) & (key.codes > 0))
        groups, own = key.codes[self.rows], column.codes[self.rows]
        self._first, self._second, self._total = result.first[groups], result.second[groups], result.total[groups]
        #: One row of each group that has any, and how many the group has.
        _, self._leading, self._sizes = np.unique(groups, return_index=True, return_counts=True)
        is_judged = result.total >= 2
        self._groups = int(is_judged.sum())
        #: How many rows would differ if the key said nothing.
        self._by_chance = (1 - column.chance) * result.total[is_judged].sum()
        #: Whether nearly every key has a value to itself, as a name does with its code.
        self.is_one_to_one = len(np.unique(result.winners[is_judged])) >= 0.9 * self._groups
        self.is_another_keys_value: Flags = np.isin(own, result.winners)
        self.likeness = _likeness(column, own, result.winners[groups], ~self.is_another_keys_value)

    @cached_property
    def is_outnumbered(self) -> Flags:
        return (self._first >= 2 * self._second) & (self._first >= 0.6 * self._total)

    @cached_property
    def is_misspelt(self) -> Flags:
        """Which violations are misspellings of the usual value. None are, unless most resemble it."""
        is_the_rule = len(self.rows) >= max(8, 0.002 * self._by_chance) and bool(np.mean(self.likeness >= 0.8) >= 0.7)
        return (self.likeness >= 0.5) & self.is_outnumbered & is_the_rule

    @cached_property
    def are_scattered(self) -> bool:
        """Whether they fall at random, as errors do. A real second value comes in blocs, or once in each group."""
        second, total = self._second[self._leading], self._total[self._leading]
        is_regular = np.count_nonzero(self._sizes == 1) > 0.5 * max(self._groups, 20)
        return bool(np.mean((second >= 2) & (second >= 0.2 * total)) <= 0.1) and not is_regular

    def break_a_firm_rule(self) -> Flags:
        """The violations, if the key decides the column so nearly always that each is an error."""
        first, second = self._first[self._leading], self._second[self._leading]
        # More are believed to be errors when each stands alone against many rows.
        stand_alone = np.mean(first >= 5) >= 0.7 and np.mean(second == 1) >= 0.8
        are_few = np.count_nonzero(~self.is_misspelt) <= (0.15 if stand_alone else 0.015) * self._by_chance
        is_firm = are_few and self.are_scattered and np.mean(first < 2 * second) <= 0.5
        return (self._first >= 4) & (self._first >= 0.75 * self._total) & bool(is_firm)

    def are_often_mixed_up(self) -> bool:
        """Whether a pair that should match one to one is often mixed up, or misspelt."""
        is_explained = np.mean(self.is_another_keys_value | (self.likeness >= 0.8)) >= 0.75
        return bool(self.is_one_to_one and len(self.rows) >= 8 and self.are_scattered and is_explained)


def _likeness(column: SearchedColumn, own: Indexes, usual: Indexes, is_stray: Flags) -> Numbers:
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


def dependencies(table: SearchedTable) -> Iterator[Pattern]:
    """Find rows that contradict what one column otherwise says of another, such as a town in a second county."""
    keys = _keys(table)
    decided = Counter[Heading]()
    found = []
    for heading, its_keys in keys.items():
        decided.update(its_keys)
        for key in its_keys:
            violations = Violations(table.column(key), table.column(heading))
            if len(violations.rows):
                found.append(violations)
    # The key with most to report speaks first, so that a column's errors mostly make one finding.
    for violations in sorted(found, key=lambda violations: -violations.is_outnumbered.sum()):
        key = violations.key
        siblings = [other for other in found if other.key == key and other is not violations]
        misspelt = violations.rows[violations.is_misspelt]
        contradicting = _suspects(violations, siblings, decided[key])
        near_miss = phrase("Values are near misses of the one that other rows with the same {key} have.", key=key.name)
        contradiction = phrase(
            "Values contradict the other rows with the same {key}, which otherwise decides them.", key=key.name
        )
        for rows, description in ((misspelt, near_miss), (contradicting, contradiction)):
            if len(rows):
                column = table.column(violations.column)
                rows = _not_explained_by(table, column, rows, [other for other in keys[column.heading] if other != key])
                yield Pattern(column, ErrorType.CONSISTENCY, description, rows, [key])


def _keys(table: SearchedTable) -> dict[Heading, list[Heading]]:
    """For each column, the columns that seem to decide it."""
    grouped = (column for column in table.samples if column.is_grouped and column.filled >= _LEAST_ROWS)
    repeating = [column for column in grouped if 2 < len(column.values) < column.filled][:MOST_COLUMNS]
    keys = defaultdict(list)
    for key in repeating:
        if key.chance > _KINDS:
            continue
        pairs = Pairs(key)
        rows_sharing_a_key = key.counts[key.counts >= 2].sum()
        for column in repeating:
            if column is key or rows_sharing_a_key < 0.4 * column.filled:
                continue
            well_above_chance = max(0.55, min(2 * column.chance, 0.75), column.chance + 0.01)
            if pairs.agreement(column) >= well_above_chance:
                keys[column.heading].append(key.heading)
    return keys


def _suspects(violations: Violations, siblings: list[Violations], decided: int) -> Indexes:
    """The violations that look like errors. `siblings` are those of the other `decided` columns of the same key."""
    is_suspect = violations.break_a_firm_rule()
    # Where even a thing's code and name are mixed up, what else is said of it gets no benefit of the doubt.
    if decided >= 3 and violations.are_scattered and any(each.are_often_mixed_up() for each in (violations, *siblings)):
        is_suspect |= violations.is_outnumbered & (violations.is_another_keys_value | (violations.likeness >= 0.8))
    rows = violations.rows[is_suspect]
    # A row about another thing of the same name differs in most of what the name decides, and not in one column.
    differing = sum((np.isin(rows, other.rows[~other.is_misspelt]) for other in siblings), np.zeros(len(rows)))
    return rows[differing < max(1, (decided - 1) / 2)]


def _not_explained_by(table: SearchedTable, column: SearchedColumn, rows: Indexes, keys: list[Heading]) -> Indexes:
    """Leave out the rows that are borne out by another column which decides this one."""
    for heading in keys:
        if len(rows):
            key = table.column(heading)
            same_key = np.flatnonzero(np.isin(key.codes, key.codes[rows]))
            result, groups = vote(key.codes[same_key], column.codes[same_key]), key.codes[rows]
            rows = rows[(result.winners[groups] != column.codes[rows]) | (result.first[groups] < 2)]
    return rows
