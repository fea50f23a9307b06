"""Which of a dataset's runs a query is about, and its rows and history as tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.history import reading
from canovix_assets.history.timeline import has_history
from canovix_assets.querying.engine import Engine, Session
from canovix_assets.querying.errors import Expired, NotFound, NotReady, expired_cursor, nearest_choices
from canovix_assets.querying.grouping import Group, Grouping
from canovix_assets.querying.query import CITED, Query
from canovix_assets.querying.selection import RowSelection
from canovix_assets.querying.tables import PartGroup, ServedTable, materialise, open_table
from canovix_assets.release_keys import release_order
from canovix_assets.store import catalog, schema, state
from canovix_assets.store.citations import find_citation
from canovix_assets.store.entries import Release, Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name
from canovix_assets.store.views import merged_columns

LINEAGE = [
    *({"name": name, "type": "text"} for name in ("_run_id", "_release", "_source_file_id", "_sheet")),
    {"name": "_row", "type": "integer"},
]
_EDITION_LETTERS = 10


@dataclass(frozen=True)
class DatasetRows:
    """The rows of some of a dataset's runs, oldest release first."""

    stored: StoredDataset
    runs: Sequence[Run]
    table: ServedTable
    #: Where releases overlap, the key of which only the newest row is served.
    key: Sequence[str]
    #: Whether a citation chose the runs.
    is_cited: bool = False

    @property
    def pin(self) -> list[Any]:
        """The `pin` with which a later query reads these same rows."""
        return [[run.sequence for run in self.runs], self.key]

    @property
    def releases_overlap(self) -> bool:
        """Whether its releases count the same things again, so that a sum across them means nothing."""
        if len(self.runs) == 1 or self.stored.kind == "series":
            return False
        if self.stored.kind == "append":
            return bool(self.stored.key) and not self.key
        return True

    def select(self, session: Session, query: Query) -> RowSelection:
        if not self.key:
            return RowSelection.of(session, self.table, query)
        newest = f"SELECT max(_position) FROM {self.table.sql()} GROUP BY {', '.join(map(quote_name, self.key))}"
        return RowSelection.of(session, self.table, query, f"_position IN ({newest})")

    def group(self, session: Session, query: Query, limit: int) -> tuple[list[Group], int]:
        """A page of groups, and how many there are. Releases that overlap are kept apart."""
        grouping = Grouping.of(self.table, query, by_release=self.releases_overlap)
        return grouping.page(self.select(session, query.without("sort")), query.offset, limit)


def open_rows(engine: Engine, stored: StoredDataset, query: Query) -> DatasetRows:
    """The runs that the query's pin names, or else its citation or `release`, or else those that `silver` serves."""
    if query.pin:
        sequences, key = query.pin
        return rows_of_runs(engine, stored, pinned_runs(engine.home, stored, sequences), key)
    if cited := _cited_rows(engine, stored, query):
        return cited
    release = query.one("release")
    filters_release = any(name.partition("__")[0] == "_release" for name, _ in query.filters)
    if release is None and stored.kind == "snapshot" and filters_release:
        # Among the newest snapshot's rows alone, a filter for an earlier release would find none.
        release = "all"
    runs = _runs_of_release(stored, release)
    is_merged = stored.kind == "append" and release is None and len(runs) > 1
    return rows_of_runs(engine, stored, runs, stored.key if is_merged else ())


def _cited_rows(engine: Engine, stored: StoredDataset, query: Query) -> DatasetRows | None:
    """The rows of the query's citation, or of the one release in it that the query names."""
    citation_id, release = query.one(CITED), query.one("release")
    if citation_id is None:
        return None
    citation = find_citation(engine.home, stored.id, citation_id)
    if citation is None:
        return _rows_of_edition(engine, stored, citation_id, release)
    runs, key = catalog.runs_by_id(engine.home, citation.run_ids), citation.key
    is_whole = len(runs) == len(citation.run_ids)
    if release not in (None, "all"):
        runs, key = [run for run in runs if run.release == release], []
    servable = [part for run in runs if (part := _cached_servable_part(engine, stored, run))]
    names = {column["name"] for column in merged_columns(servable)}
    if not is_whole or len(servable) < len(runs) or (runs and not (names and names >= set(key))):
        raise Expired(
            "The cited figures have been withdrawn: their release was removed, or a column is now withheld.", CITED
        )
    if not runs:
        raise NotFound("The citation does not hold the release {release}.", "release", release=release)
    return replace(rows_of_runs(engine, stored, servable, key), is_cited=True)


