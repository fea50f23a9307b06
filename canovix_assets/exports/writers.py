"""A stream of rows as the bytes of a file."""

import io
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from canovix_assets.disk import replacing
from canovix_assets.errors import ConfigError, Unavailable

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
FORMATS = tuple(MEDIA_TYPES)

_ROW_GROUP_ROWS = 100_000


def stream(reader: pa.RecordBatchReader, format: str) -> Iterator[bytes]:
    """The rows as a file in one of `FORMATS`, in chunks."""
    if format == "csv":
        from canovix_assets.exports.delimited import stream_csv

        return stream_csv(reader)
    if format == "xlsx":
        from canovix_assets.exports.workbook import stream_xlsx

        return stream_xlsx(reader)
    return _stream_parquet(reader)


def format_of(path: Path) -> str:
    """The format that a file's name asks for."""
    format = path.suffix.lower().lstrip(".")
    if format not in FORMATS:
        raise ConfigError(f"{path}: the name must end in one of {', '.join(f'.{each}' for each in FORMATS)}.")
    return format


def write_file(reader: pa.RecordBatchReader, path: Path) -> None:
    """Write the file whole or not at all, in the format that its name asks for."""
    chunks = stream(reader, format_of(path))
    try:
        with replacing(path) as pending, pending.open("xb") as file:
            file.writelines(chunks)
    except OSError as fault:
        raise Unavailable(f"{path} cannot be written: {fault.strerror}.") from None


class _DrainedFile(io.RawIOBase):
    """A file whose bytes are taken away as they are written."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, chunk: bytes) -> int:  # type: ignore[override]
        self._chunks.append(bytes(chunk))
        return len(chunk)

    def drain(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def _stream_parquet(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    file = _DrainedFile()
    with pq.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        for group in _row_groups(reader):
            writer.write_table(group)
            yield file.drain()
    yield file.drain()


def _row_groups(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    """The batches gathered into large tables. Each write makes a row group, and small ones compress badly."""
    batches, rows = [], 0
    for batch in reader:
        batches.append(batch)
        rows += len(batch)
        if rows >= _ROW_GROUP_ROWS:
            yield pa.Table.from_batches(batches)
            batches, rows = [], 0
    if rows:
        yield pa.Table.from_batches(batches)
