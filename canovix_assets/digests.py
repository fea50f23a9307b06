"""Telling by a hash whether files, or any facts, are the same as before."""

import hashlib
import json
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


def fingerprint(*data: object) -> str:
    """A hash of plain data in its canonical JSON form. Anything that JSON cannot hold is a TypeError."""
    canonical = json.dumps(data, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()[:20]


def digest(*facts: object) -> str:
    """A hash of texts and numbers, for ids. Stored file ids are made with it, so its form must never change."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]
