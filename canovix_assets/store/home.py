"""The home: one folder, and its ledger, that hold all state. Opening one creates or migrates the ledger."""

import logging
import os
import secrets
import shutil
import stat
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, Engine, inspect, select

from canovix_assets.errors import ConfigError, Refused
from canovix_assets.settings import Settings
from canovix_assets.store import ledger, state
from canovix_assets.store.entries import Part
from canovix_assets.store.schema import FORMAT_VERSION, INSERT_ONLY, format_version, metadata

log = logging.getLogger(__name__)

#: Closing one of these to other users would break the machine.
_SHARED_FOLDERS = ("/", "/tmp", "/private/tmp", "/var/tmp", "/dev/shm", "/home", "/mnt", "/srv", "/var", "/var/lib")


def raw_name(checksum: str) -> str:
    return f"raw/{checksum[:2]}/{checksum}"


class Home:
    def __init__(self, path: Path, database_url: str | None = None, *, is_restoring: bool = False) -> None:
        """Open the home, making or migrating its ledger if need be. Only a restore may start one beside old files."""
        self.path = path.absolute()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as fault:
            raise ConfigError(f"The home {path} cannot be made ({fault.strerror}). Check CANOVIX_HOME.") from None
        self.engine = ledger.open_engine(self.path, database_url)
        # Closing the last connection folds SQLite's log into the ledger, so that a home at rest is plain files.
        weakref.finalize(self, self.engine.dispose)
        _make_current(self.engine, self.path, is_restoring)

    @classmethod
    def open(cls, settings: Settings | None = None, *, is_restoring: bool = False) -> Self:
        settings = settings or Settings.from_environment()
        return cls(settings.home, settings.database_url, is_restoring=is_restoring)

    def close(self) -> None:
        self.engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        """A connection whose reads all see one moment."""
        return ledger.snapshot(self.engine)

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction, which commits at the end of the block."""
        return ledger.transaction(self.engine)

    def compact(self) -> None:
        ledger.compact(self.engine)

    def lock(self, name: str, shared: bool = False) -> AbstractContextManager[None]:
        """A named lock among all processes that use this home."""
        if self.engine.name == "sqlite":
            return ledger.file_lock(self.path / "locks", name, shared)
        return ledger.advisory_lock(self.engine, name, shared)

    def dataset_lock(self, dataset_id: str, shared: bool = False) -> AbstractContextManager[None]:
        """Loads of single releases share it. What touches every release holds it alone."""
        return self.lock(f"dataset {dataset_id}", shared)

    def files_lock(self, shared: bool = False) -> AbstractContextManager[None]:
        """Whoever deletes published files holds it alone. It is taken after a dataset's lock, never before."""
        # Nothing can be deleted from a read-only home, and no lock can be made in it.
        return nullcontext() if shared and not os.access(self.path, os.W_OK) else self.lock("files", shared)

    @cached_property
    def secret(self) -> bytes:
        """Keys the masking of personal numbers."""
        with self.read() as connection:
            return bytes.fromhex(state.get(connection, "secret"))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the home's own disk, from which files can be moved in without a copy."""
        (self.path / "scratch").mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path / "scratch", ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def work_folder(self, dataset_id: str) -> Path:
        """Unfinished loads. It belongs to whoever holds the dataset's lock, and outlives a kill."""
        return self.path / "work" / dataset_id

    def delete_folders(self, dataset_id: str) -> None:
        """Delete a dataset's tables and unfinished work."""
        for folder in ("runs", "derived", "work"):
            shutil.rmtree(self.path / folder / dataset_id, ignore_errors=True)

    def raw_path(self, checksum: str) -> Path:
        return self.path / raw_name(checksum)

    def paths(self, parts: Iterable[Part]) -> list[Path]:
        return [self.path / part.path for part in parts]


def _make_current(engine: Engine, home: Path, is_restoring: bool = False) -> None:
    """Create the ledger or migrate it, unless it has this version's format."""
    with ledger.snapshot(engine) as connection:
        version = _checked_version(connection, home)
    if version == FORMAT_VERSION:
        return
    make_private(home)
    if engine.name == "sqlite":
        # SQLite does not wait for another process when it changes its journal.
        with ledger.file_lock(home / "locks", "journal"), ledger.connected(engine) as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with ledger.transaction(engine) as connection:
        version = _checked_version(connection, home)
        if version is None:
            if not is_restoring:
                _require_no_data(home)
            _create(connection)
        elif version != FORMAT_VERSION:
            migrate(connection)


def make_private(folder: Path) -> None:
    """Close a home or a backup to all but its owner. Its archive can hold personal numbers."""
    if str(folder.resolve()) in _SHARED_FOLDERS:
        raise ConfigError(f"{folder} is a folder that every user shares. Name a folder of your own inside it.")
    try:
        folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~0o077)
    except OSError as fault:
        # A mounted volume can belong to another user, or have no permissions at all.
        log.warning("%s could not be made private to its owner: %s", folder, fault.strerror)


def _require_no_data(home: Path) -> None:
    """A new ledger beside old files would call the home empty and sound, and make its tables look like leftovers."""
    if any(home.glob("runs/*/*")) or any(home.glob("raw/??/*")):
        raise Refused(
            f"The home {home} holds loaded files, but its ledger is missing or empty. If the ledger is in PostgreSQL, "
            "check CANOVIX_DATABASE_URL. Otherwise `canovix restore FOLDER` brings back a backup; with none, move the "
            "home aside and load again."
        )


def _checked_version(connection: Connection, home: Path) -> str | None:
    """The ledger's format, or None if it has no tables. One from a later Canovix is refused."""
    if not inspect(connection).has_table(format_version.name):
        return None
    version = str(connection.scalar(select(format_version.c.version_num)))
    if not version.isdecimal() or int(version) > int(FORMAT_VERSION):
        raise Refused(
            f"The home {home} has format {version}, from a newer Canovix; this one reads formats up to "
            f"{FORMAT_VERSION}. Upgrade Canovix, or set CANOVIX_HOME to another folder."
        )
    return version


def _create(connection: Connection) -> None:
    """Start at the newest format directly, which spares a first load the import of Alembic."""
    metadata.create_all(connection, checkfirst=False)
    for statement in INSERT_ONLY[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    connection.execute(format_version.insert(), {"version_num": FORMAT_VERSION})
    state.put(connection, "secret", secrets.token_hex(32))


def migrate(connection: Connection) -> None:
    """Run the migrations that the ledger lacks, inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "canovix_assets.store:migrations")
    command.upgrade(config, "head")
