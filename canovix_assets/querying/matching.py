"""Matching text whatever its case and accents. Folding is the slow part, so a column is folded once and cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Bytes, Flags, byte_view, cells_at, flags
from canovix_assets.normalize.distinct import are_repetitive
from canovix_assets.pipeline.workers import in_parallel
from canovix_assets.querying.engine import Session
from canovix_assets.querying.filters import Filter, folded_sql
from canovix_assets.querying.tables import Segment, Table
from canovix_assets.store.sql import quote_name

TEXT_OPERATORS = ("in", "ne", "contains")


@dataclass(frozen=True)
class FoldedColumn:
    """One chunk of a column, folded. An empty value stands for NULL."""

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
        found: Flags = np.logical_or.reduce([self._containing(text) for text in wanted])
        return found

    def _containing(self, text: str) -> Flags:
        """Looks for the rarest pair of bytes in all the values at once, and then for the others only beside it."""
        needle, (offsets, data) = np.frombuffer(text.encode(), np.uint8), byte_view(self.values)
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


def matching_rows(session: Session, table: Table, wanted: Filter) -> Flags:
    """A flag for each row of the table: whether it passes a filter with one of TEXT_OPERATORS."""
    folding = f"SELECT {folded_sql('unnest($texts)')}"
    texts = [text for (text,) in session.rows(folding, {"texts": list(wanted.values)})]
    test = FoldedColumn.containing if wanted.operator == "contains" else FoldedColumn.equal

    def match(chunk: tuple[list[Segment], list[FoldedColumn]]) -> Flags:
        matched = np.zeros(sum(segment.rows for segment in chunk[0]), bool)
        for column in chunk[1]:
            if (values := test(column, texts)).any():
                matched |= column.per_row(values)
        return matched

    chunks = ((segments, _columns(session, table, segments, wanted.columns)) for segments in table.chunks())
    matched = np.concatenate(list(in_parallel(match, chunks)))
    return ~matched if wanted.operator == "ne" else matched


def _columns(session: Session, table: Table, segments: list[Segment], names: Sequence[str]) -> list[FoldedColumn]:
    rows = table.sql(segments)
    with session.slow_work():
        return [session.engine.cached((rows, name), partial(_fold, session, rows, name)) for name in names]


def _fold(session: Session, rows: str, name: str) -> FoldedColumn:
    cells = session.column(f"SELECT coalesce({folded_sql(quote_name(name))}, '') FROM {rows}")
    return FoldedColumn.of(cells.combine_chunks())
