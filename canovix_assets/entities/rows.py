"""A feed's rows in the register's terms, and the raw cells that they were read from.

A row is known by `n`, which numbers the rows in the order of their files: its sheet's place, then its `_row`.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from canovix_assets.entities.feeds import FIELDS, Feed
from canovix_assets.entities.forms import field_rules, keyed
from canovix_assets.errors import Unavailable
from canovix_assets.normalize.buffers import Flags, Integers
from canovix_assets.normalize.plan import Plan
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.blocks import Block
from canovix_assets.pipeline.job import PIPELINE_VERSION, InputFile
from canovix_assets.pipeline.rereading import plans_of, reopen
from canovix_assets.pipeline.tables import raw_blocks
from canovix_assets.semantics.personal import mask_published
from canovix_assets.store import catalog, files
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import rows_sql, text_sql
from canovix_assets.store.workbench import Workbench

#: A file's id and a `_sheet`.
Sheet = tuple[str, str | None]
_BATCH_ROWS = 250_000


def mapped(feed: Feed) -> list[tuple[str, str]]:
    """Each field with its column. With no domain column, the domain is the website's."""
    columns = {"domain": feed.columns.get("website", ()), **feed.columns}
    served = {column["name"] for column in feed.run.columns}
    return [(field, name) for field, names in columns.items() for name in names if name in served]


def number_sheets(bench: Workbench, feed: Feed) -> None:
    """Make the table `sheets`, which gives each sheet of the feed its place."""
    sheets = f"SELECT DISTINCT _source_file_id AS file, _sheet AS sheet FROM ({rows_sql(bench.home, [feed.run])})"
    bench.table("sheets", f"SELECT row_number() OVER (ORDER BY file, sheet) - 1 AS place, * FROM ({sheets})")


