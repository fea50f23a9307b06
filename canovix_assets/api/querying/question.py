"""A request's parameters, and the cursor that carries them to the next page."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from canovix_assets.api import signing
from canovix_assets.api.problems import bad_parameter
from canovix_assets.store.home import Home

MOST_ROWS = 10_000
ROW_PARAMETERS = ("q", "select", "sort", "limit", "cursor", "release")
#: These may change from page to page, since they leave the rows and their order alone.
_FREE = ("limit", "select")

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Question:
    pairs: Pairs
    #: Any other parameter is a filter. A column with one of these names is filtered as `name__eq`.
    reserved: Collection[str] = ROW_PARAMETERS
    #: From a cursor: what its first page was read from, and how many rows have been given since.
    pin: Any = None
    offset: int = 0

    @property
    def filters(self) -> Pairs:
        return tuple(pair for pair in self.pairs if pair[0] not in self.reserved)

    def every(self, name: str) -> list[str]:
        return [value for key, value in self.pairs if key == name and value.strip()]

    def one(self, name: str) -> str | None:
        if len(values := set(self.every(name))) > 1:
            raise bad_parameter(name, "is given more than once, with different values.")
        return next(iter(values), None)

    def names(self, name: str) -> list[str]:
        return list(dict.fromkeys(part.strip() for value in self.every(name) for part in value.split(",")))

    def number(self, name: str, default: int, least: int, most: int) -> int:
        text = self.one(name) or str(default)
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise bad_parameter(name, f"must be a whole number from {least} to {most}.")
        return int(text)

    def limit(self, default: int = 100) -> int:
        return self.number("limit", default, 1, MOST_ROWS)

    def without(self, *names: str) -> Self:
        return replace(self, pairs=tuple(pair for pair in self.pairs if pair[0] not in names))

    def adding(self, pairs: Iterable[tuple[str, str]]) -> Self:
        return replace(self, pairs=(*self.pairs, *pairs))

    def unfiltered(self) -> Self:
        """For an endpoint that takes no filters, where ignoring one would pass for an answer to it."""
        for name, _ in self.filters:
            raise bad_parameter(name, f"is not known here. The parameters: {', '.join(self.reserved) or 'none'}.")
        return self

    def resumed(self, home: Home, scope: str) -> Self:
        """A cursor holds its question, so it may be sent alone or with the same parameters."""
        if (token := self.one("cursor")) is None:
            return self.without("cursor")
        if (held := signing.unsign(home, f"cursor {scope}", token)) is None:
            raise bad_parameter("cursor", "is not one that this endpoint gave out. Send `next` exactly as it came.")
        first = replace(self, pairs=tuple(map(tuple, held[2])), pin=held[0], offset=held[1])
        repeated = set(self.without("cursor", *_FREE).pairs)
        if repeated and repeated != set(first.without(*_FREE).pairs):
            raise bad_parameter("cursor", "belongs to a request with other parameters. Repeat them, or send it alone.")
        changed = [pair for pair in self.pairs if pair[0] in _FREE]
        return first.without(*(name for name, _ in changed)).adding(changed)

    def page(self, home: Home, scope: str, pin: object, rows: list[Any], total: int) -> dict[str, Any]:
        given = self.offset + len(rows)
        cursor = signing.sign(home, f"cursor {scope}", [pin, given, self.pairs]) if rows and given < total else None
        return {"data": rows, "next": cursor, "total": total}
