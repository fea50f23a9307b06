"""Finding the tables in a file, and what a config for each should say."""

import glob
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq

from canovix_assets.config.table import Format
from canovix_assets.errors import ConfigError, Refused, Unavailable
from canovix_assets.layout.refusals import NoTableOnSheet
from canovix_assets.layout.row_words import is_about_others
from canovix_assets.layout.table import locate
from canovix_assets.normalize.names import column_names, names_a_code
from canovix_assets.onboarding.candidates import Candidate
from canovix_assets.onboarding.options import OPEN_GATE
from canovix_assets.pipeline.clean import cleaning, spec_of
from canovix_assets.pipeline.job import Loaded, ServedColumn
from canovix_assets.reading.containers import open_documents
from canovix_assets.reading.grid import Sheet, TextFile
from canovix_assets.reading.text import TextReader
from canovix_assets.settings import Settings
from canovix_assets.sources.fetching import fetch_by_name
from canovix_assets.store.sql import quote_name

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Draft:
    #: The `format:` keys that single this table out.
    format: Mapping[str, Any]
    columns: list[ServedColumn]
    key: tuple[str, ...]
    report: dict[str, Any]
    #: The values of the first served rows, column by column.
    sample: list[list[Any]]
    #: Why the default gate would not publish it. Empty when it would.
    gate_failure: str = ""
    #: What tells it from the file's other tables. Empty for the one that `clean` reads.
    label: str = ""

    @property
    def headers(self) -> list[str]:
        return [column.source or "" for column in self.columns]

    def renamed(self, names: list[str]) -> "Draft":
        if len(names) != len(self.columns):
            found = ", ".join(column.name for column in self.columns)
            raise ConfigError(f"--names gives {len(names)} names, but there are {len(self.columns)} columns: {found}.")
        new = {column.name: name for column, name in zip(self.columns, names, strict=True)}
        return replace(
            self,
            columns=[replace(column, name=new[column.name]) for column in self.columns],
            key=tuple(new[name] for name in self.key),
            report=self.report | {"columns": {new[name]: entry for name, entry in self.report["columns"].items()}},
        )


def draft_table(path: Path, format: Mapping[str, Any]) -> Draft:
    """A table that fails the gate is drafted all the same, since an edit of its config is the cure."""
    try:
        return _draft(path, format, {})
    except Refused as refusal:
        if not (refusal.report and refusal.report["rows_served"]):
            raise
        return replace(_draft(path, format, OPEN_GATE), gate_failure=str(refusal))


def _draft(path: Path, format: Mapping[str, Any], gate: Mapping[str, int]) -> Draft:
    with cleaning(path, spec_of({"format": format, "gate": gate})) as loaded:
        return Draft(format, loaded.columns, propose_key(loaded), loaded.report, _sample(loaded))


def _sample(loaded: Loaded) -> list[list[Any]]:
    names = [column.name for column in loaded.columns]
    batches = (
        batch for part in loaded.silver for batch in pq.ParquetFile(part).iter_batches(_SAMPLE_ROWS, None, names)
    )
    return [column.to_pylist() for column in next(batches).columns]


_MOST_PARTS = 3
_PERIODS = ("year", "month", "quarter")
#: They differ from row to row, but name no record: the next release numbers its rows anew, and people move.
_INCIDENTAL = ("row_number", "phone", "mobile_phone", "fax", "postal_code", "address", "description", "remarks")


def propose_key(loaded: Loaded) -> tuple[str, ...]:
    rows = loaded.report["rows_served"]
    if rows < 3:
        return ()
    with duckdb.connect(config={"temp_directory": str(loaded.silver[0].parent / "spill")}) as connection:
        table = connection.read_parquet([glob.escape(str(part)) for part in loaded.silver])
        for key in dict.fromkeys(_plausible_keys(loaded)):
            if table.select(", ".join(map(quote_name, key))).distinct().shape[0] == rows:
                return key
    return ()


def _plausible_keys(loaded: Loaded) -> Iterator[tuple[str, ...]]:
    """A code, or else the labels that lead the table. An amount is unique only by chance."""
    columns = [column for column in loaded.columns if column.name not in _INCIDENTAL]
    is_full = {name: not entry["nulls"] for name, entry in loaded.report["columns"].items()}
    yield from ((column.name,) for column in columns if is_full[column.name] and names_a_code(column.source or ""))
    leading = [column.name for column in takewhile(lambda one: is_full[one.name] and _is_label(one), columns)]
    yield from (tuple(leading[:count]) for count in range(1, min(len(leading), _MOST_PARTS) + 1))


def _is_label(column: ServedColumn) -> bool:
    return column.type in ("text", "date") or column.name in _PERIODS


_MOST_BLOCKS = 60
#: A block of stacked tables may itself be tables side by side.
_MOST_CUTS = 2


