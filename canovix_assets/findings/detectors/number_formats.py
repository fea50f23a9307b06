"""Text among numbers, and numbers written by two conventions."""

from collections.abc import Iterator

import numpy as np

from canovix_assets.findings.column import Column
from canovix_assets.findings.pattern import ErrorType, Pattern, of_values
from canovix_assets.normalize import typed_cells

#: In an address, `12A` and `4-6` are as good as `12`.
_ADDRESS_PART = "nr|numar|numarul|number|bloc|scara|etaj|apartament|ap|house|floor"
_DECIMAL_POINT = r"^[-+]?(\d+\.(\d\d?|\d{4,})|0\.\d+|\d+(,\d{3})+\.\d+)$"
_DECIMAL_COMMA = r"^[-+]?(\d+,(\d\d?|\d{4,})|0,\d+|\d+(\.\d{3})+,\d+)$"
_GROUPED = r"^[-+]?\d{1,3}([., ]\d{3})+$"
_UNGROUPED = r"^[-+]?\d{4,}$"


def find(column: Column) -> Iterator[Pattern]:
    if column.number_share < 0.85 or column.filled < 8:
        return
    is_text = np.isnan(column.numbers)
    if column.heading.says(_ADDRESS_PART) and column.probe.matching(r"^\d+ ?[A-Za-z]$").any():
        return
    # Among codes, letters that recur are a second kind of code.
    if not column.heading.is_code or column.share(is_text) <= 0.05:
        yield of_values(column, ErrorType.FORMAT, "Values are not numbers, in a column of numbers.", is_text)
    if column.is_measure and column.mentions(r"[., ]"):
        yield from _conventions(column)


def _conventions(column: Column) -> Iterator[Pattern]:
    is_written = ~column.typed(typed_cells.NUMBER)
    spelled = is_written & column.is_spelled
    marks = {"point": column.matching(_DECIMAL_POINT, spelled), "comma": column.matching(_DECIMAL_COMMA, spelled)}
    rare, usual = sorted(marks, key=lambda name: column.share(marks[name]))
    description = f"Numbers have a decimal {rare}, where the column's others have a decimal {usual}."
    yield of_values(column, ErrorType.FORMAT, description, marks[rare])
    if not marks[usual].any() and (grouped := column.matching(_GROUPED, spelled)).any():
        forms = {"with": grouped, "without": column.matching(_UNGROUPED, is_written)}
        rare, usual = sorted(forms, key=lambda name: column.share(forms[name]))
        description = f"Thousands are written {rare} a separator, where the column's others are {usual} one."
        yield of_values(column, ErrorType.FORMAT, description, forms[rare])
