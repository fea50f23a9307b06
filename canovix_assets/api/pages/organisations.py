"""Finding an organisation, and all that the datasets say about it."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api.pages.links import Link, Pager
from canovix_assets.api.pages.rendering import render
from canovix_assets.api.service import CurrentService
from canovix_assets.entities.search import search

router = APIRouter(prefix="/entities")
_ROWS_OF_EACH = 20


@router.get("")
def organisations(request: Request, service: CurrentService) -> Response:
    pager = Pager(Link.of(request))
    with service.engine.session():
        found = search(service.home, pager.here.get("q") or "", pager.size, pager.offset)
    return render(request, "organisations", found=found, pager=pager)


@router.get("/{id}")
def one(id: str, request: Request, service: CurrentService) -> Response:
    entity = service.catalogue.organisation(id, _ROWS_OF_EACH)
    if entity["merged_into"]:
        return RedirectResponse(f"{request.scope['root_path']}/entities/{entity['merged_into']}", 303)
    return render(request, "organisation", entity=entity)
