"""Totals in a table too long to search in full. Only its first, last and total-labelled rows are tested."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from canovix_assets.errors import Refused
from canovix_assets.layout.long_tables import confirm_totals, is_only_total_label, total_labelled
from canovix_assets.limits import FULL_SEARCH_ROWS
from canovix_assets.normalize.buffers import Flags, Integers, present
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.casting import WorkingColumn

#: A total's label stands in one of the first few columns.
_LABEL_COLUMNS = 3


@dataclass(frozen=True)
class Collapsed:
    """A block with each run of ordinary rows added up into one line. Rows that could be totals keep their own."""

    rows: Integers
    row_counts: Integers
    sums: dict[str, NDArray[np.float64]]
    is_labelled: Flags
    is_only_labelled: Flags


def collapse(block: Block, columns: Sequence[WorkingColumn], is_data: Flags) -> Collapsed | None:
    if not is_data.any():
        return None
    as_read = {column.bound.index: column.spread.holding(column.cells.text) for column in columns}
    labels = [
        as_read.get(index) or raw.holding(block.repaired(index)[0])
        for index, raw in enumerate(block.columns[:_LABEL_COLUMNS])
    ]
    is_labelled = np.zeros(len(is_data), bool)
    for label in labels:
        if (found := label.rows_where(total_labelled(label.values))) is not None:
            is_labelled |= found & is_data
    ends = [is_data.argmax(), len(is_data) - 1 - is_data[::-1].argmax()]
    singles = np.union1d(np.flatnonzero(is_labelled), ends)
    starts = np.union1d(singles, singles[:-1] + 1)
    row_counts = np.add.reduceat(is_data, starts, dtype=np.int64)
    kept = row_counts > 0
    numeric = (column for column in columns if column.plan.type.is_numeric and column.bound.index is not None)
    sums = {column.bound.name: _sums(column, is_data, starts)[kept] for column in numeric}
    starts = starts[kept]
    is_only = np.zeros(len(starts), bool)
    for line in (0, -1):
        is_only[line] = any(is_only_total_label(label.take(starts[[line]])[0].as_py() or "") for label in labels)
    return Collapsed(block.rows[starts], row_counts[kept], sums, is_labelled[starts], is_only)


def _sums(column: WorkingColumn, is_data: Flags, starts: Integers) -> NDArray[np.float64]:
    has_value = column.typed.per_row(present(column.typed.values)) & is_data
    floats = column.floats.copy()
    floats[np.flatnonzero(~is_data)] = 0
    return np.where(np.logical_or.reduceat(has_value, starts), np.add.reduceat(floats, starts), np.nan)


def find_totals(blocks: Sequence[Collapsed]) -> tuple[list[int], int | None]:
    """The rows that are totals, and which of them is the grand total."""
    if not blocks:
        return [], None
    rows, row_counts, is_candidate, is_only = (
        np.concatenate([getattr(block, part) for block in blocks])
        for part in ("rows", "row_counts", "is_labelled", "is_only_labelled")
    )
    is_candidate[[0, -1]], is_only[1:-1] = True, False
    names = [name for name in blocks[0].sums if all(name in block.sums for block in blocks)]
    numbers = np.array([np.concatenate([block.sums[name] for block in blocks]) for name in names])
    numbers = numbers.reshape(len(names), len(rows)).T
    is_total, grand = confirm_totals(numbers, is_candidate, is_only, row_counts)
    _refuse_hidden_subtotals(numbers, is_total, rows)
    return rows[is_total].tolist(), None if grand is None else int(rows[grand])


def _refuse_hidden_subtotals(numbers: NDArray[np.float64], is_total: Flags, rows: Integers) -> None:
    """If the other rows add up to just twice or thrice the first or last, they hold subtotals that were not found."""
    for end in (0, -1):
        is_other = ~is_total
        is_other[end] = False
        stated, others = np.nan_to_num(numbers[end]), np.nansum(numbers[is_other], axis=0)
        for times in range(2, 6):
            if (np.isclose(others, times * stated, rtol=1e-9) & (np.abs(stated) > FULL_SEARCH_ROWS)).any():
                raise Refused(
                    f"The other rows add up to {times} times row {rows[end]:,}, so some of them are subtotals. Past "
                    f"{FULL_SEARCH_ROWS:,} rows, those are found only if their label says total."
                )
