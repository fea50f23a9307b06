"""Which of a dataset's runs a question is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from canovix_assets.api.problems import Problem, choices, gone
from canovix_assets.api.querying.engine import Turn
from canovix_assets.api.querying.grouping import Grouping
from canovix_assets.api.querying.question import Question
from canovix_assets.api.querying.selection import Selection
from canovix_assets.api.querying.table import Source, Table, open_table
from canovix_assets.api.service import Service
from canovix_assets.store import catalog, schema
from canovix_assets.store.entries import Release, Run, StoredDataset
from canovix_assets.store.sql import quote_name
from canovix_assets.store.views import merged_columns

LINEAGE = [
    *({"name": name, "type": "text"} for name in ("_run_id", "_release", "_source_file_id", "_sheet")),
    {"name": "_row", "type": "integer"},
]


@dataclass(frozen=True)
class Rows:
    stored: StoredDataset
    runs: Sequence[Run]
    table: Table
    #: The key of which only the newest row is served, where releases overlap.
    key: Sequence[str]

    @property
    def pin(self) -> list[Any]:
        return [[run.sequence for run in self.runs], self.key]

    @property
    def repeats_itself(self) -> bool:
        """Whether its releases count the same things again, so that a sum across them means nothing."""
        stored = self.stored
        is_additive = stored.kind == "series" or (stored.kind == "append" and bool(self.key or not stored.key))
        return len(self.runs) > 1 and not is_additive

    def select(self, turn: Turn, question: Question) -> Selection:
        if not self.key:
            return Selection.of(turn, self.table, question)
        newest = f"SELECT max(_position) FROM {self.table.sql()} GROUP BY {', '.join(map(quote_name, self.key))}"
        return Selection.of(turn, self.table, question, f"_position IN ({newest})")

    def group(self, turn: Turn, question: Question, limit: int) -> tuple[list[dict[str, Any]], int]:
        grouping = Grouping.of(self.table, question, by_release=self.repeats_itself)
        return grouping.page(self.select(turn, question.without("sort")), question.offset, limit)


def open_rows(service: Service, stored: StoredDataset, question: Question) -> Rows:
    if question.pin:
        runs, key = pinned_runs(service, stored, question.pin[0]), question.pin[1]
    else:
        # Among the newest snapshot's rows alone, a filter for an earlier release would find none.
        spans = stored.kind == "snapshot" and any(name.partition("__")[0] == "_release" for name, _ in question.filters)
        runs = _asked_runs(stored, release := question.one("release") or ("all" if spans else None))
        key = stored.key if stored.kind == "append" and release is None and len(runs) > 1 else ()
    sources = [Source(run.silver, run_constants(run)) for run in runs]
    return Rows(stored, runs, open_table(service.engine, sources, [*merged_columns(runs), *LINEAGE]), key)


def run_constants(run: Run) -> dict[str, str]:
    return {"_run_id": run.id, "_release": run.release}


def find_release(stored: StoredDataset, key: str, parameter: str = "release") -> Release:
    if release := stored.find_release(key):
        return release
    known = choices(key, [release.key for release in stored.releases])
    raise Problem(404, f"The parameter `{parameter}` names {key[:100]!r}, but the releases are: {known}.", parameter)


def pinned_runs(service: Service, stored: StoredDataset, sequences: Sequence[int]) -> list[Run]:
    found = {run.sequence: run for run in (*stored.published, *stored.latest)}
    if replaced := [sequence for sequence in sequences if sequence not in found]:
        with service.home.read() as connection:
            earlier = catalog.read_runs(connection, schema.runs.c.sequence.in_(replaced))
        found |= {run.sequence: run for run in earlier if _may_still_be_read(service, stored, run)}
    if not found.keys() >= set(sequences):
        raise gone()
    return [found[sequence] for sequence in sequences]


def _may_still_be_read(service: Service, stored: StoredDataset, run: Run) -> bool:
    """A cursor must not outlive a release that was taken down, or a column that has since been withheld."""
    release = stored.find_release(run.release)
    if run.pruned or not release or not (now := release.served or release.latest):
        return False
    if now.rules == run.rules:
        return True
    before = {column.name: column.personal for column in catalog.run_config(service.home, run).columns}
    after = {column.name: column.personal for column in stored.config.columns}
    is_kept = {column["name"] for column in run.columns} <= {column["name"] for column in now.columns}
    return is_kept and all(after.get(name) == "keep" for name, personal in before.items() if personal == "keep")


def _asked_runs(stored: StoredDataset, release: str | None) -> list[Run]:
    if release in (None, "all"):
        runs = stored.published if release else stored.served
    else:
        runs = list(filter(None, [find_release(stored, str(release)).served]))
    if not runs:
        subject = stored.id if release in (None, "all") else f"The release {release} of {stored.id}"
        raise Problem(404, f"{subject} serves no rows, because no load of it has passed. Its quality page says why.")
    return runs
