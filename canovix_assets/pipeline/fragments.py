"""A fragment: one table of one sheet of one member of one file. A load is made of one or more."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from canovix_assets.config.columns import ColumnType
from canovix_assets.config.table import TableSpec
from canovix_assets.lazy import lazy
from canovix_assets.normalize.dates import Calendar
from canovix_assets.normalize.periods import plain_words
from canovix_assets.pipeline.binding import Bound, bind
from canovix_assets.pipeline.fragment_names import Name
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.tables import SHEET, Table
from canovix_assets.pipeline.wide_columns import find_wide_columns
from canovix_assets.reading.text import Span

#: A file's id, and the member of it if it is an archive.
Document = tuple[str, str | None]


@dataclass(eq=False)
class Fragment:
    file: InputFile
    table: Table
    #: The columns to serve, each with the header that it reads here.
    bound: list[Bound]

    @classmethod
    def of(cls, file: InputFile, table: Table, spec: TableSpec) -> Self:
        """Bind a table to the config's columns. One that reads `sheet`, where no header does, gets the sheet's name."""
        table.levels = spec.sections
        if spec.unpivot:
            table.wide = find_wide_columns(table.located, spec.unpivot)
        bound = bind(spec, table)
        if any(column.index is None and SHEET in column.column.spellings for column in bound):
            table.add_constant(SHEET, table.located.sheet.name or "")
            bound = bind(spec, table)
        return cls(file, table, bound)

    @lazy
    def name(self) -> str:
        """Its file and member. `token` reads this."""
        return "/".join(filter(None, (self.file.name, self.table.member)))

    @lazy
    def bound_by_name(self) -> dict[str, Bound]:
        return {bound.name: bound for bound in self.bound}

    @property
    def document(self) -> Document:
        """The fragments of one document share their conventions."""
        return self.file.id, self.table.member

    @property
    def sheet(self) -> str | None:
        return self.table.located.sheet.name

    @property
    def is_hidden(self) -> bool:
        return self.table.located.sheet.is_hidden

    @property
    def format_keys(self) -> dict[str, str]:
        """The `format` keys that would load it without the rest of its file."""
        keys = {"member": self.table.member, "sheet": self.sheet}
        return {key: value for key, value in keys.items() if value}

    def indexes_read_by(self, columns: Iterable[Bound]) -> set[int]:
        """The indexes of the headers whose cells these columns hold. Under `unpivot`, one holds those of many."""
        indexes = {column.index for column in columns if column.index is not None}
        if self.table.wide and len(self.table.headers) - 1 in indexes:
            indexes.update(self.table.wide.indexes, self.table.wide.sums)
        return indexes

    @lazy
    def named(self) -> Name:
        """What its names say of its rows."""
        return Name(self.name, self.sheet, self.file.title, self._values_from_names)

    @lazy
    def _values_from_names(self) -> dict[str, tuple[str, ...]]:
        """The values that the config puts in each of its rows from its path, its sheet or its caption."""
        values = {f"constant {header}": (value,) for header, value in self.table.constants.items()}
        tokens = {bound.name: bound.column.token for bound in self.bound if bound.column.token}
        return values | {f"token {name}": tuple(re.findall(token, self.name)) for name, token in tokens.items()}

    def has_other_values_than(self, other: "Fragment") -> bool:
        """Whether a column that the config fills from names or captions tells the two apart."""
        return self._values_from_names != other._values_from_names

    def is_told_apart_from(self, other: "Fragment") -> bool:
        """Whether a served column would tell equal rows of the two apart."""
        are_named_sheets = self.document == other.document and self.named.covers_other_things_than(other.named)
        return are_named_sheets or self.has_other_values_than(other)

    @property
    def repeats_its_sheet_name(self) -> bool:
        """Whether a column starts with its sheet's name in every row."""
        located = self.table.located
        first_rows = slice(located.first_row - 1, located.first_row + 2)
        for position in located.positions:
            cells = located.sheet.columns[position][first_rows].to_pylist()
            if len(set(cells)) == 1 and plain_words(cells[0]) == plain_words(self.sheet or ""):
                return True
        return False

    @property
    def label(self) -> str:
        """What messages call it: its file, member and sheet."""
        return "/".join(filter(None, (self.file.name, self.table.label)))

    @property
    def place(self) -> tuple[str, str | None]:
        return self.file.id, self.table.label

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.file.fetched_at.year, self.table.located.sheet.is_1904)

    def share_of_file(self, span: Span) -> int:
        """About how many of its file's bytes the span stands for."""
        size = self.file.size
        if self.table.reader and span.size:
            return span.size * size // self.table.reader.size
        return size * span.rows // max(self.table.located.sheet.height, 1)

    @lazy
    def encoded(self) -> set[int]:
        """The columns to hold as distinct values. Days always repeat, and plain integers cast faster than they hash."""
        declared = {column.index: column.declared for column in self.bound if column.index is not None}
        repetitive = {index for index in self.table.repetitive if declared.get(index) is not ColumnType.INTEGER}
        days = {index for index, kind in declared.items() if kind is ColumnType.DATE and self.table.repetitive}
        return (repetitive & declared.keys()) | days
