"""From any spelling of a county, a locality or a vehicle maker to its one code or name.

A lookup answers only when exactly one candidate fits. It never corrects a misspelling.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import pyarrow as pa

from canovix_assets.errors import ConfigError, Refused
from canovix_assets.normalize.names import fold
from canovix_assets.problems import ProblemKind
from canovix_assets.semantics.lookups import SIRUTA_DATASET
from canovix_assets.semantics.values import REMEMBERED, as_text, each

NO_LOCALITIES = ProblemKind(
    "no_localities",
    "`canonical: locality` looks places up in the dataset {dataset!r}, which is not loaded. "
    "Run `canovix ingest {dataset}` first. `clean` reads no dataset, so use a config.",
)
LOCALITIES_LACK_COLUMN = ProblemKind(
    "localities_lack_column",
    "`canonical: locality` needs the column {name!r} of the dataset {dataset!r}. "
    "Declare it as the shipped {dataset}.yaml does, and load that dataset again.",
)

Answer = TypeVar("Answer")

_WORD = re.compile(r"(?:[^\W_]|\?)+")
_TITLES = {"judetul", "judet", "jud", "judetului", "municipiul", "municipiu", "mun", "county", "ro"}
_SECTOR_AS_COUNTY = re.compile(
    r"(?:(?:b |buc |bucuresti )?(?:sec|sect|sector|sectorul)|bucuresti s) ?[1-6](?: bucuresti)?"
)
_SHORTEST_PREFIX = 3
_COUNTIES = 42
_UAT = r"(?:municipiul|municipiu|mun|ora[s?]ul|ora[s?]|ors|or|comuna|com)"
_PARTS = re.compile(
    rf"(?:(?:localitatea|loc|primaria|uat) )?(?:(?P<title>{_UAT}|municipiului|orasului|comunei) )?(?P<village>sat )?"
    rf"(?P<name>.+?)(?: (?:{_UAT} )+(?P<uat>.+?))?(?: (?:judetul|judet|jud) (?P<county>.+))?"
)
_VILLAGE_LAST = re.compile(rf"({_UAT} .+?) (sat .+?)( (?:judetul|judet|jud) .+)?")
_SECTOR = re.compile(r"(?:bucure[s?]ti )?(?:sectorul|sectorului|sector|sect|sec) ?([1-6])(?: bucure[s?]ti)?")
_ABBREVIATIONS = {"tg": "t?rgu", "rm": "r?mnicu", "sf": "sf?ntu", "tr": "turnu", "vl": "valea"}
_COLUMNS = ("siruta", "name", "parent_siruta", "level")
_COUNTY, _UAT, _LOCALITY = "123"
_COMPANY_WORDS = {"ag", "co", "company", "corp", "corporation", "gmbh", "inc", "kg", "ltd", "sa", "sc", "spa", "srl"}


def words_of(text: str) -> list[str]:
    """The folded words, with each `?` that stands for a lost letter."""
    words = _WORD.findall(text.lower() if text.isascii() else fold(text))
    return ["judetul" if word in ("jude?", "jude?ul") else word for word in words if word.strip("?")]


def with_lost_letters(word: str) -> str:
    """A regular expression for the word. Only ă, â, î, ș and ț are ever lost."""
    return word.replace("?", "[aist]")


def the_one(candidates: Iterable[Answer]) -> Answer | None:
    """The candidate, if all are the same one. Otherwise None."""
    distinct = set(candidates)
    return distinct.pop() if len(distinct) == 1 else None


class Counties:
    """Finds a county's plate code from its name, however that is written."""

    def __init__(self, aliases: Sequence[Sequence[str]]) -> None:
        codes = [row[0] for row in aliases[:_COUNTIES]]
        if unknown := [row[0] for row in aliases if row[0] not in codes]:
            raise ConfigError(
                f"Each line of _counties.csv starts with a plate code, such as CJ, and {unknown[0]!r} is not one."
            )
        self._names = {" ".join(_untitled(alias)): row[0] for row in aliases for alias in row}
        self._exact = {name.replace(" ", ""): code for name, code in self._names.items()}

    def find(self, text: str) -> str | None:
        """The plate code, or None unless exactly one county fits."""
        words = _untitled(text)
        letters = "".join(words)
        if letters in self._exact:
            return self._exact[letters]
        if _SECTOR_AS_COUNTY.fullmatch(" ".join(words)):
            return "B"
        if len(letters.replace("?", "")) < _SHORTEST_PREFIX or not letters.replace("?", "").isalpha():
            return None
        if words[0] == "m" and self.find(" ".join(words[1:])) == "B":
            return "B"
        # Each word may be cut short: `SATU M.`, `B-NASAUD`.
        pattern = re.compile("(?:[a-z]* )?".join(map(with_lost_letters, words)))
        return the_one(code for name, code in self._names.items() if pattern.match(name))


def _untitled(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in _TITLES]


class PlaceName(NamedTuple):
    """Folded, without spaces or hyphens, and with `?` for a letter that is lost or has two spellings."""

    name: str
    #: The commune or town that the text places it in. `Comuna Florești` is its own.
    uat: str | None
    county: str | None
    is_village: bool


