"""Trying a file out before it has a config: its tables, the role of each row on a sheet, and one table cleaned."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from canovix_assets.config.reasons import REASONS, Action
from canovix_assets.errors import CanovixError, Refused, problem_of
from canovix_assets.layout.listing import Entry
from canovix_assets.layout.regions import Region
from canovix_assets.layout.table import located
from canovix_assets.layout.weights import Role
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.pipeline.clean import cleaning, spec_of
from canovix_assets.pipeline.job import ServedColumn
from canovix_assets.pipeline.listing import ListedTable, all_entries, describe, keys_for, opened
from canovix_assets.problems import Problem, phrase
from canovix_assets.reading.grid import Sheet
from canovix_assets.semantics.personal import mask

#: The choice of no one table: the file as `clean` reads it, with every sheet that continues the first.
WHOLE_FILE = 0
SHEET_ROWS = 300
SHEET_COLUMNS = 40
_CELL_LETTERS = 120
_ROWS_ABOVE_TABLE = 10
_SAMPLE_ROWS = 12
_ROLE_NAMES = {
    Role.TITLE: "title",
    Role.HEADER: "header",
    Role.CODE_ROW: "header",
    Role.RECORD: "record",
    Role.SECTION: "section",
    Role.WRAPPED: "record",
    Role.NOTE: "note",
    Role.BLANK: "blank",
}
_SET_ASIDE_ROLES = {"total_row": "total", "repeated_header": "header"}


@dataclass(frozen=True)
class SheetRow:
    number: int
    #: As published, with personal numbers masked.
    cells: Sequence[str]
    #: title, header, record, section, total, note, rejected or blank. None where no table was found.
    role: str | None = None
    reason: Problem | None = None
    #: The indexes of its cells that belong to the chosen table.
    chosen: range = range(0)


@dataclass(frozen=True)
class CleanTable:
    columns: list[ServedColumn]
    report: dict[str, Any]
    #: The served rows, as Parquet files.
    parts: list[Path]
    sample: list[dict[str, Any]]
    #: By sheet and `_row`, the reason codes of the rows that are not served.
    left_out: dict[tuple[str, int], list[str]]


@dataclass(frozen=True)
class Trial:
    """What one choice of table and form gives. It has a `table` or a `refusal`."""

    tables: list[ListedTable] = field(default_factory=list)
    #: A table's number, or WHOLE_FILE.
    choice: int = WHOLE_FILE
    #: The config keys that make this choice again.
    config: dict[str, Any] = field(default_factory=dict)
    sheet_name: str | None = None
    rows: list[SheetRow] = field(default_factory=list)
    #: Whether the sheet has rows or columns that are not in `rows`.
    is_cut: bool = False
    table: CleanTable | None = None
    refusal: Problem | None = None


def try_file(path: Path, choice: int | None, is_long: bool, folder: Path) -> Trial:
    """Clean one of the file's tables into `folder`. With no `choice`, the whole file if it is one table, or the first.

    It moves the process's temporary files into `folder` too, so it is for a process of its own.
    """
    tempfile.tempdir = str(folder)
    try:
        return _try_file(path, choice, is_long, folder)
    except Exception as fault:
        return Trial(refusal=_without_folder(problem_of(fault), path))


def _try_file(path: Path, choice: int | None, is_long: bool, folder: Path) -> Trial:
    with opened(path, {}) as file:
        entries = all_entries(file)
        chosen = next((entry for entry in entries if entry.number == choice), None)
        trial = _clean(path, keys_for(file, chosen) if chosen else {}, is_long, folder)
        if choice is None and trial.refusal and len(entries) > 1:
            chosen = entries[0]
            trial = _clean(path, keys_for(file, chosen), is_long, folder)
        tables = [describe(file, entry) for entry in entries]
        trial = replace(trial, tables=tables, choice=chosen.number if chosen else WHOLE_FILE)
        if not entries:
            sheets = [sheet for document in file.documents for sheet in document.sheets if sheet.height]
            return _with_sheet(trial, sheets[0], 0) if sheets else trial
        labels = ["/".join(filter(None, (table.member, table.sheet))) for table in tables]
        read = trial.table.report["files"][0]["sheets"] if trial.table else []
        shown = chosen or next(
            (entry for entry, label in zip(entries, labels, strict=True) if label in read), entries[0]
        )
        return _with_roles(trial, shown, file.entries, labels[entries.index(shown)])


def _clean(path: Path, format: Mapping[str, Any], is_long: bool, folder: Path) -> Trial:
    config: dict[str, Any] = {"format": dict(format)} if format else {}
    if is_long:
        config["unpivot"] = "auto"
    try:
        with cleaning(path, spec_of(config)) as loaded:
            parts = [Path(shutil.move(part, folder / f"{secrets.token_hex(8)}.parquet")) for part in loaded.silver]
            left_out = {}
            for part in loaded.quarantine:
                for row in pq.ParquetFile(part).read(["_sheet", "_row", "reason_codes"]).to_pylist():
                    left_out[row["_sheet"] or "", row["_row"]] = row["reason_codes"]
    except CanovixError as fault:
        return Trial(config=config, refusal=_without_folder(fault.problem, path))
    batches = (batch for part in parts for batch in pq.ParquetFile(part).iter_batches(_SAMPLE_ROWS))
    table = CleanTable(loaded.columns, dict(loaded.report), parts, next(batches).to_pylist(), left_out)
    return Trial(config=config, table=table)


def _without_folder(problem: Problem, path: Path) -> Problem:
    return problem.masked(lambda text: text.replace(f"{path.parent}/", ""))


def _with_sheet(trial: Trial, sheet: Sheet, top: int) -> Trial:
    """The trial with the sheet's cells from the row at index `top` on."""
    secret = secrets.token_bytes(16)
    # Masked before it is shortened, or the first digits of a number would survive.
    columns = [mask(as_published(column[top : top + SHEET_ROWS]), secret) for column in sheet.columns[:SHEET_COLUMNS]]
    rows = []
    for number, cells in enumerate(zip(*(column.to_pylist() for column in columns), strict=True), top + 1):
        rows.append(SheetRow(number, [" ".join(cell.split())[:_CELL_LETTERS] for cell in cells]))
    is_cut = sheet.is_head or len(rows) < sheet.height or len(columns) < len(sheet.columns)
    return replace(trial, sheet_name=sheet.name, rows=rows, is_cut=is_cut)


