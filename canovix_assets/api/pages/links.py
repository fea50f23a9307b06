"""The address of a view, and of the views one step away from it."""

from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import quote, urlencode

from fastapi import Request

from canovix_assets.querying.query import Pairs, Query

#: The pages' own parameters start with `_`, as no dataset's column does.
PAGE, LANGUAGE = "_page", "_lang"
PAGE_ROWS = 50
#: Added by the sites that a link is shared on.
TRACKERS = ("fbclid", "gclid", "utm_source", "utm_medium", "utm_campaign", "utm_content", "utm_term")


@dataclass(frozen=True)
class Link:
    path: str
    pairs: Pairs = ()

    @classmethod
    def of(cls, request: Request) -> Self:
        """The address that was asked for, without the empty fields of a form or what is no part of the view."""
        pairs = request.query_params.multi_items()
        kept = [(name, value) for name, value in pairs if value and name not in (LANGUAGE, *TRACKERS)]
        return cls(quote(request.scope["path"]), tuple(kept))

    def __str__(self) -> str:
        return f"{self.path}?{urlencode(self.pairs, safe=',')}" if self.pairs else self.path

    def get(self, name: str) -> str | None:
        return dict(self.pairs).get(name)

    def at(self, path: str) -> Self:
        return replace(self, path=path)

    def without(self, *names: str) -> Self:
        """Any other view starts on its first page."""
        return replace(self, pairs=tuple(pair for pair in self.pairs if pair[0] not in (*names, PAGE)))

    def having(self, /, **values: object) -> Self:
        """The view with these parameters set, or with None, taken away."""
        given = [(name, str(value)) for name, value in values.items() if value is not None]
        return replace(self, pairs=(*self.without(*values).pairs, *given))

    def adding(self, name: str, value: str) -> Self:
        """The view with one more value for a parameter, on the same page."""
        return self if (name, value) in self.pairs else replace(self, pairs=(*self.pairs, (name, value)))

    def toggling(self, name: str, value: str) -> Self:
        """The view with this value of a parameter added, or taken away if it has it."""
        others = [pair for pair in self.without().pairs if pair != (name, value)]
        return replace(self, pairs=tuple(others if (name, value) in self.pairs else [*others, (name, value)]))


@dataclass(frozen=True)
class Pager:
    here: Link
    size: int = PAGE_ROWS

    @property
    def number(self) -> int:
        return Query(self.here.pairs).number(PAGE, 1, 1, 10**9)

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def to(self, number: int) -> Link:
        return self.here.having(**{PAGE: number if number > 1 else None})
