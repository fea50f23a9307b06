"""Opening a release's files, and selecting the fragments that make up its one table.

Headers say which fragments could belong to it. `copies` then leaves out those that would count its rows again.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from canovix_assets.config.table import TableSpec
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.normalize.names import column_names, find_header, fold, snake_case
from canovix_assets.pipeline.binding import SUBGROUP_WORDS, bind_inferred, inferred_names
from canovix_assets.pipeline.copies import (
    COPY,
    OTHER_TABLES,
    REPLACED,
    adds_nothing,
    find_copies,
    list_the_same_things,
)
from canovix_assets.pipeline.fragment_names import Name, names_a_place_or_period
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.legends import IS_LEGEND, decode_headers, separate_legends
from canovix_assets.pipeline.opening import HoldsDeclaredColumns, OpenFile, open_tables, raise_if_rows_may_be_lost
from canovix_assets.pipeline.siblings import Opened, open_each
from canovix_assets.pipeline.tables import SHEET
from canovix_assets.pipeline.wide_columns import nothing_to_unpivot
from canovix_assets.problems import WITHIN, Problem, ProblemKind
from canovix_assets.reading.grid import Skipped

#: Past this, the cells of text files are dropped once located, so that a release of many files is not all in memory.
_HELD_BYTES = 150 * 1024**2
#: A header with one of these more or fewer still names the same column.
_FILLER_WORDS = {"nr", "numar", "numarul", "de", "al", "a", "total", "denumire", "denumirea", "nume", "numele"}

NO_FILE = ProblemKind("no_file", "There is no file to load.")
OTHER_TABLE = ProblemKind("other_table", "It holds another table than {other}.")
HIDDEN = ProblemKind("hidden_sheet", "It is hidden.")
DIFFERENT_TABLES = ProblemKind(
    "different_tables",
    "{one} and {other} hold different tables, and neither fits the config better. "
    "Declare the columns of the one that you want, or name it with `source.resource` or `format.member`.",
)
FITS_BUT_LEFT_OUT = ProblemKind(
    "fits_but_left_out",
    "{name} may hold some of the table's rows, but would be left out. {problem} Name the one that you want with "
    "`source.resource`, `format.member` or `format.sheet`. To load both, declare the columns that only one has as "
    "`optional`, and tell them apart with a `token` column or a column whose `source` is `sheet`.",
)

#: The declared columns that a fragment lacks, and the names of its other columns.
_Shape = tuple[frozenset[str], frozenset[str]]


@dataclass
class Selection:
    #: The fragments to load, in the order of their files, members and sheets.
    fragments: list[Fragment] = field(default_factory=list)
    #: What is left out of each file, by the file's id.
    skipped: defaultdict[str, list[Skipped]] = field(default_factory=lambda: defaultdict(list))
    #: Why the gate must fail: something that may hold rows of the table is left out.
    failures: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def leave_out(self, fragment: Fragment, reason: Problem, *, may_lose_rows: bool = False) -> None:
        self.fragments.remove(fragment)
        self.skipped[fragment.file.id].append(Skipped(fragment.table.label or fragment.file.name, reason))
        if may_lose_rows:
            self.failures.append(FITS_BUT_LEFT_OUT(name=fragment.label, problem=reason))


def select(
    files: Sequence[InputFile], spec: TableSpec, scratch: Path, opened: OpenFile | None = None, *, in_full: bool = False
) -> Selection:
    """The fragments of the files' one table, each bound to the columns to serve. Raises `Refused` if there is none."""
    scratch.mkdir(parents=True, exist_ok=True)
    selection = Selection()
    refusals = _open_all(selection, files, spec, scratch, opened, in_full)
    if not selection.fragments:
        raise next(iter(refusals.values()), Refused(NO_FILE()))
    _leave_out_corrected_shapes(selection, spec)
    main, doubtful = _leave_out_other_tables(selection, spec)
    if spec.unpivot and not main.table.wide:
        raise nothing_to_unpivot(main.table.headers, spec.unpivot)
    raise_if_rows_may_be_lost(refusals, [fragment.file.name for fragment in selection.fragments])

    parts = [fragment for fragment in selection.fragments if fragment not in doubtful]
    if not spec.columns:
        _bind_inferred(parts, main)
    found = find_copies(parts, has_key=bool(spec.key))
    selection.warnings += found.warnings
    for fragment, reason in found.left_out.items():
        selection.leave_out(fragment, reason, may_lose_rows=bool(spec.columns) and reason.is_a(*OTHER_TABLES))
    parts = [fragment for fragment in parts if fragment not in found.left_out]
    for fragment, reason in doubtful.items():
        selection.leave_out(fragment, reason, may_lose_rows=not adds_nothing(parts, fragment))

    has_several_sheets = len({fragment.sheet for fragment in parts}) > 1
    if (found.has_parallel_sheets and has_several_sheets) or _are_named_sheets(parts):
        for fragment in parts:
            fragment.table.add_constant(SHEET, fragment.sheet or "")
    if not spec.columns:
        has_section = any(fragment.table.located.sections for fragment in parts)
        for fragment in parts:
            fragment.table.has_section = has_section
        _bind_inferred(parts, main)
        _check_names(parts[0], spec)
    return selection


