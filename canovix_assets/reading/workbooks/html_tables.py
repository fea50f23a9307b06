"""The tables of an HTML page, which many systems export under the name `.xls`."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from canovix_assets.errors import Refused
from canovix_assets.phrases import shortened
from canovix_assets.reading.encoding import detect_encoding
from canovix_assets.reading.signatures import NotATable
from canovix_assets.reading.workbooks.cells import Range, RawSheet, check_width, sheet_of


def read_html(path: Path, encoding: str | None) -> Iterator[RawSheet]:
    page = _parse(path.read_bytes().decode(encoding or detect_encoding(path)))
    tables = [table for table in page.iter("table") if not _is_page_layout(table)]
    if not tables:
        heading = shortened(" ".join(page.xpath("string((//title|//h1)[1])").split()), 80)
        raise NotATable("an HTML page with no table" + (f", headed {heading!r}" if heading else ""))
    for number, table in enumerate(tables, 1):
        yield _read_table(table, f"Table {number}")


def _parse(text: str) -> etree._Element:
    if len(re.findall(r"(?i)<table\b", text)) > len(re.findall(r"(?i)</table\b", text)) and not re.search(
        r"(?i)</(?:body|html)\b", text[-2000:]
    ):
        raise Refused("The page ends in the middle of a table, so it was cut short. Download it again.")
    page = etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True))
    if page is None:
        raise NotATable("an HTML page with no table")
    etree.strip_elements(page, "script", "style", with_tail=False)
    for block in page.iter("br", "p", "div", "li"):
        block.tail = f"\n{block.tail or ''}"
    return page


def _text(element: etree._Element) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def _is_page_layout(table: etree._Element) -> bool:
    """A table that mostly holds other tables only arranges the page."""
    inner = table.findall(".//table")
    return bool(inner) and sum(len(_text(each)) for each in inner) > len(_text(table)) / 2


def _read_table(table: etree._Element, name: str) -> RawSheet:
    lines = table.xpath("thead/tr") + table.xpath("tr|*[not(self::thead or self::tfoot or self::table)]/tr")
    lines += table.xpath("tfoot/tr")
    rows: list[list[str]] = []
    merges: list[Range] = []
    covered_until: dict[int, int] = {}
    for index, line in enumerate(lines):
        row: list[str] = []
        for cell in line.iterchildren("td", "th"):
            while covered_until.get(len(row), -1) >= index:
                row.append("")
            left, width = len(row), _span(cell, "colspan")
            bottom = min(index + _span(cell, "rowspan"), len(lines)) - 1
            check_width(name, left + width)
            row += [_text(cell)] + [""] * (width - 1)
            if width > 1 or bottom > index:
                merges.append((index, left, bottom, left + width - 1))
                covered_until |= dict.fromkeys(range(left, left + width), bottom)
        rows.append(row)
    return sheet_of(name, rows, merges)


def _span(cell: etree._Element, attribute: str) -> int:
    span = cell.get(attribute)
    return max(int(span), 1) if span and span.strip().isdecimal() else 1