def read_place_name(text: str) -> PlaceName:
    """Split a text such as `Sat Lăzărești, com. Schitu Golești` into its parts."""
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
    """Whether the two names differ only in letters that one of them has lost."""
    return skeleton(written) == skeleton(name) and all(
        a == b or "?" in a + b for a, b in zip(written, name, strict=True)
    )


class Place(NamedTuple):
    """A commune or town (a UAT), or a locality inside one."""

    code: str
    name: str
    county: str | None
    is_uat: bool
    #: The commune or town that it lies in, or is.
    uat_code: str
    uat_name: str


class Localities:
    """Finds a place's SIRUTA code from its name and the area that it lies in."""

    def __init__(self, siruta: pa.Table | None, counties: Counties, level: str) -> None:
        self._wants_uat = level == "uat"
        self._county = lru_cache(REMEMBERED)(counties.find)
        self._code = lru_cache(REMEMBERED)(self._find)
        self._uats: set[str] = set()
        self._places: dict[str, list[Place]] = defaultdict(list)
        for place in self._read(_checked(siruta)):
            self._places[skeleton(place.name)].append(place)
            if place.is_uat:
                self._uats.add(place.code)

    def codes(self, names: pa.Array, within: pa.Array | None) -> pa.Array:
        """Each name's code. `within` holds counties in any spelling, or the codes of communes and towns."""
        if within is None:
            return each(lambda name: self._code(name, None), as_text(names))
        areas = [area if area in self._uats else area and self._county(area) for area in as_text(within).to_pylist()]
        pairs = zip(as_text(names).to_pylist(), areas, strict=True)
        return pa.array([self._code(name, area) if name and area else None for name, area in pairs], pa.string())

    def _read(self, siruta: pa.Table) -> Iterator[Place]:
        """The places of the SIRUTA table, each with its county and its commune or town."""
        rows = list(zip(*(as_text(siruta[name].combine_chunks()).to_pylist() for name in _COLUMNS), strict=True))
        counties = {code: self._county(name) for code, name, _, level in rows if name and level == _COUNTY}
        uats = {}
        for code, name, parent, level in rows:
            if name and level == _UAT:
                own = read_place_name(name).name
                uats[code] = Place(code, own, counties.get(parent), True, code, own)
        yield from uats.values()
        for code, name, parent, level in rows:
            if name and level == _LOCALITY and parent in uats:
                place = uats[parent]._replace(code=code, name=read_place_name(name).name, is_uat=False)
                # Bucharest's sectors have town halls of their own, and the city has no other parts.
                if place.county == "B":
                    yield place._replace(is_uat=True, uat_code=code)
                yield place
        yield from (uat._replace(is_uat=False) for uat in uats.values() if uat.county == "B")

    def _find(self, text: str, area: str | None) -> str | None:
        wanted = read_place_name(text)
        alike = [
            place for place in self._places.get(skeleton(wanted.name), ()) if is_spelling_of(wanted.name, place.name)
        ]
        if area:
            alike = [place for place in alike if area in (place.county, place.uat_code)]
        if wanted.county:
            alike = [place for place in alike if place.county == self._county(wanted.county)]
        if wanted.uat:
            alike = [place for place in alike if is_spelling_of(wanted.uat, place.uat_name)]
        for is_uat in self._levels(wanted):
            if fits := [place for place in alike if place.is_uat == is_uat]:
                return the_one(place.uat_code if self._wants_uat else place.code for place in fits)
        return None

    def _levels(self, wanted: PlaceName) -> tuple[bool, ...]:
        """Whether to look among communes and towns (True) or villages (False), in order."""
        if not self._wants_uat or wanted.is_village:
            return (False,)
        return (True,) if wanted.uat == wanted.name else (True, False)


def _checked(siruta: pa.Table | None) -> pa.Table:
    if siruta is None:
        raise Refused(NO_LOCALITIES(dataset=SIRUTA_DATASET))
    if missing := [name for name in _COLUMNS if name not in siruta.column_names]:
        raise Refused(LOCALITIES_LACK_COLUMN(name=missing[0], dataset=SIRUTA_DATASET))
    return siruta


class Manufacturers:
    """Finds a vehicle maker's one name from any of its spellings."""

    def __init__(self, aliases: Sequence[Sequence[str]]) -> None:
        self._names: dict[str, str] = {}
        for row in aliases:
            # A line for `Dacia` adds to DACIA, and does not found a second maker.
            known = self._names.get(_key(row[0]), "")
            name = known if _key(known) == _key(row[0]) else row[0]
            self._names |= {_key(alias): name for alias in row}

    def find(self, text: str) -> str | None:
        return self._names.get(_key(text))


def _key(name: str) -> str:
    """`Mercedes - Benz A.G.` is `mercedesbenz`."""
    words = words_of(name.replace(".", ""))
    return "".join([word for word in words if word not in _COMPANY_WORDS] or words)
