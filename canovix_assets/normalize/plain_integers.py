"""Cells that are nothing but digits, with or without a minus. No rule changes them, so they are cast at once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize.buffers import Flags, byte_view, cells_at, from_bytes, from_numbers, present, raw_numbers
from canovix_assets.normalize.distinct import Distinct

#: Shorter than a personal number, which must meet the rules that mask it.
_LONGEST_UNEXAMINED = 12
_STAND_IN = pa.array(["1"])


def plain_integers(text: pa.Array, candidates: Flags, longest: int) -> pa.Array:
    """The candidates' values, and null for every cell that is written any other way."""
    offsets, data = byte_view(text)
    lengths = offsets[1:] - offsets[:-1]
    is_plain = candidates & (lengths > 0) & (lengths <= longest)
    if is_plain.any():
        others = np.flatnonzero(data - np.uint8(ord("0")) >= 10)
        cells = cells_at(offsets, others)
        is_sign = (data[others] == ord("-")) & (offsets[cells] == others) & (lengths[cells] > 1)
        is_plain[cells[~is_sign]] = False
    return pc.cast(from_bytes(offsets, data, is_plain), pa.int64())


class SetApart:
    """An integer column's plain cells, kept out of the way while the rules work on the few others."""

    def __init__(self, raw: pa.Array) -> None:
        self._plain = plain_integers(raw, np.ones(len(raw), bool), _LONGEST_UNEXAMINED)
        self._is_plain = present(self._plain)
        self._other_rows = np.flatnonzero(~self._is_plain)
        others = Distinct(raw.take(self._other_rows)).encoded()
        self._others = others.per_row(np.arange(1, len(others.values) + 1))
        codes = np.zeros(len(raw), np.min_scalar_type(len(others.values)))
        codes[self._other_rows] = self._others
        counts = np.bincount(self._others, minlength=1)
        counts[0] = len(raw) - len(self._others)
        #: The column as the rules see it, with a 1 standing in for every plain cell.
        self.cells = Distinct(pa.concat_arrays([_STAND_IN, others.values]), codes, counts)

    def rejoined(self, values: pa.Array) -> pa.Array:
        """One value for each row, given the values that the rules made of `cells`. It fills the gaps in place."""
        if not len(self._others):
            return self._plain
        numbers, valid = raw_numbers(self._plain), self._is_plain
        numbers[self._other_rows] = raw_numbers(values)[self._others]
        valid[self._other_rows] = present(values)[self._others]
        return from_numbers(numbers, valid, pa.int64())
