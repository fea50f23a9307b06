"""What kind of thing each cell holds. Every distinct value is looked at once, and the rest is work on matrices."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.buffers import arrow_flags, byte_set, byte_view, bytes_at, flags, only
from canovix_assets.normalize.date_forms import DATE_LIKE, read_form
from canovix_assets.normalize.numbers import approximate, approximate_text
from canovix_assets.normalize.shapes import split_shapes
from canovix_assets.normalize.text import NULL_TOKENS, STATISTICAL_MARKS, is_one_of, repair_text
from canovix_assets.normalize.typed_cells import as_published

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]

#: The kinds of cell. A mark is a dash, a star or another sign for no value.
EMPTY, MARK, TEXT, NUMBER, DATE = range(5)
_LONGEST_VALUE = 36
#: Yearbooks bracket their placeholders, which would otherwise read as units.
_MARKS = NULL_TOKENS | STATISTICAL_MARKS | {"(na)", "(x)", "(d)", "(s)", "(z)", "(-)", "(*)"}
#: A unit, although it reads as a loss in an accountant's brackets.
_THOUSANDS = {"(1,000)", "(1.000)", "(1 000)", "(1000)", "(000)"}
_ERROR = typed_cells.ERROR.encode()
_DATE_INITIALS = byte_set(b"0123456789" + typed_cells.DATE.encode()[:1])
YEARS = (1900, 2100)
#: A label one column further in is set in by this many spaces.
COLUMN_INDENT = 100
_LONE_GROUP = r"^[-+−\s]*\d{1,3}[.,]\d{3}\D*$"


class SheetCells:
    """A block of raw cells. Matrices have a row for each of its rows and a column for each of its columns."""

    def __init__(self, columns: Sequence[pa.Array]) -> None:
        self.height, self.width = len(columns[0]), len(columns)
        raw = pa.concat_arrays(columns).dictionary_encode()
        self._raw = raw.dictionary
        self._raw_ids = raw.indices.to_numpy().astype(np.intp).reshape(self.width, self.height).T
        cleaned, is_repaired = repair_text(self._raw)
        kinds, self._numbers = _classify(cleaned)
        self._texts = as_published(cleaned)
        #: Cells that read the same have the same id.
        self.ids: Indexes = self._raw_ids
        if is_repaired.any():
            distinct = self._texts.dictionary_encode()
            self._texts, self.ids = distinct.dictionary, distinct.indices.to_numpy()[self._raw_ids]
        self.kinds = kinds[self._raw_ids]
        self.is_filled: Mask = self.kinds != EMPTY
        self.is_text: Mask = self.kinds == TEXT
        self.is_number: Mask = self.kinds == NUMBER
        self.is_value: Mask = self.kinds >= NUMBER
        numbers = self._numbers
        is_year = (numbers >= YEARS[0]) & (numbers <= YEARS[1]) & (numbers == np.rint(numbers))
        self.is_year: Mask = is_year[self._raw_ids]
        #: For each row, how many cells hold something, and how many hold more than a dash or a star.
        self.fill: Indexes = self.is_filled.sum(axis=1)
        self.said: Indexes = (self.kinds > MARK).sum(axis=1)
        #: Each row's first column that says something, and its first column of words.
        self.lead: Indexes = (self.kinds > MARK).argmax(axis=1)
        self.label_column: Indexes = self.is_text.argmax(axis=1)

    def only(self, rows: Indexes) -> Self:
        """These rows, with no cell looked at again."""
        kept = copy(self)
        by_row = {
            name: part for name, part in vars(self).items() if isinstance(part, np.ndarray) and name != "_numbers"
        }
        vars(kept).update({name: part[rows] for name, part in by_row.items()}, height=len(rows))
        return kept

    def text(self, row: int, column: int | np.intp) -> str:
        return str(self._texts[int(self.ids[row, column])].as_py())

    def texts(self, row: int) -> list[str]:
        return list(self._texts.take(self.ids[row]).to_pylist())

    def take_texts(self, rows: Indexes, columns: Indexes) -> pa.Array:
        """The text of the cell at each row and its column."""
        return self._texts.take(self.ids[rows, columns])

    def label(self, row: int) -> str:
        """The row's first cell that says something."""
        return self.text(row, int(self.lead[row]))

    def labels(self, rows: Indexes) -> list[str]:
        """The first cell that says something in each of these rows."""
        return list(self._texts.take(self.ids[rows, self.lead[rows]]).to_pylist())

    def line(self, row: int) -> str:
        """The row's cells, joined by spaces."""
        return " ".join(filter(None, self.texts(row)))

    def numbers(self, row: int | Indexes) -> Floats:
        return np.asarray(self._numbers[self._raw_ids[row]])

    def numbers_at(self, rows: Indexes, columns: Indexes) -> Floats:
        """The number in the cell at each row and its column."""
        return np.asarray(self._numbers[self._raw_ids[rows, columns]])

    def amounts(self, rows: Indexes, columns: Indexes) -> Floats:
        """The numbers in these cells. A lone group such as 1.234 is read as its own column reads it."""
        amounts: Floats = self._numbers[self._raw_ids[:, columns][rows]]
        # The sheet as a whole has settled them already, and only a column that it read as thousandths can disagree.
        has_thousandths = (np.abs(amounts * 100 - np.rint(amounts * 100)) > 1e-3).any(axis=0)
        for index in np.flatnonzero(has_thousandths):
            cells = self._raw.take(self._raw_ids[rows, columns[index]])
            if matches(cells, _LONE_GROUP).any():
                amounts[:, index] = approximate(cells)
        return amounts

    def match(self, pattern: str, rows: Indexes, columns: Indexes | None = None) -> Mask:
        """Whether the cell at each row and its column matches. The columns are by default the rows' leads."""
        if not len(rows):
            return np.zeros(0, bool)
        ids = self.ids[rows, self.lead[rows] if columns is None else columns]
        is_wanted = np.zeros(len(self._texts), bool)
        is_wanted[ids] = True
        is_wanted[is_wanted] = matches(self._texts.filter(arrow_flags(is_wanted)), pattern)
        return np.asarray(is_wanted[ids])

    def read_as(self, rows: Indexes, model: int) -> Mask:
        """Which rows read the same as the model, in any letter case."""
        is_same = (self.kinds == self.kinds[model]).all(axis=1)[rows]
        for column in np.flatnonzero(self.is_filled[model]):
            if not is_same.any():
                break
            texts = pc.utf8_lower(self._texts.take(self.ids[np.append(model, rows[is_same]), column]))
            is_same[is_same] = flags(pc.equal(texts[1:], texts[0]))
        return np.asarray(is_same)

    def is_cut_sentence(self, rows: Indexes) -> Mask:
        """Whether a space starts each cell after the first, as when a line of prose is cut at its commas."""
        offsets, data = byte_view(self._raw)
        is_spaced = bytes_at(data, offsets[self._raw_ids[rows, 1:]]) == ord(" ")
        count = (is_spaced & self.is_filled[rows, 1:]).sum(axis=1)
        # An accountant's format also puts a space before each amount.
        is_prose = (self.is_number[rows] & ~self.is_year[rows]).sum(axis=1) * 2 < self.fill[rows]
        return np.asarray(self.is_text[rows, 0] & is_prose & (count > 0) & (count == self.fill[rows] - 1))

    def is_unsplit(self, rows: Indexes) -> Mask:
        """A whole record in one cell, as when a spreadsheet has wrapped its line in quotes."""
        if self.width < 3:
            return np.zeros(len(rows), bool)
        return np.array([_has_fields(label, self.width) for label in self.labels(rows)], bool)

    def follows_gap(self, rows: Indexes) -> Mask:
        """Which of these rows have a blank row right above."""
        return np.asarray((self.fill[np.maximum(rows - 1, 0)] == 0) & (rows > 0))

    def count_distinct(self, rows: Indexes, is_counted: Mask) -> Indexes:
        """How many different things the counted cells of each row say."""
        return np.asarray((np.diff(np.sort(np.where(is_counted, self.ids[rows], -1)), prepend=-1) > 0).sum(axis=1))

    def lengths(self, rows: Indexes, columns: Indexes) -> Indexes:
        return np.asarray(pc.utf8_length(self._texts.take(self.ids[rows, columns])))

    def indents(self, rows: Indexes) -> Indexes:
        """How far each row's label is set in: by whole columns, then by spaces and dashes."""
        columns = self.label_column[rows]
        cells = self._raw.take(self._raw_ids[rows, columns])
        spaces = pc.subtract(pc.utf8_length(cells), pc.utf8_length(pc.utf8_ltrim(cells, " \t\xa0-–•"))).to_numpy()
        return np.asarray((columns * COLUMN_INDENT + spaces) * self.is_text[rows, columns])


