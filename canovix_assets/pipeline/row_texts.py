"""A release's raw rows as texts that can be compared between its files, whatever the order of their columns."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.lazy import lazy
from canovix_assets.normalize.buffers import Flags, flags
from canovix_assets.normalize.names import column_names
from canovix_assets.normalize.numbers import approximate
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.rereading import raw_blocks

_SAMPLE_ROWS = 200
_BATCH_CELLS = 3_000_000
_BETWEEN_CELLS = "\x1f"
#: Rows of zeros are alike in any two files, and so are blank rows.
_SAYS_NOTHING = r"^(?:\D*0[^1-9]*|[\s\x1f]*)$"

#: A file's number, how many of these rows are in its sample, and their columns.
_Run = tuple[int, int, list[pa.Array]]


class RowTexts:
    """Tables of `file`, `is_sampled`, and each row's `labels`, `figures` and `whole`."""

    def __init__(self, files: Sequence[Sequence[Fragment]]) -> None:
        self._files = files
        self._places = {table: _places(table) for tables in files for table in tables}
        shared, amounts = set.intersection(*map(set, self._places.values())), set[str]()
        for table, places in self._places.items():
            names, located = list(places), table.table.located
            # Sorting a file numbers its rows anew.
            shared -= set(names[: located.has_serial])
            amounts.update(names[index] for index in located.amounts if index < len(names))
        self.labels, self.amounts = sorted(shared - amounts), sorted(shared & amounts)

    def samples(self) -> pa.Table:
        rows = self._joined(self._firsts)
        return rows.filter(pc.invert(pc.match_substring_regex(rows["whole"], _SAYS_NOTHING)))

    @lazy
    def _firsts(self) -> list[_Run]:
        runs = (next(self._runs(tables[0], is_whole=False)) for tables in self._files)
        return [(number, _SAMPLE_ROWS, [cells[:_SAMPLE_ROWS] for cells in run]) for number, run in enumerate(runs)]

    def _sieved(self, runs: list[_Run]) -> pa.Table:
        """Few rows have the labels of a sampled one, and only those are worth joining."""
        return self._joined(runs, _stacked(self._firsts)[: len(self.labels)])

    def batches(self, is_whole: Iterable[bool]) -> Iterator[pa.Table]:
        """Of a long text file, only the first rows unless it `is_whole`."""
        held: list[_Run] = []
        cells = 0
        for number, (tables, whole) in enumerate(zip(self._files, is_whole, strict=True)):
            for index, run in enumerate(run for table in tables for run in self._runs(table, whole)):
                held.append((number, 0 if index else _SAMPLE_ROWS, run))
                if (cells := cells + len(run) * len(run[0])) > _BATCH_CELLS:
                    yield self._sieved(held)
                    held, cells = [], 0
        if held:
            yield self._sieved(held)

    def numbers(self, figures: pa.Array) -> NDArray[np.float64]:
        cells = pc.split_pattern(figures, _BETWEEN_CELLS)
        columns = (pc.list_element(cells, index) for index in range(len(self.amounts)))
        return np.nan_to_num(np.column_stack([approximate(column) for column in columns]))

    def _runs(self, chosen: Fragment, is_whole: bool) -> Iterator[list[pa.Array]]:
        located, places = chosen.table.located, [self._places[chosen][name] for name in self.labels + self.amounts]
        if located.sheet.is_head and (is_whole or not located.sheet.columns):
            yield from raw_blocks(chosen.table, partial(_data_cells, places))
            return
        run = [
            located.sheet.columns[located.positions[place]][located.first_row - 1 : located.last_row]
            for place in places
        ]
        if located.set_aside:
            is_data = ~np.isin(np.arange(len(run[0])) + located.first_row, list(located.set_aside))
            run = [cells.filter(is_data) for cells in run]
        yield run

    def _joined(self, runs: list[_Run], among: Sequence[pa.Array] = ()) -> pa.Table:
        lengths, cells = [len(run[0]) for _, _, run in runs], _stacked(runs)
        kept = np.arange(sum(lengths))
        for column, values in zip(cells, among, strict=False):
            kept = kept[flags(pc.is_in(column.take(kept), values))]
        cells = [column.take(kept) for column in cells]
        parts = {"labels": cells[: len(self.labels)], "figures": cells[len(self.labels) :], "whole": cells}
        texts = {name: pc.binary_join_element_wise(*part or cells[:1], _BETWEEN_CELLS) for name, part in parts.items()}
        files = np.repeat([number for number, _, _ in runs], lengths)
        is_sampled = np.concatenate([np.arange(len(run[0])) < count for _, count, run in runs])
        return pa.table({"file": files[kept], "is_sampled": is_sampled[kept], **texts})


def _data_cells(places: list[int], block: Block, is_data: Flags) -> list[pa.Array]:
    return [block.columns[place].select(is_data).cast(pa.string()) for place in places]


def _stacked(runs: list[_Run]) -> list[pa.Array]:
    return [pa.concat_arrays(parts) for parts in zip(*(run for _, _, run in runs), strict=True)]


def _places(chosen: Fragment) -> dict[str, int]:
    served_as = {column.index: column.name for column in chosen.bound}
    return {served_as.get(index, name): index for index, name in enumerate(_names(chosen.table.located.headers))}


_names = lru_cache(maxsize=16)(column_names)
