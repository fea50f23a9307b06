"""The time axis of a chart. A month with no release must show as a gap, not be skipped."""

import re
from calendar import monthrange
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from math import gcd, inf
from typing import Any

from canovix_assets.api.pages.rendering import Wording, plain
from canovix_assets.normalize.periods import Period
from canovix_assets.querying.columns import cell_period
from canovix_assets.release_keys import release_order

#: The key of a period that no row has.
MISSING = object()
_MOST_PERIODS = 4_000

#: A cell of the time column, and what to call it.
Tick = tuple[Any, str]


def time_order(key: object) -> tuple[Any, ...]:
    """A sort key for the cells of a time column, oldest first."""
    period = None if key is None else cell_period(key)
    return release_order(period.key if period else plain(key))


def age_order(band: str | None) -> tuple[float, bool]:
    """A sort key for bands such as `Sub 25 ani`, `25 - 29` and `>=65`, youngest first and "not stated" last."""
    age = re.search(r"\d+", band or "")
    return int(age[0]) if age else inf, not re.match(r"(?i)sub|p[aâ]n[aă]|under|<", band or "")


def timeline(keys: Sequence[Any], words: Wording) -> list[Tick]:
    """The keys in order. Where they are days, months, quarters or years alike, those between them are filled in.

    2024-01, 2024-02, 2024-04  ->  Jan 2024, Feb 2024, Mar 2024 (MISSING), Apr 2024
    """
    keys = sorted(keys, key=time_order)
    by_period = {period: key for key in keys if (period := cell_period(key))}
    as_they_are = [(key, words.cell(key)) for key in keys]
    if len(by_period) < max(len(keys), 2):
        return as_they_are
    are_days = {period.days == 1 for period in by_period}
    if are_days == {True} and not _are_a_month_apart([period.first for period in by_period]):
        return _days({period.first: key for period, key in by_period.items()}, words)
    lengths = {_month_number(period.last) - _month_number(period.first) + 1 for period in by_period}
    if len(lengths) > 1 or len(are_days) > 1:
        return as_they_are
    return _months({_month_number(period.first): key for period, key in by_period.items()}, lengths.pop(), words)


def _are_a_month_apart(days: Sequence[date]) -> bool:
    """Whether the days are all the first of a month, or all the last."""
    return all(day.day == 1 for day in days) or all(day == _month(_month_number(day)).last for day in days)


def _days(keys: dict[date, Any], words: Wording) -> list[Tick]:
    step = gcd(7, *((later - earlier).days for earlier, later in pairwise(keys)))
    offsets = range(0, (max(keys) - min(keys)).days + 1, step)
    days = [min(keys) + timedelta(offset) for offset in offsets] if len(offsets) <= _MOST_PERIODS else list(keys)
    return [(keys.get(day, MISSING), words.cell(day)) for day in days]


def _months(keys: dict[int, Any], length: int, words: Wording) -> list[Tick]:
    """`keys` are by the number of their first month, and each lasts `length` months."""
    step = length
    # Two or three months that happen to be a quarter apart do not make a quarterly series.
    if length == 1 and len(keys) > 3:
        step = gcd(12, *(later - earlier for earlier, later in pairwise(keys)))
    regular = range(min(keys), max(keys), step)[:_MOST_PERIODS]
    ticks = []
    for number in sorted({*regular, *keys}):
        period = Period(_month(number).first, _month(number + length - 1).last)
        ticks.append((keys.get(number, MISSING), words.month(period.first) if length == 1 else period.key))
    return ticks


def _month_number(day: date) -> int:
    return day.year * 12 + day.month - 1


def _month(number: int) -> Period:
    year, month = number // 12, number % 12 + 1
    return Period(date(year, month, 1), date(year, month, monthrange(year, month)[1]))
