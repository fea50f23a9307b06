"""What a column's header says about how its values are read."""

import re
from functools import lru_cache

from canovix_assets.normalize.names import column_names, snake_case

_DATE = re.compile(r"(^|_)(data|datei|date|day|ziua?|termen(ul)?|valabil\w*|expir\w*|scadenta)(_|$)")
#: Stricter, for where the values are plain numbers. A `termen` may be a count of days.
_SURELY_DATE = re.compile(r"^(data|datei|date|scadenta)(_|$)|_(data|date)$")
_AMOUNT = re.compile(r"(^|_)(total|sum[ae]|valoare\w*|value|sold\w*|stoc\w*|numar|nr|count|lei|pct|cod|id)(_|$)")
_BIRTH = re.compile(r"(^|_)(naster\w*|nascut\w*|birth\w*|born|dob)(_|$)")
_END = re.compile(r"(^|_)(expir\w*|scadent\w*|sfarsit\w*|termen\w*|valabil\w*|pana|finaliz\w*|end|until|due)(_|$)")
_NO_FRACTION = re.compile(
    r"nr_?crt|numar_curent|luna|luna_an(ul)?|perioada|data|date|month|period|ora|versiunea?|version"
    r"|(sub)?capitol(ul)?|articol(ul)?|alineat(ul)?|paragraf(ul)?|clasificati[ae](_(economica|functionala|bugetara))?"
)
_FRACTION = re.compile(
    r"(^|_)(lat|lon|lng|(lat|long)itud(e|inea?)|rata|rate|pct|procent(ul)?|pondere(a)?|coeficient(ul)?|curs(ul)?_(de_)?"
    r"(schimb|valutar|bnr))(_|$)|^(nota|media|curs(ul)?)$"
)
_SIGNED = re.compile(r"(^|_)(profit|pierder|rezultat|sold|deficit|diferent|variati|flux|influent|loss|balance|net)")
_SCALE = re.compile(r"(^|_)(mii|mil|milioane|mld|miliarde|thousands?|millions?|billions?|rol|vechi)(_|$)")
_UNITS = {
    "pct": "%",
    "procent": "%",
    "procente": "%",
    "lei": "lei",
    "ron": "lei",
    "eur": "EUR",
    "euro": "EUR",
    "usd": "USD",
    "mdl": "MDL",
}
#: How far past the year of fetching a two-digit year may lie.
USUAL_YEARS_AHEAD, _YEARS_AHEAD_OF_AN_END = 10, 50


def names_a_date(header: str) -> bool:
    return bool(_DATE.search(snake_case(header)))


def surely_names_a_date(header: str) -> bool:
    """Whether even plain numbers under it are dates. `Sold la data` is an amount."""
    words = snake_case(header)
    return bool(_SURELY_DATE.search(words)) and not _AMOUNT.search(words)


def years_ahead(header: str) -> int:
    """How far in the future the column's dates may lie: nobody is born there, and contracts end there."""
    words = snake_case(header)
    if _BIRTH.search(words):
        return 0
    return _YEARS_AHEAD_OF_AN_END if _END.search(words) else USUAL_YEARS_AHEAD


def names_no_fraction(header: str) -> bool:
    """Under such a header, 10.2023 is a month and 1.10 comes after 1.9."""
    return bool(_NO_FRACTION.fullmatch(snake_case(header)))


def names_a_fraction(header: str) -> bool:
    """Whether it is a rate, a mark or a coordinate."""
    return bool(_FRACTION.search(snake_case(header)))


def names_a_signed_amount(header: str) -> bool:
    """Whether accountants would put its losses in parentheses. Statisticians use them for doubtful figures."""
    return bool(_SIGNED.search(snake_case(header)))


@lru_cache(maxsize=4096)
def names_a_tax_id(header: str) -> bool:
    words = snake_case(header).split("_")
    return "cui" in words or "cif" in words or column_names([header])[0].endswith("tax_id")


def units_named(header: str) -> set[str]:
    """The suffixes that it announces, such as `%` and `EUR`. Of `mii lei` it gives only the scale."""
    words = snake_case(header)
    if scale := _SCALE.search(words):
        return {scale[2]}
    return {_UNITS[word] for word in words.split("_") if word in _UNITS}
