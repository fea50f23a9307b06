"""`warehouse.duckdb`, for any DuckDB client: views over the published Parquet, and the ledger's runs and files.

It is patched as a copy and then swapped in, so no client blocks a load.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from canovix_assets.disk import sync
from canovix_assets.errors import Unavailable, disk_fault
from canovix_assets.store import catalog, meta, reference, schema, state
from canovix_assets.store.connection import bare, create_view
from canovix_assets.store.home import Home
from canovix_assets.store.release_sql import CREATE_MACROS
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import SCHEMAS, dataset_views, folder_sql

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

WAREHOUSE_FILE = "warehouse.duckdb"
#: Raised by any change to the SQL of the views, so that an existing file is written anew.
VIEWS_VERSION = "5"
_BATCH_SECONDS = 10
#: For each home that is being `batched`, the time before which the file is not written.
_not_before: dict[Home, float] = {}

_ROOT = "main.canovix_home()"
#: A client that opens the file has its temporary folder beside it, which tells the views where a copied or moved
#: home now is. One that attaches the file has not, and gets the place where it was written.
_FIND_HOME = r"""CREATE OR REPLACE MACRO main.canovix_home() AS CASE
    WHEN ends_with(current_setting('temp_directory'), 'warehouse.duckdb.tmp')
    THEN regexp_replace(regexp_replace(current_setting('temp_directory'), '[^/]*$', ''), '([*?[])', '[\1]', 'g')
    ELSE {written_in} END"""
_LAYOUT = "".join(f"CREATE SCHEMA IF NOT EXISTS {name};" for name in SCHEMAS) + (
    "CREATE TABLE IF NOT EXISTS main.canovix_revision (revision BIGINT, datasets VARCHAR)"
)


def refresh(home: Home, afresh: bool = False) -> None:
    """Bring the file up to date with the ledger. `afresh` writes it from nothing, in place of patching it."""
    if not afresh and time.monotonic() < _not_before.get(home, 0):
        return
    if afresh or not _is_up_to_date(home):
        with home.lock("warehouse"), home.scratch() as folder:
            if afresh or not _is_up_to_date(home):
                _replace(home, folder / WAREHOUSE_FILE, afresh or _has_older_views(home))
    if home in _not_before:
        _not_before[home] = time.monotonic() + _BATCH_SECONDS


@contextmanager
def batched(home: Home) -> Iterator[None]:
    """Write the file only now and then, and at the end, since each write costs more the more datasets there are."""
    _not_before[home] = time.monotonic() + _BATCH_SECONDS
    try:
        yield
    finally:
        del _not_before[home]
        refresh(home)


def _stamp(home: Home, revision: int) -> list[object]:
    """What the ledger notes of the file. A copied home, a restore or a client's own write makes it differ."""
    status = (home.path / WAREHOUSE_FILE).stat()
    return [VIEWS_VERSION, revision, str(home.path), status.st_size, status.st_mtime_ns]


def _is_up_to_date(home: Home) -> bool:
    with home.read() as ledger:
        written, revision = state.get(ledger, "warehouse"), state.revision(ledger)
    return (home.path / WAREHOUSE_FILE).exists() and written == _stamp(home, revision)


def _has_older_views(home: Home) -> bool:
    with home.read() as ledger:
        return VIEWS_VERSION not in (state.get(ledger, "warehouse") or [VIEWS_VERSION])


def _replace(home: Home, copy: Path, afresh: bool) -> None:
    """Write the file at `copy`, and move it into place. One that cannot be patched is written afresh."""
    import duckdb

    target = home.path / WAREHOUSE_FILE
    if target.exists() and not afresh:
        shutil.copyfile(target, copy)
    try:
        revision = _patch(home, copy)
    except duckdb.Error as fault:
        if afresh:
            raise disk_fault(fault, target) or Unavailable(f"{target} could not be written: {fault}") from None
        copy.unlink(missing_ok=True)
        return _replace(home, copy.with_name("afresh.duckdb"), afresh=True)
    sync(copy)
    # A client that opened the old file for writing leaves a log, which would be replayed into the new one.
    Path(f"{target}.wal").unlink(missing_ok=True)
    copy.replace(target)
    with home.write() as ledger:
        state.put(ledger, "warehouse", _stamp(home, revision))
    return None


