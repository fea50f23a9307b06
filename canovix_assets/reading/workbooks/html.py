"""The tables of an HTML page, which many systems export under the name `.xls`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from canovix_assets.errors import Refused
from canovix_assets.phrases import shortened
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.dialect import detect_encoding
from canovix_assets.reading.grid import Merge
from canovix_assets.reading.signatures import HEADED_PAGE, PAGE, NotATable
from canovix_assets.reading.workbooks.stored import StoredSheet, Style, TextRun, check_width, damaged, text_of_runs

PAGE_CUT_SHORT = ProblemKind(
    "page_cut_short", "The page ends in the middle of a table, so it was cut short. Download it again."
)
_STYLES = [Style(is_bold=is_bold, is_struck=is_struck) for is_struck in (False, True) for is_bold in (False, True)]
#: Each look, by the tags that give it and the CSS that does.
_TAGS = {"b": "bold", "strong": "bold", "s": "struck", "strike": "struck", "del": "struck", "sup": "raised"}
_CSS = {
    "bold": re.compile(r"font-weight\s*:\s*(bold|[6-9]00)", re.I),
    "struck": re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.I),
    "raised": re.compile(r"vertical-align\s*:\s*super", re.I),
    "hidden": re.compile(r"display\s*:\s*none|visibility\s*:\s*(hidden|collapse)", re.I),
}
#: Classes that hide text in common style sheets, which a saved page does not carry with it.
_HIDING_CLASSES = ("sortkey", "sr-only", "visually-hidden", "d-none", "hidden")
_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:sm|md|lg|xl)[-:](?:inline|block|table|flex)")

Looks = frozenset[str]


class _Piece(NamedTuple):
    text: str
    looks: Looks


def read(path: Path, encoding: str | None) -> Iterator[StoredSheet]:
    encoding = encoding or detect_encoding(path)
    try:
        text = path.read_bytes().decode(encoding)
    except UnicodeDecodeError as fault:
        raise damaged("HTML", fault) from None
    page = _parse(text)
    classes = _class_looks(page)
    etree.strip_elements(page, "script", "style", with_tail=False)
    tables = [table for table in page.iter("table") if not _is_page_layout(table)]
    if not tables:
        heading = shortened(" ".join(page.xpath("string((//title|//h1)[1])").split()), 80)
        raise NotATable(HEADED_PAGE(cells={"heading": heading}) if heading else PAGE())
    for number, table in enumerate(tables, 1):
        yield _read_table(table, f"Table {number}", classes)


def _parse(text: str) -> etree._Element:
    is_table_open = len(re.findall(r"(?i)<table\b", text)) > len(re.findall(r"(?i)</table\b", text))
    if is_table_open and not re.search(r"(?i)</(?:body|html)\b", text[-2000:]):
        raise Refused(PAGE_CUT_SHORT())
    page = etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True))
    if page is None:
        raise NotATable(PAGE())
    for block in page.iter("br", "p", "div", "li"):
        block.tail = f"\n{block.tail or ''}"
    return page


def _class_looks(page: etree._Element) -> dict[str, Looks]:
    """What the page's own style sheets say of each class. Rules for print or for small screens are left out."""
    classes = dict.fromkeys(_HIDING_CLASSES, frozenset({"hidden"}))
    css = "".join(sheet.text or "" for sheet in page.iter("style"))
    css = re.sub(r"@media[^{]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}", "", css)
    for rule in css.split("}"):
        selectors, _, declarations = rule.rpartition("{")
        for name in re.findall(r"(?:^|,|<!--)\s*\w*\.([\w-]+)\s*(?=,|$)", selectors):
            classes[name] = classes.get(name, frozenset()) | _css_looks(declarations)
    return classes


def _css_looks(declarations: str) -> Looks:
    return frozenset(look for look, pattern in _CSS.items() if pattern.search(declarations))


def _looks(element: etree._Element, classes: dict[str, Looks]) -> Looks:
    looks = {_TAGS[element.tag]} if element.tag in _TAGS else set()
    if element.attrib:
        looks |= _css_looks(element.get("style", ""))
        looks.update(*(classes.get(name, ()) for name in element.get("class", "").split()))
        if _SHOWN_ON_WIDE_SCREENS.search(element.get("class", "")):
            looks.discard("hidden")
        if element.get("hidden") is not None:
            looks.add("hidden")
    return frozenset(looks)


def _pieces(element: etree._Element, looks: Looks, classes: dict[str, Looks]) -> Iterator[_Piece]:
    """The visible stretches of an element's text."""
    if element.text:
        yield _Piece(element.text, looks)
    for child in element:
        own = _looks(child, classes)
        if "hidden" not in own:
            yield from _pieces(child, looks | own, classes)
        if child.tail:
            yield _Piece(child.tail, looks)


def _read_cell(cell: etree._Element, looks: Looks, classes: dict[str, Looks]) -> tuple[int, str]:
    """Its index in `_STYLES`, and its text."""
    if not len(cell):
        return ("bold" in looks) + 2 * ("struck" in looks), cell.text or ""
    pieces = list(_pieces(cell, looks, classes))
    filled = [piece.looks for piece in pieces if piece.text.strip()]
    throughout = frozenset.intersection(*filled) if filled else frozenset()
    is_struck = "struck" in throughout
    runs = [TextRun(text, "struck" in own and not is_struck, "raised" in own) for text, own in pieces]
    return ("bold" in throughout) + 2 * is_struck, text_of_runs(runs)


def _is_page_layout(table: etree._Element) -> bool:
    """A table that mostly holds other tables only arranges the page."""
    inner = table.findall(".//table")
    return bool(inner) and sum(map(_text_length, inner)) > _text_length(table) / 2


def _text_length(element: etree._Element) -> int:
    return sum(map(len, element.itertext()))


def _read_table(table: etree._Element, name: str, classes: dict[str, Looks]) -> StoredSheet:
    lines = table.xpath("thead/tr") + table.xpath("tr|*[not(self::thead or self::tfoot or self::table)]/tr")
    lines += table.xpath("tfoot/tr")
    sheet = StoredSheet(name, _STYLES)
    cells: list[tuple[int, int, int, float | str]] = []
    covered_until: dict[int, int] = {}
    shown_columns, hidden_columns = set[int](), set[int]()
    for row, line in enumerate(lines):
        row_looks, column = _looks(line, classes), 0
        if "hidden" in row_looks:
            sheet.hidden_rows.append(row)
        for cell in line.iterchildren("td", "th"):
            while covered_until.get(column, -1) >= row:
                column += 1
            width, bottom = _span(cell, "colspan"), min(row + _span(cell, "rowspan"), len(lines)) - 1
            check_width(name, column + width)
            looks = _looks(cell, classes)
            (hidden_columns if "hidden" in looks else shown_columns).add(column)
            cells.append((row, column, *_read_cell(cell, row_looks | looks, classes)))
            if width > 1 or bottom > row:
                sheet.merges.append(Merge(row, column, bottom, column + width - 1))
                covered_until |= dict.fromkeys(range(column, column + width), bottom)
            column += width
    sheet.hidden_columns += hidden_columns - shown_columns
    sheet.add_each(cells)
    return sheet


def _span(cell: etree._Element, attribute: str) -> int:
    span = cell.get(attribute)
    return max(int(span), 1) if span and span.strip().isdecimal() else 1
