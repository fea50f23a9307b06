"""What a package is about, once its period and its grammar are taken away."""

import re
from functools import lru_cache

from rapidfuzz import fuzz

from canovix_assets.sources.periods import undated_words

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
