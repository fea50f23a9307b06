"""`format.table`: choosing tables by an expression over their captions, and writing such an expression."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from canovix_assets.layout.captions import SEPARATOR
from canovix_assets.layout.regions import Region

_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_MONTH = re.compile(
    r"\b(?:ianuarie|februarie|martie|aprilie|mai|iunie|iulie|august|septembrie|octombrie|noiembrie|decembrie)\b(?= \\d)"
    r"|(?<=\bluna )\w+",
    re.IGNORECASE,
)


def searched_text(region: Region) -> str:
    """What an expression is matched against: the table's title or, if it has no caption of its own, its header too."""
    if region.captions.own:
        return region.title or ""
    return SEPARATOR.join(filter(None, (region.title, _header_line(region))))


def _header_line(region: Region) -> str:
    return ", ".join(filter(None, region.headers))


def match_title(expression: str, title: str) -> dict[str, str] | None:
    """The expression's named groups as the title spells them, or None if it does not match. Accents do not matter."""
    expression, title = unicodedata.normalize("NFC", expression), unicodedata.normalize("NFC", title)
    found = re.search(_without_accents(expression), _without_accents(title), re.IGNORECASE)
    if not found:
        return None
    return {name: title[found.start(name) : found.end(name)] for name in found.groupdict()}


def _without_accents(text: str) -> str:
    """Letter for letter, so that a match's positions hold in the original."""
    return "".join(map(_base_letter, text))


@lru_cache(maxsize=1024)
def _base_letter(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0]


def expression_for(region: Region, among: Sequence[Region]) -> str | None:
    """The plainest expression that picks this table and no other, and that may hold for the next release too."""
    others = [searched_text(other) for other in among if other is not region]
    for expression in _expressions(region):
        if not any(match_title(expression, other) is not None for other in others):
            return expression
    return None


def _expressions(region: Region) -> Iterator[str]:
    """Its last caption, then with those above it. A period is left open unless only that tells it from another."""
    own = region.captions.own or (_header_line(region),)
    captions = (*region.captions.inherited, *own)
    if not captions[-1]:
        return
    for opens_periods in (True, False):
        for count in range(1, len(captions) + 1):
            expression = literal(SEPARATOR.join(captions[-count:]))
            if opens_periods:
                expression = _MONTH.sub(r"\\w+", _YEAR.sub(r"\\d{4}", expression))
            yield expression
            yield f"{expression}$"
            yield f"(^|{SEPARATOR}){expression}$"


def literal(text: str) -> str:
    """An expression that matches the text, with no more escapes than it needs."""
    return re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", text)
