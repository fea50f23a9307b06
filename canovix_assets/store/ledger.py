"""Connections, transactions and locks on the ledger, which is SQLite in the home or PostgreSQL."""

import fcntl
import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, QueuePool, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, DatabaseError, DataError, IntegrityError, ProgrammingError

from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.store.schema import metadata
from canovix_assets.store.vacuum import rewrite_tables

LEDGER_FILE = "ledger.sqlite"
_BUSY_SECONDS = 120
_LEAST_ROOM = 128 * 1024
_DISK_FAULTS = ("SQLITE_READONLY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
_WRITERS_LOCK = 0x63616E6F766978


def open_engine(home: Path, database_url: str | None) -> Engine:
    if database_url:
        return _postgresql(database_url)
    return create_engine("sqlite://", creator=lambda: _sqlite(home / LEDGER_FILE), poolclass=QueuePool, max_overflow=-1)


class _Frozen(sqlite3.Connection):
    """Reads the file as it lies, without the index that a write-ahead log needs. Good for one snapshot."""


def _sqlite(file: Path) -> sqlite3.Connection:
    log = Path(f"{file}-wal")
    is_stuck = not os.access(file.parent, os.W_OK) or shutil.disk_usage(file.parent).free < _LEAST_ROOM
    is_frozen = is_stuck and file.exists() and not (log.exists() and log.stat().st_size)
    return sqlite3.connect(
        file.as_uri() + ("?immutable=1" if is_frozen else ""),
        factory=_Frozen if is_frozen else sqlite3.Connection,
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _postgresql(database_url: str) -> Engine:
    try:
        url = make_url(database_url)
        if url.get_backend_name() not in ("postgres", "postgresql"):
            raise ValueError(url.drivername)
        return create_engine(url.set(drivername="postgresql+psycopg2"), pool_pre_ping=True, max_overflow=-1)
    except (ArgumentError, ValueError):
        raise ConfigError("CANOVIX_DATABASE_URL must look like postgresql://user:password@host/database.") from None
    except ImportError:
        raise ConfigError("A PostgreSQL ledger needs its driver: pip install 'canovix[cluster]'.") from None


@contextmanager
def connected(engine: Engine) -> Iterator[Connection]:
    """A connection whose outside faults (a full disk, a server that is down, a damaged file) become messages."""
    try:
        with engine.connect() as connection:
            if isinstance(connection.connection.dbapi_connection, _Frozen):
                connection.detach()
            yield connection
    except (IntegrityError, ProgrammingError, DataError):
        raise
    except DatabaseError as fault:
        place = f"{LEDGER_FILE} in CANOVIX_HOME" if engine.name == "sqlite" else engine.url.render_as_string()
        is_disk = getattr(fault.orig, "sqlite_errorname", "").startswith(_DISK_FAULTS)
        way_out = ". The home is read-only, or its disk is full (`canovix prune` may help)." if is_disk else ""
        raise Unavailable(f"The ledger ({place}) cannot be used: {str(fault.orig).strip()}{way_out}") from None


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """Reads that all see the same moment. They never wait for a writer."""
    with connected(engine) as connection:
        is_sqlite = engine.name == "sqlite"
        connection.exec_driver_sql("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield connection


@contextmanager
def transaction(engine: Engine) -> Iterator[Connection]:
    """Writers take turns, so what one reads stays true until it commits, and numbers rise in commit order."""
    with connected(engine) as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_WRITERS_LOCK)))
        yield connection
        connection.commit()


def compact(engine: Engine) -> None:
    """Rewrite the ledger, so that no deleted text stays in its files."""
    with connected(engine) as connection:
        if engine.name != "sqlite":
            connection.execution_options(isolation_level="AUTOCOMMIT")
        rewrite_tables(connection, metadata.tables)


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


@contextmanager
def file_lock(folder: Path, name: str, shared: bool = False) -> Iterator[None]:
    """A named lock among the processes of one machine. A holder that dies lets go."""
    folder.mkdir(exist_ok=True)
    with (folder / f"{_lock_number(name):014x}").open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        try:
            yield
        finally:
            # Closing is not enough: a child forked meanwhile holds the same open file.
            fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def advisory_lock(engine: Engine, name: str, shared: bool = False) -> Iterator[None]:
    """A named lock among all machines that share a PostgreSQL ledger."""
    take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
    with connected(engine) as connection:
        connection.execute(select(take(_lock_number(name))))
        yield
