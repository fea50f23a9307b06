"""CSV in UTF-8, with commas, decimal points and ISO dates."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from canovix_assets.exports.flat import flatten, joined, spelled_out
from canovix_assets.normalize.buffers import byte_set, byte_view, bytes_at, mentions

# A spreadsheet runs a field that starts like this, quoted or not. A sign before digits alone is only a number.
_FORMULA = r"^(?:\s*[=@]|[\t\r]|\s*[-+][\d.,]*[^\d.,])"
_FORMULA_INITIALS = byte_set(b"=@+- \t\n\f\r")
_SPECIAL = r'[",;\t\r\n]'
_BATCH_ROWS = 50_000


def stream_csv(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    yield _lines([pa.array([name]) for name in reader.schema.names])
    for batch in reader:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield _lines(batch.slice(start, _BATCH_ROWS).columns)


def _lines(columns: Sequence[pa.Array]) -> bytes:
    """The rows as lines of CSV. Arrow's own writer is not used, because it quotes every text."""
    # A lone NULL would be an empty line, which readers skip.
    null = "" if len(columns) > 1 else '""'
    fields = (_field(flatten(column)) for column in columns)
    lines = pc.binary_join_element_wise(*fields, ",", null_handling="replace", null_replacement=null)
    return joined(lines, "\n") + b"\n"


def _field(column: pa.Array) -> pa.Array:
    texts = spelled_out(column)
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return texts
    return _quoted(_without_formulas(texts))


def _quoted(texts: pa.Array) -> pa.Array:
    if not mentions(texts, _SPECIAL) and pc.min(pc.binary_length(texts)).as_py() != 0:
        return texts
    needs_quotes = pc.match_substring_regex(texts, f"{_SPECIAL}|^$")
    doubled = pc.replace_substring(texts.filter(needs_quotes), '"', '""')
    return pc.replace_with_mask(texts, needs_quotes, pc.binary_join_element_wise('"', doubled, '"', ""))


def _without_formulas(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before each text that a spreadsheet would run. That is how it marks text itself."""
    offsets, data = byte_view(texts)
    if not _FORMULA_INITIALS.take(bytes_at(data, offsets[:-1])).any():
        return texts
    return pc.if_else(pc.match_substring_regex(texts, _FORMULA), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
