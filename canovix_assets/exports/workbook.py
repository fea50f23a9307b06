"""Writing XLSX. Every value keeps its type, unless Excel would change it: then it is written as text.

openpyxl makes the workbook, but the rows' XML is built here a column at a time, because openpyxl would take each cell
through Python.
"""

import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from operator import itemgetter
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from canovix_assets.errors import Refused
from canovix_assets.exports.flat import flatten, joined, spelled_out
from canovix_assets.normalize.buffers import mentions
from canovix_assets.problems import ProblemKind

CELL_TOO_LONG = ProblemKind(
    "cell_too_long_for_excel", "A cell has {characters:,} characters, and Excel holds {limit:,}. Use CSV or Parquet."
)

SHEET_ROWS = 1_048_575
#: Spreadsheets disagree on ZIP64, without which Python writes no member over 2 GiB.
SHEET_BYTES = 2_000_000_000
_BATCH_CELLS = 100_000
_ROWS_END = b"</sheetData>"

_NUMBER_FORMATS = {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd h:mm:ss", "time": "h:mm:ss"}
_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_DAY = 86_400_000_000
#: Excel counts days, and 1 January 1970 is this one. It has none before 1900 or after 9999.
_EPOCH, _FIRST_DAY, _END = 25_569, 2, 2_958_466
#: Excel takes 1900 for a leap year, and so counts the days before this one from a day later.
_MARCH_1900 = 61
#: In order. XML cannot hold the first characters, and Excel would read `_x0041_` as `A`.
_ESCAPES = {
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]": "",
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    r"\r": "&#13;",
    r"_(x[[:xdigit:]]{4})": r"_x005F_\1",
}


