"""XLSX. openpyxl makes the workbook but for its rows, since it would take each cell through Python."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from operator import itemgetter
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from canovix_assets.exports.sheet_rows import FORMATS, rows_xml

SHEET_ROWS = 1_048_575
#: Spreadsheets disagree on ZIP64, without which Python writes no member over 2 GiB.
SHEET_BYTES = 2_000_000_000
_BATCH_CELLS = 100_000
_ROWS_END = b"</sheetData>"


def stream_xlsx(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    """Rows past a sheet's limit continue on the next sheet, under the same header."""
    # Written whole first, so that a refusal comes before any byte.
    with tempfile.TemporaryFile() as file:
        _write(reader, file)
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


def _write(reader: pa.RecordBatchReader, file: IO[bytes]) -> None:
    blank, styles = _blank(reader.schema.names, 1)
    head, end, tail = blank.read("xl/worksheets/sheet1.xml").partition(_ROWS_END)
    sheets = 1
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for sheets, pieces in groupby(_pieces(reader, styles), itemgetter(0)):
            with book.open(f"xl/worksheets/sheet{sheets}.xml", "w") as sheet, ThreadPoolExecutor(1) as packer:
                # One piece is compressed while the next is made.
                packing = packer.submit(sheet.write, head)
                for _, rows in pieces:
                    packing.result()
                    packing = packer.submit(sheet.write, rows)
                packing.result()
                sheet.write(end + tail)
        blank, written = _blank(reader.schema.names, sheets)[0], book.namelist()
        for name in (name for name in blank.namelist() if name not in written):
            book.writestr(name, blank.read(name))


def _pieces(reader: pa.RecordBatchReader, styles: dict[str, int]) -> Iterator[tuple[int, bytes]]:
    """Runs of rows, each with its sheet's number."""
    sheet, rows, size = 1, 0, 0
    for batch in reader:
        while len(batch):
            if rows == SHEET_ROWS or size > SHEET_BYTES:
                sheet, rows, size = sheet + 1, 0, 0
            piece = batch.slice(0, min(SHEET_ROWS - rows, _BATCH_CELLS // batch.num_columns + 1))
            yield sheet, (xml := rows_xml(piece, rows + 2, styles))
            batch, rows, size = batch.slice(len(piece)), rows + len(piece), size + len(xml)


def _blank(names: Sequence[str], sheets: int) -> tuple[ZipFile, dict[str, int]]:
    """A workbook with nothing but headers, and its number for each of the styles that rows need."""
    book = Workbook(write_only=True)
    for number in range(1, sheets + 1):
        _add_sheet(book, "data" if number == 1 else f"data_{number}", names)
    styles = {}
    for kind, number_format in FORMATS.items():
        cell = WriteOnlyCell(book.worksheets[0])
        cell.number_format = number_format
        styles[kind] = cell.style_id
    book.save(file := io.BytesIO())
    return ZipFile(file), styles


def _add_sheet(book: Workbook, title: str, names: Sequence[str]) -> None:
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    header = [WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", name)) for name in names]
    for number, (name, cell) in enumerate(zip(names, header, strict=True), 1):
        # Left alone, openpyxl stores `=1+1` as a formula and `#N/A` as an error.
        cell.data_type, cell.font = "s", Font(bold=True)
        sheet.column_dimensions[get_column_letter(number)].width = min(max(len(name) + 2, 19), 50)
    sheet.append(header)
