"""The `meta` schema: the ledger's runs and files, and what derived steps report across datasets."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Connection, select

from canovix_assets.store import schema
from canovix_assets.store.catalog import among
from canovix_assets.store.entries import Derived, Part
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import Root, parquet_sql, union_sql

_SOURCE_ROW = """dataset_id VARCHAR, _run_id VARCHAR, _release VARCHAR, _source_file_id VARCHAR, _sheet VARCHAR,
    _row BIGINT"""
#: The columns of each derived table, as `name TYPE, …`, so that it can be queried before any step has filled it.
EMPTY_META: dict[str, str] = {
    "findings": """dataset_id VARCHAR, release VARCHAR, run_id VARCHAR, column_name VARCHAR, error_type VARCHAR,
        description VARCHAR, total_affected_rows BIGINT, examples VARCHAR, detector VARCHAR""",
    "analyses": """dataset_id VARCHAR, release VARCHAR, run_id VARCHAR, analysed BOOLEAN, reason VARCHAR,
        summary VARCHAR, findings BIGINT, faults VARCHAR[]""",
    "entities": """entity_id VARCHAR, name VARCHAR, cui VARCHAR, domain VARCHAR, website VARCHAR, description VARCHAR,
        language VARCHAR, county VARCHAR, merged_into VARCHAR""",
    "entity_rows": f"entity_id VARCHAR, {_SOURCE_ROW}, match_method VARCHAR, matched_id VARCHAR",
    "entity_contacts": "contact_id VARCHAR, entity_id VARCHAR, kind VARCHAR, value VARCHAR",
    "entity_fields": f"""entity_id VARCHAR, contact_id VARCHAR, field VARCHAR, value VARCHAR, raw_value VARCHAR,
        match_method VARCHAR, {_SOURCE_ROW}, pipeline_version VARCHAR, seen_at TIMESTAMP, decision BIGINT,
        reason VARCHAR""",
    "entity_skips": f"{_SOURCE_ROW}, reason VARCHAR",
}

ENTITY_FIELDS = ("name", "cui", "domain", "website", "description", "language", "county")
#: The register's table of rows that each made an entity alone. Such a row is stored once, with a value and a raw
#: value for each field, and is shown as one row of `entity_rows` and as one row of `entity_fields` for each value.
FOUNDERS = "_founders"
_SOURCE_COLUMNS = "dataset_id, _run_id, _release, _source_file_id, _sheet, _row"

_runs, _releases, _files = schema.runs.c, schema.releases.c, schema.source_files.c
_TYPES = {"BIGINT": "BIGINT", "BOOLEAN": "BOOLEAN", "DATETIME": "TIMESTAMP", "JSON": "VARCHAR[]"}
_RUN_COLUMNS = """dataset_id release status reason source_rows rows_served rows_rejected rows_set_aside partial accepted
    origin pipeline_version started_at finished_at superseded_at pruned"""
_FILE_COLUMNS = "dataset_id name url checksum size fetched_at"

LEDGER_TABLES = {
    "ingestions": select(
        _runs.id.label("run_id"),
        *(_runs[name] for name in _RUN_COLUMNS.split()),
        _runs.id.is_not_distinct_from(_releases.served_run_id).label("is_current"),
        _runs.file_ids.label("source_file_ids"),
        _releases.licence,
        _releases.publisher,
    )
    .outerjoin(schema.releases, (_releases.dataset_id == _runs.dataset_id) & (_releases.key == _runs.release))
    .order_by(_runs.sequence),
    "source_files": select(
        _files.id.label("source_file_id"), *(_files[name] for name in _FILE_COLUMNS.split())
    ).order_by(_files.fetched_at),
}


def ledger_sql(connection: Connection, name: str, ids: Collection[str] | None = None) -> str:
    """A ledger table's rows as one SQL literal, so that DuckDB needs no extension to read the database."""
    query = LEDGER_TABLES[name]
    rows = connection.execute(query.where(among(query.selected_columns.dataset_id, ids)))
    text = json.dumps([_redacted(row._asdict()) for row in rows], default=str)
    shape = json.dumps([{column.name: _TYPES.get(str(column.type), "VARCHAR") for column in query.selected_columns}])
    return f"SELECT entry.* FROM (SELECT unnest(from_json({quote_text(text)}, {quote_text(shape)})) AS entry)"


def _redacted(row: dict[str, Any]) -> dict[str, Any]:
    """The row without any personal number in a file's name or address."""
    for key in ("name", "url"):
        # Few names have so many digits, and the others need not wait for Arrow to be imported.
        if re.search(r"\d(?:(?:[ .-]|%20)?\d){12}", row.get(key) or ""):
            from canovix_assets.semantics.personal import redact_address

            row[key] = redact_address(row[key])
    return row


def derived_views(root: Root, builds: Iterable[Derived]) -> dict[str, str]:
    """Each `meta.*` table that steps publish, over every dataset."""
    parts: dict[str, list[Part]] = defaultdict(list)
    for build in builds:
        for name, files in build.tables.items():
            parts[name] += files
    views = {}
    for name, columns in EMPTY_META.items():
        names = ", ".join(quote_name(column.split()[0]) for column in columns.split(","))
        files = parts[f"meta.{name}"]
        views[name] = f"SELECT {names} FROM {parquet_sql(root, files)}" if files else _empty_sql(columns)
    if parts[FOUNDERS]:
        founders = parquet_sql(root, parts[FOUNDERS])
        links = f"SELECT entity_id, {_SOURCE_COLUMNS}, 'new', identity FROM {founders}"
        values = [founder_values_sql(founders, field) for field in ENTITY_FIELDS]
        views["entity_rows"] = union_sql([views["entity_rows"], links])
        views["entity_fields"] = union_sql([views["entity_fields"], *values])
    return views


def founder_values_sql(founders: str, field: str) -> str:
    """SQL for the rows of `entity_fields` that founding rows give for one field."""
    return f"""SELECT identity AS entity_id, NULL::VARCHAR AS contact_id, '{field}' AS field, "{field}" AS value,
        raw_{field} AS raw_value, 'new' AS match_method, {_SOURCE_COLUMNS}, pipeline_version, seen_at,
        NULL::BIGINT AS decision, NULL::VARCHAR AS reason FROM {founders} WHERE "{field}" IS NOT NULL"""


def _empty_sql(columns: str) -> str:
    return f"SELECT entry.* FROM (SELECT NULL::STRUCT({columns}) AS entry) LIMIT 0"
