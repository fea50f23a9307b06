"""Which stored row a row number means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from canovix_assets.errors import ConfigError, Refused
from canovix_assets.phrases import some
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run, SourceFile, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.views import quarantine_sql, rows_sql
from canovix_assets.store.workbench import fetch_records, reader

_MOST_CHOICES = 12


class NoSuchRow(Refused):
    """No served row has that number."""


class UnclearRow(ConfigError):
    """The option `release`, `file` or `sheet` must be given, or given otherwise."""

    def __init__(self, option: str, fault: str, choices: Iterable[str]) -> None:
        self.option, self.choices = option, some(sorted(set(choices)), _MOST_CHOICES)
        super().__init__(f"{fault} Choose with --{option}: {self.choices}.")


@dataclass(frozen=True)
class StoredRow:
    run: Run
    file: SourceFile
    #: Every column of the stored row, lineage included.
    cells: dict[str, Any]

    @property
    def sheet(self) -> str | None:
        return self.cells["_sheet"] or None


def find_row(
    home: Home, stored: StoredDataset, row: int, release: str | None, file: str | None, sheet: str | None
) -> StoredRow:
    runs = stored.served if release is None else list(filter(None, [stored.served_run(release)]))
    if not runs:
        raise NoSuchRow(f"{stored.id} serves no rows{f' for {release}' if release else ''}: its load did not pass.")
    files = _files(home, runs, file)
    if found := _rows(home, rows_sql(home, runs), runs, files, row, sheet):
        _require_one(found, row)
        return found[0]
    place = f"Row {row}{f' of the sheet {sheet!r}' if sheet else ''}"
    if withheld := _rows(home, quarantine_sql(home, runs), runs, files, row, sheet):
        reasons = ", ".join(withheld[0].cells["reason_codes"])
        raise NoSuchRow(f"{place} is not served ({reasons}). It is in the table quarantine.{stored.id}.")
    raise NoSuchRow(
        f"{place} is not a served row of {stored.id}. Give a row's `_row`, which counts from 1 as a spreadsheet "
        "does, with titles, the header and blank rows."
    )


def _files(home: Home, runs: Sequence[Run], wanted: str | None) -> dict[str, SourceFile]:
    files = catalog.source_files(home, list(dict.fromkeys(file_id for run in runs for file_id in run.file_ids)))
    if wanted is not None:
        exact = [file for file in files if wanted in (file.id, file.name)]
        if not (named := exact or [file for file in files if file.name.endswith(f"/{wanted}")]):
            raise UnclearRow("file", f"No served file is called {wanted!r}.", (file.name for file in files))
        files = named
    return {file.id: file for file in files}


def _rows(
    home: Home, select: str, runs: Sequence[Run], files: dict[str, SourceFile], row: int, sheet: str | None
) -> list[StoredRow]:
    with reader(home) as connection:
        rows = fetch_records(connection, f"SELECT * FROM ({select}) WHERE _row = {min(max(row, 0), 2**63 - 1):d}")
    by_id = {run.id: run for run in runs}
    return [
        StoredRow(by_id[cells["_run_id"]], files[cells["_source_file_id"]], cells)
        for cells in rows
        if cells["_source_file_id"] in files and (not sheet or sheet == cells["_sheet"])
    ]


def _require_one(found: Sequence[StoredRow], row: int) -> None:
    names = [one.file.name for one in found]
    choices = {
        "release": [one.run.release for one in found],
        "file": names if len(set(names)) > 1 else [one.file.id for one in found],
        "sheet": [one.sheet or "" for one in found],
    }
    for option, values in choices.items():
        if len(set(values)) > 1:
            raise UnclearRow(option, f"More than one {option} has a row {row}.", values)
