"""A table to query: rows that each have a number, `_position`, which never changes.

Most tables are published Parquet parts. The result of a SELECT can be one too.
"""

import glob
import secrets
import weakref
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from canovix_assets.pipeline.workers import in_parallel
from canovix_assets.querying.engine import Engine, Session
from canovix_assets.querying.errors import BadParameter, damaged_files, nearest_choices
from canovix_assets.store.entries import Part
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import sql_type, union_sql

#: A column's `name` and `type`, and where known its `scale`, `unit` and `source` header.
Column = Mapping[str, Any]
#: The type of a column of lists or structures, which is passed on as it is stored.
NESTED = "list"
NUMERIC = ("integer", "decimal")
#: About how many rows of one column are held in memory at a time.
CHUNK_ROWS = 5_000_000
_TEMPORARY_CELL_BYTES = 24


@dataclass(frozen=True)
class PartGroup:
    """Parts with the same columns, and the values that all their rows share, such as `_release`."""

    parts: Sequence[Part]
    constants: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Segment:
    """Rows at consecutive positions. In a table of parts, each segment is one file."""

    start: int
    rows: int
    path: str = ""
    #: The SQL for the table's columns, and the aliases by which it names the file's own.
    cells_sql: str = ""
    aliases: str = ""
    #: The columns that the file itself stores as text.
    stored_texts: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ServedTable:
    #: Tells the table from every other, for caches and ETags.
    identity: str
    columns: Mapping[str, Column]
    segments: Sequence[Segment]
    #: The columns that put the rows in their default order, where that is not the order of their positions.
    order: tuple[str, ...] = field(default=(), kw_only=True)
    #: The keys that its `_release` column can hold, oldest first.
    releases: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def size(self) -> int:
        return self.segments[-1].start + self.segments[-1].rows

    @property
    def nbytes(self) -> int:
        """What it counts for in the engine's cache."""
        distinct_sql = {segment.cells_sql for segment in self.segments}
        return 300 * len(self.segments) + sum(map(len, distinct_sql))

    @property
    def data_columns(self) -> list[Column]:
        """The dataset's own columns, without lineage such as `_row`."""
        return [column for name, column in self.columns.items() if not name.startswith("_")]

    def column(self, name: str, parameter: str) -> Column:
        """The column that `parameter` names."""
        if name not in self.columns:
            raise BadParameter(
                "The parameter `{parameter}` names {name!r}, which is not a column. The columns: {known}.",
                parameter,
                name=name,
                known=nearest_choices(name, self.columns),
            )
        return self.columns[name]

    def sql(self, segments: Sequence[Segment] | None = None) -> str:
        """A subquery for all the rows, or for those of some consecutive segments."""
        alike = groupby(segments or self.segments, lambda segment: (segment.cells_sql, segment.aliases))
        return f"({union_sql([_scan_sql(list(group)) for _, group in alike])})"

    def rows_at_sql(self, positions: Sequence[int]) -> str:
        """A query for the rows at these rising positions. Asked file by file, DuckDB skips the pages between them."""
        starts = [segment.start for segment in self.segments]
        selects = []
        for next_index, inside in groupby(positions, lambda position: bisect(starts, position)):
            segment = self.segments[next_index - 1]
            rows = [position - segment.start for position in inside]
            condition = f"file_row_number BETWEEN {rows[0]} AND {rows[-1]}"
            has_gaps = len(rows) <= rows[-1] - rows[0]
            if has_gaps:
                condition += f" AND file_row_number IN {tuple(rows)}"
            selects.append(f"{_scan_sql([segment])} WHERE {condition}")
        return union_sql(selects)

    def chunks(self) -> Iterator[list[Segment]]:
        """Runs of segments that are small enough to hold a column of in memory."""
        for _, segments in groupby(self.segments, lambda segment: segment.start // CHUNK_ROWS):
            yield list(segments)


def _scan_sql(segments: Sequence[Segment]) -> str:
    paths = ", ".join(quote_text(glob.escape(segment.path)) for segment in segments)
    starts = [segment.start for segment in segments]
    position = f"({starts}[file_index::INTEGER + 1] + file_row_number)::UINTEGER"
    return (
        f"SELECT {segments[0].cells_sql}, {position} AS _position"
        f" FROM read_parquet([{paths}], hive_partitioning = false) AS part({segments[0].aliases})"
    )


def open_table(engine: Engine, groups: Sequence[PartGroup], columns: Sequence[Column]) -> ServedTable:
    """The parts as one table. A column that a part lacks is NULL in its rows."""
    identity = sha256(repr((groups, columns)).encode()).hexdigest()

    def read_footers() -> ServedTable:
        releases = tuple(group.constants["_release"] for group in groups if "_release" in group.constants)
        by_name = {column["name"]: column for column in columns}
        return ServedTable(identity, by_name, list(_segments(engine, groups, columns)), releases=releases)

    return engine.cached(identity, read_footers)


def _segments(engine: Engine, groups: Sequence[PartGroup], columns: Sequence[Column]) -> Iterator[Segment]:
    start = 0
    for group in groups:
        paths = engine.home.paths(group.parts)
        try:
            sizes = [pq.read_metadata(path).num_rows for path in paths]
            schema = pq.read_schema(paths[0])
        except (OSError, pa.ArrowInvalid) as fault:
            raise damaged_files() from fault
        # Under its own name, a dataset's column could hide DuckDB's `file_index`.
        aliases = {name: f"c{index}" for index, name in enumerate(schema.names)}
        texts = frozenset(each.name for each in schema if _is_text(each.type) and each.name not in group.constants)
        values = aliases | {name: quote_text(value) for name, value in group.constants.items()}
        cells = ", ".join(_cell_sql(column, values.get(column["name"], "NULL")) for column in columns)
        for path, rows in zip(paths, sizes, strict=True):
            yield Segment(start, rows, str(path), cells, ", ".join(aliases.values()), texts)
            start += rows


def _is_text(stored: pa.DataType) -> bool:
    return bool(pa.types.is_string(stored.value_type if pa.types.is_dictionary(stored) else stored))


def read_text(
    session: Session, table: ServedTable, segments: Sequence[Segment], name: str, as_dictionary: bool = False
) -> list[pa.Array]:
    """One text column of some consecutive segments, in pieces. Arrow reads a stored one, and keeps its dictionary."""
    wanted = pa.dictionary(pa.int32(), pa.string()) if as_dictionary else pa.string()

    def read_file(segment: Segment) -> pa.ChunkedArray:
        file = pq.ParquetFile(segment.path, read_dictionary=[name] if as_dictionary else None)
        return file.read([name], use_threads=False).column(0)

    if all(name in segment.stored_texts for segment in segments):
        try:
            columns = list(in_parallel(read_file, segments))
        except (OSError, pa.ArrowInvalid) as fault:
            raise damaged_files() from fault
    else:
        columns = [session.column(f"SELECT {quote_name(name)} FROM {table.sql(segments)}")]
    return [piece.cast(wanted) for column in columns for piece in column.chunks if len(piece)]


def _cell_sql(column: Column, value: str) -> str:
    cast = "" if column["type"] == NESTED else f"::{sql_type(column)}"
    return f"{value}{cast} AS {quote_name(column['name'])}"


@dataclass(frozen=True)
class TemporaryTable(ServedTable):
    """The result of a SELECT, stored in DuckDB under the name `identity`."""

    #: DuckDB moves it to disk when memory is short, so this is less than its full size.
    cached_bytes: int

    @property
    def nbytes(self) -> int:
        return self.cached_bytes

    def sql(self, segments: Sequence[Segment] | None = None) -> str:
        if segments is None:
            return f"(FROM {self.identity})"
        start, stop = segments[0].start, segments[-1].start + segments[-1].rows
        return f"(FROM {self.identity} WHERE _position >= {start} AND _position < {stop} ORDER BY _position)"

    def rows_at_sql(self, positions: Sequence[int]) -> str:
        return f"FROM {self.identity} WHERE _position IN {tuple(positions)}"


def materialise(session: Session, sql: str, columns: Sequence[Column], order: tuple[str, ...]) -> ServedTable:
    """Store the result of `sql` as a table. `order` must be unique, because the positions follow no rule."""
    engine = session.engine

    def create() -> ServedTable:
        name = f"result_{secrets.token_hex(8)}"
        position = "(row_number() OVER () - 1)::UINTEGER AS _position"
        [(size,)] = session.rows(f"CREATE TABLE {name} AS SELECT *, {position} FROM ({sql})")
        segments = [Segment(start, min(CHUNK_ROWS, size - start)) for start in range(0, size or 1, CHUNK_ROWS)]
        cached_bytes = min(size * len(columns) * _TEMPORARY_CELL_BYTES, engine.megabytes * 10**6 // 3)
        by_name = {column["name"]: column for column in columns}
        table = TemporaryTable(name, by_name, segments, cached_bytes, order=order)
        # It is dropped when the cache and the last query that reads it have both let go.
        weakref.finalize(table, engine.database.cursor().execute, f"DROP TABLE {name}").atexit = False
        return table

    with session.slow_work():
        return engine.cached(("materialised", sql), create)
