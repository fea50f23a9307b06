"""Rows that contradict what one column otherwise says of another, such as a town in a second county."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from canovix_assets.findings.column import Column, Heading, Indexes
from canovix_assets.findings.departures import Departures
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Table
from canovix_assets.findings.voting import Pairs, vote

MOST_COLUMNS = 60
_LEAST_ROWS = 30
#: A key that rows share more often than this sorts them into kinds, which have their exceptions, and names no things.
_KINDS = 0.25
_MISSPELT = "Values are near misses of the one that other rows with the same {} have."
_CONTRADICTING = "Values contradict the other rows with the same {}, which otherwise decides them."


def find(table: Table) -> Iterator[Pattern]:
    keys = _keys(table)
    decided = Counter(key for each in keys.values() for key in each)
    every = (Departures(table.column(key), table.column(column)) for column in keys for key in keys[column])
    found = [departures for departures in every if len(departures.rows)]
    # The key with most to report speaks first, so that a column's errors mostly make one finding.
    for departures in sorted(found, key=lambda departures: -departures.is_outnumbered.sum()):
        key = departures.key
        siblings = [other for other in found if other.key == key and other is not departures]
        misspelt, contradicting = departures.rows[departures.is_misspelt], _suspects(departures, siblings, decided[key])
        for rows, description in ((misspelt, _MISSPELT), (contradicting, _CONTRADICTING)):
            if len(rows):
                column = table.column(departures.column)
                rows = _unsupported(table, column, rows, [other for other in keys[column.heading] if other != key])
                yield Pattern(column, ErrorType.CONSISTENCY, description.format(key.name), rows, [key])


def _keys(table: Table) -> dict[Heading, list[Heading]]:
    """For each column, the columns that seem to decide it."""
    grouped = (column for column in table.samples if column.is_grouped and column.filled >= _LEAST_ROWS)
    repeating = [column for column in grouped if 2 < len(column.values) < column.filled][:MOST_COLUMNS]
    keys = defaultdict(list)
    for key in (key for key in repeating if key.chance <= _KINDS):
        pairs, in_groups = Pairs(key), key.counts[key.counts >= 2].sum()
        for column in (column for column in repeating if column is not key and in_groups >= 0.4 * column.filled):
            if pairs.agreement(column) >= max(0.55, min(2 * column.chance, 0.75), column.chance + 0.01):
                keys[column.heading].append(key.heading)
    return keys


def _suspects(departures: Departures, siblings: list[Departures], decided: int) -> Indexes:
    is_suspect = departures.against_a_firm_rule()
    # Where even a thing's code and name are mixed up, what else is said of it gets no benefit of the doubt.
    if decided >= 3 and departures.are_scattered and any(each.show_carelessness() for each in (departures, *siblings)):
        is_suspect |= departures.is_outnumbered & (departures.is_borrowed | (departures.likeness >= 0.8))
    rows = departures.rows[is_suspect]
    # A row about another thing of the same name differs in most of what the name decides, and not in one column.
    differing = sum((np.isin(rows, other.rows[~other.is_misspelt]) for other in siblings), np.zeros(len(rows)))
    return rows[differing < max(1, (decided - 1) / 2)]


def _unsupported(table: Table, column: Column, rows: Indexes, keys: list[Heading]) -> Indexes:
    """Leave out the rows that are borne out by another column which decides this one."""
    for heading in keys:
        if len(rows):
            key = table.column(heading)
            fellows = np.flatnonzero(np.isin(key.codes, key.codes[rows]))
            result, groups = vote(key.codes[fellows], column.codes[fellows]), key.codes[rows]
            rows = rows[(result.winners[groups] != column.codes[rows]) | (result.first[groups] < 2)]
    return rows
