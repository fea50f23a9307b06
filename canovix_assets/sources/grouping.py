"""Which of one publisher's packages are releases of the same dataset."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import Self

from rapidfuzz import fuzz

from canovix_assets.normalize.periods import Period, undated_words
from canovix_assets.sources.packages import Package

Subject = frozenset[str]

_FILLER = """
    a ai al ale aferent aferenta aferente an anul anului ani anii catre cu data de din in intre intervalul la lui luna
    lunii lunile pana pe pentru perioada privind saptamana si stadiu csv xls xlsx completare continuare
    situatie situatia lista listei publicat publicata valabila valabile
"""
_FILLERS = frozenset(_FILLER.split())
#: Words that come and go between releases. Unlike the fillers, they stay in a family's name.
_PADDING = """
    acestora aflate cadrul care cele celor cfm cnf conform cuprinzand date despre efectuate inregistrate nivel privire
    prin pt referinta referitoare romania sau situatii stadii statistice valabil
"""
#: The start of a range (`22 28.05.2023`), a two-digit year, and the number of a version.
_BESIDE_A_DATE = re.compile(r"(?:\b\d\d? )*#(?: (?:\d{1,2}|nr_\d+)\b)*")
_PART_OF_A_YEAR = re.compile(r"\b(?:primele )?(?:\d\d?|trei|sase|noua) luni\b")
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
#: Four letters are kept, so that initials such as POC and POCA stay apart.
_ENDING = re.compile(r"(?<=[a-z]{4})(?:uri|lor|l|[aeiu])+$")


def subject_words(text: str) -> list[str]:
    words = _BESIDE_A_DATE.sub(" ", " ".join(undated_words(text))).replace("_", " ").split()
    # Initials are written both ways: `I.S.C.` and `ISC`.
    joined = re.sub(r"\b[a-z](?: [a-z]\b)+", lambda initials: initials[0].replace(" ", ""), " ".join(words))
    return [word.lower() for word in joined.split() if word not in _FILLERS]


def _stem(word: str) -> str:
    return _NUMERALS.get(word) or _ENDING.sub("", word)


_PADDING_STEMS = frozenset(map(_stem, _PADDING.split()))


@lru_cache(maxsize=50_000)
def subject(text: str) -> Subject:
    """Alike for `Situația plăților, mai 2020` and `plati-situatie-2021`."""
    stems = frozenset(map(_stem, _PART_OF_A_YEAR.sub("", " ".join(subject_words(text))).split()))
    return stems - _PADDING_STEMS or stems


@lru_cache(maxsize=50_000)
def topic(title: str, publisher: str) -> Subject:
    """The subject, less the publisher's own name or initials, which titles carry only now and then."""
    about, name = subject(title), subject(publisher)
    return about - (name if name <= about else {_stem(_initials(publisher))}) or about


@lru_cache(maxsize=50_000)
def own_words(title: str, publisher: str) -> Subject:
    """What may only be naming the publisher: a word of its name, or initials, which shift as ministries are renamed."""
    initials, capitals = _initials(publisher), map(str.lower, re.findall(r"\b[A-Z]{2,8}\b", title))
    return subject(publisher) | {_stem(word) for word in capitals if _are_near(word, initials)}


def _initials(name: str) -> str:
    return "".join(word[0] for word in subject_words(name))


def _are_near(word: str, initials: str) -> bool:
    is_reshuffled = len(word) > 3 and word[:1] == initials[:1] and fuzz.ratio(sorted(word), sorted(initials)) >= 80
    return is_reshuffled or initials.startswith(word)


def differences(one: Subject, other: Subject) -> tuple[Subject, Subject]:
    """The words that only each has, not counting one that the other has mistyped or shortened."""
    pairs = [(left, right) for left in one - other for right in other - one if _is_respelt(left, right)]
    respelt = {word for pair in pairs for word in pair}
    return one - other - respelt, other - one - respelt


