"""Titles and labels that are copied across their row, as some exports write a merged range."""

import numpy as np

from canovix_assets.layout.cells import Mask, SheetCells


def copies_of_a_line(cells: SheetCells) -> Mask:
    """The cells that only repeat the first of their row, where that row can be neither a record nor a header."""
    is_copy = np.zeros(cells.ids.shape, bool)
    rows = np.flatnonzero((cells.fill > 1) & cells.is_text[:, 0] & (cells.ids[:, 0] == cells.ids[:, 1 % cells.width]))
    rows = rows[(cells.ids[rows] == cells.ids[rows, :1]).sum(axis=1) == cells.fill[rows]]
    if not len(rows):
        return is_copy
    holds_values = cells.is_value.sum(axis=0) > cells.is_text.sum(axis=0) - cells.is_text[rows].sum(axis=0)
    # `Arad | Arad | Arad` may be a county, its seat and a town, unless it stands where the records have values.
    is_sentence = cells.match(r"(?:\S+ ){3}", rows) & (cells.fill[rows] > 2)
    is_line = is_sentence | (cells.is_filled[rows] & holds_values).any(axis=1)
    # Right over values, a first row is the header.
    is_line &= (rows > 0) | ~cells.is_value[1:2].any() | cells.is_year[1:2].any()
    is_copy[rows[is_line], 1:] = True
    return is_copy
