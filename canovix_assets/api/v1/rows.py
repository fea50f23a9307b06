"""A dataset's rows: by the page, by group, and as a file."""

import re
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from canovix_assets.api.problems import bad_parameter
from canovix_assets.api.querying.grouping import GROUP_PARAMETERS
from canovix_assets.api.querying.question import MOST_ROWS, ROW_PARAMETERS
from canovix_assets.api.responses import Download, etag_of, json_response, unchanged
from canovix_assets.api.service import CurrentService
from canovix_assets.api.shown.rows import open_rows
from canovix_assets.api.v1.routing import asked, endpoint
from canovix_assets.api.v1.shapes import Page, Row
from canovix_assets.exports.writers import MEDIA_TYPES, stream

router = APIRouter(prefix="/datasets/{id}", tags=["Rows"])
_FILE: dict[int, Any] = {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}


@endpoint(router, "/rows", Page[Row], ROW_PARAMETERS, filters=True)
def rows(id: str, request: Request, service: CurrentService) -> Response:
    """A page of rows. Paging stays on the loads that it began on, so it never skips or repeats a row."""
    stored, scope = service.dataset(id), f"rows {id}"
    question = asked(request, ROW_PARAMETERS).resumed(service.home, scope)
    served = open_rows(service, stored, question)
    with service.engine.turn() as turn:
        selection = served.select(turn, question)
        page, total = selection.page(question.offset, question.limit()), selection.total
    return json_response(request, question.page(service.home, scope, served.pin, page, total))


@endpoint(router, "/aggregate", Page[Row], GROUP_PARAMETERS, filters=True)
def aggregate(id: str, request: Request, service: CurrentService) -> Response:
    """Counts and totals by group. Releases that count the same things again are kept apart, by `_release`."""
    stored, scope = service.dataset(id), f"aggregate {id}"
    question = asked(request, GROUP_PARAMETERS).resumed(service.home, scope)
    served = open_rows(service, stored, question)
    with service.engine.turn() as turn:
        groups, total = served.group(turn, question, question.limit(MOST_ROWS))
    return json_response(request, question.page(service.home, scope, served.pin, groups, total))


@endpoint(
    router,
    "/export.{format}",
    None,
    [name for name in ROW_PARAMETERS if name != "cursor"],
    filters=True,
    response_class=StreamingResponse,
    responses=_FILE,
)
def export(id: str, format: Literal["csv", "parquet", "xlsx"], request: Request, service: CurrentService) -> Response:
    """Every row that matches, streamed. No text becomes a formula."""
    stored, question = service.dataset(id), asked(request, ROW_PARAMETERS)
    if question.one("cursor"):
        raise bad_parameter("cursor", "has no use in an export, which holds every row.")
    served, limit = open_rows(service, stored, question), question.limit() if question.one("limit") else None
    # Weak, because a workbook's bytes hold the time of writing.
    etag = f"W/{etag_of(repr((served.table.identity, served.key, question.pairs, format)).encode())}"
    if held := unchanged(request, etag):
        return held
    with service.engine.turn() as turn:
        chunks = stream(served.select(turn, question).stream(limit), format)
    release = served.runs[0].release if len(served.runs) == 1 and stored.kind != "single" else None
    name = re.sub(r"[^\w.-]", "_", f"{id}-{release}" if release else id, flags=re.ASCII)
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"', "ETag": etag}
    return Download(() if request.scope["is_head"] else chunks, headers, MEDIA_TYPES[format])
