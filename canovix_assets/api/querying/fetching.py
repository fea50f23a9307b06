"""Reading the rows at given positions.

Parquet unpacks thousands of rows to give one, so a page of rows from all over a large table costs about as much as
the table. The first such page starts an unpacked copy on disk, from which later ones take just their rows.
"""

import mmap
import shutil
import tempfile
from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, groupby
from threading import Lock, Thread
from typing import IO, Any

import pyarrow as pa

from canovix_assets.api.problems import Problem
from canovix_assets.api.querying.engine import Engine, Turn
from canovix_assets.api.querying.table import Table
from canovix_assets.store.sql import quote_name

_SCATTERED_ROWS = 250_000
_BATCH_CELLS = 1_000_000
_CELL_BYTES, _LEAST_CELLS = 10, 1_000
#: A byte of the cache's allowance stands for this many on disk.
_DISK_SHARE = 4


class Unpacked:
    """The file has no name, so it goes with this object, or with the process."""

    def __init__(self, engine: Engine, table: Table) -> None:
        self.engine, self.table = engine, table
        self.size = (table.size * len(table.columns) + _LEAST_CELLS) * _CELL_BYTES
        self.is_affordable = self.size <= engine.megabytes * 10**6
        self.nbytes = self.size // _DISK_SHARE if self.is_affordable else 0
        self.batches: list[pa.RecordBatch] = []
        self._begun = Lock()

    def begin(self) -> None:
        if self.is_affordable and self._begun.acquire(blocking=False):
            Thread(target=self._unpack, daemon=False).start()

    def take(self, names: Sequence[str], rising: Sequence[int]) -> pa.Table:
        starts = [0, *accumulate(map(len, self.batches))]
        return pa.Table.from_batches(
            self.batches[after - 1].select(names).take([position - starts[after - 1] for position in inside])
            for after, inside in groupby(rising, lambda position: bisect(starts, position))
        )

    def _unpack(self) -> None:
        """Without room, or in a home that is read-only, the Parquet goes on answering."""
        with suppress(OSError, Problem), tempfile.TemporaryFile(dir=self.engine.home.path) as file:
            if shutil.disk_usage(self.engine.home.path).free > 10 * self.size:
                self._write(file)
                mapped = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
                self.batches = list(pa.ipc.open_stream(mapped))

    def _write(self, file: IO[bytes]) -> None:
        columns = self.table.columns
        lineage = [name for name in columns if name[0] == "_" and columns[name]["type"] == "text"]
        sql = f"SELECT * EXCLUDE _position FROM {self.table.sql()}"
        rows = self.engine.stream(sql, None, _BATCH_CELLS // len(columns))
        coded = pa.dictionary(pa.int32(), pa.string())
        schema = pa.schema(field.with_type(coded) if field.name in lineage else field for field in rows.schema)
        with pa.ipc.new_stream(file, schema) as writer:
            for batch in rows:
                writer.write_batch(batch.cast(schema))
                if file.tell() > _DISK_SHARE * self.size:
                    raise OSError("The cells are far longer than was allowed for.")
        file.flush()


def fetch_rows(turn: Turn, table: Table, names: Sequence[str], positions: Sequence[int]) -> list[dict[str, Any]]:
    unpacked = turn.engine.remember((table.identity, "unpacked"), lambda: Unpacked(turn.engine, table))
    rising = sorted(positions)
    if unpacked.batches:
        rows = unpacked.take(names, rising)
    else:
        rows = turn.arrow(f"SELECT {', '.join(map(quote_name, names))} FROM ({table.only(rising)}) ORDER BY _position")
        if rising[-1] - rising[0] >= _SCATTERED_ROWS:
            unpacked.begin()
    by_position = dict(zip(rising, rows.to_pylist(), strict=True))
    return [by_position[position] for position in positions]
