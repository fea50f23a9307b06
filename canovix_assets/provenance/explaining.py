"""One served row, cell by cell, beside what its source printed."""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import pyarrow as pa
from cachetools import TTLCache

from canovix_assets.config.patches import Patch, hand_written_value
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.languages import ENGLISH
from canovix_assets.normalize.plan import Plan
from canovix_assets.normalize.text import clean_text
from canovix_assets.normalize.typed_cells import MARKS
from canovix_assets.phrases import some
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.casting import with_marks_read
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.job import PIPELINE_VERSION, InputFile
from canovix_assets.pipeline.patches import patches_of_row
from canovix_assets.pipeline.rereading import plans_of, reopen, reread_row
from canovix_assets.problems import Problem, phrase
from canovix_assets.provenance.rules import cell_rules, derived_rules
from canovix_assets.semantics.personal import mask_published, mask_text, redact, redact_address
from canovix_assets.store import catalog, derived
from canovix_assets.store.entries import Run, SourceFile, StoredDataset
from canovix_assets.store.files import has_raw
from canovix_assets.store.home import Home
from canovix_assets.store.views import parquet_sql, quarantine_sql, rows_sql
from canovix_assets.store.workbench import fetch_records, reader

_MOST_CHOICES = 12
_CACHED_BYTES = 300 * 10**6
_CACHED_SECONDS = 15 * 60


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


class _OpenFile:
    """The tables of an archived file, and the scratch folder into which their text may have been unpacked."""

    def __init__(self, home: Home, file: SourceFile, run: Run) -> None:
        cleanup = ExitStack()
        weakref.finalize(self, cleanup.close)
        scratch = cleanup.enter_context(home.scratch())
        archived = InputFile(home.raw_path(file.checksum), file.name, file.id, file.checksum)
        self.reading = catalog.readings(home, run)[file.id]
        self.fragments = reopen(archived, catalog.run_config(home, run), self.reading, scratch)
        #: A file that is larger than the cache takes all of it, rather than being parsed for every row.
        self.cached_bytes = min(sum(each.table.size for each in self.fragments) + 10**6, _CACHED_BYTES)


class OpenFiles:
    """The files whose rows were explained lately. A workbook must be parsed whole to give one row."""

    def __init__(self) -> None:
        self._files: TTLCache[tuple[str, str], _OpenFile] = TTLCache(
            _CACHED_BYTES, _CACHED_SECONDS, getsizeof=lambda file: file.cached_bytes
        )
        self._cache_lock = Lock()
        #: Parsing can take many times a file's size in memory, so only one file is parsed at a time.
        self._parsing_lock = Lock()

    def open(self, home: Home, row: StoredRow) -> _OpenFile:
        key = (row.run.id, row.file.id)
        if opened := self._cached(key):
            return opened
        with self._parsing_lock:
            opened = self._cached(key) or _OpenFile(home, row.file, row.run)
            with self._cache_lock:
                self._files[key] = opened
        return opened

    def _cached(self, key: tuple[str, str]) -> _OpenFile | None:
        with self._cache_lock:
            return self._files.get(key)


def explain(
    home: Home, dataset_id: str, row: int, release: str | None = None, file: str | None = None, sheet: str | None = None
) -> dict[str, Any]:
    """The `source` and the `fields` of a served row. `file` is a name or a `_source_file_id`."""
    stored = catalog.dataset(home, dataset_id)
    return explain_row(home, find_row(home, stored, served_runs(stored, release), row, file, sheet), OpenFiles())


def explain_row(home: Home, row: StoredRow, files: OpenFiles, language: str = ENGLISH) -> dict[str, Any]:
    """Only served columns appear, so the result is safe to publish."""
    source = {
        "url": redact_address(row.file.url),
        "name": redact_address(row.file.name),
        "checksum": row.file.checksum,
        "sheet": row.sheet,
        "row": row.cells["_row"],
        "release": row.run.release,
        "run_id": row.run.id,
        "pipeline_version": row.run.pipeline_version,
        "fetched_at": row.file.fetched_at.isoformat(),
    }
    fields = _fields(home, row, files)
    for field in fields:
        field["rules"] = [each.worded(language=language) for each in field["rules"]]
    return {"source": source, "fields": fields}