def _with_roles(trial: Trial, shown: Entry, entries: Sequence[Entry], sheet_label: str) -> Trial:
    """The trial with the sheet of the table `shown`, and the role of each row in it and in its neighbours."""
    region = shown.region
    fits = region.rows.start < SHEET_ROWS // 2
    trial = _with_sheet(trial, region.sheet, 0 if fits else region.rows.start - _ROWS_ABOVE_TABLE)
    numbers = range(trial.rows[0].number, trial.rows[-1].number + 1)
    roles: dict[int, tuple[str, Problem]] = {}
    # Where tables stand side by side, a row goes by the one that is shown, which therefore comes last.
    for each in [*(entry.region for entry in entries if entry.region.sheet is region.sheet), region]:
        roles |= {number: (role, reason) for number, role, reason in _roles(each, numbers)}
    left_out = trial.table.left_out if trial.table else {}
    rows = []
    for row in trial.rows:
        role, reason = roles.get(row.number, (None, None))
        codes = left_out.get((sheet_label, row.number))
        if codes and role == "record":
            role, reason = _left_out_role(codes[0]), phrase(REASONS[codes[0]].meaning)
        is_chosen = trial.choice == WHOLE_FILE or row.number - 1 in (*region.header_rows, *region.code_rows)
        is_chosen = is_chosen or row.number - 1 in region.rows
        rows.append(
            replace(row, role=role, reason=reason, chosen=region.window.column_range if is_chosen else range(0))
        )
    return replace(trial, rows=rows)


def _roles(region: Region, numbers: range) -> Iterator[tuple[int, str, Problem]]:
    """The number, role and reason of each of the region's rows that is among `numbers`."""
    own = range(max(region.rows.start + 1, numbers.start), min(region.rows.stop + 1, numbers.stop))
    if not own:
        return
    try:
        table = located(region)
        set_aside, reasons = table.set_aside, table.reasons
    except Refused:
        set_aside, reasons = {}, {}
    for number in own:
        role, code = Role(region.reading.roles[number - 1]), set_aside.get(number)
        if code and (code != "note_row" or role is Role.RECORD):
            yield number, _left_out_role(code), reasons.get(number) or phrase(REASONS[code].meaning)
        else:
            yield number, _ROLE_NAMES[role], phrase(region.reading.reason(number - 1))


def _left_out_role(code: str) -> str:
    return "rejected" if REASONS[code].action is not Action.SET_ASIDE else _SET_ASIDE_ROLES.get(code, "note")
