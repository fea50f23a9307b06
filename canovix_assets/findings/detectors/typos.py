"""Rare values that are a slip or two away from a common one."""

import re
from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize.buffers import Flags

_COMMON_ROWS = 10
_MAX_COMMON = 1_000
_MAX_RARE = 20_000
#: The common value must be this many times as frequent as its typo.
_RATIO = 10
_WORD = re.compile(r"[^\W\d_]+")


def find(column: Column) -> Iterator[Pattern]:
    if not (column.is_grouped and column.is_text):
        return
    by_count = np.argsort(-column.counts, kind="stable")
    common = by_count[: min(_MAX_COMMON, np.count_nonzero(column.counts >= _COMMON_ROWS))]
    # Only a closed vocabulary makes a new word suspect.
    if column.counts[common].sum() < 0.85 * column.filled:
        return
    rare = by_count[column.counts[by_count] * _RATIO <= column.counts.max()][:_MAX_RARE]
    words, shortest = column.texts(common), 3 if column.counts[common[:5]].sum() >= 0.95 * column.filled else 5
    is_near = _near(column.texts(rare), words, shortest)
    is_typo = (is_near & (column.counts[rare, None] * _RATIO <= column.counts[common])).any(axis=1)
    # Where the common values resemble one another, a resemblance says nothing.
    settled = column.texts(np.setdiff1d(common, rare[is_typo]))
    if _near(settled, settled, shortest).any(axis=1).mean() <= 0.1:
        description = "Rare values are a letter or two away from a value that is at least ten times as common."
        yield of_values(column, ErrorType.CONSISTENCY, description, np.isin(np.arange(len(by_count)), rare[is_typo]))


def _near(rare: list[str], common: list[str], shortest: int) -> Flags:
    allowed = np.array([min(1 + len(word) // 9, 6) if len(word) >= shortest else 0 for word in common])
    distances = cdist(rare, common, scorer=OSA.distance, score_cutoff=6, dtype=np.uint8)
    is_near: Flags = (distances > 0) & (distances <= allowed)
    for one, other in zip(*np.nonzero(is_near), strict=True):
        is_near[one, other] = _is_slip(rare[one], common[other])
    return is_near


def _is_slip(rare: str, common: str) -> bool:
    """A different number, initial or prefix makes a different thing: `Sector 2`, `clasa B`, `nemodernizat`."""
    if re.findall(r"\d+", rare) != re.findall(r"\d+", common) or rare.endswith(common) or common.endswith(rare):
        return False
    words, usual = _WORD.findall(rare), _WORD.findall(common)
    if len(words) != len(usual):
        return True
    changed = [(one, other) for one, other in zip(words, usual, strict=True) if one != other]
    return all(
        len(other) >= min(4, len(common)) and OSA.distance(one, other) <= (len(other) + 1) // 3
        for one, other in changed
    )
