"""The home: one folder, and its ledger, that hold all state."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Self

from sqlalchemy import Connection

from canovix_assets.errors import ConfigError
from canovix_assets.settings import Settings
from canovix_assets.store import ledger, state
from canovix_assets.store.entries import Part
from canovix_assets.store.versions import make_current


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
        make_current(self.engine, self.path, is_restoring)

    @classmethod
    def open(cls, settings: Settings | None = None, *, is_restoring: bool = False) -> Self:
        settings = settings or Settings.from_environment()
        return cls(settings.home, settings.database_url, is_restoring=is_restoring)

    def close(self) -> None:
        self.engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        return ledger.snapshot(self.engine)

    def write(self) -> AbstractContextManager[Connection]:
        return ledger.transaction(self.engine)

    def compact(self) -> None:
        ledger.compact(self.engine)

    def lock(self, name: str, shared: bool = False) -> AbstractContextManager[None]:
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
