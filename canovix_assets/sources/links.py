"""The links of a web page, each with the period that the words around it give.

<h2>2024</h2>                                    <- the heading lends its year
| Luna     | Plăți           | Publicat   |
| Ianuarie | <a>Descarcă</a> | 05.02.2024 |      <- the row gives the month; a date of publication gives nothing
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePosixPath
from urllib.parse import urljoin

import httpx
from lxml import etree

from canovix_assets.errors import Refused
from canovix_assets.normalize.periods import Period, plain_words, read_period, unaccented
from canovix_assets.sources.addresses import web_url
from canovix_assets.sources.offer import TABLE_FORMATS, file_format

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "summary", "caption", "dt", "legend")
_INLINE = frozenset(("b", "strong", "i", "em", "u", "span", "font", "small"))
_LINE_BREAKS = frozenset(("br", "hr", "p", "div", "ul", "ol", "li", "table", "details", *_HEADINGS))
#: Longer text is an article in a table that lays out the page, and no label.
_LONGEST_LABEL = 300
_MOST_SIBLINGS = 60

_FORMAT_WORD = re.compile(r"\b(csv|xlsx?|excel|ods|json|xml|dbf|zip|pdf|docx?)\b")
_DOWNLOAD_WORD = re.compile(r"download|descarc|attachment|get_?file")
_PUBLISHED = r"public(?:at|ar)|postat|postar|afisat|afisar|adaugat|incarcat|modificat|published|posted|uploaded"
#: A date of publication, and a size such as `2048 KB`, look like periods.
_NO_PERIOD = re.compile(
    rf"(?:{_PUBLISHED})\D{{0,25}}?(?:\d\d?[\W_]+\w+[\W_]+\d{{4}}|\d{{4}}-\d\d-\d\d)"
    r"|\b\d[\d.,]*\s*(?:[kmg]i?[bo]|bytes|octeti)\b",
    re.IGNORECASE,
)
#: Lent to a label to see whether it names a month or a quarter at all.
_ANY_YEAR = 2000


@dataclass(frozen=True)
class FileLink:
    url: str
    #: The file's name.
    name: str
    text: str
    #: The file's extension, or the format that the link mentions. Empty when nothing says.
    format: str
    #: The other words of its line and its row, and the header of its column.
    context: tuple[str, ...]
    period: Period | None

    @property
    def is_table(self) -> bool:
        """Whether it leads to a file that may hold a table, and not to a document or another page."""
        if self.format:
            return self.format in TABLE_FORMATS
        path = self.url.split("/", 3)[-1]
        return _DOWNLOAD_WORD.search(unaccented(f"{self.text} {path}").lower()) is not None


def parse_page(markup: str, url: httpx.URL) -> tuple[str, list[FileLink]]:
    """The title of a page that was served from `url`, and one link for each address that it leads to."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = etree.fromstring(markup.encode(), parser)
    if root is None:
        return "", []
    etree.strip_elements(root, "script", "style", "template", with_tail=False)
    for base in root.xpath("//base/@href")[:1]:
        url = _resolve(base, url) or url
    by_url: dict[str, list[FileLink]] = {}
    for link in _links(root, url):
        by_url.setdefault(link.url, []).append(link)
    titles = [_text(element) for element in root.xpath("//h1") + root.xpath("//title")]
    return next(filter(None, titles), ""), [_merge(same) for same in by_url.values()]


def _merge(same: Sequence[FileLink]) -> FileLink:
    """One link for several to the same file, such as an icon and a label."""
    if len(same) == 1:
        return same[0]
    labelled = [link for link in same if _names_a_period(link.text)] or same
    periods = {link.period for link in labelled if link.period}
    exact = [period for period in periods if not any(period.holds(other) for other in periods - {period})]
    if len(exact) > 1:
        # April's link was copied from March's and still leads to its file. Only the file's name can tell.
        exact = [period for period in exact if period == read_period(same[0].name)]
    period = exact[0] if exact else None
    texts = dict.fromkeys(link.text for link in same if link.text)
    format = next((link.format for link in same if link.format), "")
    return replace(same[0], text=" ".join(texts), format=format, period=period)


def _links(root: etree._Element, base: httpx.URL) -> Iterator[FileLink]:
    """Walk the page in order, keeping the headings that are in force."""
    headings: dict[int, str] = {}
    row_labels: dict[etree._Element, list[str]] = {}
    for element in root.iter("a", "table", "tr", "p", "strong", "b", *_HEADINGS):
        if element.tag == "table":
            row_labels |= _table_labels(element)
        elif element.tag == "a":
            url = _resolve(element.get("href", ""), base)
            if url is not None and url != base:
                yield _link(element, url, _context(element, row_labels), list(headings.values())[::-1])
        elif level := _heading_level(element):
            headings = {outer: text for outer, text in headings.items() if outer < level}
            headings[level] = _label(_text(element))


