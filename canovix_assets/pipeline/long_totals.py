"""What the blocks of a table too long to search in full tell of its totals, once they have all been seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from canovix_assets.layout.grid.cells import Cells, matches
from canovix_assets.layout.long.signs import Sign, chained_subtotal, headings, overcount
from canovix_assets.layout.long.totals import confirm_totals, total_labelled
from canovix_assets.layout.words import ONLY_TOTAL
from canovix_assets.normalize.buffers import Flags, Integers, byte_view, bytes_at, present
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.normalize.numbers import approximate
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.casting import WorkingColumn

#: A total's label stands in one of the first few columns.
_LABEL_COLUMNS = 3
_MOST_WITHOUT_VALUES = 500

#: Gives a column's near value in each row of data, zero for none, and which rows have one.
_Amounts = Callable[[], tuple[NDArray[np.float64], Flags]]


@dataclass(frozen=True)
class Collapsed:
    """A block with each run of ordinary rows added up into one line. Rows that could be totals keep their own."""

    rows: Integers
    row_counts: Integers
    #: By the column's index in the block.
    sums: dict[int, NDArray[np.float64]]
    is_labelled: Flags
    is_only_labelled: Flags
    sign: Sign | None
    #: `format.last_row` is the user's word that the rows down to it are one plain table.
    is_bounded: bool


def collapse(block: Block, columns: Sequence[WorkingColumn], is_data: Flags) -> Collapsed | None:
    if not is_data.any():
        return None
    labels, amounts = _labels(block, columns), _amounts(block, columns, is_data)
    is_labelled = np.zeros(len(is_data), bool)
    for label in labels:
        if (found := label.rows_where(total_labelled(label.values))) is not None:
            is_labelled |= found & is_data
    ends = [is_data.argmax(), len(is_data) - 1 - is_data[::-1].argmax()]
    singles = np.union1d(np.flatnonzero(is_labelled), ends)
    starts = np.union1d(singles, singles[:-1] + 1)
    row_counts = np.add.reduceat(is_data, starts, dtype=np.int64)
    kept = row_counts > 0
    sums = {index: _sums(*read(), starts)[kept] for index, read in amounts.items()}
    starts = starts[kept]
    texts = pa.concat_arrays([label.take(starts) for label in labels])
    is_only = np.asarray(matches(texts, ONLY_TOTAL).reshape(len(labels), -1).any(axis=0))
    sign = _heading(block, is_data) or _subtotal(block, amounts, sums, is_labelled)
    is_bounded = block.located.last_row is not None
    return Collapsed(block.rows[starts], row_counts[kept], sums, is_labelled[starts], is_only, sign, is_bounded)


def _labels(block: Block, columns: Sequence[WorkingColumn]) -> list[Distinct]:
    as_read = {column.bound.index: column.spread.holding(column.cells.text) for column in columns}
    raw = enumerate(block.columns[:_LABEL_COLUMNS])
    return [as_read.get(index) or cells.holding(block.repaired(index)[0]) for index, cells in raw]


def _amounts(block: Block, columns: Sequence[WorkingColumn], is_data: Flags) -> dict[int, _Amounts]:
    """The numeric columns. If the config reads no amount as a number, the last column of amounts is read here."""
    others = np.flatnonzero(~is_data)

    def in_data(floats: NDArray[np.float64], has_value: Flags) -> tuple[NDArray[np.float64], Flags]:
        floats[others] = 0
        return floats, has_value & is_data

    def typed(column: WorkingColumn) -> _Amounts:
        return lambda: in_data(column.floats(), column.typed.per_row(present(column.typed.values)))

    numeric = (column for column in columns if column.plan.type.is_numeric)
    found = {column.bound.index: typed(column) for column in numeric if column.bound.index is not None}
    if block.located.amounts and found.keys().isdisjoint(block.located.amounts):
        raw = block.columns[last := block.located.amounts[-1]]
        near = approximate(raw.values)
        found[last] = lambda: in_data(raw.per_row(np.nan_to_num(near)), raw.per_row(~np.isnan(near)))
    return found


def _sums(floats: NDArray[np.float64], has_value: Flags, starts: Integers) -> NDArray[np.float64]:
    return np.where(np.logical_or.reduceat(has_value, starts), np.add.reduceat(floats, starts), np.nan)


def _subtotal(
    block: Block, amounts: dict[int, _Amounts], sums: dict[int, NDArray[np.float64]], is_labelled: Flags
) -> Sign | None:
    """Looked for in the two largest columns of amounts, since one may be a rate."""
    largest = sorted(amounts.keys() & block.located.amounts, key=lambda index: -np.nansum(sums[index]))[:2]
    for floats, _ in (amounts[index]() for index in largest):
        floats[np.flatnonzero(is_labelled)] = 0
        if sign := chained_subtotal(floats, block.rows):
            return sign
    return None


def _heading(block: Block, is_data: Flags) -> Sign | None:
    """Looked for among the rows in which no column of values ends in a digit. There are seldom any."""
    rows, columns = np.flatnonzero(is_data), block.located.values
    if not columns:
        return None
    for index in columns:
        column = block.columns[index]
        is_whole = len(rows) * 50 > len(is_data)
        offsets, data = byte_view(column.values if is_whole else column.take(rows))
        is_wordy = (bytes_at(data, offsets[1:] - 1) - np.uint8(ord("0")) >= 10) | (offsets[1:] == offsets[:-1])
        if not len(rows := rows[column.per_row(is_wordy)[rows] if is_whole else is_wordy]):
            return None
    rows = rows[:_MOST_WITHOUT_VALUES]
    cells = Cells([column.take(rows) for column in block.columns])
    return headings(cells, block.rows[rows], ~is_data[rows - 1] & (rows > 0), list(columns))


def find_totals(blocks: Sequence[Collapsed]) -> tuple[list[int], int | None]:
    """The rows that are totals, and which of them is the grand total."""
    if not blocks:
        return [], None
    rows, row_counts, is_labelled, is_only = (
        np.concatenate([getattr(block, part) for block in blocks])
        for part in ("rows", "row_counts", "is_labelled", "is_only_labelled")
    )
    shared = [index for index in blocks[0].sums if all(index in block.sums for block in blocks)]
    numbers = np.array([np.concatenate([block.sums[index] for block in blocks]) for index in shared])
    numbers = numbers.reshape(len(shared), len(rows)).T
    is_total, grand = confirm_totals(numbers, is_labelled, is_only, row_counts)
    sign = next((block.sign for block in blocks if block.sign), None) or overcount(numbers, is_total, is_only, rows)
    if sign and not blocks[0].is_bounded:
        raise sign.refusal(int(rows[-1]))
    return rows[is_total].tolist(), None if grand is None else int(rows[grand])
