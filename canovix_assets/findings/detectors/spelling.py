"""Detectors of one value spelled in several ways."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from canovix_assets.findings.column import Indexes, SearchedColumn
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.findings.table import SearchedTable
from canovix_assets.findings.voting import Pairs, vote
from canovix_assets.normalize.buffers import Flags, flags
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.problems import phrase

#: Among names that mostly occur once, two that look alike are as likely to be two things.
_LEAST_ROWS_PER_VALUE = 2
#: In these, every mark counts.
_ADDRESS = r"@|://|^www\."


def spellings(table: SearchedTable) -> Iterator[Pattern]:
    """Find one thing spelled in several ways that differ only in case, accents, spaces or punctuation."""
    for sample in table.samples:
        if sample.is_grouped and sample.is_text and sample.probe.share(sample.probe.matching(_ADDRESS)) < 0.5:
            column = table.whole(sample)
            if column.filled >= _LEAST_ROWS_PER_VALUE * (len(column.values) - 1):
                yield from _variants(table, sample, column)


def skeletons(values: pa.Array) -> pa.Array:
    """The values without what a spelling may vary in. Signs stay, and so do the marks that keep numbers apart."""
    letters = pc.utf8_normalize(pc.utf8_lower(as_published(values)), "NFKD")
    numbers_apart = pc.replace_substring_regex(letters, r"(\d) ?([.,/:-]| ) ?(\d)", r"\1_\2_\3")
    return pc.replace_substring_regex(numbers_apart, r"(_._)|[\p{Mn} .,;:'\"’„”“()-]", r"\1")


def _variants(table: SearchedTable, sample: SearchedColumn, column: SearchedColumn) -> Iterator[Pattern]:
    groups = pc.dictionary_encode(skeletons(column.values.chunk(0))).indices.to_numpy()
    own = np.arange(len(groups))
    usual = vote(groups, own, weights=column.counts).winners[groups]
    is_variant = (usual != own) & (groups > 0)
    if is_variant.any() and (region := _region(table, sample)):
        is_variant &= ~_names_another_place(column, usual, table.whole(region))
    description = phrase("Values differ from a commoner spelling only in case, accents, spaces or punctuation.")
    yield of_values(column, ErrorType.CONSISTENCY, description, is_variant)


def _region(table: SearchedTable, column: SearchedColumn) -> SearchedColumn | None:
    """The broadest column that this one's values mostly lie within, as villages do in counties."""
    pairs = Pairs(column)
    broader = (other for other in table.samples if other.chance <= 0.1 and 5 * len(other.values) <= len(column.values))
    return min((other for other in broader if pairs.agreement(other) >= 0.6), key=lambda c: len(c.values), default=None)


def _names_another_place(column: SearchedColumn, usual: Indexes, region: SearchedColumn) -> Flags:
    """Which values differ from the usual spelling only by accents and never share its region: other villages."""
    letters = pc.utf8_normalize(column.values.chunk(0), "NFKD")
    bare = pc.replace_substring_regex(letters, r"\p{Mn}", "")
    width = len(region.values)
    seen = np.unique(column.codes.astype(np.int64) * width + region.codes)
    is_shared = np.zeros(len(usual), bool)
    is_shared[seen[np.isin(usual[seen // width].astype(np.int64) * width + seen % width, seen)] // width] = True
    return flags(pc.equal(bare, bare.take(usual))) & ~is_shared


_COMMON_ROWS = 10
_MOST_COMMON = 1_000
_MOST_RARE = 10_000
#: The common value must be this many times as frequent as its typo.
_RATIO = 10
_WORD = re.compile(r"[^\W\d_]+")
_NUMBERS_AND_SIGNS = re.compile(r"\d+|[+<>%]")


def typos(table: SearchedTable) -> Iterator[Pattern]:
    """Find rare values that are a slip or two away from a common one."""
    for sample in table.samples:
        if sample.is_grouped and sample.is_text:
            yield from _typos(table.whole(sample))


def _typos(column: SearchedColumn) -> Iterator[Pattern]:
    counts = column.counts
    by_count = np.argsort(-counts, kind="stable")[:-1]
    common = by_count[: min(_MOST_COMMON, np.count_nonzero(counts >= _COMMON_ROWS))]
    rare = by_count[counts[by_count] * _RATIO <= counts.max()][-_MOST_RARE:]
    # Only a closed vocabulary makes a new word suspect, and the smaller it is, the more so.
    if counts[common].sum() < 0.85 * column.filled or not len(rare):
        return
    has_few_values = bool(counts[common[:10]].sum() >= 0.93 * column.filled)
    is_near = _near(column.texts(rare), column.texts(common), has_few_values)
    typos = rare[(is_near & (counts[rare, None] * _RATIO <= counts[common])).any(axis=1)]
    # The common values show how often one right value resembles another.
    settled = column.texts(np.setdiff1d(common, typos))
    if _near(settled, settled, has_few_values).any(axis=1).mean() <= 0.1:
        description = phrase("Rare values are a letter or two away from a value that is at least ten times as common.")
        yield of_values(column, ErrorType.CONSISTENCY, description, np.isin(np.arange(len(counts)), typos))


def _near(rare: list[str], common: list[str], has_few_values: bool) -> Flags:
    """For each pair of a rare and a common value, whether the first could be a typo of the second."""
    shortest, letters_per_slip = (3, 5) if has_few_values else (5, 9)
    allowed = np.array([min(1 + len(text) // letters_per_slip, 6) * (len(text) >= shortest) for text in common])
    distances = cdist(rare, common, scorer=OSA.distance, score_cutoff=6, dtype=np.uint8)
    is_near: Flags = (distances > 0) & (distances <= allowed)
    for one, other in zip(*np.nonzero(is_near), strict=True):
        is_near[one, other] = _is_slip(rare[one], common[other], has_few_values)
    return is_near


def _is_slip(rare: str, common: str, has_few_values: bool) -> bool:
    """Whether the difference is a typo. Another number, initial or prefix is not: `Sector 2`, `nemodernizat`."""
    has_prefix = abs(len(rare) - len(common)) > 1 and (rare.endswith(common) or common.endswith(rare))
    if has_prefix or _NUMBERS_AND_SIGNS.findall(rare) != _NUMBERS_AND_SIGNS.findall(common):
        return False
    words, usual = _WORD.findall(rare), _WORD.findall(common)
    if len(words) != len(usual):
        # A space was typed for a letter, or a letter for a space. Anything longer is another word.
        return abs(len(rare) - len(common)) <= 1 and OSA.distance(rare, common) <= abs(len(words) - len(usual)) + 1
    changed = ((one, other) for one, other in zip(words, usual, strict=True) if one != other)
    return all(
        len(other) >= min(4, len(common)) and OSA.distance(one, other) <= (1 + len(other) // 7 if has_few_values else 1)
        for one, other in changed
    )
