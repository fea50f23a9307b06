"""Bringing files into the home, durable and with a checksum, before the ledger points at them.

Source files go into the raw archive, read-only, under their SHA-256. Parquet parts go into a folder of their own.
This module is light to import, so that a large file's copy can start before the rest of Canovix has loaded.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from canovix_assets.digests import checksum_of
from canovix_assets.disk import sync
from canovix_assets.errors import Unavailable
from canovix_assets.problems import ProblemKind
from canovix_assets.store.entries import Part

if TYPE_CHECKING:
    from canovix_assets.store.home import Home

#: Below this size, threads cost more than they save.
LARGE_BYTES = 8 * 1024**2

FILE_CHANGING = ProblemKind(
    "file_changing",
    "{path} changed while it was being read. Run this again when it is written.",
    public="A file changed while it was being read.",
)


class Copy:
    """A local file that is being copied and hashed. For a large one, both start at once in the background."""

    def __init__(self, source: Path, staging: Path) -> None:
        self.source = source
        self.path = staging / secrets.token_hex(8)
        self._stamp = _change_stamp(source)
        self.is_large = source.stat().st_size >= LARGE_BYTES
        if self.is_large:
            pool = ThreadPoolExecutor(2)
            self._hashing = pool.submit(checksum_of, source)
            self._copying = pool.submit(shutil.copyfile, source, self.path)
            pool.shutdown(wait=False)

    def finish(self) -> str:
        """Wait for the copy, and return its checksum."""
        if self.is_large:
            self._copying.result()
            checksum = self._hashing.result()
        else:
            content = self.source.read_bytes()
            self.path.write_bytes(content)
            checksum = hashlib.sha256(content).hexdigest()
        # The source's checksum is also the copy's only if the source has not changed meanwhile.
        if _change_stamp(self.source) != self._stamp:
            raise Unavailable(FILE_CHANGING(cells={"path": self.source}))
        return checksum


def _change_stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def archive_file(home: "Home", file: Path, checksum: str | None = None) -> str:
    """Move a file on the home's disk into the archive, and return its checksum. Call `sync_raw` before recording it."""
    checksum = checksum or checksum_of(file)
    target = home.raw_path(checksum)
    if target.exists() and checksum_of(target) == checksum:
        file.unlink()
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        file.chmod(file.stat().st_mode & 0o444)
        file.replace(target)
    return checksum


def archive_copy(home: "Home", copy: Copy) -> str:
    return archive_file(home, copy.path, copy.finish())


def has_raw(home: "Home", checksum: str, size: int) -> bool:
    """Whether the archive has a file of this name and size. Its bytes are not read."""
    path = home.raw_path(checksum)
    return path.exists() and path.stat().st_size == size


def sync_raw(home: "Home", checksums: Sequence[str]) -> None:
    """Wait until these archived files are on the disk."""
    paths = [home.raw_path(checksum) for checksum in checksums]
    # Syncs that wait side by side share the file system's journal commits.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sync, paths))
    sync_folders(home.path, paths)


def sync_folders(root: Path, files: Sequence[Path]) -> None:
    """Sync each folder between the root and these files, once."""
    folders = set()
    for parent in {file.parent for file in files}:
        folders.update([parent, *parent.parents])
    for folder in folders:
        if folder.is_relative_to(root):
            sync(folder)


def move_in(root: Path, folder: str, files: Sequence[Path]) -> list[Part]:
    """Move finished, synced Parquet files into a new folder of the home, under names that are never used again."""
    (root / folder).mkdir(parents=True)
    moved = [file.rename(root / folder / f"{number:05}.parquet") for number, file in enumerate(files)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checksums = pool.map(checksum_of, moved)
        sync_folders(root, moved)
        return [
            Part(f"{folder}/{file.name}", file.stat().st_size, checksum)
            for file, checksum in zip(moved, checksums, strict=True)
        ]
