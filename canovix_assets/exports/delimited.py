"""CSV in UTF-8, with commas, decimal points and ISO dates."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.exports.flat import flatten

# A spreadsheet runs a field that starts like this, quoted or not. A sign before digits alone is only a number.
_FORMULA = r"^(?:\s*[=@]|[\t\r]|\s*[-+][\d.,]*[^\d.,])"
_BATCH_ROWS = 50_000


def stream_csv(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    yield _lines([pa.array([name]) for name in reader.schema.names])
    for batch in reader:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield _lines(batch.slice(start, _BATCH_ROWS).columns)


def _lines(columns: Sequence[pa.Array]) -> bytes:
    """Arrow's own CSV writer would quote every text."""
    # A lone NULL would be an empty line, which readers skip.
    null = "" if len(columns) > 1 else '""'
    fields = (_field(flatten(column)) for column in columns)
    lines = pc.binary_join_element_wise(*fields, ",", null_handling="replace", null_replacement=null)
    return bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()) + b"\n"


def _field(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    if pa.types.is_decimal(column.type):
        return _without_exponent(column) if column.type.scale > 6 else column.cast(pa.string())
    return (
        column.cast(pa.string()) if pa.types.is_primitive(column.type) else _quoted(_defused(column.cast(pa.string())))
    )


def _quoted(texts: pa.Array) -> pa.Array:
    needs_quotes = pc.match_substring_regex(texts, r'[",;\t\r\n]|^$')
    if not needs_quotes.true_count:
        return texts
    doubled = pc.replace_substring(texts.filter(needs_quotes), '"', '""')
    return pc.replace_with_mask(texts, needs_quotes, pc.binary_join_element_wise('"', doubled, '"', ""))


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
