"""Splitting a sheet into regions: one for each table that stands on it, under or beside another."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from canovix_assets import limits
from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout import words
from canovix_assets.layout.captions import Captions, read_captions
from canovix_assets.layout.cells import Indexes, Mask, SheetCells
from canovix_assets.layout.copied_lines import copies_of_a_line
from canovix_assets.layout.headers import HeaderPath, header_paths, label_columns, value_columns
from canovix_assets.layout.roles import RowRoles, Start, label_rows
from canovix_assets.layout.weights import Role
from canovix_assets.lazy import lazy
from canovix_assets.normalize.printed_units import unit_of_line, unit_of_sentence
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.grid import Merge, Sheet

logger = logging.getLogger(__name__)

#: How many rows of a long table are labelled before it is streamed.
TOP_ROWS = 120
#: So many of a table's notes are searched for its unit.
_LAST_NOTES = 20

PAST_THE_END = ProblemKind("row_past_end", "`format` names row {row}, but the table ends at row {last}.")


@dataclass(frozen=True)
class Window:
    """The part of a sheet that is searched. Rows are indexed as in the sheet, and columns from the window's first."""

    sheet: Sheet
    format: Format
    column_range: range
    height: int
    #: False when these are only the first rows of a long table.
    is_whole: bool = True

    @lazy
    def cells(self) -> SheetCells:
        columns = self.sheet.columns[self.column_range.start : self.column_range.stop]
        columns = [column.slice(0, self.height) for column in columns]
        cells = SheetCells(columns)
        is_copy = copies_of_a_line(cells)
        if not is_copy.any():
            return cells
        return SheetCells([pc.if_else(is_copy[:, index], "", column) for index, column in enumerate(columns)])

    @lazy
    def merges(self) -> list[Merge]:
        left, width = self.column_range.start, self.cells.width
        inside = (merge for merge in self.sheet.merges if merge.top < self.height and 0 <= merge.left - left < width)
        return [merge._replace(left=merge.left - left, right=min(merge.right - left, width - 1)) for merge in inside]


@dataclass(frozen=True)
class Region:
    """One table of a sheet, with the role of each of its rows. Rows count from 0."""

    window: Window
    reading: RowRoles
    #: Its rows, from its first title to its last note.
    rows: range
    header_rows: tuple[int, ...] = ()
    code_rows: tuple[int, ...] = ()
    #: The first row below the header.
    first_row: int = 0
    #: Where a new page repeats the header.
    repeats: tuple[int, ...] = ()
    captions: Captions = Captions()  # noqa: RUF009 (it is frozen)

    @property
    def sheet(self) -> Sheet:
        return self.window.sheet

    @property
    def cells(self) -> SheetCells:
        return self.window.cells

    @property
    def title(self) -> str | None:
        return self.captions.title

    @property
    def unit(self) -> str | None:
        """The unit that is printed above it, or else the one that a note under it gives all its amounts."""
        notes = (unit_of_sentence(self.cells.line(row)) for row in self.body_rows(Role.NOTE)[-_LAST_NOTES:].tolist())
        return self.captions.unit or next(filter(None, notes), None)

    @property
    def name(self) -> str:
        """What a message calls it: its last caption, or else its header."""
        return self.captions.own[-1] if self.captions.own else ", ".join(filter(None, self.headers)) or "(no caption)"

    @property
    def is_whole(self) -> bool:
        """Whether all its rows were labelled."""
        return self.window.is_whole or self.rows.stop < self.window.height

    def body_rows(self, *roles: Role) -> Indexes:
        """The rows below the header that have one of these roles, and do not repeat the header."""
        own = self.reading.roles[self.first_row : self.rows.stop]
        has_role = np.zeros(len(own), bool)
        for role in roles:
            has_role |= own == role
        has_role[[row - self.first_row for row in self.repeats]] = False
        return np.flatnonzero(has_role) + self.first_row

    @lazy
    def title_rows(self) -> list[int]:
        above = self.reading.roles[self.rows.start : self.first_row]
        return [self.rows.start + int(row) for row in np.flatnonzero(above == Role.TITLE)]

    @lazy
    def records(self) -> Indexes:
        return self.body_rows(Role.RECORD)

    @lazy
    def paths(self) -> list[HeaderPath]:
        return header_paths(self.cells, self.header_rows, self.window.merges)

    @lazy
    def headers(self) -> list[str]:
        """The header of each of the window's columns, its rows joined top-down."""
        return [" ".join(path) for path in self.paths]

    @lazy
    def holds_values(self) -> Mask:
        return value_columns(self.cells, self.records)

    @lazy
    def is_label(self) -> Mask:
        return label_columns(self.cells, self.records, self.headers)

    @property
    def has_amounts(self) -> bool:
        """Whether more than a few of its records have a number in a column of amounts."""
        has_amount = self.cells.is_number[self.records][:, ~self.is_label].any(axis=1)
        return bool(has_amount.sum() > len(self.records) * 0.1)


