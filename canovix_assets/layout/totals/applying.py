"""Writing the verdict on a table's totals into the table that was located."""

from dataclasses import replace
from statistics import median_low

import numpy as np

from canovix_assets.layout.cells import Indexes, Mask, SheetCells
from canovix_assets.layout.located import Breakdown, Located
from canovix_assets.layout.totals import weights
from canovix_assets.layout.totals.finding import Totals, find_totals
from canovix_assets.layout.totals.records import read_records
from canovix_assets.layout.totals.sections import SEPARATOR, fill_down, name_of, section_paths
from canovix_assets.reading.grid import Sheet

#: How many of a breakdown's parts name it.
_NAMING_PARTS = 3


def with_totals(
    located: Located,
    cells: SheetCells,
    record_rows: Indexes,
    section_labels: Indexes,
    is_label: Mask,
    top: int = 0,
    left: int = 0,
) -> Located:
    """The table with its totals set aside and its sections named. `cells` starts at `top`, `left` of its sheet."""
    if not len(record_rows):
        return located
    records = read_records(cells, record_rows, is_label, top, located.sheet.styles)
    totals = find_totals(records)
    filled = fill_down(records, totals)
    paths = section_paths(records, totals, section_labels, filled)
    return replace(
        with_verdict(located, totals),
        sheet=_with_labels_filled(located.sheet, filled, top, left),
        amended=located.amended | {left + column for column in filled},
        sections={row + top + 1: path for row, path in paths.items()},
    )


def with_verdict(located: Located, totals: Totals) -> Located:
    """The table with its totals set aside, each with its reason."""
    reasons = {totals.row_number(index): reason for index, reason in totals.reasons.items()}
    return replace(
        located,
        set_aside=dict(sorted({**located.set_aside, **dict.fromkeys(reasons, "total_row")}.items())),
        reasons={**located.reasons, **reasons},
        grand_total=None if totals.grand is None else totals.row_number(totals.grand),
        breakdowns=_breakdowns(totals),
        ambiguity=totals.ambiguity,
        times_total=_times_total(totals),
    )


def shows_structure(cells: SheetCells, record_rows: Indexes, is_label: Mask) -> bool:
    """Whether the first rows of a long table already hold subtotals, or labels that are printed once for a group."""
    if len(record_rows) < 2:
        return False
    records = read_records(cells, record_rows, is_label)
    totals = find_totals(records)
    return not totals.is_flat or bool(totals.forest.breakdowns) or bool(fill_down(records, totals))


def prints_labels_once(cells: SheetCells, record_rows: Indexes, is_label: Mask) -> bool:
    """Whether some rows lack a label that is printed above them, and would have it filled down."""
    if len(record_rows) < 2:
        return False
    records = read_records(cells, record_rows, is_label)
    return bool(fill_down(records, find_totals(records)))


def _with_labels_filled(sheet: Sheet, filled: dict[int, Indexes], top: int, left: int) -> Sheet:
    if not filled:
        return sheet
    columns = list(sheet.columns)
    for column, source in filled.items():
        rows = np.arange(sheet.height)
        rows[top : top + len(source)] = source + top
        columns[left + column] = columns[left + column].take(rows)
    return replace(sheet, columns=columns)


def _times_total(totals: Totals) -> float | None:
    """The sum of the records over their grand total, which most of the columns that add up reach."""
    if totals.grand is None:
        return None
    is_served = ~totals.is_set_aside()
    stated, served = totals.records.numbers[totals.grand], np.nan_to_num(totals.records.numbers[is_served])
    per_record = served / totals.records.counts[is_served, None]
    # A rate or an average lies among the values that it stands for.
    adds_up = (stated > per_record.max(axis=0, initial=0) * weights.ABOVE_ITS_PARTS) & (served >= 0).all(axis=0)
    if not adds_up.any():
        return None
    return float(median_low(served.sum(axis=0)[adds_up] / stated[adds_up]))


def _breakdowns(totals: Totals) -> tuple[Breakdown, ...]:
    """The breakdowns of the grand total, where it has several."""
    groups = totals.forest.breakdowns.get(-1 if totals.grand is None else totals.grand, [])
    found = []
    for group in groups if len(groups) > 1 else ():
        names = [name_of(totals.records, part) for part in group.parts[:_NAMING_PARTS]]
        name = ", ".join(filter(None, names)).replace(SEPARATOR, " ")
        found.append(Breakdown(name, totals.row_number(group.first), totals.last_row_number(group.last)))
    return tuple(found)
