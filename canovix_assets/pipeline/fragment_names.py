"""What the name of a file, member or sheet says of its rows: their period, their place, and which edition they are.

A name is only ever a hint. `copies` leaves nothing out until the rows agree with it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache

from canovix_assets.lazy import lazy
from canovix_assets.normalize.periods import (
    Period,
    is_correction,
    nested_period,
    path_period,
    plain_words,
    undated_words,
    version,
)
from canovix_assets.semantics.lookups import county_names

#: Lends a year to names such as `Martie` and `Trim. II`, so that they can be told from each other.
_ANY_YEAR = Period(date(2000, 1, 1), date(2000, 12, 31))
#: The municipalities that are not named as their counties are.
_TOWNS = (
    "adjud, aiud, alba iulia, alexandria, baia mare, bailesti, barlad, beius, bistrita, blaj, brad, calafat, campina, "
    "campia turzii, campulung, caracal, caransebes, carei, codlea, craiova, curtea de arges, dej, deva, dorohoi, "
    "dragasani, drobeta, fagaras, falticeni, fetesti, focsani, gheorgheni, gherla, husi, lugoj, lupeni, mangalia, "
    "marghita, medgidia, medias, miercurea ciuc, moinesti, moreni, motru, napoca, odorheiu, oltenita, onesti, oradea, "
    "orastie, orsova, pascani, petrosani, piatra neamt, pitesti, ploiesti, radauti, ramnicu sarat, ramnicu valcea, "
    "reghin, resita, roman, rosiori, sacele, salonta, sebes, sfantu gheorghe, sighetu, sighisoara, slatina, slobozia, "
    "targoviste, targu jiu, targu mures, targu secuiesc, tarnaveni, tecuci, timisoara, toplita, turda, "
    "turnu magurele, urziceni, vatra dornei, vulcan, zalau"
)
#: Ways to split a population. Two names with different values of one split cover different things.
_SPLITS = {
    "place": r"\b(?:nord|sud|est|vest|centru|sector(?:ul)? ?[1-6])\b"
    r"|\b(?:jud|judetul|raionul|regiunea|municipiul|orasul|comuna) \w+",
    "town": rf"\b(?:{'|'.join(_TOWNS.split(', '))})\b",
    "sex": r"\b(?:masculin|feminin|barbati|femei|baieti|fete)\b",
    "residence": r"\b(?:urban|rural)\b",
}
#: Numbers after these words count tables or downloads, not the parts of one table.
_GENERIC_WORDS = r"(?:sheet|foaie|foaia|list|munka|tab|tabel|tabelul|table|anexa|data|date|export|fisier|file|v)"
_SUMMARY_WORDS = r"\b(?:total\w*|centraliz\w*|sumar|sinteza|cumulat|national|tara|romania|summary)\b"


@dataclass(frozen=True)
class Name:
    """A fragment's names. Each thing that they say is read when it is first asked for, and most never are."""

    #: Its file and member.
    path: str
    sheet: str | None = None
    #: Its file's title on the portal.
    title: str | None = None
    #: The value of each column that the config reads from names or captions.
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @lazy
    def _steps(self) -> list[str]:
        return [*self.path.split("/"), *([self.sheet] if self.sheet else [])]

    @lazy
    def _words(self) -> str:
        return " ".join(plain_words(step) for step in self._steps)

    @lazy
    def period(self) -> Period | None:
        period = path_period(self.path) or nested_period([self.title or ""])
        telling = [step for step in self._steps if not _is_only_a_number(step)]
        return nested_period(telling[-1:], period or _ANY_YEAR) or period

    @lazy
    def scope(self) -> Mapping[str, tuple[str, ...]]:
        """The county, place, sex or residence that it names."""
        return _scope(self._steps)

    @lazy
    def is_correction(self) -> bool:
        """Whether it has a word such as `rectificat`."""
        marked = [text for text in [*self._steps, self.title] if text and is_correction(text)]
        return any(is_correction(re.sub(r"(?i)(?<![a-z])v\d+", "", text)) for text in marked)

    @lazy
    def version(self) -> int:
        """2 for `v2`, and 0 for none."""
        return max(version(text) for text in [*self._steps, self.title or ""])

    @property
    def is_summary(self) -> bool:
        return re.search(_SUMMARY_WORDS, plain_words(self._steps[-1])) is not None

    @lazy
    def _subjects(self) -> frozenset[str]:
        """Its path and its title, without periods and marks of correction."""
        subjects = {"/".join(_subject(step) for step in self.path.split("/"))}
        if self.title and "/" not in self.path and _subject(self.title):
            subjects.add(_subject(self.title))
        return frozenset(subjects)

    @lazy
    def _numbered_as(self) -> str | None:
        """For `sectia_12`, `sectia #`. None if it cannot be one of a numbered set of parts."""
        # A browser numbers a second download of one file: `somaj (1).csv`, `somaj (2).csv`.
        if any(re.search(r"\(\d\)(\.\w+)?$", step) for step in self._steps):
            return None
        # The number after a generic word is kept, so it must be the same in both.
        return re.sub(rf"\b({_GENERIC_WORDS} ?\d+)|\d+", lambda found: found[1] or "#", self._words)

    def covers_other_things_than(self, other: "Name") -> bool:
        """Whether the two are named for different periods, places or groups."""
        own, others = self.period, other.period
        are_apart_in_time = own and others and (own.last < others.first or others.last < own.first)
        return bool(are_apart_in_time) or self.covers_another_group_than(other)

    def covers_another_group_than(self, other: "Name") -> bool:
        """Whether more than a period tells them apart: a place, a sex, or a column that the config reads."""
        if any(value != other.scope.get(split, value) for split, value in self.scope.items()):
            return True
        # A token may read the very word that marks a correction.
        is_corrected = self.is_correction != other.is_correction and self.is_namesake_of(other)
        return self.columns != other.columns and not is_corrected

    def is_numbered_beside(self, other: "Name") -> bool:
        """Whether the two differ only in a number, as `sectia_1` and `sectia_2` do."""
        return bool(self._numbered_as) and self._numbered_as == other._numbered_as and self._words != other._words

    def is_namesake_of(self, other: "Name") -> bool:
        """Whether the two have one name, but for periods and marks of correction."""
        if self.path == other.path:
            return _subject(self.sheet or "") == _subject(other.sheet or "")
        return not self._subjects.isdisjoint(other._subjects)

    def is_later_than(self, other: "Name") -> bool:
        """Whether it is marked as a later edition than the other is."""
        return self.edition > other.edition

    @property
    def edition(self) -> tuple[int, bool]:
        return max(self.version, 1), self.is_correction


