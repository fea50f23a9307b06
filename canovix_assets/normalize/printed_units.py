"""The units that tables print above their amounts or in their headers: `- mii lei -`, `(ha)`, `persoane`."""

import re

_SCALE = r"(?:mii|mil\.?|milioane|mld\.?|miliarde|thousands?(?: of)?|millions?(?: of)?)"
CURRENCY = r"lei|ron|mdl|euro?|usd|dolari|dollars"
_MEASURE = r"%|‰|procente|percent|persoane|persons|locuitori|ha|hectare|tone|kg|km[2²]?|m[2²3³pc]|litri|buc(?:ăți|\.)?"
UNIT = rf"(?P<unit>(?:{_SCALE} (?:de )?)?(?:{CURRENCY}|{_MEASURE})(?:/[^\W\d_]+)?|mii)"
#: What may follow a unit: its translations, or the prices that it is in.
_GLOSS = r"(?: / .{1,40}|,? \(?pre[tțţ]uri .{1,25})?"
_IN = r"(?:[iî]n )?"
_CLOSE = r"[-–—)\]\s]*$"

_LINE = re.compile(
    rf"^(?:u\.?m\.?|unitatea de m[aă]sur[aă])?[-–—(\[:\s]*{_IN}{UNIT}{_GLOSS}{_CLOSE}", flags=re.IGNORECASE
)
_BRACKETED = re.compile(rf"\s*(?:[(\[]|\s[-–—])\s*{_IN}{UNIT}{_GLOSS}{_CLOSE}", re.IGNORECASE)
_AFTER_WORDS = re.compile(rf"(?:,|\b[iî]n) {UNIT}{_GLOSS}{_CLOSE}", re.IGNORECASE)
_BARE = re.compile(rf"[\s_](?P<unit>(?:{_SCALE}[ _])?(?:{CURRENCY})|%)$", re.IGNORECASE)
_SPELLINGS = {
    "mil": "milioane",
    "mld": "miliarde",
    "de": "",
    "of": "",
    "ron": "lei",
    "eur": "EUR",
    "euro": "EUR",
    "usd": "USD",
    "dolari": "USD",
    "mdl": "MDL",
    "procente": "%",
    "percent": "%",
    "hectare": "ha",
}


def unit_of_line(text: str) -> str | None:
    """The unit of a line that says nothing else: `- mii lei -`, `(lei)`, `persoane / persons`."""
    return _spelled(_LINE.search(text))


def unit_of_caption(text: str) -> str | None:
    """The unit that closes a caption: `Plăți (mii lei)`, `Plăți, în mii lei`."""
    ending = text[-80:]
    return _spelled(_BRACKETED.search(ending) or _AFTER_WORDS.search(ending))


def unit_of_heading(text: str) -> str | None:
    """The unit of a header's cell. It needs no marks if it is money: `Valoare lei`."""
    return unit_of_line(text) or unit_of_caption(text) or _spelled(_BARE.search(text[-80:]))


def without_unit(header: str) -> str:
    """The header without a unit that closes it in brackets or after a dash."""
    return _BRACKETED.sub("", header)


def _spelled(found: re.Match[str] | None) -> str | None:
    """One spelling for each unit, so that a series does not seem to change its unit."""
    if not found:
        return None
    words = (word.rstrip(".") for word in re.split(r"[ _]", found["unit"].lower()))
    return " ".join(filter(None, (_SPELLINGS.get(word, word) for word in words)))
