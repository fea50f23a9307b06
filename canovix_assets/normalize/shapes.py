"""Splitting cells into a shape and digits: `-1.234,50` is the shape `-9.999,99` and the digits `123450`.

A million numbers or dates have only a few dozen shapes. So the rules that say what a spelling means are plain Python,
run once per shape, and all that is done per cell is arithmetic on the digits.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize.buffers import (
    Bytes,
    Flags,
    Integers,
    Offsets,
    arrow_flags,
    byte_view,
    flags,
    from_bytes,
    raw_numbers,
)

_ZERO, _NINE = np.uint8(ord("0")), np.uint8(ord("9"))
_LONGEST_EXPONENT = len("-308")
_FEW_SHAPES = 100


@dataclass(frozen=True)
class Shaped:
    """A column split into shapes and digits."""

    #: Each distinct shape. Those that do not match the pattern asked for may all be one empty shape.
    shapes: list[str]
    #: Each cell's index in `shapes`.
    codes: Integers
    #: Each cell's digits alone.
    digits: pa.Array


def split_shapes(text: pa.Array, pattern: re.Pattern[str], *, for_numbers: bool = False) -> Shaped:
    """Split each cell into its shape and its digits. Only shapes that match `pattern` need be told apart.

    With `for_numbers`, a leading zero and an exponent show in the shape, because they change its meaning.
    """
    offsets, data = byte_view(text)
    is_digit = data - _ZERO < 10
    if for_numbers:
        is_digit[_exponents(offsets, data, is_digit)] = False
    hidden = is_digit & ~_leading_zeros(offsets, data, is_digit) if for_numbers else is_digit
    encoded = pc.dictionary_encode(from_bytes(offsets, data + (_NINE - data) * hidden))
    codes = raw_numbers(encoded.indices, np.int32)

    shapes = encoded.dictionary
    if len(shapes) > _FEW_SHAPES:
        # Free text has a shape per cell, so only those that can mean something come into Python.
        matching = flags(pc.match_substring_regex(shapes, f"(?i)^(?:{pattern.pattern})$"))
        codes = np.where(matching, np.cumsum(matching), 0).take(codes)
        shapes = pa.concat_arrays([pa.array([""]), shapes.filter(arrow_flags(matching))])
    return Shaped(shapes.to_pylist() or [""], codes.astype(np.intp), _digits(offsets, data, is_digit))


def _digits(offsets: Offsets, data: Bytes, is_digit: Flags) -> pa.Array:
    """Each cell without the bytes that are not digits."""
    others = np.zeros(len(data) + 1, np.int32)
    np.cumsum(~is_digit, out=others[1:])
    return from_bytes(offsets - others.take(offsets), data[is_digit])


def _leading_zeros(offsets: Offsets, data: Bytes, is_digit: Flags) -> Flags:
    """Which bytes are a zero that starts a number."""
    continues = np.zeros(len(data) + 1, bool)
    continues[1:] = is_digit | (data == ord(".")) | (data == ord(",")) | (data == ord(" "))
    continues[offsets] = False
    leading: Flags = (data == _ZERO) & ~continues[:-1]
    return leading


def _exponents(offsets: Offsets, data: Bytes, is_digit: Flags) -> Integers:
    """The positions of the bytes that follow the `e` of a number."""
    marks = np.flatnonzero(data | np.uint8(0x20) == ord("e"))
    marks = marks[is_digit[marks - 1]]
    cell_ends = offsets[np.searchsorted(offsets, marks, side="right")]
    after = marks[:, None] + np.arange(1, _LONGEST_EXPONENT + 1)
    positions: Integers = after[after < cell_ends[:, None]]
    return positions
