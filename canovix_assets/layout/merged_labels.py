"""A label merged down several rows belongs to each of them. A merged amount counts once."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from canovix_assets.layout.contrast import Contrast
from canovix_assets.layout.sums import Mask
from canovix_assets.layout.window import Window
from canovix_assets.normalize.names import names_a_code
from canovix_assets.reading.grid import Merge, Sheet


def label_columns(contrast: Contrast, headers: list[str]) -> Mask:
    """The columns that hold no amounts: words, dates, years, codes, and a count of the rows."""
    cells = contrast.cells
    is_label = ~contrast.holds_values | contrast.holds_years | contrast.holds_dates
    is_label |= np.array([names_a_code(header) for header in headers])
    first = int(cells.is_filled[contrast.is_record].any(axis=0).argmax())
    rows = np.flatnonzero(contrast.is_record & cells.is_number[:, first])[:12]
    steps = np.diff([cells.numbers(row)[first] for row in rows])
    is_label[first] |= len(steps) > 0 and (steps == 1).mean() > 0.5
    return is_label


def with_labels_copied(window: Window, first_row: int, is_label: Mask) -> Sheet:
    sheet = window.sheet
    by_column: defaultdict[int, list[Merge]] = defaultdict(list)
    for merge in sheet.merges:
        column = merge.left - window.left
        if first_row <= merge.top < merge.bottom and 0 <= column < len(is_label) and is_label[column]:
            by_column[merge.left].append(merge)
    if not by_column:
        return sheet
    # One record stretched over two rows leaves the second empty, and it stays so.
    has_cells = np.any([pc.binary_length(column).to_numpy() > 0 for column in sheet.columns], axis=0)
    columns, own = list(sheet.columns), np.arange(sheet.height)
    for column, merges in by_column.items():
        source = own.copy()
        for merge in merges:
            source[merge.top : merge.bottom + 1] = merge.top
        columns[column] = columns[column].take(np.where(has_cells, source, own))
    return replace(sheet, columns=columns)
