"""Excel's XML Spreadsheet 2003, another format that is exported under the name `.xls`."""

import datetime as dt
import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from canovix_assets import limits
from canovix_assets.normalize.typed_cells import ERROR
from canovix_assets.reading.grid import Merge
from canovix_assets.reading.workbooks.stored import (
    FALSE,
    TRUE,
    UNSAVED_FORMULA,
    Formula,
    StoredSheet,
    Style,
    TextRun,
    check_size,
    check_width,
    damaged,
    serial_number,
    text_of_runs,
)
from canovix_assets.reading.workbooks.sums import column_letters, only_sums

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
#: The formats that go by a name. The others with names are of dates, or say nothing about a value.
_NAMED_FORMATS = {"Percent": "0.00%", "Fixed": "0.00", "Standard": "0.00", "Euro Currency": "0.00 €"}
_PLAIN_FORMATS = ("General Number", "Currency", "Scientific", "Yes/No", "True/False", "On/Off")
#: A cell of the formula's own column, such as `R[-2]C` or `R5C`.
_OWN_COLUMN = re.compile(r"\bR(?:\[(-?\d+)\]|(\d+))C(?![\[\d])")


def read(path: Path, encoding: str | None) -> Iterator[StoredSheet]:
    reader = _Reader()
    try:
        for _, element in ElementTree.iterparse(path):
            if sheet := reader.take(element):
                yield sheet
    except ElementTree.ParseError as fault:
        raise damaged("XML", fault) from None


class _Reader:
    """Takes each element as it ends."""

    def __init__(self) -> None:
        self._named: dict[str | None, Style] = {}
        self._indexes: dict[Style, int] = {Style(): 0}
        self._begin_sheet()

    def _begin_sheet(self) -> None:
        self._sheet = StoredSheet("", [])
        self._cells: list[tuple[int, int, int, float | str]] = []
        self._column_styles: dict[int, str | None] = {}
        self._next_row = self._next_column = 0

    def take(self, element: Element) -> StoredSheet | None:
        """The sheet, once `element` completes one."""
        if element.tag == f"{_SS}Style":
            inherited = self._named.get(element.get(f"{_SS}Parent"), Style())
            self._named[element.get(f"{_SS}ID")] = _style(element, inherited)
        elif element.tag == f"{_SS}Column":
            self._take_column(element)
        elif element.tag == f"{_SS}Row":
            self._take_row(element)
            element.clear()
        elif element.tag == f"{_SS}Worksheet":
            sheet = self._sheet
            sheet.name, sheet.styles = element.get(f"{_SS}Name", ""), list(self._indexes)
            sheet.is_hidden = "Hidden" in element.findtext(".//{*}Visible", "")
            sheet.formulas = only_sums(sheet.formulas)
            sheet.add_each(self._cells)
            self._begin_sheet()
            return sheet
        return None

    def _take_column(self, element: Element) -> None:
        first = max(_number(element, "Index") - 1, self._next_column)
        self._next_column = first + _number(element, "Span") + 1
        columns = range(first, min(self._next_column, limits.MAX_COLUMNS))
        self._column_styles |= dict.fromkeys(columns, element.get(f"{_SS}StyleID"))
        if _number(element, "Hidden"):
            self._sheet.hidden_columns += columns

    def _take_row(self, element: Element) -> None:
        row, column = max(_number(element, "Index") - 1, self._next_row), 0
        self._next_row = row + _number(element, "Span") + 1
        check_size(cells=max(row, len(self._cells)))
        if _number(element, "Hidden"):
            self._sheet.hidden_rows.append(row)
        for cell in element.iterfind(f"{_SS}Cell"):
            column = max(_number(cell, "Index") - 1, column)
            across, down = _number(cell, "MergeAcross"), _number(cell, "MergeDown")
            value, own_format = _value(cell)
            if value != "":
                check_width(self._sheet.name, column + 1)
                name = cell.get(f"{_SS}StyleID") or element.get(f"{_SS}StyleID") or self._column_styles.get(column)
                style = self._named.get(name, Style())
                style = style._replace(number_format=own_format) if own_format else style
                self._cells.append((row, column, self._indexes.setdefault(style, len(self._indexes)), value))
            if formula := cell.get(f"{_SS}Formula"):
                self._sheet.formulas.append(Formula(row, column, _in_a1_notation(formula, row, column)))
            if across or down:
                self._sheet.merges.append(Merge(row, column, row + down, column + across))
            column += across + 1


def _style(element: Element, style: Style) -> Style:
    for part in element:
        if part.tag == f"{_SS}Font":
            style = style._replace(is_bold=bool(_number(part, "Bold")), is_struck=bool(_number(part, "StrikeThrough")))
        elif part.tag == f"{_SS}Alignment":
            style = style._replace(indent=_number(part, "Indent"))
        elif part.tag == f"{_SS}NumberFormat":
            code = part.get(f"{_SS}Format", "General")
            style = style._replace(
                number_format="General" if code in _PLAIN_FORMATS else _NAMED_FORMATS.get(code, code)
            )
    return style


def _value(cell: Element) -> tuple[float | str, str | None]:
    """The cell's value, and the number format that its type demands."""
    data = cell.find(f"{_SS}Data")
    if data is None:
        return UNSAVED_FORMULA if cell.get(f"{_SS}Formula") else "", None
    text = text_of_runs(list(_runs(data, TextRun("")))) if len(data) else data.text or ""
    kind = data.get(f"{_SS}Type")
    try:
        if kind == "Number" and math.isfinite(number := float(text)):
            return number, None
        if kind == "DateTime":
            # A time of day alone is written on the last day of 1899.
            return serial_number(dt.datetime.fromisoformat(text).replace(tzinfo=None)), "yyyy-mm-dd"
    except ValueError:  # Exporters call a cell a number and then write `n/a` in it.
        pass
    if kind == "Boolean":
        return TRUE if text == "1" else FALSE, None
    return ERROR + text if kind == "Error" else text, None


def _runs(element: Element, font: TextRun) -> Iterator[TextRun]:
    tag = element.tag.rpartition("}")[2]
    font = TextRun("", font.is_struck or tag == "S", font.is_raised or tag == "Sup")
    if element.text:
        yield font._replace(text=element.text)
    for child in element:
        yield from _runs(child, font)
        if child.tail:
            yield font._replace(text=child.tail)


def _in_a1_notation(formula: str, row: int, column: int) -> str:
    """Only its references to its own column. Any other is written `R[1]C[2]`, and no sum of a column has one."""

    def cell(reference: re.Match[str]) -> str:
        return f"{column_letters(column)}{reference[2] or row + 1 + int(reference[1])}"

    return _OWN_COLUMN.sub(cell, formula.removeprefix("="))


def _number(element: Element, attribute: str) -> int:
    written = element.get(_SS + attribute, "")
    return int(written[:9]) if written.isdecimal() else 0
