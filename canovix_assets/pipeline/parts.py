"""Writing a block's rows as a Parquet part."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from canovix_assets.normalize.buffers import Integers, from_numbers


def lineage(places: Sequence[tuple[str, str | None]], codes: Integers, rows: Integers) -> dict[str, pa.Array]:
    """`places` are file ids with their sheets, and `codes` say which of them each row is from."""
    indexes = from_numbers(codes, None, pa.int64())
    files, sheets = (pc.dictionary_encode(pa.array(names, pa.string())) for names in zip(*places, strict=True))
    return {
        "_source_file_id": files.take(indexes),
        "_sheet": sheets.take(indexes) if len(sheets.dictionary) else pa.nulls(len(rows), pa.string()),
        "_row": pa.array(rows),
    }


def new_path(folder: Path, kind: str, suffix: str = "parquet") -> Path:
    """A name is never used twice, so what a killed load had finished is never written over."""
    return folder / f"{kind}-{secrets.token_hex(8)}.{suffix}"


def write_part(rows: pa.Table, path: Path) -> Path:
    pq.write_table(
        rows,
        path,
        compression="snappy",
        # Hashing a column that is not already a dictionary is wasted on values that seldom repeat.
        use_dictionary=[field.name for field in rows.schema if pa.types.is_dictionary(field.type)],
        column_encoding={field.name: "DELTA_BINARY_PACKED" for field in rows.schema if field.type == pa.int64()},
        write_statistics=["_row"],
        store_decimal_as_integer=True,
        # Without Arrow's schema, a dictionary reads back as the plain strings that other parts may hold.
        store_schema=False,
        write_batch_size=16_384,
    )
    return path


def read_parts(paths: list[Path], columns: list[str] | None = None) -> pa.Table:
    return pa.concat_tables(pq.ParquetFile(path).read(columns) for path in paths)
