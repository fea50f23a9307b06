"""The rows among which totals are looked for, and what their labels say."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from canovix_assets.layout.cells import Floats, Indexes, Mask, SheetCells
from canovix_assets.layout.totals import weights, words
from canovix_assets.lazy import lazy
from canovix_assets.reading.grid import RowStyles

#: A total's label is among this many of a row's first cells of words.
_LABEL_CELLS = 4


@dataclass(frozen=True)
class Records:
    """A table's rows of data. Each array has one item, or one row, for each of them."""

    cells: SheetCells
    #: Each one's row in `cells`, and its `_row`.
    rows: Indexes
    row_numbers: Indexes
    #: The `_row` of the last row that it stands for.
    last_row_numbers: Indexes
    #: The columns of `cells` that hold names, codes and dates.
    label_columns: Indexes
    numbers: Floats
    #: How many rows each stands for. More than one where a run of plain records has been added up.
    counts: Indexes
    styles: RowStyles | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def collapsed(self, starts: Indexes) -> "Records":
        """One row for each run that begins at `starts`: the run's first row, with the run's sums."""
        return replace(
            self,
            rows=self.rows[starts],
            row_numbers=self.row_numbers[starts],
            last_row_numbers=np.maximum.reduceat(self.last_row_numbers, starts),
            numbers=sum_runs(self.numbers, starts),
            counts=np.add.reduceat(self.counts, starts),
        )

    @lazy
    def is_text(self) -> Mask:
        """Which label cells hold words."""
        return self.cells.is_text[np.ix_(self.rows, self.label_columns)]

    @lazy
    def has_label(self) -> Mask:
        """Which label cells hold what their column usually does. A word in a column of numbers is no number."""
        is_value = self.cells.is_value[np.ix_(self.rows, self.label_columns)]
        return np.where(self.holds_values, is_value, is_value | self.is_text)

    @lazy
    def holds_values(self) -> Mask:
        """Which label columns hold numbers or dates."""
        is_value = self.cells.is_value[np.ix_(self.rows, self.label_columns)]
        return np.asarray(is_value.sum(axis=0) > self.is_text.sum(axis=0))

    @lazy
    def name_columns(self) -> Indexes:
        """For each row, the column of `cells` that holds its first words."""
        return np.asarray(self.cells.is_text[self.rows].argmax(axis=1))

    @lazy
    def follows_break(self) -> Mask:
        """Whether a blank row or a section label stands above the row."""
        return np.append(False, self.row_numbers[1:] > self.last_row_numbers[:-1] + 1)

    @lazy
    def first_words(self) -> Indexes:
        """A number for the first word of each row's name, the same for the same word."""
        names = self.cells.take_texts(self.rows, self.name_columns)
        first_words = pc.list_element(pc.split_pattern(names, " ", max_splits=1), 0)
        return np.asarray(first_words.dictionary_encode().indices, np.intp)

    def name_matches(self, pattern: str) -> Mask:
        return self.cells.match(pattern, self.rows, self.name_columns)

    def cells_saying(self, pattern: str) -> Mask:
        """Which label cells match. The pattern must be one that `words.CLUE` covers."""
        rows, columns = self._clues
        found = np.zeros(self.is_text.shape, bool)
        found[rows, columns] = self.cells.match(pattern, self.rows[rows], self.label_columns[columns])
        return found

    def cells_marked(self, pattern: str) -> Mask:
        """The same, less the columns in which most rows say it: such a label marks none of them."""
        found = self.cells_saying(pattern)
        limit = max(self.counts.sum() * weights.MOST_MARKED, 2)
        return found & (self.counts @ found <= limit) if found.any() else found

    @lazy
    def has_clues(self) -> bool:
        return len(self._clues[0]) > 0

    @lazy
    def _clues(self) -> tuple[Indexes, Indexes]:
        """The few label cells that any of the patterns could match. In most tables there are none."""
        rows, columns = np.nonzero(self.is_text & (np.cumsum(self.is_text, axis=1) <= _LABEL_CELLS))
        is_clue = self.cells.match(words.CLUE, self.rows[rows], self.label_columns[columns])
        return rows[is_clue], columns[is_clue]

    # What the words say.

    @lazy
    def says_only_total(self) -> Mask:
        """Which label cells say `Total` and name no part."""
        return self.cells_marked(words.ONLY_TOTAL)

    @lazy
    def says_everything(self) -> Mask:
        """Which label cells say `România`, `Ambele sexe` or `toate`."""
        return self.cells_marked(words.EVERYTHING)

    @lazy
    def is_bare_total(self) -> Mask:
        """Rows with no name but `Total`."""
        is_name = self.is_text & ~self.holds_values & ~self.says_only_total & ~self.says_everything
        return np.asarray(self.says_only_total.any(axis=1) & ~is_name.any(axis=1))

    @lazy
    def says_total(self) -> Mask:
        """Rows with `Total` in a label, and no firm's legal form beside it."""
        says_total = self.cells_marked(words.TOTAL) & ~self.cells_saying(words.FIRM)
        return np.asarray((says_total | self.says_only_total).any(axis=1) & (self.counts == 1))

    @lazy
    def is_called_total(self) -> Mask:
        """Rows that say they are totals. One with a serial number or a code like the others may be a firm's name."""
        is_year = self.cells.is_year[np.ix_(self.rows, self.label_columns)]
        is_numbered = (self.has_label & self.holds_values & ~is_year).any(axis=1)
        is_unmistakable = any_in_row(self.says_only_total | self.cells_marked(words.NAMED_SUM))
        is_unmistakable[[0, -1]] = True
        return np.asarray((self.says_total & (is_unmistakable | ~is_numbered)) | self.is_formula)

    @lazy
    def is_formula(self) -> Mask:
        """Rows that the workbook itself adds up from others."""
        sums = self.styles.sums if self.styles else {}
        return np.isin(self.row_numbers - 1, [row for row, parts in sums.items() if len(parts) > 1])

    @lazy
    def says_part(self) -> Mask:
        """Rows that start with `din care`. Where a row has a name of its own before those words, they are a remark."""
        says_part = self.cells_saying(words.STARTS_AS_PART)
        is_part = any_in_row(says_part)
        rows = np.flatnonzero(is_part[1:]) + 1
        ids, ids_above = (self.cells.ids[np.ix_(self.rows[at], self.label_columns)] for at in (rows, rows - 1))
        is_before = np.arange(len(self.label_columns)) < says_part[rows].argmax(axis=1)[:, None] if len(rows) else False
        at, columns = np.nonzero(is_before & (ids != ids_above))
        is_part[rows[at[self.cells.match(words.NAME, self.rows[rows[at]], self.label_columns[columns])]]] = False
        return np.asarray(is_part)

    @lazy
    def is_announced(self) -> Mask:
        """Rows below a label that ends in `din care:`, be it a record's or one on a row of its own."""
        is_announced = np.append(False, any_in_row(self.cells_saying(words.ANNOUNCES_PARTS))[:-1])
        below_break = np.flatnonzero(self.follows_break & np.append(False, np.diff(self.rows) > 1))
        is_announced[below_break] |= self.cells.match(words.ANNOUNCES_PARTS, self.rows[below_break] - 1)
        return is_announced


