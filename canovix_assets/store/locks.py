"""Locks that order writers across processes and machines. A holder that dies lets go."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Engine, func, select

from canovix_assets.store.ledger import connected


def _number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


@contextmanager
def file_lock(folder: Path, name: str, shared: bool = False) -> Iterator[None]:
    folder.mkdir(exist_ok=True)
    with (folder / f"{_number(name):014x}").open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        try:
            yield
        finally:
            # Closing is not enough: a child forked meanwhile holds the same open file.
            fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def advisory_lock(engine: Engine, name: str, shared: bool = False) -> Iterator[None]:
    take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
    with connected(engine) as connection:
        connection.execute(select(take(_number(name))))
        yield
