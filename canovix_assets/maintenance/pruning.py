"""Freeing the space of what is no longer served. Raw files and reports always stay."""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from canovix_assets.maintenance.holdings import Holding, derived_holdings, run_holdings
from canovix_assets.store import schema, state, warehouse
from canovix_assets.store.catalog import among, read_runs
from canovix_assets.store.home import Home

#: A reader may still be on a run that was superseded a moment ago.
GRACE = timedelta(days=1)
_WORKING_ROOM = 100 * 1024**2


@dataclass(frozen=True)
class Freed:
    files: int
    bytes: int


def prune(home: Home, older_than: timedelta = GRACE) -> Freed:
    """The ledger lets go first, so a kill leaves at worst files for the next prune."""
    cutoff = schema.now() - older_than
    # A full disk is when this is needed, so what needs no write to the ledger goes first.
    sizes = _delete_leftovers(home)
    if shutil.disk_usage(home.path).free < _WORKING_ROOM:
        sizes += _make_room(home, cutoff)
    else:
        # The file may still show runs that are about to go.
        warehouse.refresh(home)
    with home.files_lock():
        released = let_go(home, cutoff)
        sizes += sweep_derived(home, cutoff, released)
    for folder in _folders(home, "runs"):
        with home.dataset_lock(folder.name):
            with home.read() as ledger:
                held = run_holdings(ledger, [folder.name])
            sizes += _sweep(home, folder, held, cutoff, released)
    warehouse.refresh(home)
    return Freed(len(sizes), sum(sizes))


def _make_room(home: Home, cutoff: datetime) -> list[int]:
    with home.files_lock():
        with home.read() as ledger:
            old = read_runs(ledger, schema.runs.c.superseded_at < cutoff, schema.runs.c.pruned.is_(False))
        return [size for run in old for path in home.paths(run.silver + run.quarantine) for size in _delete(path)]


def let_go(home: Home, cutoff: datetime, ids: Collection[str] | None = None) -> set[str]:
    """Take superseded parts off the record. Returns every path that was on it before."""
    runs, builds = schema.runs, schema.derived
    with home.write() as ledger:
        before = {holding.path for holding in (*run_holdings(ledger), *derived_holdings(ledger))}
        old = (
            runs.update()
            .where(runs.c.superseded_at < cutoff, runs.c.pruned.is_(False), among(runs.c.dataset_id, ids))
            .values(pruned=True)
        )
        for dataset_id in set(ledger.scalars(old.returning(runs.c.dataset_id))):
            state.touch(ledger, dataset_id)
        ledger.execute(builds.delete().where(builds.c.superseded_at < cutoff, among(builds.c.dataset_id, ids)))
    return before


def sweep_derived(home: Home, cutoff: datetime, released: set[str]) -> list[int]:
    with home.read() as ledger:
        held = derived_holdings(ledger)
    return _sweep(home, home.path / "derived", held, cutoff, released)


def _sweep(home: Home, root: Path, held: Iterable[Holding], cutoff: datetime, released: set[str]) -> list[int]:
    """Delete the parts that are off the record: those just let go, and others once their folder has lain still."""
    kept, sizes = {holding.path for holding in held}, []
    for folder in {file.parent for file in root.rglob("*.parquet")}:
        is_old = folder.stat().st_mtime < cutoff.timestamp()
        for file in list(folder.iterdir()):
            if (name := file.relative_to(home.path).as_posix()) not in kept and (is_old or name in released):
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
