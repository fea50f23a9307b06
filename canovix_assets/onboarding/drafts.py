"""Finding the tables in a file, and what a config for each should say."""

import glob
import logging
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from canovix_assets.errors import ConfigError, Refused, Unavailable
from canovix_assets.layout.listing import Entry
from canovix_assets.layout.sheets import is_front_matter
from canovix_assets.normalize.names import find_header, names_a_code
from canovix_assets.normalize.periods import plain_words
from canovix_assets.onboarding.candidates import Candidate
from canovix_assets.onboarding.options import OPEN_GATE
from canovix_assets.pipeline import copies
from canovix_assets.pipeline.clean import cleaning, spec_of
from canovix_assets.pipeline.job import Loaded, ServedColumn, Surroundings
from canovix_assets.pipeline.listing import describe, keys_for, opened
from canovix_assets.pipeline.opening import OpenFile
from canovix_assets.pipeline.parts import read_parts
from canovix_assets.pipeline.reporting import AMOUNT_NOT_UNPIVOTED
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.report import stored_rows
from canovix_assets.settings import Settings
from canovix_assets.sources.fetching import fetch_by_name
from canovix_assets.sources.grouping import subject_words
from canovix_assets.sources.releases import matches
from canovix_assets.store.sql import quote_name

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 200
_MOST_TABLES = 200
#: Hints that say how to read a file, and leave open which of its tables.
_READING_HINTS = frozenset(("encoding", "delimiter", "quote", "member", "sheet", "records", "legend"))
#: What is left out for one of these reasons is not a table of its own.
_REPEATS = (copies.COPY, copies.EXTRACT, copies.REPLACED, copies.NO_ROWS)

TOO_MANY_TABLES = ProblemKind("too_many_tables", "Only the first {drafted} of its {count} tables were drafted.")
IN_TABLE = ProblemKind("in_table", "Table {number}: {problem}")


@dataclass(frozen=True)
class DraftColumn:
    name: str
    type: str
    #: Its headers as published, or its position from 1 where no header would find it.
    sources: tuple[str | int, ...]
    unit: str | None = None
    optional: bool = False
    is_empty: bool = False
    #: Its values in the first served rows.
    sample: Sequence[object] = field(default=(), compare=False)

    @property
    def header(self) -> str | None:
        return self.sources[0] if isinstance(self.sources[0], str) else None


@dataclass(frozen=True)
class Draft:
    """What cleaning one table has shown about the config that it needs."""

    #: The `format:` keys that single this table out.
    format: Mapping[str, Any]
    columns: list[DraftColumn]
    key: tuple[str, ...]
    report: dict[str, Any]
    #: Why the default gate would not publish it. None when it would.
    gate_failure: Problem | None = None
    #: What tells it from the file's other tables: its sheet, or words of its caption. Empty for the main table.
    label: str = ""
    #: Whether the config has `unpivot: auto`.
    is_long: bool = False

    @property
    def checksum(self) -> str:
        return str(self.report["ingestion"]["checksum"])

    def renamed(self, names: Sequence[str]) -> "Draft":
        """The draft with every column under the name that `--names` gives it."""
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


@dataclass
class Examined:
    """A candidate with the drafts of its tables, or with the reason that it has none."""

    candidate: Candidate
    #: Its bytes on this machine. None when they could not be fetched.
    path: Path | None = None
    drafts: list[Draft] = field(default_factory=list)
    #: Why each of its other tables gave no draft.
    left_out: list[Problem] = field(default_factory=list)
    fault: Refused | Unavailable | None = None


@contextmanager
def examining(
    candidates: Sequence[Candidate], settings: Settings, hints: Mapping[str, Any], *, may_unpivot: bool = False
) -> Iterator[list[Examined]]:
    """Fetch each candidate and draft its tables. The downloads last until the block ends."""
    with tempfile.TemporaryDirectory(prefix="canovix-") as folder:
        examined = [Examined(candidate) for candidate in candidates]
        for number, one in enumerate(examined):
            file = one.candidate.file
            try:
                downloads = Path(folder, str(number))
                one.path = Path(*one.candidate.place) if file.path else fetch_by_name(file, downloads, settings)
                drafter = _Drafter(one.path, may_unpivot)
                drafter.draft_all(hints)
            except (Refused, Unavailable) as fault:
                one.fault = fault
            else:
                one.drafts = [draft for draft in drafter.drafts if not _is_covered(one, draft, examined[:number])]
                one.left_out = drafter.left_out
        yield examined


def _is_covered(later: Examined, draft: Draft, earlier: Sequence[Examined]) -> bool:
    """Whether an earlier config already takes in this table: another part of it, or the same in another format."""
    if "resource" not in later.candidate.source:
        return False
    file, sources = later.candidate.file, [column.sources for column in draft.columns]
    for one in earlier:
        if matches(one.candidate.source["resource"], file.title, file.name):
            for other in one.drafts:
                if other.format == draft.format and [column.sources for column in other.columns] == sources:
                    return True
    return False


