"""From a release's located tables to one table of cells as published."""

from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from canovix_assets.errors import Refused
from canovix_assets.findings.column import Heading, Indexes
from canovix_assets.findings.table import Piece, SearchedFragment, SearchedTable, Spool, encode
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.names import column_names
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.tables import raw_blocks
from canovix_assets.problems import ProblemKind
from canovix_assets.semantics.personal import mask_text

NOTHING_TO_ANALYSE = ProblemKind("nothing_to_analyse", "The table has no data rows to analyse.")
#: The `_row` numbers of totals, by file id and `_sheet`.
Totals = Mapping[tuple[str, str | None], Sequence[int]]


def totals_in(quarantine: Sequence[Path]) -> Totals:
    """The rows that a load set aside as totals. Those of a long table are known in no other way."""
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
) -> SearchedTable:
    """Read the fragments' raw cells into one table. `only` names the columns that are wanted, if not all are."""
    spool, height = Spool(spool_file), 0
    headings: dict[str, Heading] = {}
    parts, source_rows = [], []
    for fragment in tables:
        own = {index: each for index, each in _headings(fragment, secret).items() if only is None or each.name in only}
        first = height
        for rows, pieces in _encoded(fragment, list(own), totals.get(fragment.place, ())):
            for heading, piece in zip(own.values(), pieces, strict=True):
                spool.add(headings.setdefault(heading.name, heading).name, height, piece)
            source_rows.append(rows.astype(np.int32))
            height += len(rows)
        if height > first:
            parts.append(_part(fragment, own, range(first, height)))
    if not height or not (headings or only):
        raise Refused(NOTHING_TO_ANALYSE())
    return SearchedTable(list(headings.values()), parts, np.concatenate(source_rows), spool)


def _part(fragment: Fragment, headings: Mapping[int, Heading], span: range) -> SearchedFragment:
    located = fragment.table.located
    positions = {heading.name: located.positions[index] + 1 for index, heading in headings.items()}
    cells = _cells_of(fragment, located.grand_total)
    stated = {heading.name: cells[index] for index, heading in headings.items() if cells}
    return SearchedFragment(
        fragment.file.name, fragment.file.id, fragment.table.label, span, positions, located.grand_total, stated
    )


def _headings(fragment: Fragment, secret: bytes) -> dict[int, Heading]:
    """The columns to look at, by their index among the headers. Those marked `personal: drop` are never read."""
    located = fragment.table.located
    dropped = fragment.indexes_read_by(column for column in fragment.bound if not column.is_served)
    # The columns that `unpivot` turns into rows are searched as they were published, each under its own name.
    served = fragment.indexes_read_by(fragment.bound)
    declared = {column.index: column.name for column in reversed(fragment.bound)}
    headers = [mask_text(as_published(pa.array([header]))[0].as_py(), secret) for header in located.headers]
    headings = {}
    for index, name in enumerate(column_names(headers)):
        if index not in declared and any(column.name == name for column in fragment.bound):
            name = f"{name}_undeclared"
        if index not in dropped:
            headings[index] = Heading(declared.get(index, name), headers[index], index in served)
    return headings


def _encoded(fragment: Fragment, indexes: list[int], totals: Sequence[int]) -> Iterator[tuple[Indexes, list[Piece]]]:
    def encode_block(block: Block, is_data: Flags) -> tuple[Indexes, list[Piece]]:
        is_data &= ~np.isin(block.rows, totals)
        return block.rows[is_data], [encode(block.columns[index], is_data) for index in indexes]

    return (encoded for encoded in raw_blocks(fragment.table, encode_block) if len(encoded[0]))


def _cells_of(fragment: Fragment, row: int | None) -> list[str]:
    for span, text in fragment.table.spans() if row else ():
        if row in range(span.first_row, span.first_row + span.rows):
            block = fragment.table.block(span, text)
            return [column.take(np.flatnonzero(block.rows == row))[0].as_py() for column in block.columns]
    return []
