"""How far a dataset can be trusted: its report, its rejected rows, one row's cells, and error patterns."""

from fastapi import APIRouter, Depends, Request, Response

from canovix_assets.api.access import require_key
from canovix_assets.api.responses import json_response
from canovix_assets.api.service import CurrentService
from canovix_assets.api.shown.provenance import PROVENANCE_PARAMETERS, trace
from canovix_assets.api.shown.quarantine import QUARANTINE_PARAMETERS, quarantine_page
from canovix_assets.api.shown.reports import shown_report
from canovix_assets.api.shown.rows import find_release
from canovix_assets.api.v1.routing import asked, endpoint
from canovix_assets.api.v1.shapes import Findings, Page, Provenance, Quarantined, Report
from canovix_assets.findings.stored import read_findings

router = APIRouter(prefix="/datasets/{id}", tags=["Quality"])
_RELEASE = ("release",)


@endpoint(router, "/quality", Report, _RELEASE)
def quality(id: str, request: Request, service: CurrentService) -> Response:
    """The report of the load whose rows are served. `failed_loads` holds the reports of later ones that were not."""
    stored, release = service.dataset(id), asked(request, _RELEASE).unfiltered().one("release")
    report = shown_report(service, stored, stored.served_run(release and find_release(stored, release).key))
    failed = [run for run in stored.latest if run.status != "published" and release in (None, run.release)]
    return json_response(request, report | {"failed_loads": [shown_report(service, stored, run) for run in failed]})


@endpoint(router, "/quarantine", Page[Quarantined], QUARANTINE_PARAMETERS, dependencies=[Depends(require_key)])
def quarantine(id: str, request: Request, service: CurrentService) -> Response:
    """The rows that each release's latest load rejected or set aside. It needs a key even on a public server."""
    stored, scope = service.dataset(id), f"quarantine {id}"
    question = asked(request, QUARANTINE_PARAMETERS).unfiltered().resumed(service.home, scope)
    pin, rows, total = quarantine_page(service, stored, question, question.limit())
    return json_response(request, question.page(service.home, scope, pin, rows, total))


@endpoint(router, "/provenance", Provenance, PROVENANCE_PARAMETERS)
def provenance(id: str, request: Request, service: CurrentService) -> Response:
    """One row's cells as stored and as published, with the file that they came from."""
    stored, question = service.dataset(id), asked(request, PROVENANCE_PARAMETERS).unfiltered()
    return json_response(request, trace(service, stored, question))


@endpoint(router, "/findings", Findings, _RELEASE)
def findings(id: str, request: Request, service: CurrentService) -> Response:
    """Error patterns in the file as published. Until it is analysed there is a `reason` and no `findings`."""
    stored, release = service.dataset(id), asked(request, _RELEASE).unfiltered().one("release")
    analysis = read_findings(service.home, id, release and find_release(stored, release).key)
    return json_response(request, analysis.public().as_json())
