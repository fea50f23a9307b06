"""Tables that rebuildable steps make from published runs: immutable Parquet behind a pointer in the ledger."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from canovix_assets.disk import sync
from canovix_assets.errors import Unavailable
from canovix_assets.store import schema, state, warehouse
from canovix_assets.store.catalog import read_derived
from canovix_assets.store.entries import Derived, Part
from canovix_assets.store.files import move_in
from canovix_assets.store.home import Home


def current(home: Home, step: str, dataset_id: str = "") -> Derived | None:
    with home.read() as connection:
        found = read_derived(connection, schema.derived.c.step == step, schema.derived.c.dataset_id == dataset_id)
    return found[0] if found else None


def publish(
    home: Home,
    step: str,
    dataset_id: str,
    fingerprint: str,
    tables: Mapping[str, Sequence[Path | Part]],
    note: Mapping[str, Any] | None = None,
) -> Derived:
    """Replace what this step made before. A Path is moved into the home; a Part is kept from an earlier build."""
    new = list(dict.fromkeys(file for files in tables.values() for file in files if isinstance(file, Path)))
    for file in new:
        sync(file)
    folder = f"derived/{dataset_id or '_home'}/{step}-{secrets.token_hex(8)}"
    with home.files_lock(shared=True):
        moved = dict(zip(new, move_in(home.path, folder, new) if new else [], strict=True))
        parts = {name: [moved[f] if isinstance(f, Path) else f for f in files] for name, files in tables.items()}
        with home.write() as connection:
            if dataset_id and not connection.scalar(select(schema.datasets.c.id).filter_by(id=dataset_id)):
                raise Unavailable(f"The dataset {dataset_id!r} was removed while its {step} was being built.")
            number = _supersede(connection, step, dataset_id)
            build = Derived(number, step, dataset_id, fingerprint, dict(note or {}), parts, schema.now(), None)
            connection.execute(schema.derived.insert(), vars(build))
    warehouse.refresh(home)
    return build


def withdraw(home: Home, step: str, dataset_id: str = "") -> None:
    if current(home, step, dataset_id):
        with home.write() as connection:
            _supersede(connection, step, dataset_id)
        warehouse.refresh(home)


def _supersede(connection: Connection, step: str, dataset_id: str) -> int:
    earlier = schema.derived.update().filter_by(step=step, dataset_id=dataset_id, superseded_at=None)
    connection.execute(earlier.values(superseded_at=schema.now()))
    state.put(connection, "derived_revision", number := state.touch(connection, dataset_id))
    return number
