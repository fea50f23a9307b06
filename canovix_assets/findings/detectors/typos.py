"""Rare values that are a slip or two away from a common one."""

import re
from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.findings.table import Table
from canovix_assets.normalize.buffers import Flags

_COMMON_ROWS = 10
_MOST_COMMON = 1_000
_MOST_RARE = 10_000
#: The common value must be this many times as frequent as its typo.
_RATIO = 10
_WORD = re.compile(r"[^\W\d_]+")
_NUMBERS_AND_SIGNS = re.compile(r"\d+|[+<>%]")


def find(table: Table) -> Iterator[Pattern]:
    for sample in table.samples:
        if sample.is_grouped and sample.is_text:
            yield from _typos(table.whole(sample))


def _typos(column: Column) -> Iterator[Pattern]:
    counts = column.counts
    by_count = np.argsort(-counts, kind="stable")[:-1]
    common = by_count[: min(_MOST_COMMON, np.count_nonzero(counts >= _COMMON_ROWS))]
    rare = by_count[counts[by_count] * _RATIO <= counts.max()][-_MOST_RARE:]
    # Only a closed vocabulary makes a new word suspect, and the smaller it is, the more so.
    if counts[common].sum() < 0.85 * column.filled or not len(rare):
        return
    is_tiny = bool(counts[common[:10]].sum() >= 0.93 * column.filled)
    is_near = _near(column.texts(rare), column.texts(common), is_tiny)
    typos = rare[(is_near & (counts[rare, None] * _RATIO <= counts[common])).any(axis=1)]
    # The common values show how often one right value resembles another.
    settled = column.texts(np.setdiff1d(common, typos))
    if _near(settled, settled, is_tiny).any(axis=1).mean() <= 0.1:
        description = "Rare values are a letter or two away from a value that is at least ten times as common."
        yield of_values(column, ErrorType.CONSISTENCY, description, np.isin(np.arange(len(counts)), typos))


def _near(rare: list[str], common: list[str], is_tiny: bool) -> Flags:
    shortest, letters_per_slip = (3, 5) if is_tiny else (5, 9)
    allowed = np.array([min(1 + len(text) // letters_per_slip, 6) * (len(text) >= shortest) for text in common])
    distances = cdist(rare, common, scorer=OSA.distance, score_cutoff=6, dtype=np.uint8)
    is_near: Flags = (distances > 0) & (distances <= allowed)
    for one, other in zip(*np.nonzero(is_near), strict=True):
        is_near[one, other] = _is_slip(rare[one], common[other], is_tiny)
    return is_near


def _is_slip(rare: str, common: str, is_tiny: bool) -> bool:
    """A different number, initial or prefix makes a different thing: `Sector 2`, `clasa B`, `nemodernizat`."""
    has_prefix = abs(len(rare) - len(common)) > 1 and (rare.endswith(common) or common.endswith(rare))
    if has_prefix or _NUMBERS_AND_SIGNS.findall(rare) != _NUMBERS_AND_SIGNS.findall(common):
        return False
    words, usual = _WORD.findall(rare), _WORD.findall(common)
    if len(words) != len(usual):
        # A space was typed for a letter, or a letter for a space. Anything longer is another word.
        return abs(len(rare) - len(common)) <= 1 and OSA.distance(rare, common) <= abs(len(words) - len(usual)) + 1
    changed = ((one, other) for one, other in zip(words, usual, strict=True) if one != other)
    return all(
        len(other) >= min(4, len(common)) and OSA.distance(one, other) <= (1 + len(other) // 7 if is_tiny else 1)
        for one, other in changed
    )
