"""The pieces of a bundle, read as one block, and the way back from its rows to each piece."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from canovix_assets.normalize.buffers import Flags, Integers
from canovix_assets.normalize.distinct import Distinct, are_repetitive
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.bundles import Piece
from canovix_assets.pipeline.parts import lineage


class Joined:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._tables = [piece.table for piece in pieces]
        #: The first, whose layout the others share.
        self.table = self._tables[0]
        self.blocks = [piece.read() for piece in pieces]
        #: Where each piece's rows stand in `block`.
        self.extents = [slice(*ends) for ends in pairwise(accumulate((len(b.rows) for b in self.blocks), initial=0))]
        self.block = self.blocks[0] if len(pieces) == 1 else _one_block(self.blocks, self.extents)

    def among(self, numbers: Sequence[Sequence[int]]) -> Flags | None:
        """The rows that have these `_row` numbers, which are given for each piece."""
        if not any(numbers):
            return None
        return np.concatenate([np.isin(block.rows, own) for block, own in zip(self.blocks, numbers, strict=True)])

    def paths(self) -> Distinct:
        names = pa.array([table.name for table in self._tables])
        return Distinct(names, self._piece_of(np.arange(len(self.block.rows))))

    def lineage(self, rows: Integers) -> dict[str, pa.Array]:
        return lineage([table.place for table in self._tables], self._piece_of(rows), self.block.rows[rows])

    def _piece_of(self, rows: Integers) -> Integers:
        if len(self.blocks) == 1:
            return np.zeros(len(rows), np.intp)
        return np.searchsorted([inside.stop for inside in self.extents], rows, side="right")


@dataclass
class _Several(Block):
    parts: Sequence[tuple[Block, slice]] = field(kw_only=True)

    def not_data(self, is_padding: Flags) -> Iterator[tuple[str, Flags]]:
        found: dict[str, Flags] = {}
        for block, inside in self.parts:
            for code, rows in block.not_data(is_padding[inside]):
                found.setdefault(code, np.zeros(len(self.rows), bool))[inside] |= rows
        yield from found.items()


def _one_block(blocks: Sequence[Block], extents: Sequence[slice]) -> Block:
    first = blocks[0]
    surplus = {
        position: _end_to_end(block.surplus.get(position, Distinct.constant("", len(block.rows))) for block in blocks)
        for position in sorted({position for block in blocks for position in block.surplus})
    }
    return _Several(
        first.located,
        first.header_cells,
        np.concatenate([block.rows for block in blocks]),
        [_end_to_end(cells) for cells in zip(*(block.columns for block in blocks), strict=True)],
        surplus,
        np.concatenate([block.field_counts for block in blocks]),
        is_last=True,
        parts=list(zip(blocks, extents, strict=True)),
    )


def _end_to_end(columns: Iterable[Distinct]) -> Distinct:
    cells = pa.concat_arrays([column.plain() for column in columns])
    return Distinct(cells).encoded() if are_repetitive(cells) else Distinct(cells)
