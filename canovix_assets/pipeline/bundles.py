"""Small tables of one layout go through the rules as one block, because each column of a block has a fixed cost.

Each keeps its own evidence, so its conventions are still its own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from canovix_assets.errors import Refused
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.choosing import Chosen
from canovix_assets.reading.quoting import Rows
from canovix_assets.reading.text import Span

#: Taking each table's evidence costs a pass over the whole bundle, so a larger one would be slower.
MOST_TABLES = 50
_MOST_CELLS = 400_000
#: Longer cells count as several, so that a bundle takes no more memory than any other block.
_CELL_BYTES = 30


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
    table = piece.table.table
    return max(piece.span.rows * len(table.headers), table.size // _CELL_BYTES)


def _is_small(piece: Piece) -> bool:
    return piece.table.table.located.is_searched and _cells(piece) <= _MOST_CELLS // 4


def _has_room(bundle: list[Piece], piece: Piece) -> bool:
    fits = len(bundle) < MOST_TABLES and sum(map(_cells, [*bundle, piece])) <= _MOST_CELLS
    return fits and _is_small(piece) and _layout(piece.table) == _layout(bundle[0].table)


def _layout(chosen: Chosen) -> tuple[object, ...]:
    return chosen.table.headers, chosen.table.located.positions, chosen.calendar
