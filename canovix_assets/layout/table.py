"""From a sheet to the tables that stand on it, and from one of them to the rows that a load reads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.layout import refusals
from canovix_assets.layout.captions import block_units, column_units
from canovix_assets.layout.cells import MARK, Indexes
from canovix_assets.layout.coded_headings import are_code_and_label
from canovix_assets.layout.headers import columns_with_data, starts_with_serial
from canovix_assets.layout.located import Located
from canovix_assets.layout.regions import Region, has_unread_rows, split, top_window
from canovix_assets.layout.totals.applying import prints_labels_once, shows_structure, with_totals
from canovix_assets.layout.unit_blocks import unit_blocks
from canovix_assets.layout.weights import Role
from canovix_assets.normalize.buffers import arrow_flags, flags
from canovix_assets.reading.grid import Merge, Sheet


def locate(sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> Located:
    """The one table on a sheet, or a refusal. `expected` are the header spellings that a config declares."""
    return located(only_table(find_regions(sheet, format, expected)))


def find_regions(sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> list[Region]:
    """Every table on a sheet, with no totals looked for yet. Raises `NoTableOnSheet` if there is none."""
    window = top_window(sheet, format)
    if window is None:
        raise refusals.empty_sheet(sheet)
    regions = split(window, expected)
    if not window.is_whole and not has_unread_rows(sheet, format) and needs_full_search(regions):
        height = min(sheet.height, format.last_row or sheet.height)
        if height * window.cells.width <= limits.FULL_SEARCH_CELLS:
            regions = split(replace(window, height=height, is_whole=True), expected)
    if format.header_row is None and not sheet.is_records:
        refusals.refuse_form(regions)
    return [block for region in regions for block in unit_blocks(region)]


def only_table(regions: Sequence[Region]) -> Region:
    """The sheet's table, or a refusal that lists them when there are several."""
    if len(regions) > 1:
        raise refusals.several_tables(regions)
    return regions[0]


def needs_full_search(regions: Sequence[Region]) -> bool:
    """Whether a full search is asked for, or the top of a long sheet shows several tables, sections or subtotals."""
    top = regions[0]
    if top.sheet.is_to_be_searched or top.window.format.last_row is not None:
        return True
    if len(regions) > 1 or len(top.body_rows(Role.SECTION, Role.WRAPPED)):
        return True
    opens_with_label = len(top.records) > 1 and top.cells.fill[top.records[0]] == 1 and top.cells.width > 2
    return opens_with_label or shows_structure(top.cells, top.records, top.is_label)


def located(region: Region) -> Located:
    """A region as a load reads it: its columns, and each row that is set aside."""
    refusals.refuse_ambiguous_roles(region)
    window, cells = region.window, region.cells
    columns = _real_columns(region)
    if not columns:
        raise refusals.empty_sheet(region.sheet)
    ends_early = region.is_whole and (region.rows.stop < region.sheet.height or region.sheet.is_head)
    amended = _completed_labels(region)
    units_of = block_units if region.captions.overrules_header else column_units
    table = Located(
        sheet=_with_columns(region.sheet, amended),
        amended=frozenset(amended),
        headers=tuple(region.headers[column] for column in columns),
        positions=tuple(window.column_range.start + column for column in columns),
        header_rows=tuple(row + 1 for row in region.header_rows + region.code_rows),
        first_row=region.first_row + 1,
        last_row=region.rows.stop if ends_early else window.format.last_row,
        values=tuple(np.flatnonzero(region.holds_values[columns]).tolist()),
        amounts=tuple(np.flatnonzero(~region.is_label[columns]).tolist()),
        has_serial=len(columns) > 2 and starts_with_serial(cells, region.records),
        is_searched=region.is_whole,
        title=region.title,
        units=units_of([region.paths[column] for column in columns], ~region.is_label[columns], region.unit),
        column_range=window.column_range,
    )
    if not region.is_whole:
        _refuse_unless_streamable(region)
        return table
    sections = region.body_rows(Role.SECTION)
    coded = sections[are_code_and_label(cells, sections)]
    if named := _coded_headings_joined(region, coded, amended):
        cells = replace(window, sheet=_with_columns(region.sheet, named)).cells
    struck = _struck_rows(region)
    groups = {
        "note_row": region.body_rows(*set(Role) - {Role.RECORD, Role.BLANK}).tolist(),
        "repeated_header": region.repeats,
        "struck_row": struck.tolist(),
    }
    table = replace(table, set_aside={row + 1: code for code, rows in groups.items() for row in rows})
    records = np.setdiff1d(region.records, struck) if len(struck) else region.records
    return with_totals(table, cells, records, sections, region.is_label, left=window.column_range.start)


def _with_columns(sheet: Sheet, changed: dict[int, pa.Array]) -> Sheet:
    if not changed:
        return sheet
    return replace(sheet, columns=[changed.get(index, own) for index, own in enumerate(sheet.columns)])


