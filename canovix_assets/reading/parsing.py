"""From well-formed rows to columns of raw cells."""

import csv
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from canovix_assets.errors import Refused
from canovix_assets.limits import MAX_CELL_BYTES, MAX_COLUMNS
from canovix_assets.normalize.buffers import byte_view, from_bytes
from canovix_assets.problems import ProblemKind
from canovix_assets.reading.quoting import RowCutter, Rows

UNPAIRED_QUOTES = ProblemKind(
    "unpaired_quotes", "Its quotes do not pair up, so its rows cannot be told apart. Try `format: {{quote: none}}`."
)
CELL_TOO_LARGE = ProblemKind("cell_too_large", "A cell in column {position} is over the limit of {limit:,} bytes.")

# The standard library's parser reads the few ragged rows, and must allow the cells that Arrow does.
csv.field_size_limit(max(csv.field_size_limit(), 64 * MAX_CELL_BYTES))

_STRETCH_BYTES = 1024**2
#: Each column of each stretch is an array of its own, so a wide file has longer stretches.
_COLUMN_BYTES = 8 * 1024


@dataclass(frozen=True)
class Fields:
    """The cells of a block of rows."""

    #: Strings, or dictionaries of strings. There are more than usual if some row has more fields.
    columns: list[pa.Array]
    #: The number of fields in each row. None when all have the usual number.
    counts: NDArray[np.int32] | None = None


def parse_rows(rows: Rows, cutter: RowCutter, encoding: str, repetitive: Collection[int] = ()) -> Fields:
    """Split rows into columns of strings. Raises UnicodeDecodeError for bytes that are not in the encoding."""
    try:
        if encoding == "utf-8":
            _check_utf8(rows.data)
        # Decoding comes after parsing where it can, because a repetitive column then has little to decode.
        columns, ragged = _parse(rows, cutter, repetitive, allow_ragged=False)
        columns = [_decoded(column, encoding) for column in columns]
    except pa.ArrowInvalid:
        in_utf8 = replace(rows, data=memoryview(str(rows.data, encoding).encode()))
        columns, ragged = _parse(in_utf8, cutter, repetitive, allow_ragged=True)
        columns = [_decoded(column, "utf-8") for column in columns]
    if len(columns[0]) + len(ragged) != rows.count:
        raise Refused(UNPAIRED_QUOTES())
    fields = _with_ragged(columns, ragged, cutter) if ragged else Fields(columns)
    for position, column in enumerate(fields.columns, start=1):
        _check_cell_size(column, position)
    return fields


def _parse(
    rows: Rows, cutter: RowCutter, repetitive: Collection[int], *, allow_ragged: bool
) -> tuple[list[pa.Array], dict[int, str]]:
    """The columns, as bytes, of the rows with the usual number of fields, and the other rows by their index."""
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(cutter.width)]
    # Arrow's two passes are quicker over a stretch that stays in the cache, but a row must not be longer than one.
    stretch = (
        len(rows.data) + 1 if allow_ragged or rows.has_breaks else max(_STRETCH_BYTES, cutter.width * _COLUMN_BYTES)
    )
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(rows.data)),
        pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=stretch),
        pyarrow.csv.ParseOptions(
            delimiter=cutter.delimiter.decode(),
            quote_char=cutter.quote.decode() if rows.has_quotes else False,
            newlines_in_values=rows.has_breaks,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside if allow_ragged else None,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary()), null_values=[]),
    )
    return [_encoded(cells) if at in repetitive else _whole(cells) for at, cells in enumerate(table.columns)], ragged


def _whole(cells: pa.ChunkedArray) -> pa.Array:
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def _encoded(cells: pa.ChunkedArray) -> pa.Array:
    """The column as one dictionary array. Its chunks share a dictionary, so only their codes need be joined."""
    if not len(cells):
        return pc.dictionary_encode(_whole(cells))
    chunks = pc.dictionary_encode(cells).chunks
    codes = pa.concat_arrays([chunk.indices for chunk in chunks])
    return pa.DictionaryArray.from_arrays(codes, chunks[-1].dictionary, safe=False)


def _check_utf8(text: memoryview) -> None:
    """Raise ArrowInvalid unless the text is UTF-8. It is checked as one value, which is quickest."""
    from_bytes(np.array([0, len(text)]), np.frombuffer(text, np.uint8)).validate(full=True)


def _decoded(cells: pa.Array, encoding: str) -> pa.Array:
    """A column of bytes, in UTF-8 or a single-byte encoding, as strings."""
    if isinstance(cells, pa.DictionaryArray):
        return pa.DictionaryArray.from_arrays(cells.indices, _decoded(cells.dictionary, encoding), safe=False)
    offsets, data = byte_view(cells)
    if encoding == "utf-8" or data.max(initial=0) < 0x80:
        return cells.view(pa.string())
    decoded = np.frombuffer(str(data.data, encoding).encode(), np.uint8)
    # Each source byte is one character, and each character's later bytes move all that follows it.
    later_bytes = np.flatnonzero(decoded & 0xC0 == 0x80)
    return from_bytes(offsets + np.searchsorted(later_bytes - np.arange(len(later_bytes)), offsets, "right"), decoded)


def _with_ragged(columns: list[pa.Array], ragged: dict[int, str], cutter: RowCutter) -> Fields:
    """Put rows with another number of fields back in their places, padded with empty cells."""
    delimiter = cutter.delimiter.decode()
    if cutter.quote:
        rows = list(csv.reader(ragged.values(), delimiter=delimiter, quotechar=cutter.quote.decode()))
    else:
        rows = [text.split(delimiter) for text in ragged.values()]
    places, regular = np.fromiter(ragged, np.int64), len(columns[0])
    counts = np.full(regular + len(rows), len(columns), np.int32)
    counts[places] = list(map(len, rows))

    # One freak row must not widen every other, so past this width its fields share the last cell.
    width = min(int(counts.max()), max(2 * len(columns) + 16, min(MAX_COLUMNS, 10**6 // len(counts))))
    width = max(width, len(columns))
    padded = [[*row[: width - 1], _joined(row[width - 1 :], delimiter), *[""] * (width - len(row))] for row in rows]
    order = np.insert(np.arange(regular), places - np.arange(len(places)), regular + np.arange(len(places)))
    blank = pa.DictionaryArray.from_arrays(np.zeros(regular, np.int32), pa.array([""]))
    merged = [
        _appended(columns[index] if index < len(columns) else blank, pa.array(cells, pa.string())).take(order)
        for index, cells in zip(range(width), zip(*padded, strict=False), strict=False)
    ]
    return Fields(merged, counts)


def _joined(fields: list[str], delimiter: str) -> str:
    return delimiter.join(fields) if any(field.strip() for field in fields) else "".join(fields[:1])


def _appended(column: pa.Array, cells: pa.Array) -> pa.Array:
    return pa.concat_arrays([column, pc.dictionary_encode(cells) if isinstance(column, pa.DictionaryArray) else cells])


def _check_cell_size(column: pa.Array, position: int) -> None:
    offsets, data = byte_view(column.dictionary if isinstance(column, pa.DictionaryArray) else column)
    if len(data) > MAX_CELL_BYTES and np.diff(offsets).max() > MAX_CELL_BYTES:
        raise Refused(CELL_TOO_LARGE(position=position, limit=MAX_CELL_BYTES))
