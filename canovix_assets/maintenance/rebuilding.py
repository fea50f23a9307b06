"""Making a dataset's tables again from the raw archive and the ledger, with no source and no config file."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from canovix_assets.counts import RUN_COUNTS
from canovix_assets.digests import checksum_of
from canovix_assets.errors import CanovixError, Unavailable
from canovix_assets.ingestion.conventions import assumed
from canovix_assets.ingestion.dependencies import upstream_first
from canovix_assets.ingestion.editions import archived_edition
from canovix_assets.ingestion.ingest import reload_all
from canovix_assets.ingestion.loading import LoadPlan, attempt_load, discard
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.rules import Rules
from canovix_assets.maintenance.inventory import StoredFile
from canovix_assets.maintenance.pruning import mark_pruned
from canovix_assets.steps import run_steps
from canovix_assets.store import catalog, schema, state, warehouse
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home


def rebuild_all(home: Home, ids: Sequence[str] | None, options: Options) -> Iterator[Outcome]:
    datasets = [catalog.dataset(home, name) for name in ids] if ids else catalog.datasets(home)
    for dataset in upstream_first([stored.config for stored in datasets]):
        try:
            yield from rebuild(home, dataset.id, options)
        except (CanovixError, OSError) as fault:
            yield Outcome.of_fault(dataset.id, None, fault)
    # Only now, because a step that spans the home reads every dataset.
    with warehouse.batched(home):
        faults = [fault for stored in datasets for fault in run_steps(home, stored.id, force=True)]
    yield from faults
    # What was already superseded is not rebuilt, and may be damaged too.
    with home.files_lock():
        mark_pruned(home, schema.now(), ["", *ids] if ids else None)
    warehouse.refresh(home, afresh=True)


def rebuild(home: Home, dataset_id: str, options: Options) -> list[Outcome]:
    """Runs keep their ids. Where the rules have moved on since (an upgrade, a newer lookup), new runs replace them."""
    with home.dataset_lock(dataset_id):
        stored = catalog.dataset(home, dataset_id)
        if stored.is_model:
            return _rebuild_model(home, stored, options)
        for run in stored.published:
            with _rules_of(home, stored, run) as rules:
                if not _redo(rules, stored, run, options):
                    options.note(f"{dataset_id}: the rules have changed since it was loaded, so these are new runs.")
                    return [one for one in reload_all(rules, stored, options) if not _failed_before(one.run, stored)]
        for run in stored.quarantined:
            if run.status == "failed":
                with _rules_of(home, stored, run) as rules:
                    _redo(rules, stored, run, options)
    return [Outcome(dataset_id, run.release, "published", run) for run in stored.published]


def _rebuild_model(home: Home, stored: StoredDataset, options: Options) -> list[Outcome]:
    """Run the query again. A build whose inputs have changed since cannot be made again, only replaced."""
    for run in stored.quarantined:
        if run.status == "failed":
            _redo(Rules.of(home, catalog.run_config(home, run)), stored, run, options)
    served = stored.served_run()
    if served is None:
        return []
    rules = Rules.of(home, stored.config)
    if _redo(rules, stored, served, options):
        return [Outcome(stored.id, served.release, "published", served)]
    is_whole = not any(StoredFile(part.path, part.checksum, "", "").damage_in(home.path) for part in served.silver)
    if stored.status == "failed" and is_whole:
        options.note(f"{stored.id}: its inputs have changed and fail its gate, so its last good build is kept.")
        return []
    options.note(f"{stored.id}: its inputs or the rules have changed since it was built, so this is a new run.")
    return reload_all(rules, stored, options)


def _failed_before(run: Run | None, stored: StoredDataset) -> bool:
    """Files that were not served, and still cannot be, are no fault of the rebuild."""
    if run is None or run.status == "published":
        return False
    served = stored.release(run.release).served
    return served is None or served.file_ids != run.file_ids


@contextmanager
def _rules_of(home: Home, stored: StoredDataset, run: Run) -> Iterator[Rules]:
    """The run's own config, beside its label files as they were then."""
    files: dict[str, str] = catalog.inputs(home, run)["files"]
    with home.scratch() as scratch:
        folder = scratch.joinpath(*["configs"] * max((Path(name).parts.count("..") for name in files), default=0))
        folder.mkdir(parents=True, exist_ok=True)
        for name, checksum in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if checksum_of(Path(shutil.copyfile(home.raw_path(checksum), folder / name))) != checksum:
                raise Unavailable(f"The archived copy of {name} is damaged. `canovix verify` names its file.")
        yield Rules.of(home, stored.config if run.status == "published" else catalog.run_config(home, run), folder)


def _redo(rules: Rules, stored: StoredDataset, run: Run, options: Options) -> bool:
    """Give a run new parts, if loading its files again gives the table that its report describes."""
    edition = archived_edition(rules.home, stored.release(run.release), run.file_ids)
    if rules.identity(edition, run.partial, run.columns) != run.identity:
        return False
    # The gate gave its verdict when the run was made.
    plan = LoadPlan(edition, run.partial, elsewhere=assumed(run.columns))
    again = attempt_load(rules, plan, replace(options, force=True, accept=True)).run
    if again.columns != run.columns or any(getattr(again, count) != getattr(run, count) for count in RUN_COUNTS):
        discard(rules.home, again)
        return False
    parts = {"silver": again.silver if run.status == "published" else [], "quarantine": again.quarantine}
    with rules.home.write() as ledger:
        ledger.execute(schema.runs.update().filter_by(id=run.id), parts)
        state.touch(ledger, run.dataset_id)
    # Readers may still be on the old parts. A prune leaves them until their folder has lain still for a day.
    with suppress(FileNotFoundError):
        os.utime(rules.home.paths(run.quarantine)[0].parent)
    return True
