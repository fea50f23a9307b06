"""Which rows are the header. It starts from one row, and grows down and up for as long as a signal ties rows to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Mask
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.code_rows import is_code_row
from canovix_assets.layout.header.start import count_declared, declared_row, first_wide_row, is_title

#: Further apart than this, blank rows aside, rows are not one header.
MOST_ROWS = 12


@dataclass(frozen=True)
class Header:
    """Indexes of rows in the window."""

    rows: tuple[int, ...] = ()
    code_rows: tuple[int, ...] = ()

    @property
    def all_rows(self) -> tuple[int, ...]:
        return self.rows + self.code_rows

    @property
    def end(self) -> int:
        """The first row below it."""
        return max(self.all_rows, default=-1) + 1

    @property
    def key(self) -> int | list[int]:
        """As `format.header_row` says it."""
        numbers = [row + 1 for row in self.rows] or [0]
        return numbers if len(numbers) > 1 else numbers[0]

    def above(self, first_row: int) -> "Header":
        return Header(*(tuple(row for row in rows if row < first_row) for rows in (self.rows, self.code_rows)))


class HeaderSearch:
    def __init__(self, window: Window) -> None:
        self.window, self.contrast, self.cells = window, window.contrast, window.cells
        self.rows: list[int] = np.flatnonzero(self.cells.said).tolist()
        self.first_column = int(self.contrast.is_used.argmax())

    def find(self, expected: Sequence[str]) -> Header:
        declared = declared_row(self.contrast, expected) if expected else None
        start = first_wide_row(self.window) if declared is None else declared
        if start is None:
            return Header()
        header = self.grown_down(start)
        if (
            declared is not None
            and len(header.rows) > 1
            and self._fit([start], expected) > self._fit(header.rows, expected)
        ):
            header = self._as_declared(header)
        main = max(header.rows, key=lambda row: (self._has_usual_fields(row), self.cells.fill[row]))
        rows = self._grown_up([row for row in header.rows if row >= main])
        if (
            declared is not None
            and tuple(rows) != header.rows
            and self._fit(header.rows, expected) > self._fit(rows, expected)
        ):
            return header
        return Header(tuple(rows), header.code_rows)

    def _as_declared(self, header: Header) -> Header:
        """The first row alone has the declared names, so a labelled row of words under it is a faulty record."""
        is_faulty = len(header.rows) == 2 and self.cells.is_text[header.rows[1], self.first_column]
        return Header(header.rows[:1]) if is_faulty and not header.code_rows else header

    def stated(self, rows: Sequence[int]) -> Header:
        below = [row for row in self.rows if row > rows[-1]][:1]
        return Header(tuple(rows), tuple(row for row in below if is_code_row(self.contrast, row)))

    def grown_down(self, start: int) -> Header:
        rows = [start]
        for row in [row for row in self.rows if row > start][:MOST_ROWS]:
            if is_code_row(self.contrast, row):
                return Header(tuple(rows), (row,))
            if self._continues(rows, row):
                rows.append(row)
            elif self.cells.fill[row] > 1 or self.contrast.is_record[row]:
                break
        return Header(tuple(rows))

    def _continues(self, rows: list[int], row: int) -> bool:
        """Whether the row carries the header on: by a merge, by naming what is still unnamed, or by contrast."""
        contrast = self.contrast
        if self._is_merged(rows[-1], row):
            return not contrast.is_record[row] or self._has_no_label(rows, row)
        if self.cells.fill[row] == 1:
            return self._is_stray_heading(rows, row)
        if contrast.is_record[row]:
            # Sizes or ages, under a heading that spans them.
            return self._divides_a_heading(rows, row) and not contrast.holds_values[self.cells.lead[rows[0]]]
        if not contrast.headings[row]:
            return self._divides_a_heading(rows, row)
        is_new = contrast.is_heading[row] & ~contrast.recurs(row)
        if is_new.sum() * 2 <= contrast.headings[row]:
            return False
        is_needed = not self._names_all(rows) or bool(self._unnamed(rows)[self.first_column + 1 :].any())
        return is_needed or self._has_no_label(rows, row) or self._is_second_line(row, is_new)

    def _is_merged(self, upper: int, lower: int) -> bool:
        return any(merge.top <= upper and merge.bottom >= lower for merge in self.window.merges)

    def _is_stray_heading(self, rows: list[int], row: int) -> bool:
        """A cell on its own gives a unit, or names the labels from between blank rows. Otherwise it opens a section."""
        column = self.cells.lead[row]
        if self.contrast.holds_values[column] and column > self.first_column:
            return bool(self.contrast.headings[row])
        return bool(self._unnamed(rows)[column]) and row + 1 not in self.rows

    def _is_second_line(self, row: int, is_new: Mask) -> bool:
        """Under a header that is complete: units, or a different word over every column of values."""
        columns = np.flatnonzero(is_new & self.cells.is_text[row])
        columns = columns[~self.cells.match(words.MARKED_AMOUNT, np.full(len(columns), row), columns)]
        if len(columns) and self.cells.match(words.UNIT, np.full(len(columns), row), columns).all():
            return True
        of_values = (self.contrast.holds_values & self.contrast.is_used).sum()
        is_varied = len(set(self.cells.ids[row, columns])) > 1
        return is_varied and len(columns) >= of_values * 0.9 and not self._is_keyed_as_records(row)

    def _is_keyed_as_records(self, row: int) -> bool:
        """`AB` above `AR` and `AG`: its first cell is one more short key."""
        rows = np.append(row, np.flatnonzero(self.contrast.is_record))
        lengths = self.cells.lengths(rows, np.full(len(rows), self.first_column))
        is_word = self.cells.is_text[rows, self.first_column].all() and self.cells.label(row).upper() != "UM"
        return bool(is_word and lengths[0] <= 3 and (lengths == lengths[0]).all())

    def _has_no_label(self, rows: list[int], row: int) -> bool:
        """The row leaves empty the first column, which the records fill."""
        is_named = self.cells.is_filled[rows, self.first_column].any()
        return not self.cells.is_filled[row, self.first_column] and bool(is_named or not self.contrast.is_record[row])

    def _divides_a_heading(self, rows: list[int], row: int) -> bool:
        """The row names the columns that the header left blank, and is blank under the headings that stand alone."""
        is_named, is_filled = self.cells.is_filled[rows].any(axis=0), self.cells.is_filled[row]
        gaps = self._unnamed(rows) & (np.cumsum(is_named) > 0)
        stands_alone = self.contrast.is_used & is_named & ~np.append(gaps[1:], False)
        return bool(gaps.any() and is_filled[gaps].all() and stands_alone.any() and not is_filled[stands_alone].any())

    def _unnamed(self, rows: list[int]) -> Mask:
        return np.asarray(self.contrast.is_used & ~self.cells.is_filled[rows].any(axis=0))

    def _names_all(self, rows: list[int]) -> bool:
        """Whether these rows give every column of values a name of its own."""
        columns = np.flatnonzero(self.contrast.holds_values & self.contrast.is_used)
        names = {tuple(name) for name in self.cells.ids[rows][:, columns].T.tolist()}
        return len(names) == len(columns) and not self._unnamed(rows)[columns[columns > self.first_column]].any()

    def _has_usual_fields(self, row: int) -> bool:
        counts = self.window.field_counts
        return counts is None or not self.rows or bool(counts[row] == median(counts[self.rows[-20:]].tolist()))

    def _grown_up(self, rows: list[int]) -> list[int]:
        passed: list[int] = []
        for row in [row for row in reversed(self.rows) if row < rows[0]][:MOST_ROWS]:
            if self._stands_over(row, rows, is_next=row + 1 == [*rows[:1], *passed][-1]):
                rows, passed = [row, *reversed(passed), *rows], []
            elif self.cells.fill[row] > 1:
                break
            else:
                passed.append(row)
        return rows

    def _stands_over(self, row: int, rows: list[int], is_next: bool) -> bool:
        """Whether the row is more header rather than title: merged with it, needed by it, or shaped like it."""
        cells, is_lone = self.cells, self.cells.fill[row] == 1
        if self._is_merged(row, rows[0]):
            return True
        if (
            self.contrast.is_record[row]
            and not cells.is_text[row, cells.lead[row] + 1 :].any()
            and cells.is_text[row, self.first_column]
        ):
            return False
        if is_title(self.contrast, row) or (is_lone and cells.lead[row] <= self.first_column):
            return False
        if is_lone:
            return is_next and not self._names_all(rows)
        if (cells.is_filled[row] & self._unnamed(rows)).any() or not self._names_all(rows):
            return True
        is_spanning = any(merge.top == row and merge.left > self.first_column for merge in self.window.merges)
        is_shaped = cells.lead[row] > self.first_column or cells.fill[row] >= self.contrast.is_used.sum() * 0.75
        return bool(is_next and (is_spanning or is_shaped) and self._has_usual_fields(row))

    def _fit(self, rows: Sequence[int], expected: Sequence[str]) -> int:
        columns = zip(*map(self.cells.texts, rows), strict=True)
        return count_declared([" ".join(filter(None, column)) for column in columns], expected)
