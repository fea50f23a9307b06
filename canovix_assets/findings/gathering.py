"""From a release's located tables to one table of cells as published."""

from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from canovix_assets.errors import Refused
from canovix_assets.findings.column import Heading, Indexes
from canovix_assets.findings.spool import Piece, Spool, encode
from canovix_assets.findings.table import Part, Table
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.names import column_names
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.rereading import raw_blocks
from canovix_assets.semantics.personal import mask_text

#: The `_row` numbers of totals, by file id and `_sheet`.
Totals = Mapping[tuple[str, str | None], Sequence[int]]


def totals_in(quarantine: Sequence[Path]) -> Totals:
    """A long table's totals are known only to a load, which sets them aside."""
    totals: dict[tuple[str, str | None], list[int]] = {}
    for path in quarantine:
        for batch in pq.ParquetFile(path).iter_batches(columns=["_source_file_id", "_sheet", "_row", "reason_codes"]):
            codes = batch["reason_codes"]
            is_total = pc.equal(pc.list_flatten(codes), "total_row")
            for row in batch.take(pc.list_parent_indices(codes).filter(is_total)).to_pylist():
                totals.setdefault((row["_source_file_id"], row["_sheet"]), []).append(row["_row"])
    return totals


def gather(
    tables: Sequence[Fragment], totals: Totals, spool_file: Path, secret: bytes, only: Set[str] | None = None
) -> Table:
    """`only` names the columns that are wanted, if not all are."""
    spool, height = Spool(spool_file), 0
    headings: dict[str, Heading] = {}
    parts, source_rows = [], []
    for chosen in tables:
        own = {index: each for index, each in _headings(chosen, secret).items() if only is None or each.name in only}
        first = height
        for rows, pieces in _encoded(chosen, list(own), totals.get(chosen.place, ())):
            for heading, piece in zip(own.values(), pieces, strict=True):
                spool.add(headings.setdefault(heading.name, heading).name, height, piece)
            source_rows.append(rows.astype(np.int32))
            height += len(rows)
        if height > first:
            parts.append(_part(chosen, own, range(first, height)))
    if not height or not (headings or only):
        raise Refused("The table has no data rows to analyse.")
    return Table(list(headings.values()), parts, np.concatenate(source_rows), spool)


def _part(chosen: Fragment, headings: Mapping[int, Heading], span: range) -> Part:
    located = chosen.table.located
    positions = {heading.name: located.positions[index] + 1 for index, heading in headings.items()}
    cells = _cells_of(chosen, located.grand_total)
    stated = {heading.name: cells[index] for index, heading in headings.items() if cells}
    return Part(chosen.file.name, chosen.table.label, span, positions, located.grand_total, stated)


def _headings(chosen: Fragment, secret: bytes) -> dict[int, Heading]:
    """The columns to look at, by their index among the headers. Those marked `personal: drop` are never read."""
    located = chosen.table.located
    dropped = {column.index for column in chosen.bound if not column.is_served}
    declared = {column.index: column.name for column in reversed(chosen.bound)}
    headers = [mask_text(as_published(pa.array([header]))[0].as_py(), secret) for header in located.headers]
    headings = {}
    for index, name in enumerate(column_names(headers)):
        if index not in declared and any(column.name == name for column in chosen.bound):
            name = f"{name}_undeclared"
        if index not in dropped:
            headings[index] = Heading(declared.get(index, name), headers[index], index in declared)
    return headings


def _encoded(chosen: Fragment, indexes: list[int], totals: Sequence[int]) -> Iterator[tuple[Indexes, list[Piece]]]:
    def encode_block(block: Block, is_data: Flags) -> tuple[Indexes, list[Piece]]:
        is_data &= ~np.isin(block.rows, totals)
        return block.rows[is_data], [encode(block.columns[index], is_data) for index in indexes]

    return (encoded for encoded in raw_blocks(chosen.table, encode_block) if len(encoded[0]))


def _cells_of(chosen: Fragment, row: int | None) -> list[str]:
    for span, text in chosen.table.spans() if row else ():
        if row in range(span.first_row, span.first_row + span.rows):
            block = chosen.table.block(span, text)
            return [column.take(np.flatnonzero(block.rows == row))[0].as_py() for column in block.columns]
    return []
