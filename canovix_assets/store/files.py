"""Making files durable and checkable before the ledger points at them."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from canovix_assets.digests import checksum_of
from canovix_assets.disk import sync
from canovix_assets.store.entries import Part


def sync_folders(root: Path, files: Sequence[Path]) -> None:
    """Sync each folder between the root and these files, once."""
    for folder in {folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)}:
        if folder.is_relative_to(root):
            sync(folder)


def move_in(root: Path, folder: str, files: Sequence[Path]) -> list[Part]:
    """Move finished, synced files into a new folder of the home, under names that are never used again."""
    (root / folder).mkdir(parents=True)
    moved = [file.rename(root / folder / f"{number:05}.parquet") for number, file in enumerate(files)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checksums = pool.map(checksum_of, moved)
        sync_folders(root, moved)
        return [
            Part(f"{folder}/{file.name}", file.stat().st_size, checksum)
            for file, checksum in zip(moved, checksums, strict=True)
        ]
