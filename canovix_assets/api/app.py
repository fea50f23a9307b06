"""The application: its routes, and how each kind of fault is answered."""

import logging
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from canovix_assets.api.access import admit
from canovix_assets.api.guard import Guard
from canovix_assets.api.pages import catalogue, changes, dataset, organisations, reference, sign_in, totals
from canovix_assets.api.pages import quality as quality_pages
from canovix_assets.api.pages.rendering import problem_page
from canovix_assets.api.problems import Problem
from canovix_assets.api.responses import problem_response
from canovix_assets.api.service import Service
from canovix_assets.api.v1 import datasets, entities, quality, records, rows
from canovix_assets.api.v1.openapi import RESPONSES
from canovix_assets.errors import CanovixError, ConfigError, Refused

_ABOUT = "Clean, typed, traceable tables from the CSV and Excel files on data.gov.ro."
_FOR_PROGRAMS = ("/v1", "/openapi.json", "/healthz")


def build_app(service: Service) -> ASGIApp:
    app = FastAPI(
        title="Canovix",
        description=_ABOUT,
        version="1",
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for area in (rows, datasets, quality, records, entities):
        app.include_router(area.router, prefix="/v1", dependencies=[Depends(admit)], responses=RESPONSES)
    for pages in (catalogue, dataset, totals, quality_pages, changes, organisations):
        app.include_router(pages.router, dependencies=[Depends(admit)], include_in_schema=False)
    for entrance in (sign_in, reference):
        app.include_router(entrance.router, include_in_schema=False)
    app.get("/healthz", include_in_schema=False)(_health)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (Problem, CanovixError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer)
    return Guard(app, service)


async def _health() -> dict[str, str]:
    return {"status": "ok"}


def _answer(request: Request, fault: Exception) -> Response:
    path, service = request.scope["path"].removeprefix(request.scope["root_path"]), request.app.state.service
    if isinstance(fault, HTTPException) and f"{path}/".startswith("/v1/"):
        try:
            admit(request, service)
        except (Problem, CanovixError) as refusal:
            fault = refusal
    problem = _as_problem(fault, service)
    if problem.status == 503:
        logging.getLogger("uvicorn.error").warning("%s (%s)", problem.detail, fault.__cause__ or fault)
    return problem_response(problem) if path.startswith(_FOR_PROGRAMS) else problem_page(request, problem)


def _as_problem(fault: Exception, service: Service) -> Problem:
    match fault:
        case Problem():
            return fault
        case RequestValidationError():
            name = str(fault.errors()[0]["loc"][-1])
            return Problem(404, f"The parameter `{name}` is wrong: {fault.errors()[0]['msg']}.", name)
        case HTTPException():
            detail = "Nothing is served at this address." if fault.status_code == 404 else f"{fault.detail}."
            return Problem(fault.status_code, detail, headers=fault.headers)
        case Refused() | ConfigError():
            status = 409 if isinstance(fault, Refused) else 400
            return Problem(status, str(fault).replace(str(service.home.path), "CANOVIX_HOME"))
        case CanovixError():
            return Problem(503, "The ledger cannot be read for now. The server's log says why.")
    return Problem(500, "Canovix met a fault of its own. The server's log has the details.")
