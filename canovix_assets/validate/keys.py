"""Finding repeated keys as blocks go by, in eight bytes a row."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Flags, byte_view, present, raw_numbers
from canovix_assets.normalize.distinct import Distinct

Fingerprints = NDArray[np.uint64]

_NULL = np.uint64(0x8000_0000_5EED_0001)
_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
#: Runs are merged up to this length, which bounds the memory that a merge borrows.
_LONGEST_RUN = 1_000_000
_SLOT_BITS = 24


class SeenKeys:
    def __init__(self) -> None:
        self._sorted_runs: list[Fingerprints] = []
        #: Most new keys fall in a slot that is still empty, and so need no search.
        self._is_slot_used = np.zeros(1 << _SLOT_BITS, bool)

    def add(self, keys: Fingerprints) -> Flags:
        """Which of these keys came earlier, in this block or one before it."""
        # Multiplying by an odd number is one to one, and spreads neighbouring keys over the slots.
        keys = keys * np.uint64(0x9E3779B97F4A7C15)
        ordered = np.sort(keys)
        slots = (ordered >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
        is_again = np.zeros(len(ordered), bool)
        is_again[1:] = ordered[1:] == ordered[:-1]
        is_old = self._is_slot_used.take(slots)
        is_old[is_old] = self._holds(ordered[is_old])
        self._is_slot_used[slots] = True
        self._remember(ordered[~(is_again | is_old)])
        return _later_rows(keys, ordered[is_again | is_old], ordered[is_old])

    def _holds(self, ordered: Fingerprints) -> Flags:
        is_held = np.zeros(len(ordered), bool)
        for run in self._sorted_runs:
            is_held |= run.take(np.searchsorted(run, ordered), mode="clip") == ordered
        return is_held

    def _remember(self, run: Fingerprints) -> None:
        runs = self._sorted_runs
        while runs and len(runs[-1]) <= 2 * len(run) and len(runs[-1]) + len(run) <= _LONGEST_RUN:
            run = np.concatenate([runs.pop(), run])
            run.sort(kind="stable")
        if len(run):
            runs.append(run)


def _later_rows(keys: Fingerprints, repeated: Fingerprints, old: Fingerprints) -> Flags:
    is_later = np.zeros(len(keys), bool)
    if len(repeated):
        may_repeat = np.zeros(1 << 16, bool)
        may_repeat[repeated >> np.uint64(48)] = True
        rows = np.flatnonzero(may_repeat.take((keys >> np.uint64(48)).view(np.int64)))
        # These few include every row with a repeated key. Each of the others among them is its own first.
        values, firsts = np.unique(keys[rows], return_index=True)
        is_later[rows] = True
        is_later[rows[firsts[~np.isin(values, old)]]] = False
    return is_later


def is_exact(types: Sequence[pa.DataType]) -> bool:
    """Whether a key of these types is its own fingerprint. Otherwise two keys could share one, and are compared."""
    return len(types) == 1 and not (pa.types.is_string(types[0]) or pa.types.is_decimal(types[0]))


def fingerprints(parts: Sequence[Distinct], salt: int) -> Fingerprints:
    """One number for each row's key. NULL parts compare equal."""
    first, *others = (part.per_row(_of_values(part.values, np.uint64(salt))) for part in parts)
    for other in others:
        first = _scramble(first + np.uint64(salt)) ^ other
    return first


def _of_values(values: pa.Array, salt: np.uint64) -> Fingerprints:
    if pa.types.is_string(values.type) or pa.types.is_decimal(values.type):
        numbers = _of_text(values.cast(pa.string()), salt)
    else:
        whole = values.cast(pa.int32()) if pa.types.is_date32(values.type) else values
        numbers = raw_numbers(whole.cast(pa.int64())).view(np.uint64)
    return np.where(present(values), numbers, _NULL) if values.null_count else numbers


def _of_text(text: pa.Array, salt: np.uint64) -> Fingerprints:
    """Eight bytes at a time, over the cells that are still that long."""
    offsets, data = byte_view(text)
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    word_at = np.ndarray(len(data) + 1, np.uint64, padded, strides=(1,))
    starts, left = offsets[:-1], np.diff(offsets)
    state = numbers = _scramble(left.astype(np.uint64) + salt)
    cells = np.arange(len(text))
    while len(cells):
        state = _scramble(state ^ (word_at[starts] & _LOW_BYTES.take(left, mode="clip")))
        starts, left = starts + 8, left - 8
        if not (goes_on := left > 0).all():
            numbers[cells] = state
            cells, state, starts, left = cells[goes_on], state[goes_on], starts[goes_on], left[goes_on]
    return numbers


def _scramble(numbers: Fingerprints) -> Fingerprints:
    """SplitMix64's finalizer: one to one, and each bit of the input moves every bit of the output."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))