def read_records(
    cells: SheetCells, rows: Indexes, is_label: Mask, top: int = 0, styles: RowStyles | None = None
) -> Records:
    """The records at `rows` of a block of cells that starts at row index `top` of its sheet."""
    amount_columns = np.flatnonzero(~is_label)
    numbers = cells.amounts(rows, amount_columns)
    is_amount = ~_hold_codes(cells, rows, amount_columns, numbers)
    is_label = np.ones(cells.width, bool)
    is_label[amount_columns[is_amount]] = False
    label_columns = np.flatnonzero(is_label & cells.is_filled[rows].any(axis=0))
    counts = np.ones(len(rows), np.intp)
    row_numbers = rows + top + 1
    return Records(cells, rows, row_numbers, row_numbers, label_columns, numbers[:, is_amount], counts, styles)


def _hold_codes(cells: SheetCells, rows: Indexes, columns: Indexes, numbers: Floats) -> Mask:
    """Which columns of numbers are codes that no header names as such. They are no evidence against a sum."""
    is_whole = ~(numbers > np.floor(numbers)).any(axis=0)
    is_name = cells.is_text[rows].mean(axis=0) > 0.5
    is_before_names = columns < is_name.argmax()
    steps = np.diff(numbers, axis=0)
    # A register's own numbers mostly rise, by small steps. Amounts in a table with totals cannot.
    is_small = (steps == 1) | (steps < np.abs(numbers[1:]) * weights.CODE_STEP)
    creeps = ((steps >= 0) & is_small).sum(axis=0)
    is_running = creeps > max(len(steps) * weights.CODE_SHARE, 3)
    is_empty = np.isnan(numbers).all(axis=0)
    is_code = is_empty | (is_whole & (is_before_names | is_running | _has_margins(cells, rows, columns)))
    return np.asarray(is_empty | (is_whole & is_before_names) if is_code.all() else is_code)


def _has_margins(cells: SheetCells, rows: Indexes, columns: Indexes) -> Mask:
    """Which columns say `Total` or `toate` more than once among their numbers, as numbered categories do."""
    at, column = np.nonzero(cells.is_text[np.ix_(rows, columns)])
    says_all = cells.match(f"{words.ONLY_TOTAL}|{words.ALL_OF_THEM}", rows[at], columns[column])
    return np.asarray(np.bincount(column[says_all], minlength=len(columns)) > 1)


def any_in_row(cells: Mask) -> Mask:
    return np.asarray(cells.any(axis=1))


def sum_runs(numbers: Floats, starts: Indexes) -> Floats:
    """The sum of each run of rows that begins at `starts`. NaN where the run has no number."""
    is_missing = np.isnan(numbers)
    sums = np.add.reduceat(np.where(is_missing, 0, numbers), starts)
    return np.where(np.logical_and.reduceat(is_missing, starts), np.nan, sums)
