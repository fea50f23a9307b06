"""What the lookups share: how a name is cut into words, and the rule that they never guess."""

import re
from collections.abc import Iterable
from typing import TypeVar

from canovix_assets.normalize.names import fold

Answer = TypeVar("Answer")

_WORD = re.compile(r"(?:[^\W_]|\?)+")


def words_of(text: str) -> list[str]:
    """The folded words, with each `?` that stands for a lost letter."""
    words = _WORD.findall(text.lower() if text.isascii() else fold(text))
    return ["judetul" if word in ("jude?", "jude?ul") else word for word in words if word.strip("?")]


def with_lost_letters(word: str) -> str:
    """A regular expression for the word. Only ă, â, î, ș and ț are ever lost."""
    return word.replace("?", "[aist]")


def the_one(candidates: Iterable[Answer]) -> Answer | None:
    distinct = set(candidates)
    return distinct.pop() if len(distinct) == 1 else None
