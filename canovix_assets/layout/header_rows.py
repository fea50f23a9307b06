"""What ties one row to a header: the rows above and below it, merged ranges, column codes, a config.

    Situația fermelor            a title: the rows below name every column without it
    Comuna | Ferme |             heads values, since `Mici` and `Mari` alone would leave a column unnamed
           | Mici  | Mari        divides a heading
    A      | 1     | 2           counts the columns off
    Bistra | 41    | 12

Such rows are few, so each is looked at in turn.
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Indexes, Mask
from canovix_assets.layout.neighbours import Neighbours
from canovix_assets.layout.weights import HEADER_REACH
from canovix_assets.normalize.names import find_header, is_known_name
from canovix_assets.normalize.printed_units import unit_of_line
from canovix_assets.reading.grid import Merge

_CODE = re.compile(
    r"\(?(?:(?P<prefix>c|col\.? ?|coloana )?(?P<number>\d{1,3})(?:\.0)?(?: ?[=(].*)?|(?P<letter>[a-z])\d?)[.)]?",
    re.IGNORECASE,
)
#: So many numbers in order are no record, even in a table of nothing but numbers.
_SURE_CODES = 5


def count_declared(headers: Sequence[str], expected: Sequence[str]) -> int:
    """How many of these headers a config declares."""
    return len({find_header(name, headers) for name in expected} - {None})


class HeaderCandidate:
    """An odd row that could be part of a header, with the other such rows between the same two records."""

    def __init__(self, near: Neighbours, index: int, is_heading: Mask, merges: Sequence[Merge]) -> None:
        self.near, self.cells, self.merges = near, near.cells, merges
        self.row = int(near.odd[index])
        #: For each column, whether the row has a word or a period there, over the values of the records below.
        self.is_heading = is_heading
        self.is_used: Mask = near.below.is_used[index]
        self.holds_values: Mask = near.below.holds_values[index]
        self.first_record = int(near.below.nearest[index])
        self.first_column = int(self.is_used.argmax())
        self.is_filled: Mask = self.cells.is_filled[self.row]
        self.is_lone = not near.is_wide[self.row]
        self.is_set_in = bool(self.is_filled.argmax() > self.first_column)
        self.above: list[int] = []
        self.below: list[int] = []

    @property
    def could_name_columns(self) -> bool:
        """Whether it is more than one cell in the first column, which is how titles and section labels stand."""
        return not self.is_lone or self.is_set_in

    def place_features(self) -> list[str]:
        """What speaks for or against this row being in a header at all."""
        found = []
        is_adjacent = self.below[:1] == [self.row + 1]
        is_superfluous = bool(self.below) and self.holds_values.any() and self._names_all(self.below)
        if is_superfluous and not self.is_lone and self._names_a_column_alone():
            is_superfluous = False
        if self._states_the_unit():
            return ["states_the_unit"]
        if is_superfluous:
            found.append("is_superfluous")
        elif self.above and self._is_keyed_as_records():
            found.append("is_keyed")
        elif self.is_heading.any() and (is_adjacent or not self.below or self.above or not self.is_lone):
            found.append("heads_values")
        if any(merge.top <= self.row < merge.bottom for merge in self.merges) and self._is_merged(self.below[:1]):
            found.append("is_merged_down")
        elif is_superfluous and (self.is_filled & ~self.is_used & ~self.cells.is_filled[self.below].any(axis=0)).any():
            found.append("stands_on_header" if is_adjacent and self.is_set_in and not self.is_lone else "sticks_out")
        elif is_adjacent and is_superfluous and self._spans_columns():
            found.append("stands_on_header")
        return found

    def tie_to_row_above(self, has_values: bool) -> str | None:
        """The name of the first feature that makes this row one more of the header above it."""
        if not self.above:
            return None
        if self._is_merged(self.above[-1:]) and (not has_values or self._has_no_label()):
            return "is_merged_up"
        if self.is_lone and not self.is_heading.any():
            is_unnamed = not self.cells.is_filled[self.above, self.cells.lead[self.row]].any()
            is_set_apart = not self.cells.said[self.row + 1 : self.row + 2].any()
            return "names_the_labels" if is_unnamed and is_set_apart and self.holds_values.any() else None
        if self._divides_a_heading(has_values):
            return "divides_a_heading"
        if not has_values and self._translates_header():
            return "translates_header"
        if has_values or not self.is_heading.any():
            return None
        if not self._names_all(self.above) or self._unnamed(self.above)[self.first_column + 1 :].any():
            return "completes_header"
        if self._unnamed(self.above)[self.first_column] and self.is_filled.sum() * 2 <= self.is_used.sum():
            return "completes_header"
        if self._has_no_label():
            return "has_no_label"
        return "is_second_line" if self._is_second_line() else None

    def _states_the_unit(self) -> bool:
        """Whether the row, above the header, holds a unit and at most the end of a title."""
        texts = [text for text in self.cells.texts(self.row) if text]
        has_title = len(texts) == 2 and not self.is_set_in and self.is_used.sum() > 3
        if not self.below or not (len(texts) == 1 or has_title) or not unit_of_line(texts[-1]):
            return False
        return not self.above or (self._names_all(self.below) and not self._unnamed(self.below).any())

    def _is_merged(self, others: list[int]) -> bool:
        top, bottom = min([self.row, *others]), max([self.row, *others])
        return bool(others) and any(merge.top <= top and merge.bottom >= bottom for merge in self.merges)

    def _unnamed(self, rows: list[int]) -> Mask:
        return np.asarray(self.is_used & ~self.cells.is_filled[rows].any(axis=0))

    def _names_all(self, rows: list[int]) -> bool:
        """Whether these rows give every column of values a name of its own. The first column needs none."""
        columns = np.flatnonzero(self.holds_values)
        names = {tuple(name) for name in self.cells.ids[rows][:, columns].T.tolist()}
        return len(names) == len(columns) and not self._unnamed(rows)[columns[columns > self.first_column]].any()

    def _names_a_column_alone(self) -> bool:
        return bool((self.is_filled & self._unnamed(self.below)).any())

    def _spans_columns(self) -> bool:
        """Whether its cells are laid out as headings are, over the columns, and not as a letterhead's."""
        spans = [merge for merge in self.merges if merge.top == self.row and merge.left > self.first_column]
        if self.is_lone:
            return False
        return bool(spans) or self.is_set_in or self.is_filled.sum() >= self.is_used.sum() * 0.75

    def _has_no_label(self) -> bool:
        return not self.is_filled[self.first_column]

    def _divides_a_heading(self, has_values: bool) -> bool:
        """Whether the row names the columns left blank above it, and is blank under the headings that stand alone."""
        cells = self.cells
        if has_values and self.holds_values[cells.lead[self.above[0]]]:
            return False
        is_named = cells.is_filled[self.above].any(axis=0)
        gaps = self._unnamed(self.above) & (np.cumsum(is_named) > 0)
        stands_alone = self.is_used & is_named & ~np.append(gaps[1:], False)
        if not gaps.any() or not stands_alone.any():
            return False
        return bool(self.is_filled[gaps].all() and not self.is_filled[stands_alone].any())

    def _translates_header(self) -> bool:
        """Whether the row names the same columns as the one above in another language, and the next row does not."""
        cells, row = self.cells, self.row
        if self.above[-1] != row - 1 or row + 1 == cells.height or (cells.is_text[row - 1] != self.is_filled).any():
            return False
        above, own, below = (words.foreign_share(cells.texts(each)) for each in (row - 1, row, row + 1))
        return own > 0.6 and max(above, below) < own - 0.3

    def _is_second_line(self) -> bool:
        """Whether, under a complete header, the row gives units or a different word over every column of values."""
        texts = self.cells.texts(self.row)
        columns = np.flatnonzero(self.is_heading & self.cells.is_text[self.row]).tolist()
        headings = [texts[column] for column in columns if not words.MARKED_AMOUNT.search(texts[column])]
        if headings and all(map(words.UNIT_CELL.search, headings)):
            return True
        if len(headings) < self.holds_values.sum() * 0.9:
            return False
        if len(set(headings)) > 1:
            return not self._is_keyed_as_records()
        # One column of values shows little, unless it is the records' own key and the row's words are names.
        return self.first_column in columns and any(map(is_known_name, texts))

    def _is_keyed_as_records(self) -> bool:
        """Whether the first cell is one more short key, as `AB` is above `AR` and `AG`."""
        own, below = (self.cells.text(row, self.first_column) for row in (self.row, self.first_record))
        return own.isalpha() and below.isalpha() and len(own) == len(below) <= 3 and own.upper() != "UM"

    def numbers_are_names(self) -> bool:
        """Whether a first row of numbers names its columns: rising sizes, or rates over amounts."""
        cells, is_number = self.cells, self.cells.is_number[self.row]
        steps = np.diff(cells.numbers(self.row)[is_number])
        if len(steps) > 1 and (steps > 0).all() and self._has_known_label():
            return True
        if self.first_record < 0 or not is_number.any():
            return False
        if self.is_set_in and cells.is_text[self.first_record, self.first_column] and len(steps) > 1:
            return bool(steps[0] > 0 and (steps == steps[0]).all())
        own, below = cells.texts(self.row), cells.texts(self.first_record)
        columns = np.flatnonzero(is_number).tolist()
        return all(own[column].endswith("%") and not below[column].endswith("%") for column in columns)

    def numbers_divide_a_heading(self) -> bool:
        """Whether `1 2 3 4` under `Clasa` alone are the names of those columns, and no codes for all of them."""
        return bool(self.above) and self._has_no_label() and self._divides_a_heading(has_values=True)

    def has_words_and_numbers(self) -> bool:
        """Whether a first row of numbers also has a heading, so that it could be the header or a record."""
        return self._has_known_label() or bool((self.is_heading & self.cells.is_text[self.row]).any())

    def _has_known_label(self) -> bool:
        cells, column = self.cells, self.cells.lead[self.row]
        recurs = (cells.ids[self.row + 1 :, column] == cells.ids[self.row, column]).any()
        label = cells.label(self.row)
        return not recurs and words.is_header_word(label) and not words.starts_as_total(label)


