"""Turning a block of a wide table into long form before it is cast, so that every rule applies to each value.

Each source row becomes one entry for each unpivoted column, and one more for the column that totals them. Only the
values are copied: every other column keeps its cells, and points at them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize.buffers import Flags, Integers
from canovix_assets.normalize.distinct import Distinct, are_repetitive
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.casting import WorkingColumn
from canovix_assets.pipeline.wide_columns import WideColumns
from canovix_assets.validate.verdicts import Verdicts


@dataclass(kw_only=True)
class LongBlock(Block):
    """What is true of a source row, such as being a note, is true of each of its entries."""

    source: Block
    wide: WideColumns
    #: The index of the column that each of a source row's entries comes from.
    origins: Integers = field(init=False)

    def __post_init__(self) -> None:
        self.origins = np.array(_origins(self.wide))

    @property
    def width(self) -> int:
        """How many entries each source row has."""
        return len(self.origins)

    def drop_extra_entries(self, verdicts: Verdicts) -> Flags:
        """Drop the entries that are no rows of their own, and return those that hold a record's total.

        A note or a total row is quarantined once, by its first entry, and not once for each of its cells.
        """
        is_record = verdicts.is_served
        is_control = np.tile(self.origins == self.wide.total, len(self.source.rows))
        is_first = np.tile(np.arange(self.width) == 0, len(self.source.rows))
        verdicts.drop(is_control | ~(is_record | is_first))
        return np.asarray(is_control & is_record)

    def column_total(self, columns: Sequence[WorkingColumn], is_control: Flags) -> Decimal | None:
        """The sum of the column that totals the others. None if there is none, or it cannot be read."""
        values = self._value_column(columns)
        if values is None or self.wide.total is None:
            return None
        return _sum_of(values, np.flatnonzero(is_control)) if is_control.any() else Decimal()

    def stated(self, columns: Sequence[WorkingColumn], totals: Flags) -> dict[int, dict[str, Decimal]]:
        """What each row that may be the grand total states of the values: the sum of its unpivoted cells."""
        values, rows = self._value_column(columns), np.unique(self.rows[totals])
        if self.located.is_searched:
            rows = rows[rows == self.located.grand_total]
        stated = {}
        for row in rows.tolist():
            entries = np.searchsorted(self.rows, row) + np.arange(len(self.wide.indexes))
            if values and (total := _sum_of(values, entries)) is not None:
                stated[row] = {values.bound.name: total}
        return stated

    def _value_column(self, columns: Sequence[WorkingColumn]) -> WorkingColumn | None:
        """The column that holds the unpivoted cells, if they are served as numbers."""
        for column in columns:
            if column.bound.index == len(self.columns) - 1 and column.plan.type.is_numeric and column.bound.is_served:
                return column
        return None

    def sheet_columns(self, entries: Integers) -> pa.Array:
        """The `_column` of these entries, which counts from 1 as a spreadsheet does."""
        numbers = np.asarray(self.located.positions, np.int32)[self.origins] + 1
        return pa.array(np.tile(numbers, len(self.source.rows)).take(entries))

    def padding(self, known_values: Iterable[Flags] = ()) -> Flags:
        return self.source.padding().repeat(self.width)

    def malformed(self) -> Flags:
        return self.source.malformed().repeat(self.width)

    def not_data(self, is_padding: Flags) -> Iterator[tuple[str, Flags]]:
        for code, rows in self.source.not_data(is_padding[:: self.width]):
            yield code, rows.repeat(self.width)

    def source_outcomes(self, verdicts: Verdicts) -> Counter[str]:
        """Where each source row ended up. It counts as rejected if any of its values is."""

        def has_any(entries: Flags) -> Flags:
            rows = np.zeros(len(self.source.rows), bool)
            rows[np.flatnonzero(entries) // self.width] = True
            return rows

        is_rejected = has_any(verdicts.is_quarantined & ~verdicts.is_set_aside)
        is_set_aside = has_any(verdicts.is_set_aside) & ~is_rejected
        is_padding = verdicts.is_padding[:: self.width]
        return Counter(
            source_rows=len(is_padding),
            rows_served=int(np.count_nonzero(~(is_rejected | is_set_aside | is_padding))),
            rows_rejected=int(np.count_nonzero(is_rejected)),
            rows_set_aside=int(np.count_nonzero(is_set_aside)),
            padding_rows_dropped=int(np.count_nonzero(is_padding)),
        )


def unpivoted(block: Block, wide: WideColumns, bound: Sequence[Bound]) -> LongBlock:
    """The block in long form, with its own columns at their indexes and `wide.added_headers` after them.

    Only the columns that are `bound` are filled.
    """
    origins, read = _origins(wide), {column.index: column.declared for column in bound}
    height, width = len(block.rows), len(origins)
    source_rows = np.arange(height).repeat(width)
    blank = Distinct(pa.array([""]), np.zeros(height * width, np.uint8))
    columns = [
        _repeated(column, source_rows, width) if index in read else blank for index, column in enumerate(block.columns)
    ]
    entries = np.tile(np.arange(width), height)
    for values in wide.groups.values():
        padded = [*values, ""][:width]
        columns.append(Distinct(pa.array(padded), entries, np.full(width, height)))
    # Plain integers are cast faster than they are hashed.
    may_encode = read.get(len(columns)) is not ColumnType.INTEGER
    columns.append(
        _interleaved([block.columns[index] for index in origins], entries * height + source_rows, may_encode)
    )
    rows = block.rows.repeat(width)
    return LongBlock(
        block.located, block.header_cells, rows, columns, {}, block.field_counts, block.is_last, source=block, wide=wide
    )


def _sum_of(column: WorkingColumn, entries: Integers) -> Decimal | None:
    """The exact sum of these values. None if there are none, or if one cannot be read and would be missed."""
    is_unreadable = column.spread.per_row(column.is_failed & ~column.cells.is_mark)
    if is_unreadable[entries].any():
        return None
    values = column.typed.take(entries)
    total: Decimal | None = pc.sum(values.cast(pa.decimal256(76, getattr(values.type, "scale", 0)))).as_py()
    return total


def _origins(wide: WideColumns) -> list[int]:
    return [*wide.indexes, *([] if wide.total is None else [wide.total])]


def _repeated(column: Distinct, source_rows: Integers, times: int) -> Distinct:
    if column.codes is None:
        return Distinct(column.values, source_rows, np.full(len(column.values), times))
    counts = None if column.counts is None else column.counts * times
    return Distinct(column.values, column.codes.repeat(times), counts)


def _interleaved(columns: list[Distinct], order: Integers, may_encode: bool) -> Distinct:
    """The columns' cells row by row. `order` picks them from the columns laid end to end."""
    cells = pa.concat_arrays([column.plain() for column in columns])
    if not (may_encode and are_repetitive(cells)):
        return Distinct(cells.take(order))
    encoded = Distinct(cells).encoded()
    assert encoded.codes is not None
    return Distinct(encoded.values, encoded.codes.take(order), encoded.counts)
