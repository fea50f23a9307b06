"""Searching a text whatever its accents, with the match's positions still those of the text."""

import re
from functools import lru_cache

from canovix_assets.normalize.names import fold


def search_unaccented(pattern: str, text: str) -> re.Match[str] | None:
    """Search in any letter case, and with or without accents."""
    return re.search(unaccented(pattern), unaccented(text), re.IGNORECASE)


@lru_cache(maxsize=4096)
def unaccented(text: str) -> str:
    """The text with each accented letter as one plain letter, so that its length stays the same."""
    letters = []
    for letter in text:
        plain = letter if letter.isascii() else fold(letter)
        letters.append(plain if len(plain) == 1 and letter.isalpha() else letter)
    return "".join(letters)