@dataclass
class _Drafter:
    """Drafts every table of one file: the one that `clean` reads, and then each other by its caption or sheet."""

    path: Path
    may_unpivot: bool
    drafts: list[Draft] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)

    def draft_all(self, hints: Mapping[str, Any]) -> None:
        """Raises the file's own refusal if it gives no draft. A hint that points at one table keeps to that table."""
        try:
            first = self._draft(hints)
        except Refused as refusal:
            if hints.keys() <= _READING_HINTS:
                self._draft_parts(hints, refusal)
            if not self.drafts:
                raise
            return
        self.drafts.append(first)
        report = first.report["files"][0]
        repeats = [one["name"] for one in report["skipped"] if Problem.from_json(one["problem"]).is_a(*_REPEATS)]
        if len(report["skipped"]) > len(repeats) and hints.keys() <= _READING_HINTS - {"sheet"}:
            with suppress(Refused):
                self._draft_listed(hints, taken={*report["sheets"], *repeats})

    def _draft_parts(self, hints: Mapping[str, Any], refusal: Refused) -> None:
        """Draft the tables of a file that cannot be read as one."""
        try:
            self._draft_listed(hints, taken=set())
        except Refused:
            # Such as the lists of a JSON file. A single `format` is a doubt for a person to settle.
            for format in refusal.formats[:_MOST_TABLES] if len(refusal.formats) > 1 else ():
                with suppress(Refused):
                    self.drafts.append(
                        replace(self._draft({**hints, **format}), label=" ".join(map(str, format.values())))
                    )

    def _draft_listed(self, hints: Mapping[str, Any], taken: set[str]) -> None:
        """Draft each table of the file that is not on a sheet or member in `taken`."""
        with opened(self.path, hints) as file:
            entries = [entry for entry in file.entries if _is_worth_a_dataset(file, entry, taken, hints)]
            if len(entries) > _MOST_TABLES:
                self.left_out.append(TOO_MANY_TABLES(drafted=_MOST_TABLES, count=len(entries)))
            self._pin_first_draft(file, has_others=bool(entries))
            for entry, label in zip(entries[:_MOST_TABLES], _labels(file, entries), strict=False):
                try:
                    draft = self._draft({**hints, **keys_for(file, entry)}, file)
                except Refused as refusal:
                    self.left_out.append(IN_TABLE(number=entry.number, problem=refusal.problem))
                else:
                    self.drafts.append(replace(draft, label=label))

    def _pin_first_draft(self, file: OpenFile, has_others: bool) -> None:
        """Name the sheet that `clean` chose, since declared columns could make a load prefer another."""
        if self.drafts and has_others:
            first = self.drafts[0]
            own = [entry for entry in file.entries if _place(file, entry) in first.report["files"][0]["sheets"]]
            if len(own) == 1:
                self.drafts[0] = replace(first, format={**first.format, **keys_for(file, own[0])})

    def _draft(self, format: Mapping[str, Any], file: OpenFile | None = None) -> Draft:
        """A table that fails the gate is drafted all the same, since an edit of its config is the cure."""
        try:
            draft = _clean(self.path, file, format)
        except Refused as refusal:
            if not (refusal.report and refusal.report["rows_served"]):
                raise
            return replace(_clean(self.path, file, format, gate=OPEN_GATE), gate_failure=refusal.problem)
        return self._in_long_form(draft, file) if self.may_unpivot else draft

    def _in_long_form(self, wide: Draft, file: OpenFile | None) -> Draft:
        """The draft with `unpivot: auto`, if three or more headers are periods or bands and no amount is lost."""
        if sum(bool(re.search(r"\d|\bi+\b", plain_words(column.header or ""))) for column in wide.columns) < 3:
            return wide
        try:
            long = _clean(self.path, file, wide.format, unpivot="auto")
        except Refused as refusal:
            log.debug("%s stays wide: %s", self.path.name, refusal.problem.code)
            return wide
        warnings = map(Problem.from_json, long.report["warning_problems"])
        loses_amounts = any(warning.is_a(AMOUNT_NOT_UNPIVOTED) for warning in warnings)
        is_by_position = any(column.header is None for column in long.columns)
        return wide if loses_amounts or is_by_position or long.report["unpivot"]["columns"] < 3 else long


def _place(file: OpenFile, entry: Entry) -> str:
    """The table's member and sheet, as a report names them."""
    return "/".join(filter(None, (file.documents[entry.document].document.member, entry.region.sheet.name)))


