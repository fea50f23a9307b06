"""Binary floating-point numbers as the decimals that people meant."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import byte_view, flags, spliced

Floats = NDArray[np.float64]

_SIGNIFICANT_DIGITS = 15
#: A fraction that runs into zeros or nines and then ends in other digits, or that is longer than any measurement.
_TAIL = r"^-?\d{1,12}[.,](?:\d*(?:0{5}\d*[1-9]|9{5}\d+)|\d{39,})$"
_SIXTEEN_DIGITS = r"^-?[0.,]*[1-9](?:[.,]?\d){15}"
#: With only sixteen, the run must be too long for chance.
_SEVENTEEN_OR_A_LONG_RUN = r"^-?[0.,]*[1-9](?:[.,]?\d){16}|0{9}|9{9}"


def plain_digits(numbers: Floats) -> pa.Array:
    """Each number to 15 significant digits, which is all that a spreadsheet keeps, as Python's `.15g` writes it."""
    sizes = np.abs(numbers)
    is_whole = (sizes < 1e15) & (numbers == np.floor(numbers))
    wholes = pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.string())
    if is_whole.all():
        return wholes
    others = np.flatnonzero(~is_whole)
    return spliced(wholes, others, _fractions(numbers[others], sizes[others]))


def _fractions(numbers: Floats, sizes: Floats) -> pa.Array:
    # Arrow writes the shortest digits that give a float back, and in this range it uses no exponent.
    is_usual = (sizes >= 1e-4) & (sizes < 1e9)
    usual = np.where(is_usual, numbers, 1.0)
    power = 10.0 ** (_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(usual))))
    scaled = usual * power
    rounded = np.rint(scaled)
    written = pa.array(rounded / power).cast(pa.string())
    # Near a tie, or next to a power of ten, the error of the multiplication could tip the last digit.
    is_exact = (np.abs(scaled - rounded) < 0.4) & (np.abs(scaled) >= 1e14) & (np.abs(scaled) < 1e15)
    rest = np.flatnonzero(~(is_usual & is_exact))
    if not len(rest):
        return written
    return spliced(written, rest, pa.array([f"{number:z.15g}" for number in numbers[rest].tolist()]))


def without_binary_tails(text: pa.Array) -> pa.Array:
    """`120.099999999999994315` as `120.1`. A program printed more digits than its float held, and they mean nothing."""
    long = np.flatnonzero(np.diff(byte_view(text)[0]) > _SIGNIFICANT_DIGITS + 1)
    for pattern in (_TAIL, _SIXTEEN_DIGITS, _SEVENTEEN_OR_A_LONG_RUN):
        if len(long):
            long = long[flags(pc.match_substring_regex(text.take(long), pattern))]
    if not len(long):
        return text
    written = text.take(long)
    digits = plain_digits(pc.replace_substring(written, ",", ".").cast(pa.float64()).to_numpy())
    # The run of zeros or nines must reach the last digits that a float holds, or it is part of the number.
    is_tail = flags(pc.less_equal(pc.utf8_length(pc.utf8_ltrim(digits, "-0.")), _SIGNIFICANT_DIGITS - 1))
    is_tail |= flags(pc.greater(pc.utf8_length(written), 40))
    # With exactly three decimals, the mark would no longer be known for a decimal one.
    digits = pc.replace_substring_regex(digits, r"^-?[1-9]\d{0,2}\.\d{3}$", r"\00")
    digits = pc.if_else(pc.match_substring(written, ","), pc.replace_substring(digits, ".", ","), digits)
    return spliced(text, long[is_tail], digits.filter(is_tail))
