"""The gate's check that a config's `last_row` does not cut a table short, as it does once the table has grown."""

import numpy as np
import pyarrow as pa

from canovix_assets.config.table import Format, TableSpec
from canovix_assets.errors import Refused
from canovix_assets.layout.cells import SheetCells, matches
from canovix_assets.layout.located import Located
from canovix_assets.layout.roles import Start, label_rows
from canovix_assets.layout.table import locate
from canovix_assets.layout.totals import words
from canovix_assets.layout.weights import Role
from canovix_assets.pipeline.tables import Table
from canovix_assets.problems import Problem, ProblemKind

#: So many rows on each side of `last_row` show whether the table ends there.
_ROWS_AROUND = 20

CUT_SHORT = ProblemKind(
    "cut_short",
    "The records run on past `format.last_row`, which is {last_row}, so row {row:,} and any after it would be lost. "
    "Remove `last_row`, or choose the table by its caption with `format.table`. To load only these rows, use "
    "`gate: {{allow_cut_short: true}}`.",
)


def cut_short(spec: TableSpec, table: Table, located: Located) -> Problem | None:
    """The problem of a table whose records run straight on past `last_row`. `located` has what the load found."""
    last_row = spec.format.last_row
    adds_up_to_its_total = located.times_total is not None and abs(located.times_total - 1) < 1e-3
    if last_row is None or last_row < located.first_row or spec.gate.allow_cut_short or adds_up_to_its_total:
        return None
    top = max(located.first_row, last_row - _ROWS_AROUND)
    found = _record_after(table.cells_between(top, last_row + _ROWS_AROUND), last_row - top, located.values)
    if found is None or _is_grand_total(located, spec.format, top + found):
        return None
    return CUT_SHORT(last_row=last_row, row=top + found)


def _is_grand_total(located: Located, format: Format, row: int) -> bool:
    """Whether a row past the table's end adds it up, although its label does not say so."""
    if not located.is_searched or located.sheet.height < row:
        return False
    try:
        return locate(located.sheet, format.model_copy(update={"last_row": row})).grand_total == row
    except Refused:
        return False


def _record_after(columns: list[pa.Array], last: int, value_columns: tuple[int, ...]) -> int | None:
    """The index of the record that follows row `last` with nothing but subtotals between them."""
    if not columns or len(columns[0]) <= last + 1:
        return None
    cells = SheetCells(columns)
    roles = label_rows(cells, Start.AMID_RECORDS).roles
    # `Arad | Total` opens or closes a group. Only `Total` alone closes the table.
    labels = pa.array(
        [" ".join(np.array(cells.texts(row))[cells.is_text[row]]) for row in range(cells.height)], pa.string()
    )
    closes_table = matches(labels, words.ONLY_TOTAL)
    is_worked_out = matches(labels, f"{words.TOTAL}|{words.STATISTIC}|{words.SHARE}")
    is_header = cells.is_text[:, list(value_columns)].sum(axis=1) >= max(len(value_columns), 1)
    may_be_caption = (cells.fill == 1) & (np.median(cells.fill[: last + 1]) > 1)
    for row in range(last, cells.height):
        if closes_table[row] or is_header[row] or roles[row] not in (Role.RECORD, Role.WRAPPED):
            return None
        if row > last and not is_worked_out[row] and not may_be_caption[row]:
            return row
    return None
