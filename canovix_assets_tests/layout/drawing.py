"""Made-up sheets, drawn as text. A letter before each row says what the row is, and cells are parted by `|`."""

import numpy as np
import pyarrow as pa
from openpyxl.utils import range_boundaries

from canovix_assets.config.table import Format
from canovix_assets.layout.table import locate
from canovix_assets.reading.grid import Merge, Sheet

#: Besides these: H header, d data, and a dot for a title or a blank row.
LETTERS = {"total_row": "T", "note_row": "N", "repeated_header": "R"}


def sheet_of(rows, name=None, merges="", is_text=False):
    width = max(map(len, rows))
    columns = [pa.array([str(row[c]) if c < len(row) else "" for row in rows], pa.string()) for c in range(width)]
    ranges = [range_boundaries(cells) for cells in merges.split()]
    merged = tuple(Merge(top - 1, left - 1, bottom - 1, right - 1) for left, top, right, bottom in ranges)
    return Sheet(name, columns, merged, np.array(list(map(len, rows)), np.int32) if is_text else None)


def lines(drawing):
    return [line.lstrip() for line in drawing.strip().splitlines()]


def drawn(drawing, **details):
    return sheet_of([line[2:].split("|") for line in lines(drawing)], **details)


def letters(table):
    """What each row was taken for."""
    found = []
    for number, cells in enumerate(zip(*(column.to_pylist() for column in table.sheet.columns), strict=True), 1):
        is_data = table.first_row <= number <= (table.last_row or number) and any(cells)
        usual = "H" if number in table.header_rows else "d" if is_data else "."
        found.append(LETTERS[table.set_aside[number]] if number in table.set_aside else usual)
    return "".join(found)


def located(drawing, format=None, expected=(), **details):
    """The table, once each of its rows has been checked against its letter."""
    table = locate(drawn(drawing, **details), Format(**format or {}), expected)
    wanted = "".join(line[0] for line in lines(drawing))
    assert letters(table) == wanted, f"{letters(table)} instead of {wanted}"
    return table


def paths(table):
    """The section of each data row."""
    rows = [number for number, letter in enumerate(letters(table), 1) if letter == "d"]
    return [table.sections.get(max((start for start in table.sections if start <= row), default=0)) for row in rows]
