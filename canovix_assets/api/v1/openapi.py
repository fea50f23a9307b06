"""The OpenAPI description: every endpoint, and each dataset's rows with their own columns."""

from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from canovix_assets.api.responses import PROBLEM_TYPE
from canovix_assets.api.v1.routing import FILTERS
from canovix_assets.api.v1.shapes import Problem
from canovix_assets.querying.datasets import LINEAGE
from canovix_assets.querying.filters import OPERATORS
from canovix_assets.querying.query import ROW_PARAMETERS
from canovix_assets.querying.tables import Column
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.views import merged_columns

_PROBLEM = {"content": {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    304: {"description": "The copy that `If-None-Match` names still holds."},
    "4XX": {"description": "What is wrong with the request.", **_PROBLEM},
    503: {"description": "The ledger or the dataset's files are out of reach, or the server is busy.", **_PROBLEM},
}
_SCHEMAS: dict[str, dict[str, Any]] = {
    "text": {"type": "string"},
    "integer": {"type": "integer", "format": "int64"},
    "decimal": {"type": "number"},
    "date": {"type": "string", "format": "date"},
    "timestamp": {"type": "string", "examples": ["2024-03-15T09:30:00"]},
    "boolean": {"type": "boolean"},
}


def openapi(app: FastAPI, url: str, is_public: bool, datasets: Sequence[StoredDataset]) -> dict[str, Any]:
    common = app.openapi()
    served = [stored for stored in datasets if stored.served]
    general = common["paths"]["/v1/datasets/{id}/rows"]["get"]
    own = {f"/v1/datasets/{stored.id}/rows": {"get": _rows(general, stored)} for stored in served}
    schemas = common["components"]["schemas"] | {"Problem": TypeAdapter(Problem).json_schema()}
    return common | {
        "servers": [{"url": url}],
        "security": [{"key": []}, {}] if is_public else [{"key": []}],
        "paths": common["paths"] | own,
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _rows(general: dict[str, Any], stored: StoredDataset) -> dict[str, Any]:
    columns = [*merged_columns(stored.served), *LINEAGE]
    cells = {column["name"]: _cell(column) for column in columns}
    page = {
        "data": {"type": "array", "items": {"type": "object", "properties": cells}},
        "next": {"type": ["string", "null"]},
        "total": {"type": "integer"},
    }
    answer = {"application/json": {"schema": {"type": "object", "properties": page, "required": list(page)}}}
    shared = [each for each in general["parameters"] if each["name"] in ROW_PARAMETERS]
    return general | {
        "operationId": f"rows_of_{stored.id}",
        "summary": stored.title,
        "tags": ["Each dataset"],
        "parameters": [*shared, *map(_equality, columns), _operators(columns)],
        "responses": general["responses"] | {"200": {"description": "A page of rows.", "content": answer}},
    }


def _cell(column: Column) -> dict[str, Any]:
    schema = _SCHEMAS[column["type"]]
    return schema | {"type": [schema["type"], "null"]} | ({"title": column["source"]} if column.get("source") else {})


def _equality(column: Column) -> dict[str, Any]:
    name = column["name"] + ("__eq" if column["name"] in ROW_PARAMETERS else "")
    return {"name": name, "in": "query", "schema": _SCHEMAS[column["type"]]}


def _operators(columns: Sequence[Column]) -> dict[str, Any]:
    pattern = f"^({'|'.join(column['name'] for column in columns)})__({'|'.join(OPERATORS)})$"
    schema = {"type": "object", "patternProperties": {pattern: {"type": "string"}}, "additionalProperties": False}
    return FILTERS | {"name": "_filters", "schema": schema}
