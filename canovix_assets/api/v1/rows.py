"""A dataset's rows: by the page, by group, as a file, and through time."""

import re
from codecs import BOM_UTF8
from itertools import chain
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from canovix_assets.api.access import queued
from canovix_assets.api.responses import Download, etag_of, not_modified
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.v1.routing import Paging, endpoint, read_query
from canovix_assets.api.v1.shapes import Change, Groups, Page, Row
from canovix_assets.exports.writers import MEDIA_TYPES, stream
from canovix_assets.querying.datasets import find_release, open_history, open_rows
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.grouping import GROUP_PARAMETERS
from canovix_assets.querying.query import CITED, MOST_ROWS, ROW_PARAMETERS, Query
from canovix_assets.querying.selection import RowSelection
from canovix_assets.querying.totals import RELEASE, allowed_values

rows_router = APIRouter(prefix="/datasets/{id}", tags=["Rows"])
history_router = APIRouter(prefix="/datasets/{id}", tags=["History"])
ROUTERS = (rows_router, history_router)

ExportFormat = Literal["csv", "parquet", "xlsx"]

_FILE_RESPONSE: dict[int, Any] = {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}
_EXPORT_PARAMETERS = [name for name in ROW_PARAMETERS if name != "cursor"]
_CHANGES_PARAMETERS = [name for name in ROW_PARAMETERS if name != CITED]
_RECORDS_PARAMETERS = ["as_of", *(name for name in _CHANGES_PARAMETERS if name != "release")]


@endpoint(rows_router, "/rows", Page[Row], ROW_PARAMETERS, filters=True)
def rows(id: str, request: Request, service: CurrentService) -> Response:
    """A page of rows. Paging stays on the loads that it began on, so it never skips or repeats a row."""
    stored, paging = service.catalogue.dataset(id), Paging(request, f"rows {id}")
    query = paging.resume(read_query(request, ROW_PARAMETERS))
    served = open_rows(service.engine, stored, query)
    with service.engine.session() as session:
        selection = served.select(session, query)
        page, total = selection.page(query.offset, query.limit()), selection.total
    return paging.respond(query, served.pin, page, total)


@endpoint(rows_router, "/aggregate", Groups, GROUP_PARAMETERS, filters=True)
def aggregate(id: str, request: Request, service: CurrentService) -> Response:
    """Counts and totals by group. Releases that count the same things again are kept apart, by `_release`."""
    stored, paging = service.catalogue.dataset(id), Paging(request, f"aggregate {id}")
    query = paging.resume(read_query(request, GROUP_PARAMETERS))
    served = open_rows(service.engine, stored, query)
    with service.engine.session() as session:
        groups, total = served.group(session, query, query.limit(MOST_ROWS))
        releases = allowed_values(session, served, query, RELEASE)
    return paging.respond(query, served.pin, groups, total, releases=releases)


@endpoint(
    rows_router,
    "/export.{format}",
    None,
    _EXPORT_PARAMETERS,
    filters=True,
    response_class=StreamingResponse,
    responses=_FILE_RESPONSE,
    dependencies=[queued("export")],
)
def export(id: str, format: ExportFormat, request: Request, service: CurrentService) -> Response:
    """Every row that matches, streamed. No text becomes a formula."""
    return export_response(request, service, id, read_query(request, ROW_PARAMETERS), format)


def export_response(
    request: Request, service: Service, dataset_id: str, query: Query, format: ExportFormat, for_excel: bool = False
) -> Response:
    """The rows as a download. With `for_excel`, a CSV starts with the byte-order mark by which Excel knows UTF-8."""
    stored = service.catalogue.dataset(dataset_id)
    if query.one("cursor"):
        raise BadParameter("The parameter `{parameter}` has no use in an export, which holds every row.", "cursor")
    served = open_rows(service.engine, stored, query)
    limit = query.limit() if query.one("limit") else None
    # Weak, because a workbook's bytes hold the time of writing.
    etag = "W/" + etag_of(repr((served.table.identity, served.key, query.pairs, format)).encode())
    if unchanged := not_modified(request, etag):
        return unchanged
    with service.engine.session() as session:
        chunks = stream(served.select(session, query).stream(limit), format)
    if for_excel and format == "csv":
        chunks = chain([BOM_UTF8], chunks)
    name = dataset_id
    if len(served.runs) == 1 and stored.kind != "single":
        name += "-" + re.sub(r"[^\w.-]", "_", served.runs[0].release, flags=re.ASCII)
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"', "ETag": etag}
    stall_seconds = 2 * service.engine.seconds
    return Download(() if request.scope["is_head"] else chunks, headers, MEDIA_TYPES[format], stall_seconds)


@endpoint(history_router, "/records", Page[Row], _RECORDS_PARAMETERS, filters=True)
def records(id: str, request: Request, service: CurrentService) -> Response:
    """One record for each key, as they stand now or stood after a release."""
    stored, paging = service.catalogue.dataset(id), Paging(request, f"records {id}")
    query = paging.resume(read_query(request, _RECORDS_PARAMETERS))
    with service.engine.session() as session:
        table, version = open_history(session, stored, query, of_changes=False)
        selection = RowSelection.of(session, table, query)
        page, total = selection.page(query.offset, query.limit()), selection.total
    return paging.respond(query, version, page, total)


@endpoint(history_router, "/changes", Page[Change], _CHANGES_PARAMETERS, filters=True)
def changes(id: str, request: Request, service: CurrentService) -> Response:
    """Each record that was added or removed, and each field that changed, in release order."""
    stored, paging = service.catalogue.dataset(id), Paging(request, f"changes {id}")
    query = narrowed = paging.resume(read_query(request, _CHANGES_PARAMETERS))
    release = query.one("release")
    if release is not None and release != "all":
        narrowed = query.adding([("_release", find_release(stored, release).key)])
    with service.engine.session() as session:
        table, version = open_history(session, stored, query, of_changes=True)
        selection = RowSelection.of(session, table, narrowed)
        page, total = selection.page(query.offset, query.limit()), selection.total
    return paging.respond(query, version, page, total)