def _labels(file: OpenFile, entries: Sequence[Entry]) -> list[str]:
    """What tells each table from the others: its sheet or, if it shares that, the rarer words of its caption."""
    captions = [subject_words(describe(file, entry).caption or "") for entry in entries]
    uses = Counter(word for caption in captions for word in set(caption))
    labels = []
    for entry, caption in zip(entries, captions, strict=True):
        if not _has_neighbours(file, entry):
            labels.append(_place(file, entry))
        elif caption:
            rare = [word for word in caption if uses[word] < 0.7 * len(entries)]
            labels.append(" ".join((rare or caption)[:6]))
        else:
            labels.append(f"{_place(file, entry)} {entry.number}".strip())
    return labels


def _has_neighbours(file: OpenFile, entry: Entry) -> bool:
    return any(other is not entry and other.region.sheet is entry.region.sheet for other in file.entries)


def _is_worth_a_dataset(file: OpenFile, entry: Entry, taken: set[str], hints: Mapping[str, Any]) -> bool:
    """Not a hidden sheet, a cover or a list of notes, and not what is drafted already."""
    region = entry.region
    if _place(file, entry) in taken or region.sheet.is_hidden or hints.get("sheet") not in (None, region.sheet.name):
        return False
    return region.has_amounts or (bool(region.header_rows) and len(region.headers) > 1 and not is_front_matter(region))


def _clean(path: Path, file: OpenFile | None, format: Mapping[str, Any], **config: object) -> Draft:
    with cleaning(path, spec_of({"format": format, **config}), Surroundings(opened=file)) as loaded:
        headers = [column.source or "" for column in loaded.columns]
        samples = _first_rows(loaded)
        columns = [_draft_column(loaded, index, headers, sample) for index, sample in enumerate(samples)]
        return Draft(format, columns, _propose_key(loaded), loaded.report, is_long="unpivot" in config)


def _first_rows(loaded: Loaded) -> list[list[object]]:
    """The values of the first served rows, column by column."""
    names = [column.name for column in loaded.columns]
    for part in loaded.silver:
        for batch in pq.ParquetFile(part).iter_batches(_SAMPLE_ROWS, columns=names):
            return [column.to_pylist() for column in batch.columns]
    return [[] for _ in names]


def _draft_column(loaded: Loaded, index: int, headers: Sequence[str], sample: Sequence[object]) -> DraftColumn:
    column, header = loaded.columns[index], headers[index]
    # A header that holds a personal number arrives here masked, and would not match the file's.
    is_findable = header and "CNP-" not in header and find_header(header, headers) == index
    is_empty = loaded.report["columns"][column.name]["completeness_pct"] == 0 and not any(sample)
    source = header if is_findable else index + 1
    return DraftColumn(column.name, column.type, (source,), column.unit, is_empty=is_empty, sample=sample)


# Keys

_MOST_KEY_COLUMNS = 3
_PERIODS = ("year", "month", "quarter")
#: They differ from row to row, but name no record: the next release numbers its rows anew, and people move.
_INCIDENTAL = ("row_number", "phone", "mobile_phone", "fax", "postal_code", "address", "description", "remarks")
#: Above this many rows, DuckDB counts the distinct keys, since it can spill to disk.
_ROWS_IN_MEMORY = 200_000


def _propose_key(loaded: Loaded) -> tuple[str, ...]:
    """Columns that mean to identify a row, and that do so in every cleaned row."""
    rows = stored_rows(loaded.report)["rows_served"]
    keys = dict.fromkeys(_plausible_keys(loaded)) if rows >= 3 else {}
    return next((key for key in keys if _count_distinct(loaded.silver, key, rows) == rows), ())


def _count_distinct(parts: list[Path], names: Sequence[str], rows: int) -> int:
    if rows <= _ROWS_IN_MEMORY:
        return int(read_parts(parts, list(names)).group_by(list(names), use_threads=False).aggregate([]).num_rows)
    import duckdb

    with duckdb.connect(config={"temp_directory": str(parts[0].parent / "spill")}) as connection:
        table = connection.read_parquet([glob.escape(str(part)) for part in parts])
        return int(table.select(", ".join(map(quote_name, names))).distinct().shape[0])


def _plausible_keys(loaded: Loaded) -> Iterator[tuple[str, ...]]:
    """A code, or else the labels that lead the table. An amount is unique only by chance."""
    columns = [column for column in loaded.columns if column.name not in _INCIDENTAL]
    is_full = {name: not entry["nulls"] for name, entry in loaded.report["columns"].items()}
    yield from ((column.name,) for column in columns if is_full[column.name] and names_a_code(column.source or ""))
    leading = [column.name for column in takewhile(lambda one: is_full[one.name] and _is_label(one), columns)]
    yield from (tuple(leading[:count]) for count in range(1, min(len(leading), _MOST_KEY_COLUMNS) + 1))


def _is_label(column: ServedColumn) -> bool:
    return column.type in ("text", "date") or column.name in _PERIODS
