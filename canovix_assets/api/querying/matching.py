"""Matching text whatever its case and accents. Folding is the slow part, so a column is folded once and kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.api.querying.comparisons import folded
from canovix_assets.api.querying.conditions import Condition
from canovix_assets.api.querying.engine import Turn
from canovix_assets.api.querying.table import Block, Table
from canovix_assets.normalize.buffers import Bytes, Flags, byte_view, cells_at, flags
from canovix_assets.normalize.distinct import are_repetitive
from canovix_assets.pipeline.workers import in_parallel
from canovix_assets.store.sql import quote_name

TEXT_OPERATORS = ("in", "ne", "contains")


@dataclass(frozen=True)
class Folded:
    """A stretch of one column, folded. An empty value stands for NULL."""

    values: pa.Array
    #: Each row's place among the values. None where they seldom repeat, and so are kept one per row.
    codes: NDArray[np.unsignedinteger] | None
    #: For each pair of bytes, the number of binary digits in how often it stands in the values.
    census: Bytes

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        codes = None
        if are_repetitive(cells):
            encoded = cells.dictionary_encode()
            cells = encoded.dictionary
            codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(cells)))
        counts = np.bincount(_pairs(byte_view(cells)[1]), minlength=2**16)
        return cls(cells, codes, np.frexp(counts)[1].astype(np.uint8))

    @property
    def nbytes(self) -> int:
        return sum(int(part.nbytes) for part in (self.values, self.codes, self.census) if part is not None)

    def per_row(self, per_value: Flags) -> Flags:
        return per_value if self.codes is None else per_value.take(self.codes)

    def equal(self, wanted: Sequence[str]) -> Flags:
        listed = pa.array([text for text in wanted if text], pa.string())
        return flags(pc.equal(self.values, listed[0]) if len(listed) == 1 else pc.is_in(self.values, listed))

    def containing(self, wanted: Sequence[str]) -> Flags:
        """Looks for the rarest pair of bytes in all the values at once, and then for the others only beside it."""
        needle, (offsets, data) = np.frombuffer(wanted[0].encode(), np.uint8), byte_view(self.values)
        found, commonness = np.zeros(len(self.values), bool), self.census[_pairs(needle)]
        if not 0 < len(needle) <= len(data) or not commonness.all():
            return found
        shifted = [data[at : len(data) - len(needle) + at + 1] for at in range(len(needle))]
        first = int(commonness.argmin()) if len(commonness) else 0
        second = min(first + 1, len(needle) - 1)
        starts = np.flatnonzero((shifted[first] == needle[first]) & (shifted[second] == needle[second]))
        for at in (*range(first), *range(second + 1, len(needle))):
            starts = starts[shifted[at][starts] == needle[at]]
        cells = cells_at(offsets, starts)
        found[cells[starts + len(needle) <= offsets[cells + 1]]] = True
        return found


def _pairs(data: Bytes) -> NDArray[np.uint16]:
    return (data[:-1].astype(np.uint16) << 8 | data[1:]).view(np.uint16)


def matching_rows(turn: Turn, table: Table, condition: Condition) -> Flags:
    wanted = [text for (text,) in turn.rows(f"SELECT {folded('unnest($texts)')}", {"texts": list(condition.values)})]
    test = Folded.containing if condition.operator == "contains" else Folded.equal

    def match(stretch: tuple[list[Block], list[Folded]]) -> Flags:
        matched = np.zeros(sum(block.rows for block in stretch[0]), bool)
        for column in stretch[1]:
            if (values := test(column, wanted)).any():
                matched |= column.per_row(values)
        return matched

    stretches = ((blocks, _columns(turn, table, blocks, condition.columns)) for blocks in table.stretches())
    matched = np.concatenate(list(in_parallel(match, stretches)))
    return ~matched if condition.operator == "ne" else matched


def _columns(turn: Turn, table: Table, blocks: list[Block], names: Sequence[str]) -> list[Folded]:
    rows = table.sql(blocks)
    with turn.preparing():
        return [turn.engine.remember((rows, name), partial(_fold, turn, rows, name)) for name in names]


def _fold(turn: Turn, rows: str, name: str) -> Folded:
    cells = turn.column(f"SELECT coalesce({folded(quote_name(name))}, '') FROM {rows}")
    return Folded.of(cells.combine_chunks())
