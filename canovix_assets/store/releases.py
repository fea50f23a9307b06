"""Moving a release's pointers: to its newest files, to the run that it serves, and to its latest run."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from canovix_assets.store import schema, state
from canovix_assets.store.entries import Run


def set_files(
    connection: Connection, dataset_id: str, key: str, file_ids: list[str], origin: Mapping[str, str | None]
) -> None:
    """Record a release's newest edition. `origin` is its licence, publisher and package."""
    this = {"dataset_id": dataset_id, "key": key}
    values = {"file_ids": file_ids, **origin}
    old = connection.execute(select(schema.releases).filter_by(**this)).mappings().first()
    if old and all(old[name] == value for name, value in values.items()):
        return
    change = schema.releases.update().filter_by(**this) if old else schema.releases.insert().values(this)
    connection.execute(change.values({**values, "archived_at": schema.now()}))
    state.touch(connection, dataset_id)


def add_run(connection: Connection, run: Run, details: Mapping[str, Any]) -> None:
    """Make a run its release's latest and, if it is published, the served one."""
    connection.execute(schema.runs.insert(), vars(run))
    connection.execute(schema.run_details.insert(), {"run_id": run.id, "dataset_id": run.dataset_id, **details})
    pointers = {"latest_run_id": run.id} | ({"served_run_id": run.id} if run.status == "published" else {})
    this = {"dataset_id": run.dataset_id, "key": run.release}
    connection.execute(schema.releases.update().filter_by(**this), pointers)
    served = connection.scalar(select(schema.releases.c.served_run_id).filter_by(**this))
    _supersede(connection, run.dataset_id, run.release, kept=[run.id, served or run.id])


def retire(connection: Connection, dataset_id: str, key: str) -> None:
    """Stop serving a release. Its runs stay on record."""
    connection.execute(schema.releases.delete().filter_by(dataset_id=dataset_id, key=key))
    _supersede(connection, dataset_id, key, kept=[])
    state.touch(connection, dataset_id)


def unpublish(connection: Connection, dataset_id: str) -> None:
    """Stop serving every release. They stay archived, to be loaded again."""
    pointers = {"served_run_id": None, "latest_run_id": None}
    connection.execute(schema.releases.update().filter_by(dataset_id=dataset_id), pointers)
    current = schema.runs.update().filter_by(dataset_id=dataset_id, superseded_at=None)
    connection.execute(current.values(superseded_at=schema.now()))


def _supersede(connection: Connection, dataset_id: str, key: str, kept: list[str]) -> None:
    current = schema.runs.update().filter_by(dataset_id=dataset_id, release=key, superseded_at=None)
    connection.execute(current.where(schema.runs.c.id.not_in(kept)).values(superseded_at=schema.now()))


def forget_dataset(connection: Connection, dataset_id: str) -> None:
    """Delete every row that the ledger has of a dataset."""
    # A source file's record can go only after its dataset's.
    connection.execute(schema.datasets.delete().filter_by(id=dataset_id))
    for table in schema.metadata.sorted_tables:
        if "dataset_id" in table.c:
            connection.execute(table.delete().filter_by(dataset_id=dataset_id))
    state.put(connection, "derived_revision", state.next_number(connection))
