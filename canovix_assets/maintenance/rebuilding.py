"""Making a dataset's tables again from the raw archive and the ledger, with no source and no config file."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from canovix_assets.config.dataset import Dataset
from canovix_assets.counts import RUN_COUNTS
from canovix_assets.digests import checksum_of
from canovix_assets.errors import CanovixError, Unavailable
from canovix_assets.ingestion.conventions import assumed
from canovix_assets.ingestion.dependencies import dependent_models, upstream_first
from canovix_assets.ingestion.editions import Edition
from canovix_assets.ingestion.ingest import reload_all
from canovix_assets.ingestion.loading import LoadPlan, attempt_load, discard
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.rules import Rules
from canovix_assets.maintenance.inventory import StoredFile
from canovix_assets.maintenance.pruning import mark_pruned
from canovix_assets.steps import run_steps
from canovix_assets.store import catalog, schema, state, warehouse
from canovix_assets.store.citations import cited_run_ids
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home


def rebuild_all(home: Home, ids: Sequence[str] | None, options: Options) -> Iterator[Outcome]:
    """Rebuild these datasets, or all of them, and then what is made from them."""
    stored = {dataset.id: dataset for dataset in catalog.datasets(home)}
    chosen = [catalog.dataset(home, name) for name in ids] if ids else list(stored.values())
    configs = [dataset.config for dataset in chosen]
    configs += dependent_models([dataset.config for dataset in stored.values() if dataset.is_model], ids or ())
    ordered = upstream_first(configs)
    loads = [config.id for config in ordered if not config.is_model]
    models = [config.id for config in ordered if config.is_model]
    # The steps come after all loads, since the register reads every dataset, and before the models, which read history.
    for batch in (loads, models):
        for dataset_id in batch:
            try:
                yield from rebuild(home, dataset_id, options)
            except (CanovixError, OSError) as fault:
                yield Outcome.of_fault(dataset_id, None, fault)
        with warehouse.batched(home):
            faults = [fault for dataset_id in batch for fault in run_steps(home, dataset_id, force=True)]
        yield from faults
    # What was already superseded is not rebuilt, and may be damaged too.
    with home.files_lock():
        mark_pruned(home, schema.now(), ["", *loads, *models] if ids else None)
    warehouse.refresh(home, afresh=True)


def rebuild(home: Home, dataset_id: str, options: Options) -> list[Outcome]:
    """Make one dataset's parts again. Its runs keep their ids, unless the rules have changed since they were loaded."""
    with home.dataset_lock(dataset_id):
        stored = catalog.dataset(home, dataset_id)
        _rebuild_unserved(home, stored, options)
        if stored.is_model:
            return _rebuild_model(home, stored, options)
        for run in stored.published:
            with _rules_of(home, stored.config, run) as rules:
                if not _redo(rules, run, options):
                    options.note(f"{dataset_id}: the rules have changed since it was loaded, so these are new runs.")
                    return [one for one in reload_all(rules, stored, options) if not _failed_before(one.run, stored)]
    return [Outcome(dataset_id, run.release, "published", run) for run in stored.published]


def _rebuild_unserved(home: Home, stored: StoredDataset, options: Options) -> None:
    """Restore the damaged runs that are kept though not served: a failed load's quarantine, and cited figures."""
    with home.read() as ledger:
        cited = cited_run_ids(ledger)
    for run in catalog.runs(home, stored.id):
        is_kept = run.id in cited if run.superseded_at else run.status == "failed"
        if run.pruned or not is_kept or _is_whole(home, run):
            continue
        with _rules_of(home, catalog.run_config(home, run), run) as rules:
            is_restored = _redo(rules, run, options)
        if run.superseded_at and not is_restored:
            options.note(f"{stored.id}: the cited run {run.id} cannot be made again, so its links no longer open.")
            with home.write() as ledger:
                ledger.execute(schema.runs.update().filter_by(id=run.id), {"pruned": True})


def _rebuild_model(home: Home, stored: StoredDataset, options: Options) -> list[Outcome]:
    """Restore a model's build. One whose inputs have changed since cannot be made again, only replaced."""
    served = stored.served_run()
    if served is None:
        return []
    rules = Rules.of(home, stored.config)
    is_whole = _is_whole(home, served)
    is_current = served.identity == rules.identity(Edition(served.release, []), partial=False)
    # A whole build is left alone, since a query need not give its rows in the same order twice.
    if is_current and (is_whole or _redo(rules, served, options)):
        return [Outcome(stored.id, served.release, "published", served)]
    if is_whole and stored.status == "failed":
        options.note(f"{stored.id}: its inputs have changed and fail its gate, so its last good build is kept.")
        return []
    options.note(f"{stored.id}: its inputs or the rules have changed since it was built, so this is a new run.")
    return reload_all(rules, stored, options)


def _is_whole(home: Home, run: Run) -> bool:
    files = [StoredFile(part.path, part.checksum, run.dataset_id, "a part") for part in run.silver + run.quarantine]
    return not any(file.damage_in(home.path) for file in files)


def _failed_before(run: Run | None, stored: StoredDataset) -> bool:
    """Whether a run failed on files that were not served before either, which is no fault of the rebuild."""
    if run is None or run.status == "published":
        return False
    served = stored.release(run.release).served
    return served is None or served.file_ids != run.file_ids


@contextmanager
def _rules_of(home: Home, config: Dataset, run: Run) -> Iterator[Rules]:
    """The rules of a config, with the label files that this run was loaded with."""
    files: dict[str, str] = catalog.inputs(home, run)["files"]
    with home.scratch() as scratch:
        # A label file can lie above the config's folder, as `../labels.csv`, so that folder is made deep enough.
        depth = max((Path(name).parts.count("..") for name in files), default=0)
        folder = scratch.joinpath(*["configs"] * depth)
        folder.mkdir(parents=True, exist_ok=True)
        for name, checksum in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if checksum_of(Path(shutil.copyfile(home.raw_path(checksum), folder / name))) != checksum:
                raise Unavailable(f"The archived copy of {name} is damaged. `canovix verify` names its file.")
        yield Rules.of(home, config, folder)


def _redo(rules: Rules, run: Run, options: Options) -> bool:
    """Give a run new parts, if loading its files again gives the table that its report describes."""
    edition = Edition(run.release, catalog.source_files(rules.home, run.file_ids))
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
