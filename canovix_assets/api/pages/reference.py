"""The API's description, for programs and as a page. Only those who may read the datasets see their columns."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from canovix_assets.api.access import Visitor, identify
from canovix_assets.api.pages.rendering import render
from canovix_assets.api.responses import json_response, site_url
from canovix_assets.api.service import CurrentService
from canovix_assets.api.v1.openapi import openapi

router = APIRouter()


@router.get("/openapi.json")
def description(request: Request, service: CurrentService, visitor: Annotated[Visitor, Depends(identify)]) -> Response:
    datasets = service.catalogue.datasets() if visitor.is_known or service.is_public else []
    return json_response(request, openapi(request.app, site_url(request), service.is_public, datasets))


@router.get("/docs")
def reference(request: Request, service: CurrentService, visitor: Annotated[Visitor, Depends(identify)]) -> Response:
    document = openapi(request.app, site_url(request), service.is_public, [])
    operations = [{"path": path, **methods["get"]} for path, methods in document["paths"].items()]
    for operation in operations:
        operation["fields"] = _fields(document, operation)
    datasets = service.catalogue.datasets() if visitor.is_known or service.is_public else []
    example = next((stored.id for stored in datasets if stored.served), None)
    values = {"site": site_url(request), "is_public": service.is_public, "example": example}
    return render(request, "reference", operations=operations, **values)


def _fields(document: dict[str, Any], operation: dict[str, Any]) -> list[str]:
    answer = operation["responses"]["200"].get("content", {}).get("application/json", {})
    name = answer.get("schema", {}).get("$ref", "").rpartition("/")[2]
    return list(document["components"]["schemas"].get(name, {}).get("properties", ()))
