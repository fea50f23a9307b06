"""The period that a name or title speaks of."""

import calendar
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from canovix_assets.sources.wording import CORRECTION, plain_words


@dataclass(frozen=True)
class Period:
    first: date
    last: date

    @property
    def key(self) -> str:
        """Written so that it sorts. A span with no name of its own is known by the month or day that ends it."""
        first, last = self.first, self.last
        if first.day != 1 or last != _month_end(last.year, last.month):
            return last.isoformat()
        if (first.month, last.month) == (1, 12):
            return str(last.year) if first.year == last.year else f"{first.year}-{last.year}"
        months = (last.year - first.year) * 12 + last.month - first.month + 1
        if months in (3, 6) and last.month % months == 0:
            return f"{last.year}-{'Q' if months == 3 else 'S'}{last.month // months}"
        return f"{last.year}-{last.month:02}"

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def holds(self, other: "Period") -> bool:
        return self.first <= other.first and other.last <= self.last


_YEAR = r"(?:19[5-9]\d|20[0-4]\d)"
_MM, _DD = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_MONTH, _DAY = r"(?:M\d\d|0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_ORDINAL = r"(?:[1-4]|iv|i{1,3})"
_OF = r"(?:(?:din|al|ale|pe|an|anul|anului|luna) )*"
_Y, _M, _D = f"(?P<year>{_YEAR})", f"(?P<month>{_MONTH})", f"(?P<day>{_DAY})"
_NAMED = r"(?:(?P<from_month>M\d\d) (?:si )?)?(?:M\d\d )*?(?P<month>M\d\d)"
_PART = (
    r"(?P<unit>[tqsh]|tr|trim|trimestr[a-z]*|sem|semestr[a-z]*) (?:al )?"
    rf"(?:(?P<from_part>{_ORDINAL}) (?:si )?(?:{_ORDINAL} )*)?(?P<part>{_ORDINAL})(?: lea)?"
    # `t1 03` numbers a table.
    r"(?! \d\d\b)"
)


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(rf"\b{pattern}\b") for pattern in patterns]


#: Most exact first. Each match is taken out of the text before the next pattern looks.
_DATED = _patterns(
    rf"(?P<day>{_DAY}) (?P<month>M\d\d) {_Y}",
    rf"{_Y} (?P<month>{_MM}|M\d\d) (?P<day>{_DD})(?! (?:{_MM} )?{_YEAR})",
    rf"{_D} (?P<month>{_MM}) {_Y}",
    rf"{_Y}(?P<month>{_MM})(?P<day>{_DD})(?:\d{{6}})?",
    rf"(?P<day>{_DD})(?P<month>{_MM}){_Y}",
    rf"{_PART} {_OF}{_Y}",
    rf"{_Y} {_PART}",
    rf"{_D} {_M} {_Y}",
    rf"{_NAMED} {_OF}{_Y}",
    rf"{_Y} {_OF}{_NAMED}",
    rf"(?P<from_year>{_YEAR}) {_Y}",
    rf"{_Y} ?(?P<month>{_MM})(?! {_YEAR})",
    rf"(?P<month>{_MM}) ?{_Y}",
    _Y,
)
#: These need a year from elsewhere in the name, or from the package or folder.
_YEARLESS = _patterns(_PART, rf"(?P<day>{_DAY}) (?P<month>M\d\d)", _NAMED + r"(?! (?:mult|mar|mic|putin))")
_BARE_MONTH = _patterns(rf"^(?:luna )?{_M}(?: {_D})?$", rf"luna {_M}")
_LAW = re.compile(rf"\b(?:leg(?:e|ea|ii)|l|oug|og|hg|ordin[a-z]*|hotarar[a-z]*) (?:nr )?\d{{1,4}} (?:din )?{_YEAR}\b")
_NUMBERED = re.compile(
    r"\b(?:(?:nr|titlul?|formular|anexa|tabel(?:ul)?|sector(?:ul)?|partea|lot|rev|cod) \d{1,3}|(?:part|batch) \d+)\b"
)
_CORRECTED_ON = re.compile(rf"\b(?:{CORRECTION}|se actualizeaza).*")


def _month_end(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])


def _number(word: str) -> int:
    return {"i": 1, "ii": 2, "iii": 3, "iv": 4}.get(word) or int(word.lstrip("M"))


def _period(match: re.Match[str], year: int) -> Period:
    """Raises ValueError for what is not in the calendar."""
    seen = {name: _number(word) for name, word in match.groupdict().items() if word and name != "unit"}
    year = seen.get("year", year)
    if "day" in seen:
        day = date(year, seen["month"], seen["day"])
        return Period(day, day)
    if "part" in seen:
        months = 3 if match["unit"][0] in "tq" else 6
        first, last = (seen.get("from_part", seen["part"]) - 1) * months + 1, seen["part"] * months
    else:
        first, last = seen.get("from_month", seen.get("month", 1)), seen.get("month", 12)
    first_year = min(seen.get("from_year", year), year - (first > last))
    return Period(date(first_year, first, 1), _month_end(year, last))


def _take(words: str, patterns: Iterable[re.Pattern[str]], year: int = 2000) -> tuple[list[Period], str]:
    """The periods that the patterns find, and the words that are left."""
    found: list[Period] = []

    def take(match: re.Match[str]) -> str:
        try:
            found.append(_period(match, year))
        except ValueError:
            return match[0]
        return "#"

    for pattern in patterns:
        words = pattern.sub(take, words)
    return found, words


def _shield(words: str) -> str:
    """Glue the numbers of laws and annexes into words, so that `legea 544 2001` names no year."""
    for numbered in (_LAW, _NUMBERED):
        words = numbered.sub(lambda match: match[0].replace(" ", "_"), words)
    return words


def _readings(text: str) -> Iterator[str]:
    words = _shield(plain_words(text))
    # In `iunie 2019, actualizat la 11.07.2019` the later date is the correction's.
    yield _CORRECTED_ON.sub("", words)
    yield words


@lru_cache(maxsize=50_000)
def read_period(text: str, within: Period | None = None) -> Period | None:
    """The period that `text` names. `within` lends its year to a name such as `trim. II`."""
    for words in _readings(text):
        found, rest = _take(words, _DATED)
        period = _most_exact(found)
        frame = period or within
        if frame and frame.days > 184 and frame.first.year == frame.last.year:
            parts, _ = _take(rest, _YEARLESS + _BARE_MONTH, frame.last.year)
            period = _most_exact(parts) or period
        if period:
            return period
    return None


def _most_exact(found: list[Period]) -> Period | None:
    """Of `2014-2020, mai 2018` the month; of `august 2018 - decembrie 2018` the whole span."""
    if not found:
        return None
    shortest = min(period.days for period in found)
    alike = [period for period in found if period.days < shortest * 1.5]
    return Period(min(period.first for period in alike), max(period.last for period in alike))


def nested_period(names: Iterable[str], within: Period | None = None) -> Period | None:
    """The period of names that go from outer to inner, such as folders and then a file. The inner one wins."""
    period = None
    for name in names:
        inner = read_period(name, period or within)
        if inner and not (period and inner.holds(period)):
            period = inner
    return period


def period_key(name: str) -> str | None:
    period = nested_period(re.sub(r"\b(\d{4})/(\d\d)/(\d\d)\b", r"\1-\2-\3", name).split("/"))
    return period.key if period else None


def undated_words(text: str) -> list[str]:
    """The words of a name that stay the same from one release to the next."""
    words = re.sub(rf"\b{CORRECTION}", "#", _shield(plain_words(text)))
    return _take(words, _DATED + _YEARLESS)[1].split()
