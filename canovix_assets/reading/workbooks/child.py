"""The process that reads a workbook under a memory cap. It imports neither Arrow nor NumPy, and so starts quickly.

It writes marshalled messages to stdout: a `sheet`, then that sheet's `cells` in batches, row by row with a NUL between
each two, and at last `done`, `refused` or `not_a_table`.
"""

import gc
import marshal
import resource
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from canovix_assets.errors import Refused
from canovix_assets.reading.signatures import NotATable
from canovix_assets.reading.workbooks.cells import RawSheet

_BATCH_CELLS = 200_000


def main(path: str, container: str, encoding: str, memory_bytes: str) -> None:
    _cap_memory(int(memory_bytes))
    # Each row is a list, and looking for cycles among them all is wasted.
    gc.set_threshold(200_000)
    try:
        for sheet in _read(Path(path), container, encoding or None):
            _send_sheet(sheet)
    except NotATable as refusal:
        _send("not_a_table", refusal.kind)
    except Refused as refusal:
        _send("refused", str(refusal))
    else:
        _send("done", "")


def _cap_memory(size: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower cap is already in force.
        resource.setrlimit(resource.RLIMIT_AS, (size, size))


def _read(path: Path, container: str, encoding: str | None) -> Iterator[RawSheet]:
    if container == "html":
        from canovix_assets.reading.workbooks.html_tables import read_html

        return read_html(path, encoding)
    if container == "xml":
        from canovix_assets.reading.workbooks.xml_sheets import read_xml

        return read_xml(path)
    from canovix_assets.reading.workbooks.spreadsheets import read_spreadsheet

    return read_spreadsheet(path, container)


def _send_sheet(sheet: RawSheet) -> None:
    _send("sheet", (sheet.name, sheet.width, list(sheet.merges), sheet.is_hidden, sheet.is_1904))
    rows = iter(sheet.rows)
    while cells := list(chain.from_iterable(islice(rows, _BATCH_CELLS // max(sheet.width, 1)))):
        _send("cells", _joined(cells).encode(errors="replace"))


def _joined(cells: Sequence[str]) -> str:
    text = "\0".join(cells)
    return text if text.count("\0") < len(cells) else "\0".join(cell.replace("\0", "") for cell in cells)


def _send(kind: str, content: object) -> None:
    marshal.dump((kind, content), sys.stdout.buffer)  # type: ignore[arg-type]
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