def _cached_servable_part(engine: Engine, stored: StoredDataset, run: Run) -> Run | None:
    if run in stored.published:
        return run
    with engine.home.read() as ledger:
        revision = state.revision(ledger)
    return engine.cached(("servable part", run.id, revision), lambda: servable_part(engine.home, stored, run))


def _rows_of_edition(engine: Engine, stored: StoredDataset, edition: str, release: str | None) -> DatasetRows | None:
    """Links that Canovix 0.2 made name a release and the start of its run's identity, and did not keep that run.

    None if the run is gone. The caller then shows the release as it is now, which the page says.
    """
    if len(edition) != _EDITION_LETTERS or release is None:
        raise NotFound("The parameter `{parameter}` names no citation of this dataset.", CITED)
    for run in reversed(catalog.runs(engine.home, stored.id)):
        is_named = run.release == release and run.status == "published" and run.identity.startswith(edition)
        if is_named and may_still_be_served(engine.home, stored, run):
            return replace(rows_of_runs(engine, stored, [run]), is_cited=True)
    return None


def rows_of_runs(engine: Engine, stored: StoredDataset, runs: Sequence[Run], key: Sequence[str] = ()) -> DatasetRows:
    groups = [PartGroup(run.silver, run_constants(run)) for run in runs]
    return DatasetRows(stored, runs, open_table(engine, groups, [*merged_columns(runs), *LINEAGE]), key)


def run_constants(run: Run) -> dict[str, str]:
    """The lineage that a run's rows share, and that its parts therefore do not store."""
    return {"_run_id": run.id, "_release": run.release}


def find_release(stored: StoredDataset, key: str, parameter: str = "release") -> Release:
    if release := stored.find_release(key):
        return release
    raise NotFound(
        "The parameter `{parameter}` names {name!r}, but the releases are: {known}.",
        parameter,
        name=key,
        known=nearest_choices(key, [release.key for release in stored.releases]),
    )


def _runs_of_release(stored: StoredDataset, release: str | None) -> list[Run]:
    if release is not None and release != "all":
        if run := find_release(stored, release).served:
            return [run]
        raise NotFound(
            "The release {release} of {dataset} serves no rows, because no load of it has passed. "
            "Its quality page says why.",
            release=release,
            dataset=stored.id,
        )
    if not stored.published:
        raise NotFound(
            "{dataset} serves no rows, because no load of it has passed. Its quality page says why.", dataset=stored.id
        )
    return stored.published if release == "all" else stored.served


def pinned_runs(home: Home, stored: StoredDataset, sequences: Sequence[int]) -> list[Run]:
    """The runs with these sequence numbers, including replaced ones that may still be shown."""
    found = {run.sequence: run for run in (*stored.published, *stored.latest)}
    replaced = [sequence for sequence in sequences if sequence not in found]
    if replaced:
        with home.read() as ledger:
            earlier = catalog.read_runs(ledger, schema.runs.c.sequence.in_(replaced))
        found |= {run.sequence: run for run in earlier if may_still_be_served(home, stored, run)}
    if not found.keys() >= set(sequences):
        raise expired_cursor()
    return [found[sequence] for sequence in sequences]


def may_still_be_served(home: Home, stored: StoredDataset, run: Run) -> bool:
    """Whether a replaced run may be read whole."""
    return servable_part(home, stored, run) == run


