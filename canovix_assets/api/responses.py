"""JSON with exact decimals, and answers that a client need not fetch twice."""

import hashlib
from collections.abc import Generator, Iterable, Mapping

import msgspec
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from canovix_assets.api.problems import Problem

PROBLEM_TYPE = "application/problem+json"
_encode = msgspec.json.Encoder(decimal_format="number").encode


class Download(StreamingResponse):
    """Lets go of its query as soon as the client does, which the garbage collector would do only much later."""

    def __init__(self, chunks: Iterable[bytes], headers: Mapping[str, str], media_type: str) -> None:
        self.chunks = _closable(chunks)
        super().__init__(self.chunks, 200, headers, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self.chunks.close()


def _closable(chunks: Iterable[bytes]) -> Generator[bytes, None, None]:
    yield from chunks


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
