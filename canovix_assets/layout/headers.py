"""A table's columns: the header of each, which are real, and which hold labels rather than amounts."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import DATE, Indexes, Mask, SheetCells
from canovix_assets.normalize.names import names_a_code
from canovix_assets.reading.grid import Merge

#: A column's heading cells, top-down.
HeaderPath = tuple[str, ...]


def header_paths(cells: SheetCells, rows: Sequence[int], merges: Sequence[Merge]) -> list[HeaderPath]:
    """The headings over each column. A heading that spans several columns belongs to each of them."""
    if not rows:
        return [()] * cells.width
    grid = [cells.texts(row) for row in rows]
    for line, below in pairwise(grid):
        _spread_over_repeats(line, below)
    spans = [merge for merge in merges if merge.top in rows and merge.right > merge.left]
    for span in spans:
        line = grid[rows.index(span.top)]
        line[span.left : span.right + 1] = [line[span.left]] * (span.right - span.left + 1)
    if not spans:
        _spread(grid)
    return [tuple(dict.fromkeys(filter(None, column))) for column in zip(*grid, strict=True)]


def _spread_over_repeats(line: list[str], below: list[str]) -> None:
    """Where the headings below come again and again, each heading spans one round of them, merged or not.

          | 2022 |   |       | 2023 |          typed over the middle column
    Total | M    | F | Total | M    | F
    """
    places = [column for column, text in enumerate(line) if text and below[column]]
    if len(places) < 2 or len(set(np.diff(places))) > 1:
        return
    width = places[1] - places[0]
    for start in range(places[0], max(places[0] - width, -1), -1):
        inside = slice(start, start + width * len(places))
        if all(below[inside]) and below[inside] == below[start : start + width] * len(places):
            if sum(map(bool, line[inside])) == len(places):
                line[inside] = [line[place] for place in places for _ in range(width)]
            return


def _spread(grid: list[list[str]]) -> None:
    """With no merged ranges, a heading spans the blanks to its right that have headings below, up to a higher one."""
    is_start = [False] * len(grid[0])
    for level, line in enumerate(grid[:-1]):
        has_lower = [any(column) for column in zip(*grid[level + 1 :], strict=True)]
        is_start = [started or bool(text) for started, text in zip(is_start, line, strict=True)]
        for column in range(1, len(line)):
            if not is_start[column] and has_lower[column] and has_lower[column - 1]:
                line[column] = line[column - 1]


def columns_with_data(cells: SheetCells, header: Sequence[int], records: Indexes, field_counts: Indexes | None) -> Mask:
    """The columns that the records fill. A cell pushed out by an unquoted delimiter makes no column."""
    fields = cells.width
    if field_counts is not None and len(records):
        usual = int(np.sort(field_counts[records])[(len(records) - 1) // 2])
        fields = int(field_counts[list(header)].max()) if header else usual
        records = records[field_counts[records] <= max(fields, usual)]
    return np.asarray(cells.is_filled[records].any(axis=0) & (np.arange(cells.width) < fields))


def value_columns(cells: SheetCells, records: Indexes) -> Mask:
    """The columns in which the records have more numbers and dates than words."""
    return np.asarray(cells.is_value[records].sum(axis=0) > cells.is_text[records].sum(axis=0))


def label_columns(cells: SheetCells, records: Indexes, headers: Sequence[str]) -> Mask:
    """The columns that hold no amounts: words, dates, years, codes, and a count of the rows."""
    values = cells.is_value[records].sum(axis=0)
    holds_years = cells.is_year[records].sum(axis=0) > values * 0.7
    holds_dates = (cells.kinds[records] == DATE).sum(axis=0) > values * 0.5
    is_label = ~value_columns(cells, records) | holds_years | holds_dates | _are_named_as_codes(tuple(headers))
    first, numbers = _first_numbers(cells, records)
    is_label[first] |= len(numbers) > 1 and (np.diff(numbers) == 1).mean() > 0.5
    return np.asarray(is_label)


def starts_with_serial(cells: SheetCells, records: Indexes) -> bool:
    """Whether the first column only counts the rows."""
    numbers = _first_numbers(cells, records)[1]
    return len(numbers) > 1 and numbers[0] <= 1 and numbers == [numbers[0] + step for step in range(len(numbers))]


def _first_numbers(cells: SheetCells, records: Indexes) -> tuple[int, list[float]]:
    """The first column that the records fill, and its first few numbers."""
    first = int(cells.is_filled[records].any(axis=0).argmax())
    numbered = records[cells.is_number[records, first]][:12]
    return first, cells.numbers(numbered)[:, first].tolist()


@lru_cache(maxsize=16)
def _are_named_as_codes(headers: tuple[str, ...]) -> Mask:
    """Cached, since the files of a release share their headers."""
    return np.array([names_a_code(header) or bool(words.BUDGET_CODE.search(header)) for header in headers])
