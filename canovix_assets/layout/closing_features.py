"""The features of the last rows of a sheet, which may hold numbers and still be no records."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import DATE, Mask
from canovix_assets.layout.features import OddRows
from canovix_assets.layout.lookalikes import is_record_that_reads_as_closing
from canovix_assets.layout.neighbours import CLOSING_ROWS

#: Signatures stand at most this many abreast.
_CLOSING_CELLS = 4


def add_closing_features(odd: OddRows) -> None:
    """Add the features of the rows that close a table. Their numbers then no longer count as a record's values."""
    _add_closing_numbers(odd)
    _add_closing_lines(odd)
    _add_numbered_notes(odd)
    _add_afterword(odd)
    _add_stray_dates(odd)
    _add_legend(odd)


def _add_closing_numbers(odd: OddRows) -> None:
    """The last rows that have numbers and are no records: a count of the rows, or sums left below the total."""
    near, cells, last = odd.near, odd.cells, len(odd.rows) - 1
    if cells.said[odd.rows[last]] == 2 and words.ROW_COUNT.search(odd.labels[last]):
        is_record = near.has_value if len(near.valued) > 1 else near.is_wide
        above = int(is_record[: odd.rows[last]].sum())
        counts = {above} if len(near.valued) > 1 else {above, above - 1}
        odd.features["counts_the_rows"][last] = not counts.isdisjoint(cells.numbers(odd.rows[last]).tolist())
    is_labelled = cells.is_text[near.filled].sum(axis=1) > 0
    if not is_labelled[-1] and is_labelled.any():
        total = near.filled[is_labelled][-1]
        is_only_total = is_labelled[near.filled <= total].all() and near.has_value[total]
        if is_only_total and words.starts_as_total(cells.label(total)) and len(near.valued[near.valued < total]):
            odd.features["is_scratch"] = odd.rows > total
    odd.has_values &= ~odd.features["counts_the_rows"] & ~odd.features["is_scratch"]


def _add_numbered_notes(odd: OddRows) -> None:
    """Last rows such as `1 | Date provizorii`, numbered from 1, under a wider table."""
    cells, rows = odd.cells, odd.rows
    is_pair = (odd.fill == 2) & cells.is_number[rows, cells.lead[rows]] & cells.is_text[rows].any(axis=1)
    is_pair &= ~odd.features["is_closing_line"]
    is_closing = np.logical_and.accumulate((is_pair | odd.is_lone | odd.features["is_closing_line"])[::-1])[::-1]
    # With no blank row above, the number must stand where records have words, and the words where they have values.
    holds_values = odd.near.above.holds_values
    is_crosswise = (cells.is_text[rows] & holds_values).any(axis=1) & ~(cells.is_number[rows] & holds_values).any(
        axis=1
    )
    is_apart = odd.follows_gap | is_crosswise
    for first in np.flatnonzero(is_pair & is_closing & is_apart & (odd.near.above.fill > 2))[:1]:
        is_note = is_pair & (rows >= rows[first])
        numbers = cells.numbers(rows[is_note])[:, cells.lead[rows[first]]]
        if numbers.tolist() == list(range(1, len(numbers) + 1)):
            odd.features["is_numbered_note"] = is_note
            odd.has_values &= ~is_note


def _add_closing_lines(odd: OddRows) -> None:
    """The last rows, from a blank row on, that say who signed the table, when, and whom to ring.

    Their words alone tell them, since under a narrow table they fill as many cells as a record and may hold a number.
    """
    near, cells = odd.near, odd.cells
    first = None
    for row in near.filled[::-1][:CLOSING_ROWS].tolist():
        is_closing = bool(words.CLOSING_LINE.search(cells.line(row))) and cells.is_number[row].sum() < 2
        if is_closing and near.has_value[row]:
            is_closing = not is_record_that_reads_as_closing(odd, row)
        is_record = near.has_value[row] and not is_closing and not words.VOTES.search(cells.label(row))
        if cells.fill[row] > _CLOSING_CELLS or is_record:
            break
        if is_closing and row > near.wide[0] + 1 and not cells.fill[row - 1]:
            first = row
    if first is None:
        return
    # Over a list of words, `Aprobat,` is part of the letterhead.
    if (near.wide < first).sum() > (near.wide >= first).sum() or (near.valued < first).sum() > 2:
        odd.features["is_closing_line"] = odd.rows >= first
        odd.has_values &= odd.rows < first


