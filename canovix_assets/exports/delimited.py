"""CSV in UTF-8, with commas, decimal points and ISO dates."""

import csv
import io
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from canovix_assets.exports.flat import flatten

# A spreadsheet runs a field that starts like this, quoted or not. A sign before digits alone is only a number.
_FORMULA = r"^(?:\s*[=@]|[\t\r]|\s*[-+][\d.,]*[^\d.,])"
_BATCH_ROWS = 50_000


def stream_csv(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_defused(pa.array(reader.schema.names, pa.string())).to_pylist())
    yield header.getvalue().encode()
    for batch in reader:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield _lines(batch.slice(start, _BATCH_ROWS))


def _lines(batch: pa.RecordBatch) -> bytes:
    fields = [_field(flatten(column)) for column in batch.columns]
    if len(fields) == 1 and fields[0].null_count:
        # A lone NULL would be an empty line, which readers skip.
        fields = [fields[0].cast(pa.string()).fill_null("")]
    options = pyarrow.csv.WriteOptions(include_header=False)
    lines = io.BytesIO()
    pyarrow.csv.write_csv(pa.record_batch(fields, batch.schema.names), lines, options)
    return lines.getvalue()


def _field(column: pa.Array) -> pa.Array:
    if pa.types.is_string(column.type):
        return _defused(column)
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    if pa.types.is_decimal(column.type) and column.type.scale > 6:
        return _without_exponent(column)
    return column


def _defused(texts: pa.Array) -> pa.Array:
    """A leading apostrophe is how a spreadsheet itself marks text."""
    is_formula = pc.match_substring_regex(texts, _FORMULA)
    if not is_formula.true_count:
        return texts
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _without_exponent(decimals: pa.Array) -> pa.Array:
    """Arrow writes a zero with eight decimals as `0E-8`."""
    texts = decimals.cast(pa.string())
    has_exponent = pc.match_substring(texts, "E")
    plain = [f"{value:f}" for value in decimals.filter(has_exponent).to_pylist()]
    return pc.replace_with_mask(texts, has_exponent, pa.array(plain, pa.string()))
