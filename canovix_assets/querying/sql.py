"""Running someone else's SQL, confined and bounded.

`store.queries` decides what a query may read. DuckDB's own limits on time and memory are soft, so the query is parsed
and run in a child process, which is killed when it passes either. The child has no ledger and none of the settings.
"""

import json
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from threading import Event
from typing import Any

import duckdb
import pyarrow as pa
from cachetools import LRUCache

from canovix_assets.errors import ConfigError
from canovix_assets.querying.child_process import IDLE_MEGABYTES, ChildPool, Stopped
from canovix_assets.querying.errors import BadParameter, QueryError, TooHeavy, damaged_files
from canovix_assets.store.home import Home
from canovix_assets.store.queries import Input, confined, find_inputs, tables_read
from canovix_assets.store.release_checks import check_release_order
from canovix_assets.store.sql import quote_name

#: A larger answer is refused and never cut short, since a sum over part of one would pass for the whole.
MOST_ROWS = 10_000
MOST_ANSWER_BYTES = 20 * 10**6
LONGEST_SQL = 100_000
_LONGEST_MESSAGE = 2000
#: A table within both limits is held in the child's memory, where it counts towards each query's limit.
_MOST_CELLS_HELD = 500_000
_MOST_BYTES_HELD = 5 * 10**6
#: The child's open connections, by the tables and revisions that they hold.
_connections: LRUCache[Hashable, duckdb.DuckDBPyConnection] = LRUCache(4)
_INTEGERS = {"tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger"}
_LONG_INTEGERS = {"ubigint", "hugeint", "uhugeint"}


