"""Taking a dataset down: its tables, history, reports, the models made from it, and raw files that no other has."""

from canovix_assets.ingestion import expectations
from canovix_assets.ingestion.erasing import withdraw_models
from canovix_assets.ingestion.options import Outcome
from canovix_assets.maintenance.inventory import raw_files
from canovix_assets.maintenance.pruning import GRACE, mark_pruned, sweep_derived
from canovix_assets.steps import follow, run_steps
from canovix_assets.store import catalog, releases, schema, state, warehouse
from canovix_assets.store.home import Home


def remove(home: Home, dataset_id: str) -> tuple[list[str], list[Outcome]]:
    """Delete a dataset. Returns the models that went with it, and the steps that failed afterwards.

    The ledger forgets first, so nothing half-deleted is served. After a kill, running this again finishes it.
    """
    with home.dataset_lock(dataset_id), home.files_lock():
        with home.write() as ledger:
            # The mark lists the raw files that are still to be deleted.
            to_delete = [file.path for file in raw_files(ledger, [dataset_id])]
            to_delete += state.get(ledger, "removed", dataset_id) or []
            releases.forget_dataset(ledger, dataset_id)
            state.put(ledger, "removed", to_delete, dataset_id)
        home.delete_folders(dataset_id)
        # In a transaction, so that no load records the same bytes between the look and the deletion.
        with home.write() as ledger:
            for path in set(to_delete) - {file.path for file in raw_files(ledger)}:
                (home.path / path).unlink(missing_ok=True)
            state.put(ledger, "removed", [], dataset_id)
    models = withdraw_models(home, dataset_id)
    # Afresh, because a patched file can keep deleted rows in its free blocks.
    warehouse.refresh(home, afresh=True)
    faults = run_steps(home, dataset_id)
    # Earlier builds of the tables that span the home still hold its rows.
    with home.files_lock():
        sweep_derived(home, schema.now() - GRACE, mark_pruned(home, schema.now(), [""]))
    home.compact()
    return models, faults


def remove_release(home: Home, dataset_id: str, key: str) -> list[Outcome]:
    """Stop serving one release, and rebuild what was made from it. Its files stay archived and its runs on record."""
    with home.dataset_lock(dataset_id):
        catalog.dataset(home, dataset_id).release(key)
        with home.write() as ledger:
            releases.retire(ledger, dataset_id, key)
        expectations.update(home, dataset_id)
    warehouse.refresh(home)
    return follow(home, dataset_id)
