"""Comparing the rows of fragments, whatever their order, their formatting and the order of their columns.

Each row becomes two fingerprints: one of its labels, and one of its labels and amounts together. The first rows of
each fragment are its sample, and are looked for among all the rows of the others.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize.buffers import Flags, Integers
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.normalize.names import column_names
from canovix_assets.normalize.numbers import approximate
from canovix_assets.normalize.text import present_text
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.tables import raw_blocks
from canovix_assets.pipeline.workers import in_parallel
from canovix_assets.validate.keys import Fingerprints, fingerprints

SAMPLE_ROWS = 200
#: A row that many fragments hold pairs each with only this many of them, so that 1,000 are not a million pairs.
_NEIGHBOURS = 9
_BATCH_CELLS = 1_400_000
#: What a change of format or encoding alters in a label: punctuation, spaces, accents and the marks of typed cells.
_FORMATTING = "[ -/:-@\\[-`{-~\u0300-\u036f\ufdd0-\ufdef\ufffd]+"
_DATES = (
    (r"^\D?(\d{4})[./-]0?(\d\d?)[./-]0?(\d\d?)(?:[ T]00:00(?::00)?)?", r"\1y\2m\3"),
    (r"^0?(\d\d?)[./-]0?(\d\d?)[./-](\d{4})(?: 00:00(?::00)?)?", r"\3y\2m\1"),
)


@dataclass(frozen=True)
class Overlap:
    """What two fragments have in common. Each share is of the sample in which it is larger."""

    #: The fragments' indexes, the lower first.
    one: int
    other: int
    same_rows: int
    same_rows_share: float
    same_labels: int
    same_labels_share: float


@dataclass(frozen=True)
class _Rows:
    """A run of rows, without the blank ones."""

    whole: Fingerprints
    labels: Fingerprints
    #: A column for each amount, with zero for none.
    amounts: NDArray[np.float64]
    #: Of the amounts alone.
    figures: Fingerprints

    def without_zeros(self) -> "_Rows":
        """Without the rows whose amounts are all zero, which are alike in any two files."""
        return self[np.asarray(self.amounts.any(axis=1))] if self.amounts.shape[1] else self

    def __getitem__(self, rows: slice | Flags) -> "_Rows":
        return _Rows(self.whole[rows], self.labels[rows], self.amounts[rows], self.figures[rows])


class RowComparison:
    """Compares the columns that all the fragments have. Memory holds one batch of cells, and the rows that match."""

    def __init__(self, fragments: Sequence[Fragment]) -> None:
        self._fragments = fragments
        self._indexes = [_column_indexes(fragment) for fragment in fragments]
        self._labels, self._amounts, self._dates = self._sort_columns()
        count = len(fragments)
        # Under `unpivot`, wide tables with different years have only their labels in common, and are parts.
        self.is_possible = bool(self._amounts or (self._labels and not fragments[0].table.wide))
        self.row_counts = np.zeros(count, np.int64)
        #: A row for each fragment, and a column for each amount.
        self.sums = np.zeros((count, len(self._amounts)))
        #: Equal for fragments that hold the same rows, or the same amounts, in any order.
        self.row_digests = np.zeros(count, np.uint64)
        self.amount_digests = np.zeros(count, np.uint64)
        #: How many of the rows that were looked for come again in their own fragment. It shows what chance does.
        self.repeats = np.zeros(count, np.int64)
        self.overlaps: list[Overlap] = []
        if self.is_possible:
            self._compare()

    def is_within(self, part: int, whole: int) -> bool:
        """Whether every row of one fragment, and not just of its sample, is in another."""
        missing = np.concatenate([rows.whole for _, rows in self._read([part])])
        for _, rows in self._read([whole]):
            missing = missing[~np.isin(missing, rows.whole)]
        return not len(missing)

    def _sort_columns(self) -> tuple[list[str], list[str], set[str]]:
        """The shared columns as labels and amounts, and the labels that may be dates."""
        shared = set(self._indexes[0]).intersection(*self._indexes)
        amounts, values = set[str](), set[str]()
        for fragment, indexes in zip(self._fragments, self._indexes, strict=True):
            located = fragment.table.located
            amounts.update(name for name, index in indexes.items() if index in located.amounts)
            values.update(name for name, index in indexes.items() if index in located.values)
            if located.has_serial:
                # Sorting a file numbers its rows anew.
                shared -= {name for name, index in indexes.items() if index == 0}
        return sorted(shared - amounts), sorted(shared & amounts), values - amounts

    def _compare(self) -> None:
        """Fragments whose cells are in memory are read once. The others give a sample, and are then streamed."""
        is_streamed = [fragment.table.located.sheet.is_head for fragment in self._fragments]
        streamed = np.flatnonzero(is_streamed).tolist()
        held = list(self._read(np.flatnonzero(~np.array(is_streamed)).tolist()))
        samples = {number: rows[:SAMPLE_ROWS] for number, rows in held}
        samples.update(self._read(streamed, SAMPLE_ROWS))
        wanted = pa.array(np.concatenate([rows.labels for rows in samples.values()]))
        owners, found = [], []
        for batch in chain([held] if held else [], self._read_batches(streamed)):
            for number, rows in batch:
                self.row_counts[number] += len(rows.whole)
                self.sums[number] += rows.amounts.sum(axis=0)
                self.row_digests[number : number + 1] += rows.whole.sum(keepdims=True)
                self.amount_digests[number : number + 1] += rows.figures.sum(keepdims=True)
            labels = np.concatenate([rows.labels for _, rows in batch])
            is_wanted = pc.is_in(pa.array(labels), wanted).to_numpy(zero_copy_only=False)
            numbers = np.repeat([number for number, _ in batch], [len(rows.labels) for _, rows in batch])
            wholes = np.concatenate([rows.whole for _, rows in batch])
            owners.append(numbers[is_wanted])
            found.append(np.column_stack([wholes[is_wanted], labels[is_wanted]]))
        self._find_overlaps(samples, np.concatenate(owners), np.concatenate(found))

    def _find_overlaps(self, samples: dict[int, _Rows], owners: Integers, found: Fingerprints) -> None:
        is_repeat = ~_are_alone(found[:, 0] + owners.astype(np.uint64))
        self.repeats = np.bincount(owners[is_repeat], minlength=len(self._fragments))
        telling = {n: rows.without_zeros() for n, rows in samples.items()}
        same_rows = _shared({number: rows.whole for number, rows in telling.items()}, owners, found[:, 0])
        same_labels = same_rows
        if self._labels and self._amounts:
            same_labels = _shared({number: rows.labels for number, rows in samples.items()}, owners, found[:, 1])
        for one, other in sorted({(min(pair), max(pair)) for pair in same_rows + same_labels}):
            rows = _most_shared(same_rows, one, other, telling)
            labels = _most_shared(same_labels, one, other, samples)
            self.overlaps.append(Overlap(one, other, *rows, *labels))

    def _read(self, numbers: Sequence[int], limit: int | None = None) -> Iterator[tuple[int, _Rows]]:
        for batch in self._read_batches(numbers, limit):
            yield from batch

    def _read_batches(self, numbers: Sequence[int], limit: int | None = None) -> Iterator[list[tuple[int, _Rows]]]:
        """The fragments' rows, or the first `limit` of each. Small fragments are fingerprinted many at a time."""
        return in_parallel(self._fingerprint, self._batches_of_cells(numbers, limit))

    def _batches_of_cells(
        self, numbers: Sequence[int], limit: int | None
    ) -> Iterator[list[tuple[int, list[pa.Array]]]]:
        batch: list[tuple[int, list[pa.Array]]] = []
        cells = 0
        for number in numbers:
            indexes = [self._indexes[number][name] for name in self._labels + self._amounts]
            for columns in _data_cells(self._fragments[number], indexes, limit):
                batch.append((number, columns))
                cells += len(columns) * len(columns[0])
                if cells > _BATCH_CELLS:
                    yield batch
                    batch, cells = [], 0
        if batch:
            yield batch

    def _fingerprint(self, batch: list[tuple[int, list[pa.Array]]]) -> list[tuple[int, _Rows]]:
        stacked = [pa.concat_arrays(parts) for parts in zip(*(columns for _, columns in batch), strict=True)]
        cells = {
            name: Distinct(column).encoded() for name, column in zip(self._labels + self._amounts, stacked, strict=True)
        }
        has_content = np.zeros(len(stacked[0]), bool)
        labels, figures = [], []
        for name in self._labels:
            plain = _plain_labels(cells[name].values, name in self._dates)
            has_content |= cells[name].per_row(pc.binary_length(plain).to_numpy() > 0)
            labels.append(cells[name].holding(plain))
        amounts = np.zeros((len(has_content), len(self._amounts)))
        for place, name in enumerate(self._amounts):
            near = np.nan_to_num(approximate(cells[name].values))
            amounts[:, place] = cells[name].per_row(near)
            figures.append(cells[name].holding(pa.array(_rounded(near).view(np.int64))))
        has_content |= amounts.any(axis=1)

        of_labels, of_figures = fingerprints(labels or figures, 0), fingerprints(figures or labels, 1)
        whole = fingerprints(
            [Distinct(pa.array(part.view(np.int64))) for part in (of_figures, of_labels, of_figures)], 2
        )
        rows = _Rows(whole, of_labels, amounts, of_figures)
        runs, start = [], 0
        for number, columns in batch:
            inside = slice(start, start + len(columns[0]))
            runs.append((number, rows[inside][has_content[inside]]))
            start = inside.stop
        return runs


