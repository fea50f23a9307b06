"""What is expected of every release, given the releases before it. A broken expectation warns, and fails nothing.

A load is compared with what is published at the time. Releases can arrive in any order, or be corrected or removed, so
`update` compares again each one whose predecessor has changed since.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, Self

from sqlalchemy import Connection, select

from canovix_assets.alerts.messages import told_report
from canovix_assets.alerts.outbox import record_load
from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.normalize.periods import Period, period_of_key
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.report_problems import Expectation, gate_problems, with_expectations
from canovix_assets.store import catalog, schema, state
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name
from canovix_assets.store.views import merged_columns, run_sql

log = logging.getLogger(__name__)

REPEATED_RELEASE = ProblemKind("repeated_release", "It has the same rows as the release before it, {previous}.")
MISSING_PERIODS = ProblemKind("missing_periods", "The series has no release for {periods}.")
MISSING_STRETCH = ProblemKind("missing_periods", "The series has no release from {first} to {last}.")
VANISHED_VALUES = ProblemKind("vanished_values", "{column} no longer has {values}, which the release before had.")
VANISHED_TOTAL = ProblemKind(
    "vanished_total", "It states no total of {columns}, as the release before did, so its rows could not be checked."
)

_NAMES = ("new_rows", "no_missing_period", "same_categories", "same_totals")
#: The key under which the ledger notes what each served run was last compared with.
_COMPARED = "expectations"
_MOST_LISTED_PERIODS = 3


@dataclass(frozen=True)
class Measured:
    """A run, with what its load counted."""

    run: Run
    report: Mapping[str, Any]
    categories: Mapping[str, Sequence[str]]

    @classmethod
    def of(cls, home: Home, run: Run) -> Self:
        return cls(run, catalog.report(home, run), catalog.categories(home, run))


def compared_report(
    home: Home, dataset: Dataset, this: Measured, previous: Measured | None, missing: Sequence[str]
) -> dict[str, Any]:
    """The run's report with its expectations. `missing` are the periods that the series lacks just before it."""
    outcomes = []
    vanished: dict[str, list[str]] = {}
    if previous:
        from canovix_assets.validate.gate import vanished_categories

        vanished = vanished_categories(previous.categories, this.categories)
        lost = [VANISHED_VALUES(column=name, values=values) for name, values in vanished.items()]
        outcomes += [Expectation("same_categories", problem) for problem in lost]
        if not lost:
            outcomes.append(Expectation("same_categories", None))
        outcomes.append(Expectation("same_totals", _vanished_totals(this, previous)))
    if dataset.kind is Releases.SERIES:
        outcomes.append(Expectation("no_missing_period", _missing_periods(missing)))
        if previous and this.run.silver:
            is_repeat = _have_same_rows(home, dataset, this.run, previous.run)
            outcomes.append(
                Expectation("new_rows", REPEATED_RELEASE(previous=previous.run.release) if is_repeat else None)
            )
    report = with_expectations(this.report, outcomes, replacing=_NAMES)
    report["drift"] = {**report["drift"], "vanished": vanished}
    report["compared_with"] = _comparison(previous.run if previous else None, missing)
    return report


def _comparison(previous: Run | None, missing: Sequence[str]) -> dict[str, Any]:
    return {"run_id": previous.id if previous else None, "missing_periods": list(missing)}


def _vanished_totals(this: Measured, previous: Measured) -> Problem | None:
    before = [total["column"] for total in previous.report["control_totals"]]
    lost = [name for name in dict.fromkeys(before) if name in this.report["columns"]]
    if lost and not this.report["control_totals"]:
        return VANISHED_TOTAL(columns=lost)
    return None


def _missing_periods(missing: Sequence[str]) -> Problem | None:
    if len(missing) > _MOST_LISTED_PERIODS:
        return MISSING_STRETCH(first=missing[0], last=missing[-1])
    return MISSING_PERIODS(periods=list(missing)) if missing else None


def _have_same_rows(home: Home, dataset: Dataset, run: Run, previous: Run) -> bool:
    """Whether two runs serve the same rows in any order, apart from the columns that come from their files' names."""
    from canovix_assets.store.connection import bare

    if run.rows_served != previous.rows_served:
        return False
    from_names = set()
    for column in dataset.columns:
        if column.token is not None or column.from_ in from_names:
            from_names.add(column.name)
    columns = [column for column in merged_columns([previous, run]) if column["name"] not in from_names]
    if not columns or not all(path.exists() for path in home.paths(previous.silver)):
        return False
    names = ", ".join(quote_name(column["name"]) for column in columns)
    digests = [f"(SELECT sum(hash({names})) FROM ({run_sql(home, each, columns)}))" for each in (run, previous)]
    with bare(home) as connection:
        [(is_same,)] = connection.execute(f"SELECT {' = '.join(digests)}").fetchall()
    return bool(is_same)


