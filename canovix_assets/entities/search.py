"""Finding organisations in the register."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from canovix_assets.entities.feeds import STEP
from canovix_assets.entities.forms import as_words, without_form
from canovix_assets.errors import Refused
from canovix_assets.semantics import identifiers
from canovix_assets.semantics.personal import mask_typed
from canovix_assets.store import derived
from canovix_assets.store.home import Home
from canovix_assets.store.meta import derived_views
from canovix_assets.store.views import parquet_sql
from canovix_assets.store.workbench import fetch_records, reader

_NAMES = "entity_id VARCHAR, name VARCHAR, name_key VARCHAR"


class NoSuchEntity(Refused):
    """No organisation has that id or CUI."""


@dataclass(frozen=True)
class Found:
    total: int
    entities: list[dict[str, Any]]


@contextmanager
def opened(home: Home) -> Iterator[DuckDBPyConnection]:
    """One build's tables, named without their schema. They are empty while no dataset feeds the register."""
    built = derived.current(home, STEP)
    with reader(home) as connection:
        for name, select in derived_views(home, [built] if built else []).items():
            if name.startswith("entit"):
                connection.execute(f"CREATE VIEW {name} AS {select}")
        for name in ("_known", "_searched_names"):
            if built:
                connection.execute(f"CREATE VIEW {name} AS FROM {parquet_sql(home, built.tables[name])}")
            else:
                connection.execute(f"CREATE TABLE {name} ({_NAMES})")
        yield connection


def search(home: Home, q: str = "", limit: int = 50, offset: int = 0) -> Found:
    """By id, CUI or domain, or by words of any name that a source has given. The closest come first."""
    with opened(home) as connection:
        if text := mask_typed(q, home.secret):
            _find_hits(connection, text)
        live = "(FROM entities JOIN hits USING (entity_id))" if text else "(SELECT *, 0 AS rank FROM entities)"
        live += " WHERE merged_into IS NULL"
        page = f"SELECT * EXCLUDE (rank) FROM {live} ORDER BY rank, name, entity_id LIMIT ? OFFSET ?"
        [(total,)] = connection.execute(f"SELECT count(*) FROM {live}").fetchall()
        return Found(total, fetch_records(connection, page, limit, offset) if offset < total else [])


def _find_hits(connection: DuckDBPyConnection, text: str) -> None:
    [(words,)] = connection.execute(f"SELECT {without_form(as_words('?'))}", [text]).fetchall()
    # The words are only letters and digits by now.
    in_key, in_name = (
        " AND ".join(f"contains({held}, '{word}')" for word in words.split()[:20]) or "false"
        for held in ("name_key", as_words("name"))
    )
    # The key is quick to look through, but it has no spaces, so a word can be found across two of the name's.
    has_words = f"if({in_key}, starts_with(name_key, $4) OR {in_name}, false)"
    connection.execute(
        f"""CREATE TABLE hits AS SELECT coalesce(merged_into, entity_id) AS entity_id, min(rank) AS rank FROM (
            SELECT entity_id, 0 AS rank FROM entities WHERE entity_id = upper($1) OR cui = $2 OR domain = $3
            UNION ALL SELECT entity_id, CASE WHEN name_key = $4 THEN 1 WHEN starts_with(name_key, $4) THEN 2 ELSE 3 END
            FROM (SELECT entity_id, name, name_key FROM _known UNION ALL FROM _searched_names) WHERE {has_words}
        ) LEFT JOIN (FROM entities WHERE merged_into IS NOT NULL) USING (entity_id) GROUP BY ALL""",
        [text, _cui(text), identifiers.domain(pa.array([text]))[0].as_py(), words.replace(" ", "")],
    )


def find(home: Home, connection: DuckDBPyConnection, reference: str) -> dict[str, Any]:
    """The entity with this id, or else the one with this CUI."""
    text = mask_typed(reference, home.secret)
    select = """FROM entities WHERE entity_id = upper($1) OR cui = $2
        ORDER BY entity_id != upper($1), merged_into IS NOT NULL, entity_id"""
    if found := fetch_records(connection, select, text, _cui(text)):
        holders = sorted({entity["merged_into"] or entity["entity_id"] for entity in found})
        if len(holders) > 1 and found[0]["entity_id"] != text.upper():
            raise Refused(f"Several organisations have the CUI {text}. Name one by its id: {', '.join(holders)}.")
        return found[0]
    raise NoSuchEntity(f"No organisation has the id or CUI {text!r}. `canovix entities search` finds one by its name.")


def _cui(text: str) -> str | None:
    return identifiers.cui(pa.array([text]))[0].as_py()  # type: ignore[no-any-return]
