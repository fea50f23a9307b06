"""The SQL that turns published Parquet into tables."""

import glob
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from canovix_assets.config.types import ColumnType
from canovix_assets.release_keys import release_order
from canovix_assets.store.entries import Derived, Part, Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name, quote_text

#: Where parts are: a home, an SQL expression for its folder, or a function that makes a table of their paths.
Root = Home | str | Callable[[Sequence[str]], str]

SCHEMAS = ("silver", "gold", "releases", "quarantine", "records", "changes", "ref", "meta")
_TYPES = {"text": "VARCHAR", "integer": "BIGINT", "date": "DATE", "timestamp": "TIMESTAMP", "boolean": "BOOLEAN"}
_LINEAGE = "_source_file_id::VARCHAR AS _source_file_id, _sheet::VARCHAR AS _sheet, _row::BIGINT AS _row"
_NO_QUARANTINE = """SELECT '' AS _run_id, '' AS _release, '' AS _source_file_id, '' AS _sheet, 0::BIGINT AS _row,
    [''] AS reason_codes, [{'code': '', 'column': ''}] AS reasons, '' AS raw_payload, '' AS why"""
_LONGEST_CHAIN, _STRETCH = 200, 50
_NOT_AN_UNSOUND_CLIENT = rf"""CASE WHEN regexp_matches(version(), '^v1\.[1-4]\.')
    THEN error('This table has over {_LONGEST_CHAIN} releases, and needs DuckDB 1.5 or later.') ELSE true END"""


def folder_sql(home: Home) -> str:
    """The home's folder as an SQL text, escaped because DuckDB reads `[` and `*` in a path as a pattern."""
    return quote_text(glob.escape(f"{home.path}/"))


def parquet_sql(root: Root, parts: Sequence[Part]) -> str:
    return files_sql(root, [part.path for part in parts])


def files_sql(root: Root, paths: Sequence[str]) -> str:
    if callable(root):
        return root(paths)
    folder = root if isinstance(root, str) else folder_sql(root)
    names = ", ".join(map(quote_text, paths))
    return f"read_parquet([{folder} || part FOR part IN [{names}]], hive_partitioning = false)"


def text_sql(value: str, column: Mapping[str, Any]) -> str:
    """A typed value written plainly. A decimal's scale is the column's, so its trailing zeros say nothing."""
    return f"rtrim(rtrim({value}::VARCHAR, '0'), '.')" if column["scale"] else f"{value}::VARCHAR"


