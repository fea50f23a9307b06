"""Regular expressions that take a name in this release and in those to come."""

import re
from collections.abc import Iterable

from canovix_assets.normalize.periods import is_correction, month_number, unaccented
from canovix_assets.sources.grouping import subject_words
from canovix_assets.sources.offer import OfferedFile

_DATE = r"(?:[\W_\d]|[a-z]{1,7}[ab]rie|martie|aprilie|mai|iu[nl]ie|august)+"


def name_pattern(name: str) -> str:
    """`plati-mai-2020` gives a pattern that also takes `plati-iunie2021`."""
    kept = set(subject_words(name))
    pieces = [_piece(token, kept) for token in re.findall(r"[a-z]+|\d+|[^a-z\d]+", unaccented(name).lower())]
    pattern = "".join(pieces)
    for gap in ("-", "_", r"[\W_]*"):
        pattern = pattern.replace(gap + _DATE, _DATE).replace(_DATE + gap, _DATE)
    return re.sub(f"(?:{re.escape(_DATE)})+", lambda _: _DATE, pattern)


def _piece(token: str, kept: set[str]) -> str:
    if token in kept or token in ("-", "_"):
        return token
    if not token.isalnum():
        return r"[\W_]*"
    if re.fullmatch(_DATE, token):
        return _DATE
    if month_number(token):
        return "[a-z]{3,10}"
    if is_correction(token):
        return f"(?:{token})?"
    return "(?:iv|i+)" if token in ("i", "ii", "iii", "iv") else token


def any_of(patterns: Iterable[str]) -> str:
    return rf"^(?:{'|'.join(dict.fromkeys(patterns))})(?:[\W_]*actualizat[ae]?)?"


def resource_pattern(file: OfferedFile) -> str:
    """A `source.resource` for this file's table, by the resource's title or its file's name."""
    names = [re.sub(r"\.[A-Za-z]{2,4}$", "", name) for name in (file.title, file.name) if name]
    return rf"(?i){any_of(map(name_pattern, names))}(?:\.\w+)?$"
