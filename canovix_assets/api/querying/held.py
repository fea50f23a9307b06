"""The result of a query, held in DuckDB as a table with positions, so that it is read like any other."""

import secrets
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

from canovix_assets.api.querying.engine import Turn
from canovix_assets.api.querying.table import STRETCH_ROWS, Block, Column, Table

_CELL_BYTES = 24


@dataclass(frozen=True)
class HeldTable(Table):
    """Its `identity` is its name in DuckDB."""

    #: What it counts for in the cache. DuckDB moves it to disk when memory is short.
    weight: int

    @property
    def nbytes(self) -> int:
        return self.weight

    def sql(self, blocks: Sequence[Block] | None = None) -> str:
        if blocks is None:
            return f"(FROM {self.identity})"
        start, stop = blocks[0].start, blocks[-1].start + blocks[-1].rows
        return f"(FROM {self.identity} WHERE _position >= {start} AND _position < {stop} ORDER BY _position)"

    def only(self, positions: Sequence[int]) -> str:
        return f"FROM {self.identity} WHERE _position IN {tuple(positions)}"


def hold(turn: Turn, sql: str, columns: Sequence[Column], order: tuple[str, ...]) -> Table:
    """`order` must be unique, for the positions follow no rule. Sorting whole rows would take several times as long."""
    with turn.preparing():
        return turn.engine.remember(("held", sql), lambda: _held(turn, sql, columns, order))


def _held(turn: Turn, sql: str, columns: Sequence[Column], order: tuple[str, ...]) -> Table:
    name, engine = f"held_{secrets.token_hex(8)}", turn.engine
    position = "(row_number() OVER () - 1)::UINTEGER AS _position"
    ((size,),) = turn.rows(f"CREATE TABLE {name} AS SELECT *, {position} FROM ({sql})")
    blocks = [Block(start, min(STRETCH_ROWS, size - start)) for start in range(0, size or 1, STRETCH_ROWS)]
    weight = min(size * len(columns) * _CELL_BYTES, engine.megabytes * 10**6 // 3)
    table = HeldTable(name, {column["name"]: column for column in columns}, blocks, weight, order=order)
    # It goes when the cache and the last request that reads it have both let go.
    weakref.finalize(table, engine.database.cursor().execute, f"DROP TABLE {name}").atexit = False
    return table
