"""Excel's XML Spreadsheet 2003, another format that is exported under the name `.xls`."""

import datetime as dt
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from canovix_assets.normalize.typed_cells import ERROR
from canovix_assets.reading.workbooks.cells import UNSAVED_FORMULA, Range, RawSheet, check_width, sheet_of, write_out

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"


def _moment(text: str) -> dt.datetime | dt.time:
    moment = dt.datetime.fromisoformat(text)
    return moment.time() if moment.year < 1900 else moment


_TYPES: dict[str | None, Callable[[str], object]] = {
    "Number": float,
    "DateTime": _moment,
    "Boolean": "1".__eq__,
    "Error": ERROR.__add__,
}


def read_xml(path: Path) -> Iterator[RawSheet]:
    rows: list[list[str]] = []
    merges: list[Range] = []
    name = ""
    for event, element in ElementTree.iterparse(path, ("start", "end")):
        if element.tag == f"{_SS}Worksheet" and event == "start":
            name, rows, merges = element.get(f"{_SS}Name", ""), [], []
        elif element.tag == f"{_SS}Worksheet":
            yield sheet_of(name, rows, merges, "Hidden" in element.findtext(".//{*}Visible", ""))
        elif element.tag == f"{_SS}Row" and event == "end":
            rows += [[]] * (_number(element, "Index") - 1 - len(rows))
            rows.append(_read_row(element, len(rows), name, merges))
            rows += [[]] * _number(element, "Span")
            element.clear()


def _read_row(element: ElementTree.Element, index: int, name: str, merges: list[Range]) -> list[str]:
    row: list[str] = []
    for cell in element.iterfind(f"{_SS}Cell"):
        left = max(_number(cell, "Index") - 1, len(row))
        across, down = _number(cell, "MergeAcross"), _number(cell, "MergeDown")
        check_width(name, left + across + 1)
        row += [""] * (left - len(row)) + write_out([_value(cell)]) + [""] * across
        if across or down:
            merges.append((index, left, index + down, left + across))
    return row


def _value(cell: ElementTree.Element) -> object:
    data = cell.find(f"{_SS}Data")
    if data is None:
        return UNSAVED_FORMULA if cell.get(f"{_SS}Formula") else ""
    text = "".join(data.itertext())
    try:
        return _TYPES.get(data.get(f"{_SS}Type"), str)(text)
    except ValueError:  # Exporters call a cell a number and then write `n/a` in it.
        return text


def _number(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(_SS + attribute, 0))