def _shared(samples: dict[int, Fingerprints], owners: Integers, found: Fingerprints) -> Counter[tuple[int, int]]:
    """For each pair of fragments, how many rows of the first one's sample the second holds."""
    # Most rows are found only in the sample that they come from.
    is_shared = ~_are_alone(found)
    owners, found = owners[is_shared], found[is_shared]
    order = np.lexsort((owners, found))
    owners, found = owners[order], found[order]
    # A row that repeats within a fragment proves nothing by coming again in another.
    repeats = (found[1:] == found[:-1]) & (owners[1:] == owners[:-1])
    is_single = np.ones(len(found), bool)
    is_single[1:] &= ~repeats
    is_single[:-1] &= ~repeats
    owners, found = owners[is_single], found[is_single]

    sampled = np.concatenate([values + np.uint64(number) for number, values in samples.items()])
    pairs = [np.zeros(0, np.int64)]
    for step in range(1, _NEIGHBOURS + 1):
        first = np.flatnonzero(found[:-step] == found[step:])
        if not len(first):
            break
        for own, other in ((first, first + step), (first + step, first)):
            is_sampled = np.isin(found[own] + owners[own].astype(np.uint64), sampled)
            pairs.append(owners[own][is_sampled] << 32 | owners[other][is_sampled])
    packed, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return Counter({divmod(pair, 1 << 32): count for pair, count in zip(packed.tolist(), counts.tolist(), strict=True)})


