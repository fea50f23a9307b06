"""Reading the ledger: datasets, their releases, runs, reports and source files.

A function named `read_…` takes a connection, so that several can see one moment. The others take the home.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, select, true

from canovix_assets.counts import REPORT_COUNTS
from canovix_assets.errors import ConfigError
from canovix_assets.release_keys import release_order
from canovix_assets.store import schema
from canovix_assets.store.entries import Derived, Part, Release, Run, SourceFile, StoredDataset, stored_config
from canovix_assets.store.home import Home

if TYPE_CHECKING:
    from canovix_assets.config.dataset import Dataset


def among(column: ColumnElement[str], wanted: Collection[str] | None) -> ColumnElement[bool]:
    """Selects the wanted values, or all for None."""
    return true() if wanted is None else column.in_(list(wanted))


def read_runs(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Run]:
    """The runs that meet the conditions, in the order they were committed."""
    rows = connection.execute(select(schema.runs).where(*conditions).order_by(schema.runs.c.sequence).limit(limit))
    names = list(rows.keys())
    found = []
    for row in rows:
        fields = dict(zip(names, row, strict=True))
        fields["silver"], fields["quarantine"] = as_parts(fields["silver"]), as_parts(fields["quarantine"])
        found.append(Run(**fields))
    return found


def as_parts(stored: Sequence[Sequence[Any]]) -> list[Part]:
    return [Part(*part) for part in stored]


def read_releases(
    connection: Connection, ids: Collection[str] | None, keys: Collection[str] | None = None
) -> defaultdict[str, list[Release]]:
    """The releases of these datasets, by dataset and oldest first, each with its served and its latest run."""
    runs, releases = schema.runs.c, schema.releases.c
    wanted_runs = runs.superseded_at.is_(None), among(runs.dataset_id, ids), among(runs.release, keys)
    current = {run.id: run for run in read_runs(connection, *wanted_runs)}
    rows = connection.execute(select(schema.releases).where(among(releases.dataset_id, ids), among(releases.key, keys)))
    found = defaultdict(list)
    for row in sorted(rows, key=lambda row: release_order(row.key)):
        served, latest = current.get(row.served_run_id), current.get(row.latest_run_id)
        origin = row.licence, row.publisher, row.package
        found[row.dataset_id].append(Release(row.key, row.file_ids, *origin, row.archived_at, served, latest))
    return found


def read_datasets(connection: Connection, ids: Collection[str] | None = None) -> list[StoredDataset]:
    releases = read_releases(connection, ids)
    found = connection.execute(select(schema.datasets).where(among(schema.datasets.c.id, ids)))
    return [StoredDataset(**row._asdict(), releases=releases[row.id]) for row in sorted(found, key=lambda row: row.id)]


def read_served_rules(connection: Connection, dataset_id: str) -> dict[str, str]:
    """For each published release, the fingerprint of the rules that it was loaded under."""
    releases = schema.releases.c
    query = select(releases.key, schema.runs.c.rules).join(schema.runs, schema.runs.c.id == releases.served_run_id)
    return dict(connection.execute(query.where(releases.dataset_id == dataset_id)).all())


def read_derived(connection: Connection, *conditions: ColumnElement[bool], current: bool = True) -> list[Derived]:
    query = select(schema.derived).where(*conditions, schema.derived.c.superseded_at.is_(None) if current else true())
    return [
        Derived(**{**row._asdict(), "tables": {name: as_parts(parts) for name, parts in row.tables.items()}})
        for row in connection.execute(query.order_by(schema.derived.c.sequence))
    ]


def datasets(home: Home, ids: Collection[str] | None = None) -> list[StoredDataset]:
    with home.read() as connection:
        return read_datasets(connection, ids)


def find_dataset(home: Home, dataset_id: str) -> StoredDataset | None:
    return next(iter(datasets(home, [dataset_id])), None)


def dataset(home: Home, dataset_id: str) -> StoredDataset:
    """The stored dataset, or a ConfigError that names the nearest ones."""
    if found := find_dataset(home, dataset_id):
        return found
    import difflib

    with home.read() as connection:
        nearest = difflib.get_close_matches(dataset_id, connection.scalars(select(schema.datasets.c.id)).all(), 8, 0)
    choices = f" The nearest that are loaded: {', '.join(nearest)}." if nearest else ""
    raise ConfigError(f"No dataset {dataset_id!r} is loaded in {home.path}; `canovix ingest` loads one.{choices}")


def model_ids(home: Home) -> list[str]:
    """The ids of the stored datasets that are models, without reading any run."""
    with home.read() as connection:
        rows = connection.execute(select(schema.datasets.c.id, schema.datasets.c.settings))
        return sorted(row.id for row in rows if "sql" in row.settings["source"])


def release_keys(home: Home, dataset_id: str) -> list[str]:
    """The keys of a dataset's archived releases, oldest first."""
    with home.read() as connection:
        keys = connection.scalars(select(schema.releases.c.key).filter_by(dataset_id=dataset_id))
        return sorted(keys, key=release_order)


