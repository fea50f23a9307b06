"""Stored cells as the sheet shows them, at full precision, behind the marks of `normalize.typed_cells`."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Flags, arrow_flags, flags
from canovix_assets.normalize.floats import Floats, plain_digits
from canovix_assets.normalize.typed_cells import DATE, ERROR, NUMBER
from canovix_assets.reading.workbooks.number_formats import Kind, NumberFormat

log = logging.getLogger(__name__)

Indexes = NDArray[np.intp]
#: Some cells, by their positions among those given, and the text of each.
Written = tuple[Indexes, pa.Array]

_SECONDS_A_DAY = 86_400
#: The day numbers of 1 January 1970 in Excel's two calendars, and of the last day that it can show.
_EPOCH_1900, _EPOCH_1904, _LAST_DAY = 25_569, 24_107, 2_958_465
#: A number in this range under a date format is a year, unless the column has other dates before 1920.
_YEARS, _YEAR_1920 = (1000, 2200), 7306
#: A date as text that can be read only one way round, because one of its first two parts is over 12.
_ONE_WAY_DATE = r"^\s*(?:(?:1[3-9]|[23]\d)[-./]\d\d?|\d\d?[-./](?:1[3-9]|[23]\d))[-./]\d\d(?:\d\d)?\b"
_ANY_DATE = r"^\s*\d\d?[-./]\d\d?[-./]\d\d(?:\d\d)?\b"
#: Dates are swapped back when an honest column would look as they do less often than the first figure. Up to the
#: second, they are too doubtful to serve.
_SURELY_SWAPPED, _PERHAPS_SWAPPED = 0.002, 0.03


def write_numbers(numbers: Floats, shown_as: NumberFormat, is_padded: Flags) -> list[Written]:
    """Numbers of one format. Those flagged keep the zeros that it puts after their decimals, as in `10.20`."""
    positions = np.arange(len(numbers))
    if shown_as.kind is Kind.DURATION:
        return [(positions, _clock(numbers))]
    if shown_as.mask:
        is_code = (numbers >= 0) & (numbers < 1e15) & (numbers == np.floor(numbers))
        if len(shown_as.mask) == 1:  # Only zeros: a number that fills them all is still a number.
            is_code &= numbers < 10.0 ** (min(int(shown_as.mask[0]), 20) - 1)
        codes = (positions[is_code], _masked(numbers[is_code], shown_as.mask))
        return [codes, (positions[~is_code], _joined(NUMBER, plain_digits(numbers[~is_code])))]
    if shown_as.exponent:
        power = 10.0 ** abs(shown_as.exponent)
        numbers = numbers * power if shown_as.exponent > 0 else numbers / power
    if shown_as.is_negated:
        numbers = np.where(numbers > 0, -numbers, numbers)
    digits = plain_digits(numbers)
    if shown_as.decimals and is_padded.any():
        digits = _with_decimals(digits, shown_as.decimals, is_padded)
    if shown_as.whole_digits:
        padded = pc.utf8_lpad(digits, shown_as.whole_digits + 1 + shown_as.decimals, "0")
        digits = pc.if_else(pc.match_substring_regex(digits, rf"^\d+\.\d{{{shown_as.decimals}}}$"), padded, digits)
    return [(positions, _joined(NUMBER, digits, shown_as.suffix))]


def _with_decimals(digits: pa.Array, decimals: int, is_padded: Flags) -> pa.Array:
    point = pc.find_substring(digits, ".").to_numpy()
    written = np.where(point < 0, 0, pc.binary_length(digits).to_numpy() - point - 1)
    missing = np.maximum(decimals - written, 0) * (is_padded & ~flags(pc.match_substring(digits, "e")))
    endings = pa.array([*("0" * zeros for zeros in range(decimals)), "." + "0" * decimals])
    return _joined(digits, endings.take(missing))


def _masked(numbers: Floats, mask: Sequence[int | str]) -> pa.Array:
    """The digits fill the mask from the right, and its first group takes any that are left over."""
    width = sum(piece for piece in mask if isinstance(piece, int))
    digits = pc.utf8_lpad(plain_digits(numbers), width, "0")
    pieces: list[pa.Array | str] = []
    remaining = width
    for piece in mask:
        if isinstance(piece, str):
            pieces.append(piece)
            continue
        start = 0 if remaining == width else -remaining
        remaining -= piece
        pieces.append(pc.utf8_slice_codeunits(digits, start, -remaining or None))
    return _joined(*pieces)


def _clock(days: Floats) -> pa.Array:
    """Lengths of time, or times of day, as `27:05:00`."""
    seconds = np.rint(np.minimum(np.abs(days), _LAST_DAY) * _SECONDS_A_DAY).astype(np.int64)
    parts = (seconds // 3600, seconds // 60 % 60, seconds % 60)
    hours, minutes, rest = (pc.utf8_lpad(pa.array(part).cast(pa.string()), 2, "0") for part in parts)
    return _joined(pc.if_else(arrow_flags(days < 0), "-", ""), hours, ":", minutes, ":", rest)


def write_dates(serials: Floats, texts: pa.Array, *, is_1904: bool) -> list[Written]:
    """One column's numbers that have a date format. `texts` are the same column's text cells."""
    is_time = (serials >= 0) & (serials < 1)
    is_number = (serials < 0) | (serials >= _LAST_DAY + 1)
    is_year = (serials >= _YEARS[0]) & (serials <= _YEARS[1]) & (serials == np.floor(serials))
    if not ((serials > _YEARS[1]) & (serials < _YEAR_1920)).any():
        is_number |= is_year
    is_date = ~is_time & ~is_number
    days = serials[is_date]
    # Excel counts a 29 February 1900, which never was.
    days = days - _EPOCH_1904 if is_1904 else days - _EPOCH_1900 + (days < 60)
    # To the nearest second: 09:00 is often stored as a hair less.
    moments = np.rint(days * _SECONDS_A_DAY).astype(np.int64).astype("M8[s]")
    written = [(np.flatnonzero(is_date), _dates_unswapped(moments, texts))]
    if is_time.any():
        written.append((np.flatnonzero(is_time), _clock(serials[is_time])))
    if is_number.any():
        written.append((np.flatnonzero(is_number), _joined(NUMBER, plain_digits(serials[is_number]))))
    return written


def _dates_unswapped(moments: NDArray[np.datetime64], texts: pa.Array) -> pa.Array:
    """The dates, mended if a spreadsheet with the other order of day and month took them in.

    Such a spreadsheet reads 03/04/2024 as 4 March, and leaves 15/04/2024 as text. So every typed date of the column
    falls on one of a month's first twelve days, and every date that is text falls on a later one.
    """
    distinct, codes = np.unique(moments, return_inverse=True)
    months, days = distinct.astype("M8[M]"), distinct.astype("M8[D]")
    day_index = (days - months).astype(np.int64)
    month_index = months.astype(np.int64) % 12
    chance = _chance_of_honest_dates(day_index, texts)
    if chance < _SURELY_SWAPPED:
        log.info("Swapped day and month back in %d dates, which a spreadsheet had read the other way", len(moments))
        new_months = months + (day_index - month_index).astype("m8[M]")
        distinct = new_months.astype("M8[D]") + month_index.astype("m8[D]") + (distinct - days)
    text = pc.replace_substring(pa.array(distinct).cast(pa.string()), " 00:00:00", "")
    written = _joined(DATE, text)
    if _SURELY_SWAPPED <= chance < _PERHAPS_SWAPPED:
        doubtful = _joined(ERROR, text, " (day and month may be swapped)")
        written = pc.if_else(arrow_flags(day_index != month_index), doubtful, written)
    return written.take(codes)


def _chance_of_honest_dates(day_index: NDArray[np.int64], texts: pa.Array) -> float:
    """How likely it is that the typed dates fall early in their months, and the text dates late, by chance."""
    if not len(day_index) or not len(texts) or day_index.max() >= 12:
        return 1.0
    as_text = pc.unique(texts.filter(pc.match_substring_regex(texts, _ANY_DATE)))
    if not len(as_text) or pc.match_substring_regex(as_text, _ONE_WAY_DATE).false_count:
        return 1.0
    # A column may well hold only the first or the tenth of each month. Only text dates can then tell of a swap.
    typed = len(day_index) if day_index.min() < day_index.max() else 1
    # Likewise, one date that was typed in by hand says little, however many are typed properly.
    typed = min(typed, 2 * len(as_text))
    return float((12 / 30.4) ** typed * (18.4 / 30.4) ** min(len(as_text), 4 * len(day_index)))


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*(piece for piece in pieces if not isinstance(piece, str) or piece), "")
