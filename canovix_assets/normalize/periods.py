"""Reading the period that a name or title speaks of, and the marks that call a file a correction.

"Șomaj mai2020_actualizat.csv"  ->  words "somaj M05 2020 actualizat"  ->  May 2020  ->  key "2020-05"
"""

import calendar
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from functools import cache, lru_cache

from canovix_assets.normalize.date_forms import MONTH_NUMBERS, ROMANIAN_MONTHS

_QUARTER_DAYS, _HALF_YEAR_DAYS = 92, 184


@dataclass(frozen=True)
class Period:
    first: date
    last: date

    @property
    def key(self) -> str:
        """The release key. A span with no name of its own is known by the month or day that ends it."""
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

    @property
    def exceeds_a_quarter(self) -> bool:
        return self.days > _QUARTER_DAYS

    @property
    def exceeds_half_a_year(self) -> bool:
        return self.days > _HALF_YEAR_DAYS

    def shifted(self, steps: int) -> "Period":
        """The period of as many whole months that comes `steps` after this one."""
        start, end = (day.year * 12 + day.month - 1 for day in (self.first, self.last))
        shift = steps * (end - start + 1)
        (first_year, first_month), (last_year, last_month) = divmod(start + shift, 12), divmod(end + shift, 12)
        return Period(date(first_year, first_month + 1, 1), _month_end(last_year, last_month + 1))

    def holds(self, other: "Period") -> bool:
        return self.first <= other.first and other.last <= self.last


def _month_end(year: int, month: int) -> date:
    return date(year, month, calendar.monthrange(year, month)[1])


def _months(year: int, first: int, last: int) -> Period:
    return Period(date(year, first, 1), _month_end(year, last))


# Release keys


@lru_cache(maxsize=50_000)
def period_of_key(key: str) -> Period | None:
    """The period that a release key starts with: `2024`, `2024-Q1`, `2024-03-rev`. None for `current` or `0000`."""
    try:
        if found := re.match(r"(\d{4})-(\d{4})\b", key):
            return Period(date(int(found[1]), 1, 1), date(int(found[2]), 12, 31))
        if found := re.match(r"\d{4}-\d\d-\d\d", key):
            return Period(date.fromisoformat(found[0]), date.fromisoformat(found[0]))
        if found := re.match(r"(\d{4})-(\d\d)\b", key):
            return _months(int(found[1]), int(found[2]), int(found[2]))
        if found := re.match(r"(\d{4})-([QS])(\d)\b", key):
            length = 3 if found[2] == "Q" else 6
            return _months(int(found[1]), (int(found[3]) - 1) * length + 1, int(found[3]) * length)
    except ValueError:
        pass  # Not in the calendar, as `2024-37` is not. The year may still be.
    if found := re.match(r"[12]\d{3}\b", key):
        return _months(int(found[0]), 1, 12)
    return None


# Names as plain words

_CORRECTED = (
    r"(?:re)?actualiza[tr]|corect(?:at|i[aei]|a?\b)|rectifica[tr]|revizuit|erata|correct(?:ed|ions?\b)|update|revised"
)
_CORRECTION = rf"(?:(?:{_CORRECTED})[a-z]*|v\d\d?\b)"
_EXTENSION = r"(\.(csv|tsv|txt|xls[xmb]?|ods|zip|gz|html?|jsonl?|ndjson|xml|dbf))+$"
_HEX_ID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z0-9])(?=\d*[a-f])[0-9a-f]{16,}"
_TIME_OF_DAY = r"(?<=\d{4}-\d\d-\d\d)t\d\d[\d:.-]*z?|(?<=\d{8})t\d{4,6}z?|\b\d\d?:\d\d(:\d\d)?"
#: Letters that date the digits glued to them (`t2`, `an2024`), and letters that make a code of them (`batch2019`).
_PERIOD_PREFIX = r"[tqsh]|tr|trim[a-z]*|sem|semestru[a-z]*|an|anul|luna"
_CODE_PREFIX = r"[a-z]|batch|lot|rev|cod|id|nr|no|ro|iso|part|run|test"


def unaccented(text: str) -> str:
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


@lru_cache(maxsize=20_000)
def month_number(word: str) -> int | None:
    """The month that a lower-case word names, allowing for a typo such as `dcembrie` or `ianaurie`."""
    if word in MONTH_NUMBERS or len(word) < 5:
        return MONTH_NUMBERS.get(word)
    names = ROMANIAN_MONTHS.split()
    for name in names:
        if word[0] == name[0] and sorted(word) == sorted(name) and word.endswith("e"):
            return MONTH_NUMBERS[name]
    # A typo in a short name makes another word: `marie`, `iulia`, `augustin`.
    long_names = [name for name in names if len(name) > 6 and abs(len(name) - len(word)) < 2]
    near = get_close_matches(word, long_names, n=1, cutoff=0.85)
    return MONTH_NUMBERS[near[0]] if near else None


