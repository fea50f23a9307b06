"""The epoch and zero-padded numbers of an XLS file."""

import io
import re
from pathlib import Path

from canovix_assets.reading.workbooks.amendments import Amendments, padded_digits

# A FORMAT record: its type, length and index, the length and width of its text, and two zeros.
_PADDING_FORMAT = re.compile(rb"\x1e\x04.{6}(?:\x0000|\x010\x000\x00)", re.DOTALL)
# A DATEMODE record that says 1904, and the PRECISION record that follows it.
_EPOCH_1904 = re.compile(rb"\x22\x00\x02\x00\x01\x00\x0e\x00")


def xls_amendments(path: Path) -> dict[str, Amendments]:
    """xlrd knows each cell's format but is slow, so it reads only the files that seem to need it."""
    content = path.read_bytes()
    if not _PADDING_FORMAT.search(content) and not _EPOCH_1904.search(content):
        return {}
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    formats = {key: padded_digits(each.format_str or "") for key, each in book.format_map.items()}
    styles = [formats.get(style.format_key) for style in book.xf_list]
    found = {sheet.name: Amendments(is_1904=bool(book.datemode)) for sheet in book.sheets()}
    for sheet in book.sheets():
        for index, row in enumerate(sheet.get_rows()):
            cells = ((column, styles[cell.xf_index]) for column, cell in enumerate(row))
            found[sheet.name].padded[index] = [(column, digits) for column, digits in cells if digits]
    return found
