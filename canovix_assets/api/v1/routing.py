"""Declaring an endpoint: its parameters, for the description and for reading a request alike."""

from collections.abc import Callable, Sequence
from typing import Any

from fastapi import APIRouter, Request

from canovix_assets.api.querying.question import MOST_ROWS, Question

_TEXT = {"type": "string"}
PARAMETERS: dict[str, tuple[str, dict[str, Any]]] = {
    "q": ("Text to look for, whatever its case and accents.", _TEXT),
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
}
FILTERS = {
    "name": "filters",
    "in": "query",
    "style": "form",
    "explode": True,
    "description": "`column=value`, or `column__eq|ne|gt|gte|lt|lte|in|contains|null=value`.",
    "schema": {"type": "object", "additionalProperties": _TEXT},
}


def endpoint(
    router: APIRouter, path: str, shape: Any, names: Sequence[str] = (), filters: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    described = [
        {"name": name, "in": "query", "required": name == "row", "description": text, "schema": schema}
        for name in names
        for text, schema in [PARAMETERS[name]]
    ]
    extra = {"parameters": [*described, FILTERS] if filters else described}
    return router.get(path, response_model=shape, openapi_extra=extra, **options)


def asked(request: Request, names: Sequence[str]) -> Question:
    return Question(tuple(request.query_params.multi_items()), names)