def missing_periods(keys: Iterable[str]) -> dict[str, list[str]]:
    """For each release that follows a gap in a regular series of months, quarters or years, the keys that it lacks."""
    periods = {key: period for key in keys if (period := period_of_key(key))}
    # Each key's first month, counted from the year 0, by the number of months that it covers.
    starts: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for key, period in periods.items():
        if period.days >= 28:
            starts[_month(period.last) - _month(period.first) + 1][_month(period.first)] = key
    gaps = {}
    for length, key_at in starts.items():
        neighbours = list(pairwise(sorted(key_at)))
        step = _usual_step([later - earlier for earlier, later in neighbours])
        for earlier, later in neighbours:
            if step and (later - earlier) % step == 0:
                lacking = [_period(start, length) for start in range(earlier + step, later, step)]
                # A publisher may name March's release "first quarter", and December's by its year.
                ends = {period.last for period in periods.values()} if lacking else set()
                if keys_lacking := [period.key for period in lacking if period.last not in ends]:
                    gaps[key_at[later]] = keys_lacking
    return gaps


def _usual_step(steps: list[int]) -> int | None:
    """The months from one release to the next, if at least half of the steps are that long."""
    for step, times in Counter(sorted(steps)).most_common(1):
        if 2 * times >= len(steps):
            return step
    return None


def _month(day: date) -> int:
    return day.year * 12 + day.month - 1


def _period(start: int, months: int) -> Period:
    first, after = (date(month // 12, month % 12 + 1, 1) for month in (start, start + months))
    return Period(first, after - timedelta(days=1))


def update(home: Home, dataset_id: str) -> None:
    """Compare again each published release whose predecessor, or whose gap, is not the one that its load saw."""
    with home.lock(f"expectations.{dataset_id}"):
        stored = catalog.find_dataset(home, dataset_id)
        if stored and stored.kind != Releases.SINGLE:
            _compare_again(home, stored)


def _compare_again(home: Home, stored: StoredDataset) -> None:
    dataset_id = stored.id
    gaps = missing_periods(run.release for run in stored.published) if stored.kind == Releases.SERIES else {}
    with home.read() as ledger:
        compared = state.get(ledger, _COMPARED, dataset_id) or {}
    wanted, previous = {}, None
    for run in stored.published:
        before, missing = None if run.partial else previous, gaps.get(run.release, [])
        wanted[run.id] = _comparison(before, missing)
        if compared.get(run.id) != wanted[run.id]:
            this = Measured.of(home, run)
            # A report of format 1 has no problems to add to. Its release is compared when it is next loaded.
            if this.report.get("compared_with", wanted[run.id]) != wanted[run.id]:
                log.info("%s %s: comparing again, since the releases before it changed", dataset_id, run.release)
                earlier = Measured.of(home, before) if before else None
                _replace_report(home, stored.config, run, compared_report(home, stored.config, this, earlier, missing))
        if not run.partial:
            previous = run
    if wanted != compared:
        with home.write() as ledger:
            state.put(ledger, _COMPARED, wanted, dataset_id)


def _replace_report(home: Home, dataset: Dataset, run: Run, report: dict[str, Any]) -> None:
    with home.write() as ledger:
        ledger.execute(schema.run_details.update().filter_by(run_id=run.id), {"report": report})
        state.touch(ledger, dataset.id)
        # The release's alert may be about a newer load that failed, and that one stands.
        if ledger.scalar(select(schema.releases.c.latest_run_id).filter_by(served_run_id=run.id)) == run.id:
            record_alert(ledger, dataset, run, report)


def record_alert(ledger: Connection, dataset: Dataset, run: Run, report: Mapping[str, Any]) -> None:
    """Queue the alert that a run's report calls for, if any. It quotes cells only if the dataset serves them all."""
    serves_every_cell = not dataset.columns or dataset.is_model
    if run.status == "refused":
        refusal = gate_problems(report)[0].worded(private=serves_every_cell)
        record_load(ledger, dataset.id, run.release, run.id, None, refusal, run.origin)
    else:
        shown = report if serves_every_cell else told_report(report)
        record_load(ledger, dataset.id, run.release, run.id, shown, None, run.origin)
