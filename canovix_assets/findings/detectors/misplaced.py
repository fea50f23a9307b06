"""Values in the wrong column: swapped with a neighbour, shifted along the row, or run together."""

from collections.abc import Iterator
from itertools import pairwise, permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.findings.column import Column, Indexes
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import Table
from canovix_assets.normalize.buffers import Flags, flags
from canovix_assets.normalize.typed_cells import as_published

_MOST_COLUMNS = 30
_KNOWN_ROWS = 5


def find(table: Table) -> Iterator[Pattern]:
    for left, right in pairwise(table.samples):
        if left.is_text and right.is_text and _has_vocabulary(right) and right.filled < len(right.codes):
            yield from _run_together(table.whole(left), table.whole(right))
    strays = {
        (column, owner): _strays(table.whole(column), table.whole(owner))
        for column, owner in permutations(table.samples[:_MOST_COLUMNS], 2)
        # Columns that name the same kind of thing, like a village and its commune, rightly share values.
        if column.is_text and _has_vocabulary(owner) and 0 < column.share(_among(column, _vocabulary(owner))) <= 0.15
    }
    for (column, owner), rows in strays.items():
        if len(rows):
            intruded = [others for (holder, _), others in strays.items() if holder is owner]
            yield from _displaced(table.whole(column), table.whole(owner), rows, np.concatenate([rows[:0], *intruded]))


def _has_vocabulary(column: Column) -> bool:
    return column.is_grouped and column.share(column.counts >= _KNOWN_ROWS) >= 0.7


def _vocabulary(column: Column) -> pa.Array:
    return as_published(column.take(np.flatnonzero(column.counts >= _KNOWN_ROWS)))


def _among(column: Column, words: pa.Array) -> Flags:
    return column.each(lambda chunk: flags(pc.is_in(as_published(chunk), words)))


def _counts_in(other: Column, column: Column) -> Indexes:
    """For each of a column's values, how many rows of the other column hold it."""
    places = pc.index_in(as_published(column.values), as_published(other.values).combine_chunks())
    return other.counts.take(np.asarray(places.fill_null(0)))


def _strays(column: Column, owner: Column) -> Indexes:
    """The rows in which a column holds a value that is far commoner in another."""
    at_home = _counts_in(owner, column)
    return column.rows_with((at_home >= _KNOWN_ROWS) & (at_home >= 3 * column.counts))


def _displaced(column: Column, owner: Column, rows: Indexes, intruded: Indexes) -> Iterator[Pattern]:
    """The owner's own cell must be out of place too: empty, some other column's value, or a stranger to all."""
    held = owner.at(rows)
    own, abroad = owner.counts[owner.codes[rows]], _counts_in(column, held)[held.codes]
    has_few_strangers = np.count_nonzero(owner.counts == 1) <= 2 * len(rows) + 0.002 * owner.filled
    is_swapped = (own > 0) & (np.isin(rows, intruded) | (abroad >= 3 * own) | ((own == 1) & has_few_strangers))
    is_displaced = is_swapped | ((own == 0) & (owner.filled >= 0.8 * len(owner.codes)))
    if owner.number_share >= 0.8:
        is_displaced |= np.isnan(owner.numbers[owner.codes[rows]]) & (own > 0)
    if is_displaced.mean() >= 0.6:
        description = f"Values of {owner.name} stand in {column.name}, in rows where {owner.name} lacks its own."
        yield Pattern(column, ErrorType.CONSISTENCY, description, rows[is_displaced], [owner.heading])
        description = f"Values are out of place, in rows whose {owner.name} stands in {column.name}."
        yield Pattern(owner, ErrorType.CONSISTENCY, description, rows[is_swapped], [column.heading])


def _run_together(left: Column, right: Column) -> Iterator[Pattern]:
    words = as_published(right.values.combine_chunks()[1:])
    rows = np.flatnonzero((right.codes == 0) & (left.codes > 0))
    bare = left.at(rows)
    has_ending = _ends_with(bare, words)
    if bare.share(has_ending) < 0.3 or bare.counts[has_ending].sum() < 2:
        return
    usual = left.at(np.flatnonzero(right.codes)[:50_000])
    if usual.share(_ends_with(usual, words)) <= 0.02:
        description = f"Values end with a value of {right.name}, which is empty in the same rows."
        yield Pattern(left, ErrorType.CONSISTENCY, description, rows[has_ending[bare.codes]], [right.heading])


def _ends_with(column: Column, words: pa.Array) -> Flags:
    last_word, last_two = (
        flags(pc.is_in(pc.struct_field(pc.extract_regex(column.values.chunk(0), ending), "end"), words))
        for ending in (r"[ ,;](?P<end>[^ ,;]+)$", r"[ ,;](?P<end>[^ ,;]+ [^ ,;]+)$")
    )
    return last_word | last_two