def find_release(home: Home, dataset_id: str, key: str) -> Release | None:
    """One release, without reading the dataset's others."""
    with home.read() as connection:
        return next(iter(read_releases(connection, [dataset_id], [key])[dataset_id]), None)


def last_complete_run(home: Home, dataset_id: str, key: str) -> Run | None:
    """The release's last published run that was not marked as partial."""
    run = schema.runs.c
    wanted = run.dataset_id == dataset_id, run.release == key, run.status == "published", run.partial.is_(False)
    with home.read() as connection:
        return next(reversed(read_runs(connection, *wanted)), None)


def removed(home: Home) -> set[str]:
    """Datasets that were taken down. Their configs may remain, but only a person's own ingest loads one again."""
    with home.read() as connection:
        return set(connection.scalars(select(schema.state.c.dataset_id).filter_by(key="removed")))


def runs(home: Home, dataset_id: str) -> list[Run]:
    with home.read() as connection:
        return read_runs(connection, schema.runs.c.dataset_id == dataset_id)


def runs_by_id(home: Home, ids: Sequence[str]) -> list[Run]:
    """The runs with these ids, in the order asked. Unknown ids are left out."""
    with home.read() as connection:
        found = {run.id: run for run in read_runs(connection, among(schema.runs.c.id, ids))}
    return [found[run_id] for run_id in ids if run_id in found]


def runs_after(home: Home, sequence: int, limit: int = 100) -> list[Run]:
    """The feed of finished runs. The last one's `sequence` is the next cursor."""
    with home.read() as connection:
        return read_runs(connection, schema.runs.c.sequence > sequence, limit=limit)


def read_source_files(connection: Connection, *conditions: ColumnElement[bool]) -> list[SourceFile]:
    return [SourceFile(*row) for row in connection.execute(select(schema.source_files).where(*conditions))]


def source_files(home: Home, ids: Sequence[str]) -> list[SourceFile]:
    with home.read() as connection:
        found = {file.id: file for file in read_source_files(connection, among(schema.source_files.c.id, ids))}
    return [found[file_id] for file_id in ids if file_id in found]


def _detail(home: Home, run: Run, name: str) -> dict[str, Any]:
    with home.read() as connection:
        detail = connection.scalar(select(schema.run_details.c[name]).where(schema.run_details.c.run_id == run.id))
    if detail is None:
        raise ConfigError(f"The dataset {run.dataset_id!r} has just been removed.")
    return dict(detail)


def report(home: Home, run: Run) -> dict[str, Any]:
    return _detail(home, run, "report")


def readings(home: Home, run: Run) -> dict[str, Any]:
    """How each of the run's files was read, by file id."""
    return _detail(home, run, "readings")


def categories(home: Home, run: Run) -> dict[str, list[str]]:
    """The values of each text column that has few."""
    return _detail(home, run, "categories")


def inputs(home: Home, run: Run) -> dict[str, Any]:
    """What the run read besides its files: label files, looked-up runs, and a model's tables."""
    return _detail(home, run, "inputs")


def upstream_runs(home: Home, run: Run) -> list[Run]:
    """The runs that a model's build read, and then those that they read in turn. Empty for a load of files.

    They give a model its sources and caveats, and show whether it may hold withheld data.
    """
    found: dict[str, Run] = {}
    waiting = [run]
    while waiting:
        by_table = inputs(home, waiting.pop(0)).get("read", {})
        for read in runs_by_id(home, [run_id for run_ids in by_table.values() for run_id in run_ids]):
            if read.id not in found:
                found[read.id] = read
                if not read.file_ids:
                    waiting.append(read)
    return list(found.values())


def run_config(home: Home, run: Run) -> "Dataset":
    """The config that a run was loaded under."""
    settings = _detail(home, run, "settings")
    with home.read() as connection:
        file = connection.scalar(select(schema.datasets.c.config_file).filter_by(id=run.dataset_id))
    return stored_config(settings, file or "")


def unmeasured_report(reasons: Sequence[str] = ()) -> dict[str, Any]:
    """The report of a dataset that serves nothing, or of a load that was refused for these reasons."""
    counts = dict.fromkeys(REPORT_COUNTS)
    gate = {"passed": False if reasons else None, "reasons": list(reasons)}
    findings: dict[str, Any] = {"columns": {}, "reasons": {}, "control_totals": [], "warnings": [], "files": []}
    return {"measured": False, **counts, **findings, "gate": gate, "ingestion": None}


def served_report(home: Home, dataset_id: str, release: str | None = None) -> dict[str, Any]:
    """The report of the newest served load, or of one release's."""
    stored = find_dataset(home, dataset_id)
    run = stored and stored.served_run(release)
    return report(home, run) if run else unmeasured_report()