def stream_xlsx(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    """A workbook of one table."""
    return stream_sheets({"data": reader})


def stream_sheets(tables: Mapping[str, pa.RecordBatchReader]) -> Iterator[bytes]:
    """A sheet for each table, by its name. Rows past a sheet's limit continue on the next, under the same header."""
    # Written whole first, so that a refusal comes before any byte.
    with tempfile.TemporaryFile() as file:
        _write(tables, file)
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


def _write(tables: Mapping[str, pa.RecordBatchReader], file: IO[bytes]) -> None:
    headers: dict[str, Sequence[str]] = {}
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for title, reader in tables.items():
            blank, styles = _blank_workbook({title: reader.schema.names})
            head, end, tail = blank.read("xl/worksheets/sheet1.xml").partition(_ROWS_END)
            # A table with no rows still has its sheet.
            runs = chain([(1, b"")], _runs_of_rows(reader, styles))
            for number, pieces in groupby(runs, itemgetter(0)):
                headers[title if number == 1 else f"{title}_{number}"] = reader.schema.names
                with book.open(f"xl/worksheets/sheet{len(headers)}.xml", "w") as sheet, ThreadPoolExecutor(1) as packer:
                    # One piece is compressed while the next is made.
                    packing = packer.submit(sheet.write, head)
                    for _, rows in pieces:
                        packing.result()
                        packing = packer.submit(sheet.write, rows)
                    packing.result()
                    sheet.write(end + tail)
        # The workbook's other parts list its sheets, whose number is known only now.
        blank, _ = _blank_workbook(headers)
        written = book.namelist()
        for name in blank.namelist():
            if name not in written:
                book.writestr(name, blank.read(name))


def _runs_of_rows(reader: pa.RecordBatchReader, styles: dict[str, int]) -> Iterator[tuple[int, bytes]]:
    """The XML of each run of rows, with the number of the sheet that it goes on."""
    sheet, rows, size = 1, 0, 0
    for batch in reader:
        while len(batch):
            if rows == SHEET_ROWS or size > SHEET_BYTES:
                sheet, rows, size = sheet + 1, 0, 0
            piece = batch.slice(0, min(SHEET_ROWS - rows, _BATCH_CELLS // batch.num_columns + 1))
            xml = _rows_xml(piece, rows + 2, styles)
            yield sheet, xml
            batch = batch.slice(len(piece))
            rows += len(piece)
            size += len(xml)


def _blank_workbook(headers: Mapping[str, Sequence[str]]) -> tuple[ZipFile, dict[str, int]]:
    """A workbook with nothing but headers, and its number for each of the styles that rows need."""
    book = Workbook(write_only=True)
    for title, names in headers.items():
        _add_sheet(book, title, names)
    styles = {}
    for kind, number_format in _NUMBER_FORMATS.items():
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


def _rows_xml(batch: pa.RecordBatch, first_row: int, styles: Mapping[str, int]) -> bytes:
    """The rows as a sheet's XML. `styles` has the workbook's number for each of `_NUMBER_FORMATS`."""
    numbers = pa.array(np.arange(first_row, first_row + len(batch))).cast(pa.string())
    cells = [
        _concat(f'<c r="{get_column_letter(place)}', numbers, _cells(flatten(column), styles))
        for place, column in enumerate(batch.columns, 1)
    ]
    return joined(_concat('<row r="', numbers, '">', *cells, "</row>", null_handling="replace"), "")


def _cells(column: pa.Array, styles: Mapping[str, int]) -> pa.Array:
    """Each cell's XML after its reference, such as `"><v>1</v></c>`. Null for an empty cell."""
    kind = column.type
    if pa.types.is_boolean(kind):
        return _values(column.cast(pa.int8()), ' t="b"')
    if pa.types.is_time(kind):
        return _values(_days(column), f' s="{styles["time"]}"')
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        days = pc.add(_days(column), _EPOCH)
        is_outside = pc.or_(pc.less(days, _FIRST_DAY), pc.greater_equal(days, _END))
        days = pc.if_else(pc.less(days, _MARCH_1900), pc.subtract(days, 1), days)
        style = styles["date" if pa.types.is_date(kind) else "timestamp"]
        return _text_where(is_outside, column, _values(days, f' s="{style}"'))
    if pa.types.is_floating(kind):
        return _text_where(pc.invert(pc.is_finite(column)), column, _values(column))
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        written = spelled_out(column)
        digits = pc.replace_substring(pc.ascii_trim(written, "-0."), ".", "")
        return _text_where(pc.greater(pc.binary_length(digits), _EXACT_DIGITS), written, _values(written))
    return _texts(spelled_out(column))


def _days(column: pa.Array) -> pa.Array:
    """The days since 1970, or for a time the fraction of a day since midnight."""
    if pa.types.is_date(column.type):
        return column.cast(pa.date32()).cast(pa.int32()).cast(pa.float64())
    microseconds = column.cast(pa.time64("us") if pa.types.is_time(column.type) else pa.timestamp("us"), safe=False)
    return pc.divide(microseconds.cast(pa.int64()).cast(pa.float64(), safe=False), _DAY)


def _values(numbers: pa.Array, attributes: str = "") -> pa.Array:
    return _concat(f'"{attributes}><v>', numbers.cast(pa.string()), "</v></c>")


def _text_where(is_text: pa.Array, column: pa.Array, cells: pa.Array) -> pa.Array:
    if not is_text.true_count:
        return cells
    return pc.replace_with_mask(cells, is_text, _texts(spelled_out(column.filter(is_text))))


def _texts(texts: pa.Array) -> pa.Array:
    """The cells as inline strings, which are never read as formulas, errors or numbers."""
    if (longest := pc.max(pc.utf8_length(texts)).as_py() or 0) > _CELL_CHARACTERS:
        raise Refused(CELL_TOO_LONG(characters=longest, limit=_CELL_CHARACTERS))
    if mentions(texts, "|".join(_ESCAPES)):
        for pattern, escape in _ESCAPES.items():
            texts = pc.replace_substring_regex(texts, pattern, escape)
    return _concat('" t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is></c>")


def _concat(*pieces: pa.Array | str, null_handling: str = "emit_null") -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "", null_handling=null_handling)
