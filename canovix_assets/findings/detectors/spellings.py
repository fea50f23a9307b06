"""One thing spelled in several ways that differ only in case, accents, spaces or punctuation."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.findings.voting import vote
from canovix_assets.normalize.typed_cells import as_published

#: Among names that mostly occur once, two that look alike are as likely to be two things.
_MIN_ROWS_PER_VALUE = 2


def find(column: Column) -> Iterator[Pattern]:
    if not (column.is_grouped and column.is_text) or column.filled < _MIN_ROWS_PER_VALUE * (len(column.values) - 1):
        return
    groups = pc.dictionary_encode(skeletons(column.values.chunk(0))).indices.to_numpy()
    if groups.max() + 1 == len(groups):
        return
    own = np.arange(len(groups))
    usual = vote(groups, own, weights=column.counts).winners[groups]
    description = "Values differ from a commoner spelling only in case, accents, spaces or punctuation."
    yield of_values(column, ErrorType.CONSISTENCY, description, (usual != own) & (groups > 0))


def skeletons(values: pa.Array) -> pa.Array:
    """The values without what a spelling may vary in. Signs stay, and so do the marks that keep numbers apart."""
    letters = pc.utf8_normalize(pc.utf8_lower(as_published(values)), "NFKD")
    numbers_apart = pc.replace_substring_regex(letters, r"(\d) ?([.,/:-]| ) ?(\d)", r"\1_\2_\3")
    return pc.replace_substring_regex(numbers_apart, r"(_._)|[\p{Mn} .,;:'\"’„”“()-]", r"\1")
