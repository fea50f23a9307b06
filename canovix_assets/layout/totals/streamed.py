"""Totals in a table that is read block by block.

Each block keeps its odd rows and adds up the runs of plain records between them. What is left of all the blocks is
small, and is judged by the same rules as any table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.layout.cells import Floats, Indexes, Mask, SheetCells, matches
from canovix_assets.layout.totals import weights, words
from canovix_assets.layout.totals.finding import Totals, judge
from canovix_assets.layout.totals.records import Records
from canovix_assets.normalize.buffers import byte_view, bytes_at

#: How the labels in `_LABEL` start, and how `Alba Total` ends. Only cells that pass this test of bytes are matched.
_STARTS = (b"to", b"su", b"gr", b"di", b"d.", b"of", b"am", b"- ", b"% ", b"pr", b"po")
_LOWER_CASE = np.uint8(0x20)
_IS_START = np.zeros((256, 256), bool)
_IS_START[tuple(np.frombuffer(b"".join(_STARTS), np.uint8).reshape(-1, 2).T)] = True
_LABEL = "|".join([words.TOTAL, words.STARTS_AS_PART, words.ALL_OF_THEM, words.SHARE])


@dataclass(frozen=True)
class Excerpt:
    """What is kept of a block: one line for each odd row, and one for each run of plain records."""

    #: By column, the raw cell of each line's first row.
    cells: list[pa.Array]
    first_rows: Indexes
    last_rows: Indexes
    counts: Indexes
    #: By the index of each column of amounts, the lines' sums.
    sums: dict[int, Floats]


def says_total_or_part(labels: pa.Array) -> Mask:
    """Which cells of cleaned text label a total, a share or a part."""
    offsets, data = byte_view(labels)
    edges = offsets.astype(np.intp)
    starts, ends = edges[:-1], edges[1:]
    first, second = bytes_at(data, starts) | _LOWER_CASE, bytes_at(data[1:], starts) | _LOWER_CASE
    found = _IS_START.take(first.astype(np.uint16) << 8 | second)
    rows = np.flatnonzero(bytes_at(data, ends - 1) | _LOWER_CASE == ord("l"))
    found[rows] |= bytes_at(data, ends.take(rows) - 3) | _LOWER_CASE == ord("t")
    if len(rows := np.flatnonzero(found)):
        texts = pc.fill_null(labels.take(rows), "")
        found[rows] = matches(texts, _LABEL)
        found[rows] &= ~matches(texts, words.FIRM) if found.any() else True
    return np.asarray(found)


def judge_excerpts(excerpts: Sequence[Excerpt], amount_columns: Sequence[int]) -> Totals:
    """The verdict on a whole table, from the excerpts of its blocks in order."""
    cells = SheetCells(
        [pa.concat_arrays(pieces) for pieces in zip(*(excerpt.cells for excerpt in excerpts), strict=True)]
    )
    columns = [column for column in excerpts[0].sums if all(column in excerpt.sums for excerpt in excerpts)]
    numbers = np.empty((cells.height, len(columns)))
    for index, column in enumerate(columns):
        numbers[:, index] = np.concatenate([excerpt.sums[column] for excerpt in excerpts])
    records = Records(
        cells=cells,
        rows=np.arange(cells.height),
        row_numbers=np.concatenate([excerpt.first_rows for excerpt in excerpts]),
        last_row_numbers=np.concatenate([excerpt.last_rows for excerpt in excerpts]),
        label_columns=np.setdiff1d(np.arange(cells.width), amount_columns),
        numbers=numbers,
        counts=np.concatenate([excerpt.counts for excerpt in excerpts]),
    )
    return judge(records, {})


def first_unsettled_row(totals: Totals) -> int | None:
    """The `_row` of a sign that the rows which were added up hide more totals. None if the verdict can stand.

    Every labelled row was kept, so totals that say so have all been seen. Of the others, only a sample was.
    """
    records, is_set_aside = totals.records, totals.is_set_aside()
    is_labelled = records.says_total | records.says_part | records.cells_marked(words.ALL_OF_THEM).any(axis=1)
    is_labelled &= records.counts == 1
    served = np.flatnonzero(~is_set_aside)
    is_inside = np.zeros(len(records), bool)
    is_inside[served.min(initial=len(records)) : served.max(initial=0)] = True
    is_unsettled = is_set_aside & (records.counts > 1)
    is_unsettled |= is_set_aside & is_inside & ~is_labelled & ~records.cells_marked(words.SHARE).any(axis=1)

    sizes = np.nansum(np.abs(records.numbers), axis=1) * ~is_set_aside
    is_unexplained = is_labelled & ~is_set_aside
    is_heavy = sizes[is_unexplained].sum() > sizes.sum() * weights.UNEXPLAINED_SHARE
    if is_heavy and is_unexplained.sum() >= weights.MANY_UNEXPLAINED:
        is_unsettled |= is_unexplained
    return totals.row_number(int(is_unsettled.argmax())) if is_unsettled.any() else None
