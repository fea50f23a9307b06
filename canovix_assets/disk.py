"""Writing files so that a crash leaves none of them half written."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. It takes the file's place once it is whole."""
    pending = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        yield pending
        sync(pending)
        pending.replace(path)
    finally:
        with suppress(OSError):
            pending.unlink()
