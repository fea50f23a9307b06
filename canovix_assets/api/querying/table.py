"""Parquet parts as one table in which each row has a number, `_position`, that never changes."""

import glob
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from canovix_assets.api.problems import bad_parameter, choices
from canovix_assets.api.querying.engine import Engine, damaged
from canovix_assets.store.entries import Part
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import sql_type, union_sql

Column = Mapping[str, Any]
#: The type of a column of lists or structures, which is passed on as it is stored.
NESTED = "list"
STRETCH_ROWS = 250_000


@dataclass(frozen=True)
class Source:
    """Parts with the same columns, and the values that all their rows share."""

    parts: Sequence[Part]
    constants: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Block:
    start: int
    rows: int
    path: str = ""
    #: The SQL for the table's columns, and the names that it gives the part's own.
    cells: str = ""
    aliases: str = ""


@dataclass(frozen=True)
class Table:
    #: Tells the table from every other, for caches and ETags.
    identity: str
    columns: Mapping[str, Column]
    blocks: Sequence[Block]
    #: The columns that rows are given in the order of, where that is not the order of their positions.
    order: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def size(self) -> int:
        return self.blocks[-1].start + self.blocks[-1].rows

    @property
    def nbytes(self) -> int:
        return 300 * len(self.blocks) + sum(map(len, {block.cells for block in self.blocks}))

    def column(self, name: str, parameter: str) -> Column:
        if name not in self.columns:
            known = choices(name, self.columns)
            raise bad_parameter(parameter, f"names {name[:100]!r}, which is not a column. The columns: {known}.")
        return self.columns[name]

    def sql(self, blocks: Sequence[Block] | None = None) -> str:
        runs = groupby(self.blocks if blocks is None else blocks, lambda block: (block.cells, block.aliases))
        return f"({union_sql([_scan(list(alike)) for _, alike in runs])})"

    def only(self, positions: Sequence[int]) -> str:
        """The rows at these rising positions. Asked part by part, DuckDB skips the pages between them."""
        selects = []
        for after, inside in groupby(positions, lambda at: bisect(self.blocks, at, key=lambda each: each.start)):
            block = self.blocks[after - 1]
            rows = [position - block.start for position in inside]
            listed = "" if len(rows) > rows[-1] - rows[0] else f" AND file_row_number IN {tuple(rows)}"
            selects.append(f"{_scan([block])} WHERE file_row_number BETWEEN {rows[0]} AND {rows[-1]}{listed}")
        return union_sql(selects)

    def stretches(self) -> Iterator[list[Block]]:
        """Runs of blocks that are small enough to hold a column of in memory."""
        return (list(blocks) for _, blocks in groupby(self.blocks, lambda block: block.start // STRETCH_ROWS))


def _scan(blocks: Sequence[Block]) -> str:
    paths, starts = ", ".join(block.path for block in blocks), [block.start for block in blocks]
    return (
        f"SELECT {blocks[0].cells}, ({starts}[file_index::INTEGER + 1] + file_row_number)::UINTEGER AS _position"
        f" FROM read_parquet([{paths}], hive_partitioning = false) AS part({blocks[0].aliases})"
    )


def open_table(engine: Engine, sources: Sequence[Source], columns: Sequence[Column]) -> Table:
    identity = sha256(repr((sources, columns)).encode()).hexdigest()
    by_name = {column["name"]: column for column in columns}
    return engine.remember(identity, lambda: Table(identity, by_name, list(_blocks(engine, sources, columns))))


def _blocks(engine: Engine, sources: Sequence[Source], columns: Sequence[Column]) -> Iterator[Block]:
    start = 0
    for source in sources:
        paths = engine.home.paths(source.parts)
        try:
            sizes, names = [pq.read_metadata(path).num_rows for path in paths], pq.read_schema(paths[0]).names
        except (OSError, pa.ArrowInvalid) as fault:
            raise damaged() from fault
        # Under its own name, a dataset's column could hide DuckDB's `file_index`.
        aliases = {name: f"c{index}" for index, name in enumerate(names)}
        values = aliases | {name: quote_text(value) for name, value in source.constants.items()}
        cells = ", ".join(_cell(column, values.get(column["name"], "NULL")) for column in columns)
        for path, rows in zip(paths, sizes, strict=True):
            yield Block(start, rows, quote_text(glob.escape(str(path))), cells, ", ".join(aliases.values()))
            start += rows


def _cell(column: Column, value: str) -> str:
    cast = "" if column["type"] == NESTED else f"::{sql_type(column)}"
    return f"{value}{cast} AS {quote_name(column['name'])}"
