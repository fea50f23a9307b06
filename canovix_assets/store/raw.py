"""The raw archive: each file as it was fetched, read-only, under its SHA-256."""

import secrets
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from canovix_assets.errors import Unavailable
from canovix_assets.store.files import checksum_of, sync, sync_folders
from canovix_assets.store.home import Home

#: Below this size a second thread costs more than it saves.
_OVERLAP_BYTES = 8 * 1024**2


def move_in(home: Home, file: Path, checksum: str | None = None) -> str:
    """Take a file that is on the home's disk. The ledger may name it only after `make_durable`."""
    checksum = checksum or checksum_of(file)
    target = home.raw_path(checksum)
    if target.exists() and checksum_of(target) == checksum:
        file.unlink()
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        file.chmod(0o444)
        file.replace(target)
    return checksum


def copy_in(home: Home, source: Path, staging: Path, meanwhile: Callable[[], object] = lambda: None) -> str:
    """Copy and hash at once. The two agree because the file is seen not to have changed meanwhile."""
    copy, before = staging / secrets.token_hex(8), source.stat()
    if before.st_size < _OVERLAP_BYTES:
        checksum = checksum_of(shutil.copyfile(source, copy))
    else:
        with ThreadPoolExecutor(2) as pool:
            hashing, copying = pool.submit(checksum_of, source), pool.submit(shutil.copyfile, source, copy)
            meanwhile()
            copying.result()
            checksum = hashing.result()
    after = source.stat()
    if (before.st_ino, before.st_size, before.st_ctime_ns) != (after.st_ino, after.st_size, after.st_ctime_ns):
        raise Unavailable(f"{source} changed while it was being read. Run this again when it has been written.")
    return move_in(home, copy, checksum)


def holds(home: Home, checksum: str, size: int) -> bool:
    path = home.raw_path(checksum)
    return path.exists() and path.stat().st_size == size


def make_durable(home: Home, checksums: Sequence[str]) -> None:
    paths = [home.raw_path(checksum) for checksum in checksums]
    # Syncs that wait side by side share the file system's journal commits.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sync, paths))
    sync_folders(home.path, paths)
