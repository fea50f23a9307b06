"""JSON with exact decimals, and answers that a client need not fetch twice."""

import hashlib

import msgspec
from fastapi import Request, Response

from canovix_assets.api.problems import Problem

PROBLEM_TYPE = "application/problem+json"
_encode = msgspec.json.Encoder(decimal_format="number").encode


def problem_response(problem: Problem) -> Response:
    return Response(_encode(problem.document()), problem.status, problem.headers, PROBLEM_TYPE)


def json_response(request: Request, value: object, media_type: str = "application/json") -> Response:
    body = _encode(value)
    etag = etag_of(body)
    return unchanged(request, etag) or Response(body, headers={"ETag": etag}, media_type=media_type)


def etag_of(content: bytes) -> str:
    return f'"{hashlib.sha256(content).hexdigest()[:32]}"'


def unchanged(request: Request, etag: str) -> Response | None:
    held = {tag.strip().removeprefix("W/") for tag in request.headers.get("if-none-match", "").split(",")}
    return Response(status_code=304, headers={"ETag": etag}) if held & {etag.removeprefix("W/"), "*"} else None


def site_url(request: Request) -> str:
    """The absolute address of the catalogue's home page, without its last slash."""
    return str(request.app.state.service.url or f"{request.url.scheme}://{request.url.netloc}")
