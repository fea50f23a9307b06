"""The table's columns: where they stand, the header of each, and which hold labels."""

from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.search import Header
from canovix_assets.normalize.names import names_a_code


def joined_headers(window: Window, header: Header) -> list[str]:
    """Each column's heading cells, top-down. A heading that spans several columns belongs to each of them."""
    cells = window.cells
    grid = [cells.texts(row) for row in header.rows]
    merges = [merge for merge in window.merges if merge.top in header.rows and merge.right > merge.left]
    for merge in merges:
        line = grid[header.rows.index(merge.top)]
        line[merge.left : merge.right + 1] = [line[merge.left]] * (merge.right - merge.left + 1)
    if not merges:
        _spread(grid)
    return [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*grid, strict=True)] or [""] * cells.width


def _spread(grid: list[list[str]]) -> None:
    """With no merged ranges, a heading spans the blanks to its right that have headings below, up to a higher one."""
    is_start = [False] * len(grid[0]) if grid else []
    for level, line in enumerate(grid[:-1]):
        has_lower = [any(column) for column in zip(*grid[level + 1 :], strict=True)]
        is_start = [started or bool(text) for started, text in zip(is_start, line, strict=True)]
        for column in range(1, len(line)):
            if not is_start[column] and has_lower[column] and has_lower[column - 1]:
                line[column] = line[column - 1]


def real_columns(window: Window, header: Header, headers: list[str], records: Indexes, is_long: bool) -> list[int]:
    """The columns with a name or with data. A cell pushed out by an unquoted delimiter makes no column."""
    cells, counts = window.cells, window.field_counts
    fields = cells.width
    if counts is not None and len(records):
        usual = int(np.sort(counts[records])[(len(records) - 1) // 2])
        fields = int(counts[list(header.rows)].max()) if header.rows else usual
        records = records[counts[records] <= max(fields, usual)]
    has_data = cells.is_filled[records].sum(axis=0) > 0
    if is_long and counts is None:
        below = (column.slice(window.height) for column in window.columns)
        has_data |= [
            bool(name or pc.max(pc.binary_length(rest)).as_py()) for name, rest in zip(headers, below, strict=True)
        ]
    has_data &= np.arange(cells.width) < fields
    has_own_name = cells.is_filled[list(header.rows)].sum(axis=0) > 0
    return [column for column in range(cells.width) if has_data[column] or (has_own_name[column] and headers[column])]


def label_columns(contrast: Contrast, headers: list[str]) -> Mask:
    """The columns that hold no amounts: words, dates, years, codes, and a count of the rows."""
    is_label = ~contrast.holds_values | contrast.holds_years | contrast.holds_dates
    is_label |= _name_codes(tuple(headers))
    first, numbers = _first_column(contrast)
    is_label[first] |= len(numbers) > 1 and (np.diff(numbers) == 1).mean() > 0.5
    return is_label


def starts_with_serial(contrast: Contrast) -> bool:
    numbers = _first_column(contrast)[1].tolist()
    return len(numbers) > 1 and numbers[0] <= 1 and numbers == [numbers[0] + step for step in range(len(numbers))]


def _first_column(contrast: Contrast) -> tuple[int, Floats]:
    """Its index, and its first few numbers."""
    cells = contrast.cells
    first = int(cells.is_filled[contrast.is_record].any(axis=0).argmax())
    return first, cells.numbers(np.flatnonzero(contrast.is_record & cells.is_number[:, first])[:12])[:, first]


@lru_cache(maxsize=16)
def _name_codes(headers: tuple[str, ...]) -> Mask:
    """The files of a release share their headers."""
    return np.array([names_a_code(header) for header in headers])
