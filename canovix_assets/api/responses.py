"""Answers: JSON with exact decimals and an ETag, streamed downloads, and errors as RFC 9457 problem documents."""

import asyncio
import hashlib
import logging
from collections.abc import Generator, Iterable, Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from canovix_assets.problems import Problem, ProblemKind

PROBLEM_TYPE = "application/problem+json"

_encode = msgspec.json.Encoder(decimal_format="number").encode
_log = logging.getLogger(__name__)


class HttpError(Exception):
    """A request that is refused. `reason` is a problem, or a gettext message that `figures` fill in."""

    def __init__(
        self,
        status: int,
        reason: Problem | str,
        /,
        parameter: str | None = None,
        headers: Mapping[str, str] | None = None,
        **figures: Any,
    ) -> None:
        self.problem = reason if isinstance(reason, Problem) else ProblemKind("http_error", reason)(**figures)
        super().__init__(self.problem.worded())
        self.status = status
        self.parameter = parameter
        self.headers = dict(headers or {})

    def response(self) -> Response:
        title = HTTPStatus(self.status).phrase
        document = {"type": "about:blank", "title": title, "status": self.status, "detail": str(self)}
        if self.parameter is not None:
            document["parameter"] = self.parameter
        return Response(_encode(document), self.status, self.headers, PROBLEM_TYPE)


class Download(StreamingResponse):
    """A file that is written as it is sent. It lets go of its query as soon as the client leaves or stalls."""

    def __init__(
        self, chunks: Iterable[bytes], headers: Mapping[str, str], media_type: str, stall_seconds: float
    ) -> None:
        self._chunks = _closable(chunks)
        self._stall_seconds = stall_seconds
        super().__init__(self._chunks, 200, headers, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            await asyncio.wait_for(send(message), self._stall_seconds)

        try:
            await super().__call__(scope, receive, send_in_time)
        except TimeoutError:
            # The server closes a connection whose answer is unfinished, so the client cannot take it for whole.
            _log.warning("A download was cut off: its client read nothing for %g s.", self._stall_seconds)
        finally:
            self._chunks.close()


def _closable(chunks: Iterable[bytes]) -> Generator[bytes, None, None]:
    yield from chunks


def json_response(request: Request, value: object, media_type: str = "application/json") -> Response:
    body = _encode(value)
    etag = etag_of(body)
    return not_modified(request, etag) or Response(body, headers={"ETag": etag}, media_type=media_type)


def etag_of(content: bytes) -> str:
    return f'"{hashlib.sha256(content).hexdigest()[:32]}"'


def not_modified(request: Request, etag: str) -> Response | None:
    """A 304, if the client's copy has this ETag."""
    copies = {tag.strip().removeprefix("W/") for tag in request.headers.get("if-none-match", "").split(",")}
    if copies & {etag.removeprefix("W/"), "*"}:
        return Response(status_code=304, headers={"ETag": etag})
    return None


def site_url(request: Request) -> str:
    """The absolute address of the catalogue's home page, without its last slash."""
    return str(request.app.state.service.url or f"{request.url.scheme}://{request.url.netloc}")
