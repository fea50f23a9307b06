"""A run's stored layout, and reading its raw cells again by it: one row to explain it, or all to look for errors.

The load decided which fragments to read, which of their rows are not data, and which header each column reads.
None of that is decided again here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from canovix_assets.config.columns import ColumnType
from canovix_assets.config.table import TableSpec
from canovix_assets.errors import Refused
from canovix_assets.normalize.number_forms import Convention
from canovix_assets.normalize.plan import Plan
from canovix_assets.pipeline.binding import bind, bind_inferred
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.opening import open_tables
from canovix_assets.pipeline.passes import Load
from canovix_assets.pipeline.tables import Table
from canovix_assets.pipeline.wide_columns import find_wide_columns
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.text import Span

READ_DIFFERENTLY = ProblemKind(
    "read_differently", "{name} no longer reads as it did when it was loaded. Run `canovix rebuild` first."
)
NO_SUCH_ROW = ProblemKind("no_such_source_row", "The archived file has no row {row} below its header.")


class StoredLayout(TypedDict):
    """Where one fragment stands on its sheet, and what the load made of its rows. It holds no cell."""

    first_row: int
    last_row: int | None
    positions: list[int]
    #: The `_row` numbers that are not data, by their reason code.
    set_aside: dict[str, list[int]]
    grand_total: int | None
    has_section: bool
    #: Whether every row of a long table was to be searched.
    in_full: bool
    constants: dict[str, str]
    #: For each column that reads a header, the header's index.
    columns: dict[str, int]


def readings(load: Load) -> dict[str, Any]:
    """For each file id and each `_sheet` in it (empty for none): its layouts, its blocks and its columns' plans."""
    notes: dict[str, Any] = {}
    # Many small files may have the very same plans.
    as_json: dict[int, dict[str, object]] = {}
    for fragment in load.fragments:
        own = load.plans[fragment.document]
        plans = as_json.get(id(own)) or {name: _plan_as_json(plan) for name, plan in own.items()}
        as_json[id(own)] = plans
        sheets = notes.setdefault(fragment.file.id, {})
        sheet = sheets.setdefault(fragment.table.label or "", {"layouts": [], "spans": [], "plans": plans})
        sheet["layouts"].append(_layout(load, fragment))
    for fragment, result in load.blocks:
        sheet = notes[fragment.file.id][fragment.table.label or ""]
        sheet["spans"].append(list(vars(result.span).values()))
        if result.patches.rows:
            sheet.setdefault("patches", []).extend(result.patches.rows.items())
    return notes


def plans_of(reading: Mapping[str, Any], sheet: str | None) -> dict[str, Plan]:
    """How each column was read. `reading` is one file's entry in `Loaded.readings`."""
    return {name: _plan_from_json(stored) for name, stored in reading[sheet or ""]["plans"].items()}


def reopen(file: InputFile, spec: TableSpec, reading: Mapping[str, Any], scratch: Path) -> list[Fragment]:
    """The fragments that a run loaded from a file, laid out and bound as they were then."""
    scratch.mkdir(parents=True, exist_ok=True)
    in_full = any(layout.get("in_full") for sheet in reading.values() for layout in sheet.get("layouts", ()))
    tables = open_tables(file.path, spec, scratch, in_full=in_full)[0]
    fragments = []
    for label, sheet in reading.items():
        on_sheet = [table for table in tables if (table.label or "") == label]
        # Runs of format 1 stored no layout.
        if "layouts" not in sheet:
            fragments += [Fragment.of(file, table, spec) for table in on_sheet]
        for layout in sheet.get("layouts", ()):
            table = next((table for table in on_sheet if _is_at(table, layout)), None)
            if table is None:
                raise Refused(READ_DIFFERENTLY(name=file.name))
            fragments.append(_restored(file, table, layout, spec, list(sheet["plans"])))
    return fragments


def reread_row(
    fragments: Sequence[Fragment], reading: Mapping[str, Any], sheet: str | None, row: int
) -> tuple[Fragment, list[str]]:
    """The row's fragment, and its raw cell under each header. Of a long text file, only one block is read."""
    spans = [Span(*span) for span in reading.get(sheet or "", {}).get("spans", ())]
    holding = [span for span in spans if span.first_row <= row < span.first_row + span.rows]
    for fragment in fragments:
        for span in holding if fragment.table.label == sheet else ():
            block = fragment.table.block(span)
            if len(place := np.flatnonzero(block.rows == row)):
                return fragment, [column.take(place)[0].as_py() for column in block.columns]
    raise Refused(NO_SUCH_ROW(row=row))


def _layout(load: Load, fragment: Fragment) -> StoredLayout:
    located = fragment.table.located
    set_aside: dict[str, list[int]] = {}
    for row, code in {**located.set_aside, **dict.fromkeys(load.total_rows[fragment], "total_row")}.items():
        set_aside.setdefault(code, []).append(row)
    return {
        "first_row": located.first_row,
        "last_row": located.last_row,
        "positions": list(located.positions),
        "set_aside": set_aside,
        "grand_total": load.grand_totals[fragment],
        "has_section": fragment.table.has_section,
        "in_full": located.sheet.is_to_be_searched,
        "constants": dict(located.constants),
        "columns": {bound.name: bound.index for bound in fragment.bound if bound.index is not None},
    }


def _is_at(table: Table, layout: StoredLayout) -> bool:
    return table.located.first_row == layout["first_row"] and list(table.located.positions) == layout["positions"]


def _restored(file: InputFile, table: Table, layout: StoredLayout, spec: TableSpec, names: Sequence[str]) -> Fragment:
    set_aside = {row: code for code, rows in layout["set_aside"].items() for row in rows}
    table.has_section, table.levels = layout["has_section"], spec.sections
    table.located = replace(
        table.located,
        last_row=layout["last_row"],
        set_aside=set_aside,
        grand_total=layout["grand_total"],
        constants=layout["constants"],
    )
    table.wide = find_wide_columns(table.located, spec.unpivot) if spec.unpivot else None
    bound = []
    for column in bind(spec, table) if spec.columns else bind_inferred({}, table.headers, names):
        index = layout["columns"].get(column.name)
        bound.append(replace(column, index=index, header=None if index is None else table.headers[index]))
    return Fragment(file, table, bound)


def _plan_as_json(plan: Plan) -> dict[str, object]:
    return {key: value for key, value in vars(plan).items() if value != getattr(Plan, key)}


def _plan_from_json(stored: Mapping[str, Any]) -> Plan:
    plan = Plan(**stored)
    return replace(plan, type=ColumnType(plan.type), convention=Convention(plan.convention))