def _open_all(
    selection: Selection,
    files: Sequence[InputFile],
    spec: TableSpec,
    scratch: Path,
    opened: OpenFile | None,
    in_full: bool,
) -> dict[str, Refused]:
    """Add each file's fragments to the selection, and return the refusals of those that cannot be read, by name."""

    def attempt(file: InputFile) -> Opened:
        try:
            tables, skipped = open_tables(file.path, spec, scratch, opened, in_full=in_full)
            decode_headers(tables, file, legends)
            return tables, skipped
        except Refused as refusal:
            return refusal

    files, legends = separate_legends(files, spec.format, scratch)
    for legend in legends:
        selection.skipped[legend.file.id].append(Skipped(legend.file.name, IS_LEGEND()))
    distinct = _without_identical_files(selection, files, spec)
    unreadable: dict[InputFile, Refused] = {}
    held = 0
    for file, result in zip(distinct, open_each(distinct, attempt, spec.format, scratch), strict=True):
        if isinstance(result, Refused):
            unreadable[file] = result
            continue
        tables, skipped = result
        selection.skipped[file.id] += skipped
        for table in tables:
            selection.fragments.append(Fragment.of(file, table, spec))
            held += table.size
            if held > _HELD_BYTES:
                table.forget_cells()

    refusals = {}
    for file, refusal in unreadable.items():
        correction = _correction_of(Name(file.name, title=file.title), selection.fragments)
        if correction:
            selection.skipped[file.id].append(Skipped(file.name, REPLACED(other=correction.name)))
        else:
            selection.skipped[file.id].append(Skipped(file.name, refusal.problem))
            kind = HoldsDeclaredColumns if isinstance(refusal, HoldsDeclaredColumns) else Refused
            refusals[file.name] = kind(WITHIN(place=file.name, problem=refusal.problem), formats=refusal.formats)
    return refusals


def _without_identical_files(selection: Selection, files: Sequence[InputFile], spec: TableSpec) -> list[InputFile]:
    """A file with the bytes of another need not be opened to be known for a copy."""
    if any(column.token for column in spec.columns):
        # The path is part of each row, so the same bytes under two names may be different rows.
        return list(files)
    firsts: dict[str, InputFile] = {}
    for file in files:
        first = firsts.setdefault(file.checksum, file)
        if first is not file:
            selection.skipped[file.id].append(Skipped(file.name, COPY(other=first.name)))
    return list(firsts.values())


def _correction_of(name: Name, fragments: Sequence[Fragment]) -> Fragment | None:
    for fragment in fragments:
        later = fragment.named
        # `sectia_v1` and `sectia_v7` may both be parts.
        is_marked = later.is_later_than(name) and (later.is_correction or not name.version)
        if is_marked and later.is_namesake_of(name) and not later.covers_other_things_than(name):
            return fragment
    return None


