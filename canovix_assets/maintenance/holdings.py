"""The files that the ledger points at, which is all that a home needs besides the ledger."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select

from canovix_assets.store import catalog, schema
from canovix_assets.store.home import raw_name


class Holding(NamedTuple):
    #: Relative to the home.
    path: str
    checksum: str
    dataset_id: str
    #: What the file is, for a person.
    role: str


def raw_holdings(ledger: Connection, ids: Collection[str] | None = None) -> list[Holding]:
    files = catalog.read_source_files(ledger, catalog.among(schema.source_files.c.dataset_id, ids))
    named = {(file.checksum, file.dataset_id, f"the archived file {file.name}") for file in files}
    details = schema.run_details.c
    for row in ledger.execute(select(details.dataset_id, details.inputs).where(catalog.among(details.dataset_id, ids))):
        named |= {(checksum, row.dataset_id, f"the label file {n}") for n, checksum in row.inputs["files"].items()}
    return [Holding(raw_name(checksum), checksum, dataset_id, role) for checksum, dataset_id, role in sorted(named)]


def run_holdings(ledger: Connection, ids: Collection[str] | None = None) -> list[Holding]:
    runs = catalog.read_runs(ledger, catalog.among(schema.runs.c.dataset_id, ids), schema.runs.c.pruned.is_(False))
    return [
        Holding(part.path, part.checksum, run.dataset_id, f"the {table} of release {run.release}, run {run.id}")
        for run in runs
        for table, parts in (("rows", run.silver), ("quarantine", run.quarantine))
        for part in parts
    ]


def derived_holdings(ledger: Connection, ids: Collection[str] | None = None) -> list[Holding]:
    builds = catalog.read_derived(ledger, catalog.among(schema.derived.c.dataset_id, ids), current=False)
    return [
        Holding(part.path, part.checksum, build.dataset_id, f"the table {table} of the {build.step} step")
        for build in builds
        for table, parts in build.tables.items()
        for part in parts
    ]


def holdings(ledger: Connection, ids: Collection[str] | None = None) -> list[Holding]:
    return [*raw_holdings(ledger, ids), *run_holdings(ledger, ids), *derived_holdings(ledger, ids)]
