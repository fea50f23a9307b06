"""In-memory DuckDB connections with views over what is published. They never block a load, nor a load them."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator

import duckdb
from sqlalchemy import Connection

from canovix_assets.store import catalog, meta, reference, schema
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name
from canovix_assets.store.views import SCHEMAS, dataset_views

#: SQL that looks at the catalogue, or builds a table's name, may need any view.
_NEEDS_EVERY_VIEW = re.compile(r"\b(show|information_schema|(duckdb|pg|sqlite|pragma)_\w+|pragma|query(_table)?)\b")


def bare(home: Home) -> duckdb.DuckDBPyConnection:
    """A connection with no views. It spills to the home's disk if it may, since /tmp is often memory."""
    scratch = home.path / "scratch"
    spill = f"{scratch if os.access(scratch, os.W_OK) else tempfile.gettempdir()}/spill-{secrets.token_hex(8)}"
    connection = duckdb.connect(config={"temp_directory": spill, "autoinstall_known_extensions": False})
    return connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")


def connect(home: Home | None = None, sql: str | None = None) -> duckdb.DuckDBPyConnection:
    """The warehouse as it stands now: every table, or only those that `sql` can be naming."""
    home = home or Home.open()
    words = None if sql is None or _NEEDS_EVERY_VIEW.search(sql.lower()) else set(re.findall(r"[a-z]\w*", sql.lower()))
    with home.read() as ledger:
        views = list(_views(home, ledger, words))
    connection = bare(home)
    connection.execute("".join(f"CREATE SCHEMA {name};" for name in SCHEMAS))
    for schema_name, name, select in views:
        if words is None or {schema_name, name} <= words:
            create_view(connection, schema_name, name, select)
    return connection


def create_view(connection: duckdb.DuckDBPyConnection, schema_name: str, name: str, select: str) -> None:
    head = f"CREATE OR REPLACE VIEW {schema_name}.{quote_name(name)} AS"
    try:
        connection.execute(f"{head} {select}")
    except (duckdb.IOException, duckdb.InvalidInputException, duckdb.BinderException):
        # One dataset's lost file must not take the others down, nor pass for an empty table.
        message = f"{schema_name}.{name} is damaged: `canovix verify` says how, and `canovix rebuild` restores it."
        connection.execute(f"{head} SELECT * FROM (SELECT 1 AS damaged) WHERE error('{message}')")


def _views(home: Home, ledger: Connection, words: set[str] | None) -> Iterator[tuple[str, str, str]]:
    wants_meta = words is None or "meta" in words
    builds = catalog.read_derived(ledger, catalog.among(schema.derived.c.dataset_id, None if wants_meta else words))
    for stored in catalog.read_datasets(ledger, words):
        yield from ((name, stored.id, select) for name, select in dataset_views(home, stored, builds).items())
    if words is None or "ref" in words:
        yield from (
            ("ref", name, select) for name, select in reference.views(home, reference.read_siruta(ledger)).items()
        )
    if wants_meta:
        yield from (("meta", name, select) for name, select in meta.derived_views(home, builds).items())
        for name in meta.LEDGER_TABLES:
            if words is None or name in words:
                yield "meta", name, meta.ledger_sql(ledger, name)


def missing_table_hint(home: Home, sql: str) -> str | None:
    """DuckDB suggests only among the views that were made, so a wrong name is explained from the ledger."""
    for schema_name, name in re.findall(r'\b(silver|gold|releases|quarantine|records|changes)"?\."?(\w+)', sql.lower()):
        stored = catalog.dataset(home, name)
        with home.read() as ledger:
            views = dataset_views(home, stored, catalog.read_derived(ledger, schema.derived.c.dataset_id == name))
        if schema_name not in views:
            if stored.published and schema_name in ("silver", "gold", "releases"):
                return f"There is no table {schema_name}.{name}. That dataset is served as {stored.table}."
            why = "History needs a `key` and `releases: snapshot`." if stored.published else "No load is published."
            return f"There is no table {schema_name}.{name}. {why} See `canovix quality {name}`."
    if loose := catalog.datasets(home, re.findall(r'\b(?:from|join)\s+"?(\w+)\b(?!"?\.)', sql.lower())):
        return f"A table's name starts with its schema: {loose[0].table}"
    if re.search(r'\bref"?\."?localities\b', sql.lower()) and not catalog.find_dataset(home, "siruta"):
        return "ref.localities is made from the dataset siruta. `canovix ingest siruta` loads it."
    return None