def top_window(sheet: Sheet, format: Format) -> Window | None:
    """The rows and columns in which to look for tables: those within `format`'s bounds, or the first rows if many.

    None if they hold nothing but blanks and marks such as a dash.
    """
    height = min(sheet.height, format.last_row or sheet.height)
    column_range = range((format.first_column or 1) - 1, format.last_column or limits.MAX_COLUMNS)
    if not height or column_range.start >= min(len(sheet.columns), column_range.stop):
        return None
    lowest_stated = max(0, *(format.header_row or ()), format.first_row or 0)
    if lowest_stated > height:
        raise Refused(PAST_THE_END(row=lowest_stated, last=height))
    window = Window(sheet, format, column_range, height)
    if height > limits.FULL_SEARCH_ROWS or has_unread_rows(sheet, format):
        top_rows = max(lowest_stated, _first_filled(sheet)) + TOP_ROWS
        window = replace(window, height=min(top_rows, height), is_whole=False)
    return window if window.cells.said.any() else None


def has_unread_rows(sheet: Sheet, format: Format) -> bool:
    """Whether the sheet holds only the first rows of a long file, and `format` asks for more of them."""
    return sheet.is_head and (format.last_row is None or format.last_row > sheet.height)


def _first_filled(sheet: Sheet) -> int:
    """The index of the first row that holds anything, since a sheet may start far down."""
    columns = [column.slice(0, limits.FULL_SEARCH_ROWS) for column in sheet.columns[:30]]
    if any(len(column) and column[0].as_py() for column in columns):
        return 0
    filled = (pc.binary_length(column).to_numpy() > 0 for column in columns)
    return min((int(is_filled.argmax()) for is_filled in filled if is_filled.any()), default=0)


def split(window: Window, expected: Sequence[str] = ()) -> list[Region]:
    """The window's tables, from top to bottom and then from left to right. There is at least one."""
    if window.sheet.is_records and not window.format.has_bounds:
        roles = np.where(window.cells.said, Role.RECORD, Role.BLANK).astype(np.int8)
        roles[0] = Role.HEADER
        return [Region(window, RowRoles(roles), range(window.height), (0,), first_row=1)]
    regions = []
    captions = Captions()
    for region in _stacked(window, 0, expected):
        for part in _side_by_side(region, captions):
            captions = part.captions
            regions.append(part)
    logger.debug("Sheet %r holds %d table(s)", window.sheet.name, len(regions))
    return regions


def _stacked(window: Window, top: int, expected: Sequence[str]) -> list[Region]:
    """The tables from row `top` down. A header that comes again is then known, and the rows are read once more."""
    tables = _with_pages_joined(_read(window, top, expected, np.zeros(0, np.intp)))
    repeats = np.unique(np.concatenate([find(table) for table in tables for find in (_repeats, _other_periods)]))
    if not len(repeats):
        return tables
    if window.format.last_row is None:
        tables = _with_pages_joined(_read(window, top, expected, repeats))
    return [replace(table, repeats=tuple(_repeats(table).tolist())) for table in tables]


def _with_pages_joined(regions: list[Region]) -> list[Region]:
    pages = regions[:1]
    for region in regions[1:]:
        # A header with nothing under it is no table, and its rows are set aside as notes of the table above.
        if not len(region.records) or _is_next_page(pages[-1], region):
            pages[-1] = replace(pages[-1], rows=range(pages[-1].rows.start, region.rows.stop))
        else:
            pages.append(region)
    return pages


