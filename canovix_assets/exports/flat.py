"""Columns as a flat file can hold them."""

import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc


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


def spelled_out(column: pa.Array) -> pa.Array:
    """A flat column as text, with ISO dates and no exponents."""
    texts = column.cast(pa.string())
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(texts, r"\.0+$", "")
    if pa.types.is_decimal(column.type) and column.type.scale > 6:
        # Arrow writes a zero with eight decimals as `0E-8`.
        has_exponent = pc.match_substring(texts, "E")
        small = texts.filter(has_exponent).dictionary_encode()
        plain = pa.array([f"{Decimal(text):f}" for text in small.dictionary.to_pylist()], pa.string())
        return pc.replace_with_mask(texts, has_exponent, plain.take(small.indices))
    return texts


def joined(texts: pa.Array, separator: str) -> bytes:
    return bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)[0].as_buffer())


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)
