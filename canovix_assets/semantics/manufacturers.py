"""One name for each vehicle maker."""

from collections.abc import Sequence

from canovix_assets.semantics.spelling import words_of

_COMPANY_WORDS = {"ag", "co", "company", "corp", "corporation", "gmbh", "inc", "kg", "ltd", "sa", "sc", "spa", "srl"}


class Manufacturers:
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
