"""Opening a release's files, and choosing the one table that they hold."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from canovix_assets.config.table import TableSpec
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.normalize.names import column_names
from canovix_assets.pipeline.binding import bind, unread
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.opening import open_tables, raise_unless_beside_the_point
from canovix_assets.pipeline.tables import SECTION, Table
from canovix_assets.pipeline.workers import in_parallel
from canovix_assets.reading.grid import Skipped

#: Past this, the cells of text files are dropped once located, so that a release of many files is not all in memory.
_HELD_BYTES = 150 * 1024**2

SkippedByFile = defaultdict[str, list[Skipped]]


def choose(files: Sequence[InputFile], spec: TableSpec, scratch: Path) -> tuple[list[Fragment], SkippedByFile]:
    skipped: SkippedByFile = defaultdict(list)
    opened, refusals = _open_all(files, spec, scratch, skipped)
    if not opened:
        raise next(iter(refusals.values()), Refused("There is no file to load."))
    kinds: dict[tuple[frozenset[str], frozenset[str]], list[Fragment]] = defaultdict(list)
    for document in _by_document(opened):
        kinds[_kind(document[0], spec)] += document
    best, *others = sorted(kinds.items(), key=lambda kind: _misfit(kind[0], spec))
    chosen = best[1]
    for kind, tables in others:
        if _misfit(kind, spec) == _misfit(best[0], spec) and (spec.columns or tables[0].file != chosen[0].file):
            raise _tie(chosen[0], tables[0])
        for other in tables:
            if _is_same_table_renamed(other, chosen[0]):
                chosen.append(other)
            else:
                skipped[other.file.id].append(Skipped(other.name, f"It holds another table than {chosen[0].name}."))
    raise_unless_beside_the_point(refusals, [table.file.name for table in chosen])
    if not spec.columns:
        _share_inferred_names(chosen, spec)
    return chosen, skipped


def _open_all(
    files: Sequence[InputFile], spec: TableSpec, scratch: Path, skipped: SkippedByFile
) -> tuple[list[Fragment], dict[str, Refused]]:
    def attempt(numbered: tuple[int, InputFile]) -> tuple[list[Table], list[Skipped]] | Refused:
        folder = scratch / str(numbered[0])
        folder.mkdir(parents=True)
        try:
            return open_tables(numbered[1].path, spec, folder)
        except Refused as refusal:
            return refusal

    opened: list[Fragment] = []
    refusals: dict[str, Refused] = {}
    held = 0
    distinct = _without_copies(files, spec, skipped)
    for file, result in zip(distinct, in_parallel(attempt, enumerate(distinct)), strict=True):
        if isinstance(result, Refused):
            refusals[file.name] = Refused(f"{file.name}: {result}", formats=result.formats)
            skipped[file.id].append(Skipped(file.name, str(result)))
            continue
        skipped[file.id] += result[1]
        for table in result[0]:
            opened.append(Fragment(file, table, bind(spec, table.headers)))
            held += sum(column.get_total_buffer_size() for column in table.located.sheet.columns)
            if held > _HELD_BYTES:
                table.forget_cells()
    return opened, refusals


def _without_copies(files: Sequence[InputFile], spec: TableSpec, skipped: SkippedByFile) -> list[InputFile]:
    if any(column.token for column in spec.columns):
        # The path is part of each row, so the same bytes under two names are different rows.
        return list(files)
    firsts: dict[str, InputFile] = {}
    for file in files:
        if (first := firsts.setdefault(file.checksum, file)) is not file:
            skipped[file.id].append(Skipped(file.name, f"It is a copy of {first.name}."))
    return list(firsts.values())


def _by_document(tables: list[Fragment]) -> list[list[Fragment]]:
    """A document's sheets were already found to continue one table, so they stay together."""
    documents: dict[tuple[str, str], list[Fragment]] = defaultdict(list)
    for table in tables:
        documents[table.file.id, table.name].append(table)
    return list(documents.values())


def _kind(table: Fragment, spec: TableSpec) -> tuple[frozenset[str], frozenset[str]]:
    """What tells one table from another: the declared columns that it lacks, and the others that it has."""
    others = unread(table.bound if spec.columns else [], table.table.headers[: len(table.table.located.headers)])
    named = frozenset(name for name, header in others.items() if header or not spec.columns)
    return frozenset(column.name for column in table.bound if column.is_missing), named


def _misfit(kind: tuple[frozenset[str], frozenset[str]], spec: TableSpec) -> tuple[int, int]:
    lacking, others = kind
    # With nothing declared, an archive's data is its first table that is more than a list of lines, as a readme is.
    return (len(lacking), len(others)) if spec.columns else (len(others) < 2, 0)


def _is_same_table_renamed(other: Fragment, chosen: Fragment) -> bool:
    """A part with a header or two respelled must fail the gate. Skipping it would lose its rows."""
    lacking = sum(column.is_missing for column in other.bound)
    same_width = len(other.table.headers) == len(chosen.table.headers)
    return same_width and 0 < lacking <= max(len(other.bound) // 4, 1)


def _tie(one: Fragment, other: Fragment) -> Refused:
    return Refused(
        f"{one.name} and {other.name} hold different tables, and neither fits the config better. "
        "Declare the columns of the one that you want, or name it with `source.resource` or `format.member`.",
        formats=[{"member": table.table.member} for table in (one, other) if table.table.member],
    )


def _share_inferred_names(chosen: list[Fragment], spec: TableSpec) -> None:
    every = dict.fromkeys(name for table in chosen for name in column_names(table.table.headers))
    names = sorted(every, key=lambda name: name == SECTION and any(table.table.has_section for table in chosen))
    for table in chosen:
        table.bound = bind(spec, table.table.headers, names)
    sequence = (spec.sequence.column, *spec.sequence.by) if spec.sequence else ()
    for name in (*spec.key, *sequence):
        if name not in names:
            raise ConfigError(f"{name!r} is not a column of {chosen[0].name}; the choices are {', '.join(names)}")
