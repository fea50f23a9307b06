"""What the endpoints share: declaring their parameters, reading a request's query, and paging by cursor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter, Request, Response

from canovix_assets.api import signing
from canovix_assets.api.responses import json_response
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.query import CITED, MOST_ROWS, Query

_TEXT = {"type": "string"}
PARAMETERS: dict[str, tuple[str, dict[str, Any]]] = {
    "q": ("Words to look for, whatever their order, case, accents and punctuation.", _TEXT),
    "select": ("The columns to give, separated by commas.", _TEXT),
    "sort": ("Columns separated by commas; `-name` descends. Empty cells come last.", _TEXT),
    "limit": ("The most to give.", {"type": "integer", "minimum": 1, "maximum": MOST_ROWS}),
    "cursor": ("The `next` of the page before.", _TEXT),
    "release": ("A release's key. Rows, exports and aggregates also take `all`.", _TEXT),
    "group_by": ("The columns to group by, separated by commas.", _TEXT),
    "sum": ("Numeric columns to add up, each as `name_sum`.", _TEXT),
    "avg": ("Numeric columns to average, each as `name_avg`.", _TEXT),
    "min": ("Numeric or date columns, each as `name_min`.", _TEXT),
    "max": ("Numeric or date columns, each as `name_max`.", _TEXT),
    "reason": ("A reason code, such as `out_of_range`.", _TEXT),
    "row": ("The row's `_row`: its number as a spreadsheet shows it.", {"type": "integer", "minimum": 1}),
    "file": ("The row's `_source_file_id` or file name, where the release has several files.", _TEXT),
    "sheet": ("The row's `_sheet`, where the file has several.", _TEXT),
    "as_of": ("A release's key: the records as they stood after it.", _TEXT),
    CITED: ("The id of a citation made in the catalogue: the rows as they were cited.", _TEXT),
}
#: These may change from page to page, since they leave the rows and their order alone.
_FREE_BETWEEN_PAGES = ("limit", "select")
FILTERS = {
    "name": "filters",
    "in": "query",
    "style": "form",
    "explode": True,
    "description": "`column=value`, or `column__eq|ne|gt|gte|lt|lte|in|contains|words|null=value`.",
    "schema": {"type": "object", "additionalProperties": _TEXT},
}


def endpoint(
    router: APIRouter, path: str, shape: Any, names: Sequence[str] = (), filters: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The decorator for a GET route whose answer has `shape`, and which takes these PARAMETERS."""
    described = []
    for name in names:
        text, schema = PARAMETERS[name]
        described.append(
            {"name": name, "in": "query", "required": name == "row", "description": text, "schema": schema}
        )
    if filters:
        described.append(FILTERS)
    return router.get(path, response_model=shape, openapi_extra={"parameters": described}, **options)


def read_query(request: Request, names: Sequence[str]) -> Query:
    """The request's parameters. Any but `names` is a filter."""
    return Query(tuple(request.query_params.multi_items()), names)


@dataclass(frozen=True)
class Paging:
    """A list that is given page by page. A cursor is its query, pin and offset, signed for this list alone."""

    request: Request
    #: Tells this list from every other.
    scope: str

    def resume(self, query: Query) -> Query:
        """The query that a cursor stands for, if there is one. It may be sent alone or with the same parameters."""
        token = query.one("cursor")
        if token is None:
            return query.without("cursor")
        cursor = signing.unsign(self.request.app.state.service.home, f"cursor {self.scope}", token)
        if cursor is None:
            raise BadParameter(
                "The parameter `{parameter}` is not one that this endpoint gave out. Send `next` exactly as it came.",
                "cursor",
            )
        pin, offset, pairs = cursor
        first = replace(query, pairs=tuple(map(tuple, pairs)), pin=pin, offset=offset)
        repeated = set(query.without("cursor", *_FREE_BETWEEN_PAGES).pairs)
        if repeated and repeated != set(first.without(*_FREE_BETWEEN_PAGES).pairs):
            raise BadParameter(
                "The parameter `{parameter}` belongs to a request with other parameters. "
                "Repeat them, or send it alone.",
                "cursor",
            )
        changed = [pair for pair in query.pairs if pair[0] in _FREE_BETWEEN_PAGES]
        return first.without(*(name for name, _ in changed)).adding(changed)

    def respond(self, query: Query, pin: object, rows: list[Any], total: int, **more: object) -> Response:
        """One page, with the cursor of the next if there is one."""
        given, cursor = query.offset + len(rows), None
        if rows and given < total:
            home = self.request.app.state.service.home
            cursor = signing.sign(home, f"cursor {self.scope}", [pin, given, query.pairs])
        return json_response(self.request, {"data": rows, "next": cursor, "total": total, **more})
