"""The rows of a table that a question picks, in its order. The same question always gives the same list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from canovix_assets.api.querying.comparisons import comparable, comparison_sql
from canovix_assets.api.querying.conditions import Condition, read_conditions
from canovix_assets.api.querying.engine import Bound, Turn
from canovix_assets.api.querying.fetching import fetch_rows
from canovix_assets.api.querying.matching import TEXT_OPERATORS, matching_rows
from canovix_assets.api.querying.question import Question
from canovix_assets.api.querying.table import Table
from canovix_assets.normalize.buffers import Bytes, Flags
from canovix_assets.store.sql import quote_name

#: Most readers stop within the first pages, which need no full sort.
_HEAD_ROWS = 2_000
_EXPORT_CELLS = 500_000


@dataclass(frozen=True)
class Selection:
    turn: Turn
    table: Table
    conditions: tuple[Condition, ...] = ()
    #: SQL that the rows must also meet, which is the server's and never a visitor's.
    fixed: str | None = None
    order: str = ""
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, turn: Turn, table: Table, question: Question, fixed: str | None = None) -> Self:
        names = [table.column(name, "select")["name"] for name in question.names("select")] or table.columns
        keys = [(table.column(key.removeprefix("-"), "sort"), key.startswith("-")) for key in question.names("sort")]
        asked = [sort_key(comparable(column), descends) for column, descends in keys]
        order = ", ".join([*asked, *(sort_key(quote_name(name), descends=False) for name in table.order)])
        return cls(turn, table, read_conditions(question, table), fixed, order, tuple(names))

    @property
    def total(self) -> int:
        bits = self._bits()
        return self.table.size if bits is None else int(np.bitwise_count(bits).sum())

    def source(self) -> tuple[str, Bound]:
        """What follows FROM, and its bound values."""
        if (bits := self._bits()) is None:
            return self.table.sql(), None
        return f"{self.table.sql()} WHERE get_bit($picked::BIT, _position::INTEGER) = 1", {
            "picked": bits.tobytes() or b"\0"
        }

    def page(self, offset: int, limit: int) -> list[dict[str, Any]]:
        positions = self._positions(offset, offset + limit)
        return fetch_rows(self.turn, self.table, self.names, positions) if positions else []

    def stream(self, limit: int | None = None) -> pa.RecordBatchReader:
        rows, bound = self.source()
        order, cut = self.order and f"ORDER BY {self.order}, _position", f"LIMIT {limit}" if limit else ""
        sql = f"SELECT {', '.join(map(quote_name, self.names))} FROM {rows} {order} {cut}"
        return self.turn.engine.stream(sql, bound, _EXPORT_CELLS // len(self.names))

    @property
    def identity(self) -> tuple[object, ...]:
        return self.table.identity, self.conditions, self.fixed

    def _bits(self) -> Bytes | None:
        """A bit for each row of the table, or None when every row is picked."""
        if not (self.conditions or self.fixed):
            return None
        return self.turn.engine.remember(self.identity, lambda: np.packbits(self._picked()))

    def _picked(self) -> Flags:
        texts = [condition for condition in self.conditions if self._is_text_match(condition)]
        others = [condition for condition in self.conditions if condition not in texts]
        clauses = [comparison_sql(condition, self.table.columns[condition.columns[0]]) for condition in others]
        picked = self._where(clauses) if clauses else np.ones(self.table.size, bool)
        if (fixed := self.fixed) is not None:
            picked &= self.turn.engine.remember((self.table.identity, fixed), lambda: self._where([fixed]))
        for condition in texts:
            picked &= matching_rows(self.turn, self.table, condition)
        return picked

    def _is_text_match(self, condition: Condition) -> bool:
        is_text = all(self.table.columns[name]["type"] == "text" for name in condition.columns)
        return is_text and condition.operator in TEXT_OPERATORS

    def _where(self, clauses: Sequence[str]) -> Flags:
        picked = np.zeros(self.table.size, bool)
        where = " AND ".join(f"({clause})" for clause in clauses)
        picked[self.turn.column(f"SELECT _position FROM {self.table.sql()} WHERE {where}").to_numpy()] = True
        return picked

    def _positions(self, start: int, stop: int) -> list[int]:
        if self.order:
            cut = f"LIMIT {_HEAD_ROWS}" if stop <= _HEAD_ROWS else ""
            ordered = self.turn.engine.remember((self.identity, self.order, cut), lambda: self._sorted(cut))
        elif (bits := self._bits()) is not None:
            ordered = np.flatnonzero(np.unpackbits(bits).view(bool))
        else:
            return list(range(self.table.size)[start:stop])
        return list(ordered[start:stop].tolist())

    def _sorted(self, cut: str) -> Any:
        rows, bound = self.source()
        return self.turn.column(
            f"SELECT _position FROM {rows} ORDER BY {self.order}, _position {cut}", bound
        ).to_numpy()


def sort_key(sql: str, descends: bool) -> str:
    return f"{sql} {'DESC' if descends else 'ASC'} NULLS LAST"
