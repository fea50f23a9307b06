"""One thing spelled in several ways that differ only in case, accents, spaces or punctuation."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.findings.column import Column, Indexes
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.findings.table import Table
from canovix_assets.findings.voting import Pairs, vote
from canovix_assets.normalize.buffers import Flags, flags
from canovix_assets.normalize.typed_cells import as_published

#: Among names that mostly occur once, two that look alike are as likely to be two things.
_LEAST_ROWS_PER_VALUE = 2
#: In these, every mark counts.
_ADDRESS = r"@|://|^www\."


def find(table: Table) -> Iterator[Pattern]:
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


def _variants(table: Table, sample: Column, column: Column) -> Iterator[Pattern]:
    groups = pc.dictionary_encode(skeletons(column.values.chunk(0))).indices.to_numpy()
    own = np.arange(len(groups))
    usual = vote(groups, own, weights=column.counts).winners[groups]
    is_variant = (usual != own) & (groups > 0)
    if is_variant.any() and (region := _region(table, sample)):
        is_variant &= ~_names_another_place(column, usual, table.whole(region))
    description = "Values differ from a commoner spelling only in case, accents, spaces or punctuation."
    yield of_values(column, ErrorType.CONSISTENCY, description, is_variant)


def _region(table: Table, column: Column) -> Column | None:
    """The broadest column that this one's values mostly lie within, as villages do in counties."""
    pairs = Pairs(column)
    broader = (other for other in table.samples if other.chance <= 0.1 and 5 * len(other.values) <= len(column.values))
    return min((other for other in broader if pairs.agreement(other) >= 0.6), key=lambda c: len(c.values), default=None)


def _names_another_place(column: Column, usual: Indexes, region: Column) -> Flags:
    """An accent alone may tell two villages apart, so it is a slip only where both spellings share a region."""
    letters = pc.utf8_normalize(column.values.chunk(0), "NFKD")
    bare = pc.replace_substring_regex(letters, r"\p{Mn}", "")
    width = len(region.values)
    seen = np.unique(column.codes.astype(np.int64) * width + region.codes)
    is_shared = np.zeros(len(usual), bool)
    is_shared[seen[np.isin(usual[seen // width].astype(np.int64) * width + seen % width, seen)] // width] = True
    return flags(pc.equal(bare, bare.take(usual))) & ~is_shared
