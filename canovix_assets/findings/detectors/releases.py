"""The detector that compares a release with the one before it."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pyarrow.compute as pc

from canovix_assets.findings.column import Indexes, Numbers, SearchedColumn
from canovix_assets.findings.detectors.spelling import skeletons
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import SearchedTable
from canovix_assets.problems import phrase

_LEAST_ROWS = 8
_MOST_COLUMNS = 40
#: Few real figures grow or shrink this many times from one release to the next.
_LEAP = 50


def releases(table: SearchedTable) -> Iterator[Pattern]:
    """Find changes of unit, figures that leapt, and columns that changed places."""
    if table.previous is None or not any(column.is_measure for column in table.samples):
        return
    previous = table.previous({column.name for column in table.samples if column.is_measure or _is_label(column)})
    earlier = {column.name: column for column in previous.samples}
    shared = [(column, earlier[column.name]) for column in table.samples if column.name in earlier]
    measures = [(now, then) for now, then in shared if now.is_measure and then.is_measure]
    for now, then in measures:
        yield from _rescaled(table, now, then)
        yield from _flattened(table, now, then)
    for label, earlier_label in shared:
        if not (_is_label(label) and _is_label(earlier_label)):
            continue
        rows, earlier_rows = _matched(table.whole(label), previous.whole(earlier_label))
        if len(rows) >= max(_LEAST_ROWS, table.height / 2):
            yield from _row_by_row(table, previous, measures[:_MOST_COLUMNS], label, rows, earlier_rows)
            return


def _rescaled(table: SearchedTable, now: SearchedColumn, then: SearchedColumn) -> Iterator[Pattern]:
    """A column whose median leapt since the release before, as when lei become thousands of lei."""
    sizes = [amounts[amounts > 0] for amounts in (np.abs(now.amounts()), np.abs(then.amounts()))]
    if min(map(len, sizes)) >= _LEAST_ROWS:
        median, before = map(np.median, sizes)
        if not 1 / _LEAP < median / before < _LEAP:
            column = table.whole(now)
            description = phrase(
                "The median is {median:.4g}, against {before:.4g} in the release before, as in another unit.",
                median=median,
                before=before,
            )
            yield Pattern(column, ErrorType.VALUE, description, column.rows_with(np.abs(column.numbers) > 0))


def _flattened(table: SearchedTable, now: SearchedColumn, then: SearchedColumn) -> Iterator[Pattern]:
    """One figure in every row of a column whose rows nearly all differed before, as when a national rate is copied."""
    varied_before = len(then.values) - 1 >= max(_LEAST_ROWS, then.filled / 2)
    if varied_before and len(now.values) == 2 and now.filled >= _LEAST_ROWS:
        column = table.whole(now)
        if len(column.values) == 2 and column.numbers[1] != 0:
            description = phrase(
                "Every row has the same value, where the rows of the release before each had their own."
            )
            yield Pattern(column, ErrorType.VALUE, description, np.flatnonzero(column.codes))


def _is_label(column: SearchedColumn) -> bool:
    """Whether each row has its own value, which finds it in another release. A running number does not."""
    is_name = column.is_text or (column.heading.is_code and not column.heading.says("crt|index"))
    return is_name and len(column.values) - 1 == column.filled >= 0.95 * len(column.codes)


def _matched(label: SearchedColumn, earlier: SearchedColumn) -> tuple[Indexes, Indexes]:
    """The rows whose label is in both releases, and where each was in the earlier one."""
    now, then = (skeletons(column.values.combine_chunks()) for column in (label, earlier))
    codes = pc.index_in(now, then).fill_null(0).to_numpy()[label.codes]
    places = np.zeros(len(then), np.intp)
    places[earlier.codes] = np.arange(len(earlier.codes))
    rows = np.flatnonzero((codes > 0) & (earlier.counts[codes] == 1))
    return rows, places[codes[rows]]


def _row_by_row(
    table: SearchedTable,
    previous: SearchedTable,
    measures: list[tuple[SearchedColumn, SearchedColumn]],
    label: SearchedColumn,
    rows: Indexes,
    earlier: Indexes,
) -> Iterator[Pattern]:
    """Compare each of `rows` with the `earlier` row of the same label, for leaps and for swapped columns."""
    logs = {}
    for sample, earlier_sample in measures:
        column = table.whole(sample)
        now, then = _logs(column.amounts()[rows]), _logs(previous.whole(earlier_sample).amounts()[earlier])
        step = len(rows) // 5_000 + 1
        logs[sample] = now[::step].copy(), then[::step].copy()
        leaps = np.abs(now - then)
        # Only in a column whose other rows hardly moved.
        if np.mean(leaps < np.log(2)) >= 0.9 and np.mean(leaps > np.log(5)) <= max(0.01, 2 / len(rows)):
            description = phrase(
                "Values are over {times} times larger or smaller than for the same {label} a release ago.",
                times=_LEAP,
                label=label.name,
            )
            yield Pattern(column, ErrorType.VALUE, description, rows[leaps > np.log(_LEAP)], [label.heading])
    for one, other in combinations(logs, 2):
        if _have_changed_places(*logs[one], *logs[other]):
            for column, partner in ((one, other), (other, one)):
                description = phrase(
                    "Values follow those of {partner} in the release before, as if the two changed places.",
                    partner=partner.name,
                )
                yield Pattern(table.whole(column), ErrorType.CONSISTENCY, description, rows, [partner.heading])


def _logs(amounts: Numbers) -> Numbers:
    return np.log(np.where(amounts > 0, amounts, np.nan))


def _have_changed_places(one: Numbers, one_before: Numbers, other: Numbers, other_before: Numbers) -> bool:
    """Whether each of two columns is far closer to the other's earlier values than to its own."""
    straight = np.abs(one - one_before) + np.abs(other - other_before)
    crossed = np.abs(one - other_before) + np.abs(other - one_before)
    is_known = ~np.isnan(straight)
    return bool(
        is_known.sum() >= _LEAST_ROWS and np.median(straight[is_known]) > 4 * np.median(crossed[is_known]) + 0.05
    )
