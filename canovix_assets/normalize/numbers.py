"""Reading a column of numbers exactly. `number_forms` says what each spelling means, and this does the arithmetic."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import (
    Flags,
    Integers,
    byte_set,
    byte_view,
    bytes_at,
    from_numbers,
    only,
    present,
    raw_numbers,
    read_digits,
)
from canovix_assets.normalize.distinct import Distinct, count
from canovix_assets.normalize.floats import without_binary_tails
from canovix_assets.normalize.number_forms import (
    NUMBER,
    Convention,
    NumberForm,
    NumberRules,
    proven_convention,
    read_form,
)
from canovix_assets.normalize.shapes import split_shapes
from canovix_assets.normalize.text import present_text

#: Shorter than a personal number, which must meet the rules that mask it.
_LONGEST_UNEXAMINED = 12
_STAND_IN = pa.array(["1"])
#: Every number of this many digits fits in 64 bits.
NARROW_DIGITS = 18
WIDE_DIGITS = 38
#: The first bytes of digits, signs, marks, a bracket, `−` and a typed cell.
_NUMBER_INITIALS = byte_set(b"0123456789+-.,(\xe2\xef")


def plain_integers(text: pa.Array, candidates: Flags, longest: int) -> pa.Array:
    """The values of the candidates that are only digits, with or without a minus. Other cells are null."""
    offsets, data = byte_view(text)
    lengths = offsets[1:] - offsets[:-1]
    fits = candidates & (lengths > 0) & (lengths <= longest)
    if not fits.any():
        return from_numbers(np.zeros(len(text), np.int64), fits, pa.int64())
    values, is_plain = read_digits(data, offsets[1:], lengths * fits)
    others = np.flatnonzero(~is_plain)
    signed = others[(data.take(offsets.take(others)) == ord("-")) & (lengths.take(others) > 1)]
    if len(signed):
        sizes, is_plain[signed] = read_digits(data, offsets.take(signed + 1), lengths.take(signed) - 1)
        values[signed] = -sizes
    return from_numbers(values, is_plain & fits, pa.int64())


class PlainIntegers:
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


class Numbers:
    """A column of cleaned text, read as far as it can be before the whole file has been seen.

    Plain whole numbers are cast at once. Only the other spellings are split into shapes.
    """

    def __init__(self, text: pa.Array) -> None:
        offsets, data = byte_view(text)
        self._lengths = np.diff(offsets)
        initials = bytes_at(data, offsets[:-1])
        candidates = present(text) & _NUMBER_INITIALS.take(initials) & (self._lengths > 0)
        self._plain = plain_integers(text, candidates, NARROW_DIGITS)
        self._is_plain = present(self._plain)
        self._is_negative = initials == ord("-")
        self._is_padded = self._is_plain & (initials == ord("0")) & (self._lengths > 1)

        self._spelled = np.flatnonzero(candidates & ~self._is_plain)
        self._forms: list[NumberForm | None] = []
        if len(self._spelled):
            self._shaped = split_shapes(without_binary_tails(text.take(self._spelled)), NUMBER, for_numbers=True)
            self._forms = [read_form(shape) for shape in self._shaped.shapes]

    def forms(self, weights: Integers | Flags) -> Counter[NumberForm]:
        """How many rows are written in each form. Plain whole numbers all count as the longest of them."""
        found: Counter[NumberForm] = Counter()
        if plain := count(weights, self._is_plain):
            digits = int(((self._lengths - self._is_negative) * (self._is_plain & (weights > 0))).max())
            found[NumberForm(digits, looks_like_code=count(weights, self._is_padded) > 0)] = plain
        if self._forms:
            rows = np.bincount(self._shaped.codes, weights[self._spelled], len(self._forms))
            for form, rows_of_form in zip(self._forms, rows, strict=True):
                if form and rows_of_form:
                    found[form] += int(rows_of_form)
        return found

    @property
    def unread(self) -> Integers:
        """The cells that start as a number does, and are none."""
        if not self._forms:
            return self._spelled
        is_unread: Flags = np.array([form is None for form in self._forms]).take(self._shaped.codes)
        return self._spelled[is_unread]

    def integers(self, rules: NumberRules) -> pa.Array:
        """The values as 64-bit integers, null where one is absent, unreadable, fractional or too large."""
        if not self._forms:
            return self._plain
        values, valid = self._scaled(0, NARROW_DIGITS + 1, rules)
        # Among whole numbers, the zeros of one that was cut short would pass for its digits.
        is_cut_short = np.array([bool(form and form.is_cut_short) for form in self._forms])
        if is_cut_short.any():
            valid[self._spelled] &= ~is_cut_short.take(self._shaped.codes)
        if values.dtype == object:
            valid &= (values >= -(2**63)) & (values < 2**63)
            values = np.where(valid, values, 0).astype(np.int64)
        return from_numbers(values, valid, pa.int64())

    def decimals(self, precision: int, scale: int, rules: NumberRules) -> pa.Array:
        """The values as exact decimals, null where one is absent, unreadable or does not fit."""
        values, valid = self._scaled(scale, precision, rules)
        if values.dtype == object:
            valid &= abs(values) < 10**precision
            unscaled = pa.array(np.where(valid, values, 0), pa.decimal128(precision, 0), mask=~valid)
            return unscaled.view(pa.decimal128(precision, scale))
        low_and_high_words = np.stack([values, values >> 63], axis=1)
        return from_numbers(low_and_high_words, valid, pa.decimal128(precision, scale))

    def floats(self, convention: Convention) -> NDArray[np.float64]:
        """Near values, whatever their unit, with NaN where there is no number."""
        values = np.where(self._is_plain, raw_numbers(self._plain), np.nan)
        if self._forms:
            factors = np.array([_float_factor(form, convention) for form in self._forms]).take(self._shaped.codes)
            digits = pc.cast(only(self._shaped.digits, ~np.isnan(factors)), pa.float64())
            magnitudes = digits.to_numpy(zero_copy_only=False)
            values[self._spelled] = magnitudes / factors
        return values

    def _scaled(self, scale: int, precision: int, rules: NumberRules) -> tuple[NDArray[Any], Flags]:
        """Each value times ten to the `scale`, and whether that is a whole number."""
        plain_digits = int((self._lengths * self._is_plain).max(initial=0))
        shifts = [_shift(form, scale, precision, rules) for form in self._forms]
        widths = [
            form.digits + abs(shift) if shift >= 0 else max(form.digits, -shift)
            for form, shift in zip(self._forms, shifts, strict=True)
            if form and shift is not None
        ]
        # Past 64 bits, NumPy does the same arithmetic on Python's own integers.
        dtype = np.int64 if max([plain_digits + scale, *widths]) <= NARROW_DIGITS else object
        values = np.where(self._is_plain, raw_numbers(self._plain), 0).astype(dtype, copy=False) * 10**scale
        valid = self._is_plain.copy()
        if self._forms:
            values[self._spelled], valid[self._spelled] = self._shifted(shifts, dtype)
        return values, valid

    def _shifted(self, shifts: list[int | None], dtype: type) -> tuple[NDArray[Any], Flags]:
        """The cells that are not plain integers: each one's digits with its sign, times ten to its form's shift."""
        codes = self._shaped.codes
        valid = np.array([shift is not None for shift in shifts]).take(codes)
        digits = only(self._shaped.digits, valid)
        if any(
            form and shift is not None and form.digits > NARROW_DIGITS
            for form, shift in zip(self._forms, shifts, strict=True)
        ):
            values = np.array(list(map(int, digits.fill_null("0").to_pylist())), object)
        else:
            values = np.where(valid, raw_numbers(pc.cast(digits, pa.int64())), 0).astype(dtype, copy=False)
        signs = [-1 if form and form.is_negative else 1 for form in self._forms]
        factors = [sign * 10 ** max(shift or 0, 0) for sign, shift in zip(signs, shifts, strict=True)]
        values = values * np.array(factors, dtype).take(codes)
        if any(shift and shift < 0 for shift in shifts):
            divisors: NDArray[Any] = np.array([10 ** -min(shift or 0, 0) for shift in shifts], dtype).take(codes)
            valid &= values % divisors == 0
            values = values // divisors
        return values, valid


def _shift(form: NumberForm | None, scale: int, precision: int, rules: NumberRules) -> int | None:
    """How many zeros this form's digits need to reach the scale, or None if it cannot be read here."""
    own_scale = rules.scale_of(form) if form else None
    return None if own_scale is None or scale - own_scale > precision else scale - own_scale


def _float_factor(form: NumberForm | None, convention: Convention) -> float:
    """What to divide a form's digits by to get its value, or NaN if it is no number."""
    scale = form.scale_under(convention) if form else None
    # `(1)` is far more often a column's number or a footnote than a loss.
    if form is None or scale is None or abs(scale) > 300 or (form.is_bracketed and form.digits < 3):
        return np.nan
    return float((-1 if form.is_negative else 1) * 10.0**scale)


def approximate(cells: pa.Array) -> NDArray[np.float64]:
    """Near values of raw cells, NaN where there is no number. For finding structure, never for serving."""
    return approximate_text(present_text(cells))


def approximate_text(text: pa.Array) -> NDArray[np.float64]:
    """The same, for cells that are already cleaned."""
    numbers = Numbers(text)
    proven = proven_convention(numbers.forms(np.ones(len(text), bool)))
    return numbers.floats(Convention.GROUPING if proven in (None, Convention.UNDECIDED) else proven)
