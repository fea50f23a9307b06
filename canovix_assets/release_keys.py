"""The keys that name releases, and the one order in which releases follow each other."""

import calendar
import re
from functools import lru_cache

#: The one release of a `single` dataset or a model.
CURRENT = "current"
#: For a first snapshot whose name has no period. It sorts before every dated release, so it hides none.
UNDATED = "0000"

#: A key that starts with a period: 2024, 2024-03, 2024-03-15, 2024-Q1, 2024-S2 or 2014-2020.
_PERIOD = re.compile(
    r"""(?P<year>\d{4})
    (?: -(?P<last_year>\d{4})
      | -Q(?P<quarter>[1-4])
      | -S(?P<half>[12])
      | -(?P<month>0[1-9]|1[0-2]) (?:-(?P<day>\d\d))?
    )?(?!\d)""",
    re.VERBOSE,
)
_AFTER_EVERY_PERIOD = (10_000, 0, 0)


@lru_cache(maxsize=50_000)
def release_order(key: str) -> tuple[tuple[int, int, int], int, str]:
    """The sort key that puts releases in order, oldest first.

    Releases are ordered by the last day of their period, so 2025-S1 < 2025-09 < 2025. Of two that end on the same
    day, the longer is the later, since an annual edition closes its year. Keys that name no period come last, with
    their numbers compared as numbers: v2 < v10.
    """
    padded = re.sub(r"\d+", lambda number: number[0].zfill(40), key)
    text = f"{padded} {key}"
    period = _PERIOD.match(key)
    if period is None:
        return _AFTER_EVERY_PERIOD, 0, text
    year = int(period["year"])
    if period["day"]:
        return (year, int(period["month"]), int(period["day"])), 0, text
    if period["month"]:
        last_month, months = int(period["month"]), 1
    elif period["quarter"]:
        last_month, months = 3 * int(period["quarter"]), 3
    elif period["half"]:
        last_month, months = 6 * int(period["half"]), 6
    else:
        first_year, year = year, int(period["last_year"] or year)
        last_month, months = 12, 12 * (year - first_year + 1)
    return (year, last_month, calendar.monthrange(year, last_month)[1]), months, text
