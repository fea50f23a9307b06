"""Telling, for many small tables at once, which are plainly flat lists.

The search for notes, sections and totals costs milliseconds for each table, however short. Tables under one header are
therefore stacked and screened together. The screen decides nothing: a table with any odd sign is searched as usual.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from canovix_assets.layout.cells import Floats, Indexes, Mask, SheetCells
from canovix_assets.layout.located import Located
from canovix_assets.layout.totals import weights, words
from canovix_assets.layout.totals.screening import chain_bits

#: A table of a few groups has a subtotal that is at least this share of its column. With more, they form a chain.
_LARGE_SHARE = 0.08
#: A label that is printed once for its group leaves more than this share of its column empty.
_SPARSE_SHARE = 0.3


def are_plain_lists(columns: Sequence[pa.Array], starts: Indexes, model: Located) -> Mask:
    """For each table, whether every row below its header is a record or blank, and no record can be a total.

    `columns` hold the tables one under another, each from its row in `starts`, and each with the `model`'s header.
    """
    cells = SheetCells(columns)
    owners = np.repeat(np.arange(len(starts)), np.diff(starts, append=cells.height))
    in_body = np.arange(cells.height) - starts[owners] >= model.first_row - 1
    rows = np.flatnonzero(in_body & (cells.fill > 0))
    owners = owners[rows]
    counts = np.bincount(owners, minlength=len(starts))
    if not len(rows):
        return counts > 0

    def tables_with(is_odd: Mask) -> Mask:
        return np.bincount(owners[is_odd], minlength=len(starts)) > 0

    is_first = np.diff(owners, prepend=-1) > 0
    # The search weighs each row of a short table, and finds there what no chain of sums would show.
    is_odd = counts <= weights.FEW_ROWS
    is_odd |= tables_with(~_look_like_records(cells, rows, model) | _could_be_column_codes(cells, rows, is_first))
    labels = [column for column in range(cells.width) if column not in model.amounts]
    for column in labels:
        is_odd |= tables_with(cells.match(words.CLUE, rows, np.full(len(rows), column)))
    for column in labels[:2]:
        is_odd |= np.bincount(owners, ~cells.is_filled[rows, column], len(starts)) > _SPARSE_SHARE * counts
    if model.amounts:
        numbers = cells.amounts(rows, np.array(model.amounts))
        is_odd |= tables_with(_are_large(np.nan_to_num(numbers), owners))
        is_odd |= tables_with(chain_bits(numbers) >= np.log2(counts[owners]) + weights.SUSPICION)
    return ~is_odd


def _look_like_records(cells: SheetCells, rows: Indexes, model: Located) -> Mask:
    """Rows that are mostly filled, and hold values where the model does, not words or the years of a header."""
    columns = list(model.values)
    values, years, texts = (kind[:, columns].sum(axis=1) for kind in (cells.is_value, cells.is_year, cells.is_text))
    # One year alone is a record's, if the row's other columns of values hold no words.
    has_values = (values > years) | ((years == 1) & (texts == 0) & (len(columns) > 2))
    return np.asarray(has_values & (texts <= values) & (cells.fill * 2 > cells.width))[rows]


def _could_be_column_codes(cells: SheetCells, rows: Indexes, is_first: Mask) -> Mask:
    """The first rows that hold no number above the table's width, as `A B 1 2` does."""
    could_be = np.zeros(len(rows), bool)
    could_be[is_first] = ~(np.abs(np.nan_to_num(cells.numbers(rows[is_first]))) > 2 * cells.width).any(axis=1)
    return could_be


def _are_large(numbers: Floats, owners: Indexes) -> Mask:
    """The rows that are a large share of their table in any column of amounts."""
    sizes = np.abs(numbers)
    sums = np.column_stack([np.bincount(owners, column) for column in sizes.T])
    return np.asarray((sizes > _LARGE_SHARE * sums[owners]).any(axis=1))
