"""Which sheets of a workbook could hold the table: the best, and those like it. `pipeline.selection` then decides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.header_rows import count_declared
from canovix_assets.layout.located import Located
from canovix_assets.layout.refusals import NoTableOnSheet
from canovix_assets.layout.regions import Region
from canovix_assets.layout.table import find_regions, locate, located, only_table
from canovix_assets.layout.words import is_about_others
from canovix_assets.normalize.names import fold, snake_case
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.reading.grid import Sheet, Skipped

#: Exports move on to another sheet at a spreadsheet's row limit, or at a round number near it.
FULL_SHEET_ROWS = 65_000

NO_SHEETS = ProblemKind("no_sheets", "The workbook has no sheets.")
NO_SUCH_SHEET = ProblemKind("no_such_sheet", "There is no sheet {wanted!r}; the sheets are {sheets:r}.")
NOT_NAMED = ProblemKind("sheet_not_named", "`format.sheet` names another sheet")
EMPTY_SHEET = ProblemKind("empty_sheet", "it is empty")
NO_TABLE = ProblemKind("sheet_without_table", "it holds no table")
OTHER_HEADER = ProblemKind("other_header", "its header differs from that of sheet {other!r}")

#: A sheet's tables, or why it has none.
Found = list[Region] | Refused


def choose_tables(
    sheets: Sequence[Sheet], format: Format, expected: Sequence[str] = ()
) -> tuple[list[Located], list[Skipped]]:
    """The tables that could be one, in the order of their sheets, and each other sheet with why it is left out."""
    if not sheets:
        raise Refused(NO_SHEETS())
    if len(sheets) == 1 and (format.sheet is None or sheets[0].name is None):
        return [locate(sheets[0], format, expected)], []
    if format.sheet is not None:
        chosen = sheet_named(sheets, format.sheet)
        others = [Skipped(_name(sheet), NOT_NAMED()) for sheet in sheets if sheet is not chosen]
        return [locate(chosen, format, expected)], others
    by_sheet = [regions_or_refusal(sheet, format, expected) for sheet in sheets]
    main = _main_table(by_sheet, expected)
    tables: list[Located] = []
    skipped: list[Skipped] = []
    for sheet, found in zip(sheets, by_sheet, strict=True):
        if isinstance(found, list) and found[0] is main:
            tables.append(located(main))
            continue
        related = _related_table(sheet, found, main, tables[-1] if tables else None, expected)
        if isinstance(related, Located):
            tables.append(related)
        else:
            skipped.append(Skipped(_name(sheet), related))
    return tables, skipped


def _name(sheet: Sheet) -> str:
    return sheet.name or ""


def sheet_named(sheets: Sequence[Sheet], name: str) -> Sheet:
    """The sheet of this name, spelled exactly or else but for case, accents and outer spaces."""
    for spell in (str, lambda text: fold(text).strip()):
        for sheet in sheets:
            if spell(_name(sheet)) == spell(name):
                return sheet
    raise Refused(NO_SUCH_SHEET(wanted=name, sheets=[_name(sheet) for sheet in sheets]))


def regions_or_refusal(sheet: Sheet, format: Format, expected: Sequence[str] = ()) -> Found:
    try:
        return find_regions(sheet, format, expected)
    except Refused as refusal:
        return refusal


def is_front_matter(region: Region) -> bool:
    """Whether a table is only a cover, a list of contents or notes."""
    fills = region.cells.fill[region.rows.start : region.rows.stop]
    is_prose = len(fills) < 100 and (fills > 1).sum() * 2 <= (fills > 0).sum() and not region.has_amounts
    return bool(is_prose) or is_about_others(_name(region.sheet))


def _main_table(by_sheet: Sequence[Found], expected: Sequence[str]) -> Region:
    """The best fit to the declared columns, else the first. Hidden sheets, covers and contents come last."""
    forms: list[Refused] = []
    for found in sorted(by_sheet, key=lambda found: _rank(found, expected)):
        if isinstance(found, NoTableOnSheet):
            forms.append(found)
        elif isinstance(found, Refused):
            raise found
        # What follows a form is more of it, or its code lists, unless it has amounts.
        elif not forms or any(region.has_amounts for region in found):
            return only_table(found)
    raise forms[0]


def _rank(found: Found, expected: Sequence[str]) -> tuple[int, bool, bool, bool]:
    if isinstance(found, Refused):
        is_empty = isinstance(found, NoTableOnSheet) and not found.formats
        return 0, is_empty, is_empty, False
    first = found[0]
    return -best_fit(found, expected), not len(first.records), first.sheet.is_hidden, is_front_matter(first)


def best_fit(found: Found, expected: Sequence[str]) -> int:
    """The most declared headers that one of a sheet's tables has."""
    return 0 if isinstance(found, Refused) else max(count_declared(region.headers, expected) for region in found)


def _related_table(
    sheet: Sheet, found: Found, main: Region, previous: Located | None, expected: Sequence[str]
) -> Located | Problem:
    """The sheet's table if it could belong with the main one, or else why it cannot."""
    if not sheet.height:
        return EMPTY_SHEET()
    if isinstance(found, Refused):
        return NO_TABLE()
    first = found[0]
    fits = 0 < count_declared(main.headers, expected) <= best_fit(found, expected)
    if main.header_rows and (fits or _has_related_header(first, main, expected)):
        try:
            return located(only_table(found))
        except Refused as refusal:
            if fits or (_names(first) == _names(main) and not sheet.is_hidden):
                raise
            return refusal.problem
    if previous and len(sheet.columns) == len(previous.sheet.columns) and _runs_on(first, main, previous):
        rows = locate(sheet, main.window.format.model_copy(update={"header_row": (0,), "first_row": None}))
        return replace(rows, headers=previous.headers, positions=previous.positions, units=previous.units)
    return NO_TABLE() if first.cells.fill.max() < 2 else OTHER_HEADER(other=_name(main.sheet))


def _has_related_header(other: Region, main: Region, expected: Sequence[str]) -> bool:
    """Whether it has at least half of the main table's headers, or of the declared ones that that has."""
    if _names(other) == _names(main):
        return True
    if is_about_others(_name(other.sheet)) or not other.header_rows:
        return False
    declared = count_declared(other.headers, expected)
    shared = len(set(_names(other)) & set(_names(main)))
    return declared * 2 >= max(count_declared(main.headers, expected), 1) or shared * 2 >= len(_names(main))


def _names(region: Region) -> list[str]:
    return sorted(filter(None, map(snake_case, region.headers)))


def _runs_on(other: Region, main: Region, previous: Located) -> bool:
    """Whether the sheet starts straight with more rows. In a table of words, only a full sheet before it shows that."""
    if not np.array_equal(other.holds_values, main.holds_values):
        return False
    if other.header_rows:
        is_unsure = bool(other.reading.ambiguous) or not main.holds_values.any()
        is_after_full = previous.sheet.height >= FULL_SHEET_ROWS
        return is_after_full and is_unsure and set(_names(other)).isdisjoint(_names(main))
    return other.first_row == 0
