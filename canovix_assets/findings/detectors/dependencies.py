"""Rows that contradict what one column otherwise says of another, such as a town in a second county."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from canovix_assets.findings.column import Column, Heading, Indexes
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Table
from canovix_assets.findings.voting import Pairs, Vote, vote
from canovix_assets.normalize.buffers import Flags

MAX_COLUMNS = 60
_MIN_AGREEMENT = 0.75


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
        column, key = table.column(breach.column), breach.key
        description = f"Values are misspelt forms of the one that other rows with the same {key.name} have."
        yield Pattern(column, ErrorType.CONSISTENCY, description, breach.misspelt, [key])
        if breach.is_firm:
            rows = _unexplained(table, breach, breaches, keys[breach.column])
            description = f"Values contradict the other rows with the same {key.name}, which otherwise decides them."
            yield Pattern(column, ErrorType.CONSISTENCY, description, rows, [key])


def _keys(table: Table) -> dict[Heading, list[Heading]]:
    """For each column, the columns that seem to decide it."""
    repeating = [column for column in table.samples if column.is_grouped and 2 < len(column.values) < column.filled]
    keys = defaultdict(list)
    for key in repeating[:MAX_COLUMNS]:
        if key.chance > 0.6:
            continue
        pairs = Pairs(key)
        for column in repeating[:MAX_COLUMNS]:
            if column is not key and pairs.agreement(column) >= max(_MIN_AGREEMENT, column.chance + 0.01):
                keys[column.heading].append(key.heading)
    return keys


def _breach(table: Table, key_heading: Heading, heading: Heading) -> Breach | None:
    key, column = table.column(key_heading), table.column(heading)
    result = vote(key.codes, column.codes)
    rows = np.flatnonzero((column.codes != result.winners[key.codes]) & (column.codes > 0) & (key.codes > 0))
    if not len(rows):
        return None
    groups = key.codes[rows]
    is_misspelt = _misspelt(column, result, rows, groups)
    is_clear = (result.first >= 2 * result.second) & (result.first >= 2)
    is_firm = _is_firm(column, result, groups[~is_misspelt])
    is_outvoted = (result.first >= 4) & (result.first >= 0.75 * result.total)
    is_trusted = is_misspelt.mean() >= 0.8 or is_firm
    return Breach(
        key_heading,
        heading,
        misspelt=rows[is_misspelt & is_clear[groups] & is_trusted],
        contradicting=rows[~is_misspelt & is_outvoted[groups]],
        is_firm=is_firm,
    )


def _misspelt(column: Column, result: Vote, rows: Indexes, groups: Indexes) -> Flags:
    is_stray = ~np.isin(column.codes[rows], result.winners)
    if column.number_share >= 0.5:
        # One number is not a misspelling of another.
        is_stray &= np.isnan(column.numbers[column.codes[rows]])
    pairs = np.stack([column.codes[rows][is_stray], result.winners[groups][is_stray]])
    (own, usual), places = np.unique(pairs, axis=1, return_inverse=True)
    likeness = cpdist(column.texts(own), column.texts(usual), scorer=OSA.normalized_similarity, processor=str.lower)
    is_stray[is_stray] = (likeness >= 0.5)[places.ravel()]
    return is_stray


def _is_firm(column: Column, result: Vote, groups: Indexes) -> bool:
    """Errors are few and scattered. Where a key really allows two values, the second comes in blocs."""
    judged = result.total[result.total >= 2].sum()
    is_split = (result.second >= 2) & (result.second >= 0.2 * result.total)
    troubled = np.unique(groups)
    is_tied = result.first[troubled] < 2 * result.second[troubled]
    is_scattered = (
        np.count_nonzero(is_split[troubled]) <= 0.1 * len(troubled) and is_tied.mean() <= 0.5 if len(troubled) else True
    )
    return bool(len(groups) <= 0.1 * (1 - column.chance) * judged and is_scattered)


def _unexplained(table: Table, breach: Breach, breaches: list[Breach], keys: list[Heading]) -> Indexes:
    """Leave out the rows that are about another thing of the same name."""
    rows = breach.contradicting
    # Such a row differs in more than one of the things that the key decides.
    for other in breaches:
        if other.key == breach.key and other is not breach:
            rows = np.setdiff1d(rows, other.contradicting)
    # Or another column that decides this one bears it out.
    column = table.column(breach.column)
    for heading in keys:
        if len(rows) and heading != breach.key:
            key = table.column(heading)
            result, groups = vote(key.codes, column.codes), key.codes[rows]
            rows = rows[(result.winners[groups] != column.codes[rows]) | (result.first[groups] < 2)]
    return rows
