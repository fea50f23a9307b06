"""What is known about the data: the catalogue, each dataset's quality, the queue, and the organisations."""

from dataclasses import replace

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse

from canovix_assets.api.access import Admitted, queued, require_key
from canovix_assets.api.responses import json_response, site_url
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.v1 import shapes
from canovix_assets.api.v1.routing import Paging, endpoint, read_query
from canovix_assets.api.v1.shapes import Page, Row
from canovix_assets.entities.feeds import STEP
from canovix_assets.entities.search import search
from canovix_assets.findings.stored import read_findings
from canovix_assets.metadata.croissant import croissant as croissant_of
from canovix_assets.metadata.datapackage import datapackage as datapackage_of
from canovix_assets.metadata.described import Described, describe
from canovix_assets.querying.catalogue import TRACE_PARAMETERS, summary
from canovix_assets.querying.datasets import find_release, open_rows
from canovix_assets.querying.errors import expired_cursor
from canovix_assets.querying.query import MOST_ROWS
from canovix_assets.querying.redaction import QUARANTINE_PARAMETERS, quarantine_page, queue_entries
from canovix_assets.store import derived
from canovix_assets.store.entries import StoredDataset

catalogue_router = APIRouter(tags=["Catalogue"])
quality_router = APIRouter(prefix="/datasets/{id}", tags=["Quality"])
organisations_router = APIRouter(tags=["Organisations"])
ROUTERS = (catalogue_router, quality_router, organisations_router)

_LIST_PARAMETERS = ("q", "limit", "cursor")


class LinkedData(JSONResponse):
    media_type = "application/ld+json"


@endpoint(catalogue_router, "/datasets", Page[shapes.Summary], _LIST_PARAMETERS)
def datasets(request: Request, service: CurrentService) -> Response:
    """Every dataset, or those with each word of `q` in their title, description, publisher, columns or file names."""
    paging = Paging(request, "datasets")
    query = paging.resume(read_query(request, _LIST_PARAMETERS).refuse_filters())
    found = service.catalogue.search(" ".join(query.every("q")))
    # The pin is the last id given, so a dataset that is added meanwhile shifts no page.
    left = [stored for stored in found if stored.id > (query.pin or "")]
    page = [summary(stored) for stored in left[: query.limit(MOST_ROWS)]]
    query = replace(query, offset=len(found) - len(left))
    return paging.respond(query, page and page[-1]["id"], page, len(found))


@endpoint(catalogue_router, "/datasets/{id}", shapes.Dataset)
def dataset(id: str, request: Request, service: CurrentService) -> Response:
    """A dataset's schema, licence, releases and latest ingestion."""
    read_query(request, ()).refuse_filters()
    return json_response(request, service.catalogue.describe(service.catalogue.dataset(id)))


@endpoint(catalogue_router, "/datasets/{id}/croissant", Row, response_class=LinkedData)
def croissant(id: str, request: Request, service: CurrentService) -> Response:
    """Croissant JSON-LD, with the findings."""
    return json_response(request, croissant_of(_described(id, request, service)), LinkedData.media_type)


@endpoint(catalogue_router, "/datasets/{id}/datapackage", Row)
def datapackage(id: str, request: Request, service: CurrentService) -> Response:
    """A Frictionless Data Package."""
    return json_response(request, datapackage_of(_described(id, request, service)))


def _described(dataset_id: str, request: Request, service: Service) -> Described:
    stored = service.catalogue.dataset(dataset_id)
    # A dataset that serves no rows has no export to describe.
    open_rows(service.engine, stored, read_query(request, ()).refuse_filters())
    site = site_url(request)
    export, page = f"{site}/v1/datasets/{stored.id}/export.parquet", f"{site}/datasets/{stored.id}"
    return describe(service.home, stored.id, export, page)


@endpoint(catalogue_router, "/queue", Page[shapes.Queued], _LIST_PARAMETERS)
def queue(request: Request, service: CurrentService, visitor: Admitted) -> Response:
    """What could not be onboarded, why, and the command to try next."""
    paging = Paging(request, "queue")
    query = paging.resume(read_query(request, _LIST_PARAMETERS).refuse_filters())
    found = queue_entries(service.settings, visitor.is_known, query.one("q") or "")
    page = found[query.offset : query.offset + query.limit(MOST_ROWS)]
    return paging.respond(query, None, [entry._asdict() for entry in page], len(found))


@endpoint(quality_router, "/quality", shapes.Report, ["release"])
def quality(id: str, request: Request, service: CurrentService) -> Response:
    """The report of the load whose rows are served. `failed_loads` holds the reports of later ones that were not."""
    stored = service.catalogue.dataset(id)
    release = _release_key(request, stored)
    report = service.catalogue.report(stored, stored.served_run(release))
    failed = [run for run in stored.latest if run.status != "published" and release in (None, run.release)]
    return json_response(request, report | {"failed_loads": [service.catalogue.report(stored, run) for run in failed]})


@endpoint(
    quality_router, "/quarantine", Page[shapes.Quarantined], QUARANTINE_PARAMETERS, dependencies=[Depends(require_key)]
)
def quarantine(id: str, request: Request, service: CurrentService) -> Response:
    """The rows that each release's latest load rejected or set aside. It needs a key even on a public server."""
    stored, paging = service.catalogue.dataset(id), Paging(request, f"quarantine {id}")
    query = paging.resume(read_query(request, QUARANTINE_PARAMETERS).refuse_filters())
    page = quarantine_page(service.engine, stored, query, query.limit())
    return paging.respond(query, page.pin, page.rows, page.total)


@endpoint(quality_router, "/provenance", shapes.Provenance, TRACE_PARAMETERS, dependencies=[queued("trace")])
def provenance(id: str, request: Request, service: CurrentService) -> Response:
    """One row's cells as stored and as published, with the file that they came from."""
    query = read_query(request, TRACE_PARAMETERS).refuse_filters()
    return json_response(request, service.catalogue.trace(service.catalogue.dataset(id), query))


@endpoint(quality_router, "/findings", shapes.Findings, ["release"])
def findings(id: str, request: Request, service: CurrentService) -> Response:
    """Error patterns in the file as published. Until it is analysed there is a `reason` and no `findings`."""
    release = _release_key(request, service.catalogue.dataset(id))
    return json_response(request, read_findings(service.home, id, release).public().as_json())


def _release_key(request: Request, stored: StoredDataset) -> str | None:
    """The request's only parameter, `release`, which must name one of the dataset's."""
    key = read_query(request, ["release"]).refuse_filters().one("release")
    return None if key is None else find_release(stored, key).key


@endpoint(organisations_router, "/entities", Page[shapes.Entity], _LIST_PARAMETERS)
def entities(request: Request, service: CurrentService) -> Response:
    """Organisations by words of their name, their CUI or their domain, best first."""
    paging = Paging(request, "entities")
    query = paging.resume(read_query(request, _LIST_PARAMETERS).refuse_filters())
    with service.engine.session():
        build = derived.current(service.home, STEP)
        found = search(service.home, " ".join(query.every("q")), query.limit(), query.offset)
    version = build and build.sequence
    if query.pin not in (None, version):
        raise expired_cursor()
    return paging.respond(query, version, found.entities, found.total)


@endpoint(organisations_router, "/entities/{id}", shapes.Profile, ["limit"])
def entity(id: str, request: Request, service: CurrentService) -> Response:
    """All that is known about one organisation, by its id or CUI, with up to `limit` rows from each dataset."""
    limit = read_query(request, ["limit"]).refuse_filters().limit()
    return json_response(request, service.catalogue.organisation(id, limit))
