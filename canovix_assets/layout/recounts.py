"""Blocks that count the same things twice: two runs of rows that both add up to one total."""

from itertools import pairwise

import numpy as np

from canovix_assets.layout.header import Header
from canovix_assets.layout.hierarchy import Tree
from canovix_assets.layout.refusals import quoted, several_blocks
from canovix_assets.layout.sums import Indexes
from canovix_assets.layout.window import Window

#: A second breakdown of a lesser part of the table is set aside with the totals. Of more than this, it is a block.
MOSTLY = 0.7


def refuse_recounts(window: Window, header: Header, records: Indexes, tree: Tree) -> None:
    is_counted_twice = np.zeros(len(records), bool)
    for first, last in {tree.spans[total] for total, _, _ in tree.recounts}:
        is_counted_twice[first : last + 1] = True
    if is_counted_twice.sum() <= len(records) * MOSTLY:
        return
    cuts = sorted({len(records), *(edge for _, first, last in tree.recounts for edge in (first, last + 1))} - {0})
    ends = [header.end, *(int(records[cut - 1]) + 1 for cut in cuts)]
    formats = [window.keys(header_row=header.key, first_row=start + 1, last_row=end) for start, end in pairwise(ends)]
    total, first, last = (int(records[index]) for index in min(tree.recounts))
    seen = (
        f"its blocks count the same things twice (row {total + 1}, "
        f"{quoted(window.cells.label(total))}, is the total of its own block, "
        f"and rows {first + 1} to {last + 1} add up to it again)"
    )
    raise several_blocks(window, seen, formats)
