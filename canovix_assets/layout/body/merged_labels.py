"""A label merged down several rows belongs to each of them. A merged amount counts once."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from canovix_assets.layout.grid.arrays import Mask
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.search import Header
from canovix_assets.normalize.buffers import flags
from canovix_assets.reading.grid import Merge, Sheet


def with_labels_copied(window: Window, header: Header, first_row: int, is_label: Mask) -> Sheet:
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
        # The header, when a new page repeats it, must still read as it did.
        is_heading = flags(pc.is_in(columns[column], columns[column].take(np.array(header.rows, np.intp))))
        for merge in merges:
            if merge.top < sheet.height and not is_heading[merge.top]:
                source[merge.top : merge.bottom + 1] = merge.top
        columns[column] = columns[column].take(np.where(has_cells, source, own))
    return replace(sheet, columns=columns)
