"""Turns a case of `cases.yaml` into the file that it describes, for accuracy.py."""

from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Alignment, Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet.worksheet import Worksheet

RUN_FONTS = {"sup": InlineFont(vertAlign="superscript"), "strike": InlineFont(strike=True)}


def write_case(case: dict[str, Any], folder: Path) -> Path:
    """A case has `sheets` for a workbook, `members` for a ZIP, or `text`, whole or as pieces with their counts."""
    if "sheets" in case:
        path = folder / "case.xlsx"
        build_workbook(case).save(path)
    elif "members" in case:
        path = folder / "case.zip"
        with ZipFile(path, "w") as archive:
            for member in case["members"].items():
                archive.writestr(*member)
    else:
        path = folder / "case.csv"
        pieces = [(case["text"], 1)] if isinstance(case["text"], str) else case["text"]
        path.write_text("".join(text * count for text, count in pieces), case.get("encoding", "utf-8"), newline="")
    return path


def build_workbook(case: dict[str, Any]) -> Workbook:
    workbook = Workbook()
    del workbook[workbook.sheetnames[0]]
    if case.get("epoch1904"):
        workbook.epoch = CALENDAR_MAC_1904
    for name, rows in case["sheets"].items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append([rich_text(cell["rich"]) if isinstance(cell, dict) else cell for cell in row])
    apply_styles(workbook.worksheets[0], case)
    return workbook


def rich_text(runs: list[tuple[str, str | None]]) -> CellRichText:
    text = CellRichText()
    for words, font in runs:
        text.append(TextBlock(RUN_FONTS[font], words) if font else words)
    return text


def apply_styles(sheet: Worksheet, case: dict[str, Any]) -> None:
    """Merges and styles, which a case gives for its first sheet by ranges such as `A1:B2`."""
    for cells in case.get("merge", ()):
        sheet.merge_cells(cells)
    # Unlike `merge_cells`, this leaves the values that the merge hides.
    for cells in case.get("merge_keep", ()):
        sheet.merged_cells.add(cells)
    for cells, code in case.get("formats", {}).items():
        set_style(sheet, cells, number_format=code)
    for emphasis in ("bold", "strike"):
        for cells in case.get(emphasis, ()):
            set_style(sheet, cells, font=Font(**{emphasis: True}))
    for cells, depth in case.get("indent", {}).items():
        set_style(sheet, cells, alignment=Alignment(horizontal="left", indent=depth))


def set_style(sheet: Worksheet, cells: str, **attributes: object) -> None:
    for row in sheet[cells]:
        for cell in row:
            for name, value in attributes.items():
                setattr(cell, name, value)
