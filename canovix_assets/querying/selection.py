"""The rows of a table that a query picks, in its order. The same query always gives the same list."""

import mmap
import shutil
import tempfile
from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, chain, groupby
from threading import Lock, Thread
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa

from canovix_assets.normalize.buffers import Bytes, Flags
from canovix_assets.querying.engine import Bindings, Engine, Session
from canovix_assets.querying.errors import QueryError
from canovix_assets.querying.filters import Filter, filter_sql, order_sql, read_filters
from canovix_assets.querying.matching import TEXT_OPERATORS, matching_rows, value_counts
from canovix_assets.querying.query import Query
from canovix_assets.querying.tables import ServedTable, TemporaryTable
from canovix_assets.store.sql import quote_name

#: Most readers stop within the first pages, which need no full sort.
HEAD_ROWS = 2_000
#: A page whose rows lie this far apart is worth an unpacked copy of its table.
SCATTERED_ROWS = 250_000
_EXPORT_BATCH_CELLS = 500_000


@dataclass(frozen=True)
class RowSelection:
    session: Session
    table: ServedTable
    filters: tuple[Filter, ...] = ()
    #: An SQL condition that the rows must also meet. It is written by Canovix, never by a visitor.
    fixed: str | None = None
    #: The terms of ORDER BY, or nothing for the order of the positions.
    order: str = ""
    #: The columns to give.
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, session: Session, table: ServedTable, query: Query, fixed: str | None = None) -> Self:
        """What the query's `select`, `sort`, search and filters pick."""
        names = [table.column(name, "select")["name"] for name in query.names("select")]
        order = []
        for key in query.names("sort"):
            name = table.column(key.removeprefix("-"), "sort")["name"]
            order.append(order_sql(session, table, name, quote_name(name), descending=key.startswith("-")))
        for name in table.order:
            is_release = name == "_release"
            order.append(order_sql(session, table, name, name) if is_release else f"{quote_name(name)} NULLS LAST")
        return cls(session, table, read_filters(query, table), fixed, ", ".join(order), tuple(names or table.columns))

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for every selection of the same rows, whatever their order and columns."""
        return self.table.identity, self.filters, self.fixed

    @property
    def total(self) -> int:
        bits = self._bits()
        return self.table.size if bits is None else int(np.bitwise_count(bits).sum())

    def from_sql(self) -> tuple[str, Bindings]:
        """What follows FROM in a query of these rows, and its bindings."""
        bits = self._bits()
        if bits is None:
            return self.table.sql(), None
        sql = f"{self.table.sql()} WHERE get_bit($picked::BIT, _position::INTEGER) = 1"
        return sql, {"picked": bits.tobytes() or b"\0"}

    def value_counts(self, name: str) -> pa.Table | None:
        """How many of the rows have each value of a column, where the cache can tell that sooner than SQL."""
        bits = self._bits()
        if bits is None or self.table.columns[name]["type"] != "text" or name.startswith("_"):
            return None
        return value_counts(self.session, self.table, name, np.unpackbits(bits).view(bool))

    def page(self, offset: int, limit: int) -> list[dict[str, Any]]:
        positions = self._positions(offset, offset + limit)
        return _fetch_rows(self.session, self.table, self.names, positions) if positions else []

    def stream(self, limit: int | None = None) -> pa.RecordBatchReader:
        """Every row, for an export. It can be read after the session has ended."""
        rows, bindings = self.from_sql()
        sql = f"SELECT {', '.join(map(quote_name, self.names))} FROM {rows}"
        if self.order:
            sql += f" ORDER BY {self.order}, _position"
        if limit:
            sql += f" LIMIT {limit}"
        return self.session.engine.stream(sql, bindings, _EXPORT_BATCH_CELLS // len(self.names))

    def _bits(self) -> Bytes | None:
        """A bit for each row of the table, or None when every row is picked."""
        if not (self.filters or self.fixed):
            return None
        return self.session.engine.cached(self.identity, lambda: np.packbits(self._picked()))

    def _picked(self) -> Flags:
        text_filters = [each for each in self.filters if self._is_text_match(each)]
        conditions = [filter_sql(self.session, self.table, each) for each in self.filters if each not in text_filters]
        passes = [self._where(conditions)] if conditions else []
        if (fixed := self.fixed) is not None:
            passes.append(self.session.engine.cached((self.table.identity, fixed), lambda: self._where([fixed])))
        matches = (matching_rows(self.session, self.table, each) for each in text_filters)
        return reduce(np.logical_and, chain(passes, matches))

    def _is_text_match(self, wanted: Filter) -> bool:
        is_text = all(self.table.columns[name]["type"] == "text" for name in wanted.columns)
        return is_text and wanted.operator in TEXT_OPERATORS

    def _where(self, conditions: Sequence[str]) -> Flags:
        picked = np.zeros(self.table.size, bool)
        where = " AND ".join(f"({condition})" for condition in conditions)
        picked[self.session.column(f"SELECT _position FROM {self.table.sql()} WHERE {where}").to_numpy()] = True
        return picked

    def _positions(self, start: int, stop: int) -> list[int]:
        """The positions of the picked rows from `start` to `stop`, in order."""
        if self.order:
            limit = f"LIMIT {HEAD_ROWS}" if stop <= HEAD_ROWS else ""
            ordered = self.session.engine.cached((self.identity, self.order, limit), lambda: self._sorted(limit))
        elif (bits := self._bits()) is not None:
            # Each byte that is not zero has a picked row, so the first `stop` of them have enough.
            filled = np.flatnonzero(bits != 0)[:stop]
            places = np.flatnonzero(np.unpackbits(bits[filled]))
            ordered = filled[places // 8] * 8 + places % 8
        else:
            return list(range(self.table.size)[start:stop])
        return list(ordered[start:stop].tolist())

    def _sorted(self, limit: str) -> Any:
        rows, bindings = self.from_sql()
        sql = f"SELECT _position FROM {rows} ORDER BY {self.order}, _position {limit}"
        return self.session.column(sql, bindings).to_numpy()


def _fetch_rows(
    session: Session, table: ServedTable, names: Sequence[str], positions: Sequence[int]
) -> list[dict[str, Any]]:
    """The rows at `positions`, in that order."""
    copy = session.engine.cached((table.identity, "unpacked"), lambda: UnpackedCopy(session.engine, table))
    rising = sorted(positions)
    if copy.batches:
        rows = copy.take(names, rising)
    else:
        cells = ", ".join(map(quote_name, names))
        rows = session.arrow(f"SELECT {cells} FROM ({table.rows_at_sql(rising)}) ORDER BY _position")
        if rising[-1] - rising[0] >= SCATTERED_ROWS and not isinstance(table, TemporaryTable):
            copy.start()
    by_position = dict(zip(rising, rows.to_pylist(), strict=True))
    return [by_position[position] for position in positions]


class UnpackedCopy:
    """A table as Arrow batches in a memory-mapped file, from which single rows can be taken.

    Parquet unpacks thousands of rows to give one, so a page of rows from all over a large table costs about as much
    as the table. The file has no name, so it goes with this object, or with the process.
    """

    _CELL_BYTES = 10
    #: A byte of the cache's allowance stands for this many on disk.
    _DISK_SHARE = 4

    def __init__(self, engine: Engine, table: ServedTable) -> None:
        self._engine, self._table = engine, table
        self._expected_bytes = (table.size * len(table.columns) + 1_000) * self._CELL_BYTES
        self._is_affordable = self._expected_bytes <= engine.megabytes * 10**6
        self._started = Lock()
        #: What it counts for in the engine's cache.
        self.nbytes = self._expected_bytes // self._DISK_SHARE if self._is_affordable else 0
        #: Empty until the copy is whole.
        self.batches: list[pa.RecordBatch] = []

    def start(self) -> None:
        """Make the copy in the background, once."""
        if self._is_affordable and self._started.acquire(blocking=False):
            Thread(target=self.make, daemon=False).start()

    def make(self, batch_cells: int = 6_000_000) -> None:
        """Without room, or in a home that is read-only, it gives up and the Parquet goes on answering.

        A page costs a call to Arrow for each batch that it has rows in, so the batches are large.
        """
        folder = self._engine.home.path
        with suppress(OSError, QueryError), tempfile.TemporaryFile(dir=folder) as file:
            if shutil.disk_usage(folder).free > 10 * self._expected_bytes:
                self._write(file, batch_cells)
                mapped = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
                self.batches = list(pa.ipc.open_stream(mapped))

    def take(self, names: Sequence[str], rising: Sequence[int]) -> pa.Table:
        starts = [0, *accumulate(map(len, self.batches))]
        taken = []
        for next_index, inside in groupby(rising, lambda position: bisect(starts, position)):
            index = next_index - 1
            taken.append(self.batches[index].select(names).take([position - starts[index] for position in inside]))
        return pa.Table.from_batches(taken)

    def _write(self, file: IO[bytes], batch_cells: int) -> None:
        table = self._table
        sql = f"SELECT * EXCLUDE _position FROM {table.sql()}"
        rows = self._engine.stream(sql, None, batch_cells // len(table.columns))
        schema = rows.schema
        for index, field in enumerate(rows.schema):
            # Lineage such as `_run_id` is long and the same in every row.
            if field.name.startswith("_") and table.columns[field.name]["type"] == "text":
                schema = schema.set(index, field.with_type(pa.dictionary(pa.int32(), pa.string())))
        with pa.ipc.new_stream(file, schema) as writer:
            for batch in rows:
                writer.write_batch(batch.cast(schema))
                if file.tell() > self._DISK_SHARE * self._expected_bytes:
                    raise OSError("The cells are far longer than was allowed for.")
        file.flush()
