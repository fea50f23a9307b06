"""What a config says about one column."""

import re
from datetime import datetime, time
from decimal import Decimal, InvalidOperation
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from canovix_assets.config.base import Model, Name, OneOrMany, Regex
from canovix_assets.config.types import ColumnType as ColumnType

Canonical = Literal["county", "locality", "manufacturer", "cui", "register_number", "phone", "domain"]
#: Bounds and code lists are held as text, and read as the column's type when they are applied.
Literally = Annotated[str, BeforeValidator(str)]


class Conversion(Model):
    #: None converts from the unit that each file prints.
    from_: str | None = Field(None, alias="from")
    to: str


class Unpivot(Model):
    """Which columns of a wide table become rows."""

    #: Matched against each published header. Its named groups become columns.
    columns: Regex
    #: The name of the column that holds their cells.
    value: Name = "value"

    @property
    def added_columns(self) -> list[str]:
        return [*re.compile(self.columns).groupindex, self.value]

    @model_validator(mode="after")
    def _groups_are_column_names(self) -> Self:
        for group in re.compile(self.columns).groupindex:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", group) or group == self.value:
                raise ValueError(f"the group {group!r} needs a column's name of its own, in lower case")
        return self


def _auto_or_unpivot(given: object) -> object:
    """Choose here, so that a mistake is reported once and not for each of the two forms."""
    if given is None or given == "auto" or isinstance(given, Unpivot):
        return given
    if not isinstance(given, dict):
        raise ValueError("write `auto`, or `{columns: <regular expression>, value: <name>}`")
    return Unpivot.model_validate(given)


UnpivotSetting = Annotated[Unpivot | Literal["auto"] | None, BeforeValidator(_auto_or_unpivot)]


class Column(Model):
    name: Name
    #: Header spellings, of which the first present wins, or a 1-based position. Empty means `name`.
    source: Annotated[tuple[StrictInt | str, ...], OneOrMany] = ()
    type: ColumnType = ColumnType.TEXT
    description: str | None = None
    unit: str | None = None
    #: These settle `1.234` and `03/04/2024` in a file whose own values do not.
    decimal_mark: Literal[".", ","] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    #: What each statistical mark stands for, such as `{'-': 0}`.
    marks: dict[str, Literally | None] | None = None

    optional: bool = False
    required: bool = False
    min: Literally | None = None
    max: Literally | None = None
    allowed: tuple[Literally, ...] | None = None
    pattern: Regex | None = None
    personal: Literal["mask", "keep", "drop"] = "mask"

    from_: str | None = Field(None, alias="from")
    #: Inline, or the path of a CSV beside the config.
    labels: dict[str, str] | str | None = None
    convert: Conversion | None = None
    token: Regex | None = None
    canonical: Canonical | None = None
    within: str | None = None
    level: Literal["locality", "uat"] = "locality"

    @property
    def is_derived(self) -> bool:
        return self.from_ is not None or self.token is not None

    @property
    def spellings(self) -> tuple[int | str, ...]:
        return self.source or (self.name,)

    def literal(self, text: str, *, is_upper_bound: bool = False) -> Decimal | datetime | bool | str:
        """A bound or a listed code, as the column's type."""
        if self.type.is_numeric and (number := Decimal(text)).is_finite() and len(f"{number:f}") <= 38:
            return number
        if self.type.is_temporal:
            moment = datetime.fromisoformat(text).replace(tzinfo=None)
            return datetime.combine(moment, time.max) if is_upper_bound and ":" not in text else moment
        if self.type is ColumnType.BOOLEAN and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if self.type is ColumnType.TEXT:
            return text
        raise ValueError(text)

    @model_validator(mode="before")
    @classmethod
    def _conversions_give_decimals(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("convert") and "type" not in given:
            return {**given, "type": ColumnType.DECIMAL}
        return given

    @model_validator(mode="after")
    def _is_read_or_derived(self) -> Self:
        transforms = [key for key in ("labels", "convert", "canonical") if getattr(self, key) is not None]
        if self.from_ is not None and (len(transforms) != 1 or self.token is not None):
            raise ValueError("`from` takes exactly one of labels, convert or canonical")
        if self.from_ is None and transforms:
            raise ValueError(f"`{transforms[0]}` adds a column, so it needs `from`: the column that it reads")
        if self.is_derived and self.source:
            raise ValueError("a column has either `source`, or `from` or `token`, not both")
        if self.canonical != "locality" and (self.within or self.level != "locality"):
            raise ValueError("`within` and `level` belong to `canonical: locality`")
        return self

    @model_validator(mode="after")
    def _conventions_fit_the_type(self) -> Self:
        if self.decimal_mark and not self.type.is_numeric:
            raise ValueError("`decimal_mark` needs the type integer or decimal")
        if self.date_order and not self.type.is_temporal:
            raise ValueError("`date_order` needs the type date or timestamp")
        return self

    @model_validator(mode="after")
    def _rules_fit_the_type(self) -> Self:
        if (self.min is not None or self.max is not None) and not (self.type.is_numeric or self.type.is_temporal):
            raise ValueError("`min` and `max` need the type integer, decimal, date or timestamp")
        if any(isinstance(source, int) and source < 1 for source in self.source):
            raise ValueError("a `source` position counts from 1")
        for key, texts in (("min", [self.min]), ("max", [self.max]), ("allowed", self.allowed or ())):
            for text in (text for text in texts if text is not None):
                try:
                    self.literal(text)
                except (ValueError, InvalidOperation):
                    raise ValueError(f"{key}: {text!r} is no {self.type}; write 1234.5, 2024-03-15 or true") from None
        if self.marks and (self.is_derived or not (self.type.is_numeric or self.type is ColumnType.TEXT)):
            raise ValueError("`marks` needs a column that is read from the file, as integer, decimal or text")
        number = r"-?\d{1,15}" + (r"(\.\d{1,15})?" if self.type is ColumnType.DECIMAL else "")
        for mark, meaning in (self.marks or {}).items():
            if self.type.is_numeric and meaning is not None and not re.fullmatch(number, meaning):
                raise ValueError(f"marks: {mark!r} stands for {meaning!r}, which is no {self.type}")
        if self.min and self.max and self.literal(self.min) > self.literal(self.max, is_upper_bound=True):  # type: ignore[operator]
            raise ValueError(f"min, {self.min}, is above max, {self.max}")
        return self
