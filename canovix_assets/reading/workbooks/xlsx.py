"""The stored cells of an XLSX file (ECMA-376, part 1, chapter 18)."""

import posixpath
import re
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from canovix_assets import limits
from canovix_assets.lazy import lazy
from canovix_assets.normalize.buffers import Flags, flags, mentions, spliced
from canovix_assets.normalize.typed_cells import DATE, ERROR
from canovix_assets.reading.grid import Merge
from canovix_assets.reading.workbooks.number_formats import BUILT_IN
from canovix_assets.reading.workbooks.stored import (
    FALSE,
    TRUE,
    UNSAVED_FORMULA,
    Formula,
    StoredCells,
    StoredSheet,
    Style,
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
    character,
    floats_or_nan,
    open_part,
    owners,
    parse_part,
    stretches,
)

T = TypeVar("T")

_MERGE = re.compile(rb"""mergeCell\s[^>]*?\bref\s*=\s*["']\$?([A-Za-z]{1,3})\$?(\d+):\$?([A-Za-z]{1,3})\$?(\d+)""")
#: How XLSX writes a character that XML does not allow, such as a carriage return.
_CODED_CHARACTER = "_x([0-9A-Fa-f]{4})_"


def read(path: Path, encoding: str | None) -> Iterator[StoredSheet]:
    with zipfile.ZipFile(path) as archive, ThreadPoolExecutor(limits.THREADS) as pool:
        try:
            yield from _Workbook(archive, pool).sheets()
        except Malformed as fault:
            raise damaged("XLSX", fault) from None


class _Workbook:
    def __init__(self, archive: zipfile.ZipFile, pool: ThreadPoolExecutor) -> None:
        self._archive, self._pool = archive, pool
        self._parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        #: By id, the type and the part of each of the workbook's relationships.
        self._links = {
            link.get("Id"): (link.get("Type", "").rpartition("/")[2], _part_name(link.get("Target", "")))
            for link in self._parse("xl/_rels/workbook.xml.rels")
        }

    def sheets(self) -> Iterator[StoredSheet]:
        workbook = self._parse("xl/workbook.xml")
        is_1904 = any(each.get("date1904") in ("1", "true") for each in workbook.iterfind("{*}workbookPr"))
        styles = _read_styles(self._parse(self._linked("styles")))
        shared = self._shared_strings()
        for entry in workbook.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in entry.items() if key.endswith("}id")), None)
            kind, part = self._links.get(link, ("", ""))
            if kind != "worksheet" and (kind or not link):
                continue
            if part not in self._parts:
                raise Malformed("a sheet is missing")
            is_hidden = entry.get("state", "visible") != "visible"
            sheet = StoredSheet(entry.get("name", ""), styles, [shared], is_hidden=is_hidden, is_1904=is_1904)
            self._fill(sheet, part)
            yield sheet

    def _parse(self, part: str) -> Element:
        return parse_part(self._archive.read(self._parts[part]) if part in self._parts else b"<none/>")

    def _linked(self, wanted: str) -> str:
        parts = (part for kind, part in self._links.values() if kind == wanted and part in self._parts)
        return next(parts, f"xl/{wanted.lower()}.xml")

    def _each_stretch(self, part: str, root: bytes, item: bytes, work: Callable[[Tags, bytes], T]) -> Iterator[T]:
        """What `work` makes of each stretch's tags and their prefix, in order. Several are worked on at once."""
        stream, head = open_part(self._archive, self._parts[part])
        found = re.search(rb"<(\w+:)?%s[\s>/]" % root, head)
        if not found:
            raise Malformed(f"{part} is not what its name says")
        prefix = found[1] or b""
        under_way: deque[Future[T]] = deque()
        for xml in stretches(stream, b"</%s%s>" % (prefix, item), prefix + root):
            under_way.append(self._pool.submit(lambda xml: work(Tags(xml), prefix), xml))
            if len(under_way) > limits.THREADS:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()

    def _shared_strings(self) -> pa.Array:
        def read_strings(tags: Tags, prefix: bytes) -> pa.Array:
            return _strings(tags, prefix, tags.named(prefix + b"si"))

        part = self._linked("sharedStrings")
        pieces = [pa.array([], pa.string())]
        for piece in self._each_stretch(part, b"sst", b"si", read_strings) if part in self._parts else ():
            pieces.append(piece)
            check_size(text_bytes=sum(piece.nbytes for piece in pieces))
        return pa.concat_arrays(pieces)

    def _fill(self, sheet: StoredSheet, part: str) -> None:
        shared_formulas: dict[int, Formula] = {}
        next_row = 0
        for rows in self._each_stretch(part, b"worksheet", b"row", _Rows.read):
            numbers = _counted_on(rows.row_numbers, next_row)
            next_row = int(numbers[-1]) + 1 if len(numbers) else next_row
            rows.add_to(sheet, numbers, shared_formulas)


