"""XLSX, XLS and ODS, read by calamine and then amended."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, repeat
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from canovix_assets import limits
from canovix_assets.errors import Refused
from canovix_assets.reading.workbooks.amendments import Amendments
from canovix_assets.reading.workbooks.cells import RawSheet, check_width, write_out
from canovix_assets.reading.workbooks.ods import ods_amendments
from canovix_assets.reading.workbooks.xls import xls_amendments
from canovix_assets.reading.workbooks.xlsx import xlsx_amendments

_AMENDERS = {"xlsx": xlsx_amendments, "xls": xls_amendments, "ods": ods_amendments}


def read_spreadsheet(path: Path, container: str) -> Iterator[RawSheet]:
    with ThreadPoolExecutor(1) as beside:
        amendments = beside.submit(_AMENDERS[container], path)
        book = _open(path)
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=container == "xls")
                amended = amendments.result().get(about.name, Amendments())
                if container == "xls":
                    amended.merges += [(*start, *end) for start, end in sheet.merged_cell_ranges]
                yield _anchored(sheet, amended)._replace(is_hidden=about.visible != SheetVisibleEnum.Visible)


def _open(path: Path) -> CalamineWorkbook:
    # Given a path, calamine would trust its extension.
    with path.open("rb") as stream:
        try:
            return CalamineWorkbook.from_filelike(stream)
        except PasswordError:
            raise Refused("The workbook is protected by a password. Save a copy without one.") from None


def _anchored(sheet: CalamineSheet, amendments: Amendments) -> RawSheet:
    """Calamine's rows start at row 1, but its columns start at the first that is used."""
    (_, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (-1, -1)
    if right >= limits.MAX_COLUMNS:
        right = left + max(map(_last_filled, sheet.iter_rows(preserve_errors=True)))
    height, width = max(bottom + 1, amendments.height), max(right + 1, amendments.width)
    check_width(sheet.name, width)
    used: Iterator[list[str]] = map(write_out, sheet.iter_rows(preserve_errors=True) if sheet.end else ())
    if sheet.width != width or left:
        used = ([""] * left + row[: right + 1 - left] + [""] * (width - right - 1) for row in used)
    rows: Iterator[list[str]] = islice(chain(used, map(list, repeat([""] * width))), height)
    if amendments.texts or amendments.padded:
        rows = map(amendments.apply, range(height), rows)
    return RawSheet(sheet.name, width, rows, amendments.merges, is_1904=amendments.is_1904)


def _last_filled(row: Sequence[object]) -> int:
    """A row that was filled with spaces out to the sheet's edge is no wider for it."""
    return "\0".join(write_out(row)).rstrip("\0 ").count("\0")
