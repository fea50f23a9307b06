"""A view: the release, search and filters that the rows and the totals share."""

from dataclasses import dataclass
from typing import Any

from fastapi import Request

from canovix_assets.api.pages.doubts import doubts
from canovix_assets.api.pages.links import CITED, Link
from canovix_assets.api.pages.reuse import Reuse
from canovix_assets.api.responses import site_url
from canovix_assets.api.service import Service
from canovix_assets.querying.datasets import DatasetRows
from canovix_assets.querying.filters import TRUTHS, split_parameter
from canovix_assets.querying.grouping import GROUP_PARAMETERS
from canovix_assets.querying.query import Query

NEW_FILTER = ("_column", "_operator", "_value")
#: Neither the rows nor the totals may take a filter for one of their own parameters.
_RESERVED = ("select", *GROUP_PARAMETERS)
#: Added by the sites that a link is shared on.
_TRACKERS = ("fbclid", "gclid", "utm_source", "utm_medium", "utm_campaign", "utm_content", "utm_term")
_WORDS = {
    "eq": "is",
    "ne": "is not",
    "contains": "contains",
    "gte": "is at least",
    "lte": "is at most",
    "gt": "is above",
    "lt": "is below",
    "in": "is one of",
    "null": "is empty",
    "filled": "is not empty",
}


@dataclass(frozen=True)
class Chip:
    column: str
    words: str
    value: str
    without: Link


def equality(name: str) -> str:
    return f"{name}__eq" if name in (*_RESERVED, *_TRACKERS) else name


def view_question(here: Link, *kept: str) -> Query:
    ignored = set(_RESERVED) - {"q", "release", *kept}
    return Query(here.without(CITED, *_TRACKERS, *ignored).pairs, _RESERVED)


def with_new_filter(here: Link) -> Link:
    column, operator, value = (here.get(name) or "" for name in NEW_FILTER)
    if operator in ("null", "filled"):
        pair = f"{column}__null", "true" if operator == "null" else "false"
    else:
        pair = equality(column) if operator == "eq" else f"{column}__{operator}", value.strip()
    here = here.without(*NEW_FILTER)
    return here.toggling(*pair) if column and pair[1] and pair not in here.pairs else here


def view_values(request: Request, service: Service, served: DatasetRows, question: Query) -> dict[str, Any]:
    own = [name for name in served.table.columns if name[0] != "_"]
    return {
        "served": served,
        "own": ["_release", *own] if len(served.runs) > 1 else own,
        "doubts": doubts(service, served.stored, served.runs),
        "chips": [_chip(served, Link.of(request), *pair) for pair in question.filters],
        "pairs": question.pairs,
        "operators": _WORDS,
        "reuse": Reuse(site_url(request), service.is_public, served),
    }


def _chip(served: DatasetRows, here: Link, parameter: str, value: str) -> Chip:
    column, operator = split_parameter(served.table, parameter)
    without = here.toggling(parameter, value)
    if operator == "null":
        return Chip(column, _WORDS["filled" if TRUTHS.get(value.lower()) == "false" else "null"], "", without)
    return Chip(column, _WORDS[operator], value, without)
