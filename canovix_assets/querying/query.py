"""A query: named parameters such as `sort=-amount` and `county=Cluj`, and where in its answer to resume."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from canovix_assets.querying.errors import BadParameter

MOST_ROWS = 10_000
#: Names a citation. It starts with `_`, as no dataset's column does.
CITED = "_cited"
ROW_PARAMETERS = ("q", "select", "sort", "limit", "cursor", "release", CITED)

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Query:
    pairs: Pairs = ()
    #: Any other parameter is a filter. A column with one of these names is filtered as `name__eq`.
    reserved: Collection[str] = ROW_PARAMETERS
    #: What to read in place of the newest data, such as the runs that a cursor's first page was read from.
    pin: Any = None
    #: How many rows of the answer to skip.
    offset: int = 0

    @property
    def filters(self) -> Pairs:
        return tuple(pair for pair in self.pairs if pair[0] not in self.reserved)

    def every(self, name: str) -> list[str]:
        """Each value given for `name`. A blank one counts as not given."""
        return [value for key, value in self.pairs if key == name and value.strip()]

    def one(self, name: str) -> str | None:
        """The value of a parameter that may have only one."""
        values = set(self.every(name))
        if len(values) > 1:
            raise BadParameter("The parameter `{parameter}` is given more than once, with different values.", name)
        return next(iter(values), None)

    def names(self, name: str) -> list[str]:
        """The comma-separated names in a parameter such as `select`, without repeats."""
        parts = ",".join(self.every(name)).split(",") if self.every(name) else []
        return list(dict.fromkeys(part.strip() for part in parts))

    def number(self, name: str, default: int, least: int, most: int) -> int:
        text = self.one(name) or str(default)
        is_number = text.isascii() and text.isdecimal() and len(text) < 20
        if not (is_number and least <= int(text) <= most):
            raise BadParameter(
                "The parameter `{parameter}` must be a whole number from {least} to {most}.",
                name,
                least=least,
                most=most,
            )
        return int(text)

    def limit(self, default: int = 100) -> int:
        return self.number("limit", default, 1, MOST_ROWS)

    def without(self, *names: str) -> Self:
        return replace(self, pairs=tuple(pair for pair in self.pairs if pair[0] not in names))

    def adding(self, pairs: Iterable[tuple[str, str]]) -> Self:
        return replace(self, pairs=(*self.pairs, *pairs))

    def refuse_filters(self) -> Self:
        """For an answer that takes no filters, where ignoring one would look like obeying it."""
        if self.filters:
            raise BadParameter(
                "The parameter `{parameter}` is not known here. The parameters: {known}.",
                self.filters[0][0],
                known=list(self.reserved) or ["–"],
            )
        return self
