"""Looking at a column of strings as one run of bytes, where a cheap test can pick out the few suspect cells."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int32]
Integers = NDArray[np.int64]

#: With fewer, one call that copies cell by cell beats the many that copy whole runs.
_MANY_CELLS = 8_000
_EACH_BYTE = 0x0101_0101_0101_0101
#: For each count from 0 to 8, a word with that many of its last bytes set.
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


def byte_view(text: pa.Array) -> tuple[Offsets, Bytes]:
    """The offsets and bytes of a string array, without a copy.

    Cell `i` is `data[offsets[i]:offsets[i + 1]]`. A null cell may still hold bytes.
    """
    if not len(text):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    _, offset_buffer, data_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(text) + 1, text.offset * 4)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return (offsets - offsets[0] if offsets[0] else offsets), data


def from_bytes(offsets: NDArray[np.integer], data: Bytes, valid: Flags | None = None) -> pa.Array:
    """A string array over these bytes, without a copy. It is the reverse of `byte_view`."""
    buffers = [_validity(valid), pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def only(text: pa.Array, kept: Flags) -> pa.Array:
    """The same cells without a copy, null wherever `kept` is false."""
    return from_bytes(*byte_view(text), kept & present(text) if text.null_count else kept)


def spliced(text: pa.Array, cells: Integers, replacements: pa.Array) -> pa.Array:
    """The text with a few cells replaced. The runs between them are copied whole, not cell by cell."""
    if len(text) < _MANY_CELLS or len(cells) * 8 > len(text):
        is_replaced = np.zeros(len(text), bool)
        is_replaced[cells] = True
        return pc.replace_with_mask(text, arrow_flags(is_replaced), replacements)
    (offsets, data), (new_offsets, new_data) = byte_view(text), byte_view(replacements)
    edges = _edges(offsets, cells)
    pieces = from_bytes(np.concatenate([edges, new_offsets[1:] + len(data)]), np.concatenate([data, new_data]))
    # The old runs and the new cells, by turns.
    order = np.arange(len(edges) - 1)
    order[1::2] = len(order) + np.arange(len(cells))
    moved = _moved(offsets, cells, new_offsets[1:] - new_offsets[:-1])
    return from_bytes(moved, byte_view(pieces.take(order))[1], present(text))


def _edges(offsets: Offsets, cells: Integers) -> Offsets:
    """Offsets that cut the bytes into these cells and the runs before, between and after them."""
    edges = np.empty(2 * len(cells) + 2, np.int32)
    edges[0], edges[1:-1:2], edges[2:-1:2], edges[-1] = 0, offsets[cells], offsets[cells + 1], offsets[-1]
    return edges


def _moved(offsets: Offsets, cells: Integers, new_lengths: Offsets) -> Offsets:
    """The offsets after these cells have taken their new lengths."""
    growth = np.zeros(len(cells) + 1, np.int32)
    np.cumsum(new_lengths - (offsets[cells + 1] - offsets[cells]), out=growth[1:])
    bounds = np.concatenate([[0], cells + 1, [len(offsets)]])
    return offsets + np.repeat(growth, bounds[1:] - bounds[:-1])


def mentions(text: pa.Array, pattern: str) -> bool:
    """Whether a pattern with no anchors may be in any cell. One search of all the bytes is far quicker than many."""
    data = byte_view(text)[1]
    return bool(pc.match_substring_regex(from_bytes(np.array([0, len(data)]), data), pattern).true_count)


def bytes_at(data: Bytes, positions: NDArray[np.integer]) -> Bytes:
    """One byte for each position. For an empty cell it is a neighbour's, so callers allow for that."""
    return data.take(positions, mode="clip") if len(data) else np.zeros(len(positions), np.uint8)


def cells_at(offsets: Offsets, positions: NDArray[np.integer]) -> Integers:
    """The cell that holds each of these bytes."""
    return offsets.searchsorted(positions.astype(np.int32), side="right") - 1


def read_digits(data: Bytes, ends: Offsets, counts: Offsets) -> tuple[Integers, Flags]:
    """The number in the `counts` bytes before each end, and whether those are all digits. It may have up to 18.

    Eight bytes are tested and converted as one word, which is quicker than a test and then Arrow's cast.
    """
    padded = np.concatenate([np.zeros(8, np.uint8), data])
    word_before: NDArray[np.uint64] = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))
    return _read_words(word_before, ends, counts)


def _read_words(word_before: NDArray[np.uint64], ends: Offsets, counts: Offsets) -> tuple[Integers, Flags]:
    words = word_before[ends.astype(np.intp)]
    words ^= ord("0") * _EACH_BYTE
    words &= _LAST_BYTES.take(counts, mode="clip")
    # A digit is now its own value, and only a byte over 9 reaches 0x80 when 0x76 is added.
    are_digits = (words + 0x76 * _EACH_BYTE | words) & 0x80 * _EACH_BYTE == 0
    # Each step joins neighbours: digits into pairs, pairs into fours, fours into the number.
    for dtype, bits, scale in (("<u2", 8, 10), ("<u4", 16, 100), ("<u8", 32, 10_000)):
        neighbours = words.view(dtype)
        neighbours *= (scale << bits) + 1
        neighbours >>= bits
    values = words.view("<i8")
    if len(longer := np.flatnonzero(counts > 8)):
        leading, leads_with_digits = _read_words(word_before, ends[longer] - 8, counts[longer] - 8)
        values[longer] += leading * 10**8
        are_digits[longer] &= leads_with_digits
    return values, are_digits


def byte_set(members: bytes) -> Flags:
    """A table that `take` turns into a membership test."""
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


def _bits(buffer: pa.Buffer, array: pa.Array) -> Flags:
    """One of an array's bitmaps, as a flag for each cell."""
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(bool)


def present(array: pa.Array) -> Flags:
    """Which cells are not null."""
    return _bits(array.buffers()[0], array) if array.null_count else np.ones(len(array), bool)


def flags(booleans: pa.Array) -> Flags:
    """Arrow booleans as NumPy's, with null as false."""
    values = _bits(booleans.buffers()[1] or b"", booleans)
    return values & present(booleans) if booleans.null_count else values


def arrow_flags(values: Flags) -> pa.Array:
    """NumPy's booleans as Arrow's."""
    return pa.Array.from_buffers(pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))])


def from_numbers(values: NDArray[np.generic], valid: Flags | None, arrow_type: pa.DataType) -> pa.Array:
    """A fixed-width array over these values, without a copy, null where not `valid`."""
    return pa.Array.from_buffers(arrow_type, len(values), [_validity(valid), pa.py_buffer(values)])


def _validity(valid: Flags | None) -> pa.Buffer | None:
    return None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))


def raw_numbers(array: pa.Array, dtype: type[np.generic] = np.int64) -> NDArray[np.int64]:
    """A fixed-width array's values without a copy. Those under nulls are arbitrary."""
    return np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset : array.offset + len(array)]
