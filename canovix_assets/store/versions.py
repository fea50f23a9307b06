"""Bringing a ledger to this version's format, and refusing one from a later version."""

import logging
import secrets
import stat
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, select

from canovix_assets.errors import ConfigError, Refused
from canovix_assets.store import state
from canovix_assets.store.ledger import connected, file_lock, snapshot, transaction
from canovix_assets.store.schema import FORMAT_VERSION, INSERT_ONLY, format_version, metadata

log = logging.getLogger(__name__)


def make_current(engine: Engine, home: Path, is_restoring: bool = False) -> None:
    """Create the ledger or migrate it, unless it has this version's format."""
    with snapshot(engine) as connection:
        version = _checked_version(connection, home)
    if version == FORMAT_VERSION:
        return
    make_private(home)
    if engine.name == "sqlite":
        # SQLite does not wait for a rival when it changes its journal.
        with file_lock(home / "locks", "journal"), connected(engine) as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with transaction(engine) as connection:
        version = _checked_version(connection, home)
        if version is None:
            if not is_restoring:
                _require_no_data(home)
            _create(connection)
        elif version != FORMAT_VERSION:
            migrate(connection)


def make_private(folder: Path) -> None:
    """Close a home or a backup to all but its owner. Its archive can hold personal numbers."""
    mode = folder.stat().st_mode
    if mode & stat.S_ISVTX:
        raise ConfigError(f"{folder} is a folder that every user shares. Name a folder of your own inside it.")
    try:
        folder.chmod(stat.S_IMODE(mode) & ~0o077)
    except OSError as fault:
        # A mounted volume can belong to another user, or have no permissions at all.
        log.warning("%s could not be made private to its owner: %s", folder, fault.strerror)


def _require_no_data(home: Path) -> None:
    """A new ledger beside old files would call the home empty and sound, and make its tables look like leftovers."""
    if any(home.glob("runs/*/*")) or any(home.glob("raw/??/*")):
        raise Refused(
            f"The home {home} holds loaded files, but its ledger is missing or empty. If the ledger is in PostgreSQL, "
            "check CANOVIX_DATABASE_URL. Otherwise `canovix restore FOLDER` brings back a backup; with none, move the "
            "home aside and load again."
        )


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