def _has_fields(text: str, count: int) -> bool:
    """Whether one delimiter would cut the text into so many fields. In prose, a space follows most commas."""
    for delimiter in ",;^|":
        cuts = text.count(delimiter)
        if cuts == count - 1 and text.count(f"{delimiter} ") * 2 < cuts:
            return True
    return False


def matches(texts: pa.Array, pattern: str) -> Mask:
    return flags(pc.match_substring_regex(texts, pattern, ignore_case=True))


def _classify(cleaned: pa.Array) -> tuple[NDArray[np.int8], Floats]:
    """Each cell's kind, and its near value if it is a number."""
    offsets, data = byte_view(cleaned)
    starts, ends = offsets[:-1], offsets[1:]
    initials, is_short = bytes_at(data, starts), ends - starts <= _LONGEST_VALUE
    kinds = np.full(len(cleaned), TEXT, np.int8)
    kinds[is_one_of(cleaned, _MARKS) | ((initials == _ERROR[0]) & (bytes_at(data, starts + 2) == _ERROR[2]))] = MARK
    kinds[starts == ends] = EMPTY
    is_open = is_short & (kinds == TEXT) & ~is_one_of(cleaned, _THOUSANDS)
    numbers = approximate_text(only(cleaned, is_open))
    kinds[~np.isnan(numbers)] = NUMBER
    # A date starts with a digit, or ends as `May 5, 2023` does.
    ends_in_year = (bytes_at(data, ends - 5) == ord(" ")) & _DATE_INITIALS.take(bytes_at(data, ends - 4))
    is_open &= (kinds == TEXT) & (ends - starts > 5) & (_DATE_INITIALS.take(initials) | ends_in_year)
    kinds[_dates(cleaned, is_open.nonzero()[0])] = DATE
    return kinds, numbers


def _dates(cleaned: pa.Array, candidates: Indexes) -> Indexes:
    if not len(candidates):
        return candidates
    shaped = split_shapes(cleaned.take(candidates), DATE_LIKE)
    is_date = np.array([form.is_date and not form.could_be_code for form in map(read_form, shaped.shapes)])
    return np.asarray(candidates[is_date[shaped.codes]])
