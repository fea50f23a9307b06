"""Notes of the blocks that a load has finished, so that it can go on from there if it is killed."""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from canovix_assets.digests import digest
from canovix_assets.pipeline.bundles import Piece
from canovix_assets.pipeline.staging import Staged

_NOTES = "*.finished"


def note_finished(folder: Path, pieces: Sequence[Piece], blocks: list[Staged]) -> None:
    relative = [
        replace(staged, files={kind: Path(path.name) for kind, path in staged.files.items()}) for staged in blocks
    ]
    sizes = {path.name: path.stat().st_size for path in blocks[0].files.values()}
    content = pickle.dumps((relative, sizes))
    _note(folder, pieces).write_bytes(hashlib.sha256(content).digest() + content)


def finished(folder: Path, pieces: Sequence[Piece]) -> list[Staged]:
    """Empty unless the note is whole and so is every file that it lists."""
    try:
        note = _note(folder, pieces).read_bytes()
        if hashlib.sha256(note[32:]).digest() != note[:32]:
            return []
        blocks, sizes = pickle.loads(note[32:])
        if any((folder / name).stat().st_size != size for name, size in sizes.items()):
            return []
    except (OSError, AttributeError, ImportError):
        # The last two come from a note that another version of Canovix wrote.
        return []
    return [replace(staged, files={kind: folder / path for kind, path in staged.files.items()}) for staged in blocks]


def forget_finished(folder: Path) -> None:
    for note in folder.glob(_NOTES):
        note.unlink()


def _note(folder: Path, pieces: Sequence[Piece]) -> Path:
    places = [(piece.table.place, piece.table.file.checksum, piece.table.file.name, piece.span) for piece in pieces]
    return folder / _NOTES.replace("*", digest(places))
