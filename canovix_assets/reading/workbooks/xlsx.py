"""What calamine does not tell of an XLSX file, or tells slowly, found by searching its XML as bytes."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from canovix_assets.errors import Refused
from canovix_assets.reading.workbooks.amendments import Amendments, padded_digits
from canovix_assets.reading.workbooks.cells import UNSAVED_FORMULA

_REFERENCE = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d+)""")
_MERGE = re.compile(rb"""mergeCell\s[^>]*?\bref\s*=\s*["']\$?([A-Za-z]{1,3})\$?(\d+):\$?([A-Za-z]{1,3})\$?(\d+)""")


def xlsx_amendments(path: Path) -> dict[str, Amendments]:
    with zipfile.ZipFile(path) as archive:
        parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        if "xl/workbook.xml" not in parts:
            return {}

        def parse(part: str) -> ElementTree.Element:
            return ElementTree.fromstring(archive.read(parts[part]) if part in parts else "<none/>")

        styles = _padding_styles(parse("xl/styles.xml"))
        workbook = parse("xl/workbook.xml")
        is_1904 = any(each.get("date1904") in ("1", "true") for each in workbook.iterfind("{*}workbookPr"))
        return {
            name: replace(_search(archive.open(parts[part]), styles), is_1904=is_1904)
            for name, part in _sheet_parts(workbook, parse("xl/_rels/workbook.xml.rels"))
            if part in parts
        }


def _sheet_parts(workbook: ElementTree.Element, relations: ElementTree.Element) -> Iterator[tuple[str, str]]:
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "").replace("\\", "/")) for link in relations}
    for sheet in workbook.iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        yield sheet.get("name", ""), posixpath.normpath(targets.get(link, "")).lstrip("/").lower()


def _padding_styles(styles: ElementTree.Element) -> dict[bytes, int]:
    formats = {
        each.get("numFmtId"): padded_digits(each.get("formatCode", "")) for each in styles.iterfind("{*}numFmts/*")
    }
    used = enumerate(formats.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % index: digits for index, digits in used if digits}


def _search(sheet: IO[bytes], styles: dict[bytes, int]) -> Amendments:
    found, rest, prefix = Amendments(), b"", None
    while chunk := sheet.read(1 << 20):
        if prefix is None:
            root = re.search(rb"<(\w+:)worksheet", chunk[:2000])
            prefix = root[1] if root else b""
        rows, _, rest = (rest + chunk).rpartition(b"</%srow>" % prefix)
        for row, column in _unsaved_formulas(rows, prefix):
            found.texts[row][column] = UNSAVED_FORMULA
        for tag, style in _styled_cells(rows, prefix, styles):
            if place := _place(tag):
                found.padded[place[0]].append((place[1], styles[style]))
    # They follow the last row. Calamine would parse the whole sheet a second time to reach them.
    found.merges += map(_merge, _MERGE.findall(rest))
    return found


def _merge(corners: tuple[bytes, ...]) -> tuple[int, int, int, int]:
    left, right = sorted(_column_number(letters.upper()) - 1 for letters in corners[::2])
    top, bottom = sorted(int(number) - 1 for number in corners[1::2])
    return top, left, bottom, right


def _unsaved_formulas(rows: bytes, prefix: bytes) -> Iterator[tuple[int, int]]:
    formula = rb"<@f(?:\s[^>]*/>|/>|(?:\s[^>]*)?>[^<]*</@f>)\s*(<@v\s*/>|<@v></@v>)?\s*</@c>".replace(b"@", prefix)
    for match in re.finditer(formula, rows):
        start = rows.rfind(b"<%sc" % prefix, 0, match.start())
        tag = rows[start : match.start()]
        if match[1] and b't="str"' in tag:  # The formula was worked out, and gave an empty text.
            continue
        if (place := _place(tag)) is None:
            raise Refused("The workbook has formulas without values. Open it in a spreadsheet and save it again.")
        yield place


def _styled_cells(rows: bytes, prefix: bytes, styles: dict[bytes, int]) -> list[tuple[bytes, bytes]]:
    return re.findall(rb'(<%sc\s[^>]*?\bs="(%s)"[^>/]*>)' % (prefix, b"|".join(styles)), rows) if styles else []


def _place(tag: bytes) -> tuple[int, int] | None:
    reference = _REFERENCE.search(tag)
    return (int(reference[2]) - 1, _column_number(reference[1]) - 1) if reference else None


@cache
def _column_number(letters: bytes) -> int:
    return _column_number(letters[:-1]) * 26 + letters[-1] - ord("A") + 1 if letters else 0
