"""Backup and restore. A backup is itself a home, taken at one moment while loads go on."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, func, select

from canovix_assets.disk import replacing
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.ingestion.options import Progress, no_progress
from canovix_assets.maintenance.inventory import StoredFile, all_files, unknown_datasets
from canovix_assets.store import schema, warehouse
from canovix_assets.store.files import sync_folders
from canovix_assets.store.home import Home, make_private
from canovix_assets.store.ledger import LEDGER_FILE

log = logging.getLogger(__name__)

_MARKER = "BACKUP"


@dataclass(frozen=True)
class Copied:
    """What a backup or a restore did."""

    files: int
    #: The files of which there was no sound copy to take.
    damaged: list[StoredFile]
    #: Where the earlier backup was kept, if it held archived files that the home no longer has.
    earlier: Path | None = None


def back_up(home: Home, folder: Path, progress: Progress = no_progress) -> Copied:
    """Copy the home. An earlier backup in the folder is checked, and gets only the files that it lacks."""
    if folder.resolve().is_relative_to(home.path.resolve()):
        raise ConfigError(f"{folder} is inside the home. Back up to a folder outside it, best on another disk.")
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise ConfigError(f"{folder} holds something other than a backup. Name a new or empty folder.")
    if unknown := unknown_datasets(home):
        raise Refused(f"The ledger has lost {', '.join(unknown)}, so nothing was backed up. See `canovix verify`.")
    backup = _open_backup(folder)
    if not _is_empty(backup) and backup.secret != home.secret:
        raise ConfigError(f"{folder} is the backup of another home. Name a new or empty folder.")
    with backup.lock("backup"):
        with backup.read() as ledger:
            before = all_files(ledger)
        with home.files_lock(shared=True), home.read() as ledger:
            wanted = all_files(ledger)
            paths = {file.path for file in wanted}
            gone = [file for file in before if file.path not in paths]
            earlier = _set_aside(backup, before) if any(file.is_raw for file in gone) else None
            copied, damaged = _copy_files(home.path, backup.path, wanted, progress)
            _copy_ledger(ledger, backup)
        for file in gone:
            (backup.path / file.path).unlink(missing_ok=True)
        backup.compact()
        warehouse.refresh(backup, afresh=True)
    backup.close()
    return Copied(copied, damaged, earlier)


def restore(folder: Path, home: Home, progress: Progress = no_progress) -> Copied:
    """Bring a backup into a home that holds no datasets. A damaged file is left out, and the rest comes back."""
    with _read_only(folder, home) as backup:
        if not _is_empty(home):
            raise ConfigError(
                f"The home {home.path} holds datasets. Move it aside, or set CANOVIX_HOME to a new folder."
            )
        with backup.read() as ledger:
            copied, damaged = _copy_files(folder, home.path, all_files(ledger), progress)
            _copy_ledger(ledger, home)
    warehouse.refresh(home, afresh=True)
    return Copied(copied, damaged)


def _open_backup(folder: Path) -> Home:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(folder)
    (folder / _MARKER).write_text("A backup of a Canovix home. `canovix restore` brings it back.\n")
    return Home(folder, is_restoring=True)


@contextmanager
def _read_only(folder: Path, home: Home) -> Iterator[Home]:
    """A copy of a backup's ledger, so that a backup of an older format is read without being migrated."""
    with home.scratch() as scratch:
        for name in (LEDGER_FILE, f"{LEDGER_FILE}-wal"):
            if (folder / name).is_file():
                shutil.copyfile(folder / name, scratch / name)
        backup = Home(scratch)
        try:
            if _is_empty(backup):
                raise ConfigError(f"{folder} holds no finished backup. `canovix backup FOLDER` makes one.")
            yield backup
        finally:
            backup.close()


def _is_empty(home: Home) -> bool:
    with home.read() as ledger:
        return ledger.scalar(select(schema.datasets.c.id).limit(1)) is None


def _set_aside(backup: Home, files: Iterable[StoredFile]) -> Path:
    """Keep the backup as it stands in a folder of its own, since it may be the last copy of what was removed."""
    kept = _open_backup(backup.path / f"before-{schema.now():%Y%m%dT%H%M%S}")
    log.info("the earlier backup is kept in %s", kept.path)
    for file in files:
        original, copy = backup.path / file.path, kept.path / file.path
        if original.exists() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(original, copy)
            except OSError:
                shutil.copy(original, copy)
    sync_folders(backup.path, [path for path in kept.path.rglob("*") if path.is_file()])
    with backup.read() as ledger:
        _copy_ledger(ledger, kept)
    kept.close()
    return kept.path


def _copy_files(
    source: Path, target: Path, files: list[StoredFile], progress: Progress
) -> tuple[int, list[StoredFile]]:
    """Copy each file that the target lacks or has damaged. Returns the number copied, and those that could not be."""
    distinct = {file.path: file for file in files}
    copied, damaged = [], []
    with progress("Copying", len(distinct)) as advance:
        for file in distinct.values():
            if file.damage_in(target):
                if _copy_file(source, target, file):
                    copied.append(target / file.path)
                else:
                    damaged.append(file)
            advance(1)
    sync_folders(target, copied)
    return len(copied), damaged


def _copy_file(source: Path, target: Path, file: StoredFile) -> bool:
    """Copy a file if it is sound. Damaged bytes are never passed on, since they could be read as wrong values."""
    copy = target / file.path
    if file.damage_in(source):
        copy.unlink(missing_ok=True)
        return False
    copy.parent.mkdir(parents=True, exist_ok=True)
    with replacing(copy) as pending:
        shutil.copy(source / file.path, pending)
    return file.damage_in(target) is None


def _copy_ledger(ledger: Connection, target: Home) -> None:
    """Replace the target's ledger in one commit, after its files, so that a copy cut short leaves the earlier whole."""
    with target.write() as copy:
        # A source file's record can go only after its dataset's.
        for table in (schema.datasets, *schema.metadata.sorted_tables):
            copy.execute(table.delete())
        for table in schema.metadata.sorted_tables:
            for rows in ledger.execute(select(table)).mappings().partitions(1000):
                copy.execute(table.insert(), [dict(row) for row in rows])
            if copy.dialect.name == "postgresql" and (counter := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, counter.name)
                copy.execute(select(func.setval(sequence, func.coalesce(func.max(counter), 0) + 1, False)))
