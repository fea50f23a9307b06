"""Signing in to the catalogue, by the owner's link or with a key."""

import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from canovix_assets.api import access, keys, signing
from canovix_assets.api.pages.rendering import render
from canovix_assets.api.problems import Problem
from canovix_assets.api.responses import site_url
from canovix_assets.api.service import CurrentService, Service

router = APIRouter()
_MOST_FORM_BYTES = 20_000
#: A browser reads `//host` and `/\host` as another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
def follow_link(request: Request, service: CurrentService, token: str = "", back: str = "") -> Response:
    if token and signing.unsign(service.home, "link", token) == signing.generation(service.home):
        return _signed_in(request, service, access.new_session(service), back)
    fault = "That link has expired, or belongs to another server." if token else None
    return render(request, "sign_in", 401 if token else 200, fault=fault, back=back)


@router.post("/sign-in")
async def give_key(request: Request, service: CurrentService) -> Response:
    form = await _form(request)
    key = await run_in_threadpool(keys.find, service.home, keys.digest_of(form.get("key", "").strip()))
    if key is None:
        return render(request, "sign_in", 401, fault="That key is wrong, or was revoked.", back=form.get("back", ""))
    return _signed_in(request, service, access.new_session(service, key), form.get("back", ""))


@router.post("/sign-out")
async def sign_out(request: Request, service: CurrentService) -> Response:
    await _form(request)
    response = RedirectResponse(_front(request) + ("" if service.is_public else "sign-in"), 303)
    response.delete_cookie(access.cookie_name(service), _front(request))
    return response


async def _form(request: Request) -> dict[str, str]:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Problem(403, "This form must be sent from the catalogue's own page.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_FORM_BYTES:
            raise Problem(413, "That is too long to be a key.")
    return dict(parse_qsl(body.decode(errors="replace")))


def _signed_in(request: Request, service: Service, session: str, back: str) -> Response:
    """The redirect takes the token out of the address bar."""
    response = RedirectResponse(back if _OWN_PATH.fullmatch(back) else _front(request), 303)
    response.set_cookie(
        access.cookie_name(service),
        session,
        max_age=int(signing.LIVES["session"].total_seconds()),
        path=_front(request),
        secure=site_url(request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response


def _front(request: Request) -> str:
    return f"{request.scope['root_path']}/"
