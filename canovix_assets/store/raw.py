"""The raw archive: each file as it was fetched, read-only, under its SHA-256."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from canovix_assets.digests import checksum_of
from canovix_assets.disk import sync
from canovix_assets.store.copies import Copy
from canovix_assets.store.files import sync_folders
from canovix_assets.store.home import Home


def take_in(home: Home, file: Path, checksum: str | None = None) -> str:
    """Take a file that is on the home's disk. The ledger may name it only after `make_durable`."""
    checksum = checksum or checksum_of(file)
    target = home.raw_path(checksum)
    if target.exists() and checksum_of(target) == checksum:
        file.unlink()
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        file.chmod(file.stat().st_mode & 0o444)
        file.replace(target)
    return checksum


def copy_in(home: Home, copy: Copy) -> str:
    return take_in(home, copy.path, copy.finish())


def holds(home: Home, checksum: str, size: int) -> bool:
    path = home.raw_path(checksum)
    return path.exists() and path.stat().st_size == size


def make_durable(home: Home, checksums: Sequence[str]) -> None:
    paths = [home.raw_path(checksum) for checksum in checksums]
    # Syncs that wait side by side share the file system's journal commits.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sync, paths))
    sync_folders(home.path, paths)