def _refuse_unless_streamable(top: Region) -> None:
    """Streaming cannot carry labels from row to row, so records would lose their place."""
    labels = top.body_rows(Role.SECTION, Role.WRAPPED)
    if len(labels):
        raise refusals.too_long_to_search(refusals.SECTION_LABEL(row=int(labels[0]) + 1))
    has_gaps = not top.cells.is_filled[top.records][:, top.is_label].all()
    if has_gaps and prints_labels_once(top.cells, top.records, top.is_label):
        raise refusals.too_long_to_search(refusals.LABELS_PRINTED_ONCE())


def _real_columns(region: Region) -> list[int]:
    """The columns that have a name or hold data."""
    window, counts = region.window, region.sheet.field_counts
    left = window.column_range.start
    has_data = columns_with_data(
        region.cells, region.header_rows, region.records, None if counts is None else counts.astype(np.intp) - left
    )
    if not region.is_whole and counts is None:
        for column in np.flatnonzero(~has_data).tolist():
            below = region.sheet.columns[left + column].slice(window.height)
            has_data[column] = bool(pc.max(pc.binary_length(below)).as_py())
    has_own_name = region.cells.is_filled[list(region.header_rows)].any(axis=0)
    return np.flatnonzero(has_data | has_own_name).tolist()


def _struck_rows(region: Region) -> Indexes:
    """The records that the workbook shows struck through, as cancelled."""
    styles = region.sheet.styles
    return region.records[:0] if styles is None else region.records[styles.is_struck[region.records]]


def _completed_labels(region: Region) -> dict[int, pa.Array]:
    """The columns of the sheet that change when each label is made whole on its own record, by their indexes."""
    changed = _merged_labels_copied(region)
    _join_wrapped_labels(region, changed)
    return changed


def _merged_labels_copied(region: Region) -> dict[int, pa.Array]:
    """The columns in which a label is merged down several rows, with it copied to each. An amount counts once."""
    sheet, left = region.sheet, region.window.column_range.start
    rows = range(region.first_row, region.rows.stop if region.is_whole else sheet.height)
    by_column: defaultdict[int, list[Merge]] = defaultdict(list)
    for merge in sheet.merges:
        is_inside = merge.top in rows and 0 <= merge.left - left < len(region.is_label)
        if is_inside and merge.top < merge.bottom and region.is_label[merge.left - left]:
            by_column[merge.left].append(merge)
    if not by_column:
        return {}
    # One record stretched over two rows leaves the second empty, and it stays so.
    has_cells = np.any([pc.binary_length(column).to_numpy() > 0 for column in sheet.columns], axis=0)
    changed, own = {}, np.arange(sheet.height)
    for index, merges in by_column.items():
        column, source = sheet.columns[index], own.copy()
        # The header, when a new page repeats it, must still read as it did.
        is_heading = flags(pc.is_in(column, column.take(np.array(region.header_rows, np.intp))))
        for merge in merges:
            if not is_heading[merge.top]:
                source[merge.top : merge.bottom + 1] = merge.top
        changed[index] = column.take(np.where(has_cells, source, own))
    return changed


def _join_wrapped_labels(region: Region, changed: dict[int, pa.Array]) -> None:
    """Join the lines of each wrapped label on its record, the row that has the amounts."""
    cells = region.cells
    wrapped = region.body_rows(Role.WRAPPED)
    if not len(wrapped):
        return
    for column in np.flatnonzero(cells.is_text[wrapped].any(axis=0)).tolist():
        lines: defaultdict[int, list[int]] = defaultdict(list)
        for row, place in zip(wrapped.tolist(), np.searchsorted(region.records, wrapped).tolist(), strict=True):
            below = int(region.records[place])
            is_in_lower_case = cells.label(row)[:1].islower() and cells.text(below, cells.lead[row])[:1].isupper()
            ends_label_above = is_in_lower_case and place > 0 and region.records[place - 1] == row - 1
            lines[row - 1 if ends_label_above else below].append(row)
        joined = [
            " ".join(filter(None, (cells.text(row, column) for row in sorted([record, *rows]))))
            for record, rows in lines.items()
        ]
        _put(region, changed, column, list(lines), joined)


def _coded_headings_joined(region: Region, rows: Indexes, amended: dict[int, pa.Array]) -> dict[int, pa.Array]:
    """The amended columns, with the label of each coded heading joined to its code, which then names the section."""
    cells, changed = region.cells, dict(amended)
    for column in np.unique(cells.lead[rows]).tolist():
        own = rows[cells.lead[rows] == column].tolist()
        said = (compress(cells.texts(row), cells.kinds[row] > MARK) for row in own)
        _put(region, changed, column, own, list(map(" ".join, said)))
    return changed


def _put(region: Region, changed: dict[int, pa.Array], column: int, rows: list[int], texts: list[str]) -> None:
    """Write the texts on these rows of one of the region's columns."""
    index = region.window.column_range.start + column
    is_put = np.zeros(region.sheet.height, bool)
    is_put[rows] = True
    own = changed.get(index, region.sheet.columns[index])
    changed[index] = pc.replace_with_mask(own, arrow_flags(is_put), pa.array(texts, own.type))