def _leave_out_corrected_shapes(selection: Selection, spec: TableSpec) -> None:
    """A correction with other columns than its original cannot be a part beside it, so it replaces it."""
    shapes = {fragment: _shape(fragment, spec) for fragment in selection.fragments}
    if len(set(shapes.values())) == 1:
        return
    corrections = [fragment for fragment in selection.fragments if fragment.named.edition > (1, False)]
    for fragment in list(selection.fragments):
        correction = _correction_of(fragment.named, [other for other in corrections if other.name != fragment.name])
        if correction and all(
            shapes[other] != shapes[fragment] for other in corrections if other.name == correction.name
        ):
            selection.leave_out(fragment, REPLACED(other=correction.name))


def _leave_out_other_tables(selection: Selection, spec: TableSpec) -> tuple[Fragment, dict[Fragment, Problem]]:
    """Find the fragment that fits best, and leave out those that hold other tables.

    Returns it, and the fragments that are no part of its table but may not be dropped unless they add nothing.
    """
    shapes = {fragment: _shape(fragment, spec) for fragment in selection.fragments}
    main = min(selection.fragments, key=lambda fragment: (fragment.is_hidden, _misfit(shapes[fragment], spec)))
    doubtful = {}
    for fragment, shape in shapes.items():
        has_declared_columns = bool(spec.columns) and not shape[0]
        if fragment.is_hidden and not main.is_hidden:
            reason = HIDDEN()
        elif shape == shapes[main] or _is_part_with_other_header(fragment, main, spec):
            continue
        elif fragment.file is not main.file and _misfit(shape, spec) == _misfit(shapes[main], spec):
            formats = [keys for keys in (main.format_keys, fragment.format_keys) if keys]
            raise Refused(DIFFERENT_TABLES(one=main.label, other=fragment.label), formats=formats)
        else:
            reason = OTHER_TABLE(other=main.label)
        if has_declared_columns or _is_for_another_place(fragment, main) or _may_run_on(fragment, main):
            doubtful[fragment] = reason
        else:
            selection.leave_out(fragment, reason)
    return main, doubtful


def _shape(fragment: Fragment, spec: TableSpec) -> _Shape:
    table = fragment.table
    own = {index: name for index, name in table.names.items() if index < len(table.located.headers)}
    # A legend beside a wide table has nothing to unpivot.
    lacking = {"unpivot"} if spec.unpivot and not table.wide else set()
    if not spec.columns:
        return frozenset(lacking), frozenset([*own.values(), *(table.wide.added_headers if table.wide else ())])
    lacking.update(column.name for column in fragment.bound if column.is_missing)
    read, headers = {column.index for column in fragment.bound}, table.located.headers
    return frozenset(lacking), frozenset(name for index, name in own.items() if index not in read and headers[index])


def _misfit(shape: _Shape, spec: TableSpec) -> tuple[int, int]:
    lacking, others = shape
    if spec.columns:
        return len(lacking), len(others)
    # With nothing declared, an archive's data is its first table that is more than a list of lines, as a readme is.
    return len(lacking), len(others) < 2


def _is_part_with_other_header(fragment: Fragment, main: Fragment, spec: TableSpec) -> bool:
    """Whether a fragment belongs to the table although a header or two differ. Dropping it would lose its rows.

    If a declared column is among those that differ, it is kept so that the gate fails and names the column.
    """
    own, mains = fragment.table.located.headers, main.table.located.headers
    if _as_spelled_in(mains, own) is not None:
        return True
    lacking = sum(column.is_missing for column in fragment.bound)
    if len(own) != len(mains) or not 0 < lacking <= _few_of(len(spec.columns)):
        return False
    return fragment.named.covers_other_things_than(main.named) or not list_the_same_things(main, fragment)


