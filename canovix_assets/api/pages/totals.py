"""The Totals page: one figure of a view by group, as a chart and a table, and the chart's downloads."""

from codecs import BOM_UTF8
from typing import Literal, cast, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api.access import queued
from canovix_assets.api.charts import MEDIA_TYPES, ChartKind, draw
from canovix_assets.api.pages.figures import Figure
from canovix_assets.api.pages.links import Link
from canovix_assets.api.pages.rendering import render
from canovix_assets.api.pages.views import View, citing, render_dataset, view_query
from canovix_assets.api.responses import etag_of, not_modified
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.exports import writers
from canovix_assets.querying.engine import Session
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.query import CITED
from canovix_assets.querying.totals import TotalsRequest, work_out

router = APIRouter(prefix="/datasets/{id}")

#: An SVG styles its shapes inline. It may do nothing else, even when it is opened on its own.
_PICTURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@router.get("/totals")
def totals(id: str, request: Request, service: CurrentService) -> Response:
    with service.engine.session() as session:
        figure = _figure(request, service, session, id)
        view = figure.view
        if not view.here.get(CITED) and (tidy := view.with_canonical_filters()) != view.here:
            return RedirectResponse(str(tidy), 303)
        citation = citing(request, view.rows, figure.link, "/totals")
        return render_dataset(request, view.stored, "totals", view=view, figure=figure, citation=citation)


@router.get("/chart.{format}", dependencies=[queued("chart")])
def chart(id: str, format: Literal["svg", "png", "csv"], request: Request, service: CurrentService) -> Response:
    """The chart of the Totals page that has the same parameters, or its figures."""
    headers = {"Content-Disposition": f'inline; filename="{id}.{format}"', "Content-Security-Policy": _PICTURE_POLICY}
    with service.engine.session() as session:
        figure = _figure(request, service, session, id)
        if format == "csv":
            content = BOM_UTF8 + b"".join(writers.stream(figure.as_arrow().to_reader(), "csv"))
            return Response(content, headers=headers, media_type=writers.MEDIA_TYPES["csv"])
        style = (format, figure.view.here.get("_theme") == "dark", bool(figure.view.here.get("_narrow")))
        described = figure.chart
    headers["ETag"] = etag_of(repr((described, style)).encode())
    if unchanged := not_modified(request, headers["ETag"]):
        return unchanged
    picture = service.engine.cached(headers["ETag"], lambda: memoryview(draw(described, *style)))
    return Response(picture, headers=headers, media_type=MEDIA_TYPES[format])


@router.get("/embed")
def embed(id: str, request: Request, service: CurrentService) -> Response:
    """The chart alone. On a public server, other sites may put it in a frame."""
    with service.engine.session() as session:
        figure = _figure(request, service, session, id)
        page = render(request, "embed", figure=figure, base=f"{request.scope['root_path']}/datasets/{id}")
    if service.is_public:
        page.headers["Content-Security-Policy"] = "default-src 'self'; base-uri 'none'; form-action 'none'"
    return page


def _figure(request: Request, service: Service, session: Session, dataset_id: str) -> Figure:
    here = Link.of(request)
    kind = here.get("_chart")
    if kind not in (None, *get_args(ChartKind)):
        raise BadParameter("The parameter `{parameter}` must be one of {known}.", "_chart", known=get_args(ChartKind))
    asked = TotalsRequest(view_query(here), *map(here.get, ("_measure", "_by", "_for", "_period")))
    found = work_out(session, service.catalogue.dataset(dataset_id), asked)
    return Figure(View(request, session, found.rows, found.request.query), found, cast(ChartKind | None, kind))
