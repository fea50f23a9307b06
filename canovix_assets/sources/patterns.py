"""Regular expressions that take a name in this release and in those to come."""

import re
from collections.abc import Iterable

from canovix_assets.normalize.periods import is_correction, month_number, unaccented
from canovix_assets.sources.grouping import subject_words

_DATE = r"(?:[\W_\d]|[a-z]{1,7}[ab]rie|martie|aprilie|mai|iu[nl]ie|august)+"


def name_pattern(name: str) -> str:
    """`plati-mai-2020` gives a pattern that also takes `plati-iunie2021`."""
    kept = set(subject_words(name))
    pieces = [_token_pattern(token, kept) for token in re.findall(r"[a-z]+|\d+|[^a-z\d]+", unaccented(name).lower())]
    pattern = "".join(pieces)
    for gap in ("-", "_", r"[\W_]*"):
        pattern = pattern.replace(gap + _DATE, _DATE).replace(_DATE + gap, _DATE)
    return re.sub(f"(?:{re.escape(_DATE)})+", lambda _: _DATE, pattern)


def _token_pattern(token: str, kept: set[str]) -> str:
    """What one word, number or gap of a name may be in another release. The words in `kept` stay as they are."""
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
    """A pattern for a name that starts as any of these does, with or without a mark of correction."""
    return rf"^(?:{'|'.join(dict.fromkeys(patterns))})(?:[\W_]*actualizat[ae]?)?"


def resource_pattern(*names: str) -> str:
    """A `source.resource` that takes a file by any of these names or titles, in this release and in others."""
    stems = [re.sub(r"\.[A-Za-z]{2,5}$", "", name) for name in names if name]
    return rf"(?i){any_of(map(name_pattern, stems))}(?:\.\w+)?$"
