"""The totals of a table that is loaded block by block: what each block keeps, and the verdict on them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from canovix_assets.layout.grid.arrays import Floats
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.located import Located
from canovix_assets.layout.long.signs import Sign, headings
from canovix_assets.layout.totals.finding import Totals
from canovix_assets.layout.totals.records import sum_runs
from canovix_assets.layout.totals.screening import screen
from canovix_assets.layout.totals.streamed import Excerpt, first_unsettled_row, judge_excerpts, says_total_or_part
from canovix_assets.layout.totals.weights import MOST_STREAMED_COLUMNS
from canovix_assets.normalize.buffers import Flags, byte_view, bytes_at, present
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.normalize.numbers import approximate
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.casting import WorkingColumn

#: A total's label stands in one of the first few columns that hold no amounts.
_LABEL_COLUMNS = 4
_MOST_WITHOUT_VALUES = 500


@dataclass(frozen=True)
class Collapsed:
    """What a block leaves for the verdict on its table."""

    excerpt: Excerpt
    #: A row that starts another table or a section.
    sign: Sign | None


def collapse(block: Block, columns: Sequence[WorkingColumn], is_data: Flags) -> Collapsed | None:
    """Keep the block's odd rows, and add up the runs of plain records between them."""
    rows = np.flatnonzero(is_data)
    if not len(rows):
        return None
    is_labelled = np.zeros(len(is_data), bool)
    for label in _labels(block, columns):
        if (found := label.rows_where(says_total_or_part(label.values))) is not None:
            is_labelled |= found
    amounts = _amounts(block, columns)
    numbers = np.empty((len(rows), len(amounts)), order="F")
    for index, values in enumerate(amounts.values()):
        numbers[:, index] = values if len(rows) == len(values) else values[rows]
    starts = screen(numbers, is_labelled[rows]).starts
    stops = np.append(starts[1:], len(rows))
    excerpt = Excerpt(
        cells=[column.take(rows[starts]) for column in block.columns[: len(block.located.positions)]],
        first_rows=block.rows[rows[starts]],
        last_rows=block.rows[rows[stops - 1]],
        counts=stops - starts,
        sums=dict(zip(amounts, sum_runs(numbers, starts).T, strict=True)),
    )
    return Collapsed(excerpt, _heading(block, is_data))


def _labels(block: Block, columns: Sequence[WorkingColumn]) -> list[Distinct]:
    """The first columns of labels as cleaned text, taken from the load where it has cleaned them already."""
    cleaned = {column.bound.index: column.spread.holding(column.cells.text) for column in columns}
    indexes = [index for index in range(len(block.located.positions)) if index not in block.located.amounts]
    labels = []
    for index in indexes[:_LABEL_COLUMNS]:
        labels.append(cleaned.get(index) or block.columns[index].holding(block.repaired(index)[0]))
    return labels


def _amounts(block: Block, columns: Sequence[WorkingColumn]) -> dict[int, Floats]:
    """Near values of some columns of amounts, NaN for none. If the config reads none as a number, one is read here."""
    numeric = {column.bound.index: column for column in columns if column.plan.type.is_numeric}
    indexes = [index for index in block.located.amounts if index in numeric]
    amounts: dict[int, Floats] = {}
    for index in indexes[:: len(indexes) // (MOST_STREAMED_COLUMNS + 1) + 1]:
        typed = numeric[index].typed
        amounts[index] = np.where(typed.per_row(present(typed.values)), numeric[index].floats(), np.nan)
    if block.located.amounts and not amounts:
        raw = block.columns[block.located.amounts[-1]]
        amounts[block.located.amounts[-1]] = raw.per_row(approximate(raw.values))
    return amounts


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


def find_totals(blocks: Sequence[Collapsed], located: Located) -> Totals:
    """The verdict on the table that these blocks make up."""
    totals = judge_excerpts([block.excerpt for block in blocks], located.amounts)
    sign = next((block.sign for block in blocks if block.sign), None)
    if sign is None and (row := first_unsettled_row(totals)):
        sign = Sign(row, "is one of many subtotals")
    if sign:
        raise sign.refusal(int(totals.records.last_row_numbers[-1]))
    return totals
