"""The stored cells of an XLS file, read by xlrd."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import xlrd

from canovix_assets.errors import Refused
from canovix_assets.normalize.typed_cells import ERROR
from canovix_assets.reading.grid import Merge
from canovix_assets.reading.signatures import PASSWORD
from canovix_assets.reading.workbooks.number_formats import BUILT_IN
from canovix_assets.reading.workbooks.stored import (
    FALSE,
    TRUE,
    Formula,
    StoredSheet,
    Style,
    TextRun,
    damaged,
    text_of_runs,
)
from canovix_assets.reading.workbooks.sums import column_letters, only_sums

#: The formats below this number are built in, unless the file spells them out.
_FIRST_OWN_FORMAT = 164
_BOLD_WEIGHT, _SUPERSCRIPT = 700, 1
# Records and formula tokens, as [MS-XLS] numbers them.
_FORMULA, _SHARED_FORMULA, _BOUND_SHEET, _BEGIN, _END = 0x0006, 0x04BC, 0x0085, 0x0809, 0x000A
_PTG_ADD, _PTG_UNION, _PTG_PLUS, _PTG_PARENTHESES, _PTG_ATTRIBUTE, _PTG_INTEGER = 3, 16, 18, 21, 25, 30
_PTG_FUNCTION, _PTG_CELL, _PTG_AREA, _PTG_RELATIVE_CELL, _PTG_RELATIVE_AREA = 0x22, 0x24, 0x25, 0x2C, 0x2D
_SUM, _SUBTOTAL = 4, 344


def read(path: Path, encoding: str | None) -> Iterator[StoredSheet]:
    content = path.read_bytes()
    try:
        book = xlrd.open_workbook(
            file_contents=content,
            logfile=io.StringIO(),
            encoding_override=encoding,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
        )
        sheets = book.sheets()
    except MemoryError:
        raise
    except Exception as fault:  # xlrd has no one error for a damaged file.
        if isinstance(fault, xlrd.XLRDError) and fault.args == ("Workbook is encrypted",):
            raise Refused(PASSWORD()) from None
        raise damaged("XLS", str(fault) or type(fault).__name__) from None
    styles = [_style(book, entry) for entry in book.xf_list] or [Style()]
    stream = bytes(book.mem[book.base : book.base + book.stream_len])
    formulas = _formulas_by_sheet(stream) if book.biff_version >= 80 else []
    for index, sheet in enumerate(sheets):
        stored = StoredSheet(sheet.name, styles, is_hidden=bool(sheet.visibility), is_1904=bool(book.datemode))
        stored.add_each(_cells(book, sheet, len(styles)))
        stored.merges += (Merge(top, left, below - 1, after - 1) for top, below, left, after in sheet.merged_cells)
        stored.outline |= {row: info.outline_level for row, info in sheet.rowinfo_map.items() if info.outline_level}
        stored.hidden_rows += (row for row, info in sheet.rowinfo_map.items() if info.hidden)
        stored.hidden_columns += (column for column, info in sheet.colinfo_map.items() if info.hidden)
        stored.formulas += only_sums(formulas[index]) if index < len(formulas) else []
        yield stored


def _style(book: Any, entry: Any) -> Style:
    key = entry.format_key
    code = book.format_map[key].format_str if key in book.format_map else None
    # xlrd fills in American formats for the built-in ones, whose `$` the file never said.
    if key < _FIRST_OWN_FORMAT and code == xlrd.formatting.std_format_strings.get(key):
        code = BUILT_IN.get(key)
    font = _font(book, entry.font_index)
    is_bold = bool(font.bold) or font.weight >= _BOLD_WEIGHT
    return Style(code or "General", is_bold, bool(font.struck_out), entry.alignment.indent_level)


def _font(book: Any, index: int) -> Any:
    return book.font_list[index] if index < len(book.font_list) else xlrd.formatting.Font()


def _cells(book: Any, sheet: Any, styles: int) -> Iterator[tuple[int, int, int, float | str]]:
    rich_texts = sheet.rich_text_runlist_map
    for row in range(sheet.nrows):
        for column, (kind, value) in enumerate(zip(sheet.row_types(row), sheet.row_values(row), strict=True)):
            if value == "":
                continue
            style = sheet.cell_xf_index(row, column)
            if kind == xlrd.XL_CELL_BOOLEAN:
                value = TRUE if value else FALSE
            elif kind == xlrd.XL_CELL_ERROR:
                value = ERROR + xlrd.error_text_from_code.get(value, "#N/A")
            elif rich_texts and (row, column) in rich_texts:
                value = _rich_text(book, value, rich_texts[row, column])
            yield row, column, style if 0 <= style < styles else 0, value


def _rich_text(book: Any, text: str, font_changes: list[tuple[int, int]]) -> str:
    runs = [TextRun(text[: font_changes[0][0]])] if font_changes else [TextRun(text)]
    for (start, index), (end, _) in pairwise([*font_changes, (len(text), 0)]):
        font = _font(book, index)
        runs.append(TextRun(text[start:end], bool(font.struck_out), font.escapement == _SUPERSCRIPT))
    return text_of_runs(runs)


def _records(stream: bytes, position: int) -> Iterator[tuple[int, int, int]]:
    """The type, start and end of each record, to the end of the part that begins at `position`."""
    depth = 0
    while position + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, position)
        yield kind, position + 4, position + 4 + size
        position += 4 + size
        depth += (kind == _BEGIN) - (kind == _END)
        if depth <= 0:
            return


def _formulas_by_sheet(stream: bytes) -> list[list[Formula]]:
    """Each worksheet's formulas that only add. xlrd gives a formula's value and not its text."""
    sheets = (stream[start:end] for kind, start, end in _records(stream, 0) if kind == _BOUND_SHEET)
    return [_formulas(stream, int.from_bytes(entry[:4], "little")) for entry in sheets if entry[5:6] == b"\0"]


def _formulas(stream: bytes, position: int) -> list[Formula]:
    cells: list[tuple[int, int, bytes]] = []
    shared: dict[bytes, bytes] = {}
    for kind, start, end in _records(stream, position):
        if kind == _FORMULA and start + 22 < end <= len(stream):
            row, column, size = struct.unpack_from("<HH16xH", stream, start)
            cells.append((row, column, stream[start + 22 : start + 22 + size]))
        elif kind == _SHARED_FORMULA and cells:  # It follows the first cell that uses it.
            shared[cells[-1][2]] = stream[start + 10 : end]
    formulas = []
    for row, column, tokens in cells:
        try:
            text = _sum_text(shared.get(tokens, tokens), row, column)
        except struct.error:
            continue
        if text:
            formulas.append(Formula(row, column, text))
    return formulas


def _sum_text(tokens: bytes, row: int, column: int) -> str | None:
    """A formula's tokens as one SUM or SUBTOTAL in A1 notation, or None if it does anything but add."""
    references, function, position = [], "SUM(", 0
    constants: list[int] = []
    while position < len(tokens):
        token = tokens[position]
        # Tokens from 0x20 on come in three classes, which differ in these bits alone.
        token = token & 0x1F | 0x20 if token >= 0x20 else token
        if token in (_PTG_CELL, _PTG_RELATIVE_CELL, _PTG_AREA, _PTG_RELATIVE_AREA):
            corners = 1 if token in (_PTG_CELL, _PTG_RELATIVE_CELL) else 2
            numbers = struct.unpack_from(f"<{2 * corners}H", tokens, position + 1)
            origin = (row, column) if token >= _PTG_RELATIVE_CELL else (0, 0)
            references.append(":".join(_cell(numbers[at], numbers[corners + at], origin) for at in range(corners)))
            position += 1 + 4 * corners
        elif token == _PTG_INTEGER:
            constants += struct.unpack_from("<H", tokens, position + 1)
            position += 3
        elif token == _PTG_FUNCTION and (called := struct.unpack_from("<H", tokens, position + 2)[0]) in (
            _SUM,
            _SUBTOTAL,
        ):
            if called == _SUBTOTAL and constants:
                function = f"SUBTOTAL({constants.pop()},"
            position += 4
        elif token == _PTG_ATTRIBUTE:  # A space, or SUM of one argument. IF and CHOOSE end in a function of their own.
            position += 4
        elif token in (_PTG_ADD, _PTG_UNION, _PTG_PLUS, _PTG_PARENTHESES):
            position += 1
        else:
            return None
    return f"{function}{','.join(references)})" if references and not constants else None


def _cell(row: int, column: int, origin: tuple[int, int]) -> str:
    """In a shared formula, the column's two highest bits say whether the row and the column count from `origin`."""
    row += origin[0] if column & 0x8000 else 0
    column += origin[1] if column & 0x4000 else 0
    return f"{column_letters(column % 256)}{row % 65536 + 1}"
