"""The part of a config that turns files into a table. `canovix.clean` takes just these keys."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, StrictInt, field_validator, model_validator

from canovix_assets.config.base import Model, Name, OneOrMany, Regex, spelled
from canovix_assets.config.columns import Column, ColumnType, UnpivotSetting
from canovix_assets.config.patches import Patch
from canovix_assets.config.reasons import REASONS, Action

Percent = Annotated[float, Field(ge=0, le=100)]


def _mark(value: object) -> object:
    """Let a config name the marks that are awkward to type."""
    return {"tab": "\t", "\\t": "\t", "none": "", "false": ""}.get(str(value).lower(), value)


class Format(Model):
    """Overrides for what is otherwise detected. Rows and columns count from 1, as in a spreadsheet."""

    encoding: str | None = None
    delimiter: Annotated[str, BeforeValidator(_mark), spelled(r"[\t !#-~]", "one character, or tab")] | None = None
    #: Empty when quotes are plain data.
    quote: Annotated[str, BeforeValidator(_mark), spelled("[\"']?", "\", ' or none")] | None = None
    sheet: str | None = None
    member: str | None = None
    #: Matches the name of the release's file whose lines give the meaning of coded headers.
    legend: Regex | None = None
    #: The list of a JSON file, or the element of an XML file, that holds the records.
    records: str | None = None
    #: A table's number, or a regular expression over the titles of tables.
    table: StrictInt | str | None = None
    #: 0 says that the file has no header.
    header_row: Annotated[tuple[NonNegativeInt, ...], OneOrMany, Field(min_length=1)] | None = None
    first_row: PositiveInt | None = None
    last_row: PositiveInt | None = None
    first_column: PositiveInt | None = None
    last_column: PositiveInt | None = None

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            # This rules out the codecs that are not for files of text, such as base64 and idna.
            b"a,b\n".decode(encoding or "utf-8", "replace")
            return encoding and codecs.lookup(encoding).name
        except (LookupError, UnicodeError):
            raise ValueError(f"unknown encoding {encoding!r}; the usual ones are utf-8, utf-16 and cp1250") from None

    @field_validator("table")
    @classmethod
    def _is_number_or_expression(cls, table: int | str | None) -> int | str | None:
        if isinstance(table, int) and table < 1:
            raise ValueError("tables are numbered from 1")
        try:
            return table if not isinstance(table, str) else re.compile(table).pattern
        except re.error as fault:
            raise ValueError(f"not a regular expression: {fault}") from None

    @model_validator(mode="after")
    def _chooses_one_way(self) -> Self:
        if self.table is not None and self.has_bounds:
            raise ValueError("`table` finds a table wherever it stands, so it takes no row or column keys")
        if isinstance(self.table, int) and self.member:
            raise ValueError("a table's number counts through all the members, so it takes no `member`")
        return self

    @property
    def has_bounds(self) -> bool:
        """Whether any key names a row or a column."""
        return any((self.header_row, self.first_row, self.last_row, self.first_column, self.last_column))


class Gate(Model):
    max_rejected_pct: Percent = 10
    max_cast_failed_pct: Percent = 10
    max_duplicate_loss_pct: Percent = 1
    max_shrink_pct: Percent = 50
    max_over_total_pct: Annotated[float, Field(ge=0)] = 5
    #: Whether records may run on past `format.last_row`.
    allow_cut_short: bool = False


class Series(Model):
    column: str
    by: Annotated[tuple[str, ...], OneOrMany] = ()
    step: float = Field(1, gt=0, lt=1e18)


class Expect(Model):
    """SQL conditions on the served columns: those that each row should meet, and those that the table must."""

    rows: Annotated[tuple[str, ...], OneOrMany] = ()
    table: Annotated[tuple[str, ...], OneOrMany] = ()


class TableSpec(Model):
    format: Format = Field(default_factory=Format)
    #: With none declared, every column is served, named by the glossary and typed by inference.
    columns: tuple[Column, ...] = ()
    key: Annotated[tuple[str, ...], OneOrMany] = ()
    sequence: Series | None = None
    unpivot: UnpivotSetting = None
    #: A column for each level of the `section` path, outermost first.
    sections: Annotated[tuple[Name, ...], OneOrMany] = ()
    gate: Gate = Field(default_factory=Gate)
    anomalies: dict[str, Literal["reject", "flag", "set_aside"]] = Field(default_factory=dict)
    expect: Expect = Field(default_factory=Expect)
    patches: tuple[Patch, ...] = ()

    def action(self, code: str) -> Action:
        return Action(self.anomalies.get(code, REASONS[code].action))

    @field_validator("sections")
    @classmethod
    def _levels_are_distinct(cls, sections: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(sections)) < len(sections):
            raise ValueError("each level needs a name of its own")
        return sections

    @field_validator("anomalies")
    @classmethod
    def _actions_are_possible(cls, anomalies: dict[str, str]) -> dict[str, str]:
        for code, action in anomalies.items():
            if code not in REASONS:
                raise ValueError(f"unknown code {code!r}; the valid codes are {', '.join(REASONS)}")
            if action not in REASONS[code].choices:
                raise ValueError(f"{code} cannot be {action!r}; its choices are {', '.join(REASONS[code].choices)}")
        return anomalies

    @model_validator(mode="after")
    def _columns_are_distinct_and_ordered(self) -> Self:
        earlier: list[str] = []
        for column in self.columns:
            if column.name in earlier:
                raise ValueError(f"columns: {column.name!r} is declared twice")
            for key, name in (("from", column.from_), ("within", column.within)):
                if name is not None and name not in earlier:
                    raise ValueError(
                        f"columns: `{key}: {name}` in {column.name!r} must name a column declared above it: "
                        f"{', '.join(earlier)}"
                    )
            earlier.append(column.name)
        return self

    @model_validator(mode="after")
    def _key_and_sequence_name_columns(self) -> Self:
        if not self.columns:
            return self
        self.require_served("key", self.key)
        if self.sequence:
            self.require_served("sequence", (self.sequence.column, *self.sequence.by))
            ordered = next(column for column in self.columns if column.name == self.sequence.column)
            if not ordered.type.is_numeric and ordered.type is not ColumnType.DATE:
                raise ValueError(f"sequence: {ordered.name!r} must have the type integer, decimal or date")
        return self

    @model_validator(mode="after")
    def _patches_fit_their_columns(self) -> Self:
        for number, patch in enumerate(self.patches if self.columns else (), start=1):
            self.require_served(f"patches[{number}]", (patch.column, *patch.where))
            try:
                patch.check_values({column.name: column.type for column in self.columns})
            except ValueError as fault:
                raise ValueError(f"patches[{number}]: {fault}") from None
        return self

    def require_served(self, setting: str, names: tuple[str, ...]) -> None:
        """Raise if a setting names a column that is undeclared or dropped."""
        served = [column.name for column in self.columns if column.personal != "drop"]
        for name in names:
            if name not in served:
                raise ValueError(f"{setting}: {name!r} is not a served column; the choices are {', '.join(served)}")
