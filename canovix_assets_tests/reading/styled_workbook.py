"""A workbook that uses every style the reader heeds.

Run this module to write it to `styled/`, and to have LibreOffice save it again in each format, as people would.
"""

import datetime as dt
import subprocess
import tempfile
from pathlib import Path

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.cell_range import CellRange

from canovix_assets.normalize.typed_cells import DATE, ERROR, NUMBER

FOLDER = Path(__file__).with_name("styled")
EXTENSIONS = ("xlsx", "xls", "ods")

#: A value, its number format, and the cell that they make. Each stands in a column of its own.
SHOWN = [
    (0.035, "0.0%", f"{NUMBER}3.5%"),
    (0.0712345, "0%", f"{NUMBER}7.12345%"),
    (3.5, '0.0"%"', f"{NUMBER}3.5%"),
    (4812345, "#,##0,", f"{NUMBER}4812.345"),
    (4812000, "#,##0.0,,", f"{NUMBER}4.812"),
    (4812000, '[>=1000000]0.0,,"M";0', f"{NUMBER}4812000"),
    (18400, '#,##0.00 "lei"', f"{NUMBER}18400 lei"),
    (-9000.5, "#,##0.00 [$€-1];[Red]-#,##0.00 [$€-1]", f"{NUMBER}-9000.50 EUR"),
    (10.2, "0.00", f"{NUMBER}10.20"),
    (1160, "0.00", f"{NUMBER}1160"),
    (1234567, r"#\ ###\ ##0", f"{NUMBER}1234567"),
    (70201, r"00\.00\.00", "07.02.01"),
    (11357, "000000", "011357"),
    (400001, "000000", f"{NUMBER}400001"),
    (722123456, r"0000\-000\-000", "0722-123-456"),
    (dt.date(2023, 5, 1), "dd.mm.yyyy", f"{DATE}2023-05-01"),
    (dt.datetime(2023, 5, 1, 9, 23, 4), "dd.mm.yyyy hh:mm", f"{DATE}2023-05-01 09:23:04"),
    (dt.time(9, 30), "hh:mm", "09:30:00"),
    (1978, "dd.mm.yyyy", f"{NUMBER}1978"),
    ("=1/0", "General", f"{ERROR}#DIV/0!"),
    ('A & <B> "ș"', "General", 'A & <B> "ș"'),
    (CellRichText("215", TextBlock(InlineFont(vertAlign="superscript"), "1)")), "General", "215¹⁾"),
    (CellRichText("380", TextBlock(InlineFont(strike=True), " 450")), "General", "380"),
]


def styled_workbook():
    book = openpyxl.Workbook()
    for column, (value, number_format, _) in enumerate(SHOWN, 1):
        book.active.cell(1, column, value).number_format = number_format
    book.active["A1"].comment = Comment("12", "INS")

    sheet = book.create_sheet("Posturi")
    for row in [
        ["Categorie", "Posturi", "Ocupate", "Fond"],
        ["Medici", "=SUM(B3:B4)", "=SUM(C3:C4)", 500],
        ["Primari", 12, 10, 500],
        ["Specialiști", 26, 20, "=B4+C4"],
        ["Asistenți", "=SUBTOTAL(9,B6:B7)", "=SUBTOTAL(9,C6:C7)", "=D4*2"],
        ["Principali", 61, 60, 7],
        ["Debutanți", 22, 21, 9],
        ["Total", "=B2+B5", "=C2+C5"],
    ]:
        sheet.append(row)
    for cell in ("A2", "A5", "B8"):
        sheet[cell].font = Font(bold=True)
    for cell in (*sheet[7], sheet["D6"]):
        cell.font = Font(strike=True)
    for row in (3, 4):
        sheet.cell(row, 1).alignment = Alignment(horizontal="left", indent=row - 2)
        sheet.row_dimensions[row].outlineLevel = 1
    sheet.row_dimensions[6].hidden = sheet.column_dimensions["C"].hidden = True
    sheet.merged_cells.add(CellRange("D2:D3"))
    return book


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        styled_workbook().save(source := Path(scratch, "styled.xlsx"))
        for name in EXTENSIONS:
            subprocess.run(["soffice", "--headless", "--convert-to", name, "--outdir", FOLDER, source], check=True)
