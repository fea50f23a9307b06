"""Reading a column of dates and times."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from canovix_assets.lazy import lazy
from canovix_assets.normalize.buffers import Flags, Integers, byte_view, bytes_at, from_numbers, present
from canovix_assets.normalize.date_forms import DATE_LIKE, FIELDS, DateForm, read_form
from canovix_assets.normalize.distinct import count
from canovix_assets.normalize.headers import USUAL_YEARS_AHEAD
from canovix_assets.normalize.shapes import split_shapes
from canovix_assets.normalize.text import present_text

_MICROSECONDS = 10**6
_DAY = 86_400 * _MICROSECONDS
_FRACTION_DIGITS = 9
#: A number up to this is more likely a year than a day of 1900 to 1906.
_LATEST_YEAR = 2200
#: Days from each of Excel's two day zeros to 1970.
_EPOCH_1900, _EPOCH_1904 = 25_569, 24_107


@dataclass(frozen=True)
class Calendar:
    """What a date's spelling leaves unsaid."""

    fetch_year: int
    is_1904: bool = False
    #: Two-digit years are at most this far past the year of fetching.
    years_ahead: int = USUAL_YEARS_AHEAD


class Dates:
    """A column of cleaned text, read as far as it can be before day and month are told apart."""

    def __init__(self, text: pa.Array, calendar: Calendar) -> None:
        self._shaped = split_shapes(text, DATE_LIKE)
        self._forms = [read_form(shape) for shape in self._shaped.shapes]
        self._month = self._field("month") + self._each(lambda form: form.named_month)
        self._day = self._field("day")
        self._year = self._full_year(calendar.fetch_year + calendar.years_ahead)
        self._serial = self._field("serial")
        self._is_serial = self._serial > _LATEST_YEAR
        self._serial -= _EPOCH_1904 if calendar.is_1904 else _EPOCH_1900
        self._time, is_time = self._time_of_day()
        self._is_date = present(text) & self._where(lambda form: form.is_date) & is_time
        self._is_swappable = self._where(lambda form: form.is_swappable)

    def tally(self, weights: Integers | Flags) -> Counter[str]:
        """How many rows hold each kind of date. `weights` counts each cell's rows."""
        return Counter({kind: count(weights, flagged) for kind, flagged in self.kinds.items()})

    @lazy
    def kinds(self) -> dict[str, Flags]:
        day_first, month_first = self._day_first[1], self._month_first[1]
        either = day_first | month_first
        return {
            "dates": either,
            "day_first": day_first & ~month_first,
            "month_first": month_first & ~day_first,
            "swappable": either & self._is_swappable,
            "two_way": self._is_two_way,
            "two_way_with_points": self._is_two_way & self._where(lambda form: form.has_points),
            "timed": either & (self._time > 0),
            "zoned": either & self._where(lambda form: form.is_zoned),
            "dates_like_codes": either & self._where(lambda form: form.could_be_code),
        }

    def dates(self, *, month_first: bool | None) -> pa.Array:
        """The values as dates, null where one is absent or does not exist."""
        days, valid = self._in_order(month_first)
        return from_numbers(days.astype(np.int32), valid, pa.date32())

    def timestamps(self, *, month_first: bool | None) -> pa.Array:
        """The values with their times of day, null where one is absent or does not exist."""
        days, valid = self._in_order(month_first)
        return from_numbers(days * _DAY + self._time, valid, pa.timestamp("us"))

    def _in_order(self, month_first: bool | None) -> tuple[Integers, Flags]:
        """With no order known, each date that has only one reading still has it."""
        if month_first is not None:
            return self._month_first if month_first else self._day_first
        (days, is_day_first), (swapped, is_month_first) = self._day_first, self._month_first
        return np.where(is_day_first, days, swapped), (is_day_first | is_month_first) & ~self._is_two_way

    @lazy
    def _is_two_way(self) -> Flags:
        """Which cells are one date with the day first, and another with the month first."""
        (days, is_day_first), (swapped, is_month_first) = self._day_first, self._month_first
        is_two_way: Flags = is_day_first & is_month_first & (days != swapped)
        return is_two_way

    def is_plainly_date(self) -> Flags:
        """Which cells are dates and could not be codes or amounts."""
        return self.kinds["dates"] & ~self.kinds["dates_like_codes"]

    @lazy
    def _day_first(self) -> tuple[Integers, Flags]:
        return self._days(self._month, self._day)

    @lazy
    def _month_first(self) -> tuple[Integers, Flags]:
        swaps = self._is_swappable
        return self._days(np.where(swaps, self._day, self._month), np.where(swaps, self._month, self._day))

    def _days(self, month: Integers, day: Integers) -> tuple[Integers, Flags]:
        """Each cell's number of days since 1970 with this month and day, and whether there is such a date."""
        exists = (self._year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
        months = np.where(exists, (self._year - 1970) * 12 + month - 1, 0)
        earliest = months.min(initial=0)
        month_starts = np.arange(earliest, months.max(initial=0) + 2).astype("M8[M]").astype("M8[D]").astype(np.int64)
        days = month_starts.take(months - earliest) + day - 1
        exists &= days < month_starts.take(months - earliest + 1)
        return np.where(self._is_serial, self._serial, days), self._is_date & (exists | self._is_serial)

    def _full_year(self, latest: int) -> Integers:
        """Each cell's year. One of two digits becomes the last such year up to `latest`."""
        year = self._field("year")
        is_short = self._each(lambda form: form.spans[0][1]) == 2
        return np.where(is_short, latest - (latest - year) % 100, year) if is_short.any() else year

    def _time_of_day(self) -> tuple[Integers, Flags]:
        """Each cell's microseconds since midnight, and whether a clock can show that time."""
        hour, minute, second = (self._field(name) for name in ("hour", "minute", "second"))
        valid = (hour < 24) & (minute < 60) & (second < 60)
        if any(form.half for form in self._forms):
            has_half = self._where(lambda form: bool(form.half))
            hour = np.where(has_half & (hour <= 12), hour % 12 + 12 * self._each(lambda form: form.half == "p"), hour)
        time = ((hour * 60 + minute) * 60 + second) * _MICROSECONDS
        billionths = self._field("fraction", left_aligned_to=_FRACTION_DIGITS)
        if billionths.any():
            # A serial number's fraction is of a day, and a float: it means the nearest second.
            of_a_day = np.minimum((billionths * 86_400 + 10**9 // 2) // 10**9, 86_399) * _MICROSECONDS
            time += np.where(self._is_serial, of_a_day, billionths // 1000)
        return time, valid

    def _each(self, of_form: Callable[[DateForm], int]) -> Integers:
        """For each cell, a number that depends on its form."""
        return np.array([of_form(form) for form in self._forms], np.int64).take(self._shaped.codes)

    def _where(self, holds: Callable[[DateForm], bool]) -> Flags:
        """For each cell, whether its form has a property."""
        return np.array([holds(form) for form in self._forms]).take(self._shaped.codes)

    def _field(self, name: str, left_aligned_to: int = 0) -> Integers:
        """One part of each cell, such as its month, or 0 if it has none.

        With `left_aligned_to`, the digits are padded on the right to that many, as a fraction's are.
        """
        index = FIELDS.index(name)
        values = np.zeros(len(self._shaped.codes), np.int64)
        longest = max(form.spans[index][1] for form in self._forms)
        if not longest:
            return values
        offsets, digits = byte_view(self._shaped.digits)
        starts = offsets[:-1] + self._each(lambda form: form.spans[index][0])
        lengths = self._each(lambda form: form.spans[index][1])
        for place in range(left_aligned_to or longest):
            digit = bytes_at(digits, starts + place) - np.uint8(ord("0"))
            values = np.where(place < lengths, values * 10 + digit, values * 10 if left_aligned_to else values)
        return values


def is_date(cells: pa.Array) -> Flags:
    """Which raw cells are dates. For finding structure, so the century does not matter."""
    return Dates(present_text(cells), Calendar(fetch_year=2000)).is_plainly_date()