def _part_name(target: str) -> str:
    return posixpath.normpath(posixpath.join("/xl", target.replace("\\", "/"))).lstrip("/").lower()


def _read_styles(part: Element) -> list[Style]:
    formats = {str(key): code for key, code in BUILT_IN.items()}
    formats |= {each.get("numFmtId", ""): each.get("formatCode", "") for each in part.iterfind("{*}numFmts/*")}
    fonts = {str(index): font for index, font in enumerate(part.iterfind("{*}fonts/*"))}
    styles = []
    for entry in part.iterfind("{*}cellXfs/{*}xf"):
        font = fonts.get(entry.get("fontId", "0"), Element("font"))
        indent = next((each.get("indent", "") for each in entry.iterfind("{*}alignment")), "")
        styles.append(
            Style(
                formats.get(entry.get("numFmtId", ""), "General"),
                is_bold=_is_on(font.iterfind("{*}b")),
                is_struck=_is_on(font.iterfind("{*}strike")),
                indent=int(indent[:3]) if indent.isdecimal() else 0,
            )
        )
    # The last one serves each cell whose style is not listed.
    return [*styles, Style()]


def _is_on(switches: Iterable[Element]) -> bool:
    return any(switch.get("val", "1") not in ("0", "false") for switch in switches)


def _strings(tags: Tags, prefix: bytes, holders: Indexes) -> pa.Array:
    """The text in each holder, which is a shared string or a cell. It may come in several runs."""
    pieces = tags.named(prefix + b"t")
    if len(guides := tags.named(prefix + b"rPh")):  # A guide to pronunciation is not shown in the cell.
        pieces = pieces[~np.isin(pieces - 1, guides)]
    texts = tags.text(tags.leaf_content(pieces))
    if mentions(texts, _CODED_CHARACTER):
        coded = np.flatnonzero(flags(pc.match_substring_regex(texts, _CODED_CHARACTER)))
        texts = spliced(texts, coded, pa.array([_decoded(text) for text in texts.take(coded).to_pylist()]))
    offsets = np.append(pieces.searchsorted(holders), len(pieces)).astype(np.int32)
    strings = pc.binary_join(pa.ListArray.from_arrays(offsets, texts), "")

    strikes, alignments = tags.named(prefix + b"strike"), tags.named(prefix + b"vertAlign")
    if not len(strikes) and not len(alignments):
        return strings
    switches = tags.attribute(strikes, b"val")
    strikes = strikes[~switches.is_filled | tags.is_true(switches)]
    raised = alignments[tags.equal(tags.attribute(alignments, b"val"), b"superscript")]
    # A run's font stands just before its text.
    struck_pieces, raised_pieces = (set(pieces.searchsorted(fonts).tolist()) for fonts in (strikes, raised))
    marked = np.unique(owners(holders, np.concatenate([strikes, raised])))
    marked = marked[marked >= 0]
    mended = []
    for holder in marked:
        indexes = range(offsets[holder], offsets[holder + 1])
        mended.append(
            text_of_runs([TextRun(texts[at].as_py(), at in struck_pieces, at in raised_pieces) for at in indexes])
        )
    return spliced(strings, marked, pa.array(mended, pa.string())) if mended else strings


def _decoded(text: str) -> str:
    return re.sub(_CODED_CHARACTER, lambda code: character(int(code[1], 16)), text)


def _counted_on(numbers: NDArray[np.int32], first: int = 0) -> NDArray[np.int32]:
    """The numbers, where each that is missing (negative) is one more than the one before."""
    if numbers.min(initial=0) >= 0:
        return numbers
    numbers, positions = np.append(first - 1, numbers), np.arange(len(numbers) + 1)
    known = np.maximum.accumulate(np.where(numbers >= 0, positions, 0))
    return np.asarray(numbers[known] + positions - known, np.int32)[1:]


