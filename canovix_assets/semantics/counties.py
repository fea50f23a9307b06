"""From any spelling of a county to its plate code."""

import re
from collections.abc import Sequence

from canovix_assets.errors import ConfigError
from canovix_assets.semantics.spelling import the_one, with_lost_letters, words_of

_TITLES = {"judetul", "judet", "jud", "judetului", "municipiul", "municipiu", "mun", "county", "ro"}
_SECTOR = re.compile(r"(?:(?:b |buc |bucuresti )?(?:sec|sect|sector|sectorul)|bucuresti s) ?[1-6](?: bucuresti)?")
_SHORTEST_PREFIX = 3
_COUNTIES = 42


class Counties:
    def __init__(self, aliases: Sequence[Sequence[str]]) -> None:
        codes = [row[0] for row in aliases[:_COUNTIES]]
        if unknown := [row[0] for row in aliases if row[0] not in codes]:
            raise ConfigError(
                f"Each line of _counties.csv starts with a plate code, such as CJ, and {unknown[0]!r} is not one."
            )
        self._names = {" ".join(_untitled(alias)): row[0] for row in aliases for alias in row}
        self._exact = {name.replace(" ", ""): code for name, code in self._names.items()}

    def find(self, text: str) -> str | None:
        words = _untitled(text)
        letters = "".join(words)
        if letters in self._exact:
            return self._exact[letters]
        if _SECTOR.fullmatch(" ".join(words)):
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
