"""One SQL query over the published tables."""

import asyncio
import json
from threading import Event
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from canovix_assets.api.access import require_key
from canovix_assets.api.responses import HttpError, json_response
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.v1.shapes import Row
from canovix_assets.exports.writers import MEDIA_TYPES, stream
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.sql import LONGEST_SQL, SqlAnswer

router = APIRouter(tags=["SQL"], dependencies=[Depends(require_key)])

_FORM = "application/x-www-form-urlencoded"
#: A letter takes up to 12 bytes in a form.
_LONGEST_BODY = 12 * LONGEST_SQL
_FIELDS: dict[str, dict[str, Any]] = {
    "sql": {"type": "string", "description": "One query that only reads, in DuckDB's SQL."},
    "format": {"type": "string", "enum": ["json", "csv"], "description": "`json` unless it says otherwise."},
}
_IN_QUERY = [
    {"name": name, "in": "query", "required": name == "sql", "description": field["description"], "schema": field}
    for name, field in _FIELDS.items()
]
_BODY = {"schema": {"type": "object", "properties": _FIELDS, "required": ["sql"], "additionalProperties": False}}


class SqlColumn(TypedDict):
    name: str
    type: str


class SqlSource(TypedDict):
    dataset: str
    release: str
    run: str


class SqlResult(TypedDict):
    data: list[Row]
    columns: list[SqlColumn]
    sources: list[SqlSource]


_ANSWERS: dict[str, Any] = {"response_model": SqlResult, "responses": {200: {"content": {MEDIA_TYPES["csv"]: {}}}}}


@router.get("/sql", openapi_extra={"parameters": _IN_QUERY, "security": [{"key": []}]}, **_ANSWERS)
async def sql(request: Request, service: CurrentService) -> Response:
    """Runs one query over `silver`, `gold`, `releases`, `records`, `changes` and `ref`. It always needs a key."""
    return await _answer(request, service, request.query_params.multi_items())


@router.post(
    "/sql",
    openapi_extra={"requestBody": {"content": {_FORM: _BODY, "application/json": _BODY}}, "security": [{"key": []}]},
    **_ANSWERS,
)
async def posted_sql(request: Request, service: CurrentService) -> Response:
    """The same, for a query that is too long for an address."""
    return await _answer(request, service, [*request.query_params.multi_items(), *await read_fields(request)])


async def _answer(request: Request, service: Service, pairs: list[tuple[str, str]]) -> Response:
    given: dict[str, str] = {}
    for name, value in pairs:
        if name not in _FIELDS or name in given:
            raise BadParameter("The parameters are {known}, each given once.", name, known=list(_FIELDS))
        given[name] = value
    form = given.get("format", "json")
    if form not in ("json", "csv"):
        raise BadParameter("The parameter `{parameter}` must be one of {known}.", "format", known=["json", "csv"])
    answer = await run_sql(request, service, given.get("sql", ""))
    if form == "csv":
        return Response(await run_in_threadpool(as_csv, answer), media_type=MEDIA_TYPES["csv"])
    return await run_in_threadpool(_json, request, answer)


def _json(request: Request, answer: SqlAnswer) -> Response:
    return json_response(request, {"data": answer.records(), "columns": answer.columns, "sources": answer.sources})


def as_csv(answer: SqlAnswer) -> bytes:
    return b"".join(stream(answer.table.to_reader(), "csv"))


async def run_sql(request: Request, service: Service, text: str) -> SqlAnswer:
    """Run a query in its turn, and stop it if the client leaves. The request's body must have been read."""
    cancel = Event()
    async with service.queues["sql", True].place():
        running = asyncio.ensure_future(run_in_threadpool(service.sql.run, text, cancel))
        try:
            while not (await asyncio.wait([running], timeout=0.25))[0]:
                if await request.is_disconnected():
                    cancel.set()
        finally:
            cancel.set()
        return running.result()


async def read_fields(request: Request) -> list[tuple[str, str]]:
    """The fields of a form or of a JSON object."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LONGEST_BODY:
            raise HttpError(413, "The request is too long.")
    try:
        if not request.headers.get("content-type", "").startswith("application/json"):
            return parse_qsl(body.decode(), keep_blank_values=True, errors="strict")
        fields = json.loads(body)
        if isinstance(fields, dict) and all(isinstance(value, str) for value in fields.values()):
            # Half of a surrogate pair is legal in JSON, and is no text.
            json.dumps(fields, ensure_ascii=False).encode()
            return list(fields.items())
    except (ValueError, RecursionError):
        pass
    raise HttpError(400, "The body must be a form or a JSON object of texts, in UTF-8.", "sql")
