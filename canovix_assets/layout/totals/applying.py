"""Writing the verdict on a table's totals into the table that was located."""

from dataclasses import replace

from canovix_assets.layout.body.rows import Body
from canovix_assets.layout.body.sections import section_paths
from canovix_assets.layout.grid.arrays import Indexes, Mask
from canovix_assets.layout.grid.cells import Cells
from canovix_assets.layout.grid.contrast import Contrast
from canovix_assets.layout.located import Located
from canovix_assets.layout.totals.finding import find_totals


def with_totals(
    located: Located, cells: Cells, records: Indexes, section_labels: Indexes, is_label: Mask, left: int = 0
) -> Located:
    """The table with its totals set aside and its records' places kept."""
    totals = find_totals(Contrast(cells), records, is_label)
    set_aside = {**located.set_aside, **dict.fromkeys((records[totals.is_total] + 1).tolist(), "total_row")}
    paths = section_paths(cells, Body(records, section_labels), totals)
    return replace(
        located,
        set_aside=dict(sorted(set_aside.items())),
        grand_total=None if totals.grand is None else int(records[totals.grand]) + 1,
        sections={row + 1: path for row, path in paths.items()},
    )


def shows_structure(cells: Cells, records: Indexes, is_label: Mask) -> bool:
    """Whether the first rows of a long table already hold subtotals."""
    totals = find_totals(Contrast(cells), records, is_label)
    return bool(totals.tree.spans) or int(totals.is_total.sum()) > 1
