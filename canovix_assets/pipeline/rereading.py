"""Reading a file's raw cells again: one row to explain it, or every row to look for errors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from canovix_assets.config.columns import ColumnType
from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.number_forms import Convention
from canovix_assets.normalize.plan import Plan
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.passes import Load
from canovix_assets.pipeline.tables import Table
from canovix_assets.pipeline.workers import Result, in_parallel
from canovix_assets.reading.quoting import Rows
from canovix_assets.reading.text import Span


def readings(load: Load) -> dict[str, Any]:
    """For each file id and each `_sheet` in it (empty for none), its blocks and its columns' plans."""
    notes: dict[str, Any] = {}
    for table, result in load.blocks:
        sheets = notes.setdefault(table.file.id, {})
        if (label := table.table.label or "") not in sheets:
            sheets[label] = {
                "spans": [],
                "plans": {name: _noted(plan) for name, plan in load.plans[table.name].items()},
            }
        sheets[label]["spans"].append(astuple(result.span))
    return notes


def _noted(plan: Plan) -> dict[str, object]:
    return {key: value for key, value in vars(plan).items() if value != getattr(Plan, key)}


def plans_of(reading: Mapping[str, Any], sheet: str | None) -> dict[str, Plan]:
    """How each column was read. `reading` is one file's entry in `Loaded.readings`."""
    kinds = {"type": ColumnType, "convention": Convention}
    return {
        name: Plan(**{key: kinds[key](value) if key in kinds else value for key, value in noted.items()})  # type: ignore[arg-type]
        for name, noted in reading[sheet or ""]["plans"].items()
    }


def reread_row(tables: list[Table], reading: Mapping[str, Any], sheet: str | None, row: int) -> tuple[Table, list[str]]:
    """The table, and the row's raw cell under each of its headers. Of a long text file, only one block is read."""
    table = next((table for table in tables if table.label == sheet), None)
    noted = (Span(*span) for span in reading.get(sheet or "", {}).get("spans", ()))
    span = next((span for span in noted if 0 <= row - span.first_row < span.rows), None)
    block = table.block(span) if table and span else None
    if not table or not block or row not in block.rows:
        raise Refused(f"The archived file has no row {row} below its header.")
    return table, [column.take(np.flatnonzero(block.rows == row))[0].as_py() for column in block.columns]


def raw_blocks(table: Table, use: Callable[[Block, Flags], Result]) -> Iterator[Result]:
    """What `use` makes of each block and the flags of its data rows. Several blocks are worked on at once.

    Padding, notes, malformed rows and totals are not data, but for a long table's totals, which only a load finds.
    """

    def read(piece: tuple[Span, Rows | None]) -> Result:
        block = table.block(*piece, table.repetitive)
        is_padding = block.padding()
        is_data = ~(is_padding | block.malformed())
        for _, rows in block.not_data(is_padding):
            is_data &= ~rows
        return use(block, is_data)

    return in_parallel(read, table.spans())
