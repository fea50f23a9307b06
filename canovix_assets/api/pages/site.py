"""The pages that span the datasets: the home page, the organisations, the queue and the API's reference."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api.access import Admitted, Visitor, identify
from canovix_assets.api.pages.links import Link, Pager
from canovix_assets.api.pages.rendering import Wording, language_of, plain, render, wording_of
from canovix_assets.api.pages.views import curl_command, equality
from canovix_assets.api.responses import json_response, site_url
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.v1.openapi import openapi
from canovix_assets.digests import digest
from canovix_assets.entities.search import search
from canovix_assets.history.timeline import has_history
from canovix_assets.onboarding.queue import read_preview
from canovix_assets.querying.catalogue import summary
from canovix_assets.querying.datasets import open_rows
from canovix_assets.querying.errors import QueryError
from canovix_assets.querying.query import Query
from canovix_assets.querying.redaction import queue_entries
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.views import merged_columns

router = APIRouter()
#: Its pages need no key, and show only those who have one which datasets there are.
open_router = APIRouter()

_DATASETS_A_PAGE = 30
_QUEUED_A_PAGE = 20
_ROWS_OF_EACH_DATASET = 20
_MOST_ROWS_OF_AN_ORGANISATION = 100_000

Identified = Annotated[Visitor, Depends(identify)]


@router.get("/")
def home(request: Request, service: CurrentService) -> Response:
    here, words = Link.of(request), wording_of(request)
    found = service.catalogue.search(here.get("q") or "")
    troubled = [stored for stored in found if stored.status != "ok"]
    listed = troubled if here.get("show") == "attention" else found
    listed = sorted(listed, key=lambda stored: words.heading(stored.title).lower())
    if here.get("show") == "recent":
        listed.sort(key=lambda stored: max((run.sequence for run in stored.published), default=0), reverse=True)
    pager = Pager(here, _DATASETS_A_PAGE)
    cards = [_card(service, words, stored) for stored in listed[pager.offset : pager.offset + pager.size]]
    is_empty = not (found or service.catalogue.datasets())
    counts = {"found": len(found), "troubled": len(troubled), "total": len(listed)}
    return render(request, "home", cards=cards, pager=pager, is_empty=is_empty, **counts)


def _card(service: Service, words: Wording, stored: StoredDataset) -> dict[str, Any]:
    newest = stored.served_run()
    return summary(stored) | {
        "is_model": stored.is_model,
        "releases": len(stored.published),
        "columns": list(words.labels(newest.columns).values()) if newest else [],
        "warnings": service.catalogue.report(stored, newest)["warnings"],
    }


@router.get("/queue")
def queue(request: Request, service: CurrentService, visitor: Admitted) -> Response:
    """The top of a refused sheet is raw data, so like the quarantine it needs a key."""
    pager = Pager(Link.of(request), _QUEUED_A_PAGE)
    entries = queue_entries(service.settings, visitor.is_known, pager.here.get("q") or "", language_of(request))
    page = []
    for entry in entries[pager.offset : pager.offset + pager.size]:
        sheets = read_preview(service.home.path, entry) if visitor.is_known else []
        page.append((entry, digest(*entry.place), sheets))
    return render(request, "queue", entries=page, pager=pager, total=len(entries))


@router.get("/entities")
def organisations(request: Request, service: CurrentService) -> Response:
    pager = Pager(Link.of(request))
    with service.engine.session():
        found = search(service.home, pager.here.get("q") or "", pager.size, pager.offset)
    return render(request, "organisations", found=found, pager=pager)


@router.get("/entities/{id}")
def organisation(id: str, request: Request, service: CurrentService) -> Response:
    """An organisation with its first rows in each dataset or, with `dataset`, a page of its rows in that one."""
    here = Link.of(request)
    only = here.get("dataset")
    pager = Pager(here) if only else Pager(here.without(), _ROWS_OF_EACH_DATASET)
    entity = service.catalogue.organisation(id, min(pager.offset + pager.size, _MOST_ROWS_OF_AN_ORGANISATION))
    if entity["merged_into"]:
        return RedirectResponse(f"{request.scope['root_path']}/entities/{entity['merged_into']}", 303)
    tables = []
    for entry in entity["datasets"]:
        if only in (None, entry["dataset_id"]):
            stored = service.catalogue.dataset(entry["dataset_id"])
            labels = wording_of(request).labels(merged_columns(stored.published), stored)
            tables.append(entry | {"rows": entry["rows"][pager.offset :], "labels": labels})
    return render(request, "organisation", entity=entity, tables=tables, pager=pager if only else None)


@open_router.get("/openapi.json")
def description(request: Request, service: CurrentService, visitor: Identified) -> Response:
    datasets = service.catalogue.datasets() if visitor.is_known or service.is_public else []
    return json_response(request, openapi(request.app, site_url(request), service.is_public, datasets))


@open_router.get("/docs")
def reference(request: Request, service: CurrentService, visitor: Identified) -> Response:
    document = openapi(request.app, site_url(request), service.is_public, [])
    may_read = visitor.is_known or service.is_public
    examples, filters = _examples(service, visitor) if may_read else ({}, {})
    operations = []
    for path, methods in document["paths"].items():
        operation = methods["get"]
        extras = {"path": path, "fields": _answer_fields(document, operation)}
        operations.append(operation | extras | {"example": examples.get(operation["operationId"])})
    first_request = curl_command(site_url(request) + examples.get("rows", "/v1/datasets"), service.is_public)
    values = {"is_public": service.is_public, "first_request": first_request, "filters": filters}
    return render(request, "reference", operations=operations, **values)


def _answer_fields(document: dict[str, Any], operation: dict[str, Any]) -> list[str]:
    answer = operation["responses"]["200"].get("content", {}).get("application/json", {})
    name = answer.get("schema", {}).get("$ref", "").rpartition("/")[2]
    return list(document["components"]["schemas"].get(name, {}).get("properties", ()))


def _examples(service: Service, visitor: Visitor) -> tuple[dict[str, str], dict[str, Link]]:
    """Requests that work on this server's own data: a path for each operation, and a link for each filter."""
    paths = {"datasets": "/v1/datasets", "queue": "/v1/queue", "entities": "/v1/entities?limit=3"}
    served = [stored for stored in service.catalogue.datasets() if stored.served and not stored.is_model]
    served.sort(key=lambda stored: stored.served[-1].rows_served or 0)
    if with_history := [stored for stored in served if has_history(stored)]:
        paths |= {name: f"/v1/datasets/{with_history[0].id}/{name}?limit=3" for name in ("records", "changes")}
    row = _first_row(service, served[0]) if served else None
    if row is None:
        return paths, {}
    base = f"/v1/datasets/{served[0].id}"
    paths |= {name: f"{base}/{name}" for name in ("aggregate", "quality", "findings", "croissant", "datapackage")}
    paths |= {"dataset": base, "rows": f"{base}/rows?limit=3", "export": f"{base}/export.csv?limit=3"}
    lineage = {"row": row["_row"], "release": row["_release"], "file": row["_source_file_id"], "sheet": row["_sheet"]}
    paths["provenance"] = str(Link(f"{base}/provenance").having(**lineage))
    if visitor.is_known:
        paths["quarantine"] = f"{base}/quarantine?limit=3"
    return paths, _filter_examples(Link(f"{base}/rows"), list(row.items()))


def _first_row(service: Service, stored: StoredDataset) -> dict[str, Any] | None:
    """None if the dataset cannot be read, which must not take the reference down."""
    query = Query((("release", stored.served[-1].release),))
    try:
        rows = open_rows(service.engine, stored, query)
        with service.engine.session() as session:
            return next(iter(rows.select(session, query).page(0, 1)), None)
    except QueryError:
        return None


def _filter_examples(rows: Link, cells: Sequence[tuple[str, Any]]) -> dict[str, Link]:
    """For each operator, a filter that one row passes or fails. Lineage stands in where the row has no such cell."""
    name, text = next((name, value) for name, value in cells if isinstance(value, str) and "," not in value)
    counted, number = next((name, value) for name, value in cells if type(value) is int)
    filters = {
        "eq": (equality(name), text.lower()),
        "ne": (f"{name}__ne", text),
        "in": (f"{counted}__in", f"{number},0"),
        "words": (f"{name}__words", text.lower()),
        "contains": (f"{name}__contains", text[:4].strip().lower()),
        "gte": (f"{counted}__gte", plain(number)),
        "null": (f"{name}__null", "true"),
    }
    return {operator: rows.adding(*pair) for operator, pair in filters.items()}
