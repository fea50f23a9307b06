"""Several tables written together, with a list of them: as CSV files in a folder, or as the sheets of one workbook."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from canovix_assets.disk import replacing
from canovix_assets.errors import Unavailable
from canovix_assets.exports.writers import write_file
from canovix_assets.normalize.names import snake_case

CONTENTS = "contents"
#: A sheet's name has 31 characters at most, and a long table's later sheets add a number.
_SHEET_NAME_LENGTH = 28
_FILE_NAME_LENGTH = 80


class Item(NamedTuple):
    number: int
    #: What its file or sheet is named after.
    caption: str | None
    title: str | None
    sheet: str | None
    units: str
    rows: pa.RecordBatchReader


def write_collection(items: Sequence[Item], out: Path) -> list[str]:
    """Write the tables to `out`, a folder or an .xlsx, and return where each went."""
    is_workbook = out.suffix.lower() == ".xlsx"
    digits = len(str(max(item.number for item in items)))
    names = [_name(item, digits, _SHEET_NAME_LENGTH if is_workbook else _FILE_NAME_LENGTH) for item in items]
    tables = {CONTENTS: _contents(items, names)} | {name: item.rows for name, item in zip(names, items, strict=True)}
    try:
        if is_workbook:
            from canovix_assets.exports.workbook import stream_sheets

            with replacing(out) as pending, pending.open("xb") as file:
                file.writelines(stream_sheets(tables))
            return [f"{out}, sheet {name}" for name in tables]
        out.mkdir(parents=True, exist_ok=True)
    except OSError as fault:
        raise Unavailable(f"{out} cannot be written: {fault.strerror}.") from None
    for name, rows in tables.items():
        write_file(rows, out / f"{name}.csv")
    return [str(out / f"{name}.csv") for name in tables]


def _name(item: Item, digits: int, length: int) -> str:
    words = snake_case(f"x {item.caption or ''}").removeprefix("x")
    return f"{item.number:0{digits}}{words}"[:length].rstrip("_")


def _contents(items: Sequence[Item], names: Sequence[str]) -> pa.RecordBatchReader:
    """The captions and units, which a name has no room for."""
    contents = {
        "table": pa.array([item.number for item in items]),
        "name": pa.array(names, pa.string()),
        "sheet": pa.array([item.sheet for item in items], pa.string()),
        "title": pa.array([item.title for item in items], pa.string()),
        "unit": pa.array([item.units or None for item in items], pa.string()),
    }
    return pa.table(contents).to_reader()
