"""Clearing deleted rows out of a database's files, where both SQLite and PostgreSQL would otherwise keep them."""

import time
from collections.abc import Iterable

from sqlalchemy import Connection, text
from sqlalchemy.exc import OperationalError

from canovix_assets.errors import Unavailable
from canovix_assets.store.sql import quote_name

_WAIT_SECONDS = 120
#: PostgreSQL's codes for a lock that was not granted in time, and for a deadlock.
_LOCK_FAULTS = ("55P03", "40P01")
_OLDER_SNAPSHOTS = text(
    """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
    AND greatest(age(backend_xmin), age(backend_xid)) >= age(CAST(:newest AS xid))"""
)
_SAMPLED_TEXT_COLUMNS = text(
    """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute JOIN pg_stats USING (attname)
    WHERE attrelid = CAST(:table AS regclass) AND tablename = :table AND schemaname = current_schema()
    AND atttypid IN ('text'::regtype, 'varchar'::regtype)"""
)


def rewrite_tables(connection: Connection, tables: Iterable[str]) -> None:
    """Leave no deleted row in the files of these tables. The connection must be outside any transaction."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("VACUUM")
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        return
    # A request for a table's lock holds up every reader behind it, so it soon gives way and asks again.
    connection.exec_driver_sql("SET lock_timeout = '1s'")
    try:
        tables = list(tables)
        _run_when_free(connection, [f"VACUUM (FULL, ANALYZE) {quote_name(table)}" for table in tables])
        # The planner keeps samples of the values. ANALYZE has replaced them, except those of an empty table.
        _run_when_free(connection, [sql for table in tables for sql in _forgetting_samples(connection, table)])
        _run_when_free(connection, ["VACUUM FULL pg_statistic"])
    finally:
        connection.exec_driver_sql("RESET lock_timeout")


def _forgetting_samples(connection: Connection, table: str) -> list[str]:
    """The statements that delete the samples of an empty table. Giving a column its own type again does that."""
    if connection.exec_driver_sql(f"SELECT 1 FROM {quote_name(table)} LIMIT 1").first():
        return []
    columns = connection.execute(_SAMPLED_TEXT_COLUMNS, {"table": table})
    return [f"ALTER TABLE {quote_name(table)} ALTER {quote_name(name)} TYPE {kind}" for name, kind in columns]


def _run_when_free(connection: Connection, statements: list[str]) -> None:
    """Run each once its table is free and older snapshots have ended. VACUUM keeps the rows that those can see."""
    deadline = time.monotonic() + _WAIT_SECONDS
    newest = connection.scalar(text("SELECT pg_current_xact_id()::xid::text"))
    for statement in statements:
        while connection.scalar(_OLDER_SNAPSHOTS, {"newest": newest}) or not _try(connection, statement):
            if time.monotonic() > deadline:
                raise Unavailable(
                    "The values are deleted, but a long transaction keeps PostgreSQL from clearing them off its disk. "
                    "When it has ended, run VACUUM (FULL, ANALYZE) in that database."
                )
            time.sleep(0.1)


def _try(connection: Connection, statement: str) -> bool:
    """Returns False if its table is in use."""
    try:
        connection.exec_driver_sql(statement)
    except OperationalError as fault:
        if getattr(fault.orig, "pgcode", None) not in _LOCK_FAULTS:
            raise
        return False
    return True