def _is_respelt(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    is_shortened = len(short) > 2 and len(long) > 5 and long.startswith(short)
    is_mistyped = len(long) > 4 and short[0] == long[0] and fuzz.ratio(short, long) > 82
    return (short + long).isalpha() and (is_shortened or is_mistyped)


#: The share of its words that a title must have in common with one that says more. A period is evidence too.
_ALIKE, _ALIKE_IF_UNDATED = 0.5, 0.7


@dataclass(frozen=True, eq=False)
class _Series:
    """Packages whose titles have one subject."""

    about: Subject
    packages: list[Package]

    @cached_property
    def periods(self) -> set[Period]:
        return {package.period for package in self.packages if package.period}

    @cached_property
    def names(self) -> set[Subject]:
        return {subject(package.name) for package in self.packages if describes(package.name, package)}

    def adds(self, other: Self) -> Subject:
        """Its words that the other lacks, but for those that only name the publisher."""
        first = self.packages[0]
        return differences(self.about, other.about)[0] - own_words(first.title, first.publisher or "")

    def likeness(self, other: Self) -> float:
        shared = len(self.about - differences(self.about, other.about)[0])
        return shared / (shared + len(self.adds(other)) + len(other.adds(self)))

    def contrasts_with(self, other: Self) -> bool:
        """Each has a word in place of the other's, as Bulgaria for Ungaria."""
        return bool(self.adds(other) and other.adds(self)) and not self.names & other.names


def kin_groups(packages: Iterable[Package]) -> list[list[Package]]:
    """Series that are worded alike join, the most alike first."""
    kin: dict[_Series, tuple[_Series, ...]] = {series: (series,) for series in _by_subject(packages)}
    vague = {series for series in kin if _is_vague(series, kin)}
    rewordings = (pair for pair in combinations(kin, 2) if _is_rewording(*pair, vague))
    for one, other in sorted(rewordings, key=lambda pair: -pair[0].likeness(pair[1])):
        if kin[one] != kin[other] and _may_join(kin[one], kin[other]):
            kin |= dict.fromkeys(joined := kin[one] + kin[other], joined)
    return [[package for series in group for package in series.packages] for group in dict.fromkeys(kin.values())]


def describes(name: str, package: Package) -> bool:
    """A name may be shorter than the title. One that brings in other words is about something else."""
    named, titled = subject(name), subject(package.title)
    return bool(named & titled) and not all(differences(named, titled))


def _by_subject(packages: Iterable[Package]) -> list[_Series]:
    found: dict[Subject, list[Package]] = {}
    for package in packages:
        about = topic(package.title, package.publisher or "") or subject(package.name) or frozenset([package.name])
        found.setdefault(about, []).append(package)
    return [_Series(*entry) for entry in found.items()]


def _is_vague(series: _Series, others: Iterable[_Series]) -> bool:
    """Whether its title could be short for either of two datasets."""
    fuller = [other for other in others if series.about < other.about and series.likeness(other) >= _ALIKE]
    continued = [other for other in fuller if not _are_side_by_side([series], [other])]
    return any(_are_side_by_side([one], [other]) for one, other in combinations(continued, 2))


def _is_rewording(one: _Series, other: _Series, vague: set[_Series]) -> bool:
    is_near = 2 * len(one.about & other.about) >= min(len(one.about), len(other.about))
    if not is_near or not (one.periods or other.periods) or one.contrasts_with(other):
        return False
    if one.names & other.names:
        return True
    longer, shorter = (one, other) if one.adds(other) else (other, one)
    added = longer.adds(shorter)
    # What an undated title adds makes it a companion, such as a legend. An added number or code makes another dataset.
    if added and (shorter in vague or not longer.periods or not all(w.isalpha() and len(w) > 3 for w in added)):
        return False
    return one.likeness(other) > (_ALIKE if shorter.periods else _ALIKE_IF_UNDATED)


def _may_join(group: Sequence[_Series], other: Sequence[_Series]) -> bool:
    """A title that lies between two datasets must not bridge them."""
    is_bridged = any(one.contrasts_with(rival) for one, rival in product(_longest(group), _longest(other)))
    return not is_bridged and not _are_side_by_side(group, other)


def _longest(group: Sequence[_Series]) -> list[_Series]:
    most = max(len(series.packages) for series in group)
    return [series for series in group if len(series.packages) == most]


def _are_side_by_side(*groups: Sequence[_Series]) -> bool:
    """A retitled series fills the gaps of the old one. Two titles for the same periods are two datasets."""
    fewer, more = sorted(({period for series in group for period in series.periods} for group in groups), key=len)
    return 5 * len(fewer & more) > len(fewer)


def are_titled_alike(one: Package, other: Package) -> bool:
    """Whether two titles differ only by period, word order, grammar, typos or the publisher's own name."""
    return not any(differences(topic(one.title, one.publisher or ""), topic(other.title, other.publisher or "")))
