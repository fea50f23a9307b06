"""A dataset's rows, its description, and where one cell came from."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api.access import queued
from canovix_assets.api.pages.facets import facets
from canovix_assets.api.pages.frame import render_dataset
from canovix_assets.api.pages.links import Link, Pager
from canovix_assets.api.pages.views import NEW_FILTER, view_question, view_values, with_new_filter
from canovix_assets.api.service import CurrentService
from canovix_assets.querying.datasets import open_rows
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.query import Query

router = APIRouter(prefix="/datasets/{id}")


@router.get("")
def rows(id: str, request: Request, service: CurrentService) -> Response:
    stored, here = service.catalogue.dataset(id), Link.of(request)
    if any(name in request.query_params for name in NEW_FILTER):
        return RedirectResponse(str(with_new_filter(here)), 303)
    if not stored.served:
        return RedirectResponse(f"{here.path}/quality", 303)
    question, pager = view_question(here, "sort", "select"), Pager(here)
    served = open_rows(service.engine, stored, question)
    values = view_values(request, service, served, question)
    try:
        with service.engine.session() as session:
            shown = served.select(session, question).names if question.names("select") else values["own"]
            # Whichever columns are shown, a cell's link needs the row's lineage.
            selection = served.select(session, question.without("select"))
            values |= {"page": selection.page(pager.offset, pager.size), "total": selection.total}
            values["facets"] = facets(session, served, question, here)
    except BadParameter as problem:
        return render_dataset(request, stored, "rows", 400, **values, fault=str(problem))
    return render_dataset(request, stored, "rows", **values, fault=None, shown=shown, pager=pager)


@router.get("/about")
def about(id: str, request: Request, service: CurrentService) -> Response:
    stored = service.catalogue.dataset(id)
    return render_dataset(request, stored, "about", dataset=service.catalogue.describe(stored))


@router.get("/trace", dependencies=[queued("trace")])
def traced(id: str, request: Request, service: CurrentService) -> Response:
    stored = service.catalogue.dataset(id)
    return render_dataset(request, stored, "trace", **service.catalogue.trace(stored, Query(Link.of(request).pairs)))
