"""Columns as a flat file can hold them."""

import json

import pyarrow as pa


def flatten(column: pa.Array) -> pa.Array:
    """Lists and structures become JSON, categories their values, and moments with a zone UTC."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return flatten(column.dictionary_decode())
    if pa.types.is_nested(kind) or pa.types.is_interval(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.array([_as_text(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp(kind.unit))
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return column.cast(pa.string())
    return column


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)
