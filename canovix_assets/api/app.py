"""The application: its routes, what holds for every request, and how each kind of fault is answered."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from canovix_assets.api.access import admit
from canovix_assets.api.pages import cleaning, dataset, sign_in, site, totals
from canovix_assets.api.pages import sql as sql_page
from canovix_assets.api.pages.rendering import error_page
from canovix_assets.api.responses import HttpError
from canovix_assets.api.service import Service
from canovix_assets.api.v1 import datasets, rows, sql
from canovix_assets.api.v1.openapi import RESPONSES
from canovix_assets.errors import CanovixError, ConfigError, Refused
from canovix_assets.querying import errors

_ABOUT = "Clean, typed, traceable tables from the CSV and Excel files on data.gov.ro."
_PATHS_FOR_PROGRAMS = ("/v1", "/openapi.json", "/healthz")
_STATUSES = {
    errors.BadParameter: 400,
    errors.NotFound: 404,
    errors.NotReady: 409,
    errors.Expired: 410,
    errors.TooHeavy: 422,
    errors.Damaged: 503,
}
_DEFAULT_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # A proxy must not hand one visitor's answer to another, and a browser must ask whether its copy still holds.
    "Cache-Control": "private, no-cache",
}


def build_app(service: Service) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        service.uploads.remove_all()

    app = FastAPI(
        lifespan=lifespan,
        title="Canovix",
        description=_ABOUT,
        version="1",
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for router in (*rows.ROUTERS, *datasets.ROUTERS, sql.router):
        app.include_router(router, prefix="/v1", dependencies=[Depends(admit)], responses=RESPONSES)
    for pages in (site, cleaning, dataset, totals, sql_page):
        app.include_router(pages.router, dependencies=[Depends(admit)], include_in_schema=False)
    for entrance in (sign_in.router, site.open_router):
        app.include_router(entrance, include_in_schema=False)
    app.get("/healthz", include_in_schema=False)(_health)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HttpError, CanovixError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer_fault)
    if not service.is_public:
        return Guard(app, service)
    # Browsers send no cookie under `*`, so another site reads only what anyone may.
    readable_elsewhere = CORSMiddleware(
        app,
        allow_origins=["*"],
        allow_methods=["GET", "HEAD", "POST"],
        allow_headers=["Authorization", "If-None-Match"],
        expose_headers=["Content-Disposition", "ETag", "Retry-After"],
    )
    return Guard(readable_elsewhere, service)


async def _health() -> dict[str, str]:
    return {"status": "ok"}


class Guard:
    """Checks each request's host, puts its path under the proxy's prefix, and sets the browser's policies."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self.service = service
        self.public_url = urlsplit(service.url or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        scope = self._normalised(scope)

        async def send_with_policies(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # Back shows a stored page without asking, even after Sign out, so a session's pages are not stored.
                if scope["state"].get("has_session"):
                    headers["Cache-Control"] = "no-store"
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self.app
        if not self._is_meant_for_us(Headers(scope=scope)):
            app = HttpError(
                400, "This server does not answer to that host. Behind a proxy, set CANOVIX_PUBLIC_URL.", "Host"
            ).response()
        return await app(scope, receive, send_with_policies)

    def _is_meant_for_us(self, headers: Headers) -> bool:
        """A web page can point its own name at 127.0.0.1 and read what answers there, but it holds no key."""
        if not self.service.is_local or headers.get("authorization", "").lower().startswith("bearer "):
            return True
        with suppress(ValueError):
            name = urlsplit(f"//{headers.get('host', 'localhost')}").hostname or ""
            if name in ("localhost", self.public_url.hostname) or name.endswith(".localhost"):
                return True
            return bool(ip_address(name))
        return False

    def _normalised(self, scope: Scope) -> Scope:
        """Some proxies pass their prefix on and some strip it. HEAD is a GET whose body the server drops."""
        prefix, path = self.public_url.path, scope["path"]
        if path == prefix:
            path = f"{prefix}/"
        elif not path.startswith(f"{prefix}/"):
            path = prefix + path
        is_head = scope["method"] == "HEAD"
        method = "GET" if is_head else scope["method"]
        return {**scope, "root_path": prefix, "path": path, "method": method, "is_head": is_head, "state": {}}


def _answer_fault(request: Request, fault: Exception) -> Response:
    """A problem document for a program, and a page for a person."""
    service: Service = request.app.state.service
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    if isinstance(fault, HTTPException) and f"{path}/".startswith("/v1/"):
        # A stranger to a private server does not learn which addresses exist.
        try:
            admit(request, service)
        except (HttpError, CanovixError) as refusal:
            fault = refusal
    error = as_http_error(fault, service)
    if error.status == 503 and not isinstance(fault, HttpError):
        logging.getLogger("uvicorn.error").warning("%s (%s)", error, fault.__cause__ or fault)
    return error.response() if path.startswith(_PATHS_FOR_PROGRAMS) else error_page(request, error)


def as_http_error(fault: Exception, service: Service) -> HttpError:
    match fault:
        case HttpError():
            return fault
        case errors.QueryError():
            headers = {"Retry-After": "5"} if isinstance(fault, errors.NotReady) else {}
            return HttpError(_STATUSES[type(fault)], fault.problem, fault.parameter, headers)
        case RequestValidationError():
            name, why = str(fault.errors()[0]["loc"][-1]), fault.errors()[0]["msg"]
            return HttpError(404, "The parameter `{name}` is wrong: {why}.", name, name=name, why=why)
        case HTTPException() if fault.status_code == 404:
            return HttpError(404, "Nothing is served at this address.")
        case HTTPException():
            return HttpError(fault.status_code, "{reason}.", headers=fault.headers, reason=fault.detail)
        case Refused() | ConfigError():
            reason = str(fault).replace(str(service.home.path), "CANOVIX_HOME")
            return HttpError(409 if isinstance(fault, Refused) else 400, "{reason}", reason=reason)
        case CanovixError():
            return HttpError(503, "The ledger cannot be read for now. The server's log says why.")
    return HttpError(500, "Canovix met a fault of its own. The server's log has the details.")
