"""Rows that tell only part of the row above (`din care: femei`). They are inside it, and must not be added to it."""

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.grid.arrays import Floats, Mask
from canovix_assets.layout.totals.hierarchy import Tree
from canovix_assets.layout.totals.labels import Labels


def partial_breakdowns(labels: Labels, amounts: Floats, tree: Tree) -> dict[int, int]:
    """Each row whose `din care` rows do not make it up, with the last of them."""
    sizes = np.nansum(amounts, axis=1) if labels.opens_details.any() else np.zeros(0)
    found = {}
    for parent, last in _breakdowns(labels).items() if sizes.any() else ():
        first, end = tree.spans.get(parent, (parent, parent))
        stated, parts = sizes[parent], sum(sizes[row] for row in range(first, end + 1) if row not in tree.spans)
        # A small detail may be taken into a total's run for an error in its sum.
        if end < last or (
            end > last and abs(stated - parts + sizes[parent + 1 : last + 1].sum()) < abs(stated - parts)
        ):
            found[parent] = last
    return found


def _breakdowns(labels: Labels) -> dict[int, int]:
    """One runs for as long as its rows say `din care`, are set in, or start in lower case under a row that does not."""
    is_lower, depth = labels.cells.match(words.LOWER_CASE, labels.records, labels.columns), labels.depth
    found, last = {}, 0
    for start in np.flatnonzero(labels.opens_details).tolist():
        if start > last:
            parent = last = start - 1
            for row in range(start, len(depth)):
                if not (labels.says_of_which[row] or depth[row] > depth[parent] or is_lower[row] > is_lower[parent]):
                    break
                found[parent] = last = row
    return found


def rows_under(details: dict[int, int], is_total: Mask, tree: Tree) -> Mask:
    """The rows of these breakdowns. Under a total that has no other rows, they are all that there is to serve."""
    is_under = np.zeros(len(is_total), bool)
    for parent, last in details.items():
        is_under[parent + 1 : last + 1] |= not is_total[parent] or parent in tree.spans
    return is_under
