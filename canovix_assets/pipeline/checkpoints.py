"""Checkpoints of the blocks that a scan has finished, so that a killed load goes on from them."""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from canovix_assets.pipeline.block_loading import BlockResult
from canovix_assets.pipeline.bundles import Piece

_SUFFIX = ".finished"
_CHECKSUM_BYTES = 32


def write_checkpoint(folder: Path, pieces: Sequence[Piece], results: list[BlockResult]) -> None:
    """Record a block's results. Its parts must already be on the disk."""
    names = {kind: Path(path.name) for kind, path in results[0].files.items()}
    sizes = {path.name: path.stat().st_size for path in results[0].files.values()}
    content = pickle.dumps(([replace(result, files=names) for result in results], sizes))
    _path(folder, pieces).write_bytes(hashlib.sha256(content).digest() + content)


def read_checkpoint(folder: Path, pieces: Sequence[Piece]) -> list[BlockResult]:
    """The block's results, or none unless the checkpoint is whole and so is every part that it lists."""
    try:
        stored = _path(folder, pieces).read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() != checksum:
            return []
        results, sizes = pickle.loads(content)
        if any((folder / name).stat().st_size != size for name, size in sizes.items()):
            return []
    except (OSError, AttributeError, ImportError):
        # The last two come from a checkpoint that another version of Canovix wrote.
        return []
    files = {kind: folder / name for kind, name in results[0].files.items()}
    return [replace(result, files=files) for result in results]


def remove_checkpoints(folder: Path) -> None:
    for path in folder.glob(f"*{_SUFFIX}"):
        path.unlink()


def _path(folder: Path, pieces: Sequence[Piece]) -> Path:
    name = hashlib.sha256()
    for piece in pieces:
        fragment, span = piece.fragment, piece.span
        name.update(f"{fragment.place} {fragment.file.checksum} {fragment.file.name} {span}\n".encode())
    return folder / f"{name.hexdigest()[:20]}{_SUFFIX}"
