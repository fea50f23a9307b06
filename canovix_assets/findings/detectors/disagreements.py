"""Tables in which many sources each report on the same things, and disagree about them."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from canovix_assets.findings.column import Column, Numbers
from canovix_assets.findings.detectors.dependencies import MOST_COLUMNS
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Table
from canovix_assets.findings.voting import Pairs, vote
from canovix_assets.normalize.buffers import Flags

_LEAST_SOURCES = 4
_MOST_COMPARED_SOURCES = 200
_COMPARED_SUBJECTS = 1_000
#: A thing's value may well change from one period to the next, so a period is no source.
_PERIOD = "an|anul|year|luna|month|quarter|trimestru|semestru|period|perioada|week|day|zi|date|data"


def find(table: Table) -> Iterator[Pattern]:
    samples = [column for column in table.samples if column.is_grouped and len(column.values) > _LEAST_SOURCES]
    for source, subject in _grids(samples[:MOST_COLUMNS]):
        pairs = Pairs(subject)
        agreement = {column: pairs.agreement(column) for column in samples if column not in (source, subject)}
        facts = [column for column, share in agreement.items() if share >= max(0.15, 6 * column.chance)]
        # Where sources hardly ever differ, the column is an ordinary dependency.
        if any(agreement[fact] <= 0.8 for fact in facts) and np.mean([agreement[fact] for fact in facts]) >= 0.4:
            yield from _outvoted(table.whole(source), table.whole(subject), [table.whole(fact) for fact in facts])
            return


def _grids(columns: list[Column]) -> list[tuple[Column, Column]]:
    """Sources and subjects such that each source reports once on many of the subjects. The best come first."""
    sources = [column for column in columns if column.is_text and not column.heading.says(_PERIOD)]
    fits = {}
    for source, subject in permutations(columns, 2):
        cells = (len(source.values) - 1) * (len(subject.values) - 1)
        height = len(source.codes)
        if source in sources and min(source.filled, subject.filled) >= 0.95 * height and 0.9 <= cells / height <= 5:
            reports = len(np.unique(source.codes.astype(np.int64) * len(subject.values) + subject.codes))
            if reports >= 0.95 * height and height >= _LEAST_SOURCES * len(subject.values):
                fits[source, subject] = (-reports, cells)
    # A column that nearly tells the subjects apart, as a postal code may, would confuse two of them.
    best = dict(sorted(fits, key=fits.__getitem__, reverse=True))
    return sorted(best.items(), key=fits.__getitem__)


def _outvoted(source: Column, subject: Column, facts: list[Column]) -> Iterator[Pattern]:
    weights = independence = _independence(source, subject, facts)
    # A source that is usually with the others counts for more.
    for _ in range(3):
        dissent = [_dissent(subject, fact, weights[source.codes]) for fact in facts]
        wrong = sum(np.bincount(source.codes, flags, len(weights)) for flags in dissent)
        reports = sum(np.bincount(source.codes, fact.codes > 0, len(weights)) for fact in facts)
        weights = independence * np.log1p(5 * (reports - wrong + 1) / (wrong + 1))
    description = (
        f"Values differ from what the weight of the other {source.name} values report for the same {subject.name}."
    )
    for fact in facts:
        rows = np.flatnonzero(_dissent(subject, fact, weights[source.codes]))
        yield Pattern(fact, ErrorType.CONSISTENCY, description, rows, [source.heading, subject.heading])


def _independence(source: Column, subject: Column, facts: list[Column]) -> Numbers:
    """Sources that copy one another count for little more than one, or a feed's mistake would win by being repeated."""
    size = len(source.values)
    if size > _MOST_COMPARED_SOURCES:
        return np.ones(size)
    reports = np.zeros((size, len(subject.values), len(facts)), np.int32)
    reports[source.codes, subject.codes] = np.column_stack([fact.codes for fact in facts])
    said = reports[:, :_COMPARED_SUBJECTS].reshape(size, -1)
    copies = np.ones(size)
    for index, own in enumerate(said):
        compared = np.count_nonzero((said > 0) & (own > 0), axis=1)
        same = np.count_nonzero((said == own) & (own > 0), axis=1)
        copies[index] = np.sum((same >= 0.97 * compared) & (compared >= 20)) or 1
    return copies**-0.75


def _dissent(subject: Column, fact: Column, weights: Numbers) -> Flags:
    winners = vote(subject.codes, fact.codes, weights).winners
    flags: Flags = (fact.codes != winners[subject.codes]) & (fact.codes > 0) & (subject.codes > 0)
    return flags
