"""Parting a table whose rows are in several units, so that no sum mixes them.

Județ | 2021 | 2022
- mii lei -              the unit of the rows down to the next
Alba  | 4100 | 4300
- % -                    another unit, so another table under the same header
Alba  | 12,1 | 13,1
"""

from dataclasses import replace

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.captions import Captions, column_units
from canovix_assets.layout.regions import Region
from canovix_assets.layout.unit_rows import UnitRow, unit_of_cell, unit_rows
from canovix_assets.layout.weights import Role


def unit_blocks(region: Region) -> list[Region]:
    """The table with the unit that its body states or, where it states several, a table for each block of rows."""
    found = unit_rows(region) if region.is_whole and not region.sheet.is_records else []
    if not found:
        return [region]
    above = region.records[region.records < found[0].row]
    has_rows_above = bool(region.cells.is_number[above][:, ~region.is_label].any())
    if not _are_mixed(region, found, has_rows_above):
        holds_for_all = not has_rows_above and all(each.units for each in found)
        unit = (holds_for_all and found[0].unit) or region.captions.unit
        return [_in_one_piece(region, [each.row for each in found if each.has_label], found, unit)]
    if region.window.format.last_row is not None:
        # The config says that these rows are one table. They have no one unit, so each has its own as its section.
        return [_in_one_piece(region, [each.row for each in found], found, None)]
    return _blocks(region, found, has_rows_above)


def _are_mixed(region: Region, found: list[UnitRow], has_rows_above: bool) -> bool:
    stated = tuple(dict.fromkeys(column_units(region.paths, ~region.is_label, region.unit).values()))
    units = {each.units or (stated if each.has_label else ()) for each in found}
    units |= {stated} if has_rows_above else set()
    # Rows with no unit may be in the one that a label names elsewhere, unless that label gives them again as rates.
    if all(each.has_label and not _restates_as_rates(region, each) for each in found):
        units.discard(())
    if any(words.HEADS.search(unit) for own in units for unit in own):
        units = {own for own in units if not (len(own) == 1 and words.COUNT_UNIT.search(own[0]))}
    return len(units) > 1


def _restates_as_rates(region: Region, unit_row: UnitRow) -> bool:
    """Whether the block is of rates, and starts with the label of a record above it."""
    cells, records = region.cells, region.records
    first = records[records > unit_row.row][0]
    labels = cells.ids[:, cells.label_column[first]]
    is_rate = unit_row.unit in ("%", "‰") or words.PER_THOUSAND.search(unit_row.unit or "")
    return bool(is_rate and (labels[records[records < unit_row.row]] == labels[first]).any())


def _in_one_piece(region: Region, sections: list[int], found: list[UnitRow], unit: str | None) -> Region:
    """The table with no unit row left as a record. Those that are not among `sections` are notes."""
    roles = region.reading.roles.copy()
    roles[[each.row for each in found]] = Role.NOTE
    roles[sections] = Role.SECTION
    return replace(region, reading=replace(region.reading, roles=roles), captions=replace(region.captions, unit=unit))


def _blocks(region: Region, found: list[UnitRow], has_rows_above: bool) -> list[Region]:
    """A table for each unit row, captioned by it and by the labels that stand over it."""
    starts = [_first_row_of_block(region, each.row) for each in found]
    blocks = [replace(region, rows=range(region.rows.start, starts[0]))] if has_rows_above else []
    outer: list[str] = []
    for each, start, stop in zip(found, starts, [*starts[1:], region.rows.stop], strict=True):
        own = [" ".join(dict.fromkeys(filter(None, region.cells.texts(row)))) for row in range(start, each.row + 1)]
        # As with the captions of tables, a block's labels replace as many inner ones of the block above.
        outer = outer[: -len(own)]
        captions = Captions(
            inherited=(*region.captions.paragraphs, *outer),
            own=(" ".join(own),),
            unit=region.captions.unit if each.has_label and not each.units else each.unit,
            overrules_header=bool(blocks) and len(each.units) < 2 and (bool(each.units) or not each.has_label),
        )
        outer += own
        # The header's own row of units is that of the first block alone.
        header = [row for row in region.header_rows if not (blocks and each.units and _holds_only_units(region, row))]
        header += [each.row] if len(each.units) > 1 else []
        rows = range(start if blocks else region.rows.start, stop)
        blocks.append(replace(region, rows=rows, header_rows=tuple(header), first_row=each.row + 1, captions=captions))
    blocks = [
        replace(block, repeats=tuple(row for row in region.repeats if block.first_row <= row < block.rows.stop))
        for block in blocks
    ]
    return [block for block in blocks if len(block.records)]


def _first_row_of_block(region: Region, row: int) -> int:
    """The first of the section labels that stand right above a unit row, or else that row."""
    while row > region.first_row and region.reading.roles[row - 1] == Role.SECTION:
        row -= 1
    return row


def _holds_only_units(region: Region, row: int) -> bool:
    texts = [region.cells.text(row, column) for column in np.flatnonzero(region.cells.is_text[row] & ~region.is_label)]
    return row > region.header_rows[0] and bool(texts) and all(map(unit_of_cell, texts))