def _is_for_another_place(fragment: Fragment, main: Fragment) -> bool:
    """Whether a fragment has nearly the table's header, under a name such as `Arad` beside `Alba`."""
    own, mains = set(column_names(fragment.table.located.headers)), set(column_names(main.table.located.headers))
    has_nearly_the_header = max(len(own - mains), len(mains - own)) <= _few_of(len(mains))
    counties = {fragment.named.scope.get("county"), main.named.scope.get("county")}
    return has_nearly_the_header and not fragment.is_hidden and len(counties - {None}) == 2


def _may_run_on(fragment: Fragment, main: Fragment) -> bool:
    """Whether a file or member has no header, and columns of the table's kinds, as half of a split file has."""
    own, mains = fragment.table.located, main.table.located
    has_same_kinds = len(own.headers) == len(mains.headers) and own.values == mains.values
    return not own.header_rows and bool(own.values) and has_same_kinds and fragment.document != main.document


def _few_of(columns: int) -> int:
    return max(columns // 4, 1)


def _as_spelled_in(main: Sequence[str], headers: Sequence[str]) -> list[str] | None:
    """The headers with each that is only respelled as the main table has it, or None if they differ by more."""
    if len(headers) != len(main):
        return None
    own_names, main_names = column_names(headers), column_names(main)
    respelled = [index for index, name in enumerate(own_names) if name not in main_names]
    unmatched = [header for header, name in zip(main, main_names, strict=True) if name not in own_names]
    spelled = list(headers)
    for index, header in zip(respelled, unmatched, strict=True):
        if not _is_respelling(headers[index], header):
            return None
        spelled[index] = header
    return spelled


def _is_respelling(one: str, other: str) -> bool:
    """`Nr. someri` respells `Someri`. `Someri femei` and `Someri 2023` count something else."""
    words, other_words = set(snake_case(one).split("_")), set(snake_case(other).split("_"))
    differing = words ^ other_words
    if re.findall(r"\d+", one) != re.findall(r"\d+", other) or differing & SUBGROUP_WORDS:
        return False
    if find_header(one, [other]) is not None or (words & other_words and differing <= _FILLER_WORDS):
        return True
    # A slip of a letter or two. `Neindemnizati` is not `Indemnizati`, so the start must be the same.
    one, other = fold(one), fold(other)
    return one[:2] == other[:2] and len(words) == len(other_words) and SequenceMatcher(None, one, other).ratio() >= 0.85


def _bind_inferred(fragments: Sequence[Fragment], main: Fragment) -> None:
    """With no columns declared, give every fragment the same ones, named as the main fragment spells them."""
    mains = main.table.located.headers
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for fragment in fragments:
        table = fragment.table
        if table.headers not in layouts:
            spelled = _as_spelled_in(mains, table.located.headers) or ()
            renamed = {
                index: mains.index(new) for index, new in enumerate(spelled) if new != table.located.headers[index]
            }
            layouts[table.headers] = {
                main.table.names.get(renamed.get(index, -1), name): index
                for name, index in inferred_names(table).items()
            }
    names = list(dict.fromkeys(name for own in layouts.values() for name in own))
    bound = {headers: bind_inferred(own, headers, names) for headers, own in layouts.items()}
    for fragment in fragments:
        fragment.bound = bound[fragment.table.headers]


def _are_named_sheets(parts: Sequence[Fragment]) -> bool:
    """Whether the parts are sheets named for places or periods, which none of their own columns gives."""
    sheets = {fragment.sheet for fragment in parts}
    if len(sheets) < 2 or not all(sheet and names_a_place_or_period(sheet) for sheet in sheets):
        return False
    return not all(fragment.repeats_its_sheet_name for fragment in parts)


def _check_names(fragment: Fragment, spec: TableSpec) -> None:
    names = [column.name for column in fragment.bound]
    sequence = (spec.sequence.column, *spec.sequence.by) if spec.sequence else ()
    for name in (*spec.key, *sequence):
        if name not in names:
            raise ConfigError(f"{name!r} is not a column of {fragment.name}; the choices are {', '.join(names)}")
