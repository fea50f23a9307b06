"""The stored cells of an ODS file (OpenDocument 1.3, part 3, chapters 9 and 16)."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags, flags, spliced
from canovix_assets.normalize.typed_cells import DATE, ERROR
from canovix_assets.reading.grid import Merge
from canovix_assets.reading.signatures import PASSWORD
from canovix_assets.reading.workbooks.ods_styles import OdsStyles
from canovix_assets.reading.workbooks.stored import (
    FALSE,
    TRUE,
    UNSAVED_FORMULA,
    Formula,
    StoredCells,
    StoredSheet,
    TextRun,
    check_size,
    damaged,
    text_of_runs,
)
from canovix_assets.reading.workbooks.sums import add_own_column
from canovix_assets.reading.workbooks.tags import (
    Indexes,
    Malformed,
    Spans,
    Tags,
    floats_or_nan,
    open_part,
    owners,
    parse_part,
    stretches,
    unescaped,
)

_TABLE = re.compile(rb"(?=<table:table\s)")
#: Comments and drawings have paragraphs of their own, which are not the cell's.
_NOT_IN_THE_CELL = re.compile(
    rb"<(office:annotation|table:shapes|draw:[\w-]+)[\s>](?<!/>)(?:[^>]*[^/]>)?.*?</\1>", re.S
)
_BREAKS = {r"</text:p>\s*<text:p\b[^>]*>|<text:line-break\s*/>": "\n", r"<text:(?:s|tab)\b[^>]*>": " "}
_DURATION = r"^(?P<sign>-?)P(?:(?P<days>\d+)D)?T?(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>[\d.]+)S)?$"
_LAST_ROW = 1 << 24


def read(path: Path, encoding: str | None) -> Iterator[StoredSheet]:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise Refused(PASSWORD())
        try:
            if "content.xml" not in names:
                raise Malformed("its content is missing")
            yield from _sheets(archive)
        except Malformed as fault:
            raise damaged("ODS", fault) from None


def _sheets(archive: zipfile.ZipFile) -> Iterator[StoredSheet]:
    stream, _ = open_part(archive, "content.xml")
    styles: OdsStyles | None = None
    table: _Table | None = None
    for xml in stretches(stream, b"</table:table-row>", b"office:document-content"):
        styles = styles or OdsStyles(list(_style_parts(archive, xml)))
        if b"<office:annotation" in xml or b"<draw:" in xml:
            xml = _NOT_IN_THE_CELL.sub(b"", xml)
        continued, *begun = _TABLE.split(xml) if b"table:name=" in xml else [xml]
        if table:
            table.add(Tags(continued))
        for piece in begun:
            if table:
                yield table.sheet
            table = _Table(Tags(piece), styles)
    if table:
        yield table.sheet


def _style_parts(archive: zipfile.ZipFile, first_stretch: bytes) -> Iterator[Element]:
    if "styles.xml" in archive.namelist():
        yield parse_part(archive.read("styles.xml"))
    yield parse_part(first_stretch.partition(b"<office:body")[0] + b"</office:document-content>")


class _Table:
    """One sheet, read stretch by stretch. Rows and cells do not say where they are, so they are counted."""

    def __init__(self, tags: Tags, styles: OdsStyles) -> None:
        own_tag = np.zeros(1, np.intp)
        name, style = (
            tags.text(tags.attribute(own_tag, key))[0].as_py() for key in (b"table:name", b"table:style-name")
        )
        self.sheet = StoredSheet(name, styles.cell_styles, is_hidden=styles.hides_table(style))
        self._styles = styles
        self._next_row = self._depth = 0
        columns = tags.named(b"table:table-column")
        ends = np.minimum(np.cumsum(_repeats(tags, columns, b"columns")), limits.MAX_COLUMNS)
        groups = np.repeat(np.arange(len(columns)), np.diff(ends, prepend=0))
        self.sheet.hidden_columns += np.flatnonzero(_is_hidden(tags, columns)[groups]).tolist()
        #: A cell with no style of its own has its column's. The last serves the columns that are not listed.
        self._column_styles = pa.concat_arrays([_default_styles(tags, columns).take(groups), pa.array([""])])
        self.add(tags)

    def add(self, tags: Tags) -> None:
        row_tags = tags.named(b"table:table-row")
        heights = _repeats(tags, row_tags, b"rows")
        tops = self._next_row + np.cumsum(heights) - heights
        self._next_row += int(heights.sum())
        depths = self._depths(tags, row_tags)
        cell_tags = np.sort(np.concatenate([tags.named(b"table:table-cell"), tags.named(b"table:covered-table-cell")]))
        if not len(cell_tags) or not len(row_tags):
            return
        if cell_tags[0] < row_tags[0]:
            raise Malformed("a cell stands outside any row")
        in_row = owners(row_tags, cell_tags)
        widths = _repeats(tags, cell_tags, b"columns")
        before = np.cumsum(widths) - widths
        lefts = before - before[np.minimum(cell_tags.searchsorted(row_tags), len(cell_tags) - 1)][in_row]

        cells = _Cells(tags, cell_tags, self._styles)
        filled = np.flatnonzero(cells.is_text | ~np.isnan(cells.values))
        names = tags.raw(tags.attribute(cell_tags[filled], b"table:style-name"))
        for inherited in (
            _default_styles(tags, row_tags).take(in_row[filled]),
            self._column_styles.take(np.minimum(lefts[filled], len(self._column_styles) - 1)),
        ):
            names = pc.if_else(pc.equal(names, ""), inherited, names)
        styles = self._styles.indexes(names, cells.types.take(filled))

        copies, rows, columns = _spread(tops[in_row[filled]], heights[in_row[filled]], lefts[filled], widths[filled])
        chosen = filled[copies]
        stored = StoredCells(rows, columns, styles[copies], cells.values[chosen], cells.is_text[chosen])
        self.sheet.add(stored, cells.texts, stored.is_text)
        self._add_merges(tags, cell_tags, tops[in_row], lefts)
        self._add_formulas(tags, cells.formulas, tops[in_row], lefts)
        is_hidden = _is_hidden(tags, row_tags)
        for row in np.intersect1d(np.flatnonzero(is_hidden | (depths > 0)), in_row[filled]):
            span = range(tops[row], tops[row] + heights[row])
            self.sheet.hidden_rows += span if is_hidden[row] else ()
            self.sheet.outline |= dict.fromkeys(span, int(depths[row]))

    def _depths(self, tags: Tags, row_tags: Indexes) -> Indexes:
        """How many groups each row is inside."""
        opened, closed = tags.named(b"table:table-row-group"), tags.named(b"/table:table-row-group")
        depths: Indexes = self._depth + opened.searchsorted(row_tags) - closed.searchsorted(row_tags)
        self._depth += len(opened) - len(closed)
        return depths

    def _add_merges(self, tags: Tags, cell_tags: Indexes, rows: Indexes, columns: Indexes) -> None:
        heights = tags.numbers(tags.attribute(cell_tags, b"table:number-rows-spanned"), np.int32, default=1)
        widths = tags.numbers(tags.attribute(cell_tags, b"table:number-columns-spanned"), np.int32, default=1)
        corners = np.stack([rows, columns, rows + heights - 1, columns + widths - 1], axis=1)
        self.sheet.merges += map(Merge._make, corners[(heights > 1) | (widths > 1)].tolist())

    def _add_formulas(self, tags: Tags, formulas: Spans, rows: Indexes, columns: Indexes) -> None:
        cells = np.flatnonzero(formulas.is_filled & (columns < limits.MAX_COLUMNS))
        if not len(cells):
            return
        # `of:=SUM([.B2:.B9])` is Excel's `SUM(B2:B9)`. A cell of another sheet keeps its point, and is no match.
        texts = pc.replace_substring_regex(tags.raw(formulas.at(cells)), r"^\w*:?=|\[\.|\]|(:)\.", r"\1")
        for index in np.flatnonzero(add_own_column(texts, columns[cells].astype(np.int32))):
            self.sheet.formulas.append(
                Formula(int(rows[cells[index]]), int(columns[cells[index]]), texts[index].as_py())
            )


def _repeats(tags: Tags, chosen: Indexes, what: bytes) -> NDArray[np.int64]:
    repeats = tags.numbers(tags.attribute(chosen, b"table:number-%s-repeated" % what), np.int64, default=1)
    return np.asarray(np.clip(repeats, 1, _LAST_ROW))


def _is_hidden(tags: Tags, chosen: Indexes) -> Flags:
    visibility = tags.attribute(chosen, b"table:visibility")
    return visibility.is_filled & ~tags.equal(visibility, b"visible")


def _default_styles(tags: Tags, chosen: Indexes) -> pa.Array:
    return tags.raw(tags.attribute(chosen, b"table:default-cell-style-name"))


def _spread(
    tops: Indexes, heights: Indexes, lefts: Indexes, widths: Indexes
) -> tuple[Indexes, NDArray[np.int32], NDArray[np.int32]]:
    """For each cell that these repeated cells stand for: which of them it copies, its row and its column."""
    counts = heights * widths
    check_size(cells=int(max(counts.sum(dtype=float), tops.max(initial=0), lefts.max(initial=0))))
    copies = np.repeat(np.arange(len(counts)), counts)
    down, across = np.divmod(np.arange(len(copies)) - (np.cumsum(counts) - counts)[copies], widths[copies])
    rows, columns = (tops[copies] + down).astype(np.int32), (lefts[copies] + across).astype(np.int32)
    order = np.argsort(rows, kind="stable")
    return copies[order], rows[order], columns[order]


class _Cells:
    """The values of a stretch's cells: a number, an index into `texts` where `is_text`, or NaN for none."""

    def __init__(self, tags: Tags, cell_tags: Indexes, styles: OdsStyles) -> None:
        self._tags, self._cell_tags, self._styles = tags, cell_tags, styles
        types = tags.attribute(cell_tags, b"office:value-type")
        self.types = tags.raw(types)
        self.formulas = tags.attribute(cell_tags, b"table:formula")
        self.values = np.full(len(cell_tags), np.nan)
        self.is_text = np.zeros(len(cell_tags), bool)
        self.texts = pa.array([], pa.string())

        is_number = tags.attribute(cell_tags, b"office:value").is_filled & ~tags.equal(types, b"string")
        self.values[is_number] = floats_or_nan(self._attribute(is_number, b"office:value"))
        if (is_date := tags.equal(types, b"date")).any():
            self._read_dates(is_date)
        if (is_time := tags.equal(types, b"time")).any():
            self.values[is_time] = _days(self._attribute(is_time, b"office:time-value"))
        if (is_boolean := tags.equal(types, b"boolean")).any():
            is_true = pc.equal(pc.ascii_lower(self._attribute(is_boolean, b"office:boolean-value")), "true")
            self._set_texts(is_boolean, pc.if_else(is_true, TRUE, FALSE))
        self._read_texts(has_type=types.is_filled)

    def _attribute(self, chosen: Flags, name: bytes) -> pa.Array:
        return self._tags.text(self._tags.attribute(self._cell_tags[chosen], name))

    def _set_texts(self, chosen: Flags | Indexes, texts: pa.Array) -> None:
        self.values[chosen] = len(self.texts) + np.arange(len(texts))
        self.is_text[chosen] = True
        self.texts = pa.concat_arrays([self.texts, texts])

    def _read_dates(self, is_date: Flags) -> None:
        """As Excel's day numbers, which the shared rules read. Those before March 1900 have none, and are spelled."""
        written = pc.replace_substring_regex(self._attribute(is_date, b"office:date-value"), r"(Z|[-+]\d\d:\d\d)$", "")
        try:
            moments = np.array(written.cast(pa.timestamp("us")))
        except pa.ArrowInvalid:
            return  # Each is then read as the text that it shows.
        serials = (moments - np.datetime64("1899-12-30")) / np.timedelta64(1, "D")
        self.values[is_date] = serials
        if (is_early := (serials < 61) & ((serials < 0) | (serials >= 1))).any():
            days = pc.utf8_slice_codeunits(written.filter(is_early), 0, 10)
            self._set_texts(np.flatnonzero(is_date)[is_early], pc.binary_join_element_wise(DATE, days, ""))

    def _read_texts(self, has_type: Flags) -> None:
        tags = self._tags
        is_error = tags.equal(tags.attribute(self._cell_tags, b"calcext:value-type"), b"error")
        paragraphs = self._paragraphs()
        chosen = np.flatnonzero((np.isnan(self.values) | is_error) & paragraphs.is_filled)
        is_unsaved = self.formulas.is_filled & ~has_type & ~paragraphs.is_filled
        texts = self._plain(tags.raw(paragraphs.at(chosen)))
        is_error = is_error[chosen]
        if self.formulas.is_filled.any():
            is_error |= self.formulas.is_filled[chosen] & flags(pc.match_substring_regex(texts, "^(#[A-Z]|Err:)"))
        if is_error.any():
            texts = pc.if_else(is_error, pc.binary_join_element_wise(ERROR, texts, ""), texts)
        self._set_texts(chosen, texts)
        self._set_texts(is_unsaved, pa.repeat(UNSAVED_FORMULA, int(is_unsaved.sum())))
        is_unshown = np.isnan(self.values) & tags.attribute(self._cell_tags, b"office:string-value").is_filled
        self._set_texts(is_unshown, self._attribute(is_unshown, b"office:string-value"))

    def _paragraphs(self) -> Spans:
        """Each cell's markup, from the text of its first paragraph to the end of its last."""
        tags, cells = self._tags, self._cell_tags
        spans = Spans(np.zeros(len(cells), np.intp), np.zeros(len(cells), np.intp))
        opening, closing = (found[found > cells[0]] for found in (tags.named(b"text:p"), tags.named(b"/text:p")))
        holders, firsts = np.unique(owners(cells, opening), return_index=True)
        spans.starts[holders] = spans.ends[holders] = tags.content(opening[firsts]).starts
        np.maximum.at(spans.ends, owners(cells, closing), tags.starts[closing])
        return spans

    def _plain(self, markup: pa.Array) -> pa.Array:
        rich = np.flatnonzero(flags(pc.match_substring(markup, "<")))
        if not len(rich):
            return unescaped(markup)
        texts = markup.take(rich)
        for pattern, replacement in _BREAKS.items():
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        if marked := self._styles.marked_spans:
            with_runs = np.flatnonzero(
                flags(pc.match_substring_regex(texts, f'"({"|".join(map(re.escape, marked))})"'))
            )
            mended = [text_of_runs(_runs(text, marked)) for text in texts.take(with_runs).to_pylist()]
            texts = spliced(texts, with_runs, pa.array(mended, pa.string()))
        return unescaped(spliced(markup, rich, pc.replace_substring_regex(texts, "<[^>]*>", "")))


def _runs(markup: str, marked: dict[str, TextRun]) -> list[TextRun]:
    fonts, runs = [TextRun("")], []
    for piece in re.split("(<[^>]*>)", markup):
        if piece.startswith("<text:span") and not piece.endswith("/>"):
            name = re.search('style-name="([^"]*)"', piece)
            fonts.append(marked.get(name[1] if name else "", fonts[-1]))
        elif piece.startswith("</text:span") and len(fonts) > 1:
            fonts.pop()
        elif piece and not piece.startswith("<"):
            runs.append(fonts[-1]._replace(text=piece))
    return runs


def _days(durations: pa.Array) -> NDArray[Any]:
    """Lengths of time such as `PT27H05M00S`, in days."""
    parts = pc.extract_regex(durations, _DURATION)
    total = np.where(flags(pc.is_valid(parts)), 0.0, np.nan)
    for name, per_day in (("days", 1), ("hours", 24), ("minutes", 1440), ("seconds", 86_400)):
        total += np.nan_to_num(floats_or_nan(pc.struct_field(parts, name).fill_null("0"))) / per_day
    return np.where(flags(pc.equal(pc.struct_field(parts, "sign"), "-")), -total, total)