def _heading_level(element: etree._Element) -> int | None:
    """1 to 6 for `h1` to `h6`, and 7 for what stands in for one, such as a line that says only `Anul 2024`."""
    if element.tag in _HEADINGS:
        return min(_HEADINGS.index(element.tag) + 1, 7)
    is_a_year = re.fullmatch(r"(?i)(?:anul )?(?:19|20)\d\d ?:?", _text(element))
    is_beside_others = element.tag != "tr" and element.xpath("ancestor::a | ancestor::*[self::td or self::th][../*[2]]")
    return 7 if is_a_year and element.find(".//a") is None and not is_beside_others else None


def _resolve(href: str, base: httpx.URL) -> httpx.URL | None:
    """None for `mailto:`, `javascript:` and whatever else is no web address."""
    try:
        # Joined as text, since each of httpx's operations parses the address again.
        url = web_url(urljoin(str(base), href.strip()).partition("#")[0])
    except (Refused, ValueError):
        return None
    return url.copy_with(userinfo=b"") if url.userinfo else url


def _link(anchor: etree._Element, url: httpx.URL, context: list[str], headings: list[str]) -> FileLink:
    text = _text(anchor) or anchor.get("title") or " ".join(anchor.xpath(".//img/@alt"))
    # `get.php?file=plati.xlsx` names its file in the query.
    places = (url.path, *url.params.values(), anchor.get("download", ""), text)
    names = [PurePosixPath(place).name for place in places]
    name = next((name for name in names if "." in name and file_format(name)), "")
    format = file_format(name)
    # The name of a script or a page dates nothing: `/files/2017` is a serial number.
    period = _period(_label(text), context, name, headings)
    if not name:
        name = names[0] or url.host
        format = "html" if name.lower().endswith((".htm", ".html")) else _mentioned_format(anchor, text)
    return FileLink(str(url), name, text, format, tuple(context), period)


def _mentioned_format(anchor: etree._Element, text: str) -> str:
    """The format that the link's text, type or icon gives."""
    hints = " ".join([text, *anchor.xpath("@type | .//@class | .//@src")])
    mention = _FORMAT_WORD.search(hints.lower().replace("_", " "))
    return mention[1].replace("excel", "xls") if mention else ""


# The period


def _period(text: str, context: Sequence[str], name: str, headings: Sequence[str]) -> Period | None:
    """From the text, or else the row, the name or the headings. A later one may narrow a year to a part of it."""
    # A cell that is only a number may be a year, or the number of the row.
    labels = [text, *sorted(context, key=str.isdigit), name]
    year = _first_year([*labels, *headings])
    periods = [period for label in labels if (period := _read(label, year))]
    if _read(text, year) is None:
        periods = sorted(periods, key=lambda period: _is_upload_day(period, periods))
    periods += [period for heading in headings if (period := _read(heading, year))]
    if not periods:
        return None
    period = periods[0]
    for other in periods[1:]:
        if period.exceeds_half_a_year and period.holds(other) and other.days > 1:
            period = other
    # `Decembrie`, with no year to borrow, must not take the period of a file that was exported in January.
    for label in labels:
        if _read(label, year) is None and (part := _read(label, _whole_year(period.last.year))):
            return part if part.holds(period) else None
    return period


def _is_upload_day(period: Period, periods: Sequence[Period]) -> bool:
    """A day beside a link is when it was put up, unless the other labels only give the year that it falls in."""
    others = [other for other in periods if other.days > 1]
    return period.days == 1 and not all(other.exceeds_half_a_year and other.holds(period) for other in others)


def _read(label: str, year: Period | None) -> Period | None:
    """The label's period. A bare number is a row's or a part's number, and no month."""
    return read_period(label, year if re.search("[a-zM]", plain_words(label)) else None)


def _first_year(labels: Sequence[str]) -> Period | None:
    """The first period of over half a year that the labels name. A link called `Martie` can borrow its year."""
    periods = filter(None, map(read_period, labels))
    return next((period for period in periods if period.exceeds_half_a_year), None)


def _whole_year(year: int) -> Period:
    return Period(date(year, 1, 1), date(year, 12, 31))


def _names_a_period(text: str) -> bool:
    return _read(_label(text), _whole_year(_ANY_YEAR)) is not None


# The words around a link