@lru_cache(maxsize=50_000)
def plain_words(text: str) -> str:
    """The text as lower-case words with no accents, extension, UUID or time, and each month as `M01` to `M12`."""
    text = re.sub(_EXTENSION, "", unaccented(text).lower().strip())
    text = re.sub(_TIME_OF_DAY, " ", re.sub(_HEX_ID, " ", text))
    words = []
    for glued in re.findall(r"[a-z0-9]+", text):
        for word in _split_glued(glued):
            month = month_number(word)
            words.append(f"M{month:02}" if month else word)
    return " ".join(words)


def _split_glued(word: str) -> list[str]:
    """Split `mai2020` and `onrc31072018` into letters and digits, but leave a code such as `batch2019x` whole."""
    parts = re.findall(r"[a-z]+|\d+", word)
    if all(part.isdigit() or _belongs_to_a_period(part) for part in parts):
        return parts
    is_name_then_date = len(parts) > 1 and parts[0].isalpha() and len(parts[1]) in (4, 6, 8)
    if is_name_then_date and not re.fullmatch(_CODE_PREFIX, parts[0]):
        rest = _split_glued("".join(parts[1:]))
        if rest[0].isdigit():
            return [parts[0], *rest]
    return [word]


def _belongs_to_a_period(letters: str) -> bool:
    return bool(month_number(letters) or re.fullmatch(f"{_PERIOD_PREFIX}|{_CORRECTION}", letters))


def is_correction(text: str) -> bool:
    """Whether a name marks a later edition, as `_actualizat` and `v2` do."""
    return re.search(rf"\b{_CORRECTION}", plain_words(text)) is not None


def version(text: str) -> int:
    """3 for `date_v3.csv`, and 0 for a name with no version."""
    numbered = re.search(r"\bv(\d\d?)\b", plain_words(text))
    return int(numbered[1]) if numbered else 0


# Periods in plain words

_YEAR = r"(?:19[5-9]\d|20[0-4]\d)"
_MM, _DD = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_MONTH, _DAY = r"(?:M\d\d|0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_ORDINAL = r"(?:[1-4]|iv|i{1,3})"
_OF = r"(?:(?:din|al|ale|pe|an|anul|anului|luna) )*"
_Y, _M, _D = f"(?P<year>{_YEAR})", f"(?P<month>{_MONTH})", f"(?P<day>{_DAY})"
_NAMED_MONTHS = r"(?:(?P<from_month>M\d\d) (?:si )?)?(?:M\d\d )*?(?P<month>M\d\d)"
_QUARTER_OR_HALF = (
    r"(?P<unit>[tqsh]|tr|trim|trimestr[a-z]*|sem|semestr[a-z]*) (?:al )?"
    rf"(?:(?P<from_part>{_ORDINAL}) (?:si )?(?:{_ORDINAL} )*)?(?P<part>{_ORDINAL})(?: lea)?"
    # `t1 03` numbers a table.
    r"(?! \d\d\b)"
)

#: Most exact first. Each match is taken out of the text before the next pattern looks.
_WITH_A_YEAR = (
    rf"{_D} (?P<month>M\d\d) {_Y}",
    rf"{_Y} (?P<month>{_MM}|M\d\d) (?P<day>{_DD})(?! (?:{_MM} )?{_YEAR})",
    rf"{_D} (?P<month>{_MM}) {_Y}",
    rf"{_Y}(?P<month>{_MM})(?P<day>{_DD})(?:\d{{6}})?",
    rf"(?P<day>{_DD})(?P<month>{_MM}){_Y}",
    rf"{_QUARTER_OR_HALF} {_OF}{_Y}",
    rf"{_Y} {_QUARTER_OR_HALF}",
    rf"{_D} {_M} {_Y}",
    rf"{_NAMED_MONTHS} {_OF}{_Y}",
    rf"{_Y} {_OF}{_NAMED_MONTHS}",
    rf"(?P<from_year>{_YEAR}) {_Y}",
    rf"{_Y} ?(?P<month>{_MM})(?! {_YEAR})",
    rf"(?P<month>{_MM}) ?{_Y}",
    _Y,
)
#: These need a year from elsewhere in the name, or from the package or folder. `mai mult` means "more".
_WITHOUT_A_YEAR = (_QUARTER_OR_HALF, rf"{_D} (?P<month>M\d\d)", _NAMED_MONTHS + r"(?! (?:mult|mar|mic|putin))")
_MONTH_BY_NUMBER = (rf"^(?:luna )?{_M}(?: {_D})?$", rf"luna {_M}")
_NUMBERED_THINGS = (
    rf"\b(?:leg(?:e|ea|ii)|l|oug|og|hg|ordin[a-z]*|hotarar[a-z]*) (?:nr )?\d{{1,4}} (?:din )?{_YEAR}\b",
    r"\b(?:nr|titlul?|formular|anexa|tabel(?:ul)?|sector(?:ul)?|partea|lot|rev|cod) \d{1,3}\b",
    r"\b(?:part|batch) \d+\b",
)