def servable_part(home: Home, stored: StoredDataset, run: Run) -> Run | None:
    """A replaced run without the columns that are withheld now. None once it is pruned or its release is removed."""
    if run.pruned or run.dataset_id != stored.id:
        return None
    withheld = _withheld_columns(home, stored, run)
    if withheld is None or (stored.is_model and _reads_withheld_data(home, run)):
        return None
    return replace(run, columns=[column for column in run.columns if column["name"] not in withheld])


def _withheld_columns(home: Home, stored: StoredDataset, run: Run) -> set[str] | None:
    """The run's columns that the dataset has stopped serving, or has started to mask. None if its release is gone."""
    release = stored.find_release(run.release)
    current = (release.served or release.latest) if release else None
    if current is None:
        return None
    if current.rules == run.rules or (stored.is_model and not run.file_ids):
        return set()
    in_clear = {column.name for column in catalog.run_config(home, run).columns if column.personal == "keep"}
    still_in_clear = {column.name for column in stored.config.columns if column.personal == "keep"}
    withheld = in_clear - still_in_clear
    names = {column["name"] for column in current.columns}
    headers = {column["source"] for column in current.columns if column["source"]}
    # A column that has only been renamed is still served.
    return withheld | {
        each["name"] for each in run.columns if each["name"] not in names and each["source"] not in headers
    }


def _reads_withheld_data(home: Home, build: Run) -> bool:
    """Whether a model's build may hold values from a release that is removed, or from a column that is withheld."""
    read = catalog.upstream_runs(home, build)
    queries = [catalog.run_config(home, run).source.sql or "" for run in (build, *read) if not run.file_ids]
    inputs = {stored.id: stored for stored in catalog.datasets(home, {run.dataset_id for run in read})}
    recorded = {run_id for run_ids in catalog.inputs(home, build).get("read", {}).values() for run_id in run_ids}
    if not recorded <= {run.id for run in read}:
        return True
    for run in read:
        withheld = _withheld_columns(home, inputs[run.dataset_id], run) if run.dataset_id in inputs else None
        if withheld is None or any(may_read_column(sql, name) for sql in queries for name in withheld):
            return True
    return False


def may_read_column(sql: str, name: str) -> bool:
    """Whether a query names the column, or has a way to select columns without naming them."""
    text = re.sub(r"count\(\s*\*\s*\)", "", sql.lower())
    is_unnamed = re.search(
        r"(select|distinct|[,.(])\s*\*|columns\s*\(|#\d|(^|\(|all|union)\s*(from|pivot|unpivot)\b", text
    )
    return bool(is_unnamed) or name in re.findall(r"\w+", text)


def open_history(session: Session, stored: StoredDataset, query: Query, of_changes: bool) -> tuple[ServedTable, int]:
    """The dataset's changes or its records, and the version of its history, which a later query can pin."""
    if not (has_history(stored) and stored.published):
        raise NotFound(
            "{dataset} has no history. That takes a `key`, `releases: snapshot` and a published load.",
            dataset=stored.id,
        )
    found = _read_history(session.engine.home, stored, query, of_changes)
    if not found.parts:
        return materialise(session, found.sql, found.columns, found.order), found.version
    table = open_table(session.engine, [PartGroup(found.parts)], found.columns)
    return replace(table, order=found.order, releases=tuple(each.key for each in stored.releases)), found.version


def _read_history(home: Home, stored: StoredDataset, query: Query, of_changes: bool) -> reading.Answer:
    as_of = query.one("as_of")
    if as_of is not None:
        find_release(stored, as_of, "as_of")
    named = {*query.every("release"), *query.every("_release")} - {"all"}
    try:
        if of_changes:
            return reading.changes(home, stored.id, query.pin, max(named, key=release_order, default=None))
        return reading.records(home, stored.id, as_of, query.pin)
    except reading.PastKept as fault:
        if query.pin:
            raise expired_cursor() from None
        raise Expired("{reason}", "as_of", reason=[str(fault)]) from None
    except ConfigError as fault:
        raise NotFound("{reason}", "as_of", reason=[str(fault)]) from None
    except Unavailable as fault:
        raise NotReady("{reason}", reason=[str(fault)]) from None