def _read(window: Window, top: int, expected: Sequence[str], repeats: Indexes) -> list[Region]:
    """Label the rows, within what `format` states, and cut them where a new title or header follows a body."""
    format, cells = window.format, window.cells

    def label(start: Start, first_row: int) -> RowRoles:
        known = repeats[repeats >= first_row]
        is_one_table = format.last_row is not None
        return label_rows(
            cells,
            start,
            first_row=first_row,
            merges=window.merges,
            expected=expected,
            repeats=known,
            is_one_table=is_one_table,
        )

    if format.header_row is None and format.first_row is None:
        return _cut(window, label(Start.TOP, top), top)
    stated = sorted({row - 1 for row in format.header_row or () if row})
    first_row = max(max(stated, default=-1) + 1, (format.first_row or 1) - 1)
    reading = label(Start.BELOW_HEADER if stated and not format.first_row else Start.AMID_RECORDS, first_row)
    if format.header_row is None:
        found = _cut(window, label(Start.TOP, 0), 0)
        nearest = [region for region in found if region.rows.start < first_row] or found
        stated = [row for row in nearest[-1].header_rows if row < first_row]
    if stated:
        above = np.flatnonzero(cells.said[: stated[0]])
        # Past a wide row, the lines further up are another table's.
        reading.roles[above[above > above[cells.fill[above] > 2].max(initial=-1)]] = Role.TITLE
        reading.roles[stated] = Role.HEADER
    if format.first_row and stated and stated[-1] + 1 < first_row:
        below = label(Start.BELOW_HEADER, stated[-1] + 1).roles[:first_row]
        reading.roles[:first_row][below == Role.CODE_ROW] = Role.CODE_ROW
    return _cut(window, reading, 0, first_row)


def _cut(window: Window, reading: RowRoles, top: int, stated_first_row: int | None = None) -> list[Region]:
    filled = np.flatnonzero(reading.roles != Role.BLANK)
    is_head = reading.roles[filled] <= Role.CODE_ROW
    starts = filled[1:][is_head[1:] & ~is_head[:-1]].tolist()
    regions = []
    for start, stop in pairwise([top, *starts, window.height]):
        roles = reading.roles[start:stop]
        header_rows = tuple((np.flatnonzero(roles == Role.HEADER) + start).tolist())
        code_rows = tuple((np.flatnonzero(roles == Role.CODE_ROW) + start).tolist())
        first_row = max(header_rows + code_rows, default=-1) + 1
        if start == top and stated_first_row is not None:
            first_row = max(first_row, stated_first_row)
        elif not header_rows:
            first_row = start + int(((roles != Role.TITLE) & (roles != Role.BLANK)).argmax())
        regions.append(Region(window, reading, range(start, stop), header_rows, code_rows, first_row))
    return regions


def _repeats(region: Region) -> Indexes:
    """The rows of the body that read the same as a row of the header."""
    cells = region.cells
    body = np.flatnonzero(cells.said[region.first_row : region.rows.stop]) + region.first_row
    is_repeat = np.zeros(len(body), bool)
    for row in region.header_rows + region.code_rows:
        # One cell of a larger header could as well be a section's label, unless it comes again in a header.
        is_telling = cells.fill[row] > 1 or len(region.header_rows) == 1
        is_repeat |= cells.read_as(body, row) & (is_telling | (region.reading.roles[body] <= Role.HEADER))
    return np.asarray(body[is_repeat])


def _other_periods(region: Region) -> Indexes:
    """The records that are a header of periods again, with other ones: `Cultura | 2023` under `Cultura | 2022`."""
    cells, records = region.cells, region.records
    if not region.header_rows or not len(records):
        return records[:0]
    header, first = region.header_rows[-1], int(cells.lead[records].min())

    def names_periods(row: int) -> bool:
        headings = [text for text in cells.texts(row)[first + 1 :] if text]
        # With no label, years could be the amounts of a total.
        is_told = cells.is_text[row, first] or not cells.is_number[row].any()
        return bool(headings and is_told) and all(map(words.PERIOD.search, headings))

    if not names_periods(header) or words.starts_as_total(cells.label(header)):
        return records[:0]
    is_alike = (cells.ids[records, first] == cells.ids[header, first]) | ~cells.is_filled[records, first]
    is_alike &= (cells.kinds[records, first + 1 :] == cells.kinds[header, first + 1 :]).all(axis=1)
    return np.array(list(filter(names_periods, records[is_alike].tolist())), np.intp)