@dataclass(frozen=True)
class SqlAnswer:
    #: Dates, times and lists are in it as text.
    table: pa.Table
    #: Each column's `name` and `type`: a dataset's six types, or `json`.
    columns: list[dict[str, str]]
    inputs: Sequence[Input]

    @property
    def sources(self) -> list[dict[str, str]]:
        """The published loads that the query read."""
        runs = {run.id: run for one in self.inputs for run in one.runs}
        return [{"dataset": run.dataset_id, "release": run.release, "run": run.id} for run in runs.values()]

    def records(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = self.table.to_pylist()
        for name in (column["name"] for column in self.columns if column["type"] == "json"):
            for record in records:
                record[name] = record[name] and json.loads(record[name], parse_float=Decimal)
        return records


class SqlRunner:
    """Runs each query in a child process. Callers bound how many run at once."""

    def __init__(self, home: Home, seconds: float, megabytes: int) -> None:
        self._home = home
        self._seconds = seconds
        self._megabytes = megabytes
        self._children = ChildPool(seconds, megabytes, _warm_up)

    def run(self, sql: str, cancel: Event | None = None) -> SqlAnswer:
        """Run one query, or raise a QueryError. Setting `cancel` stops it."""
        if not sql.strip() or len(sql) > LONGEST_SQL:
            raise BadParameter(
                "The parameter `{parameter}` must be one query of at most {most:,} letters.", "sql", most=LONGEST_SQL
            )
        with self._children.child(cancel) as call:
            tables = self._in_child(call, tables_read, sql)
            try:
                inputs = find_inputs(self._home, tables)
            except ConfigError as fault:
                raise _bad_sql(str(fault)) from None
            table, columns = self._in_child(call, _execute, self._home.path, inputs, sql, self._megabytes)
        return SqlAnswer(table, columns, inputs)

    def _in_child(self, call: Callable[..., Any], function: Callable[..., Any], *arguments: object) -> Any:
        """The function's result, or the QueryError for whatever kept the child from giving one."""
        try:
            outcome, value = call(_outcome, function, arguments)
        except Stopped as stopped:
            outcome, value = stopped.cause, ""
        if outcome == "answer":
            return value
        raise self._error(outcome, value)

    def _error(self, outcome: str, message: str) -> QueryError:
        if outcome == "time":
            return TooHeavy(
                "The query was stopped after {seconds:g} s (CANOVIX_API_SECONDS).", "sql", seconds=self._seconds
            )
        if outcome == "ended":
            return TooHeavy("The query ended the process that ran it.", "sql")
        if outcome == "memory":
            return self._out_of_memory()
        if outcome == "size":
            return TooHeavy(
                "The answer has more than {rows:,} rows or {megabytes:,} MB. Add a LIMIT, or group the rows.",
                "sql",
                rows=MOST_ROWS,
                megabytes=MOST_ANSWER_BYTES // 10**6,
            )
        if outcome == "files":
            return damaged_files()
        return _bad_sql(message.replace(str(self._home.path), "CANOVIX_HOME"))

    def _out_of_memory(self) -> TooHeavy:
        return TooHeavy(
            "The query needs more than {megabytes:,} MB (CANOVIX_API_MEMORY_MB). Narrow it with a filter.",
            "sql",
            megabytes=self._megabytes,
        )


def _bad_sql(message: str) -> BadParameter:
    # In a list, a text is not cut to the length of an echoed value.
    return BadParameter("{reason}", "sql", reason=[message[:_LONGEST_MESSAGE]])


class _TooLarge(Exception):
    """The answer passes a limit on its size."""


def _warm_up() -> None:
    """The first query imports much."""
    _execute(Path(), [], "SELECT 1", IDLE_MEGABYTES)


def _outcome(function: Callable[..., object], arguments: Sequence[object]) -> tuple[str, object]:
    try:
        return "answer", function(*arguments)
    except (duckdb.OutOfMemoryException, MemoryError):
        return "memory", None
    except _TooLarge:
        return "size", None
    except (duckdb.Error, ConfigError, pa.ArrowException, UnicodeError) as fault:
        return "refused", str(fault)
    except OSError:
        return "files", None


def _execute(folder: Path, inputs: Sequence[Input], sql: str, megabytes: int) -> tuple[pa.Table, list[dict[str, str]]]:
    """Run the query in the child, and return its rows and their columns."""
    check_release_order(sql, inputs)
    with _connection(folder, inputs, megabytes) as connection:
        relation = connection.sql(sql)
        columns, cells = [], []
        for place, (name, kind) in enumerate(zip(_distinct(relation.columns), relation.types, strict=True), start=1):
            served_type, cell = _served(f"#{place}", kind.id)
            columns.append({"name": name, "type": served_type})
            cells.append(f"{cell} AS {quote_name(name)}")
        table = relation.select(", ".join(cells)).limit(MOST_ROWS + 1).to_arrow_table()
    if len(table) > MOST_ROWS or table.nbytes > MOST_ANSWER_BYTES:
        raise _TooLarge
    return table, columns


@contextmanager
def _connection(folder: Path, inputs: Sequence[Input], megabytes: int) -> Iterator[duckdb.DuckDBPyConnection]:
    """A new session on a confined database, which is kept for the next query of the same tables unless this one fails.

    Opening a series of 60 releases takes 0.2 s, which is many times what a query of it then takes. The session is not
    kept, since even a SELECT can change it: `setseed` would fix the next user's random sample.
    """
    key = (megabytes, *((one.table, one.stored and one.stored.revision) for one in inputs))
    connection = _connections.pop(key, None) or _open(folder, inputs, megabytes)
    with connection.cursor() as session:
        yield session
    _connections[key] = connection


def _open(folder: Path, inputs: Sequence[Input], megabytes: int) -> duckdb.DuckDBPyConnection:
    threads = max((os.cpu_count() or 1) // 2, 1)
    connection = confined(folder, inputs, memory_limit=f"{megabytes}MB", threads=threads)
    for one in inputs:
        cells = sum((run.rows_served or 0) * len(run.columns) for run in one.runs)
        size = sum(part.size for run in one.runs for part in run.silver)
        # A view opens each release's files for every query, so a small table of many releases is read once.
        if len(one.runs) > 1 and cells <= _MOST_CELLS_HELD and size <= _MOST_BYTES_HELD:
            name = f"{one.table.schema}.{quote_name(one.table.name)}"
            held = f"{one.table.schema}.{quote_name('_' + one.table.name)}"
            connection.execute(f"CREATE TABLE {held} AS FROM {name}; CREATE OR REPLACE VIEW {name} AS FROM {held}")
    return connection


def _distinct(names: Sequence[str]) -> list[str]:
    """A join can give two columns one name, and an object would keep only the last, so repeats are numbered."""
    distinct: list[str] = []
    given = {name.lower() for name in names}
    taken: set[str] = set()
    for name in names:
        candidate, repeats = name, 0
        while candidate.lower() in taken or (repeats and candidate.lower() in given):
            repeats += 1
            candidate = f"{name}_{repeats}"
        taken.add(candidate.lower())
        distinct.append(candidate)
    return distinct


def _served(value: str, kind: str) -> tuple[str, str]:
    """The type that a column of this DuckDB type is served as, and the SQL that makes its values fit JSON and CSV."""
    if kind in _INTEGERS:
        return "integer", value
    if kind in _LONG_INTEGERS:
        return "integer", f"{value}::DECIMAL(38, 0)"
    if kind in ("decimal", "double"):
        return "decimal", value
    if kind == "float":
        # By way of its text, or 0.1 would become 0.100000001.
        return "decimal", f"{value}::VARCHAR::DOUBLE"
    if kind == "boolean":
        return "boolean", value
    if kind in ("list", "array", "struct", "map"):
        return "json", f"to_json({value})::VARCHAR"
    if kind.startswith("timestamp"):
        return "timestamp", f"replace({value}::VARCHAR, ' ', 'T')"
    return "date" if kind == "date" else "text", f"{value}::VARCHAR"
