"""Taking a dataset down: its tables, history, reports and the raw files that no other dataset has."""

import shutil

from sqlalchemy import Connection

from canovix_assets.ingestion.options import Outcome
from canovix_assets.maintenance.holdings import raw_holdings
from canovix_assets.maintenance.pruning import GRACE, let_go, sweep_derived
from canovix_assets.steps import follow
from canovix_assets.store import catalog, releases, schema, state, warehouse
from canovix_assets.store.home import Home


def remove(home: Home, dataset_id: str) -> list[Outcome]:
    """The ledger forgets first, so nothing half-deleted is served. After a kill, running this again finishes it."""
    with home.dataset_lock(dataset_id), home.files_lock():
        with home.write() as ledger:
            _forget(ledger, dataset_id)
        # Afresh, because a patched file can keep deleted rows in its free blocks.
        warehouse.refresh(home, afresh=True)
        for folder in ("runs", "derived", "work"):
            shutil.rmtree(home.path / folder / dataset_id, ignore_errors=True)
        # In a transaction, so that no load records the same bytes between the look and the deletion.
        with home.write() as ledger:
            for path in set(state.get(ledger, "removed", dataset_id)) - {held.path for held in raw_holdings(ledger)}:
                (home.path / path).unlink(missing_ok=True)
            state.put(ledger, "removed", [], dataset_id)
    faults = follow(home, dataset_id)
    # Earlier builds of the tables that span the home still hold its rows.
    with home.files_lock():
        sweep_derived(home, schema.now() - GRACE, let_go(home, schema.now(), [""]))
    return faults


def _forget(ledger: Connection, dataset_id: str) -> None:
    raw_files = [holding.path for holding in raw_holdings(ledger, [dataset_id])]
    raw_files += state.get(ledger, "removed", dataset_id) or []
    if ledger.dialect.name == "sqlite":
        ledger.exec_driver_sql("PRAGMA secure_delete = ON")
    ledger.execute(schema.datasets.delete().filter_by(id=dataset_id))
    for table in schema.metadata.sorted_tables:
        if "dataset_id" in table.c:
            ledger.execute(table.delete().filter_by(dataset_id=dataset_id))
    state.put(ledger, "removed", raw_files, dataset_id)
    state.put(ledger, "derived_revision", state.next_number(ledger))


def remove_release(home: Home, dataset_id: str, key: str) -> list[Outcome]:
    """Stop serving one release. Its files stay archived and its runs on record."""
    with home.dataset_lock(dataset_id):
        catalog.dataset(home, dataset_id).release(key)
        with home.write() as ledger:
            releases.retire(ledger, dataset_id, key)
    warehouse.refresh(home)
    return follow(home, dataset_id)