@lru_cache(maxsize=50_000)
def read_period(text: str, within: Period | None = None) -> Period | None:
    """The period that a name or title gives. `within` lends its year to a name such as `trim. II`."""
    all_words = _protect_numbers(plain_words(text))
    # In `iunie 2019, actualizat la 11.07.2019` the later date is the correction's.
    before_correction = re.sub(rf"\b(?:{_CORRECTION}|se actualizeaza).*", "", all_words)
    for words in dict.fromkeys((before_correction, all_words)):
        found, rest = _extract_periods(words, _WITH_A_YEAR)
        period = _most_exact(found)
        year = period or within
        if year and year.exceeds_half_a_year and year.first.year == year.last.year:
            parts, _ = _extract_periods(rest, _WITHOUT_A_YEAR + _MONTH_BY_NUMBER, year.last.year)
            period = _most_exact(parts) or period
        if period:
            return period
    return None


def nested_period(names: Iterable[str], within: Period | None = None) -> Period | None:
    """The period of names that go from outer to inner. An inner one wins, unless it is only less exact."""
    period = None
    for name in names:
        inner = read_period(name, period or within)
        if inner and not (period and inner.holds(period)):
            period = inner
    return period


def path_period(path: str) -> Period | None:
    """The period of a file, from its name and its folders."""
    return nested_period(re.sub(r"\b(\d{4})/(\d\d)/(\d\d)\b", r"\1-\2-\3", path).split("/"))


def title_period(title: str) -> Period | None:
    """The period of a table, from the captions above it. None if they name several, as a comparison does."""
    found, _ = _extract_periods(_protect_numbers(plain_words(title)), _WITH_A_YEAR)
    period = read_period(title)
    if period is None or period_of_key(period.key) != period:
        return None
    is_the_only_one = all(other.holds(period) for other in found)
    return period if is_the_only_one else None


def period_key(path: str) -> str | None:
    period = path_period(path)
    return period.key if period else None


def undated_words(text: str) -> list[str]:
    """The words of a name, with `#` in place of each period and mark of correction."""
    words = re.sub(rf"\b{_CORRECTION}", "#", _protect_numbers(plain_words(text)))
    _, rest = _extract_periods(words, _WITH_A_YEAR + _WITHOUT_A_YEAR)
    return rest.split()


def _protect_numbers(words: str) -> str:
    """Join the numbers of laws and annexes to their words, so that `legea 544 2001` names no year."""
    for pattern in _NUMBERED_THINGS:
        words = re.sub(pattern, lambda match: match[0].replace(" ", "_"), words)
    return words


def _extract_periods(words: str, patterns: Iterable[str], year: int = 2000) -> tuple[list[Period], str]:
    """The periods that the patterns find, and the words with `#` in their places."""
    found: list[Period] = []

    def extract(match: re.Match[str]) -> str:
        try:
            found.append(_matched_period(match, year))
        except ValueError:
            return match[0]
        return "#"

    has_a_year = re.search(_YEAR, words) is not None
    for pattern in patterns:
        if has_a_year or pattern not in _WITH_A_YEAR:
            words = _compiled(pattern).sub(extract, words)
    return found, words


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiled on first use, since many commands import this module and read no period."""
    return re.compile(rf"\b{pattern}\b")


def _matched_period(match: re.Match[str], default_year: int) -> Period:
    """Raises ValueError for what is not in the calendar."""
    numbers = {name: _number(word) for name, word in match.groupdict().items() if word and name != "unit"}
    year = numbers.get("year", default_year)
    if "day" in numbers:
        day = date(year, numbers["month"], numbers["day"])
        return Period(day, day)
    if "part" in numbers:
        length = 3 if match["unit"][0] in "tq" else 6
        first_month = (numbers.get("from_part", numbers["part"]) - 1) * length + 1
        last_month = numbers["part"] * length
    else:
        first_month = numbers.get("from_month", numbers.get("month", 1))
        last_month = numbers.get("month", 12)
    # `noiembrie - februarie 2021` starts in 2020.
    first_year = year - 1 if first_month > last_month else year
    first_year = min(first_year, numbers.get("from_year", year))
    return Period(date(first_year, first_month, 1), _month_end(year, last_month))


def _number(word: str) -> int:
    return {"i": 1, "ii": 2, "iii": 3, "iv": 4}.get(word) or int(word.lstrip("M"))


def _most_exact(found: list[Period]) -> Period | None:
    """Of `2014-2020, mai 2018` the month; of `august 2018 - decembrie 2018` the whole span."""
    if not found:
        return None
    shortest = min(period.days for period in found)
    alike = [period for period in found if period.days < shortest * 1.5]
    return Period(min(period.first for period in alike), max(period.last for period in alike))
