"""XLSX, in which every value keeps its type unless Excel would change it."""

import datetime as dt
import tempfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from canovix_assets.errors import Refused
from canovix_assets.exports.flat import flatten

SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15


def stream_xlsx(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    """Rows past a sheet's limit continue on the next sheet, under the same header."""
    book = Workbook(write_only=True)
    sheet = _add_sheet(book, reader.schema.names)
    with tempfile.TemporaryFile() as file:
        try:
            for index, row in enumerate(_rows(reader)):
                if index and index % SHEET_ROWS == 0:
                    sheet = _add_sheet(book, reader.schema.names)
                sheet.append([_cell(sheet, value) for value in row])
        finally:
            # Only saving makes openpyxl delete the temporary file behind each sheet.
            book.save(file)
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


def _rows(reader: pa.RecordBatchReader) -> Iterator[tuple[object, ...]]:
    for batch in reader:
        for start in range(0, len(batch), 10_000):
            columns = batch.slice(start, 10_000).columns
            yield from zip(*(flatten(column).to_pylist() for column in columns), strict=True)


def _add_sheet(book: Workbook, names: Sequence[str]) -> Any:
    sheet = book.create_sheet(f"data_{len(book.worksheets) + 1}" if book.worksheets else "data")
    sheet.freeze_panes = "A2"
    header = [_text_cell(sheet, name) for name in names]
    for number, (name, cell) in enumerate(zip(names, header, strict=True), 1):
        cell.font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(number)].width = min(max(len(name) + 2, 19), 50)
    sheet.append(header)
    return sheet


def _cell(sheet: Any, value: object) -> object:
    if isinstance(value, str):
        return _text_cell(sheet, value)
    if isinstance(value, int | Decimal) and len(f"{abs(Decimal(value)):f}".replace(".", "").strip("0")) > _EXACT_DIGITS:
        return _text_cell(sheet, f"{Decimal(value):f}")
    if isinstance(value, dt.date) and value.year < 1900:
        return _text_cell(sheet, str(value))
    return value


def _text_cell(sheet: Any, text: str) -> Any:
    if len(text) > _CELL_CHARACTERS:
        raise Refused(f"A cell has {len(text):,} characters, and Excel holds {_CELL_CHARACTERS:,}. Use CSV or Parquet.")
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", text))
    # Left alone, openpyxl stores `=1+1` as a formula and `#N/A` as an error.
    cell.data_type = "s"
    return cell
