"""The detector for tables in which many sources each report on the same things, and disagree about them.

    site       flight   arrived
    a, b, c    RO 301   10:05     <- the leading value
    d          RO 301   10:50     <- blamed: it stands alone, against independent sources
    e, f       RO 301   10:12     <- in dispute: e and f often differ together, and may be the ones who are right

A majority is no proof, since sources copy each other's mistakes. So a cell is blamed only on clear evidence, and the
rest are reported as a disagreement.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from canovix_assets.findings.column import Indexes, Numbers, SearchedColumn
from canovix_assets.findings.detectors.dependencies import MOST_COLUMNS
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import SearchedTable
from canovix_assets.findings.voting import Pairs, vote
from canovix_assets.normalize.buffers import Flags
from canovix_assets.problems import phrase

_LEAST_SOURCES = 4
#: Each pair of sources is compared, so with more than these no cell is blamed.
_MOST_COMPARED_SOURCES = 500
_COMPARED_SUBJECTS = 1_000
#: A thing's value may well change from one period to the next, so a period is no source.
_PERIOD = "an|anul|year|luna|month|quarter|trimestru|semestru|period|perioada|week|day|zi|date|data"
#: Two sources that agree this often count as one witness.
_COPY_AGREEMENT = 0.95
#: A source is another's ally if it repeats this share of the values in which the other differs from the lead.
_ALLY_AGREEMENT = 0.45
#: The leading value needs this many independent witnesses, and this many times the reports of a value it overrules.
_LEAST_WITNESSES = 2
_MARGIN = 3


def disagreements(table: SearchedTable) -> Iterator[Pattern]:
    """Find a column of sources and a column of subjects, and the other columns in which the sources differ."""
    samples = [column for column in table.samples if column.is_grouped and len(column.values) > _LEAST_SOURCES]
    for source, subject in _grids(samples[:MOST_COLUMNS]):
        pairs = Pairs(subject)
        agreement = {column: pairs.agreement(column) for column in samples if column not in (source, subject)}
        facts = [column for column, share in agreement.items() if share >= max(0.15, 6 * column.chance)]
        # Where sources hardly ever differ, the column is an ordinary dependency.
        if any(agreement[fact] <= 0.8 for fact in facts) and np.mean([agreement[fact] for fact in facts]) >= 0.4:
            yield from _patterns(table.whole(source), table.whole(subject), [table.whole(fact) for fact in facts])
            return


def _grids(columns: list[SearchedColumn]) -> list[tuple[SearchedColumn, SearchedColumn]]:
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


def _patterns(source: SearchedColumn, subject: SearchedColumn, facts: list[SearchedColumn]) -> Iterator[Pattern]:
    """For each fact, the cells that are clearly wrong, and then the others that are in dispute."""
    related = [source.heading, subject.heading]
    for fact, is_wrong in zip(facts, _clearly_wrong(source, subject, facts), strict=True):
        description = phrase(
            "Values stand against what several independent {source} values report for the same {subject}.",
            source=source.name,
            subject=subject.name,
        )
        yield Pattern(fact, ErrorType.CONSISTENCY, description, np.flatnonzero(is_wrong), related)
        remaining = np.where(is_wrong, 0, fact.codes)
        is_disputed = vote(subject.codes, remaining).second > 0
        description = phrase(
            "The {source} values disagree about {disputed:,} of the {subjects:,} {subject} values. Nothing "
            "shows which of them is right, so no cell is blamed.",
            source=source.name,
            disputed=is_disputed.sum(),
            subjects=len(subject.values) - 1,
            subject=subject.name,
        )
        rows = np.flatnonzero(is_disputed[subject.codes] & (remaining > 0))
        yield Pattern(fact, ErrorType.CONSISTENCY, description, rows, related, blames=False)


def _clearly_wrong(source: SearchedColumn, subject: SearchedColumn, facts: list[SearchedColumn]) -> list[Flags]:
    """For each fact, the rows whose value the leading one overrules."""
    if len(source.values) > _MOST_COMPARED_SOURCES:
        return [np.zeros(len(source.codes), bool) for _ in facts]
    # What each source (a line) says of each subject (a column), with 0 for nothing.
    reports = np.zeros((len(facts), len(source.values), len(subject.values)), np.int32)
    for said, fact in zip(reports, facts, strict=True):
        said[source.codes, subject.codes] = fact.codes
    reports[:, 0, :] = reports[:, :, 0] = 0
    weights = _witness_weights(np.hstack(list(reports[:, :, :_COMPARED_SUBJECTS])))
    leads = np.array([vote(subject.codes, fact.codes, weights[source.codes]).winners for fact in facts])
    in_any_fact = _allies(np.hstack(list(reports[:, :, :_COMPARED_SUBJECTS])), leads[:, :_COMPARED_SUBJECTS].ravel())
    flags = []
    for said, lead, fact in zip(reports, leads, facts, strict=True):
        allies = in_any_fact | _allies(said[:, :_COMPARED_SUBJECTS], lead[:_COMPARED_SUBJECTS])
        is_overruled = _overruled(said, lead, weights, allies)[source.codes, subject.codes]
        # A source may report twice on one subject, and only its last report was judged.
        flags.append(is_overruled & (said[source.codes, subject.codes] == fact.codes))
    return flags


def _witness_weights(said: Indexes) -> Numbers:
    """Each source's weight. Sources that copy one another share the weight of one."""
    weights = np.ones(len(said))
    for index, own in enumerate(said):
        compared = np.count_nonzero((said > 0) & (own > 0), axis=1)
        same = np.count_nonzero((said == own) & (own > 0), axis=1)
        copies = int(np.sum((same >= _COPY_AGREEMENT * compared) & (compared >= 20)))
        weights[index] = 1 / max(copies, 1)
    return weights


def _allies(said: Indexes, lead: Indexes) -> Flags:
    """For each source, the others that tend to say the same when it differs from the lead."""
    allies = np.zeros((len(said), len(said)), bool)
    for index, own in enumerate(said):
        differs = (own > 0) & (own != lead)
        compared = np.count_nonzero(said[:, differs], axis=1)
        same = np.count_nonzero(said[:, differs] == own[differs], axis=1)
        # The two imagined misses keep a few coincidences from making an ally.
        allies[index] = same >= _ALLY_AGREEMENT * (compared + 2)
        allies[index, index] = False
    return allies


def _overruled(said: Indexes, lead: Indexes, weights: Numbers, allies: Flags) -> Flags:
    """For each source and subject, whether the report is far outnumbered and no ally could be backing it."""
    says_lead = (said == lead) & (said > 0)
    lead_reports = says_lead.sum(axis=0)
    has_witnesses = weights @ says_lead >= _LEAST_WITNESSES - 1e-9
    overruled = np.zeros(said.shape, bool)
    for index, own in enumerate(said):
        says_same = said == own
        is_outnumbered = (own > 0) & (own != lead) & (lead_reports >= _MARGIN * says_same.sum(axis=0))
        overruled[index] = is_outnumbered & has_witnesses
        if allies[index].any():
            # Its allies must have reported, and none of them the same.
            has_allies_present = said[allies[index]].any(axis=0)
            overruled[index] &= has_allies_present & ~says_same[allies[index]].any(axis=0)
    return overruled