def _are_alone(values: Fingerprints) -> Flags:
    codes = pc.dictionary_encode(pa.array(values)).indices.to_numpy()
    return np.asarray(np.bincount(codes)[codes] == 1)


def _most_shared(
    shared: Counter[tuple[int, int]], one: int, other: int, samples: dict[int, _Rows]
) -> tuple[int, float]:
    forward = shared[one, other] / max(len(samples[one].whole), 1)
    backward = shared[other, one] / max(len(samples[other].whole), 1)
    return max(shared[one, other], shared[other, one]), max(forward, backward)


def _plain_labels(cells: pa.Array, may_be_dates: bool) -> pa.Array:
    """The labels without what saving them in another format would change."""
    text = present_text(cells).fill_null("")
    for pattern, replacement in _DATES if may_be_dates else ():
        text = pc.replace_substring_regex(text, pattern, replacement)
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKD"))
    return pc.utf8_ltrim(pc.replace_substring_regex(text, _FORMATTING, ""), "0")


def _rounded(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """To about 13 digits, so that a workbook's binary tail equals the number that its export prints."""
    fraction, exponent = np.frexp(numbers)
    # Adding zero turns -0.0 into 0.0, which has other bits.
    return np.asarray(np.ldexp(np.rint(fraction * 2.0**44), exponent - 44) + 0.0)


def _data_cells(fragment: Fragment, indexes: list[int], limit: int | None) -> Iterator[list[pa.Array]]:
    """The raw cells of the fragment's records in these columns, in at least one run."""
    located = fragment.table.located
    if not located.sheet.columns or (located.sheet.is_head and limit is None):
        for columns in raw_blocks(fragment.table, partial(_block_cells, indexes)):
            yield [column[:limit] for column in columns]
            if limit:
                return
        return
    inside = slice(located.first_row - 1, located.last_row)
    columns = [located.sheet.columns[located.positions[index]][inside] for index in indexes]
    if located.set_aside:
        is_record = ~np.isin(np.arange(len(columns[0])) + located.first_row, list(located.set_aside))
        columns = [column.filter(is_record) for column in columns]
    yield [column[:limit] for column in columns] if limit else columns


def _block_cells(indexes: list[int], block: Block, is_data: Flags) -> list[pa.Array]:
    return [block.columns[index].select(is_data).cast(pa.string()) for index in indexes]


def _column_indexes(fragment: Fragment) -> dict[str, int]:
    """The index of each column on the sheet, by the name that it is served as, or else by its own."""
    served_as = {column.index: column.name for column in fragment.bound}
    return {served_as.get(index, name): index for index, name in enumerate(_names(fragment.table.located.headers))}


_names = lru_cache(maxsize=16)(column_names)
