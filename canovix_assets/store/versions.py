"""Bringing a ledger to this version's format, and refusing one from a later version."""

import secrets
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, select

from canovix_assets.errors import Refused
from canovix_assets.store import state
from canovix_assets.store.ledger import connected, file_lock, snapshot, transaction
from canovix_assets.store.schema import FORMAT_VERSION, INSERT_ONLY, format_version, metadata


def make_current(engine: Engine, home: Path) -> None:
    with snapshot(engine) as connection:
        if _checked_version(connection, home) == FORMAT_VERSION:
            return
    if engine.name == "sqlite":
        # SQLite does not wait for a rival when it changes its journal.
        with file_lock(home / "locks", "journal"), connected(engine) as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with transaction(engine) as connection:
        version = _checked_version(connection, home)
        if version is None:
            _create(connection)
        elif version != FORMAT_VERSION:
            migrate(connection)


def _checked_version(connection: Connection, home: Path) -> str | None:
    if not inspect(connection).has_table(format_version.name):
        return None
    version = str(connection.scalar(select(format_version.c.version_num)))
    if not version.isdecimal() or int(version) > int(FORMAT_VERSION):
        raise Refused(
            f"The home {home} has format {version}, from a newer Canovix; this one reads formats up to "
            f"{FORMAT_VERSION}. Upgrade Canovix, or set CANOVIX_HOME to another folder."
        )
    return version


def _create(connection: Connection) -> None:
    """Start at the newest format directly, which spares a first load the import of Alembic."""
    metadata.create_all(connection, checkfirst=False)
    for statement in INSERT_ONLY[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    connection.execute(format_version.insert(), {"version_num": FORMAT_VERSION})
    state.put(connection, "secret", secrets.token_hex(32))


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "canovix_assets.store:migrations")
    command.upgrade(config, "head")
