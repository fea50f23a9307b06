"""Which offered files the publisher has uploaded again, in the same package or in a later one."""

import re
from collections.abc import Sequence
from functools import lru_cache

from canovix_assets.normalize.periods import undated_words
from canovix_assets.sources.offer import OfferedFile


def replaced_files(files: Sequence[OfferedFile]) -> dict[OfferedFile, OfferedFile]:
    """Each resource that was uploaded again under the same name and title, with its latest upload.

    Whether any other file is an edition of another is for the load to say, by their rows.
    """
    latest = {(file.name, file.title): file for file in files}
    return {old: new for old in files if (new := latest[old.name, old.title]) != old}


def editions_of(file: OfferedFile, others: Sequence[OfferedFile]) -> list[OfferedFile]:
    """The others that go by this file's name or title, periods and marks of correction aside."""
    named = [other for other in others if _subject(other.name) == _subject(file.name)]
    titled = [other for other in others if file.title and _subject(other.title) == _subject(file.title)]
    return [other for other in named if other in titled] or named or titled


@lru_cache(maxsize=50_000)
def _subject(name: str) -> str:
    words = " ".join(undated_words(name))
    return "".join(re.sub(r"#( (la|in|data|de|din|pe)\b)*", "", words).split())
