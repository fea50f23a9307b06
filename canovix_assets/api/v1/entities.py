"""The register of organisations."""

from fastapi import APIRouter, Request, Response

from canovix_assets.api.problems import gone
from canovix_assets.api.responses import json_response
from canovix_assets.api.service import CurrentService
from canovix_assets.api.shown.organisations import organisation
from canovix_assets.api.v1.routing import asked, endpoint
from canovix_assets.api.v1.shapes import Entity, Page, Profile
from canovix_assets.entities.feeds import STEP
from canovix_assets.entities.search import search
from canovix_assets.store import derived

router = APIRouter(tags=["Organisations"])
_SEARCH = ("q", "limit", "cursor")


@endpoint(router, "/entities", Page[Entity], _SEARCH)
def entities(request: Request, service: CurrentService) -> Response:
    """Organisations by words of their name, their CUI or their domain, best first."""
    question = asked(request, _SEARCH).unfiltered().resumed(service.home, "entities")
    with service.engine.turn():
        version = (build := derived.current(service.home, STEP)) and build.sequence
        found = search(service.home, " ".join(question.every("q")), question.limit(), question.offset)
    if question.pin not in (None, version):
        raise gone()
    return json_response(request, question.page(service.home, "entities", version, found.entities, found.total))


@endpoint(router, "/entities/{id}", Profile, ("limit",))
def entity(id: str, request: Request, service: CurrentService) -> Response:
    """All that is known about one organisation, by its id or CUI, with up to `limit` rows from each dataset."""
    return json_response(request, organisation(service, id, asked(request, ("limit",)).unfiltered().limit()))
