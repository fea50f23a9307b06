"""Running someone else's SQL, confined and bounded.

`store.queries` decides what a query may read. DuckDB's own limits on time and memory are soft, so the query is parsed
and run in a child process, which is killed when it passes either. The child has no ledger and none of the settings.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import Empty, LifoQueue
from threading import Event
from typing import Any

import duckdb
import psutil
import pyarrow as pa

from canovix_assets.errors import ConfigError
from canovix_assets.querying.errors import BadParameter, QueryError, TooHeavy, damaged_files
from canovix_assets.store.home import Home
from canovix_assets.store.queries import Input, confined, find_inputs, tables_read
from canovix_assets.store.sql import quote_name

log = logging.getLogger(__name__)

#: A larger answer is refused and never cut short, since a sum over part of one would pass for the whole.
MOST_ROWS = 10_000
MOST_ANSWER_BYTES = 20 * 10**6
LONGEST_SQL = 100_000
#: What Python, Arrow and DuckDB take before any query. An idle child that holds twice this is replaced.
_CHILD_MEGABYTES = 250
_WATCH_SECONDS = 0.02
_START_SECONDS = 60
_LONGEST_MESSAGE = 2000
_KEPT_ENVIRONMENT = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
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
    """Runs each query in a child process, which is kept for the next. Callers bound how many run at once."""

    def __init__(self, home: Home, seconds: float, megabytes: int) -> None:
        self._home = home
        self._seconds = seconds
        self._megabytes = megabytes
        self._idle: LifoQueue[_Child] = LifoQueue()

    def run(self, sql: str, cancel: Event | None = None) -> SqlAnswer:
        """Run one query, or raise a QueryError. Setting `cancel` stops it."""
        if not sql.strip() or len(sql) > LONGEST_SQL:
            raise BadParameter(
                "The parameter `{parameter}` must be one query of at most {most:,} letters.", "sql", most=LONGEST_SQL
            )
        child = self._take_child()
        deadline = time.monotonic() + self._seconds

        def in_child(function: Callable[..., Any], *arguments: object) -> Any:
            child.pipe.send((function, arguments, self._seconds))
            return self._await(child, deadline, cancel)

        try:
            tables = in_child(tables_read, sql)
            try:
                inputs = find_inputs(self._home, tables)
            except ConfigError as fault:
                raise _bad_sql(str(fault)) from None
            table, columns = in_child(_execute, self._home.path, inputs, sql, self._megabytes)
            return SqlAnswer(table, columns, inputs)
        finally:
            if child.is_reusable():
                self._idle.put(child)
            else:
                child.stop()

    def _take_child(self) -> "_Child":
        with suppress(Empty):
            while not (child := self._idle.get_nowait()).is_reusable():
                child.stop()
            return child
        return _Child()

    def _await(self, child: "_Child", deadline: float, cancel: Event | None) -> Any:
        """The child's answer. It is killed if it passes a limit first."""
        try:
            while not child.pipe.poll(_WATCH_SECONDS):
                if time.monotonic() > deadline or (cancel and cancel.is_set()):
                    child.stop()
                    raise TooHeavy(
                        "The query was stopped after {seconds:g} s (CANOVIX_API_SECONDS).", "sql", seconds=self._seconds
                    )
                if child.megabytes() > self._megabytes + _CHILD_MEGABYTES:
                    child.stop()
                    raise self._out_of_memory()
            outcome, value = child.pipe.recv()
        except (EOFError, OSError):
            child.stop()
            log.warning("A query ended its process, with the code %s", child.process.returncode)
            raise TooHeavy("The query ended the process that ran it.", "sql") from None
        if outcome == "answer":
            return value
        raise self._error(outcome, value)

    def _error(self, outcome: str, message: str) -> QueryError:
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


class _Child:
    """A process that runs `serve`."""

    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        environment = {name: os.environ[name] for name in _KEPT_ENVIRONMENT if name in os.environ}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                env=environment | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self.stop = weakref.finalize(self, _stop, self.process, self.pipe)
        # Its start is no part of a query's time.
        if not self.pipe.poll(_START_SECONDS):
            raise TimeoutError("The process for SQL did not start.")
        self.pipe.recv()

    def megabytes(self) -> float:
        return float(psutil.Process(self.process.pid).memory_info().rss / 10**6)

    def is_reusable(self) -> bool:
        return self.process.poll() is None and self.megabytes() < 2 * _CHILD_MEGABYTES


def _stop(process: subprocess.Popen[bytes], pipe: Connection) -> None:
    process.kill()
    process.wait()
    pipe.close()


class _TooLarge(Exception):
    """The answer passes a limit on its size."""


def serve(descriptor: int) -> None:
    """The child's loop: call each function that the parent sends, until the parent has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # When memory runs out, the system should end this process and not the server.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # The first query imports much, and that should not count towards anyone's time.
    _execute(Path(), [], "SELECT 1", _CHILD_MEGABYTES)
    with Connection(descriptor) as pipe, suppress(EOFError, ConnectionError):
        # Other requests come first.
        os.nice(5)
        pipe.send("ready")
        while True:
            function, arguments, seconds = pipe.recv()
            # If the parent is killed meanwhile, the alarm ends an endless query.
            signal.alarm(int(seconds) + 5)
            pipe.send(_outcome(function, arguments))
            signal.alarm(0)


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
    threads = max((os.cpu_count() or 1) // 2, 1)
    with confined(folder, inputs, memory_limit=f"{megabytes}MB", threads=threads) as connection:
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