def _is_next_page(table: Region, below: Region) -> bool:
    """Whether `below` only repeats the header of `table`, under nothing new but a page number. Another unit is new."""
    cells = table.cells
    own = table.header_rows + table.code_rows
    again = np.array(below.header_rows + below.code_rows, np.intp)
    if not own or not len(again) or not np.any([cells.read_as(again, row) for row in own], axis=0).all():
        return False
    # A table that is pasted twice does not continue itself.
    if len(table.records) > 1 and np.array_equal(
        cells.ids[table.records[: len(below.records) + 1]], cells.ids[below.records]
    ):
        return False
    said = {cells.line(row) for row in table.title_rows}
    lines = (words.PAGE_MARK.sub("", cells.line(row)).strip() for row in below.title_rows)
    unit = read_captions(cells, table.title_rows, Captions()).unit
    return all(line in said or not line or (unit and unit_of_line(line) == unit) for line in lines)


def _side_by_side(region: Region, earlier: Captions) -> list[Region]:
    """The region with its captions, or the tables that stand side by side in it, each labelled on its own."""
    window, cells = region.window, region.cells
    is_bounded = window.format.first_column is not None or window.format.last_column is not None
    starts = [] if is_bounded or len(region.records) < 1 else _side_table_starts(region)
    if not starts:
        return [replace(region, captions=read_captions(cells, region.title_rows, earlier))]
    # A caption with none beside it stands over all the tables.
    paired = [row for row in region.title_rows if cells.is_filled[row, starts[0] :].any()]
    top = min([*paired, *region.header_rows, region.first_row])
    shared = read_captions(cells, [row for row in region.title_rows if row < top], earlier)
    parts = []
    for left, right in pairwise([0, *starts, limits.MAX_COLUMNS]):
        beside = replace(window, column_range=range(left, right), height=region.rows.stop, is_whole=region.is_whole)
        for part in _stacked(beside, top, ()):
            own = read_captions(part.cells, part.title_rows, Captions())
            captions = Captions(shared.paragraphs, own.own, own.unit or shared.unit)
            parts.append(replace(part, captions=captions if own.own else shared))
    return parts


def _side_table_starts(region: Region) -> list[int]:
    """The columns where another table starts: at labels that follow an empty column, or that start the header again."""
    names = region.headers
    used = np.flatnonzero(region.cells.is_filled[region.records].any(axis=0) | np.array(names).astype(bool))
    starts = [0]
    for index in range(2, len(used) - 1):
        if used[index] > used[index - 1] + 1 or names[used[index]] == names[used[starts[-1]]]:
            left = used[starts[-1] : index]
            if _are_two_tables(region, left, used[index : index + len(left)]):
                starts.append(index)
    return [int(used[index]) for index in starts[1:]]


def _are_two_tables(region: Region, left: Indexes, right: Indexes) -> bool:
    cells, names, records, parts = region.cells, region.headers, region.records, (left, right)
    has_labels = len(left) > 1 and not any(region.holds_values[part[:2]].all() for part in parts)
    if not has_labels or (cells.ids[records, left[0]] == cells.ids[records, right[0]]).all():
        return False
    if names[left[0]] and [names[column] for column in left] == [names[column] for column in right]:
        return True
    is_apart = right[0] > left[-1] + 1 and all(names[column] for column in right[:2])
    ends = {np.flatnonzero(cells.is_filled[np.ix_(records, part)].any(axis=1)).max(initial=0) for part in parts}
    has_values = all(region.holds_values[part[1:]].any() for part in parts)
    return bool(is_apart and cells.is_filled[records[0], right[:2]].all() and (has_values or len(ends) > 1))
