"""A value set by hand: a config's `patches`, and the one spelling in which such a value is written."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field

from canovix_assets.config.base import Model, OneOrMany, spelled

#: The `was` of a patch that gives none, and so replaces whatever was published. `was: null` means an empty cell.
ANY_VALUE = "<any>"

#: Each type's one spelling, and an example. Nothing is guessed from what a person types, least of all `1.234,5`.
_SPELLINGS = {
    "integer": (r"-?\d{1,18}", "1234"),
    "decimal": (r"-?\d{1,20}(\.\d{1,12})?", "1234.5"),
    "date": (r"\d{4}-\d\d-\d\d", "2024-03-15"),
    "timestamp": (r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", "2024-03-15 09:30:00"),
    "boolean": (r"true|false", "true or false"),
}
_READERS = {"integer": int, "decimal": Decimal, "date": date.fromisoformat, "timestamp": datetime.fromisoformat}


def _as_text(value: object) -> object:
    """YAML gives text. `canovix.clean` may be given Python's own values."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, date | Decimal) else value


Value = Annotated[str | None, BeforeValidator(_as_text)]


class Patch(Model):
    column: str
    set: Value
    reason: Annotated[str, spelled(r".*\S.*", "a reason, for whoever reads it later")]
    #: With none, it is for every release.
    release: Annotated[tuple[str, ...], OneOrMany] = ()
    #: An SQL aggregate that picks its releases by their rows, such as `count(DISTINCT rate) = 1`.
    when: Annotated[str, spelled(r"(?s).*\S.*", "an SQL condition on the whole table")] | None = None
    #: The published values that pick its rows. With none, it is for every row.
    where: dict[str, Value] = Field(default_factory=dict)
    was: Value = ANY_VALUE

    def is_for(self, release: str) -> bool:
        return not self.release or release in self.release

    def check_values(self, types: Mapping[str, str]) -> None:
        """Raise ValueError if a value is not written as its column's type."""
        given = [*self.where.items(), (self.column, self.set)]
        if self.was != ANY_VALUE:
            given.append((self.column, self.was))
        for name, text in given:
            hand_written_value(text, name, types[name])


def hand_written_value(text: str | None, column: str, column_type: str) -> object:
    """The value that a person means by `text`, in a patch or in `records --set`. Raises ValueError if it is none."""
    if not text or column_type == "text":
        return text or None
    pattern, example = _SPELLINGS[column_type]
    wrong = ValueError(f"{column} holds {column_type} values, written as {example}, and {text!r} is not one")
    if not re.fullmatch(pattern, text, re.ASCII):
        raise wrong
    if column_type == "boolean":
        return text == "true"
    try:
        return _READERS[column_type](text)  # type: ignore[operator]
    except ValueError:
        raise wrong from None