class _Rows:
    """A stretch of a sheet's XML. Most of it is read on a worker's thread, before its place in the sheet is known."""

    def __init__(self, tags: Tags, prefix: bytes) -> None:
        self._tags, self._prefix = tags, prefix
        self._row_tags, self._cell_tags = tags.named(prefix + b"row"), tags.named(prefix + b"c")
        if len(self._cell_tags) and (not len(self._row_tags) or self._cell_tags[0] < self._row_tags[0]):
            raise Malformed("a cell stands outside any row")
        self._row_starts = self._cell_tags.searchsorted(self._row_tags)
        references = tags.attribute(self._cell_tags, b"r")
        self._columns, digits = self._read_columns(references)
        #: From 0, and negative where the file leaves a row's number out.
        self.row_numbers = tags.numbers(tags.attribute(self._row_tags, b"r"), np.int32) - 1
        has_cells = self._cells_in_rows > 0
        if (unnumbered := has_cells & (self.row_numbers < 0)).any():
            self.row_numbers[unnumbered] = tags.numbers(digits.at(self._row_starts[unnumbered]), np.int32) - 1

    @classmethod
    def read(cls, tags: Tags, prefix: bytes) -> "_Rows":
        rows = cls(tags, prefix)
        _ = rows._values, rows._styles, rows._formulas, rows._row_marks
        return rows

    def add_to(self, sheet: StoredSheet, row_numbers: NDArray[np.int32], shared_formulas: dict[int, Formula]) -> None:
        rows = np.repeat(row_numbers, self._cells_in_rows)
        found = self._values
        if found.values[found.is_shared].max(initial=-1) >= len(sheet.texts[0]):
            raise Malformed("a cell's text is missing")
        styles = np.where((self._styles >= 0) & (self._styles < len(sheet.styles)), self._styles, len(sheet.styles) - 1)
        cells = StoredCells(rows, self._columns, styles, found.values, found.is_shared | found.is_own_text)
        is_filled = ~np.isnan(found.values)
        if is_filled.all():
            sheet.add(cells, found.texts, found.is_own_text)
        else:
            sheet.add(cells[is_filled], found.texts, found.is_own_text[is_filled])
        self._add_formulas(sheet, rows, shared_formulas)
        is_hidden, levels = self._row_marks
        sheet.hidden_rows += row_numbers[is_hidden].tolist()
        sheet.outline |= zip(row_numbers[levels > 0].tolist(), levels[levels > 0].tolist(), strict=True)
        if not sheet.cells[1:]:
            sheet.hidden_columns += self._hidden_columns()
        if not len(self._cell_tags):  # Merges follow the last row.
            sheet.merges += map(_merge, _MERGE.findall(self._tags.xml))

    @lazy
    def _cells_in_rows(self) -> Indexes:
        return np.diff(self._row_starts, append=len(self._cell_tags))

    def _read_columns(self, references: Spans) -> tuple[NDArray[np.int32], Spans]:
        """Each cell's column, from the letters of a reference such as `AB12`, and where that has its digits."""
        columns = np.zeros(len(references.starts), np.int32)
        starts, is_letter = references.starts.copy(), references.is_filled
        for _ in range(3):
            letters = (self._tags.data.take(starts) | np.uint8(0x20)) - np.uint8(ord("a"))
            is_letter = is_letter & (letters < 26)
            if not is_letter.any():
                break
            columns = np.where(is_letter, columns * 26 + letters + 1, columns)
            starts += is_letter
        columns -= 1
        if columns.min(initial=0) < 0:  # A cell without a reference follows the one before it in its row.
            firsts = self._row_starts[self._cells_in_rows > 0]
            columns[firsts] = np.maximum(columns[firsts], 0)
        return _counted_on(columns), Spans(starts, references.ends)

    @lazy
    def _styles(self) -> NDArray[np.int32]:
        return self._tags.numbers(self._tags.attribute(self._cell_tags, b"s"), np.int32)

    @lazy
    def _row_marks(self) -> tuple[Flags, NDArray[np.int32]]:
        """Whether each row is hidden, and its outline level."""
        tags, rows = self._tags, self._row_tags
        return tags.is_true(tags.attribute(rows, b"hidden")), tags.numbers(
            tags.attribute(rows, b"outlineLevel"), np.int32
        )

    @lazy
    def _formula_tags(self) -> Indexes:
        """Those inside cells. A sheet's validations and sparklines have formulas too, after its last row."""
        found = self._tags.named(self._prefix + b"f")
        return found[np.isin(found - 1, self._cell_tags)] if len(found) else found

    @lazy
    def _values(self) -> "_Values":
        tags, cells = self._tags, self._cell_tags
        types = tags.attribute(cells, b"t")
        value_tags = tags.named(self._prefix + b"v") if len(cells) else cells
        is_one_each = len(value_tags) == len(cells) and (value_tags == cells + 1).all()
        written = tags.leaf_content(value_tags)
        if not is_one_each:
            holders, own = owners(cells, value_tags), written
            written = Spans(np.zeros(len(cells), np.intp), np.zeros(len(cells), np.intp))
            written.starts[holders], written.ends[holders] = own

        is_filled = written.is_filled
        is_shared = tags.equal(types, b"s") & is_filled
        is_numeric = is_shared | (is_filled & (~types.is_filled | tags.equal(types, b"n")))
        values = np.full(len(cells), np.nan)
        values[is_numeric] = floats_or_nan(tags.raw(written.at(is_numeric)))
        if not (values[is_shared] >= 0).all():
            raise Malformed("a cell's text is missing")
        found = _Values(values, is_shared, np.zeros(len(cells), bool), pa.array([], pa.string()))
        if (is_other := is_filled & np.isnan(values)).any():
            found.set_texts(is_other, self._other_values(types.at(is_other), written.at(is_other)))
        if (is_inline := tags.equal(types, b"inlineStr") & ~is_filled).any():
            found.set_texts(is_inline, _strings(tags, self._prefix, cells[is_inline]))
        if len(self._formula_tags):
            is_unsaved = np.zeros(len(cells), bool)
            is_unsaved[owners(cells, self._formula_tags)] = True
            # A formula that was worked out to an empty text has the type `str` and an empty value.
            is_unsaved &= np.isnan(values) & ~(tags.equal(types, b"str") & (written.starts > 0))
            found.set_texts(is_unsaved, pa.repeat(UNSAVED_FORMULA, int(is_unsaved.sum())))
        return found

    def _other_values(self, types: Spans, written: Spans) -> pa.Array:
        """Booleans, errors, dates in ISO form, and the texts that formulas gave."""
        tags = self._tags
        texts = tags.text(written)
        if (is_boolean := tags.equal(types, b"b")).any():
            texts = pc.if_else(is_boolean, pc.if_else(tags.is_true(written), TRUE, FALSE), texts)
        if (is_error := tags.equal(types, b"e")).any():
            texts = pc.if_else(is_error, pc.binary_join_element_wise(ERROR, texts, ""), texts)
        if (is_date := tags.equal(types, b"d")).any():
            dates = pc.replace_substring_regex(texts, r"^(\d{4}-\d\d-\d\d)T?(\d\d:\d\d:\d\d)?.*", rf"{DATE}\1 \2")
            texts = pc.if_else(is_date, pc.replace_substring_regex(dates, " (00:00:00)?$", ""), texts)
        return texts

    @lazy
    def _formulas(self) -> tuple[Indexes, pa.Array, Flags, NDArray[np.int32]]:
        """For each formula: its cell, its text, whether that adds its own column, and the number it is shared under."""
        tags, found = self._tags, self._formula_tags
        cells = owners(self._cell_tags, found)
        texts = tags.raw(tags.leaf_content(found))
        is_sum = add_own_column(texts, self._columns[cells]) if len(found) else np.zeros(0, bool)
        return cells, texts, is_sum, tags.numbers(tags.attribute(found, b"si"), np.int32, default=-1)

    def _add_formulas(self, sheet: StoredSheet, rows: NDArray[np.int32], shared: dict[int, Formula]) -> None:
        cells, texts, is_sum, shared_as = self._formulas
        for index in np.flatnonzero(is_sum):
            formula = Formula(int(rows[cells[index]]), int(self._columns[cells[index]]), texts[index].as_py())
            sheet.formulas.append(formula)
            if shared_as[index] >= 0:
                shared[int(shared_as[index])] = formula
        for index in np.flatnonzero(~is_sum & np.isin(shared_as, list(shared))) if shared else ():
            first = shared[int(shared_as[index])]
            row, column = int(rows[cells[index]]), int(self._columns[cells[index]])
            sheet.formulas.append(Formula(row, column, first.text, (first.row, first.column)))

    def _hidden_columns(self) -> Iterator[int]:
        tags = self._tags
        groups = tags.named(self._prefix + b"col")
        groups = groups[tags.is_true(tags.attribute(groups, b"hidden"))]
        firsts, lasts = (tags.numbers(tags.attribute(groups, end), np.int32, 1).tolist() for end in (b"min", b"max"))
        for first, last in zip(firsts, lasts, strict=True):
            yield from range(max(first - 1, 0), min(last, limits.MAX_COLUMNS))


@dataclass
class _Values:
    """The values of a stretch's cells: a number, the index of a shared string or of one of `texts`, or NaN for none."""

    values: NDArray[np.float64]
    is_shared: Flags
    is_own_text: Flags
    texts: pa.Array

    def set_texts(self, chosen: Flags, texts: pa.Array) -> None:
        self.values[chosen] = len(self.texts) + np.arange(len(texts))
        self.is_own_text |= chosen
        self.texts = pa.concat_arrays([self.texts, texts])


def _merge(corners: tuple[bytes, ...]) -> Merge:
    left, right = sorted(_column_number(letters.upper()) - 1 for letters in corners[::2])
    top, bottom = sorted(max(int(number) - 1, 0) for number in corners[1::2])
    return Merge(top, left, bottom, right)


def _column_number(letters: bytes) -> int:
    return _column_number(letters[:-1]) * 26 + letters[-1] - ord("A") + 1 if letters else 0