def counts_off(near: Neighbours, index: int) -> bool:
    """Whether an odd row counts the columns off, as `A B 1 2 3=1+2` and `C0 C1 C2` do, and the next row does not."""
    row = int(near.odd[index])
    is_last = row + 1 == near.cells.height
    return _reads_as_codes(near, index, row) and (is_last or not _reads_as_codes(near, index, row + 1))


def _reads_as_codes(near: Neighbours, index: int, row: int) -> bool:
    cells = near.cells
    if cells.fill[row] < max(2, near.below.fill[index] / 2) or not _CODE.fullmatch(cells.label(row)):
        return False
    found = [_CODE.fullmatch(text) for text in cells.texts(row) if text]
    codes = [code for code in found if code]
    if len(codes) < len(found) * 0.9:
        return False
    numbers = [int(code["number"]) for code in codes if code["number"]]
    if len(numbers) < 2:
        letters = "".join(code["letter"] or "" for code in codes)
        is_alphabet = ascii_uppercase.startswith(letters.upper() if len(letters) > 1 else letters)
        return numbers in ([], [1]) and is_alphabet and _stands_over_names(near, row)
    # Columns that were moved about keep their codes.
    if not any(order[0] <= 2 and (np.diff(order) == 1).mean() >= 0.75 for order in (numbers, sorted(numbers))):
        # So do those that are left when others are deleted.
        has_gaps = numbers[0] <= 2 and min(np.diff(numbers)) == 1 and numbers[-1] <= 2 * len(numbers)
        return has_gaps and len(numbers) > 2 and _stands_over_names(near, row)
    return len(numbers) >= _SURE_CODES or all(code["prefix"] for code in codes) or _stands_over_names(near, row)


