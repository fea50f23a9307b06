"""The merged ranges, errors, unsaved formulas and zero-padded numbers of an ODS file."""

import re
import zipfile
from collections.abc import Iterator
from html import unescape
from pathlib import Path

from canovix_assets.normalize.typed_cells import ERROR
from canovix_assets.reading.workbooks.amendments import Amendments
from canovix_assets.reading.workbooks.cells import UNSAVED_FORMULA, check_width

_TABLE_OR_ROW = re.compile(rb"<table:table(?=\s|-row[\s/>])")
_CELL = re.compile(rb"<table:(?:covered-)?table-cell(?=[\s/>])")
# Rows with none of these are only counted.
_WORTH_READING = re.compile(rb'-spanned="|table:formula=|-type="error"|<text:p>0\d')
_ATTRIBUTE = re.compile(r'([\w:-]+)="([^"]*)"')
_LAST_ROW = 1 << 20


def ods_amendments(path: Path) -> dict[str, Amendments]:
    found: dict[str, Amendments] = {}
    name, index = "", 0
    for element in _tables_and_rows(path):
        tag = _attributes(element)
        if not element.startswith(b"-row"):
            name, index = unescape(tag.get("table:name", "")), 0
            found[name] = Amendments()
            continue
        repeats = int(tag.get("table:number-rows-repeated", 1))
        if _WORTH_READING.search(element):
            for row in range(index, min(index + repeats, _LAST_ROW)):
                _read_row(element, row, name, found[name])
        index += repeats
    return found


def _tables_and_rows(path: Path) -> Iterator[bytes]:
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        rest = b""
        while chunk := content.read(1 << 20):
            whole, _, rest = (rest + chunk).rpartition(b"</table:table-row>")
            yield from _TABLE_OR_ROW.split(whole)[1:]


def _attributes(element: bytes) -> dict[str, str]:
    return dict(_ATTRIBUTE.findall(element[: element.find(b'">') + 1 or None].split(b"<")[0].decode()))


def _read_row(element: bytes, row: int, name: str, found: Amendments) -> None:
    column = 0
    for cell in _CELL.split(element)[1:]:
        tag = _attributes(cell)
        repeats = int(tag.get("table:number-columns-repeated", 1))
        if _WORTH_READING.search(cell):
            check_width(name, column + repeats)
            for place in range(column, column + repeats):
                _read_cell(cell, tag, row, place, found)
        column += repeats


def _read_cell(cell: bytes, tag: dict[str, str], row: int, column: int, found: Amendments) -> None:
    paragraph = re.search(rb"<text:p>([^<]*)", cell)
    shown = unescape(paragraph[1].decode()) if paragraph else ""
    height, width = (int(tag.get(f"table:number-{way}-spanned", 1)) for way in ("rows", "columns"))
    if height * width > 1:
        found.merges.append((row, column, row + height - 1, column + width - 1))
    if tag.get("calcext:value-type") == "error" or ("table:formula" in tag and shown.startswith(("#", "Err:"))):
        found.texts[row][column] = ERROR + shown
    elif "table:formula" in tag and "office:value-type" not in tag and b"<text:p" not in cell:
        found.texts[row][column] = UNSAVED_FORMULA
    elif shown.startswith("0") and shown.isdigit():
        found.padded[row].append((column, len(shown)))
