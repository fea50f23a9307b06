"""How the names of Romanian places are written: with titles, abbreviations, and in two orthographies."""

import re
from typing import NamedTuple

from canovix_assets.semantics.spelling import words_of

_UAT = r"(?:municipiul|municipiu|mun|ora[s?]ul|ora[s?]|ors|or|comuna|com)"
_PARTS = re.compile(
    rf"(?:(?:localitatea|loc|primaria|uat) )?(?:(?P<title>{_UAT}|municipiului|orasului|comunei) )?(?P<village>sat )?"
    rf"(?P<name>.+?)(?: (?:{_UAT} )+(?P<uat>.+?))?(?: (?:judetul|judet|jud) (?P<county>.+))?"
)
_VILLAGE_LAST = re.compile(rf"({_UAT} .+?) (sat .+?)( (?:judetul|judet|jud) .+)?")
_SECTOR = re.compile(r"(?:bucure[s?]ti )?(?:sectorul|sectorului|sector|sect|sec) ?([1-6])(?: bucure[s?]ti)?")
_ABBREVIATIONS = {"tg": "t?rgu", "rm": "r?mnicu", "sf": "sf?ntu", "tr": "turnu", "vl": "valea"}


class PlaceName(NamedTuple):
    """Folded, without spaces or hyphens, and with `?` for a letter that is lost or has two spellings."""

    name: str
    #: The commune or town that the text places it in. `Comuna Florești` is its own.
    uat: str | None
    county: str | None
    is_village: bool


def read_place_name(text: str) -> PlaceName:
    # Postal lists put the commune in brackets: `Lăzărești (Schitu Golești)`.
    text = re.sub(r"\((?=.*\w)", " com ", text)
    # The reform of 1993 turned Tîrgu into Târgu, so that letter may be typed either way. Siliștea is never Săliștea.
    text = re.sub("[âîÂÎ]", "?", text)
    words = " ".join(_ABBREVIATIONS.get(word, word) for word in words_of(text))
    if swapped := _VILLAGE_LAST.fullmatch(words):
        words = swapped.expand(r"\2 \1\3")
    if not (parts := _PARTS.fullmatch(words)):
        return PlaceName("", None, None, False)
    if sector := _SECTOR.fullmatch(parts["name"]):
        return PlaceName(f"bucuresti{sector[1]}", None, parts["county"], False)
    name = _joined(parts["name"])
    uat = _joined(parts["uat"]) if parts["uat"] else name if parts["title"] else None
    return PlaceName(name, uat, parts["county"], bool(parts["village"]))


def _joined(words: str) -> str:
    """Also drops the letters that come and go: `Dealul` is `Dealu`, and `Brăiești` is `Brăești`."""
    return re.sub(r" |(?<=\S\Su)l\b|(?<=[ao])i(?=e)", "", words)


def skeleton(name: str) -> str:
    """What all spellings of a name have in common."""
    return re.sub(r"[aist?]", "?", name)


def is_spelling_of(written: str, name: str) -> bool:
    return skeleton(written) == skeleton(name) and all(
        a == b or "?" in a + b for a, b in zip(written, name, strict=True)
    )