def _fields(home: Home, row: StoredRow, files: OpenFiles) -> list[dict[str, Any]]:
    if row.run.pipeline_version != PIPELINE_VERSION:
        return _fields_of_earlier_version(row)
    if not has_raw(home, row.file.checksum, row.file.size):
        raise Refused(f"The archived copy of {row.file.name} is missing or damaged. Run `canovix verify`.")
    opened = files.open(home, row)
    fragment, cells = reread_row(opened.fragments, opened.reading, row.sheet, row.cells["_row"])
    # They may be fewer than the file gave, where some have been withheld since the run was cited.
    served = [column["name"] for column in row.run.columns]
    plans = plans_of(opened.reading, row.sheet)
    numbers = patches_of_row(opened.reading, row.sheet, row.cells["_row"])
    patches = [catalog.run_config(home, row.run).patches[number - 1] for number in numbers]
    edits = _edits_of_record(home, row)

    def field(bound: Bound, stored: Mapping[str, Any]) -> dict[str, Any]:
        explained = _field(bound, stored[bound.name], cells, plans[bound.name], served, home.secret)
        for patch in patches:
            # Under `unpivot` a source row has many values, of which a patch may change only some.
            if patch.column == bound.name and (not fragment.table.wide or _picks(patch, stored, plans)):
                explained["rules"] = [phrase("corrected by a patch: {reason}", reason=redact([patch.reason])[0])]
        explained["rules"] += edits.get(bound.name, [])
        return explained

    columns = [bound for bound in fragment.bound if bound.name in served]
    if not fragment.table.wide:
        return [field(bound, row.cells) for bound in columns]
    groups, per_value = _columns_of_long_form(fragment)
    fields = [field(bound, row.cells) for bound in columns if bound not in groups + per_value]
    for stored in _long_rows(home, row):
        index = fragment.table.located.positions.index(stored["_column"] - 1)
        said = {bound.name: stored[bound.name] for bound in groups if bound.name in served}
        for bound in per_value:
            if bound.name in served:
                at_cell = replace(bound, index=index, header=fragment.table.headers[index])
                fields.append(field(at_cell, stored) | {"groups": said})
                fields[-1]["rules"] += [
                    phrase("{name} is {value}, from the header", name=name, value=value) for name, value in said.items()
                ]
    return fields


def _edits_of_record(home: Home, row: StoredRow) -> dict[str, list[Problem]]:
    """By column, what `records --set` has put in place of this row's value, as the history notes it."""
    history = derived.current(home, "history", row.run.dataset_id)
    place = [row.run.id, row.file.id, row.sheet, row.cells["_row"]]
    edits = {}
    for edit in history.note.get("edits", ()) if history else ():
        if edit["row"] == place:
            figures = {"value": edit["value"] or "NULL", "reason": edit["reason"]}
            edits[edit["field"]] = [phrase("in the records, corrected by hand to {value}: {reason}", **figures)]
    return edits


def _columns_of_long_form(fragment: Fragment) -> tuple[list[Bound], list[Bound]]:
    """The columns that `unpivot` takes from headers, and the value column with those derived from either."""
    assert fragment.table.wide
    value = len(fragment.table.headers) - 1
    groups = [bound for bound in fragment.bound if bound.index in range(value - len(fragment.table.wide.groups), value)]
    per_value: list[Bound] = []
    for bound in fragment.bound:
        if bound.index == value or bound.column.from_ in [each.name for each in groups + per_value]:
            per_value.append(bound)
    return groups, per_value


def _long_rows(home: Home, row: StoredRow) -> list[dict[str, Any]]:
    """Each served row that `unpivot` made of a source row. Only the parts themselves have its `_column`."""
    select = f"SELECT * FROM {parquet_sql(home, row.run.silver)} WHERE _row = {row.cells['_row']:d} ORDER BY _column"
    with reader(home) as connection:
        rows = fetch_records(connection, select)
    return [each for each in rows if (each["_source_file_id"], each["_sheet"] or None) == (row.file.id, row.sheet)]


def _picks(patch: Patch, stored: Mapping[str, Any], plans: Mapping[str, Plan]) -> bool:
    """Whether a stored row holds the patch's new value, and those that its `where` asks for."""
    wanted = {**patch.where, patch.column: patch.set}
    return all(stored[name] == hand_written_value(text, name, plans[name].type) for name, text in wanted.items())


def _fields_of_earlier_version(row: StoredRow) -> list[dict[str, Any]]:
    """Another version may have read the file differently. A served run can be loaded again, but a cited one cannot."""
    if row.run.superseded_at is None:
        raise Refused(
            "This row was loaded by another version of Canovix, which may have read its file differently. "
            f"Run `canovix rebuild {row.run.dataset_id}` first."
        )
    reason = phrase("loaded by another version of Canovix, so the published cell is not shown")
    fields = []
    for column in row.run.columns:
        name, header = column["name"], column["source"]
        fields.append({"name": name, "value": row.cells[name], "raw_value": None, "header": header, "rules": [reason]})
    return fields