def write_rows(bench: Workbench, feed: Feed) -> list[Path]:
    """Write each row's `n`, its fields in their one form, and its name's key.

    The cell of a contact or another name is `cell_` and its index in `mapped`.
    """
    texts = {column["name"]: text_sql(f"_own.{quote_name(column['name'])}", column) for column in feed.run.columns}
    values = dict.fromkeys(FIELDS, "NULL::VARCHAR")
    for index, (field, name) in enumerate(mapped(feed)):
        values[field if field in FIELDS else f"cell_{index}"] = texts[name]
    columns = ", ".join(f"{value} AS {name}" for name, value in values.items())
    select = f"""SELECT (sheets.place << 32) + _own._row AS n, {columns} FROM ({rows_sql(bench.home, [feed.run])}) _own
        JOIN sheets ON _own._source_file_id = sheets.file AND _own._sheet IS NOT DISTINCT FROM sheets.sheet"""
    # A region abroad is no county of ours, but it still keeps two namesakes apart.
    in_one_form = """(SELECT * EXCLUDE (as_cui, as_domain, as_county) REPLACE (
            as_cui AS cui, as_domain AS domain, coalesce(as_county, upper(strip_accents(county))) AS county
        ), batch.cui IS NOT NULL AS states_cui FROM batch)"""
    rules = field_rules(bench.home)
    paths = []
    with bench.connection.cursor() as cursor:
        batches = cursor.sql(select).to_arrow_reader(_BATCH_ROWS)
        # The rules run on large batches. As SQL functions they would be called for every 2,048 rows, at twice the cost.
        for batch in batches if feed.run.rows_served else [pa.RecordBatch.from_pylist([], batches.schema)]:
            table = pa.table(batch)
            for field in ("cui", "domain", "county"):
                table = table.append_column(f"as_{field}", rules[field](batch[field].cast(pa.string())))
            # DuckDB gives each chunk to one thread.
            bench.connection.register("batch", pa.Table.from_batches(table.to_batches(_BATCH_ROWS // 4), table.schema))
            paths.append(bench.write(keyed(in_one_form), is_temporary=True))
    bench.connection.unregister("batch")
    return paths


def _first_numbers(bench: Workbench) -> dict[Sheet, int]:
    """What is added to a sheet's `_row` to give `n`."""
    return {(file, sheet): first for file, sheet, first in bench.run("SELECT file, sheet, place << 32 FROM sheets")}


def source_row(feed: Feed, source: str) -> tuple[str, str]:
    """The lineage columns for rows that have an `n`, and the FROM clause that they need."""
    run = f"{quote_text(feed.run.id)} AS _run_id, {quote_text(feed.run.release)} AS _release"
    columns = f"""{quote_text(feed.stored.id)} AS dataset_id, {run},
        sheets.file AS _source_file_id, sheets.sheet AS _sheet, n & 4294967295 AS _row"""
    return columns, f"FROM {source} JOIN sheets ON sheets.place = n >> 32"


def skipped(feed: Feed) -> str:
    """SQL for the rows of `seen` that identify no one, each with the reason."""
    served = {column["name"] for column in feed.run.columns}
    lacking = [name for names in feed.columns.values() for name in names if name not in served]
    nothing = f"The release has no column {' or '.join(lacking)}" if lacking else "It has no name, CUI or domain"
    reason = f"""CASE WHEN states_cui THEN 'It has no name, and its CUI is not valid'
        WHEN domain IS NOT NULL THEN 'It has no name or CUI, and its domain is used by several organisations'
        ELSE {quote_text(nothing)} END"""
    lineage, source = source_row(feed, "seen")
    return f"SELECT {lineage}, {reason} AS reason {source} WHERE tier IS NULL"


def write_raw_cells(bench: Workbench, feed: Feed, names: Sequence[str]) -> Path:
    """Write each row's `n`, and what the archived files printed in these columns, as `raw_0`, `raw_1` and so on."""
    shape = pa.schema({"n": pa.int64()} | {f"raw_{place}": pa.string() for place in range(len(names))})
    path, firsts = bench.new_path(), _first_numbers(bench)
    with pq.ParquetWriter(path, shape, compression="none", use_dictionary=False, write_statistics=["n"]) as writer:
        # Another version may have read the file differently, and no raw value is better than the wrong one.
        blocks = _raw_blocks(bench.home, feed, names) if feed.run.pipeline_version == PIPELINE_VERSION else ()
        for sheet, rows, cells in blocks:
            if sheet in firsts:
                writer.write_table(pa.table([rows + firsts[sheet], *cells], schema=shape))
    # Arrow keeps the memory of the parsed blocks, and DuckDB is about to need it.
    pa.default_memory_pool().release_unused()
    return path


def _raw_blocks(home: Home, feed: Feed, names: Sequence[str]) -> Iterator[tuple[Sheet, Integers, list[pa.Array]]]:
    spec, readings = catalog.run_config(home, feed.run), catalog.readings(home, feed.run)
    for file in catalog.source_files(home, list(readings)):
        if not files.has_raw(home, file.checksum, file.size):
            raise Unavailable(f"The archived copy of {file.name} is missing or damaged. Run `canovix verify`.")
        with home.scratch() as scratch:
            archived = InputFile(home.raw_path(file.checksum), file.name, file.id, file.checksum)
            for fragment in reopen(archived, spec, readings[file.id], scratch):
                table, bound = fragment.table, {column.name: column for column in fragment.bound}
                origins, plans = [_origin(bound, name) for name in names], plans_of(readings[file.id], table.label)
                for rows, cells in raw_blocks(table, partial(_raw_cells, origins, plans, home.secret)):
                    yield (file.id, table.label), rows, cells


def _origin(bound: Mapping[str, Bound], name: str) -> Bound:
    """A derived column was printed as the column that it comes from."""
    source = bound[name].column.from_
    return _origin(bound, source) if source else bound[name]


def _raw_cells(
    origins: Sequence[Bound], plans: Mapping[str, Plan], secret: bytes, block: Block, is_data: Flags
) -> tuple[Integers, list[pa.Array]]:
    def raw_cells(origin: Bound) -> pa.Array:
        if origin.index is None or origin.index >= len(block.columns) or not origin.is_served:
            return pa.nulls(np.count_nonzero(is_data), pa.string())
        cells = block.columns[origin.index].select(is_data).cast(pa.string())
        return as_published(mask_published(cells, secret) if plans[origin.name].is_masked else cells)

    return block.rows[is_data], list(map(raw_cells, origins))