def _context(anchor: etree._Element, row_labels: dict[etree._Element, list[str]]) -> list[str]:
    """The link's own line, then the list items that hold it, then its row and column."""
    labels = [_line_around(anchor)]
    for ancestor in anchor.iterancestors("td", "th", "li"):
        if ancestor.tag != "li":
            labels += row_labels.get(ancestor, [])
            break
        # <li>2024<ul><li>the link</li></ul></li>
        inner_list = next(ancestor.iterchildren("ul", "ol"), None)
        if inner_list is not None:
            labels += [ancestor.text or "", *map(_text, inner_list.itersiblings(preceding=True))]
    return [label for label in map(_label, labels) if label]


def _line_around(anchor: etree._Element) -> str:
    """The text on the link's line that is in no link.

    Where several links share a line, each takes the nearest period on the side where the line's labels are:
    `Martie: <a>xls</a> <a>pdf</a> Aprilie: <a>xls</a>`, or `<a>xls</a> Martie, <a>xls</a> Aprilie`.
    """
    node = anchor
    while node.getparent().tag in _INLINE and len(node.getparent()) == 1 and not _own_text(node):
        node = node.getparent()
    before, after = _runs_of_text(node, preceding=True), _runs_of_text(node, preceding=False)
    if len(before) == len(after) == 1:
        return f"{before[0]} {after[0]}"
    starts_with_label, ends_with_label = _names_a_period(before[-1]), _names_a_period(after[-1])
    if starts_with_label == ends_with_label:
        return ""
    return next(filter(_names_a_period, before if starts_with_label else after))


def _own_text(node: etree._Element) -> str:
    """The text beside an only child."""
    return f"{node.getparent().text or ''}{node.tail or ''}".strip()


def _runs_of_text(node: etree._Element, preceding: bool) -> list[str]:
    """The text between the links on one side of `node`, nearest first, as far as the end of the line."""
    runs: list[list[str]] = [[] if preceding else [node.tail or ""]]
    for count, sibling in enumerate(node.itersiblings(preceding=preceding)):
        if preceding:
            runs[-1].append(sibling.tail or "")
        if sibling.tag in _LINE_BREAKS or count > _MOST_SIBLINGS:
            break
        if sibling.tag == "a" or sibling.find(".//a") is not None:
            runs.append([])
        else:
            runs[-1].append(_text(sibling))
        if not preceding:
            runs[-1].append(sibling.tail or "")
    else:
        if preceding:
            runs[-1].append(node.getparent().text or "")
    return [" ".join(reversed(run) if preceding else run) for run in runs]


def _table_labels(table: etree._Element) -> dict[etree._Element, list[str]]:
    """For each cell with a link: its row's cells that have none, and its column's header."""
    labels: dict[etree._Element, list[str]] = {}
    headers: dict[int, str] = {}
    for cells in _grid(table):
        texts = {column: _text(cell) for column, cell in cells.items() if cell.find(".//a[@href]") is None}
        if len(texts) == len(cells):
            if len(set(cells.values())) > 1:
                is_header = not headers or all(cell.tag == "th" for cell in cells.values())
                headers |= {column: text for column, text in texts.items() if is_header or _names_a_period(text)}
            continue
        upload_dates = {column for column, header in headers.items() if re.search(_PUBLISHED, plain_words(header))}
        row = [text for column, text in texts.items() if column not in upload_dates]
        for column in cells.keys() - texts.keys():
            labels.setdefault(cells[column], [*row, headers.get(column, "")])
    return labels


def _grid(table: etree._Element) -> Iterator[dict[int, etree._Element]]:
    """Each row's cells by column. A merged cell is in every row and column that it covers."""
    merged: dict[int, tuple[etree._Element, int]] = {}
    for number, row in enumerate(table.xpath("tr | thead/tr | tbody/tr | tfoot/tr")):
        cells = {column: cell for column, (cell, until) in merged.items() if number < until}
        column = 0
        for cell in row.iterchildren("td", "th"):
            for _ in range(min(_span(cell, "colspan"), 100)):
                while column in cells:
                    column += 1
                cells[column] = cell
                merged[column] = cell, number + _span(cell, "rowspan")
        yield dict(sorted(cells.items()))


def _span(cell: etree._Element, attribute: str) -> int:
    value = cell.get(attribute, "").strip()[:6]
    return max(int(value), 1) if value.isdecimal() else 1


def _label(text: str) -> str:
    """The text, less what only looks like a period."""
    text = " ".join(text.split())
    return _NO_PERIOD.sub(" ", unaccented(text)).strip() if len(text) <= _LONGEST_LABEL else ""


def _text(element: etree._Element) -> str:
    return " ".join(" ".join(element.itertext()).split())
