"""Gathering dated files into releases, where a corrected edition stands in for the one before it."""

import re
from collections.abc import Iterable, Sequence

from canovix_assets.sources.offer import Offer, OfferedFile, Release
from canovix_assets.sources.periods import undated_words
from canovix_assets.sources.wording import is_correction


def gather(dated: Iterable[tuple[str, OfferedFile]], skipped: Iterable[str] = ()) -> Offer:
    """Group files, given in the order that they were published, by their release keys."""
    by_key: dict[str, list[OfferedFile]] = {}
    for key, file in dated:
        by_key.setdefault(key, []).append(file)
    releases, notes = [], list(skipped)
    for key, files in sorted(by_key.items()):
        replaced = _replaced(files)
        notes += [f"{old.name}: replaced by the later edition {new.name}" for old, new in replaced.items()]
        kept = sorted((file for file in files if file not in replaced), key=lambda file: (file.name, file.url))
        releases.append(Release(key, tuple(kept)))
    return Offer(tuple(releases), tuple(notes))


def _replaced(files: Sequence[OfferedFile]) -> dict[OfferedFile, OfferedFile]:
    corrections = [file for file in files if is_correction(file.name) or is_correction(file.title)]
    replaced = {}
    for place, new in enumerate(corrections):
        for old in files:
            # Two corrections of one name are an edition in two formats, which the load tells apart itself.
            is_earlier = old not in corrections or (old in corrections[:place] and _stem(old) != _stem(new))
            if is_earlier and same_table(old, new):
                replaced[old] = new
    latest = {(file.name, file.title): file for file in files}
    return replaced | {old: new for old in files if (new := latest[old.name, old.title]) != old}


def _stem(file: OfferedFile) -> str:
    return file.name.rpartition(".")[0]


def same_table(one: OfferedFile, other: OfferedFile) -> bool:
    """Whether two files go by one name, periods and marks of correction aside."""
    titled_alike = bool(one.title and other.title) and _subject(one.title) == _subject(other.title)
    return titled_alike or _subject(one.name) == _subject(other.name)


def _subject(name: str) -> str:
    words = " ".join(undated_words(name))
    return "".join(re.sub(r"#( (la|in|data|de|din|pe)\b)*", "", words).split())