def _add_afterword(odd: OddRows) -> None:
    """The last few rows, thin and with no number, that a total and a blank row part from a numbered list.

    2 | Beta       | Cluj | 733
      | Total      |      | 1143

      | Disponibil |      | 2945
    """
    near, cells = odd.near, odd.cells
    if len(near.valued) < 3:
        return
    column = cells.lead[near.valued].min()
    numbered = near.valued[cells.is_number[near.valued, column]]
    after = near.filled[near.filled > numbered.max(initial=-1)]
    is_apart = cells.follows_gap(after)
    if len(numbered) < 2 or not is_apart.any() or np.diff(cells.numbers(numbered[-2:])[:, column]) != 1:
        return
    closing, rest = np.split(after, [is_apart.argmax()])
    if len(rest) > CLOSING_ROWS or cells.fill[rest].max() >= cells.fill[numbered[-2:]].min():
        return
    # A header opens another table, and a later total shows that the rows above it count too.
    is_afterword = odd.rows >= rest[0]
    goes_on = (odd.features["heads_values"] & ~odd.is_lone)[is_afterword].any()
    goes_on |= any(map(words.starts_as_total, cells.labels(rest)))
    if any(map(words.starts_as_total, cells.labels(closing))) and not goes_on:
        odd.features["is_afterword"] = is_afterword
        odd.has_values &= ~is_afterword


def _add_stray_dates(odd: OddRows) -> None:
    """A date under the table, set apart and in no column of dates."""
    near, cells, rows = odd.near, odd.cells, odd.rows
    is_last = _last_run(odd, odd.is_thin | ~near.has_value[rows])
    is_set_apart = np.logical_or.accumulate(is_last & odd.follows_gap) & (near.above.fill > 2)
    is_date = cells.kinds[rows] == DATE
    has_only_a_date = (is_date.sum(axis=1) == 1) & ~cells.is_number[rows].any(axis=1)
    for index in np.flatnonzero(is_set_apart & odd.is_thin & has_only_a_date)[-CLOSING_ROWS:]:
        above = cells.kinds[near.valued[near.valued < rows[index]], is_date[index].argmax()]
        odd.features["is_stray_date"][index] = odd.is_lone[index] or not (above == DATE).any()
    odd.has_values &= ~odd.features["is_stray_date"]


def _add_legend(odd: OddRows) -> None:
    """The last rows, from a blank row on, that spell out the codes of a wider table: `CJ | consiliu județean`."""
    near, cells, rows = odd.near, odd.cells, odd.rows
    is_pair = (cells.said[rows] <= 2) & ~near.has_value[rows]
    is_last = _last_run(odd, is_pair)
    for first in np.flatnonzero(is_last & odd.follows_gap & (near.above.fill > 2))[:1].tolist():
        keys = [odd.labels[index] for index in range(first, len(rows)) if not odd.is_lone[index]]
        are_codes = len(keys) > 1 and all(map(words.ABBREVIATION.search, keys)) and near.above.fill[first] > 3
        if words.LEGEND.search(odd.labels[first]) or (are_codes and near.has_value[near.above.nearest[first]]):
            odd.features["is_legend"] = rows >= rows[first]


def _last_run(odd: OddRows, fits: Mask) -> Mask:
    """The rows from which every row fits, down to the end of the sheet."""
    is_over_odd_row = np.append(np.diff(np.searchsorted(odd.near.filled, odd.rows)) == 1, True)
    return np.asarray(np.logical_and.accumulate((fits & is_over_odd_row)[::-1])[::-1])
