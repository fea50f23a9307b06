"""Telling the years and dates that name columns from those of records, and from amounts that lie near 2000."""

import re

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import DATE, Floats, Indexes, Mask, SheetCells
from canovix_assets.layout.weights import HEADER_REACH
from canovix_assets.normalize.printed_units import unit_of_line

#: Past this year only forecasts have columns, and they go by fives.
_LAST_SINGLE_YEAR = 2040
#: A title may name a year so far from that of its table.
_NEAR_YEARS = 10


def find_periods(cells: SheetCells, wide: Indexes) -> Mask:
    """The years and dates that name columns: their row holds no other value, and their columns hold others.

    `wide` are the rows of more than one cell.
    """
    is_date = cells.kinds == DATE
    is_dated = cells.is_year | is_date
    dated, values = is_dated.sum(axis=1), cells.is_value.sum(axis=1)
    is_period = np.zeros(is_dated.shape, bool)
    # Among several years, one may have a footnote's number run into it, as in 20161.
    rows = np.flatnonzero((dated > 0) & ((dated == values) | ((dated > 2) & (dated * 2 > values))))
    if not len(rows):
        return is_period
    is_first_wide = ~np.isin(np.arange(cells.height) - 1, wide)
    in_column = cells.is_value.sum(axis=0)
    holds_years, holds_dates = cells.is_year.sum(axis=0) > in_column * 0.6, is_date.sum(axis=0) > in_column * 0.5
    is_out_of_place = (cells.is_year[rows] & ~holds_years) | (is_date[rows] & ~holds_dates)
    # Over amounts that all lie near 2000, only its place tells a header.
    opens_a_table = ((dated[rows] > 2) & is_first_wide[rows]) | ((dated[rows] > 1) & (len(wide) == 1))
    counts_years = (np.diff(cells.numbers(rows), axis=1) == 1).sum(axis=1) == dated[rows] - 1
    rows = rows[is_out_of_place.any(axis=1) | (opens_a_table & counts_years)]
    first_valued = _first_with_values(cells, wide[values[wide] > 0])
    for row in rows.tolist():
        if _reads_as_periods(cells, wide, row, bool(is_first_wide[row]), has_values_above=first_valued < row):
            is_period[row] = cells.is_value[row]
    return is_period


def _first_with_values(cells: SheetCells, valued: Indexes) -> int:
    """The first of these rows that is no line of a letterhead, as `Cod fiscal | 4562346` is."""
    for row in valued[:HEADER_REACH].tolist():
        if cells.fill[row] > 2 or not words.LETTERHEAD_KEY.search(cells.label(row)):
            return int(row)
    return int(valued[0]) if len(valued) else cells.height


def _reads_as_periods(cells: SheetCells, wide: Indexes, row: int, opens_a_table: bool, has_values_above: bool) -> bool:
    """Whether a row's years are those of a header. `opens_a_table` says that no wide row stands right above."""
    is_year, has_label = cells.is_year[row], cells.is_text[row, cells.lead[row]]
    steps = np.abs(np.diff(cells.numbers(row)[is_year]))
    is_regular = len(steps) > 0 and bool(np.isin(steps, (1, 5, 10)).mean() > 0.7)
    if (cells.is_value[row] & ~is_year & (cells.kinds[row] != DATE)).any():
        return is_regular and len(steps) > 1
    if has_values_above and cells.is_value[row - 1].any() and row - wide[0] > 3:
        is_regular &= len(set(steps.tolist())) == 1
    # Two amounts may be five or ten apart by chance.
    is_surely_regular = is_regular and (len(steps) > 1 or steps[0] == 1)
    if has_label and is_year.any() and not is_surely_regular and _is_record(cells, row):
        return False
    if is_regular or (not is_year.any() and cells.is_value[row].sum() > 1):
        return True
    if len(steps) and np.median(steps) > 25:
        return False
    # Any other years could be a record's, unless the row stands or reads as only a header does.
    if has_values_above:
        is_unlabelled = not has_label and row - wide[0] < HEADER_REACH
        is_wider = (is_year & ~cells.is_filled[:row].any(axis=0)).any()
        opens_a_table &= len(steps) > 1 or (len(steps) == 1 and bool(is_wider))
    else:
        holds_words = cells.is_text[row + 1 :].sum(axis=0) > cells.is_value[row + 1 :].sum(axis=0)
        is_unlabelled = not has_label or not (cells.is_text[row] & holds_words).any()
    return bool(is_unlabelled or opens_a_table or words.is_header_word(cells.label(row)))


def _is_record(cells: SheetCells, row: int) -> bool:
    """Whether a labelled row's years are amounts, since the rows above have named their columns already."""
    columns, label = np.flatnonzero(cells.is_year[row]), cells.label(row)
    is_above = cells.is_filled[:row, columns]
    if not is_above.any(axis=0).all():
        return False
    above = int(np.flatnonzero(is_above.any(axis=1))[-1])
    # A unit over the header names no column.
    if unit_of_line(cells.line(above)) and not cells.is_filled[:above, columns].any():
        return False
    if words.starts_as_total(label):
        return True
    if words.is_header_word(label):
        return False
    years = cells.numbers(row)[columns]
    if ((years > _LAST_SINGLE_YEAR) & (years % 5 > 0)).any():
        return True
    if (cells.is_value[above] & ~cells.is_year[above])[columns].any():
        return False
    return _names_another_year(cells, above, columns, years) or _is_whole_header(cells, above, row)


def _names_another_year(cells: SheetCells, row: int, columns: Indexes, years: Floats) -> bool:
    """Whether a heading over these columns has a year of its own, and is no title that gives the period of `years`."""
    named = [int(year) for column in columns for year in re.findall(r"\b(?:19|20)\d\d\b", cells.text(row, column))]
    is_far = bool(named) and bool(((years < min(named) - _NEAR_YEARS) | (years > max(named) + _NEAR_YEARS)).all())
    return is_far and not words.LETTERHEAD_KEY.search(cells.label(row))


def _is_whole_header(cells: SheetCells, above: int, row: int) -> bool:
    """Whether the row above has a name of its own for each of the row's cells, and the glossary knows half of them."""
    is_filled = cells.is_filled[row]
    is_named = cells.is_text[above, is_filled].all() and len(set(cells.ids[above, is_filled])) == is_filled.sum()
    return bool(is_named and words.header_word_share(cells.texts(above)) >= 0.5)
