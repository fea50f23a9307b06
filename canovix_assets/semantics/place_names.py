"""How the names of Romanian places are written: with titles, abbreviations, and in two orthographies."""

import re
from typing import NamedTuple

from canovix_assets.semantics.spelling import with_lost_letters, words_of

_UAT = r"(?:municipiul|municipiu|mun|ora[s?]ul|ora[s?]|ors|or|comuna|com)"
_PARTS = re.compile(
    rf"(?:(?:localitatea|loc|primaria|uat) )?(?:(?P<title>{_UAT}|municipiului|orasului|comunei) )?(?P<village>sat )?"
    rf"(?P<name>.+?)(?: (?:{_UAT} )+(?P<uat>.+?))?(?: (?:judetul|judet|jud) (?P<county>.+))?"
)
_VILLAGE_LAST = re.compile(rf"({_UAT} .+?) (sat .+?)( (?:judetul|judet|jud) .+)?")
_SECTOR = re.compile(r"(?:bucure[s?]ti )?(?:sectorul|sectorului|sector|sect|sec) ?([1-6])(?: bucure[s?]ti)?")
_ABBREVIATIONS = {"tg": "targu", "rm": "ramnicu", "sf": "sfantu", "tr": "turnu", "vl": "valea", "g-ral": "general"}


class PlaceName(NamedTuple):
    """Folded, and without the spaces and hyphens that people put in different places."""

    name: str
    #: The commune or town that the text places it in. `Comuna Florești` is its own.
    uat: str | None
    county: str | None
    is_village: bool


def read_place_name(text: str) -> PlaceName:
    # Postal lists put the commune in brackets: `Lăzărești (Schitu Golești)`.
    words = " ".join(_ABBREVIATIONS.get(word, word) for word in words_of(re.sub(r"\((?=.*\w)", " com ", text)))
    if swapped := _VILLAGE_LAST.fullmatch(words):
        words = swapped.expand(r"\2 \1\3")
    if not (parts := _PARTS.fullmatch(words)):
        return PlaceName("", None, None, False)
    if sector := _SECTOR.fullmatch(parts["name"]):
        return PlaceName(f"bucurestisectorul{sector[1]}", None, parts["county"], False)
    name = parts["name"].replace(" ", "")
    uat = parts["uat"].replace(" ", "") if parts["uat"] else name if parts["title"] else None
    return PlaceName(name, uat, parts["county"], bool(parts["village"]))


def skeleton(name: str) -> str:
    """What all spellings of a name have in common."""
    return re.sub(r"[aist?]", "?", name)


def is_spelling_of(written: str, name: str) -> bool:
    """Alike but for lost letters and the reform of 1993, which turned Tîrgu into Târgu."""
    return bool(re.fullmatch(with_lost_letters(re.sub(r"(?<=.)[ai](?=.)", "[ai]", written)), name))
