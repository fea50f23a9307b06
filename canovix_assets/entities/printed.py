"""What a feed's files printed in the cells that the register reads, taken from the raw archive."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from canovix_assets.entities.feeds import Feed
from canovix_assets.entities.observing import Sheet, first_numbers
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
from canovix_assets.store.workbench import Workbench


def write_printed(bench: Workbench, feed: Feed, names: Sequence[str]) -> Path:
    """Each row's `n`, and these columns' raw cells as `raw_0`, `raw_1` and so on."""
    shape = pa.schema({"n": pa.int64()} | {f"raw_{place}": pa.string() for place in range(len(names))})
    path, firsts = bench.new_path(), first_numbers(bench)
    with pq.ParquetWriter(path, shape, compression="none", use_dictionary=False, write_statistics=["n"]) as writer:
        # Another version may have read the file differently, and no raw value is better than the wrong one.
        blocks = _blocks(bench.home, feed, names) if feed.run.pipeline_version == PIPELINE_VERSION else ()
        for sheet, rows, cells in blocks:
            if sheet in firsts:
                writer.write_table(pa.table([rows + firsts[sheet], *cells], schema=shape))
    return path


def _blocks(home: Home, feed: Feed, names: Sequence[str]) -> Iterator[tuple[Sheet, Integers, list[pa.Array]]]:
    spec, readings = catalog.run_config(home, feed.run), catalog.readings(home, feed.run)
    for file in catalog.source_files(home, list(readings)):
        if not files.has_raw(home, file.checksum, file.size):
            raise Unavailable(f"The archived copy of {file.name} is missing or damaged. Run `canovix verify`.")
        with home.scratch() as scratch:
            archived = InputFile(home.raw_path(file.checksum), file.name, file.id, file.checksum)
            for fragment in reopen(archived, spec, readings[file.id], scratch):
                table, bound = fragment.table, {column.name: column for column in fragment.bound}
                origins, plans = [_origin(bound, name) for name in names], plans_of(readings[file.id], table.label)
                for rows, cells in raw_blocks(table, partial(_shown, origins, plans, home.secret)):
                    yield (file.id, table.label), rows, cells


def _origin(bound: Mapping[str, Bound], name: str) -> Bound:
    """A derived column was printed as the column that it comes from."""
    source = bound[name].column.from_
    return _origin(bound, source) if source else bound[name]


def _shown(
    origins: Sequence[Bound], plans: Mapping[str, Plan], secret: bytes, block: Block, is_data: Flags
) -> tuple[Integers, list[pa.Array]]:
    def shown(origin: Bound) -> pa.Array:
        if origin.index is None or origin.index >= len(block.columns) or not origin.is_served:
            return pa.nulls(np.count_nonzero(is_data), pa.string())
        cells = block.columns[origin.index].select(is_data).cast(pa.string())
        return as_published(mask_published(cells, secret) if plans[origin.name].is_masked else cells)

    return block.rows[is_data], list(map(shown, origins))
