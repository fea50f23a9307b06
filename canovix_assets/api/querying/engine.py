"""One DuckDB for every request, with limits on time and memory, and a cache of what has been worked out."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from threading import BoundedSemaphore, Condition, Timer
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
from cachetools import LRUCache, cached

from canovix_assets.api.problems import Problem
from canovix_assets.settings import number_setting
from canovix_assets.store.connection import bare
from canovix_assets.store.home import Home

Value = TypeVar("Value")
Bound = Mapping[str, object] | None

_AT_ONCE = 8
_PATIENCE = 10
_LEAST_MEGABYTES = 64
_ENTRY_BYTES = 20_000
_DAMAGED = "The dataset's files cannot be read. `canovix verify` says why, and `canovix rebuild` restores them."


class Engine:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.seconds = number_setting("CANOVIX_API_SECONDS", 30)
        self.megabytes = max(int(number_setting("CANOVIX_API_MEMORY_MB", 1024)), _LEAST_MEGABYTES)
        self.database = bare(home)
        # The system already caches the files; a second copy would make an export's memory grow with its length.
        self.database.execute(
            f"SET memory_limit = '{self.megabytes}MB'; SET GLOBAL parquet_metadata_cache = true;"
            "SET enable_external_file_cache = false"
        )
        self._turns = BoundedSemaphore(_AT_ONCE)
        cache: LRUCache[Hashable, Any] = LRUCache(
            self.megabytes * 10**6, lambda v: getattr(v, "nbytes", 0) + _ENTRY_BYTES
        )
        self._made = cached(cache, key=lambda key, make: key, condition=Condition())(lambda key, make: make())

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Parts never change, so nothing that is keyed by them goes stale. Two that ask at once share the work."""
        made: Value = self._made(key, make)
        return made

    @contextmanager
    def turn(self) -> Iterator["Turn"]:
        with self._turns, self.database.cursor() as cursor:
            yield Turn(self, cursor, self.seconds, time.monotonic())

    def stream(self, sql: str, bound: Bound, batch_rows: int) -> pa.RecordBatchReader:
        """An export is read at its client's pace, so it takes no turn. Only its sort is timed, and generously."""
        turn = Turn(self, self.database.cursor(), self.seconds * _PATIENCE, time.monotonic())
        return turn.run(lambda cursor: cursor.sql(sql, params=bound).to_arrow_reader(batch_rows))


@dataclass
class Turn:
    """The statements of one request, which share a time limit."""

    engine: Engine
    cursor: duckdb.DuckDBPyConnection
    seconds: float
    began: float

    def rows(self, sql: str, bound: Bound = None) -> list[tuple[Any, ...]]:
        return self.run(lambda cursor: cursor.execute(sql, bound).fetchall())

    def arrow(self, sql: str, bound: Bound = None) -> pa.Table:
        return self.run(lambda cursor: cursor.sql(sql, params=bound).to_arrow_table())

    def column(self, sql: str, bound: Bound = None) -> pa.ChunkedArray:
        return self.arrow(sql, bound).column(0)

    def run(self, query: Callable[[duckdb.DuckDBPyConnection], Value]) -> Value:
        alarm = Timer(self.time_left(), self.cursor.interrupt)
        alarm.start()
        try:
            return query(self.cursor)
        except duckdb.OutOfMemoryException:
            raise _too_heavy(f"needs more than {self.engine.megabytes:,} MB (CANOVIX_API_MEMORY_MB)") from None
        except duckdb.OutOfRangeException:
            raise _too_heavy("gives a number of more than 38 digits") from None
        except (duckdb.InterruptException, duckdb.IOException, duckdb.InvalidInputException, OSError) as fault:
            self.time_left()
            raise damaged() from fault
        finally:
            alarm.cancel()

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Work that later requests will reuse is allowed longer, or the first on a large table would be refused."""
        began, started = self.began, time.monotonic()
        self.began += self.time_left() * (_PATIENCE - 1)
        yield
        self.began = began + (time.monotonic() - started) * (1 - 1 / _PATIENCE)

    def time_left(self) -> float:
        if (left := self.began + self.seconds - time.monotonic()) <= 0:
            raise _too_heavy(f"takes more than {self.seconds:g} s (CANOVIX_API_SECONDS)")
        return left


def damaged() -> Problem:
    return Problem(503, _DAMAGED)


def _too_heavy(fault: str) -> Problem:
    return Problem(422, f"The query {fault}. Narrow it with a filter, or take an export and work on that.")
