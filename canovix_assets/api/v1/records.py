"""A dataset's records through time."""

from fastapi import APIRouter, Request, Response

from canovix_assets.api.querying.question import ROW_PARAMETERS
from canovix_assets.api.querying.selection import Selection
from canovix_assets.api.responses import json_response
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.shown.history import open_history
from canovix_assets.api.shown.rows import find_release
from canovix_assets.api.v1.routing import asked, endpoint
from canovix_assets.api.v1.shapes import Change, Page, Row

router = APIRouter(tags=["History"])
_RECORDS = ("as_of", *(name for name in ROW_PARAMETERS if name != "release"))


@endpoint(router, "/datasets/{id}/records", Page[Row], _RECORDS, filters=True)
def records(id: str, request: Request, service: CurrentService) -> Response:
    """One record for each key, as they stand now or stood after a release."""
    return _history(request, service, id, of_changes=False)


@endpoint(router, "/datasets/{id}/changes", Page[Change], ROW_PARAMETERS, filters=True)
def changes(id: str, request: Request, service: CurrentService) -> Response:
    """Each record that was added or removed, and each field that changed, in release order."""
    return _history(request, service, id, of_changes=True)


def _history(request: Request, service: Service, dataset_id: str, of_changes: bool) -> Response:
    stored, scope = service.dataset(dataset_id), f"{'changes' if of_changes else 'records'} {dataset_id}"
    question = narrowed = asked(request, ROW_PARAMETERS if of_changes else _RECORDS).resumed(service.home, scope)
    if of_changes and (release := question.one("release")) and release != "all":
        narrowed = question.adding([("_release", find_release(stored, release).key)])
    with service.engine.turn() as turn:
        table, version = open_history(turn, stored, question, of_changes)
        selection = Selection.of(turn, table, narrowed)
        page, total = selection.page(question.offset, question.limit()), selection.total
    return json_response(request, question.page(service.home, scope, version, page, total))
