"""A dataset's rows, its totals, its description, and where one cell came from."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api.pages.facets import equality, facets, kinds
from canovix_assets.api.pages.frame import render_dataset
from canovix_assets.api.pages.links import CITED, Link, Pager
from canovix_assets.api.pages.reuse import Reuse
from canovix_assets.api.problems import Problem
from canovix_assets.api.querying.conditions import split_parameter
from canovix_assets.api.querying.grouping import GROUP_PARAMETERS, NUMERIC, Grouping
from canovix_assets.api.querying.question import Question
from canovix_assets.api.responses import site_url
from canovix_assets.api.service import Served, Service
from canovix_assets.api.shown import descriptions
from canovix_assets.api.shown.provenance import trace
from canovix_assets.api.shown.rows import Rows, open_rows

router = APIRouter(prefix="/datasets/{id}")
WORDS = {
    "eq": "is",
    "ne": "is not",
    "contains": "contains",
    "gte": "is at least",
    "lte": "is at most",
    "gt": "is above",
    "lt": "is below",
    "in": "is one of",
}
_NEW_FILTER = ("_column", "_operator", "_value")
_TOTALS = ("_by", "_measure")
_MOST_BARS = 200
#: Neither the rows nor the totals may take a filter for one of their own parameters.
_RESERVED = ("select", *GROUP_PARAMETERS)


@dataclass(frozen=True)
class Chip:
    column: str
    words: str
    value: str
    without: Link


@router.get("")
def rows(id: str, request: Request, service: Served) -> Response:
    stored, here = service.dataset(id), Link.of(request)
    if any(name in request.query_params for name in _NEW_FILTER):
        return RedirectResponse(str(_with_new_filter(here)), 303)
    if not stored.served:
        return RedirectResponse(f"{here.path}/quality", 303)
    question = Question(here.without(CITED, "limit", "cursor").pairs, _RESERVED)
    served, pager = open_rows(service, stored, question), Pager(here)
    values = _view(request, service, served, question) | {"pager": pager}
    try:
        with service.engine.turn() as turn:
            selection = served.select(turn, question.without("select"))
            values |= {"page": selection.page(pager.offset, pager.size), "total": selection.total}
            values["facets"] = facets(turn, served, question.without("select"), here)
            shown = served.select(turn, question).names if question.names("select") else values["own"]
    except Problem as problem:
        return render_dataset(request, stored, "rows", problem.status, **values, fault=problem.detail)
    return render_dataset(request, stored, "rows", **values, fault=None, shown=shown)


@router.get("/totals")
def totals(id: str, request: Request, service: Served) -> Response:
    stored, here = service.dataset(id), Link.of(request)
    if here.get("_by") == "_release" and here.get("release") != "all":
        return RedirectResponse(str(here.without(CITED).having(release="all")), 303)
    if stored.kind == "series" and len(stored.served) > 1 and not here.get("release"):
        # Twelve months of unemployed do not add up to a year's, so adding releases is a choice.
        return RedirectResponse(str(here.having(release=stored.served[-1].release)), 303)
    view = Question(here.without(CITED, *_TOTALS, *set(_RESERVED) - {"q", "release"}).pairs, _RESERVED)
    served = open_rows(service, stored, view)
    measures = _measures(served)
    function, _, column = (measure := here.get("_measure") or "count").partition(":")
    with service.engine.turn() as turn:
        by = here.get("_by") or next(iter(kinds(turn, served.table)), next(iter(served.table.columns)))
        question = view.adding([("group_by", by), *([(function, column)] if measure in measures and column else [])])
        value = Grouping.of(served.table, question).names[-1]
        is_ranked = served.table.columns[by]["type"] == "text" and by != "_release"
        question = question.adding([("sort", f"-{value}")] if is_ranked else [])
        groups, total = served.group(turn, question, _MOST_BARS)
    chart = {"by": by, "value": value, "measure": measure if measure in measures else "count", "measures": measures}
    values = _view(request, service, served, view) | chart | {"filter": equality(view, by), "asked": question.pairs}
    return render_dataset(request, stored, "totals", groups=groups, total=total, **values)


@router.get("/about")
def about(id: str, request: Request, service: Served) -> Response:
    stored = service.dataset(id)
    return render_dataset(request, stored, "about", dataset=descriptions.description(service, stored))


@router.get("/trace")
def traced(id: str, request: Request, service: Served) -> Response:
    stored = service.dataset(id)
    return render_dataset(request, stored, "trace", **trace(service, stored, Question(Link.of(request).pairs)))


def _with_new_filter(here: Link) -> Link:
    column, operator, value = (here.get(name) or "" for name in _NEW_FILTER)
    if operator in ("null", "filled"):
        pair = f"{column}__null", "true" if operator == "null" else "false"
    else:
        pair = equality(Question((), _RESERVED), column) if operator == "eq" else f"{column}__{operator}", value.strip()
    here = here.without(*_NEW_FILTER)
    return here.toggling(*pair) if column and pair[1] and pair not in here.pairs else here


def _view(request: Request, service: Service, served: Rows, question: Question) -> dict[str, Any]:
    here, chips = Link.of(request), []
    for parameter, value in question.filters:
        column, operator = split_parameter(served.table, parameter)
        emptiness = "is empty" if value.lower() in ("true", "1", "yes") else "is not empty"
        chips.append(
            Chip(column, WORDS.get(operator, emptiness), value * (operator != "null"), here.toggling(parameter, value))
        )
    own = [name for name in served.table.columns if name[0] != "_"]
    return {
        "served": served,
        "own": ["_release", *own] if len(served.runs) > 1 else own,
        "chips": chips,
        "pairs": question.pairs,
        "operators": WORDS | {"null": "is empty", "filled": "is not empty"},
        "reuse": Reuse(site_url(request), service.is_public, served),
    }


def _measures(served: Rows) -> dict[str, str]:
    measures = {"count": "Number of rows"}
    for name, column in served.table.columns.items():
        if column["type"] in NUMERIC and name[0] != "_":
            measures |= {} if column["unit"] == "%" else {f"sum:{name}": f"Sum of {name}"}
            measures[f"avg:{name}"] = f"Average {name} of a row"
    return measures
