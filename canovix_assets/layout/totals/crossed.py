"""Totals that stand apart from their rows: in a long table, `Total` is one more value of a column such as sex."""

import numpy as np

from canovix_assets.layout.grid.arrays import Floats, Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.totals.hierarchy import grow
from canovix_assets.layout.totals.proofs import Hints
from canovix_assets.layout.totals.sums import sums_the_rest

#: How many amounts of each value are compared. A total that holds for these holds for the rest.
MOST_AMOUNTS = 60


def crossed_totals(cells: Cells, records: Indexes, is_label: Mask, amounts: Floats, says_total: Mask) -> Mask:
    """The records whose value in some column is the total of that column's other values, all else being equal."""
    is_total = np.zeros(len(records), bool)
    if not amounts.shape[1]:
        return is_total
    for column in np.flatnonzero(is_label & (says_total.sum(axis=0) > 1)):
        values = _in_order_of_appearance(cells.ids[records, column])
        groups = _groups(cells.ids[np.ix_(records, np.flatnonzero(is_label))], values)
        pivot = _pivot(values, groups, amounts, says_total[:, column])
        if pivot is not None:
            is_labelled = np.bincount(values, says_total[:, column]) > 0
            tree = grow(pivot, Hints.plain(is_labelled))
            is_total |= np.isin(values, [*tree.spans, *tree.restated()]) | sums_the_rest(pivot, is_labelled)[values]
    return is_total


def _in_order_of_appearance(ids: Indexes) -> Indexes:
    _, firsts, codes = np.unique(ids, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]


def _groups(labels: Indexes, values: Indexes) -> Indexes:
    """Number the combinations of the other labels, less those that go with the value (a county's code) or the row."""
    groups, some_row = np.zeros(len(values), np.intp), np.unique(values, return_index=True)[1]
    for label in labels.T:
        if (label != label[some_row][values]).any() and len(np.unique(label)) < len(values) * 0.9:
            groups = np.unique(groups * (int(label.max()) + 1) + label, return_inverse=True)[1]
    return groups


def _pivot(values: Indexes, groups: Indexes, amounts: Floats, says_total: Mask) -> Floats | None:
    """A row for each value, and the amounts of some groups side by side. None unless each pair is there just once."""
    if len(np.unique(groups * (int(values.max()) + 1) + values)) < len(values):
        return None
    stated = np.unique(groups[says_total])
    if len(stated) < 2:
        return None
    stated = stated[:: len(stated) * amounts.shape[1] // MOST_AMOUNTS + 1]
    rows = np.flatnonzero(np.isin(groups, stated))
    pivot = np.zeros((int(values.max()) + 1, len(stated), amounts.shape[1]))
    pivot[values[rows], np.searchsorted(stated, groups[rows])] = amounts[rows]
    # Values that only some groups have (a county's communes) are a hierarchy, in which position tells more.
    return pivot.reshape(len(pivot), -1) if len(rows) > len(pivot) * len(stated) * 0.7 else None
