"""The units that tables print above their amounts or in their headers: `- mii lei -`, `(ha)`, `persoane`."""

import re
from functools import lru_cache

_SCALE = r"(?:mii|mil\.?|milioane|mld\.?|miliarde|thousands?(?: of)?|millions?(?: of)?)"
CURRENCY = r"lei|ron|mdl|euro?|usd|dolari|dollars"
_MEASURE = (
    r"%|‰|€|procente|percent|persoane|persons|locuitori|ha|hectare|tone|kg|km[2²]?|m[2²3³pc]|litri|hl|buc(?:ăți|\.)?"
    r"|capete|[kmgt]wh|gcal|tep"
)
_KNOWN = rf"(?:{_SCALE} ?(?:de )?)?(?:{CURRENCY}|{_MEASURE})"
#: A scale makes any word a unit, since to lose it would misread the amounts a thousandfold: `mii pasageri`.
UNIT = rf"(?P<unit>(?:{_KNOWN}|{_SCALE} (?:de )?[^\W\d_]{{3,}})(?:/[^\W\d_]+)?|mii)"
#: What may follow a unit: a footnote's mark, its translations, the prices that it is in, or whether it has VAT.
_GLOSS = (
    r"(?: ?(?:\d\)|[*¹²³⁾]+))?"
    r"(?: / .{1,40}|,? \(?(?:(?:[iî]n )?pre[tțţ]uri .{1,25}|(?:cu|f[aă]r[aă]|(?:in|ex)clusiv) t\.?v\.?a\.?))?"
)
_IN = r"(?:[iî]n |(?:num[aă]r|nr\.?) (?:de )?(?=persoane|locuitori|capete))?"
_CLOSE = r"[-–—=~/)\]\s]*$"

_LINE = re.compile(
    rf"^(?:u\.?m\.?|unitatea de m[aă]sur[aă]|moneda)?[-–—=~/(\[:\s]*{_IN}{UNIT}{_GLOSS}{_CLOSE}", flags=re.IGNORECASE
)
_BRACKETED = re.compile(rf"\s*(?:[(\[]|\s[-–—])\s*{_IN}{UNIT}{_GLOSS}{_CLOSE}", re.IGNORECASE)
_AFTER_WORDS = re.compile(rf"(?:,|\b[iî]n) {UNIT}{_GLOSS}{_CLOSE}", re.IGNORECASE)
_AMID_WORDS = re.compile(rf"(?:[(\[]|\s[-–—])\s*{_IN}{UNIT}\s*(?:[)\]]|[-–—]\s)", re.IGNORECASE)
_BARE = re.compile(rf"[\s_](?P<unit>(?:{_SCALE}[ _])?(?:{CURRENCY})|%)$", re.IGNORECASE)
_SCALED_MONEY = re.compile(rf"(?<![^\s_])(?<!\d )(?P<unit>{_SCALE}[ _](?:{CURRENCY}))(?![^\s_])", re.IGNORECASE)
#: Under `501 - 1000 lei` stand the people who are paid so much, and no lei.
_BAND = re.compile(
    r"(?:\d ?[-–]|\b(?:sub|peste|p[aâ]n[aă] la)|[<>]) ?"
    # A year or a day is no limit: `Plăți până la 31.12.2023 mii lei`.
    rf"(?!199[0-8]\b|20(?!00)[0-4]\d\b)\d+(?:[. ]\d{{3}})*(?:,\d+)? ?{_KNOWN}\)?$",
    re.IGNORECASE,
)
_IN_A_SENTENCE = re.compile(
    rf"\b(?:sumele|valorile|datele|cifrele)\b[^.,;]{{0,40}}? [iî]n {UNIT}(?![\w/])(?! (?:[sșş]i|sau) )", re.IGNORECASE
)
#: Other ways to write a unit, each with the way that the patterns above know.
_REWORDINGS = [
    (re.compile(pattern, re.IGNORECASE), usual)
    for pattern, usual in {
        rf"\b({CURRENCY}) (mii|milioane|miliarde)\b(?! (?:de )?(?:{CURRENCY}))": r"\2 \1",
        r"\b(?:тыс\.? ?|ezer )(?:леев|лей|lej)\b": "mii lei",
        r"\b(?:млн\.? ?|millió )(?:леев|лей|lej)\b": "milioane lei",
        r"\b(?:леев|лей|lej)\b": "lei",
    }.items()
]
_SPELLINGS = {
    "mil": "milioane",
    "mld": "miliarde",
    "de": "",
    "of": "",
    "ron": "lei",
    "eur": "EUR",
    "euro": "EUR",
    "€": "EUR",
    "usd": "USD",
    "dolari": "USD",
    "mdl": "MDL",
    "procente": "%",
    "percent": "%",
    "hectare": "ha",
    **{unit.lower(): unit for unit in ("kWh", "MWh", "GWh", "TWh", "Gcal")},
}


def unit_of_line(text: str) -> str | None:
    """The unit of a line that says nothing else: `- mii lei -`, `(lei)`, `persoane / persons`."""
    return _spelled(_LINE.search(_reworded(text)))


def unit_of_caption(text: str) -> str | None:
    """The unit that closes a caption, or stands in brackets inside it: `Plăți, în mii lei`, `Plăți (lei) în mai`."""
    ending = _reworded(text[-80:])
    closing = _BRACKETED.search(ending) or _AFTER_WORDS.search(ending)
    return _spelled(closing) or _only_unit_amid(text) or unit_of_sentence(text)


def unit_of_label(text: str) -> str | None:
    """The unit that closes a label. `Credite în euro` gives none, since such loans may be counted in lei."""
    ending = _reworded(text[-80:])
    if re.search(rf"\w [iî]n (?:{CURRENCY})$", ending, re.IGNORECASE):
        return None
    return _spelled(_BRACKETED.search(ending) or _AFTER_WORDS.search(ending))


def unit_of_sentence(text: str) -> str | None:
    """The unit that a sentence gives the whole table: `Sumele sunt exprimate în mii lei`."""
    return _spelled(_IN_A_SENTENCE.search(text))


def unit_of_heading(text: str) -> str | None:
    """The unit of a header's cell. It needs no marks if it is money: `Valoare lei`."""
    if _BAND.search(text):
        return None
    bare = _BARE.search(text[-80:]) or _SCALED_MONEY.search(text)
    return unit_of_line(text) or unit_of_caption(text) or _spelled(bare)


def without_unit(header: str) -> str:
    """The header without a unit that closes it in brackets or after a dash."""
    return _BRACKETED.sub("", header)


@lru_cache(maxsize=4096)
def _reworded(text: str) -> str:
    for pattern, usual in _REWORDINGS:
        text = pattern.sub(usual, text)
    return text


def _only_unit_amid(text: str) -> str | None:
    """None for `Suprafața (ha) și numărul fermelor`, whose unit is only that of some columns."""
    units = {_spelled(found) for found in _AMID_WORDS.finditer(text)}
    return units.pop() if len(units) == 1 and not re.search(r"\b(?:[sșş]i|and)\b", text) else None


def _spelled(found: re.Match[str] | None) -> str | None:
    """One spelling for each unit, so that a series does not seem to change its unit."""
    if not found:
        return None
    spaced = re.sub(rf"^({_SCALE})(?=(?:{CURRENCY}|{_MEASURE})$)", r"\1 ", found["unit"].lower())
    words = (word.rstrip(".") for word in re.split(r"[ _]", spaced))
    return " ".join(filter(None, (_SPELLINGS.get(word, word) for word in words)))
