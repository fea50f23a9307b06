"""All that is known about one organisation: its values, where each came from, and its rows in every dataset."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from duckdb import DuckDBPyConnection

from canovix_assets.entities.feeds import CONTACTS, FIELDS
from canovix_assets.entities.search import find, opened
from canovix_assets.store import catalog
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_text
from canovix_assets.store.views import release_position_sql, silver_sql
from canovix_assets.store.workbench import fetch_records

_PLACE = ("_run_id", "_source_file_id", "_sheet")


def profile(home: Home, reference: str, rows: int = 100) -> dict[str, Any]:
    """An organisation with its contacts, provenance and up to `rows` rows of each dataset.

    A duplicate gives only its own values, and `merged_into`.
    """
    with opened(home) as connection:
        entity = find(home, connection, reference)
        if entity["merged_into"]:
            return entity
        name = entity["entity_id"]
        merged = connection.execute(
            "SELECT entity_id FROM entities WHERE merged_into = ? ORDER BY 1", [name]
        ).fetchall()
        listed = "SELECT contact_id, kind, value FROM entity_contacts WHERE entity_id = ? ORDER BY kind DESC, value"
        entity |= {"duplicates": [row[0] for row in merged], "contacts": fetch_records(connection, listed, name)}
        return entity | {
            "other_names": _other_names(connection, entity),
            "provenance": _provenance(connection, entity),
            "datasets": list(_datasets(home, connection, name, rows)),
        }


def _other_names(connection: DuckDBPyConnection, entity: dict[str, Any]) -> list[str]:
    """The other names by which search finds the organisation."""
    select = """SELECT min(name) FROM _searched_names WHERE entity_id IN (SELECT unnest($1))
        GROUP BY name_key HAVING NOT list_contains(list(name), coalesce($2, '')) ORDER BY 1"""
    ids = [entity["entity_id"], *entity["duplicates"]]
    return [name for (name,) in connection.execute(select, [ids, entity["name"]]).fetchall()]


def _provenance(connection: DuckDBPyConnection, entity: dict[str, Any]) -> list[dict[str, Any]]:
    """For each field, first the observation that gave the value held, then those that say otherwise."""
    ids = ", ".join(map(quote_text, [entity["entity_id"], *entity["duplicates"]]))
    contacts = ", ".join(quote_text(contact["contact_id"]) for contact in entity["contacts"])
    select = f"""FROM entity_fields WHERE entity_id IN ({ids})
        UNION ALL FROM entity_fields WHERE {f"contact_id IN ({contacts})" if contacts else "false"}"""
    order = "entity_id != ?, decision DESC NULLS LAST, seen_at, _row, value"
    found = fetch_records(connection, f"FROM ({select}) ORDER BY {order}", entity["entity_id"])
    explained = set()
    for row in found:
        field = row["field"]
        row["is_held"] = field in CONTACTS or (field not in explained and row["value"] == entity[field])
        if row["is_held"]:
            explained.add(field)
        row["seen_at"] = row["seen_at"].replace(tzinfo=UTC, microsecond=0)
    found.sort(key=lambda row: ((*FIELDS, *CONTACTS).index(row["field"]), not row["is_held"]))
    return [{name.lstrip("_"): value for name, value in row.items()} for row in found]


def _datasets(home: Home, connection: DuckDBPyConnection, entity_id: str, limit: int) -> Iterator[dict[str, Any]]:
    """The organisation's rows in each dataset: in its newest snapshot, or in every release of a series."""
    connection.execute("CREATE TABLE links AS FROM entity_rows WHERE entity_id = ?", [entity_id])
    linked = dict(connection.execute("SELECT DISTINCT _run_id, dataset_id FROM links").fetchall())
    same = " AND ".join(f"_own.{name} IS NOT DISTINCT FROM links.{name}" for name in _PLACE)
    for stored in catalog.datasets(home, set(linked.values())):
        if not (runs := [run for run in stored.published if run.id in linked]):
            continue
        served = silver_sql(home, stored, {"series": runs, "append": stored.served}.get(stored.kind, runs[-1:]))
        position = release_position_sql("_own._release", [run.release for run in runs])
        rows = fetch_records(
            connection,
            f"""SELECT _own.*, links.match_method AS _match_method, count(*) OVER () AS _total
            FROM ({served}) _own JOIN links ON _own._row = links._row AND {same}
            ORDER BY {position} DESC, _own._source_file_id, _own._sheet, _own._row LIMIT {max(limit, 1):d}""",
        )
        if totals := [row.pop("_total") for row in rows]:
            yield {"dataset_id": stored.id, "title": stored.title, "total": totals[0], "rows": rows[:limit]}
