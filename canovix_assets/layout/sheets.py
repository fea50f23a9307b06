"""Which sheets of a workbook could hold the table: the best, and those like it. `pipeline.selection` then decides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.header.start import count_declared
from canovix_assets.layout.located import Located
from canovix_assets.layout.refusals.wording import NoTableOnSheet
from canovix_assets.layout.table import search
from canovix_assets.layout.top import Top
from canovix_assets.layout.words import is_about_others
from canovix_assets.normalize.names import fold, snake_case
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.reading.grid import Sheet, Skipped

#: Exports move on to another sheet at a spreadsheet's row limit, or at a round number near it.
FULL_SHEET_ROWS = 65_000

NOT_NAMED = ProblemKind("sheet_not_named", "`format.sheet` names another sheet")
EMPTY_SHEET = ProblemKind("empty_sheet", "it is empty")
NO_TABLE = ProblemKind("sheet_without_table", "it holds no table")
OTHER_HEADER = ProblemKind("other_header", "its header differs from that of sheet {other!r}")


def choose_tables(
    sheets: Sequence[Sheet], format: Format, expected: Sequence[str] = ()
) -> tuple[list[Located], list[Skipped]]:
    """The tables that could be one, in the order of their sheets, and each other sheet with why it is left out."""
    if not sheets:
        raise Refused("The workbook has no sheets.")
    if len(sheets) == 1 and (format.sheet is None or sheets[0].name is None):
        return [search(Top(sheets[0], format, expected))], []
    if format.sheet is not None:
        chosen = _named(sheets, format.sheet)
        others = [Skipped(_name(sheet), NOT_NAMED()) for sheet in sheets if sheet is not chosen]
        return [search(Top(chosen, format, expected))], others
    tops = [_top_or_refusal(sheet, format, expected) for sheet in sheets]
    first, table = _first_table(tops, expected)
    tables: list[Located] = []
    skipped: list[Skipped] = []
    for sheet, top in zip(sheets, tops, strict=True):
        found = table if top is first else _related_table(sheet, top, first, tables[-1] if tables else None, expected)
        if isinstance(found, Located):
            tables.append(found)
        else:
            skipped.append(Skipped(_name(sheet), found))
    return tables, skipped


def _name(sheet: Sheet) -> str:
    return sheet.name or ""


def _named(sheets: Sequence[Sheet], name: str) -> Sheet:
    for spell in (str, lambda text: fold(text).strip()):
        for sheet in sheets:
            if spell(_name(sheet)) == spell(name):
                return sheet
    raise Refused(f"There is no sheet {name!r}; the sheets are {', '.join(repr(_name(sheet)) for sheet in sheets)}.")


def _top_or_refusal(sheet: Sheet, format: Format, expected: Sequence[str]) -> Top | Refused:
    try:
        return Top(sheet, format, expected)
    except Refused as refusal:
        return refusal


def _first_table(tops: Sequence[Top | Refused], expected: Sequence[str]) -> tuple[Top, Located]:
    """The best fit to the declared columns, else the first. Hidden sheets, covers and contents come last."""
    refusals: list[Refused] = []
    for top in sorted(tops, key=lambda top: _rank(top, expected)):
        try:
            if isinstance(top, Refused):
                raise top
            if refusals and not _has_amounts(top):
                # What follows a form is more of it, or its code lists.
                continue
            return top, search(top)
        except NoTableOnSheet as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _rank(top: Top | Refused, expected: Sequence[str]) -> tuple[int, bool, bool, bool]:
    if isinstance(top, Refused):
        return 0, isinstance(top, NoTableOnSheet), isinstance(top, NoTableOnSheet), False
    fit = count_declared(top.headers, expected)
    cells = top.window.cells
    has_no_rows = not cells.said[top.first_row :].any()
    is_prose = cells.height < 100 and (cells.fill > 1).sum() * 2 <= (cells.fill > 0).sum() and not _has_amounts(top)
    return -fit, has_no_rows, top.sheet.is_hidden, is_prose or is_about_others(_name(top.sheet))


def _has_amounts(top: Top) -> bool:
    return int(top.contrast.is_record.sum()) * 2 > int((top.window.cells.fill > 0).sum())


def _related_table(
    sheet: Sheet, top: Top | Refused, first: Top, previous: Located | None, expected: Sequence[str]
) -> Located | Problem:
    """The sheet's table if it could belong with the first one, or else why it cannot."""
    if not sheet.height:
        return EMPTY_SHEET()
    if isinstance(top, Top) and first.header.rows and _has_related_header(top, first, expected):
        try:
            return search(top)
        except Refused as refusal:
            fits = bool(expected) and count_declared(top.headers, expected) >= count_declared(first.headers, expected)
            if fits or (_names(top) == _names(first) and not sheet.is_hidden):
                raise
            return refusal.problem
    if previous and len(sheet.columns) == len(previous.sheet.columns) and _runs_on(top, first, previous):
        rows = search(Top(sheet, first.format.model_copy(update={"header_row": (0,), "first_row": None})))
        return replace(rows, headers=previous.headers, positions=previous.positions)
    if isinstance(top, Refused) or top.contrast.usual_fill < 2:
        return NO_TABLE()
    return OTHER_HEADER(other=_name(first.sheet))


def _has_related_header(top: Top, first: Top, expected: Sequence[str]) -> bool:
    """Whether it has at least half of the first sheet's headers, or of the declared ones that that has."""
    if _names(top) == _names(first):
        return True
    if is_about_others(_name(top.sheet)) or not top.header.rows:
        return False
    declared = count_declared(top.headers, expected)
    shared = len(set(_names(top)) & set(_names(first)))
    return declared * 2 >= max(count_declared(first.headers, expected), 1) or shared * 2 >= len(_names(first))


def _names(top: Top) -> list[str]:
    return sorted(filter(None, map(snake_case, top.headers)))


def _runs_on(top: Top | Refused, first: Top, previous: Located) -> bool:
    """Whether the sheet starts straight with more rows. In a table of words, only a full sheet before it shows that."""
    is_after_full = previous.sheet.height >= FULL_SHEET_ROWS
    if isinstance(top, Refused):
        return is_after_full and not isinstance(top, NoTableOnSheet)
    if not np.array_equal(top.contrast.holds_values, first.contrast.holds_values):
        return False
    if top.header.rows:
        return is_after_full and not first.contrast.holds_values.any() and set(_names(top)).isdisjoint(_names(first))
    return top.first_row == 0
