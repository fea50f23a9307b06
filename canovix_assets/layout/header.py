"""Which rows are the header. It starts from one row and grows down and up for as long as a signal ties rows to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from canovix_assets.errors import Refused
from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.sums import Indexes, Mask
from canovix_assets.layout.window import Window
from canovix_assets.layout.words import is_header_word
from canovix_assets.normalize.names import find_header

#: Further apart than this, blank rows aside, rows are not one header.
MOST_ROWS = 12


@dataclass(frozen=True)
class Header:
    """Indexes of rows in the window."""

    rows: tuple[int, ...]
    code_rows: tuple[int, ...] = ()

    @property
    def all_rows(self) -> tuple[int, ...]:
        return tuple(sorted({*self.rows, *self.code_rows}))

    def above(self, first_row: int) -> "Header":
        return Header(*(tuple(row for row in rows if row < first_row) for rows in (self.rows, self.code_rows)))


class HeaderSearch:
    def __init__(self, window: Window, contrast: Contrast) -> None:
        self.window, self.contrast, self.cells = window, contrast, contrast.cells
        self.rows = np.flatnonzero(self.cells.fill).tolist()

    def find(self, expected: Sequence[str]) -> Header:
        seed = self._declared_row(expected)
        seed = self._first_wide_row() if seed is None else seed
        if seed is None:
            return Header(())
        header = self.grown_down([seed])
        main = max(header.rows, key=lambda row: (self._fits_body(row), self.cells.fill[row]))
        top = self._top(main, header.rows[-1])
        rows = [row for row in self.rows if top <= row <= header.rows[-1] and row not in header.code_rows]
        return Header(tuple(rows), header.code_rows)

    def with_code_row(self, rows: Sequence[int]) -> Header:
        below = next((row for row in self.rows if row > rows[-1]), None)
        return Header(tuple(rows), (below,) if below is not None and self.contrast.is_code_row(below) else ())

    def _declared_row(self, expected: Sequence[str]) -> int | None:
        """The first row that holds most of the headers which a config declares."""
        best, most = None, min(len(expected), 2) - 1
        for row in [row for row in self.rows[:40] if not self.contrast.is_record[row]][: 40 * bool(expected)]:
            texts = self.cells.texts(row)
            count = len({find_header(name, texts) for name in expected} - {None})
            if count > most:
                best, most = row, count
            if count > self.contrast.usual_fill / 2:
                break
        return best

    def _first_wide_row(self) -> int | None:
        """The first row that fills most of the table's width, or failing that the fullest one above the records."""
        cells, contrast = self.cells, self.contrast
        above: list[int] = []
        for row, below in zip(self.rows, [*self.rows[1:], self.rows[-1]], strict=True):
            is_wide = cells.fill[row] > contrast.usual_fill / 2 and cells.fill[row] >= min(2, contrast.usual_fill)
            if is_wide and contrast.is_record[row] and not self._is_label_and_value(row):
                return self._above_record(above, row)
            is_set_apart = below > row + 1 and cells.fill[below] > cells.fill[row] and not contrast.is_record[below]
            if is_wide and not is_set_apart and not self._is_label_and_value(row):
                return row
            above.append(row)
        return self.rows[0]

    def _above_record(self, above: list[int], record: int) -> int | None:
        cells, contrast = self.cells, self.contrast
        named = [row for row in above if contrast.headings[row] and not contrast.values[row]]
        named = [row for row in named if cells.fill[row] > 1 or cells.lead[row] > 0]
        if named:
            return max(named, key=lambda row: cells.fill[row])
        words = [text for text, is_text in zip(cells.texts(record), cells.is_text[record], strict=True) if is_text]
        is_named = bool(words) and all(map(is_header_word, words)) and not contrast.recurs(record).any()
        steps = np.diff(cells.numbers(record)[cells.is_number[record]])
        if contrast.is_code_row(record) or (is_named and len(steps) > 1 and (steps > 0).all()):
            return record
        if is_named or (contrast.is_heading[record] & ~contrast.recurs(record)).any():
            row = self.window.row_number(record)
            raise Refused(
                f"Row {row} cannot be told from data: it has both headings and numbers. "
                f"Use `format: {{header_row: {row}}}` if it is the header, or `format: {{header_row: 0}}` if not.",
                formats=[self.window.keys(header_row=row), self.window.keys(header_row=0)],
            )
        return None

    def _is_label_and_value(self, row: int) -> bool:
        """`Județul: | Alba`, in a title block."""
        cells = self.cells
        return bool(cells.fill[row] == 2 and cells.text(row, cells.lead[row]).endswith(":")) and not any(
            text.endswith(":") for text in cells.texts(row)[cells.lead[row] + 1 :]
        )

    def grown_down(self, rows: list[int]) -> Header:
        codes: list[int] = []
        for row in [row for row in self.rows if row > rows[-1]][:MOST_ROWS]:
            if self.contrast.is_code_row(row):
                codes.append(row)
                break
            if self._continues(rows, row):
                rows.append(row)
            elif self.cells.fill[row] > 1 or self.contrast.is_record[row]:
                break
        return Header(tuple(rows), tuple(codes))

    def _continues(self, rows: list[int], row: int) -> bool:
        """Whether the row carries on the header: by a merge, by naming what is still unnamed, or by contrast."""
        cells, contrast = self.cells, self.contrast
        if any(merge.top <= rows[-1] and merge.bottom >= row for merge in self.window.merges):
            return not contrast.is_record[row] or self._labels_are_empty(rows, row)
        is_named = cells.is_filled[rows].any(axis=0)
        if cells.fill[row] == 1:
            return self._is_stray_heading(row, is_named)
        if contrast.is_record[row]:
            # Sizes or ages under a heading that spans them.
            return self._divides_a_heading(rows, row) and bool(~contrast.holds_values[cells.lead[rows[0]]])
        if not contrast.headings[row]:
            return self._divides_a_heading(rows, row)
        is_new = contrast.is_heading[row] & ~contrast.recurs(row)
        if is_new.sum() * 2 <= contrast.headings[row]:
            return False
        if self._labels_are_empty(rows, row) or not self._names_all(rows):
            return True
        # Under a header that is complete, only a row of units or a translation has a word over every column of values.
        is_in_brackets = all(re.fullmatch(r"\(.*\)|-.+-", cells.text(row, column)) for column in np.flatnonzero(is_new))
        is_words = (is_new & cells.is_text[row]).sum() >= max(2, (contrast.holds_values & contrast.is_used).sum() * 0.9)
        return bool(is_in_brackets or is_words)

    def _is_stray_heading(self, row: int, is_named: Mask) -> bool:
        """A cell on its own names a column that has no name yet, or gives a unit. Otherwise it labels a section."""
        column = self.cells.lead[row]
        if self.contrast.holds_values[column] and column > 0:
            return bool(self.contrast.headings[row])
        below = [other for other in self.rows if other > row][:1]
        return not is_named[column] and column == 0 and self.window.is_gap(row + 1) and bool(below)

    def _labels_are_empty(self, rows: list[int], row: int) -> bool:
        """The row leaves empty the first column, which the header has named and the records fill."""
        first = int(self.contrast.is_used.argmax())
        return not self.cells.is_filled[row, first] and (
            bool(self.cells.is_filled[rows, first].any()) or not self.contrast.is_record[row]
        )

    def _divides_a_heading(self, rows: list[int], row: int) -> bool:
        """The row names the columns that the header left blank, and is blank under the headings that stand alone."""
        is_named, is_filled = self.cells.is_filled[rows].any(axis=0), self.cells.is_filled[row]
        gaps = self.contrast.is_used & ~is_named & (np.cumsum(is_named) > 0)
        stands_alone = self.contrast.is_used & is_named & ~np.append(gaps[1:], False)
        return bool(gaps.any() and is_filled[gaps].all() and stands_alone.any() and not is_filled[stands_alone].any())

    def _names_all(self, rows: Sequence[int]) -> bool:
        """Whether these rows give every column of values a name of its own."""
        columns = np.flatnonzero(self.contrast.holds_values & self.contrast.is_used)
        names: Indexes = self.cells.ids[np.ix_(rows, columns)]
        is_named = self.cells.is_filled[np.ix_(rows, columns)].any(axis=0)
        return bool(is_named[columns > 0].all()) and len({tuple(name) for name in names.T.tolist()}) == len(columns)

    def _fits_body(self, row: int) -> bool:
        counts = self.window.field_counts
        return counts is None or counts[row] == np.median(counts[self.rows[-20:]])

    def _top(self, main: int, bottom: int) -> int:
        top = main
        for row in [row for row in reversed(self.rows) if row < main][:MOST_ROWS]:
            if self._stands_over(row, [other for other in self.rows if top <= other <= bottom]):
                top = row
            elif self.cells.fill[row] > 1:
                break
        return top

    def _stands_over(self, row: int, rows: list[int]) -> bool:
        """Whether the row is more header rather than title: merged with it, needed by it, or shaped like it."""
        cells, first = self.cells, int(self.contrast.is_used.argmax())
        if any(merge.top <= row and merge.bottom >= rows[0] for merge in self.window.merges):
            return True
        if self._is_label_and_value(row) or (cells.fill[row] == 1 and cells.lead[row] <= first):
            return False
        is_named, is_adjacent = cells.is_filled[rows].any(axis=0), row + 1 == rows[0]
        if cells.fill[row] > 1 and (cells.is_filled[row] & self.contrast.is_used & ~is_named).any():
            return True
        if not self._names_all(rows) and (cells.fill[row] > 1 or is_adjacent):
            return True
        is_spanning = any(merge.top == row and merge.left > first for merge in self.window.merges)
        is_shaped = cells.lead[row] > first or cells.fill[row] >= self.contrast.is_used.sum() * 0.75
        return bool(is_adjacent and cells.fill[row] > 1 and (is_spanning or is_shaped) and self._fits_body(row))
