"""Rows that contradict what one column otherwise says of another, such as a town in a second county."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from canovix_assets.findings.column import Column, Heading, Indexes, Numbers
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Table
from canovix_assets.findings.voting import Pairs, Vote, vote

MAX_COLUMNS = 60
_MIN_AGREEMENT = 0.7
#: A key with fewer values than this sorts rows into kinds, which have their exceptions, and names no things.
_MIN_KEYS = 4


@dataclass(frozen=True)
class Breach:
    """The rows in which `column` departs from what `key` says."""

    key: Heading
    column: Heading
    #: Rows whose value belongs to no other key, and resembles the usual one.
    misspelt: Indexes
    contradicting: Indexes
    #: Whether the key decides the column so firmly that a contradiction is an error.
    is_firm: bool


def find(table: Table) -> Iterator[Pattern]:
    keys = _keys(table)
    breaches = [breach for column in keys for key in keys[column] if (breach := _breach(table, key, column))]
    # The key that explains most speaks first, so that a column's errors mostly make one finding.
    for breach in sorted(breaches, key=lambda breach: -len(breach.misspelt) - len(breach.contradicting)):
        key, others = breach.key, [key for key in keys[breach.column] if key != breach.key]
        contradicting = _without_namesakes(breach, breaches) if breach.is_firm else breach.contradicting[:0]
        for rows, description in (
            (breach.misspelt, f"Values are near misses of the one that other rows with the same {key.name} have."),
            (
                contradicting,
                f"Values contradict the other rows with the same {key.name}, which otherwise decides them.",
            ),
        ):
            if len(rows):
                column = table.column(breach.column)
                yield Pattern(
                    column, ErrorType.CONSISTENCY, description, _unsupported(table, column, rows, others), [key]
                )


def _keys(table: Table) -> dict[Heading, list[Heading]]:
    """For each column, the columns that seem to decide it."""
    repeating = [column for column in table.samples if column.is_grouped and 2 < len(column.values) < column.filled]
    keys = defaultdict(list)
    for key in (key for key in repeating[:MAX_COLUMNS] if len(key.values) > _MIN_KEYS and key.chance <= 0.5):
        pairs, in_groups = Pairs(key), key.counts[key.counts >= 2].sum()
        for column in repeating[:MAX_COLUMNS]:
            is_covered = column is not key and in_groups >= 0.4 * column.filled
            if is_covered and pairs.agreement(column) >= max(_MIN_AGREEMENT, column.chance + 0.01):
                keys[column.heading].append(key.heading)
    return keys


def _breach(table: Table, key_heading: Heading, heading: Heading) -> Breach | None:
    key, column = table.column(key_heading), table.column(heading)
    result = vote(key.codes, column.codes)
    rows = np.flatnonzero((column.codes != result.winners[key.codes]) & (column.codes > 0) & (key.codes > 0))
    if not len(rows):
        return None
    groups = key.codes[rows]
    likeness = _likeness(column, column.codes[rows], result.winners[groups], result.winners)
    is_outvoted = ((result.first >= 4) & (result.first >= 0.75 * result.total))[groups]
    # Where nearly every departure resembles the usual value, the dependency is exact but for its spelling.
    if len(rows) >= 5 and np.mean(likeness >= 0.5) >= 0.8:
        is_misspelt = (likeness >= 0.5) & (result.first >= np.maximum(3, 2 * result.second))[groups]
        is_firm = _is_firm(column, result, groups[likeness < 0.5])
    else:
        is_firm = _is_firm(column, result, groups)
        is_misspelt = (likeness >= 0.7) & is_outvoted & is_firm
    return Breach(key_heading, heading, rows[is_misspelt], rows[~is_misspelt & is_outvoted], is_firm)


def _likeness(column: Column, own: Indexes, usual: Indexes, settled: Indexes) -> Numbers:
    """From 0 to 1 for each pair of codes. It is 0 for a value that is some key's usual one, and so no misspelling."""
    is_stray = ~np.isin(own, settled)
    if column.number_share >= 0.5:
        # Nor is one number a misspelling of another.
        is_stray &= np.isnan(column.numbers[own])
    pairs, places = np.unique(own[is_stray].astype(np.int64) << 32 | usual[is_stray], return_inverse=True)
    texts = column.texts(pairs >> 32), column.texts(pairs & 0xFFFFFFFF)
    likeness = np.zeros(len(own))
    likeness[is_stray] = cpdist(*texts, scorer=OSA.normalized_similarity, processor=str.lower)[places]
    return likeness


def _is_firm(column: Column, result: Vote, groups: Indexes) -> bool:
    """Errors are few and scattered. Where a key really allows two values, the second comes in blocs."""
    if not len(groups):
        return True
    troubled = np.unique(groups)
    first, second, total = result.first[troubled], result.second[troubled], result.total[troubled]
    if np.mean((second >= 2) & (second >= 0.2 * total)) > 0.1 or np.mean(first < 2 * second) > 0.5:
        return False
    # More are believed to be errors when each stands alone against many rows.
    stand_alone = np.mean(first >= 5) >= 0.7 and np.mean(second == 1) >= 0.8
    by_chance = (1 - column.chance) * result.total[result.total >= 2].sum()
    return bool(len(groups) <= (0.15 if stand_alone else 0.015) * by_chance)


def _without_namesakes(breach: Breach, breaches: list[Breach]) -> Indexes:
    """A row about another thing of the same name differs in most of what the name decides, and not in one column."""
    siblings = [other.contradicting for other in breaches if other.key == breach.key and other is not breach]
    differing = sum((np.isin(breach.contradicting, rows) for rows in siblings), np.zeros(len(breach.contradicting)))
    return breach.contradicting[differing < max(1, len(siblings) / 2)]


def _unsupported(table: Table, column: Column, rows: Indexes, keys: list[Heading]) -> Indexes:
    """Leave out the rows that are borne out by another column which decides this one."""
    for heading in keys:
        if len(rows):
            key = table.column(heading)
            fellows = np.flatnonzero(np.isin(key.codes, key.codes[rows]))
            result, groups = vote(key.codes[fellows], column.codes[fellows]), key.codes[rows]
            rows = rows[(result.winners[groups] != column.codes[rows]) | (result.first[groups] < 2)]
    return rows
