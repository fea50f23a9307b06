"""Detectors of values in the wrong column, and of cells that should not be empty."""

from collections.abc import Iterator
from itertools import pairwise, permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.findings.column import Indexes, SearchedColumn
from canovix_assets.findings.pattern import ErrorType, Pattern
from canovix_assets.findings.table import SearchedTable
from canovix_assets.normalize.buffers import Flags, flags
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.problems import Problem, phrase

_MOST_COLUMNS = 30
_KNOWN_ROWS = 5


def misplaced(table: SearchedTable) -> Iterator[Pattern]:
    """Find values in the wrong column: swapped with a neighbour, shifted along the row, or run together."""
    for left, right in pairwise(table.samples):
        if left.is_text and right.is_text and _has_vocabulary(right) and right.filled < len(right.codes):
            yield from _run_together(table.whole(left), table.whole(right))
    strays = {}
    for column, owner in permutations(table.samples[:_MOST_COLUMNS], 2):
        if column.is_text and _has_vocabulary(owner):
            shared = column.share(_among(column, _vocabulary(owner)))
            # Columns that name the same kind of thing, like a village and its commune, rightly share many values.
            if 0 < shared <= 0.15:
                strays[column, owner] = _strays(table.whole(column), table.whole(owner))
    for (column, owner), rows in strays.items():
        if len(rows):
            intruded = [others for (holder, _), others in strays.items() if holder is owner]
            yield from _displaced(table.whole(column), table.whole(owner), rows, np.concatenate([rows[:0], *intruded]))


def _has_vocabulary(column: SearchedColumn) -> bool:
    """Whether most rows hold one of a set of values that recur."""
    return column.is_grouped and column.share(column.counts >= _KNOWN_ROWS) >= 0.7


def _vocabulary(column: SearchedColumn) -> pa.Array:
    return as_published(column.take(np.flatnonzero(column.counts >= _KNOWN_ROWS)))


def _among(column: SearchedColumn, words: pa.Array) -> Flags:
    return column.each(lambda chunk: flags(pc.is_in(as_published(chunk), words)))


def _counts_in(other: SearchedColumn, column: SearchedColumn) -> Indexes:
    """For each of a column's values, how many rows of the other column hold it."""
    places = pc.index_in(as_published(column.values), as_published(other.values).combine_chunks())
    return other.counts.take(np.asarray(places.fill_null(0)))


def _strays(column: SearchedColumn, owner: SearchedColumn) -> Indexes:
    """The rows in which a column holds a value that is far commoner in another."""
    in_owner = _counts_in(owner, column)
    return column.rows_with((in_owner >= _KNOWN_ROWS) & (in_owner >= 3 * column.counts))


def _displaced(column: SearchedColumn, owner: SearchedColumn, rows: Indexes, intruded: Indexes) -> Iterator[Pattern]:
    """Report the `rows` in which `column` holds a value of `owner`, if the owner's own cell is wrong there too.

    That cell is wrong if it is empty, holds another column's value (as in the rows `intruded`), or occurs only once.
    """
    held = owner.at(rows)
    own, in_column = owner.counts[owner.codes[rows]], _counts_in(column, held)[held.codes]
    has_few_singletons = np.count_nonzero(owner.counts == 1) <= 2 * len(rows) + 0.002 * owner.filled
    is_swapped = (own > 0) & (np.isin(rows, intruded) | (in_column >= 3 * own) | ((own == 1) & has_few_singletons))
    is_displaced = is_swapped | ((own == 0) & (owner.filled >= 0.8 * len(owner.codes)))
    if owner.number_share >= 0.8:
        is_displaced |= np.isnan(owner.numbers[owner.codes[rows]]) & (own > 0)
    if is_displaced.mean() >= 0.6:
        description = phrase(
            "Values of {owner} stand in {holder}, in rows where {owner} lacks its own.",
            owner=owner.name,
            holder=column.name,
        )
        yield Pattern(column, ErrorType.CONSISTENCY, description, rows[is_displaced], [owner.heading])
        description = phrase(
            "Values are out of place, in rows whose {owner} stands in {holder}.", owner=owner.name, holder=column.name
        )
        yield Pattern(owner, ErrorType.CONSISTENCY, description, rows[is_swapped], [column.heading])


def _run_together(left: SearchedColumn, right: SearchedColumn) -> Iterator[Pattern]:
    """Report cells such as "Dej, Cluj" beside an empty cell that should hold "Cluj"."""
    words = as_published(right.values.combine_chunks()[1:])
    rows = np.flatnonzero((right.codes == 0) & (left.codes > 0))
    bare = left.at(rows)
    has_ending = _ends_with(bare, words)
    if bare.share(has_ending) < 0.3 or bare.counts[has_ending].sum() < 2:
        return
    usual = left.at(np.flatnonzero(right.codes)[:50_000])
    if usual.share(_ends_with(usual, words)) <= 0.02:
        description = phrase("Values end with a value of {right}, which is empty in the same rows.", right=right.name)
        yield Pattern(left, ErrorType.CONSISTENCY, description, rows[has_ending[bare.codes]], [right.heading])


def _ends_with(column: SearchedColumn, words: pa.Array) -> Flags:
    last_word, last_two = (
        flags(pc.is_in(pc.struct_field(pc.extract_regex(column.values.chunk(0), ending), "end"), words))
        for ending in (r"[ ,;](?P<end>[^ ,;]+)$", r"[ ,;](?P<end>[^ ,;]+ [^ ,;]+)$")
    )
    return last_word | last_two


_MOST_PAIRED_COLUMNS = 60


def emptiness(table: SearchedTable) -> Iterator[Pattern]:
    """Find cells whose emptiness is no accident, because it goes with what another column holds."""
    partly_filled = [column for column in table.samples if 0 < column.filled < len(column.codes)][:_MOST_PAIRED_COLUMNS]
    for samples in permutations(partly_filled, 2):
        if _relation(*samples):
            column, other = map(table.whole, samples)
            if description := _relation(column, other):
                rows = np.flatnonzero((column.codes == 0) & (other.codes > 0))
                yield Pattern(column, ErrorType.CONSISTENCY, description, rows, [other.heading])


def _relation(column: SearchedColumn, other: SearchedColumn) -> Problem | None:
    """A description of how the column's empty cells depend on `other`, if they do."""
    height, both = len(column.codes), int(np.logical_and(column.codes, other.codes).sum())
    empty, alone = height - column.filled, other.filled - both
    unpaired = alone + column.filled - both
    if both >= 20 and unpaired <= 0.02 * min(both, height - both - unpaired):
        return phrase(
            "Cells are empty although {other} is filled. Elsewhere the two are filled together.", other=other.name
        )
    if alone >= 5 and empty <= 0.2 * height and alone >= 0.95 * max(empty, other.filled):
        return phrase("Cells are empty where {other} is filled, and hardly anywhere else.", other=other.name)
    return None
