"""The roles of a streamed table's rows, by the rules of a short one.

A block has too many cells to label. Tests on its bytes find the few rows that could be anything but records, and only
those are labelled, each with the rows around it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from canovix_assets.layout.cells import Indexes, Mask, SheetCells
from canovix_assets.layout.neighbours import SAMPLE_RECORDS
from canovix_assets.layout.roles import Start, label_rows
from canovix_assets.layout.weights import Role
from canovix_assets.normalize.buffers import byte_view, bytes_at
from canovix_assets.normalize.distinct import Distinct
from canovix_assets.normalize.printed_units import unit_of_line

#: Of each kind of suspect row, so many are labelled in one block. They are spread evenly over it.
_MOST_SUSPECTS = 150
#: A year has four digits, and in a workbook the three bytes of a typed cell's mark.
_YEAR_LENGTH, _TYPED_YEAR_LENGTH = 4, 7


class Interruption(NamedTuple):
    """A row that shows a block to be more than one list of records."""

    #: Its `_row`.
    row: int
    #: Whether it is a second table's header. Otherwise it is a section label or a unit.
    is_header: bool


def find_interruption(
    columns: Sequence[Distinct], value_columns: Sequence[int], is_data: Mask, first_row: int, is_one_table: bool
) -> Interruption | None:
    """The first header or section label in a block. `is_data` is false for blank rows and known notes."""
    follows_gap = np.flatnonzero(is_data[1:] & ~is_data[:-1]) + 1
    without_values = _without_values(columns, value_columns, is_data) if value_columns else None
    suspects = [follows_gap, _years(columns, value_columns, is_data)]
    if without_values is not None and len(without_values):
        suspects += _wordy_and_lone(columns, value_columns, without_values)
    rows = np.concatenate([kind[:: len(kind) // _MOST_SUSPECTS + 1] for kind in suspects])
    if not len(rows):
        return None
    around = np.arange(-SAMPLE_RECORDS, SAMPLE_RECORDS + 3)
    rows = np.unique(np.clip(rows[:, None] + around, 0, len(is_data) - 1))
    cells = SheetCells([column.take(rows) for column in columns])
    roles = label_rows(cells, Start.AMID_RECORDS, is_one_table=is_one_table).roles

    starts = rows[((roles == Role.HEADER) | (roles == Role.TITLE)) & is_data[rows]]
    headers = rows[roles == Role.HEADER]
    if len(starts):
        return Interruption(first_row + int(next(iter(headers[headers >= starts[0]]), starts[0])), is_header=True)
    wordy = np.flatnonzero((cells.said > 0) & ~cells.is_value.any(axis=1) & is_data[rows] & bool(value_columns))
    for index, label in zip(wordy.tolist(), cells.labels(wordy), strict=True):
        # One unit is enough, since the amounts below it may not add up with those above.
        if len(set(filter(None, cells.texts(index)))) == 1 and unit_of_line(label):
            return Interruption(first_row + int(rows[index]), is_header=False)
    labels = rows[(roles == Role.SECTION) | (roles == Role.WRAPPED)]
    return Interruption(first_row + int(labels[0]), is_header=False) if len(labels) > 1 else None


def closing_notes(columns: Sequence[pa.Array]) -> int:
    """Given the last rows of a streamed table, how many at the end are notes or blank."""
    if not columns or not len(columns[0]):
        return 0
    roles = label_rows(SheetCells(columns), Start.AMID_RECORDS, is_one_table=True).roles
    last_kept = np.flatnonzero((roles != Role.NOTE) & (roles != Role.BLANK)).max(initial=-1)
    return len(roles) - int(last_kept) - 1


def _last_digits(cells: pa.Array) -> NDArray[np.uint8]:
    """The digit that each cell ends in. It is over 9 for a cell that ends in none."""
    offsets, data = byte_view(cells)
    digits = bytes_at(data, offsets[1:] - 1) - np.uint8(ord("0"))
    digits[offsets[1:] == offsets[:-1]] = 10
    return digits


def _without_values(columns: Sequence[Distinct], value_columns: Sequence[int], is_data: Mask) -> Indexes:
    """The rows in which no column of values ends in a digit. Each column leaves fewer to look at."""
    first, *others = (columns[index] for index in value_columns)
    rows = np.flatnonzero(is_data & first.per_row(_last_digits(first.values) > 9))
    for column in others:
        if len(rows):
            rows = rows[_last_digits(column.take(rows)) > 9]
    return rows


def _wordy_and_lone(columns: Sequence[Distinct], value_columns: Sequence[int], rows: Indexes) -> list[Indexes]:
    """Of rows without values, those with words in their place, and those of one cell."""
    lengths = np.array([np.diff(byte_view(column.take(rows))[0]) for column in columns])
    has_words = (lengths[list(value_columns)] > 1).any(axis=0)
    return [rows[has_words], rows[(lengths > 0).sum(axis=0) == 1]]


def _years(columns: Sequence[Distinct], value_columns: Sequence[int], is_data: Mask) -> Indexes:
    """The rows whose last three values could be years in a run. Fewer open a table only after a blank row."""
    if len(value_columns) < 3:
        return np.zeros(0, np.intp)
    last_three = [columns[index] for index in value_columns[-3:]]
    fits = is_data.copy()
    for column in last_three:
        lengths = np.diff(byte_view(column.values)[0])
        fits &= column.per_row((lengths == _YEAR_LENGTH) | (lengths == _TYPED_YEAR_LENGTH))
    rows = np.flatnonzero(fits)
    endings = np.array([_last_digits(column.take(rows)) for column in last_three], np.int16)
    rows = rows[np.isin(np.diff(endings, axis=0) % 10, (1, 9)).all(axis=0)]
    cells = [column.take(rows) for column in last_three]
    return np.asarray(rows[SheetCells(cells).is_year.all(axis=1)]) if len(rows) else rows
