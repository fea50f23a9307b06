"""Backup and restore. A backup is itself a home, taken at one moment while loads go on."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, func, select

from canovix_assets.digests import checksum_of
from canovix_assets.disk import sync
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.ingestion.options import Progress, no_progress
from canovix_assets.maintenance.holdings import Holding, holdings
from canovix_assets.store import schema, warehouse
from canovix_assets.store.files import sync_folders
from canovix_assets.store.home import Home
from canovix_assets.store.ledger import LEDGER_FILE


def back_up(home: Home, folder: Path, progress: Progress = no_progress) -> int:
    """Returns how many files were copied. A folder that holds an earlier backup gets only the new ones."""
    if folder.resolve().is_relative_to(home.path.resolve()):
        raise ConfigError(f"{folder} is inside the home. Back up to a folder outside it, best on another disk.")
    marker = folder / "BACKUP"
    if folder.exists() and not marker.exists() and any(folder.iterdir()):
        raise ConfigError(f"{folder} holds something other than a backup. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_text("A backup of a Canovix home. `canovix restore` brings it back.\n")
    backup = Home(folder)
    if not _is_empty(backup) and backup.secret != home.secret:
        raise ConfigError(f"{folder} is the backup of another home. Name a new or empty folder.")
    return _copy(home, backup, progress)


def restore(folder: Path, home: Home, progress: Progress = no_progress) -> int:
    if not (folder / LEDGER_FILE).is_file() or _is_empty(backup := Home(folder)):
        raise ConfigError(f"{folder} holds no finished backup. `canovix backup FOLDER` makes one.")
    if not _is_empty(home):
        raise ConfigError(f"The home {home.path} holds datasets. Move it aside, or set CANOVIX_HOME to a new folder.")
    return _copy(backup, home, progress)


def _is_empty(home: Home) -> bool:
    with home.read() as ledger:
        return ledger.scalar(select(schema.datasets.c.id).limit(1)) is None


def _copy(source: Home, target: Home, progress: Progress) -> int:
    """Files first and the ledger in one commit, so that a copy which is cut short leaves the earlier one whole."""
    with source.files_lock(shared=True), source.read() as ledger:
        with target.read() as earlier:
            had = {holding.path for holding in holdings(earlier)}
        held = {holding.path: holding for holding in holdings(ledger)}
        new = [holding for path, holding in held.items() if path not in had or not (target.path / path).exists()]
        _copy_files(source, target, new, progress)
        with target.write() as copy:
            _copy_ledger(ledger, copy)
    for path in had - set(held):
        (target.path / path).unlink(missing_ok=True)
    warehouse.refresh(target, afresh=True)
    target.close()
    return len(new)


def _copy_files(source: Home, target: Home, new: list[Holding], progress: Progress) -> None:
    with progress("Copying", len(new)) as advance:
        for holding in new:
            original, copy = source.path / holding.path, target.path / holding.path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            if not original.exists() or checksum_of(Path(shutil.copy(original, copy))) != holding.checksum:
                raise Refused(f"{original}, {holding.role}, is damaged, so nothing was replaced. See `canovix verify`.")
            sync(copy)
            advance(1)
    sync_folders(target.path, [target.path / holding.path for holding in new])


def _copy_ledger(ledger: Connection, copy: Connection) -> None:
    # A source file's record can go only after its dataset's.
    for table in (schema.datasets, *schema.metadata.sorted_tables):
        copy.execute(table.delete())
    for table in schema.metadata.sorted_tables:
        for rows in ledger.execute(select(table)).mappings().partitions(1000):
            copy.execute(table.insert(), [dict(row) for row in rows])
        if copy.dialect.name == "postgresql" and (counter := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, counter.name)
            copy.execute(select(func.setval(sequence, func.coalesce(func.max(counter), 0) + 1, False)))
