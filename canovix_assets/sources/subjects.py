"""What a package is about, once its period and its grammar are taken away."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from canovix_assets.sources.periods import undated_words

_FILLER = """
    a ai al ale aferent aferenta aferente an anul anului ani anii catre cu data de din in intre intervalul la lui luna
    lunii lunile pana pe pentru perioada privind saptamana si stadiu csv xls xlsx completare continuare
    situatie situatia lista listei publicat publicata valabila valabile
"""
_FILLERS = frozenset(_FILLER.split())
#: The start of a range (`22 28.05.2023`), a two-digit year, and the number of a version.
_BESIDE_A_DATE = re.compile(r"(?:\b\d\d? )*#(?: (?:\d{1,2}|nr_\d+)\b)*")
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_ENDING = re.compile(r"(?<=[a-z]{4})(?:urilor|urile|ului|ilor|elor|uri|ile|ele|ul|ua|u|[aei]{1,2})$")


def subject_words(text: str) -> list[str]:
    words = _BESIDE_A_DATE.sub(" ", " ".join(undated_words(text))).replace("_", " ").split()
    # Initials are written both ways: `I.S.C.` and `ISC`.
    joined = re.sub(r"\b[a-z](?: [a-z]\b)+", lambda initials: initials[0].replace(" ", ""), " ".join(words))
    return [word.lower() for word in joined.split() if word not in _FILLERS]


@lru_cache(maxsize=50_000)
def subject(text: str) -> frozenset[str]:
    """Alike for `Situația plăților, mai 2020` and `plati-situatie-2021`."""
    return frozenset(_NUMERALS.get(word) or _ENDING.sub("", word) for word in subject_words(text))


@lru_cache(maxsize=50_000)
def topic(title: str, publisher: str) -> frozenset[str]:
    """The subject, less the publisher's own name or initials, which titles carry only now and then."""
    about, name = subject(title), subject(publisher)
    initials = "".join(word[0] for word in subject_words(publisher))
    return about - (name if name <= about else {initials}) or about


def is_reworded(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether one subject only adds a few plain words to the other. A number or a code makes another dataset."""
    added = one ^ other
    is_plain = all(word.isalpha() and len(word) > 3 for word in added)
    return is_plain and (one < other or other < one) and 3 * len(added) <= len(one & other)


def is_respelt(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether two subjects differ only by a mistyped or shortened word."""
    if len(one - other) != 1 or len(other - one) != 1:
        return False
    short, long = sorted(one ^ other, key=len)
    if not (short + long).isalpha() or len(long) < 6:
        return False
    return (len(short) > 2 and long.startswith(short)) or SequenceMatcher(None, short, long).ratio() > 0.85
