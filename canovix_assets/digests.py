"""Telling by a hash whether files, or any facts, are the same as before."""

import hashlib
import os
from pathlib import Path

#: Large, because a thread that hashes beside a busy one waits for the interpreter after every chunk.
_CHUNK_BYTES = 16 * 1024**2


def checksum_of(path: Path) -> str:
    sha256 = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        chunk = memoryview(bytearray(min(_CHUNK_BYTES, os.fstat(file.fileno()).st_size + 1)))
        while size := file.readinto(chunk):
            sha256.update(chunk[:size])
    return sha256.hexdigest()


def digest(*facts: object) -> str:
    """The ledger holds these, so the same facts must give the same digest in every version."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]
