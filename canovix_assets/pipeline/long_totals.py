"""The totals of a table that is loaded block by block: what each block keeps, and the verdict on them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.layout.cells import Floats
from canovix_assets.layout.located import Located
from canovix_assets.layout.refusals import SECTION_LABEL, offered, too_long_to_search
from canovix_assets.layout.streamed import Interruption, find_interruption
from canovix_assets.layout.totals.finding import Totals
from canovix_assets.layout.totals.records import sum_runs
from canovix_assets.layout.totals.screening import screen
from canovix_assets.layout.totals.streamed import Excerpt, first_unsettled_row, judge_excerpts, says_total_or_part
from canovix_assets.layout.totals.weights import MOST_STREAMED_COLUMNS
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.normalize.numbers import approximate
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.casting import WorkingColumn
from canovix_assets.problems import ProblemKind

#: A total's label stands in one of the first few columns that hold no amounts.
_LABEL_COLUMNS = 4

SECOND_TABLE = ProblemKind("second_table", "Row {row:,} starts another table. Load one at a time, with {keys}.")
SUBTOTAL = ProblemKind("many_subtotals", "Row {row:,} is one of many subtotals.")


class NeedsFullSearch(Exception):
    """A streamed table is more than a flat list, and the load must start again with every row searched."""


@dataclass(frozen=True)
class Collapsed:
    """What a block leaves for the verdict on its table."""

    excerpt: Excerpt
    #: A row that starts another table or a section.
    interruption: Interruption | None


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
        values.take(rows, out=numbers[:, index], mode="clip")  # With `clip`, NumPy writes in place.
    starts = screen(numbers, is_labelled[rows]).starts
    stops = np.append(starts[1:], len(rows))
    excerpt = Excerpt(
        cells=[column.take(rows[starts]) for column in block.columns[: len(block.located.positions)]],
        first_rows=block.rows[rows[starts]],
        last_rows=block.rows[rows[stops - 1]],
        counts=stops - starts,
        sums=dict(zip(amounts, sum_runs(numbers, starts).T, strict=True)),
    )
    located = block.located
    interruption = find_interruption(
        block.columns[: len(located.positions)],
        located.values,
        is_data,
        int(block.rows[0]),
        located.last_row is not None,
    )
    return Collapsed(excerpt, interruption)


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
        amounts[index] = numeric[index].floats(missing=np.nan)
    if block.located.amounts and not amounts:
        raw = block.columns[block.located.amounts[-1]]
        amounts[block.located.amounts[-1]] = raw.per_row(approximate(raw.values))
    return amounts


def find_totals(blocks: Sequence[Collapsed], located: Located) -> Totals:
    """The verdict on the table that these blocks make up.

    If it is more than a flat list, raises `NeedsFullSearch`. Where that search cannot be afforded, the verdict stands
    if it has seen every total, and otherwise the table is refused.
    """
    totals = judge_excerpts([block.excerpt for block in blocks], located.amounts)
    interruption = next((block.interruption for block in blocks if block.interruption), None)
    unsettled = first_unsettled_row(totals)
    if interruption is None and unsettled is None and totals.is_flat:
        return totals
    cells = int(totals.records.last_row_numbers[-1]) * len(located.sheet.columns)
    if cells <= limits.FULL_SEARCH_CELLS and not located.sheet.is_to_be_searched:
        raise NeedsFullSearch
    if interruption and interruption.is_header:
        formats = [{"last_row": interruption.row - 1}, {"header_row": interruption.row}]
        raise Refused(SECOND_TABLE(row=interruption.row, keys=offered(formats)), formats=formats)
    if interruption:
        raise too_long_to_search(SECTION_LABEL(row=interruption.row))
    if unsettled:
        raise too_long_to_search(SUBTOTAL(row=unsettled))
    return totals
