"""In-memory DuckDB connections with views over what is published. They never block a load, nor a load them."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from canovix_assets.store import catalog, meta, reference, schema
from canovix_assets.store.home import Home
from canovix_assets.store.release_sql import CREATE_MACROS, MACRO_NAMES
from canovix_assets.store.sql import quote_name
from canovix_assets.store.views import SCHEMAS, dataset_views

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

#: SQL that looks at the catalogue, or builds a table's name, may need any view.
_NEEDS_EVERY_VIEW = re.compile(r"\b(show|information_schema|(duckdb|pg|sqlite|pragma)_\w+|pragma|query(_table)?)\b")


def bare(home: Home) -> "DuckDBPyConnection":
    """A connection with no views. It spills to the home's disk if it may, since /tmp is often memory."""
    # Imported here, because an ingest that finds nothing new never needs DuckDB.
    import duckdb

    scratch = home.path / "scratch"
    folder = scratch if os.access(scratch, os.W_OK) else tempfile.gettempdir()
    spill = f"{folder}/spill-{secrets.token_hex(8)}"
    connection = duckdb.connect(config={"temp_directory": spill, "autoinstall_known_extensions": False})
    return connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")


def connect(home: Home | None = None, sql: str | None = None) -> "DuckDBPyConnection":
    """The warehouse as it stands now: every table, or only those that `sql` can be naming."""
    home = home or Home.open()
    words = None
    if sql is not None and not _NEEDS_EVERY_VIEW.search(sql.lower()):
        words = set(re.findall(r"[a-z]\w*", sql.lower()))
    with home.read() as ledger:
        views = list(_views(home, ledger, words))
    connection = bare(home)
    connection.execute("".join(f"CREATE SCHEMA {name};" for name in SCHEMAS))
    if words is None or words.intersection(MACRO_NAMES):
        connection.execute(CREATE_MACROS)
    for schema_name, name, select in views:
        if words is None or {schema_name, name} <= words:
            create_view(connection, schema_name, name, select)
    return connection


def create_view(connection: "DuckDBPyConnection", schema_name: str, name: str, select: str) -> None:
    """Make a view or, if its files are damaged, one that gives an error when it is read."""
    import duckdb

    head = f"CREATE OR REPLACE VIEW {schema_name}.{quote_name(name)} AS"
    try:
        connection.execute(f"{head} {select}")
    except (duckdb.IOException, duckdb.InvalidInputException, duckdb.BinderException):
        # One dataset's lost file must not take the others down, nor pass for an empty table.
        message = f"{schema_name}.{name} is damaged: `canovix verify` says how, and `canovix rebuild` restores it."
        connection.execute(f"{head} SELECT * FROM (SELECT 1 AS damaged) WHERE error('{message}')")


def _views(home: Home, ledger: Connection, words: set[str] | None) -> Iterator[tuple[str, str, str]]:
    """The schema, name and SELECT of every view, or of those that SQL with these words may need."""
    wants_meta = words is None or "meta" in words
    builds = catalog.read_derived(ledger, catalog.among(schema.derived.c.dataset_id, None if wants_meta else words))
    for stored in catalog.read_datasets(ledger, words):
        for schema_name, select in dataset_views(home, stored, builds).items():
            yield schema_name, stored.id, select
    if words is None or "ref" in words:
        for name, select in reference.views(home, reference.read_siruta(ledger)).items():
            yield "ref", name, select
    if wants_meta:
        for name, select in meta.derived_views(home, builds).items():
            yield "meta", name, select
        for name in meta.LEDGER_TABLES:
            if words is None or name in words:
                yield "meta", name, meta.ledger_sql(ledger, name)


def missing_table_hint(home: Home, sql: str) -> str | None:
    """Why a table that `sql` names does not exist. DuckDB cannot say, since it has only the views that were made."""
    text = sql.lower().replace('"', "")
    for schema_name, name in re.findall(r"\b(silver|gold|releases|quarantine|records|changes)\.(\w+)", text):
        stored = catalog.dataset(home, name)
        with home.read() as ledger:
            views = dataset_views(home, stored, catalog.read_derived(ledger, schema.derived.c.dataset_id == name))
        if schema_name in views:
            continue
        missing = f"There is no table {schema_name}.{name}."
        if not stored.published:
            return f"{missing} No load is published. See `canovix quality {name}`."
        if schema_name in ("records", "changes"):
            return f"{missing} History needs a `key` and `releases: snapshot`."
        return f"{missing} That dataset is served as {stored.table}."
    if without_schema := catalog.datasets(home, re.findall(r"\b(?:from|join)\s+(\w+)\b(?!\.)", text)):
        return f"A table's name starts with its schema: {without_schema[0].table}"
    if "ref.localities" in text and not catalog.find_dataset(home, "siruta"):
        return "ref.localities is made from the dataset siruta. `canovix ingest siruta` loads it."
    return None
