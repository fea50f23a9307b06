"""Signing in to the catalogue, by the owner's link or with a key, and signing out."""

import re
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api import keys, signing
from canovix_assets.api.access import cookie_name, require_own_page
from canovix_assets.api.pages.rendering import render
from canovix_assets.api.responses import HttpError, site_url
from canovix_assets.api.service import CurrentService, Service

router = APIRouter()
_MOST_FORM_BYTES = 20_000
#: A browser reads `//host` and `/\host` as another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


async def _read_form(request: Request) -> dict[str, str]:
    """The fields of a short form that one of the catalogue's own pages sent."""
    await require_own_page(request)
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_FORM_BYTES:
            raise HttpError(413, "The form is too long.")
    return dict(parse_qsl(body.decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_read_form)]


@router.get("/sign-in")
def follow_link(request: Request, service: CurrentService, token: str = "", back: str = "") -> Response:
    if not token:
        return render(request, "sign_in", fault=None, back=back)
    if signing.unsign(service.home, "link", token) != signing.generation(service.home):
        return render(request, "sign_in", 401, fault="link", back=back)
    return _signed_in(request, service, signing.new_session(service.home), back)


@router.post("/sign-in")
def give_key(request: Request, service: CurrentService, form: Form) -> Response:
    key, back = keys.find(service.home, keys.digest_of(form.get("key", "").strip())), form.get("back", "")
    if key is None:
        return render(request, "sign_in", 401, fault="key", back=back)
    return _signed_in(request, service, signing.new_session(service.home, key.digest), back)


@router.post("/sign-out", dependencies=[Depends(require_own_page)])
def sign_out(request: Request, service: CurrentService) -> Response:
    _end_session(request, service)
    response = RedirectResponse(_front_page(request) + ("" if service.is_public else "sign-in"), 303)
    response.delete_cookie(cookie_name(service), _front_page(request))
    return response


def _end_session(request: Request, service: Service) -> None:
    if cookie := request.cookies.get(cookie_name(service)):
        signing.end_session(service.home, cookie)


def _signed_in(request: Request, service: Service, session: str, back: str) -> Response:
    """Set the cookie, and redirect so that the token leaves the address bar."""
    # The cookie that this one replaces could otherwise never be signed out.
    _end_session(request, service)
    response = RedirectResponse(own_path(request, back), 303)
    response.set_cookie(
        cookie_name(service),
        session,
        max_age=int(signing.LIVES["session"].total_seconds()),
        path=_front_page(request),
        secure=site_url(request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response


def own_path(request: Request, path: str) -> str:
    """`path` if it is on this site, and otherwise the front page."""
    return path if _OWN_PATH.fullmatch(path) else _front_page(request)


def _front_page(request: Request) -> str:
    return f"{request.scope['root_path']}/"
