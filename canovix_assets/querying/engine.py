"""The DuckDB that queries share, with its limits on time and memory, and a cache of what has been worked out."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from threading import BoundedSemaphore, Condition, Timer
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
from cachetools import LRUCache, cached

from canovix_assets.querying.errors import TooHeavy, damaged_files
from canovix_assets.settings import number_setting
from canovix_assets.store.connection import bare
from canovix_assets.store.home import Home

Value = TypeVar("Value")
#: The values of a statement's `$name` placeholders.
Bindings = Mapping[str, object] | None

_SESSIONS_AT_ONCE = 8
#: Work that later queries reuse, and an export's sort, may take this many times the usual limit.
_SLOW_WORK_FACTOR = 10
_LEAST_MEGABYTES = 64
#: What a cached value counts for, besides its `nbytes` if it has any.
_ENTRY_BYTES = 20_000


class Engine:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.seconds = number_setting("CANOVIX_API_SECONDS", 30)
        self.megabytes = max(int(number_setting("CANOVIX_API_MEMORY_MB", 1024)), _LEAST_MEGABYTES)
        self.database = self._open_database()
        self._sessions = BoundedSemaphore(_SESSIONS_AT_ONCE)
        cache: LRUCache[Hashable, Any] = LRUCache(self.megabytes * 10**6, _cached_size)
        self._lookup = cached(cache, key=lambda key, make: key, condition=Condition())(lambda key, make: make())

    def cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value stored under `key`, made first if there is none. Two callers that ask at once share the work.

        Published parts never change, so a value that is keyed by them never goes stale.
        """
        value: Value = self._lookup(key, make)
        return value

    @contextmanager
    def session(self) -> Iterator["Session"]:
        """Wait for one of the few places in which queries run. Sessions must not be nested."""
        with self._sessions, self.database.cursor() as cursor:
            yield Session(self, cursor, self.seconds, time.monotonic())

    def stream(self, sql: str, bindings: Bindings, batch_rows: int) -> pa.RecordBatchReader:
        """Rows to be read at the caller's own pace, outside any session. Only the wait for the first is timed."""
        session = Session(self, self._streaming_database.cursor(), self.seconds * _SLOW_WORK_FACTOR, time.monotonic())
        return session.run(lambda cursor: cursor.sql(sql, params=bindings).to_arrow_reader(batch_rows))

    @cached_property
    def _streaming_database(self) -> duckdb.DuckDBPyConnection:
        """A stream holds its memory while its reader stalls, so streams have a limit apart from other queries'."""
        return self._open_database()

    def _open_database(self) -> duckdb.DuckDBPyConnection:
        # The system already caches the files; a second copy would make an export's memory grow with its length.
        return bare(self.home).execute(
            f"SET memory_limit = '{self.megabytes}MB'; SET GLOBAL parquet_metadata_cache = true;"
            "SET enable_external_file_cache = false"
        )


def _cached_size(value: object) -> int:
    return getattr(value, "nbytes", 0) + _ENTRY_BYTES


@dataclass
class Session:
    """The statements that make one answer. They share a time limit."""

    engine: Engine
    cursor: duckdb.DuckDBPyConnection
    seconds: float
    began: float

    def rows(self, sql: str, bindings: Bindings = None) -> list[tuple[Any, ...]]:
        return self.run(lambda cursor: cursor.execute(sql, bindings).fetchall())

    def arrow(self, sql: str, bindings: Bindings = None) -> pa.Table:
        return self.run(lambda cursor: cursor.sql(sql, params=bindings).to_arrow_table())

    def column(self, sql: str, bindings: Bindings = None) -> pa.ChunkedArray:
        return self.arrow(sql, bindings).column(0)

    def run(self, statement: Callable[[duckdb.DuckDBPyConnection], Value]) -> Value:
        """Run `statement` in the time that is left, and turn DuckDB's failures into query errors."""
        alarm = Timer(self.time_left(), self.cursor.interrupt)
        alarm.start()
        try:
            return statement(self.cursor)
        except duckdb.OutOfMemoryException:
            raise TooHeavy(
                "The query needs more than {megabytes:,} MB (CANOVIX_API_MEMORY_MB). Narrow it with a filter.",
                megabytes=self.engine.megabytes,
            ) from None
        except duckdb.OutOfRangeException:
            raise TooHeavy("The query gives a number of more than 38 digits. Narrow it with a filter.") from None
        except (duckdb.InterruptException, duckdb.IOException, duckdb.InvalidInputException, OSError) as fault:
            self.time_left()
            raise damaged_files() from fault
        finally:
            alarm.cancel()

    @contextmanager
    def slow_work(self) -> Iterator[None]:
        """Slow the clock for work that later queries reuse, or the first query of a large table would be refused."""
        began, started = self.began, time.monotonic()
        self.began += self.time_left() * (_SLOW_WORK_FACTOR - 1)
        yield
        self.began = began + (time.monotonic() - started) * (1 - 1 / _SLOW_WORK_FACTOR)

    def time_left(self) -> float:
        """The seconds that are left. Raises TooHeavy when there are none."""
        left = self.began + self.seconds - time.monotonic()
        if left <= 0:
            raise TooHeavy(
                "The query takes more than {seconds:g} s (CANOVIX_API_SECONDS). "
                "Narrow it with a filter, or take an export and work on that.",
                seconds=self.seconds,
            )
        return left