@dataclass
class Survey:
    drafts: list[Draft] = field(default_factory=list)
    #: Why each other sheet or block gave no draft.
    left_out: list[str] = field(default_factory=list)

    def add(self, path: Path, format: Mapping[str, Any], label: str, cuts: int) -> None:
        """`cuts` is how many times more a table may be cut into blocks."""
        try:
            self.drafts.append(replace(draft_table(path, format), label=label))
        except Refused as refusal:
            if cuts and _has_blocks(refusal):
                self.add_blocks(path, refusal, label, cuts)
            else:
                self.left_out.append(str(refusal))

    def add_blocks(self, path: Path, refusal: Refused, label: str, cuts: int) -> None:
        for number, format in enumerate(refusal.formats[:_MOST_BLOCKS], 1):
            self.add(path, format, f"{label} {number}".strip(), cuts - 1)
        if len(refusal.formats) > _MOST_BLOCKS:
            self.left_out.append(f"Only the first {_MOST_BLOCKS} of {len(refusal.formats)} blocks were drafted.")


def survey(path: Path, hints: Mapping[str, Any], *, into_blocks: bool) -> Survey:
    """Raises the file's own refusal when it gives no draft. A hint that points at one table keeps to that table."""
    found, cuts, names = Survey(), _MOST_CUTS if into_blocks else 0, None
    try:
        first = draft_table(path, hints)
    except Refused as refusal:
        if cuts and _has_blocks(refusal):
            found.add_blocks(path, refusal, "", cuts)
        if not found.drafts:
            raise
        taken = {_label(format) for format in refusal.formats}
    else:
        found.drafts.append(first)
        if not first.report["files"][0]["skipped"]:
            return found
        taken, names = set(first.report["files"][0]["sheets"]), sorted(column_names(first.headers))
    if hints.keys() <= {"encoding", "delimiter", "quote", "member"}:
        for place in list(_other_tables(path, Format(**hints), taken, names)):
            found.add(path, {**hints, **place}, _label(place), cuts)
    return found


def _has_blocks(refusal: Refused) -> bool:
    """A single `format` is a doubt for a person to settle, such as whether to read a form as a table."""
    return len(refusal.formats) > 1


def _label(place: Mapping[str, Any]) -> str:
    """As the report names a sheet."""
    return "/".join(place[key] for key in ("member", "sheet") if place.get(key))


def sheets_in(path: Path, format: Format) -> Iterator[tuple[dict[str, str], Sheet]]:
    """Each visible sheet that has cells, with the `format:` keys that choose it."""
    with tempfile.TemporaryDirectory(prefix="canovix-") as scratch:
        for document in open_documents(path, format, Path(scratch))[0]:
            content = document.content
            for sheet in [TextReader(content).sheet()] if isinstance(content, TextFile) else content:
                place = {"member": document.member, "sheet": sheet.name}
                if sheet.height and not sheet.is_hidden:
                    yield {key: value for key, value in place.items() if value}, sheet


def _other_tables(path: Path, format: Format, taken: set[str], names: list[str] | None) -> Iterator[dict[str, str]]:
    for place, sheet in sheets_in(path, format):
        if (
            _label(place) not in taken
            and not is_about_others(_label(place))
            and _is_another_table(sheet, format, names)
        ):
            yield place


def _is_another_table(sheet: Sheet, format: Format, names: list[str] | None) -> bool:
    """Notes have no header or one column. A sheet under the first table's header continues or repeats it."""
    try:
        located = locate(sheet, format)
    except Refused as refusal:
        return not isinstance(refusal, NoTableOnSheet)
    own = column_names([*located.headers, *(["section"] if located.sections else [])])
    return bool(located.header_rows) and len(located.headers) > 1 and sorted(own) != names


@dataclass
class Examined:
    candidate: Candidate
    #: Its bytes on this machine. None when they could not be fetched.
    path: Path | None = None
    drafts: list[Draft] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    fault: Refused | Unavailable | None = None


@contextmanager
def examining(
    candidates: Sequence[Candidate], settings: Settings, hints: Mapping[str, Any], *, into_blocks: bool
) -> Iterator[list[Examined]]:
    """Each candidate with its drafts or its fault. Downloads last until the block ends."""
    with tempfile.TemporaryDirectory(prefix="canovix-") as folder:
        examined = [Examined(candidate) for candidate in candidates]
        for number, one in enumerate(examined):
            try:
                one.path = _on_this_machine(one.candidate, Path(folder, str(number)), settings)
                found = survey(one.path, hints, into_blocks=into_blocks)
            except (Refused, Unavailable) as fault:
                one.fault = fault
            else:
                one.drafts = [draft for draft in found.drafts if not _is_covered(one, draft, examined[:number])]
                one.left_out = found.left_out
        yield examined


def _on_this_machine(candidate: Candidate, folder: Path, settings: Settings) -> Path:
    return Path(*candidate.place) if candidate.file.path else fetch_by_name(candidate.file, folder, settings)


def _is_covered(later: Examined, draft: Draft, earlier: Sequence[Examined]) -> bool:
    """Whether an earlier config already takes in this table: another part of it, or the same in another format."""
    file = later.candidate.file
    return any(
        any(re.search(one.candidate.keys["source"]["resource"], name) for name in (file.title, file.name))
        for one in earlier
        for other in one.drafts
        if (other.headers, other.format) == (draft.headers, draft.format)
    )
