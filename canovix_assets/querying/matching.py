"""Matching text whatever its case and accents.

A column is folded once and cached; one whose values repeat is kept as its distinct values. Arrow does the matching.
After a column's first search, an index is built in the background, by which a rare word skips most of the values.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import ceil
from threading import Lock, Timer

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Bytes, Flags, byte_view, flags
from canovix_assets.normalize.distinct import are_repetitive
from canovix_assets.pipeline.workers import in_parallel
from canovix_assets.querying.engine import Engine, Session
from canovix_assets.querying.filters import Filter, folded_sql
from canovix_assets.querying.tables import Segment, ServedTable, read_text

TEXT_OPERATORS = ("in", "ne", "contains")

#: Fewer values than this are searched as quickly without an index or threads.
_FEW_VALUES = 4_096
_MANY_VALUES = 500_000
_BLOCK_VALUES = 256
_GRAM_BYTES = 4
_HASH_BITS = 14
#: Knuth's multiplier, which spreads similar numbers over the high bits.
_HASH_FACTOR = np.uint32(2_654_435_761)


def matching_rows(session: Session, table: ServedTable, wanted: Filter) -> Flags:
    """A flag for each row of the table: whether it passes a filter with one of TEXT_OPERATORS."""
    texts = [text for text in _fold(session.engine, pa.array(wanted.values)).to_pylist() if text]
    matched = np.zeros(table.size, bool)
    unindexed: list[weakref.ref[FoldedColumn]] = []
    for segments in table.chunks():
        rows = matched[segments[0].start : segments[-1].start + segments[-1].rows]
        for name in wanted.columns:
            column = _cached_column(session, table, segments, name)
            if wanted.operator == "contains":
                column.flag(rows, column.containing(texts))
                unindexed += [weakref.ref(column)] if column.needs_index() else []
            else:
                column.flag(rows, column.equal_to(texts))
    if unindexed:
        # The request is still under way, and should not have to share the processor.
        indexing = Timer(1, _build_indexes, [unindexed])
        indexing.daemon = True
        indexing.start()
    return ~matched if wanted.operator == "ne" else matched


def value_counts(session: Session, table: ServedTable, name: str, picked: Flags) -> pa.Table | None:
    """The `value` of a text column and its number `n` of picked rows, or None if its values do not repeat.

    A value may come more than once. Counting the cached codes is many times quicker than reading the column again.
    """
    counted = []
    for segments in table.chunks():
        column = _cached_column(session, table, segments, name)
        counts = column.counts(picked[segments[0].start : segments[-1].start + segments[-1].rows])
        if counts is None:
            return None
        counted.append(counts)
    return pa.concat_tables(counted)


def _cached_column(session: Session, table: ServedTable, segments: Sequence[Segment], name: str) -> "FoldedColumn":
    with session.slow_work():
        key = (table.identity, segments[0].start, name)
        return session.engine.cached(key, partial(_folded_column, session, table, segments, name))


def _fold(engine: Engine, cells: pa.Array) -> pa.Array:
    """The cells as `folded_sql` gives them, with an empty text for NULL. Only what is not ASCII needs DuckDB."""
    lowered = pc.ascii_lower(cells.fill_null("") if cells.null_count else cells)
    has_accents = pc.invert(pc.string_is_ascii(lowered))
    if not pc.any(has_accents).as_py():
        return lowered
    with engine.database.cursor() as cursor:
        accented = cursor.from_arrow(pa.table({"cell": lowered.filter(has_accents)}))
        folded = accented.select(folded_sql("cell")).to_arrow_table().column(0).combine_chunks()
    return pc.replace_with_mask(lowered, has_accents, folded)


def _folded_column(session: Session, table: ServedTable, segments: Sequence[Segment], name: str) -> "FoldedColumn":
    fold = partial(_fold, session.engine)
    first = read_text(session, table, segments[:1], name)
    if not (first and are_repetitive(first[0])):
        rest = read_text(session, table, segments[1:], name) if segments[1:] else []
        return FoldedColumn(list(in_parallel(fold, first + rest)))
    encoded = pa.chunked_array(read_text(session, table, segments, name, as_dictionary=True)).unify_dictionaries()
    distinct = encoded.chunk(0).dictionary
    # NULL gets a value of its own, at the end.
    code_type = np.min_scalar_type(len(distinct))
    codes = [chunk.indices.fill_null(len(distinct)).to_numpy().astype(code_type) for chunk in encoded.chunks]
    values = pa.concat_arrays([distinct, pa.nulls(1, pa.string())])
    return FoldedColumn([fold(values)], np.concatenate(codes), values)


class FoldedColumn:
    """Some consecutive rows of a text column, folded."""

    def __init__(
        self, pieces: Sequence[pa.Array], codes: NDArray[np.unsignedinteger] | None = None, values: pa.Array = None
    ) -> None:
        """With `codes`, the pieces are the distinct `values` folded, and each row has the number of one.

        Without, the pieces have a value for each row.
        """
        self._pieces = pieces
        self._values = values
        self._codes = codes
        self._starts = np.cumsum([0, *map(len, pieces)])
        self._index: _GramIndex | None = None
        self._indexing = Lock()
        index_bytes = int(self._starts[-1]) // _BLOCK_VALUES * 2**_HASH_BITS // 8
        #: What it counts for in the engine's cache.
        self.nbytes = sum(part.nbytes for part in (*pieces, codes, values) if part is not None) + index_bytes

    def flag(self, rows: Flags, values: NDArray[np.intp]) -> None:
        """Set the flag of each row that has one of the values with these numbers."""
        if self._codes is None:
            rows[values] = True
        elif len(values) <= 8:
            for value in values.tolist():
                rows |= self._codes == value
        else:
            is_wanted = np.zeros(self._starts[-1], bool)
            is_wanted[values] = True
            rows |= is_wanted.take(self._codes)

    def counts(self, rows: Flags) -> pa.Table | None:
        """Each `value` that the flagged rows have, as it is spelt, and their number `n`. None without codes."""
        if self._codes is None:
            return None
        counts = np.bincount(self._codes.take(np.flatnonzero(rows)), minlength=len(self._values))
        return pa.table({"value": self._values, "n": counts}).filter(counts > 0)

    def equal_to(self, texts: Sequence[str]) -> NDArray[np.intp]:
        """The numbers of the values that are one of `texts`."""
        if len(texts) == 1:
            return self._scan(lambda piece: pc.equal(piece, texts[0]))
        return self._scan(partial(pc.is_in, value_set=pa.array(texts, pa.string())))

    def containing(self, texts: Sequence[str]) -> NDArray[np.intp]:
        """The numbers of the values that hold one of `texts`. A number may come twice."""
        found = [np.zeros(0, np.intp)]
        for text in texts:
            test = partial(pc.match_substring, pattern=text)
            blocks = self._index.candidates(text) if self._index else None
            found.append(self._scan(test) if blocks is None else self._scan_blocks(test, blocks))
        return np.concatenate(found)

    def needs_index(self) -> bool:
        """True once, for a column that is large enough to gain by one."""
        return bool(self._starts[-1] > _FEW_VALUES) and self._indexing.acquire(blocking=False)

    def build_index(self) -> None:
        self._index = _GramIndex.of(self._pieces)

    def _scan(self, test: Callable[[pa.Array], pa.Array]) -> NDArray[np.intp]:
        results = in_parallel(test, self._pieces) if self._starts[-1] > _MANY_VALUES else map(test, self._pieces)
        found = [np.flatnonzero(flags(result)) + start for result, start in zip(results, self._starts, strict=False)]
        return np.concatenate([np.zeros(0, np.intp), *found])

    def _scan_blocks(self, test: Callable[[pa.Array], pa.Array], blocks: Sequence[tuple[int, int]]) -> NDArray[np.intp]:
        if not blocks:
            return np.zeros(0, np.intp)
        values, numbers = [], []
        for piece, start in blocks:
            values.append(self._pieces[piece].slice(start, _BLOCK_VALUES))
            numbers.append(self._starts[piece] + start + np.arange(len(values[-1])))
        found: NDArray[np.intp] = np.concatenate(numbers)[flags(test(pa.concat_arrays(values)))]
        return found


def _build_indexes(columns: Sequence[weakref.ref[FoldedColumn]]) -> None:
    """A column that has left the cache meanwhile needs none."""
    for reference in columns:
        if column := reference():
            column.build_index()


@dataclass(frozen=True)
class _GramIndex:
    """For each block of values, which runs of four bytes it may hold: a signature file.

    A block can hold `mures` only if it holds `mure` and `ures`.
    """

    #: A row for each hash of a run, with a bit for each block.
    bits: Bytes
    #: For each block, its piece and its first value in that piece.
    blocks: Sequence[tuple[int, int]]

    @classmethod
    def of(cls, pieces: Sequence[pa.Array]) -> "_GramIndex":
        blocks: list[tuple[int, int]] = []
        for number, piece in enumerate(pieces):
            blocks += [(number, start) for start in range(0, len(piece), _BLOCK_VALUES)]
        bits = np.zeros((ceil(len(blocks) / 8), 2**_HASH_BITS), np.uint8)
        for block, hashes in enumerate(chain.from_iterable(map(_hashes_by_block, pieces))):
            bits[block // 8][hashes] |= 0x80 >> block % 8
        return cls(np.ascontiguousarray(bits.T), blocks)

    def candidates(self, text: str) -> list[tuple[int, int]] | None:
        """The blocks that may hold `text`. None if it is too short or too common for that to save time."""
        hashes = _gram_hashes(np.frombuffer(text.encode(), np.uint8))
        if not len(hashes):
            return None
        found = np.flatnonzero(np.unpackbits(np.bitwise_and.reduce(self.bits[hashes])))
        return [self.blocks[block] for block in found.tolist()] if len(found) <= len(self.blocks) / 4 else None


def _hashes_by_block(piece: pa.Array) -> Iterator[NDArray[np.uint32]]:
    offsets, data = byte_view(piece)
    hashes = _gram_hashes(data)
    for first in range(0, len(piece), _BLOCK_VALUES):
        yield hashes[offsets[first] : offsets[min(first + _BLOCK_VALUES, len(piece))]]


def _gram_hashes(data: Bytes) -> NDArray[np.uint32]:
    """The hash of the run that starts at each byte. A run across two values only makes a block a candidate in vain."""
    if len(data) < _GRAM_BYTES:
        return np.zeros(0, np.uint32)
    runs = np.lib.stride_tricks.sliding_window_view(data, _GRAM_BYTES).view(np.uint32)[:, 0]
    return (runs * _HASH_FACTOR) >> np.uint32(32 - _HASH_BITS)
