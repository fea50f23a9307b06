"""Looking at a column of strings as one run of bytes, where a cheap test can pick out the few suspect cells."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int32]
Integers = NDArray[np.int64]


def byte_view(text: pa.Array) -> tuple[Offsets, Bytes]:
    """Cell `i` is `data[offsets[i]:offsets[i + 1]]`. A null cell may still hold bytes."""
    if not len(text):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    _, offset_buffer, data_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(text) + 1, text.offset * 4)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return (offsets - offsets[0] if offsets[0] else offsets), data


def from_bytes(offsets: NDArray[np.integer], data: Bytes, valid: Flags | None = None) -> pa.Array:
    validity = None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def only(text: pa.Array, kept: Flags) -> pa.Array:
    """The same cells without a copy, null wherever `kept` is false."""
    return from_bytes(*byte_view(text), kept & present(text))


def bytes_at(data: Bytes, positions: NDArray[np.integer]) -> Bytes:
    """One byte for each position. For an empty cell it is a neighbour's, so callers allow for that."""
    return data.take(positions, mode="clip") if len(data) else np.zeros(len(positions), np.uint8)


def cells_holding(offsets: Offsets, positions: NDArray[np.integer]) -> Flags:
    held = np.zeros(len(offsets) - 1, bool)
    held[np.searchsorted(offsets, positions.astype(np.int32), side="right") - 1] = True
    return held


def byte_set(members: bytes) -> Flags:
    """A table that `take` turns into a membership test."""
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


def _bits(buffer: pa.Buffer, array: pa.Array) -> Flags:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(bool)


def present(array: pa.Array) -> Flags:
    return _bits(array.buffers()[0], array) if array.null_count else np.ones(len(array), bool)


def flags(booleans: pa.Array) -> Flags:
    """Arrow booleans as NumPy's, with null as false."""
    return _bits(booleans.buffers()[1], booleans) & present(booleans) if len(booleans) else np.zeros(0, bool)


def arrow_flags(values: Flags) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))])


def from_numbers(values: NDArray[np.generic], valid: Flags, arrow_type: pa.DataType) -> pa.Array:
    validity = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(arrow_type, len(valid), [validity, pa.py_buffer(values)])


def raw_numbers(array: pa.Array, dtype: type[np.generic] = np.int64) -> NDArray[np.int64]:
    """A fixed-width array's values without a copy. Those under nulls are arbitrary."""
    return np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset : array.offset + len(array)]
