"""Headers that name a band of ages, sizes, sums or times: `15 - 24 ani`, `10-49 salariați`, `peste 2.000 lei`."""

import math
import re
from collections.abc import Mapping

from canovix_assets.normalize.unaccented import search_unaccented, unaccented

_LIMIT = r"\d+(?:[.,]\d+| (?:\d00|001|999)\b)*(?![.,]?\d)"
_YEARS = r"(?:ani?|years?)\b"
_TIME = rf"(?:de\s+)?(?:{_YEARS}|luni\b)"
_OTHER_MEASURE = (
    r"(?:(?:mii|mil\.?|milioane) )?(?:de\s+)?(?:ore|ha|hectare|mp|km|kg|tone|lei|ron|euro?"
    r"|salariati?|angajati?|persoan[ae]|locuitori|capete|camer[ae]|copii|elevi|paturi|locuri)\b"
)
#: What the limits of a band count.
_MEASURE = rf"(?:\s*(?:{_TIME}|(?:de\s+)?(?:luna|zile)\b|{_OTHER_MEASURE}))"
_BOUND = rf"{_LIMIT}{_MEASURE}?"
_YEAR = r"(?:19|20)\d\d"
#: The dash of `2019-2020` or `2019 - 15 ani` joins no limits, as that of `2001 - 3000` and `1901 - 2000 lei` does.
_YEAR_AND_DASH = rf"{_YEAR}\s*[-–]\s*(?:\d{{1,3}}(?![.,]?\d| \d00)|{_YEAR}(?!\d|\s*{_OTHER_MEASURE}))"

BAND = (
    rf"(?<![\d.,])(?:(?!{_YEAR_AND_DASH}){_BOUND}\s*[-–]\s*{_BOUND}"
    rf"|\b(?:de la|intre) {_BOUND} (?:(?:pana )?la|si|[-–]) {_BOUND}"
    rf"|(?:\b(?:sub|peste|pana la|mai (?:putin|mult) de|under|over)|[<>]=?|[≤≥])\s*{_BOUND}"
    rf"|{_BOUND}\s*(?:\+|(?:si|sau)\s+(?:peste|mai\s+mult\w*)|and\s+over){_MEASURE}?|\d{{1,3}}\s*{_TIME})"
)

#: Each measure that is not the usual one of its kind, as a multiple of that: a year, or one.
_SCALES = {"zile": 1 / 360, "lun[ai]": 1 / 12, "mii": 1e3, "mil": 1e6}
_AGE = r"varst|virst|\bage[ds]?\b|возраст|eletkor"
#: Other things that are counted in years.
_DURATION = r"vechim|durat|stagi|experient|pedeaps|pedepse|scadent|maturitat|termen"
#: So many bands of five years are taken for ages, although nothing says so.
_FIVE_YEAR_BANDS = 8


def with_single_numbers(matches: Mapping[int, re.Match[str]], headers: Mapping[int, str]) -> dict[int, re.Match[str]]:
    """The matches of `BAND`, with the bands of one number, as `0` is beside `1 - 9`. Nothing, if they are years."""
    if all(re.fullmatch(rf"\D*{_YEAR}(?:\D+{_YEAR})?\W*", found[0]) for found in matches.values()):
        return {}
    rests = set(map(_rest, matches.values()))
    single = rf"(?<!\S)\d{{1,3}}(?![\d.,]){_MEASURE}?"
    numbers = {index: search_unaccented(single, header) for index, header in headers.items()}
    return {**{index: found for index, found in numbers.items() if found and _rest(found) in rests}, **matches}


def _rest(found: re.Match[str]) -> str:
    return (found.string[: found.start()] + found.string[found.end() :]).strip()


def are_ages(headers: Mapping[str, str], title: str | None) -> bool:
    """Whether bands, each given with its header, are ages: by their words, the title's, or their steps of five."""
    bands = [band for band in headers if re.search(r"\d", band)]
    if not bands or search_unaccented(rf"\d\s*{_OTHER_MEASURE}", " ".join(bands)):
        return False
    header = " ".join(headers.values())
    for text in (header, title or ""):
        is_age, is_duration = (bool(search_unaccented(words, text)) for words in (_AGE, _DURATION))
        if is_age != is_duration:
            return is_age
    in_fives = {low for low, high in map(limits, bands) if low % 5 == 0 and high == low + 4}
    is_in_years = search_unaccented(rf"\b{_YEARS}", header) and not search_unaccented("luni", " ".join(bands))
    return bool(is_in_years) or len(in_fives) >= _FIVE_YEAR_BANDS


def limits(band: str) -> tuple[float, float]:
    """The lowest and highest value of a band. Times are in years."""
    found: list[float] = []
    scale = 1.0
    # In `3 - 6 luni` the last measure is that of both limits, and in `6 luni - 1 an` each has its own.
    for number, measure in reversed(re.findall(rf"({_LIMIT})({_MEASURE}?)", unaccented(band), re.IGNORECASE)):
        if measure:
            scale = next((size for word, size in _SCALES.items() if search_unaccented(word, measure)), 1)
        whole, *decimals = re.split(r"[.,]", re.sub(r"[., ](?=\d{3}\b)", "", number))
        found.insert(0, float(".".join([whole, *decimals[:1]])) * scale)
    if search_unaccented(r"sub|^pana|putin|under|[<≤]", band):
        return 0, found[0]
    return found[0], math.inf if search_unaccented(r"peste|over|mult|[+>≥]", band) else found[-1]