def _stands_over_names(near: Neighbours, row: int) -> bool:
    """Whether the row has a letter or a number where the rows below have words."""
    cells = near.cells
    below = near.wide[np.searchsorted(near.wide, row, "right") :][:5]
    holds_words = cells.is_text[below].sum(axis=0) > cells.is_value[below].sum(axis=0)
    for column in np.flatnonzero(holds_words & cells.is_filled[row])[:3]:
        lengths = [len(cells.text(other, column)) for other in below if cells.is_text[other, column]]
        if cells.is_number[row, column] or np.median(lengths) > 2:
            return True
    return False


def declared_rows(near: Neighbours, expected: Sequence[str]) -> tuple[list[int], list[int]]:
    """The row that holds most of the headers which a config declares, and the rows beside it that would spoil it."""
    cells, best, most = near.cells, None, min(len(expected), 2) - 1
    for row in near.wide[: HEADER_REACH * 2].tolist():
        count = count_declared(cells.texts(row), expected)
        if count > most and cells.fill[row] > near.usual_fill / 4:
            best, most = row, count
        if count >= min(len(expected), near.usual_fill / 2 + 0.5) or (best is not None and near.has_value[row]):
            break
    if best is None:
        return [], []
    position = int(np.searchsorted(near.wide, best))
    beside: Indexes = near.wide[max(position - 1, 0) : position + 2]
    spoiling = []
    for row in beside[(beside != best) & ~near.has_value[beside]].tolist():
        # Below the header, only a labelled row can be a faulty record.
        if row < best or cells.is_text[row, cells.lead[best]]:
            columns = zip(*map(cells.texts, sorted((row, best))), strict=True)
            if count_declared([" ".join(filter(None, column)) for column in columns], expected) < most:
                spoiling.append(row)
    return [best], spoiling
