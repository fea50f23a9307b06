"""Small tables of one layout go through the rules as one block, because each column of a block has a fixed cost.

Each keeps its own evidence, so its conventions are still its own.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags
from canovix_assets.normalize.distinct import Distinct, are_repetitive
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.choosing import Chosen
from canovix_assets.reading.quoting import Rows
from canovix_assets.reading.text import Span

#: Taking each table's evidence costs a pass over the whole bundle, so a larger one would be slower.
MOST_TABLES = 50
_MOST_CELLS = 400_000


@dataclass
class Piece:
    """A run of one table's rows."""

    table: Chosen
    span: Span
    #: Its bytes, if they have just been read.
    text: Rows | None = None

    def read(self) -> Block:
        text, self.text = self.text, None
        try:
            return self.table.table.block(self.span, text, self.table.encoded)
        except Refused as refusal:
            raise Refused(f"{self.table.name}: {refusal}") from None


def bundled(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """The pieces in their order, with small neighbours together."""
    bundle: list[Piece] = []
    for piece in pieces:
        if bundle and not _has_room(bundle, piece):
            yield bundle
            bundle = []
        if _is_small(piece):
            bundle.append(piece)
        else:
            yield [piece]
    if bundle:
        yield bundle


def _cells(piece: Piece) -> int:
    return piece.span.rows * len(piece.table.table.headers)


def _is_small(piece: Piece) -> bool:
    return piece.table.table.located.is_searched and _cells(piece) <= _MOST_CELLS // 4


def _has_room(bundle: list[Piece], piece: Piece) -> bool:
    fits = len(bundle) < MOST_TABLES and sum(map(_cells, [*bundle, piece])) <= _MOST_CELLS
    return fits and _is_small(piece) and _layout(piece.table) == _layout(bundle[0].table)


def _layout(chosen: Chosen) -> tuple[object, ...]:
    return chosen.table.headers, chosen.table.located.positions, chosen.calendar


def extents(blocks: Sequence[Block]) -> list[slice]:
    """Where each block's rows stand once they are joined."""
    return [slice(*ends) for ends in pairwise(accumulate((len(block.rows) for block in blocks), initial=0))]


@dataclass
class _Joined(Block):
    blocks: Sequence[Block] = field(kw_only=True)

    def not_data(self, is_padding: Flags) -> Iterator[tuple[str, Flags]]:
        found: dict[str, Flags] = {}
        for block, inside in zip(self.blocks, extents(self.blocks), strict=True):
            for code, rows in block.not_data(is_padding[inside]):
                found.setdefault(code, np.zeros(len(self.rows), bool))[inside] |= rows
        yield from found.items()


def joined(blocks: Sequence[Block]) -> Block:
    first = blocks[0]
    if len(blocks) == 1:
        return first
    surplus = {
        position: _end_to_end(block.surplus.get(position, Distinct.constant("", len(block.rows))) for block in blocks)
        for position in sorted({position for block in blocks for position in block.surplus})
    }
    return _Joined(
        first.located,
        first.header_cells,
        np.concatenate([block.rows for block in blocks]),
        [_end_to_end(cells) for cells in zip(*(block.columns for block in blocks), strict=True)],
        surplus,
        np.concatenate([block.field_counts for block in blocks]),
        is_last=True,
        blocks=blocks,
    )


def _end_to_end(columns: Iterable[Distinct]) -> Distinct:
    cells = pa.concat_arrays([column.plain() for column in columns])
    return Distinct(cells).encoded() if are_repetitive(cells) else Distinct(cells)