def merged_columns(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """The columns of these runs, the newest run's first, each with a type that holds all of their values exactly."""
    by_name: dict[str, list[dict[str, Any]]] = {}
    for run in reversed(runs):
        for column in run.columns:
            by_name.setdefault(column["name"], []).append(column)
    merged = []
    for columns in by_name.values():
        # A release in which the column is blank has no say in its type.
        filled = [column for column in columns if not column.get("is_blank")]
        holding = ColumnType.holding(column["type"] for column in filled)
        scale = max(column["scale"] or 0 for column in filled) if holding is ColumnType.DECIMAL else None
        merged.append({**(filled or columns)[0], "type": holding.value, "scale": scale})
    return merged


def sql_type(column: Mapping[str, Any]) -> str:
    return f"DECIMAL(38, {column['scale'] or 0})" if column["type"] == "decimal" else _TYPES[column["type"]]


def _lineage(run: Run) -> str:
    return f"{quote_text(run.id)} AS _run_id, {quote_text(run.release)} AS _release, {_LINEAGE}"


def run_sql(root: Root, run: Run, columns: Sequence[Mapping[str, Any]]) -> str:
    """One run's rows with their lineage, cast to `columns`. A column that the run lacks is NULL."""
    own = {column["name"]: column for column in run.columns}
    cells = []
    for column in columns:
        name = column["name"]
        # A blank column may still hold statistical marks, which are NULL among numbers.
        is_absent = name not in own or (own[name].get("is_blank") and column["type"] != "text")
        cells.append(f"{'NULL' if is_absent else quote_name(name)}::{sql_type(column)} AS {quote_name(name)}")
    return f"SELECT {', '.join([*cells, _lineage(run)])} FROM {parquet_sql(root, run.silver)}"


def union_sql(selects: Sequence[str]) -> str:
    """UNION ALL as a chain that grows on its left. In any other shape, DuckDB 1.1 to 1.4 silently drop rows.

    Each link is a subquery, or DuckDB would store the chain as a balanced tree. Years of daily releases would pass its
    limit on depth, so they are chained in stretches, and those clients are told to upgrade.
    """
    if len(selects) <= _LONGEST_CHAIN:
        return reduce(lambda chain, select: f"SELECT * FROM ({chain}) UNION ALL SELECT * FROM ({select})", selects)
    stretches = [union_sql(selects[start : start + _STRETCH]) for start in range(0, len(selects), _STRETCH)]
    return f"SELECT * FROM ({union_sql(stretches)}) WHERE {_NOT_AN_UNSOUND_CLIENT}"


def rows_sql(root: Root, runs: Sequence[Run]) -> str:
    """The rows of these runs. Each is cast on its own, or DuckDB would round later decimals to the first's scale."""
    columns = merged_columns(runs)
    return union_sql([run_sql(root, run, columns) for run in runs])


def release_position_sql(value: str, keys: Iterable[str]) -> str:
    """SQL for the position of the release `value` among `keys`: 1 for the oldest, and NULL if it is not among them."""
    ordered = ", ".join(map(quote_text, sorted(set(keys), key=release_order)))
    return f"list_position([{ordered}]::VARCHAR[], {value})"


def silver_sql(root: Root, stored: StoredDataset, runs: Sequence[Run] | None = None) -> str:
    """The rows that a dataset serves. Of a keyed `append` dataset, that is each key's newest row."""
    runs = stored.served if runs is None else runs
    if stored.kind != "append" or not stored.key or len(runs) == 1:
        return rows_sql(root, runs)
    key = ", ".join(map(quote_name, stored.key))
    position = release_position_sql("_release", [run.release for run in runs])
    newest = f"row_number() OVER (PARTITION BY {key} ORDER BY {position} DESC) = 1"
    return f"SELECT * FROM ({rows_sql(root, runs)}) QUALIFY {newest}"


def quarantine_sql(root: Root, runs: Sequence[Run], with_key: bool = False) -> str:
    """The quarantined rows of these runs."""
    columns = "reason_codes, reasons, raw_payload::VARCHAR AS raw_payload, stored_why::VARCHAR AS why"
    columns += ", _key" if with_key else ""
    selects = []
    for run in runs:
        if run.quarantine:
            # The parts of format 1 have no `why`. In DuckDB a stored column wins over an alias.
            rows = f"SELECT *, NULL::VARCHAR AS why, why AS stored_why FROM {parquet_sql(root, run.quarantine)}"
            selects.append(f"SELECT {_lineage(run)}, {columns} FROM ({rows})")
    return union_sql(selects or [_NO_QUARANTINE + (", [''] AS _key" if with_key else "") + " LIMIT 0"])


def dataset_views(root: Root, stored: StoredDataset, builds: Iterable[Derived]) -> dict[str, str]:
    """Each of a dataset's views, by schema."""
    views = {"quarantine": quarantine_sql(root, stored.quarantined)} if stored.latest else {}
    if stored.published and stored.is_model:
        views["gold"] = silver_sql(root, stored)
    elif stored.published:
        views |= {"silver": silver_sql(root, stored), "releases": rows_sql(root, stored.published)}
    for build in builds:
        for name, parts in build.tables.items():
            if build.dataset_id == stored.id and name in SCHEMAS and parts:
                views[name] = f"SELECT * FROM {parquet_sql(root, parts)}"
    return views
