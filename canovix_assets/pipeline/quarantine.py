"""The rows that are not served, each with its reasons and its cells as published."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.normalize.buffers import Flags, Integers, arrow_flags, flags
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.casting import Recipe, WorkingColumn
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.unpivoting import LongBlock
from canovix_assets.semantics.personal import mask, mask_published
from canovix_assets.validate.verdicts import Fault, Verdicts

_REASON = pa.struct([("code", pa.string()), ("column", pa.string())])
SCHEMA = pa.schema(
    {
        "_source_file_id": pa.string(),
        "_sheet": pa.string(),
        "_row": pa.int64(),
        "reason_codes": pa.list_(pa.string()),
        "reasons": pa.list_(_REASON),
        "raw_payload": pa.string(),
        "_key": pa.list_(pa.string()),
        "why": pa.string(),
    }
)


def quarantine_rows(
    table: Fragment, block: Block, columns: Sequence[WorkingColumn], verdicts: Verdicts, counted: Flags, recipe: Recipe
) -> dict[str, pa.Array]:
    """Every column of the quarantine but those of lineage."""
    rows = np.flatnonzero(verdicts.is_quarantined)
    by_name = {column.bound.name: column for column in columns}
    key = [_key_part(by_name[name], rows, counted[rows], recipe.surroundings.secret) for name in recipe.spec.key]
    source, source_rows = (block.source, rows // block.width) if isinstance(block, LongBlock) else (block, rows)
    payload = _payload(table, source, columns, source_rows, counted[rows], recipe.surroundings.secret)
    return reason_columns(verdicts, key) | {"raw_payload": payload}


def _key_part(column: WorkingColumn, rows: Integers, is_regular: Flags, secret: bytes) -> pa.Array:
    """One column of these rows' keys. Only regular rows decide whether it is masked, so others are masked here."""
    values = column.typed.take(rows).cast(pa.string())
    if column.bound.column.personal == "keep":
        return values
    return pc.if_else(arrow_flags(is_regular), values, mask(values, secret))


def reason_columns(verdicts: Verdicts, key: Sequence[pa.Array]) -> dict[str, pa.Array]:
    """Why each quarantined row is not served, and its key. `key` holds the key's columns for those rows."""
    rows = np.flatnonzero(verdicts.is_quarantined)
    faults = verdicts.faults()
    applies = np.array([fault.rows[rows] for fault in faults])
    reasons = pa.array([{"code": fault.code, "column": fault.column} for fault in faults], _REASON)
    return {
        "reason_codes": _lists(reasons.field("code"), _first_of_each_code(faults, applies)),
        "reasons": _lists(reasons, applies),
        "_key": _side_by_side([values.cast(pa.string()) for values in key], len(rows)),
    }


def payload_keys(headers: Sequence[str]) -> list[str]:
    """The name of each column in `raw_payload`: its header, told apart by its position where it has to be."""
    return [
        header if header and header not in headers[: position - 1] else f"{header} column_{position}".lstrip()
        for position, header in enumerate(headers, start=1)
    ]


def _first_of_each_code(faults: Sequence[Fault], applies: Flags) -> Flags:
    codes, firsts = np.array([fault.code for fault in faults]), applies.copy()
    for code in set(codes):
        firsts[codes == code] &= applies[codes == code].cumsum(axis=0) == 1
    return firsts


def _lists(items: pa.Array, applies: Flags) -> pa.Array:
    """For each row, the items that apply to it. `applies` has a line for each item."""
    grid = applies.T
    offsets = np.concatenate([[0], np.cumsum(grid.sum(axis=1))]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items.take(np.nonzero(grid)[1]))


def _side_by_side(columns: Sequence[pa.Array], rows: int) -> pa.Array:
    if not columns:
        return pa.nulls(rows, pa.list_(pa.string()))
    by_row = np.arange(len(columns) * rows).reshape(len(columns), rows).T.ravel()
    offsets = np.arange(rows + 1, dtype=np.int32) * len(columns)
    return pa.ListArray.from_arrays(offsets, pa.concat_arrays(columns).take(by_row))


def _payload(
    table: Fragment, block: Block, columns: Sequence[WorkingColumn], rows: Integers, is_regular: Flags, secret: bytes
) -> pa.Array:
    """A JSON object for each row. In a row that is not regular, a cell may stand under any header."""
    dropped = table.indexes_read_by(column.bound for column in columns if not column.bound.is_served)
    harmless = table.indexes_read_by(column.bound for column in columns if not column.plan.is_masked)
    harmless -= table.indexes_read_by(column.bound for column in columns if column.plan.is_masked)
    named = zip(payload_keys(table.table.headers), block.located.positions, block.columns, strict=False)
    fields = [
        (position, key, cells, index) for index, (key, position, cells) in enumerate(named) if index not in dropped
    ]
    fields += [(position, f"field_{position + 1}", cells, -1) for position, cells in block.surplus.items()]
    fields.sort(key=lambda field: field[0])
    # All the columns go through each step together, because there are many of them and usually few rows.
    published = as_published(pa.concat_arrays([pa.array([], pa.string()), *(field[2].take(rows) for field in fields)]))
    is_harmless = np.outer([field[3] in harmless for field in fields], is_regular).astype(bool).ravel()
    shown = _escaped(pc.if_else(arrow_flags(is_harmless), published, mask_published(published, secret)))
    members, shown_fields = [], _fields_shown(block, rows, dropped)
    for number, (position, key, _, index) in enumerate(fields):
        cells = shown.slice(number * len(rows), len(rows))
        is_there = (shown_fields > position) & (index >= 0 or flags(pc.not_equal(cells, "")))
        member = pc.binary_join_element_wise(f', {json.dumps(key, ensure_ascii=False)}: "', cells, '"', "")
        members.append(member if is_there.all() else pc.if_else(arrow_flags(is_there), member, ""))
    body = pc.binary_join_element_wise(pa.repeat("", len(rows)), *members, "")
    return pc.binary_join_element_wise("{", pc.utf8_ltrim(body, ", "), "}", "")


def _fields_shown(block: Block, rows: Integers, dropped: set[int]) -> Integers:
    """How many of each row's fields to show. A malformed row stops before any that a dropped cell may have moved to."""
    counts, positions = block.field_counts[rows].astype(np.int64), block.located.positions
    withheld = [position for index, position in enumerate(positions) if index in dropped]
    if not withheld:
        return counts
    missing = np.maximum(max(positions) + 1 - counts, 0)
    return np.where(block.malformed()[rows], min(withheld) - missing, counts)


def _escaped(cells: pa.Array) -> pa.Array:
    needs_care = pc.match_substring_regex(cells, r'["\\\x00-\x1f]')
    if not needs_care.true_count:
        return cells
    special = pc.dictionary_encode(cells.filter(needs_care))
    escaped = pa.array([json.dumps(cell, ensure_ascii=False)[1:-1] for cell in special.dictionary.to_pylist()])
    return pc.replace_with_mask(cells, needs_care, escaped.take(special.indices))