def names_a_place_or_period(sheet: str) -> bool:
    """Whether a sheet's name says something of its rows that is worth a column."""
    return bool(_scope([sheet]) or (not _is_only_a_number(sheet) and nested_period([sheet], _ANY_YEAR)))


def caption_subject(caption: str | None) -> str:
    """What a caption says besides its place, its period and its numbers."""
    words = " ".join(undated_words(caption or ""))
    for pattern in (_county_pattern(), *_SPLITS.values(), r"continu\w*|\bpag\w*|[^a-z]"):
        words = re.sub(pattern, "", words)
    return words


def _is_only_a_number(name: str) -> bool:
    """`3` and `S2` could be a month and a half-year, but more often just count sheets."""
    return re.fullmatch(r"[sh]? ?\d\d?", plain_words(name)) is not None


def _scope(steps: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The innermost value of each split. A county's plate code counts only as a whole name: `AB`, `CJ.csv`."""
    scope = {}
    for step in steps:
        words = plain_words(step)
        for split, pattern in _SPLITS.items():
            if found := re.findall(pattern, words):
                scope[split] = tuple(found)
        counties = [_counties()[name] for name in re.findall(_county_pattern(), words)]
        if len(words) == 2 and words.upper() in _counties().values():
            counties = [words.upper()]
        if counties:
            scope["county"] = tuple(counties)
    return scope


@cache
def _counties() -> dict[str, str]:
    return {plain_words(name): code for code, name in county_names().items()}


@cache
def _county_pattern() -> str:
    return rf"\b(?:{'|'.join(_counties())})\b"


def _subject(name: str) -> str:
    words = " ".join(undated_words(name))
    return re.sub(r"#( (la|in|data|de|din|pe)\b)*| ", "", words)
