"""The catalogue, each dataset's description and standard metadata, and the queue."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from canovix_assets.api.access import Admitted
from canovix_assets.api.querying.question import MOST_ROWS
from canovix_assets.api.responses import json_response, site_url
from canovix_assets.api.service import CurrentService
from canovix_assets.api.shown import descriptions
from canovix_assets.api.shown.queue import shown_queue
from canovix_assets.api.shown.rows import open_rows
from canovix_assets.api.v1.routing import asked, endpoint
from canovix_assets.api.v1.shapes import Dataset, Page, Queued, Row, Summary
from canovix_assets.metadata.croissant import croissant as croissant_of
from canovix_assets.metadata.datapackage import datapackage as datapackage_of
from canovix_assets.metadata.described import Described, describe

router = APIRouter(tags=["Catalogue"])
_LISTING = ("q", "limit", "cursor")


class LinkedData(JSONResponse):
    media_type = "application/ld+json"


@endpoint(router, "/datasets", Page[Summary], _LISTING)
def datasets(request: Request, service: CurrentService) -> Response:
    """Every dataset, or those with each word of `q` in their name, description, publisher or columns."""
    question = asked(request, _LISTING).unfiltered().resumed(service.home, "datasets")
    found = descriptions.search(service.datasets(), " ".join(question.every("q")))
    left = [stored for stored in found if stored.id > (question.pin or "")]
    page = [descriptions.summary(stored) for stored in left[: question.limit(MOST_ROWS)]]
    question = replace(question, offset=len(found) - len(left))
    return json_response(request, question.page(service.home, "datasets", page and page[-1]["id"], page, len(found)))


@endpoint(router, "/datasets/{id}", Dataset)
def dataset(id: str, request: Request, service: CurrentService) -> Response:
    """A dataset's schema, licence, releases and latest ingestion."""
    asked(request, ()).unfiltered()
    return json_response(request, descriptions.description(service, service.dataset(id)))


@endpoint(router, "/datasets/{id}/croissant", Row, response_class=LinkedData)
def croissant(id: str, request: Request, service: CurrentService) -> Response:
    """Croissant JSON-LD, with the findings."""
    return json_response(request, croissant_of(_described(id, request, service)), LinkedData.media_type)


@endpoint(router, "/datasets/{id}/datapackage", Row)
def datapackage(id: str, request: Request, service: CurrentService) -> Response:
    """A Frictionless Data Package."""
    return json_response(request, datapackage_of(_described(id, request, service)))


@endpoint(router, "/queue", Page[Queued], _LISTING)
def queue(request: Request, service: CurrentService, visitor: Admitted) -> Response:
    """What could not be onboarded, why, and the command to try next."""
    question = asked(request, _LISTING).unfiltered().resumed(service.home, "queue")
    found = shown_queue(service, visitor, question.one("q") or "")
    page = [entry._asdict() for entry in found[question.offset :][: question.limit(MOST_ROWS)]]
    return json_response(request, question.page(service.home, "queue", None, page, len(found)))


def _described(dataset_id: str, request: Request, service: CurrentService) -> Described:
    stored = open_rows(service, service.dataset(dataset_id), asked(request, ()).unfiltered()).stored
    return describe(service.home, stored.id, f"{site_url(request)}/v1/datasets/{stored.id}/export.parquet")