def _patch(home: Home, file: Path) -> int:
    """Rewrite what has changed since the file was written, and return the ledger's revision that it now shows."""
    with bare(home) as warehouse, home.read() as ledger:
        # The file is a private copy until it is whole, so it needs no log.
        options = "STORAGE_VERSION 'v1.0.0', RECOVERY_MODE no_wal_writes"
        warehouse.execute(f"ATTACH {quote_text(str(file))} AS warehouse ({options}); USE warehouse; {_LAYOUT}")
        warehouse.execute(_FIND_HOME.format(written_in=folder_sql(home)))
        since, held = warehouse.execute("SELECT revision, datasets FROM main.canovix_revision").fetchone() or (-1, "")
        revisions = dict(ledger.execute(select(schema.datasets.c.id, schema.datasets.c.revision)).all())
        changed = {name for name, revision in revisions.items() if revision > since}
        dropped = {name for name in held.split() if name in changed or name not in revisions}
        _drop_datasets(warehouse, dropped)
        _add_datasets(warehouse, ledger, changed)
        if since < 0:
            warehouse.execute(CREATE_MACROS)
        if since < 0 or "siruta" in changed | dropped:
            _replace_ref_views(warehouse, ledger)
        if (state.get(ledger, "derived_revision") or 0) > since:
            _replace_meta_views(warehouse, ledger)
        revision = state.revision(ledger)
        written = f"SELECT {revision}::BIGINT AS revision, {quote_text(' '.join(revisions))} AS datasets"
        warehouse.execute(f"CREATE OR REPLACE TABLE main.canovix_revision AS {written}; CHECKPOINT warehouse")
        return revision


def _replace_meta_views(warehouse: "DuckDBPyConnection", ledger: Connection) -> None:
    for (name,) in warehouse.execute("SELECT view_name FROM duckdb_views() WHERE schema_name = 'meta'").fetchall():
        warehouse.execute(f"DROP VIEW meta.{quote_name(name)}")
    for name, view in meta.derived_views(_ROOT, catalog.read_derived(ledger)).items():
        create_view(warehouse, "meta", name, view)


def _replace_ref_views(warehouse: "DuckDBPyConnection", ledger: Connection) -> None:
    warehouse.execute("DROP VIEW IF EXISTS ref.localities")
    for name, view in reference.views(_ROOT, reference.read_siruta(ledger)).items():
        create_view(warehouse, "ref", name, view)


def _drop_datasets(warehouse: "DuckDBPyConnection", ids: set[str]) -> None:
    for dataset_id in ids:
        for name in set(SCHEMAS) - {"meta", "ref"}:
            warehouse.execute(f"DROP VIEW IF EXISTS {name}.{quote_name(dataset_id)}")
    for name in meta.LEDGER_TABLES if ids else ():
        warehouse.execute(f"DELETE FROM meta.{name} WHERE dataset_id IN ({', '.join(map(quote_text, ids))})")


def _add_datasets(warehouse: "DuckDBPyConnection", ledger: Connection, ids: set[str]) -> None:
    builds = catalog.read_derived(ledger, catalog.among(schema.derived.c.dataset_id, ids))
    for stored in catalog.read_datasets(ledger, ids):
        for name, view in dataset_views(_ROOT, stored, builds).items():
            create_view(warehouse, name, stored.id, view)
    for name in meta.LEDGER_TABLES:
        warehouse.execute(f"CREATE TABLE IF NOT EXISTS meta.{name} AS {meta.ledger_sql(ledger, name, ())}")
        warehouse.execute(f"INSERT INTO meta.{name} {meta.ledger_sql(ledger, name, ids)}")
