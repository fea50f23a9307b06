"""Rows as a sheet's XML, made a column at a time. Every value keeps its type unless Excel would change it."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.utils import get_column_letter

from canovix_assets.errors import Refused
from canovix_assets.exports.flat import flatten, joined, spelled_out
from canovix_assets.normalize.buffers import mentions

FORMATS = {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd h:mm:ss", "time": "h:mm:ss"}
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


def rows_xml(batch: pa.RecordBatch, first_row: int, styles: Mapping[str, int]) -> bytes:
    """`styles` has the workbook's number for each of `FORMATS`."""
    numbers = pa.array(np.arange(first_row, first_row + len(batch))).cast(pa.string())
    cells = [
        _concat(f'<c r="{get_column_letter(place)}', numbers, _cells(flatten(column), styles))
        for place, column in enumerate(batch.columns, 1)
    ]
    return joined(_concat('<row r="', numbers, '">', *cells, "</row>", null_handling="replace"), "")


def _cells(column: pa.Array, styles: Mapping[str, int]) -> pa.Array:
    """Each cell from the end of its reference on, or null."""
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
    """Since 1970, or for a time since midnight."""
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
    """An inline string is never read as a formula, an error or a number."""
    if (longest := pc.max(pc.utf8_length(texts)).as_py() or 0) > _CELL_CHARACTERS:
        raise Refused(f"A cell has {longest:,} characters, and Excel holds {_CELL_CHARACTERS:,}. Use CSV or Parquet.")
    for pattern, escape in _ESCAPES.items() if mentions(texts, "|".join(_ESCAPES)) else ():
        if mentions(texts, pattern):
            texts = pc.replace_substring_regex(texts, pattern, escape)
    return _concat('" t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is></c>")


def _concat(*pieces: pa.Array | str, null_handling: str = "emit_null") -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "", null_handling=null_handling)
