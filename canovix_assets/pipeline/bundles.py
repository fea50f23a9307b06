"""Small tables of one layout go through the rules as one block, because each column of a block has a fixed cost.

Each keeps its own evidence, so its conventions are still its own.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags, Integers
from canovix_assets.normalize.distinct import Distinct, are_repetitive
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.parts import lineage
from canovix_assets.pipeline.unpivoting import LongBlock, unpivoted
from canovix_assets.problems import WITHIN
from canovix_assets.reading.quoting import Rows
from canovix_assets.reading.text import Span

#: Taking each table's own evidence costs a pass over all the bundle's values, so a larger one would be slower.
MOST_TABLES = 128
_MOST_CELLS = 800_000
_LARGEST_PIECE_CELLS = 100_000
#: Longer cells count as several, so that a bundle takes no more memory than any other block.
_CELL_BYTES = 30


@dataclass
class Piece:
    """A run of one table's rows."""

    fragment: Fragment
    span: Span
    #: Its bytes, if they have just been read.
    text: Rows | None = None

    def read(self) -> Block:
        text, self.text = self.text, None
        try:
            return self.fragment.table.block(self.span, text, self.fragment.encoded)
        except Refused as refusal:
            raise Refused(WITHIN(place=self.fragment.name, problem=refusal.problem)) from None


def bundled(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """The pieces in their order, with small neighbours of one layout together."""
    bundle: list[Piece] = []
    cells = 0
    for piece in pieces:
        is_small = _is_small(piece)
        has_room = len(bundle) < MOST_TABLES and cells + _cells(piece) <= _MOST_CELLS
        if bundle and not (is_small and has_room and _layout(piece.fragment) == _layout(bundle[0].fragment)):
            yield bundle
            bundle, cells = [], 0
        if is_small:
            bundle.append(piece)
            cells += _cells(piece)
        else:
            yield [piece]
    if bundle:
        yield bundle


def _cells(piece: Piece) -> int:
    table = piece.fragment.table
    return max(piece.span.rows * len(table.located.headers), table.size // _CELL_BYTES)


def _is_small(piece: Piece) -> bool:
    table = piece.fragment.table
    return table.located.is_searched and not table.wide and _cells(piece) <= _LARGEST_PIECE_CELLS


def _layout(fragment: Fragment) -> tuple[object, ...]:
    located = fragment.table.located
    return fragment.table.headers, located.positions, located.units, fragment.calendar, fragment.sheet is None


class Bundle:
    """Pieces that are read as one block, with the way back from its rows to each piece."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._fragments = [piece.fragment for piece in pieces]
        #: The first, whose layout the others share.
        self.fragment = self._fragments[0]
        self.blocks = [piece.read() for piece in pieces]
        if wide := self.fragment.table.wide:
            self.blocks = [unpivoted(self.blocks[0], wide, self.fragment.bound)]
        #: Where each piece's rows stand in `block`.
        self.extents = [slice(*ends) for ends in pairwise(accumulate((len(b.rows) for b in self.blocks), initial=0))]
        self.block = self.blocks[0] if len(pieces) == 1 else _one_block(self.blocks, self.extents)

    def among(self, numbers: Sequence[Sequence[int]]) -> Flags | None:
        """The rows that have these `_row` numbers, which are given for each piece."""
        if not any(numbers):
            return None
        return np.concatenate([np.isin(block.rows, own) for block, own in zip(self.blocks, numbers, strict=True)])

    def paths(self) -> Distinct:
        names = pa.array([table.name for table in self._fragments])
        return Distinct(names, self._piece_of(np.arange(len(self.block.rows))))

    def lineage(self, rows: Integers) -> dict[str, pa.Array]:
        places = [fragment.place for fragment in self._fragments]
        columns = lineage(places, self._piece_of(rows), self.block.rows[rows])
        if isinstance(self.block, LongBlock):
            columns["_column"] = self.block.sheet_columns(rows)
        return columns

    def _piece_of(self, rows: Integers) -> Integers:
        if len(self.blocks) == 1:
            return np.zeros(len(rows), np.intp)
        return np.searchsorted([inside.stop for inside in self.extents], rows, side="right")


@dataclass
class _JoinedBlock(Block):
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
    return _JoinedBlock(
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
