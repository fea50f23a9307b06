"""Tables side by side: another starts at labels that follow an empty column, or that start the header again."""

from itertools import pairwise

import numpy as np

from canovix_assets.layout.grid.arrays import Indexes
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.grid.window import Window
from canovix_assets.layout.header.search import Header
from canovix_assets.layout.refusals.wording import quoted, several_blocks

SAMPLE_ROWS = 2000


def refuse_side_by_side(window: Window, header: Header, names: list[str], records: Indexes) -> None:
    records = records[:SAMPLE_ROWS]
    used = np.flatnonzero(window.cells.is_filled[records].any(axis=0) | np.array(names).astype(bool))
    starts = [0]
    for index in range(2, len(used) - 1):
        if used[index] > used[index - 1] + 1 or names[used[index]] == names[used[starts[-1]]]:
            left = used[starts[-1] : index]
            if _are_two_tables(window.contrast, names, records, left, used[index : index + len(left)]):
                starts.append(index)
    if len(starts) == 1:
        return
    numbers = (used + window.left + 1).tolist()
    formats = [
        window.keys(header_row=header.key, first_column=numbers[start], last_column=numbers[stop - 1])
        for start, stop in pairwise([*starts, len(used)])
    ]
    where = f"column {numbers[starts[1]]} starts another: {quoted(names[used[starts[1]]])}"
    raise several_blocks(window, f"it holds {len(starts)} tables side by side ({where})", formats)


def _are_two_tables(contrast: Contrast, names: list[str], records: Indexes, left: Indexes, right: Indexes) -> bool:
    cells, parts = contrast.cells, (left, right)
    has_labels = len(left) > 1 and not any(contrast.holds_values[part[:2]].all() for part in parts)
    if not has_labels or (cells.ids[records, left[0]] == cells.ids[records, right[0]]).all():
        return False
    if names[left[0]] and [names[column] for column in left] == [names[column] for column in right]:
        return True
    is_apart = right[0] > left[-1] + 1 and all(names[column] for column in right[:2])
    ends = {np.flatnonzero(cells.is_filled[np.ix_(records, part)].any(axis=1)).max(initial=0) for part in parts}
    has_values = all(contrast.holds_values[part[1:]].any() for part in parts)
    return bool(is_apart and cells.is_filled[records[0], right[:2]].all() and (has_values or len(ends) > 1))
