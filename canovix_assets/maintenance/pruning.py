"""Freeing the space of what is no longer served. Raw files and reports always stay."""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, Connection

from canovix_assets.errors import Refused
from canovix_assets.maintenance.inventory import StoredFile, derived_files, run_files, unknown_datasets
from canovix_assets.store import schema, state, warehouse
from canovix_assets.store.catalog import among, read_runs
from canovix_assets.store.citations import cited_run_ids
from canovix_assets.store.home import Home

#: A reader may still be on a run that was superseded a moment ago.
GRACE = timedelta(days=1)
_WORKING_ROOM = 100 * 1024**2


@dataclass(frozen=True)
class Freed:
    files: int
    bytes: int


def prune(home: Home, older_than: timedelta = GRACE) -> Freed:
    """Delete the parts of superseded runs and builds, and what killed loads left.

    They are marked in the ledger first, so a kill leaves at worst files for the next prune.
    """
    if unknown := unknown_datasets(home):
        raise Refused(
            f"The ledger does not know {', '.join(unknown)}, whose tables are in the home, so nothing was deleted. "
            "See `canovix verify`."
        )
    cutoff = schema.now() - older_than
    # A full disk is when this is needed, so what needs no write to the ledger goes first.
    sizes = _delete_leftovers(home)
    if shutil.disk_usage(home.path).free < _WORKING_ROOM:
        sizes += _make_room(home, cutoff)
    else:
        # The file may still show runs that are about to go.
        warehouse.refresh(home)
    with home.files_lock():
        recorded = mark_pruned(home, cutoff)
        sizes += sweep_derived(home, cutoff, recorded)
    for folder in _folders(home, "runs"):
        with home.dataset_lock(folder.name):
            with home.read() as ledger:
                needed = run_files(ledger, [folder.name])
            sizes += _sweep(home, folder, needed, cutoff, recorded)
    warehouse.refresh(home)
    return Freed(len(sizes), sum(sizes))


def _prunable(ledger: Connection, cutoff: datetime) -> list[ColumnElement[bool]]:
    """The conditions on a run whose parts may go. A cited run stays, so that its link keeps showing its figures."""
    run = schema.runs.c
    return [run.superseded_at < cutoff, run.pruned.is_(False), run.id.not_in(cited_run_ids(ledger))]


def _make_room(home: Home, cutoff: datetime) -> list[int]:
    sizes = []
    with home.files_lock():
        with home.read() as ledger:
            old = read_runs(ledger, *_prunable(ledger, cutoff))
        for run in old:
            for path in home.paths(run.silver + run.quarantine):
                sizes += _delete(path)
    return sizes


def mark_pruned(home: Home, cutoff: datetime, ids: Collection[str] | None = None) -> set[str]:
    """Take the parts that were superseded before `cutoff` off the record. Returns every path that was on it before."""
    runs, builds = schema.runs, schema.derived
    with home.write() as ledger:
        before = {file.path for file in (*run_files(ledger), *derived_files(ledger))}
        marking = runs.update().where(*_prunable(ledger, cutoff), among(runs.c.dataset_id, ids)).values(pruned=True)
        for dataset_id in set(ledger.scalars(marking.returning(runs.c.dataset_id))):
            state.touch(ledger, dataset_id)
        ledger.execute(builds.delete().where(builds.c.superseded_at < cutoff, among(builds.c.dataset_id, ids)))
    return before


def sweep_derived(home: Home, cutoff: datetime, recorded: set[str]) -> list[int]:
    with home.read() as ledger:
        needed = derived_files(ledger)
    return _sweep(home, home.path / "derived", needed, cutoff, recorded)


def _sweep(home: Home, root: Path, needed: Iterable[StoredFile], cutoff: datetime, recorded: set[str]) -> list[int]:
    """Delete the parts under `root` that are not needed, and return their sizes.

    A part that was `recorded` until just now goes at once. One that the ledger never named goes when its folder has
    not changed since `cutoff`, as a load under way may be about to record it.
    """
    kept = {file.path for file in needed}
    sizes = []
    for folder in {file.parent for file in root.rglob("*.parquet")}:
        is_old = folder.stat().st_mtime < cutoff.timestamp()
        for file in list(folder.iterdir()):
            name = file.relative_to(home.path).as_posix()
            if name not in kept and (is_old or name in recorded):
                sizes += _delete(file)
        if not any(folder.iterdir()):
            folder.rmdir()
    return sizes


def _delete_leftovers(home: Home) -> list[int]:
    """What killed processes left: unfinished loads, and scratch and half-written files that lay still for a day."""
    sizes = []
    for folder in _folders(home, "work"):
        if any(folder.iterdir()):
            with home.dataset_lock(folder.name):
                sizes += _delete(folder)
    for path in (*_folders(home, "scratch"), *home.path.glob("*/.*.partial")):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < (schema.now() - GRACE).timestamp():
                sizes += _delete(path)
    return sizes


def _folders(home: Home, name: str) -> list[Path]:
    return sorted(folder for folder in (home.path / name).glob("*") if folder.is_dir())


def _delete(path: Path) -> list[int]:
    sizes = [file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()]
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    return sizes
