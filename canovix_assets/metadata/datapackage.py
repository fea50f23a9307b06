"""A dataset as a Frictionless Data Package, version 2."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.config.reasons import Action
from canovix_assets.config.table import TableSpec
from canovix_assets.metadata.described import Described, explained, without_gaps

_TYPES = {ColumnType.TEXT: "string", ColumnType.DECIMAL: "number", ColumnType.TIMESTAMP: "datetime"}


def datapackage(dataset: Described) -> dict[str, Any]:
    """The whole document."""
    return without_gaps(
        {
            "$schema": "https://datapackage.org/profiles/2.0/datapackage.json",
            "name": dataset.config.id,
            "title": dataset.title,
            "description": dataset.description,
            "version": dataset.runs[-1].release,
            "created": max(run.finished_at for run in dataset.runs).isoformat(timespec="seconds"),
            "licenses": [_licence(licence) for licence in dataset.licences],
            "homepage": dataset.page_url,
            "contributors": [{"title": dataset.publisher, "roles": ["creator"]}] if dataset.publisher else None,
            "sources": [without_gaps({"title": name, "path": url}) for name, url in dataset.sources.items()],
            "resources": [_resource(dataset)],
        }
    )


def _licence(licence: str) -> dict[str, str]:
    """A config may give an identifier, an address or a sentence. The standard's `name` takes only the first."""
    if licence.startswith(("http://", "https://")):
        return {"path": licence}
    return {"name": re.sub(r"[^-a-zA-Z0-9._]+", "-", licence), "title": licence}


def _resource(dataset: Described) -> dict[str, Any]:
    fields = [_field(column, dataset.config) for column in dataset.columns]
    required = {field["name"] for field in fields if field.get("constraints", {}).get("required")}
    # A primary key may have no empty part, whereas a config's key may.
    keys = {"primaryKey": list(dataset.key)} if required >= set(dataset.key) else {"uniqueKeys": [list(dataset.key)]}
    return without_gaps(
        {
            "name": dataset.config.id,
            "type": "table",
            "path": dataset.data_url,
            "format": "parquet",
            "mediatype": "application/vnd.apache.parquet",
            "hash": dataset.checksum and f"sha256:{dataset.checksum}",
            # The file also has the lineage columns.
            "schema": without_gaps({"fields": fields, "fieldsMatch": "subset", **keys}),
            "dataQuality": dataset.analysis.as_json(),
        }
    )


def _field(column: Column, spec: TableSpec) -> dict[str, Any]:
    field = {"name": column.name, "type": _TYPES.get(column.type, column.type.value), "description": explained(column)}
    # frictionless reads Parquet through pandas, which has its own names for a null of these types.
    missing = ["", "nan", "NaT"] if column.type in (ColumnType.INTEGER, ColumnType.TIMESTAMP) else None
    return without_gaps({**field, "missingValues": missing, "constraints": _constraints(column, spec)})


def _constraints(column: Column, spec: TableSpec) -> dict[str, Any]:
    """The rules that every served row keeps. One that only flags a row is no promise."""
    is_text = column.type is ColumnType.TEXT
    by_reason: dict[str, dict[str, Any]] = {
        "missing_required": {"required": column.required or None},
        "out_of_range": {
            "minimum": column.min and _value(column, column.literal(column.min)),
            "maximum": column.max and _value(column, column.literal(column.max, is_upper_bound=True)),
        },
        "not_allowed": {"enum": [_value(column, column.literal(code)) for code in column.allowed or ()]},
        "pattern_mismatch": {"pattern": f"({column.pattern})" if is_text and column.pattern else None},
    }
    kept = (rules for reason, rules in by_reason.items() if spec.action(reason) is not Action.FLAG)
    return without_gaps({name: value for rules in kept for name, value in rules.items()})


def _value(column: Column, value: Decimal | datetime | bool | str) -> object:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else f"{value:f}"
    if isinstance(value, datetime):
        return value.date().isoformat() if column.type is ColumnType.DATE else value.isoformat()
    return value
