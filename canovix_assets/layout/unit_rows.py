"""The rows among the records that state the unit of those below them: `- mii lei -`, `Producția (tone)`."""

from typing import NamedTuple

import numpy as np

from canovix_assets.layout import words
from canovix_assets.layout.cells import Indexes
from canovix_assets.layout.coded_headings import are_code_and_label
from canovix_assets.layout.regions import Region
from canovix_assets.layout.weights import Role
from canovix_assets.normalize.printed_units import unit_of_label, unit_of_line

#: The labels of so many records show whether records name their own units.
_SAMPLE_RECORDS = 200


class UnitRow(NamedTuple):
    row: int
    #: One unit for all the columns, or one for each. Empty where the row only ends the unit above.
    units: tuple[str, ...]
    #: Whether the row also names what is counted, as `Producția (tone)` does.
    has_label: bool

    @property
    def unit(self) -> str | None:
        """The unit that it gives every column of amounts."""
        return self.units[0] if len(self.units) == 1 and not words.COUNT_UNIT.search(self.units[0]) else None


def unit_rows(region: Region) -> list[UnitRow]:
    """The rows without values that state a unit or end one, from top to bottom."""
    roles = region.reading.roles
    found: list[UnitRow] = []
    rows = _rows_without_values(region)
    labels_name_units = bool(len(rows)) and _records_name_units(region)
    for row in rows.tolist():
        if unit_row := _unit_row(region, row, may_be_record=labels_name_units and roles[row] != Role.SECTION):
            found.append(unit_row)
        elif found and _ends_the_unit(region, row, found[-1]):
            found.append(UnitRow(row, (), has_label=found[-1].has_label))
    return found


def unit_of_cell(text: str) -> str | None:
    """The unit of a cell that says nothing else, be it only `număr`."""
    counted = words.COUNT_UNIT.search(text)
    return unit_of_line(text) or (counted[1].lower() if counted else None)


def _rows_without_values(region: Region) -> Indexes:
    """Those above the last amount that have at most one label."""
    cells, is_amount = region.cells, ~region.is_label
    rows = region.body_rows(Role.RECORD, Role.SECTION, Role.WRAPPED, Role.NOTE)
    rows = rows[(region.reading.roles[rows] == Role.SECTION) | ~cells.is_value[rows].any(axis=1)]
    if not len(rows):
        return np.asarray(rows)
    rows = rows[rows < region.records[cells.is_number[region.records][:, is_amount].any(axis=1)].max(initial=-1)]
    has_one_label = cells.is_text[rows][:, ~is_amount].sum(axis=1) <= 1
    return np.asarray(rows[has_one_label | (region.reading.roles[rows] == Role.SECTION)])


def _records_name_units(region: Region) -> bool:
    """Whether records have labels such as `Suprafața (ha)`, so that one of them may only lack its values."""
    cells, records = region.cells, region.records
    records = records[cells.is_value[records].any(axis=1)][:_SAMPLE_RECORDS]
    return any(map(_unit_of_label, cells.take_texts(records, cells.label_column[records]).to_pylist()))


def _unit_row(region: Region, row: int, may_be_record: bool) -> UnitRow | None:
    cells, role = region.cells, region.reading.roles[row]
    over_amounts = [cells.text(row, column) for column in np.flatnonzero(cells.is_text[row] & ~region.is_label)]
    if over_amounts and all(units := [unit_of_cell(text) or "" for text in over_amounts]):
        has_label = bool(cells.said[row] > len(units))
        # `Orz | kg` may be a record that has lost its number.
        is_record = has_label and len(units) < max((~region.is_label).sum(), 2)
        return None if is_record else UnitRow(row, tuple(dict.fromkeys(units)), has_label)
    if cells.said[row] > 1 and role != Role.SECTION:
        return None
    label = cells.line(row) if are_code_and_label(cells, np.array([row]))[0] else cells.label(row)
    # With no dashes or brackets, `Euro` may be a record that has no values.
    if (unit := unit_of_cell(label)) and (role == Role.SECTION or not (label.isalpha() and label[0].isupper())):
        return UnitRow(row, (unit,), has_label=False)
    if words.AS_SHARES.search(label):
        return UnitRow(row, ("%",), has_label=True)
    if role == Role.SECTION and words.COUNT_LABEL.search(label) and not _unit_of_label(label):
        return UnitRow(row, ("număr",), has_label=True)
    unit = None if may_be_record or role in (Role.WRAPPED, Role.NOTE) else _unit_of_label(label)
    return UnitRow(row, (unit,), has_label=True) if unit else None


def _unit_of_label(label: str) -> str | None:
    per_thousand = words.PER_THOUSAND.search(label)
    return per_thousand[1].lower() if per_thousand else unit_of_label(label)


def _ends_the_unit(region: Region, row: int, last: UnitRow) -> bool:
    """Whether a row with no known unit is printed as the last one with a unit was, and so is its peer."""
    cells, roles = region.cells, region.reading.roles
    if roles[last.row + 1] != Role.RECORD:
        return False
    if last.has_label:
        return bool(roles[row] == Role.SECTION)
    if cells.said[row] > 1 or words.SECTION.search(cells.label(row)):
        return False
    # Between dashes or in brackets as the unit was, or else over the same records.
    first, last_first = cells.label(row)[0], cells.label(last.row)[0]
    if not last_first.isalpha():
        return first == last_first and cells.label(row)[-1] == cells.label(last.row)[-1]
    return bool(roles[row] == Role.SECTION and cells.label(row + 1) == cells.label(last.row + 1))
