"""A column held as its distinct values, so that each rule runs once per value and not once per row."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import (
    Flags,
    Integers,
    arrow_flags,
    from_numbers,
    only,
    present,
    raw_numbers,
)

T = TypeVar("T", bound=np.generic)

#: Below this many rows, finding the distinct values costs more than it saves.
_FEW_ROWS = 1_000
_SAMPLE_ROWS = 10_000
_ENOUGH_REPEATS = 0.4


@dataclass(frozen=True)
class Distinct:
    """A column as its values and each row's index among them, or as one value for each row."""

    values: pa.Array
    #: Each row's index in `values`. None where values seldom repeat, and so are kept one per row.
    codes: Integers | None = None
    #: How many rows hold each value, where there are codes.
    counts: Integers | None = None

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        """The column that a plain or dictionary array holds."""
        if not isinstance(cells, pa.DictionaryArray):
            return cls(cells)
        codes = raw_numbers(cells.indices, np.int32).astype(np.intp)
        return cls(cells.dictionary, codes, np.bincount(codes, minlength=len(cells.dictionary)))

    @classmethod
    def constant(cls, value: str, rows: int) -> Self:
        """A column with the same value in every row."""
        return cls(pa.array([value]), np.zeros(rows, np.intp), np.array([rows]))

    def holding(self, values: pa.Array) -> Self:
        """The same rows, with each value replaced by its counterpart."""
        return replace(self, values=values)

    def encoded(self) -> Self:
        """The same column with each value held once."""
        if self.codes is not None:
            return self
        return self.of(pc.dictionary_encode(self.values, null_encoding="encode"))

    def per_row(self, per_value: NDArray[T]) -> NDArray[T]:
        """For each row, the item that belongs to its value."""
        return per_value if self.codes is None else per_value.take(self.codes)

    def rows_where(self, per_value: Flags) -> Flags | None:
        """The rows whose value is flagged, or None if no value is. That is the usual case, and costs nothing."""
        return self.per_row(per_value) if per_value.any() else None

    def weights(self, rows: Flags) -> Integers | Flags:
        """How many of these rows hold each value."""
        if self.codes is None:
            return rows
        if self.counts is None or np.count_nonzero(rows) * 2 < len(rows):
            return np.bincount(self.codes[rows], minlength=len(self.values))
        return self.counts - np.bincount(self.codes[np.flatnonzero(~rows)], minlength=len(self.values))

    def weights_in(self, rows: Flags, inside: slice) -> Integers | Flags:
        """The same, for those of the rows that are inside the slice."""
        if self.codes is not None:
            return np.bincount(self.codes[inside][rows[inside]], minlength=len(self.values))
        weights = np.zeros(len(rows), bool)
        weights[inside] = rows[inside]
        return weights

    def plain(self) -> pa.Array:
        """One value for each row."""
        return self.values if self.codes is None else self.values.take(self.codes)

    def take(self, rows: Integers) -> pa.Array:
        """The values of the rows with these indexes."""
        return self.values.take(rows if self.codes is None else self.codes[rows])

    def select(self, rows: Flags) -> pa.Array:
        """These rows. Repetitive text stays a dictionary, which Parquet stores without hashing it again."""
        if self.codes is None and rows.all():
            return self.values
        if self.codes is None:
            return self.values.filter(arrow_flags(rows))
        if not pa.types.is_string(self.values.type):
            codes = from_numbers(self.codes, None, pa.int64()).filter(arrow_flags(rows))
            return pc.take(self.values, codes, boundscheck=False)
        # The dictionary is written out whole, so it must hold nothing that only a withheld row said.
        unique = pc.dictionary_encode(only(self.values, self.weights(rows) > 0))
        # Arrow would carry the nulls through both steps bit by bit.
        renumbered = np.where(present(unique.indices), raw_numbers(unique.indices, np.int32), -1).take(self.codes)
        kept = raw_numbers(from_numbers(renumbered, None, pa.int32()).filter(arrow_flags(rows)), np.int32)
        return pa.DictionaryArray.from_arrays(from_numbers(kept, kept >= 0, pa.int32()), unique.dictionary, safe=False)


def are_repetitive(cells: pa.Array, *, has_more: bool = False) -> bool:
    """Whether the values repeat enough to be worth cleaning once each. With `has_more`, they are only the first."""
    if len(cells) < _FEW_ROWS and not has_more:
        return False
    sample = cells[:_SAMPLE_ROWS]
    # The share of repeats grows with the number of rows looked at.
    enough = _ENOUGH_REPEATS * (len(sample) / _SAMPLE_ROWS if has_more else 1)
    return len(pc.unique(sample)) < (1 - enough) * len(sample)


def count(weights: Integers | Flags, flagged: Flags) -> int:
    """The number of rows whose value is flagged."""
    if weights.dtype == bool:
        return int(np.count_nonzero(weights & flagged))
    return int(weights[flagged].sum())
