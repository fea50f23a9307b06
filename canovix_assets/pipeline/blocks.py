"""A block of raw rows, and which of them are not data whatever the config says."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.layout.located import Located
from canovix_assets.layout.streamed import closing_notes
from canovix_assets.normalize.buffers import Flags, Integers, present
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.normalize.text import clean_text, is_one_of, present_text, repair_text

_CLOSING_ROWS = 50
_CELLS_AT_ONCE = 20_000


@dataclass
class Block:
    """A run of a table's rows, as raw cells."""

    located: Located
    header_cells: list[list[str]]
    #: Each row's `_row`.
    rows: Integers
    #: One for each of the table's headers.
    columns: list[Distinct]
    #: Cells that stand under no header, by their index in the sheet.
    surplus: dict[int, Distinct]
    field_counts: NDArray[np.integer]
    is_last: bool
    _repaired: dict[int, tuple[pa.Array, Flags]] = field(default_factory=dict)

    def repaired(self, column: int) -> tuple[pa.Array, Flags]:
        """A column's values after the text rules, and which of them those changed."""
        if column not in self._repaired:
            self._repaired[column] = repair_text(self.columns[column].values)
        return self._repaired[column]

    def padding(self, known_values: Iterable[Flags] = ()) -> Flags:
        """The rows in which every cell is null. `known_values` flags rows that are already known to have one."""
        is_padding = np.ones(len(self.rows), bool)
        for has_value in known_values:
            is_padding &= ~has_value
            if np.count_nonzero(is_padding) * 200 < len(is_padding):
                break
        rows = np.flatnonzero(is_padding)
        columns = [*self.columns[: len(self.located.positions)], *self.surplus.values()]
        while len(rows) and columns:
            # Once few rows are left, many columns are tested in one call.
            together = max(_CELLS_AT_ONCE // len(rows), 1)
            cells = pa.concat_arrays([column.take(rows) for column in columns[:together]])
            columns = columns[together:]
            rows = rows[~present(present_text(cells)).reshape(-1, len(rows)).any(axis=0)]
        is_padding = np.zeros(len(self.rows), bool)
        is_padding[rows] = True
        return is_padding

    def malformed(self) -> Flags:
        """The rows with too few fields, or with a value under no header."""
        is_malformed: Flags = self.field_counts <= max(self.located.positions)
        for column in self.surplus.values():
            is_malformed |= column.per_row(present(present_text(column.values)))
        return is_malformed

    def not_data(self, is_padding: Flags) -> Iterator[tuple[str, Flags]]:
        """The totals, notes and repeated headers, but for the totals of a long table, which need all its blocks."""
        for code in dict.fromkeys(self.located.set_aside.values()):
            yield code, np.isin(self.rows, [row for row, given in self.located.set_aside.items() if given == code])
        if not self.located.is_searched:
            for cells in self.header_cells:
                yield "repeated_header", self._rows_equal_to(cells)
            if self.is_last:
                yield "note_row", self._closing_notes(is_padding)

    def _rows_equal_to(self, header: list[str]) -> Flags:
        """The rows that read as the header does. One column is tested in full, and the others only where it matches."""
        wanted = pc.ascii_lower(clean_text(pa.array(header, pa.string())))
        named = [column for column, cell in enumerate(header) if cell.strip()] or [0]
        telling = next((column for column in named if self.columns[column].codes is not None), named[0])
        is_equal = self.columns[telling].per_row(is_one_of(self.repaired(telling)[0], {wanted[telling].as_py()}))
        for column, cell in zip(self.columns, wanted, strict=False):
            if is_equal.any():
                is_equal[is_equal] = is_one_of(clean_text(column.take(np.flatnonzero(is_equal))), {cell.as_py()})
        return is_equal

    def _closing_notes(self, is_padding: Flags) -> Flags:
        """The notes and signatures below the last record."""
        end = np.flatnonzero(~is_padding).max(initial=-1) + 1
        last_rows = np.arange(max(end - _CLOSING_ROWS, 0), end)
        own_columns = self.columns[: len(self.located.positions)]
        notes = closing_notes([column.take(last_rows) for column in own_columns]) if end else 0
        return np.arange(len(self.rows)) >= int(end) - notes
