"""A column's own rules: `min`, `max`, `allowed` and `pattern`."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.columns import Column
from canovix_assets.normalize.buffers import Flags, arrow_flags, flags, present
from canovix_assets.normalize.cells import Cells


def broken_rules(column: Column, cells: Cells | None, values: pa.Array) -> Iterator[tuple[str, Flags]]:
    """Each rule's code, and which values break it. Null breaks none. A model's values come from no `cells`."""
    if column.min is not None:
        yield "out_of_range", _compare("less", values, column.literal(column.min))
    if column.max is not None:
        yield "out_of_range", _compare("greater", values, column.literal(column.max, is_upper_bound=True))
    if column.allowed is not None:
        yield "not_allowed", present(values) & ~_is_listed(values, [column.literal(code) for code in column.allowed])
    if column.pattern is not None:
        text = cells.as_text if cells else values.cast(pa.string())
        yield "pattern_mismatch", present(values) & ~_matches(text, column.pattern)


def _compare(comparison: str, values: pa.Array, bound: object) -> Flags:
    if isinstance(bound, Decimal) and pa.types.is_integer(values.type) and bound == int(bound) and abs(bound) < 2**63:
        bound = int(bound)
    elif isinstance(bound, Decimal):
        # Arrow compares decimals at their common scale, and only its widest type has room for any pair.
        values = values.cast(pa.decimal256(38, getattr(values.type, "scale", 0)))
        bound = Decimal(f"{bound:f}")
    elif isinstance(bound, datetime):
        values = values.cast(pa.timestamp("us"))
    return flags(pc.call_function(comparison, [values, pa.scalar(bound)]))


def _is_listed(values: pa.Array, codes: list[Decimal | datetime | bool | str]) -> Flags:
    if pa.types.is_string(values.type):
        return flags(pc.is_in(values, pa.array(codes, pa.string())))
    unique = pc.unique(values)
    listed = np.zeros(len(unique), bool)
    for code in codes:
        listed |= _compare("equal", unique, code)
    return flags(pc.is_in(values, unique.filter(arrow_flags(listed))))


def _matches(text: pa.Array, pattern: str) -> Flags:
    """Python's patterns are the rule. Arrow's are quicker but know only ASCII letters, so they clear ASCII cells."""
    try:
        matches = flags(pc.match_substring_regex(text, f"^(?:{pattern})$")) & flags(pc.string_is_ascii(text))
    except pa.ArrowInvalid:
        matches = np.zeros(len(text), bool)
    doubtful = pc.unique(text.filter(arrow_flags(~matches & present(text))))
    cleared = pa.array(filter(re.compile(pattern).fullmatch, doubtful.to_pylist()), pa.string())
    return matches | flags(pc.is_in(text, cleared)) if len(cleared) else matches
