"""Which of a table's headers each column reads."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.config.table import TableSpec
from canovix_assets.layout import words
from canovix_assets.normalize.names import find_header, nearest_header, snake_case
from canovix_assets.pipeline.tables import Table
from canovix_assets.problems import Problem, ProblemKind

MISSING_COLUMN = ProblemKind(
    "missing_column", "The column {name} is not in the header. If files may lack it, give it `optional: true`."
)
RENAMED_COLUMN = ProblemKind(
    "renamed_column",
    "The column {name} is not in the header. If it is now called {headers:r}, add that to its `source`. "
    "If files may lack it, give it `optional: true`.",
    public="The column {name} is not in the header. It may have been renamed.",
)
#: A header with one of these words counts only some of what a header without it counts.
SUBGROUP_WORDS = {"femei", "barbati", "feminin", "masculin", "fete", "baieti", "urban", "rural", "care"}
_HEADERS_OFFERED = 3


@dataclass(frozen=True)
class Bound:
    column: Column
    #: Its place among the headers. None for a derived column, or one that this table lacks.
    index: int | None = None
    header: str | None = None
    is_inferred: bool = False

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def declared(self) -> ColumnType | None:
        return None if self.is_inferred else self.column.type

    @property
    def is_missing(self) -> bool:
        return self.index is None and not (self.column.is_derived or self.column.optional or self.is_inferred)

    @property
    def is_served(self) -> bool:
        return self.column.personal != "drop"


def bind(spec: TableSpec, table: Table) -> list[Bound]:
    """The declared columns, or with none declared the table's own, each with the header that it reads."""
    if not spec.columns:
        return bind_inferred(inferred_names(table), table.headers)
    headers = table.readable_headers
    indexes = _find_all(tuple(() if column.is_derived else column.spellings for column in spec.columns), headers)
    bound = [_bound(column, index, headers) for column, index in zip(spec.columns, indexes, strict=True)]
    return [_with_printed_unit(column, bound, table) for column in bound]


def printed_unit(table: Table, index: int) -> str | None:
    """The unit that is printed above or in the header of a column. Under `unpivot`, the one that its columns share."""
    is_unpivoted = table.wide is not None and index == len(table.headers) - 1
    indexes = table.wide.indexes if table.wide and is_unpivoted else [index]
    units = {table.located.units.get(each) for each in indexes}
    # A unit may be printed over only the first year. But a count or a rate beside an amount is not in its unit.
    bare = (table.located.headers[each] for each in indexes if each not in table.located.units)
    if is_unpivoted and not any(words.COUNT.search(header) or words.RATE.search(header) for header in bare):
        units.discard(None)
    return units.pop() if len(units) == 1 else None


def _with_printed_unit(derived: Bound, bound: Sequence[Bound], table: Table) -> Bound:
    """A conversion that names no unit to convert from takes the one that this table prints, if it prints one."""
    column, conversion = derived.column, derived.column.convert
    if conversion is None or conversion.from_:
        return derived
    index = next((source.index for source in bound if source.name == column.from_), None)
    conversion = conversion.model_copy(update={"from_": None if index is None else printed_unit(table, index)})
    return replace(derived, column=column.model_copy(update={"convert": conversion}))


def inferred_names(table: Table) -> dict[str, int]:
    """The columns to serve when none is declared, each with the index of its header."""
    repeated = table.wide.other_amounts if table.wide else ()
    return {name: index for index, name in table.names.items() if index not in repeated}


def bind_inferred(own: Mapping[str, int], headers: Sequence[str], names: Iterable[str] = ()) -> list[Bound]:
    """Columns of these names, or else of the table's `own`. Those that it lacks are NULL."""
    return [_bound(Column(name=name), own.get(name), headers, is_inferred=True) for name in names or own]


def _bound(column: Column, index: int | None, headers: Sequence[str], *, is_inferred: bool = False) -> Bound:
    return Bound(column, index, None if index is None else headers[index], is_inferred)


@lru_cache(maxsize=16)
def _find_all(spellings: tuple[tuple[int | str, ...], ...], headers: tuple[str, ...]) -> list[int | None]:
    """The index of the header that each column reads. Cached, because a release's files mostly share a header."""
    return [_find(own, headers) for own in spellings]


def _find(spellings: Sequence[int | str], headers: Sequence[str]) -> int | None:
    for spelling in spellings:
        # A number too large to be a position is a header, such as a year.
        is_position = isinstance(spelling, int) and spelling <= len(headers)
        index = int(spelling) - 1 if is_position else find_header(str(spelling), headers)
        if index is not None:
            return index
    return None


def unread(bound: Sequence[Bound], table: Table) -> dict[str, str]:
    """The name and header of each column that the table has and that is not bound."""
    read, headers = {column.index for column in bound}, table.headers
    return {name: headers[index] for index, name in table.names.items() if index not in read}


def missing_columns(bound: Sequence[Bound], table: Table, known: Collection[str] = ()) -> list[Problem]:
    """A problem for each declared column that the table lacks, with the headers that may be its new name.

    Those are the headers that no column reads and that are not `known` to be other columns.
    """
    unknown = [header for header in unread(bound, table).values() if header and header not in known]
    problems = []
    for column in bound:
        if not column.is_missing:
            continue
        spellings = [str(spelling) for spelling in column.column.spellings]
        name = f"{column.name} ({' or '.join(spellings)})" if column.column.source else column.name
        if offered := _likely_new_names(spellings[0], unknown):
            problems.append(RENAMED_COLUMN(column=column.name, name=name, cells={"headers": offered}))
        else:
            problems.append(MISSING_COLUMN(column=column.name, name=name))
    return problems


def _likely_new_names(wanted: str, headers: Sequence[str]) -> list[str]:
    """The few headers nearest to the wanted one, leaving out those that count a subgroup which it does not."""
    other_subgroups = SUBGROUP_WORDS - set(snake_case(wanted).split("_"))
    remaining = [header for header in headers if other_subgroups.isdisjoint(snake_case(header).split("_"))]
    nearest: list[str] = []
    while len(nearest) < _HEADERS_OFFERED and (header := nearest_header(wanted, remaining)):
        nearest.append(header)
        remaining.remove(header)
    return nearest