def _field(
    bound: Bound, value: object, cells: list[str], plan: Plan, served: list[str], secret: bytes
) -> dict[str, Any]:
    field = {"name": bound.name, "value": value, "raw_value": None, "header": None}
    if bound.column.is_derived:
        return field | {"rules": list(derived_rules(bound.column, value, served))}
    if bound.index is None:
        return field | {"rules": [phrase("the file has no such column, so NULL")]}
    published = cells[bound.index]
    raw = mask_published(pa.array([published]), secret)[0].as_py() if plan.is_masked else published
    rules = list(cell_rules(raw, value, plan, is_masked=raw != published))
    cleaned = clean_text(pa.array([published]))
    if with_marks_read(cleaned, bound.column) != cleaned:
        rules = [phrase("a mark, read as the config's `marks` says")]
    return field | {
        "raw_value": raw.lstrip(MARKS),
        "header": mask_text(bound.header or "", secret),
        "rules": rules,
    }


def served_runs(stored: StoredDataset, release: str | None) -> list[Run]:
    """The runs in which to look for a row: that of one release, or all that `silver` serves."""
    if release is None:
        runs = stored.served
    else:
        run = stored.served_run(release)
        runs = [run] if run else []
    if not runs:
        raise NoSuchRow(f"{stored.id} serves no rows{f' for {release}' if release else ''}: its load did not pass.")
    return runs


def find_row(
    home: Home, stored: StoredDataset, runs: Sequence[Run], row: int, file: str | None, sheet: str | None
) -> StoredRow:
    """The one row of these runs that has this number, in this file and sheet if they are given."""
    if not any(run.file_ids for run in runs):
        raise NoSuchRow(f"{stored.id} is made by a query, so its rows come from no file. Explain a row of its inputs.")
    files = _files_named(home, runs, file)
    if found := _rows_numbered(home, rows_sql(home, runs), runs, files, row, sheet):
        _require_one(found, row)
        return found[0]
    place = f"Row {row} of the sheet {sheet!r}" if sheet else f"Row {row}"
    if quarantined := _rows_numbered(home, quarantine_sql(home, runs), runs, files, row, sheet):
        reasons = ", ".join(quarantined[0].cells["reason_codes"])
        said = [f"{place} is not served ({reasons}).", quarantined[0].cells["why"]]
        raise NoSuchRow(f"{' '.join(filter(None, said))} It is in the table quarantine.{stored.id}.")
    raise NoSuchRow(
        f"{place} is not a served row of {stored.id}. Give a row's `_row`, which counts from 1 as a spreadsheet "
        "does, with titles, the header and blank rows."
    )


def _files_named(home: Home, runs: Sequence[Run], wanted: str | None) -> dict[str, SourceFile]:
    """By id, the runs' files that `wanted` names: by their id, their name, or the end of their path."""
    file_ids = [file_id for run in runs for file_id in run.file_ids]
    files = catalog.source_files(home, list(dict.fromkeys(file_ids)))
    if wanted is None:
        return {file.id: file for file in files}
    named = [file for file in files if wanted in (file.id, file.name)]
    if not named:
        named = [file for file in files if file.name.endswith(f"/{wanted}")]
    if not named:
        raise UnclearRow("file", f"No served file is called {wanted!r}.", (file.name for file in files))
    return {file.id: file for file in named}


def _rows_numbered(
    home: Home, select: str, runs: Sequence[Run], files: dict[str, SourceFile], row: int, sheet: str | None
) -> list[StoredRow]:
    with reader(home) as connection:
        rows = fetch_records(connection, f"SELECT * FROM ({select}) WHERE _row = {min(max(row, 0), 2**63 - 1):d}")
    runs_by_id = {run.id: run for run in runs}
    return [
        StoredRow(runs_by_id[cells["_run_id"]], files[cells["_source_file_id"]], cells)
        for cells in rows
        if cells["_source_file_id"] in files and (not sheet or sheet == cells["_sheet"])
    ]


def _require_one(found: Sequence[StoredRow], row: int) -> None:
    names = [one.file.name for one in found]
    # A name with a personal number in it cannot be offered, and its redacted form would pick no file.
    are_names_enough = len(set(names)) > 1 and redact(names) == names
    choices = {
        "release": [one.run.release for one in found],
        "file": names if are_names_enough else [one.file.id for one in found],
        "sheet": [one.sheet or "" for one in found],
    }
    for option, values in choices.items():
        if len(set(values)) > 1:
            raise UnclearRow(option, f"More than one {option} has a row {row}.", values)
