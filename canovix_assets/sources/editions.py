"""Telling by their names which files of a release are later editions of others."""

import re
from collections.abc import Sequence
from functools import lru_cache

from canovix_assets.config.dataset import Dataset
from canovix_assets.normalize.periods import is_correction, undated_words, version
from canovix_assets.sources.offer import OfferedFile


def replaced_files(dataset: Dataset, files: Sequence[OfferedFile]) -> dict[OfferedFile, OfferedFile]:
    """Each file of a release that a later edition replaces, with that edition."""
    return {old: new for old, new in _replaced(files).items() if not _are_parts(dataset, old, new)}


def _replaced(files: Sequence[OfferedFile]) -> dict[OfferedFile, OfferedFile]:
    corrections = [file for file in files if is_correction(file.name) or is_correction(file.title)]
    corrections.sort(key=lambda file: version(f"{file.title} {file.name}"))
    originals = [file for file in files if file not in corrections] if corrections else []
    replaced: dict[OfferedFile, OfferedFile] = {}
    for place, new in enumerate(corrections):
        # Two corrections of one name are an edition in two formats, which the load tells apart itself.
        earlier = originals + [old for old in corrections[:place] if _stem(old) != _stem(new)]
        replaced |= dict.fromkeys(editions_of(new, earlier), new)
    latest = {(file.name, file.title): file for file in files}
    return replaced | {old: new for old in files if (new := latest[old.name, old.title]) != old}


def _are_parts(dataset: Dataset, one: OfferedFile, other: OfferedFile) -> bool:
    """`v6` and `v8` are no editions where the config reads them into a column."""
    tokens = [column.token for column in dataset.columns if column.token]
    is_read = any(re.findall(token, one.name) != re.findall(token, other.name) for token in tokens)
    return is_read and bool(version(one.name) and version(other.name))


def _stem(file: OfferedFile) -> str:
    return file.name.rpartition(".")[0]


def editions_of(file: OfferedFile, others: Sequence[OfferedFile]) -> list[OfferedFile]:
    """The others that go by this file's name or title, periods and marks of correction aside."""
    named = [other for other in others if _subject(other.name) == _subject(file.name)]
    titled = [other for other in others if file.title and _subject(other.title) == _subject(file.title)]
    return [other for other in named if other in titled] or named or titled


@lru_cache(maxsize=50_000)
def _subject(name: str) -> str:
    words = " ".join(undated_words(name))
    return "".join(re.sub(r"#( (la|in|data|de|din|pe)\b)*", "", words).split())
