"""Where a rebuildable step does its set work: DuckDB in bounded memory, and a folder for the parts that it makes."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from canovix_assets.errors import Unavailable, disk_fault
from canovix_assets.store.connection import bare
from canovix_assets.store.entries import Part
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_text
from canovix_assets.store.views import files_sql

#: Past this, DuckDB spills to the home's disk. Each thread needs a share, so their number is bounded too.
MEMORY_LIMIT = "1400MB"
_SETTINGS = f"""SET memory_limit = '{MEMORY_LIMIT}'; SET threads = least(current_setting('threads'), 4);
    SET preserve_insertion_order = false"""


@dataclass(frozen=True)
class Workbench:
    home: Home
    connection: duckdb.DuckDBPyConnection
    folder: Path

    def run(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def table(self, name: str, select: str) -> None:
        self.run(f"CREATE OR REPLACE TABLE {name} AS {select}")

    def count(self, source: str) -> int:
        return int(self.run(f"SELECT count(*) FROM {source}")[0][0])

    def new_path(self) -> Path:
        return self.folder / f"{secrets.token_hex(8)}.parquet"

    def write(self, select: str, *, is_temporary: bool = False) -> Path:
        path = self.new_path()
        # Building a dictionary of a column whose values hardly repeat takes a third of the time, and is then dropped.
        options = f"DICTIONARY_SIZE_LIMIT 2000, COMPRESSION {'uncompressed' if is_temporary else 'snappy'}"
        self.run(f"COPY ({select}) TO {quote_text(str(path))} (FORMAT parquet, {options})")
        return path

    def read(self, files: Sequence[Path | Part]) -> str:
        """Parts kept from an earlier build and files just written, as one table."""
        paths = [file.path if isinstance(file, Part) else str(file.relative_to(self.home.path)) for file in files]
        return files_sql(self.home, paths)


@contextmanager
def workbench(home: Home) -> Iterator[Workbench]:
    with home.scratch() as folder, reader(home) as connection:
        yield Workbench(home, connection.execute(_SETTINGS), folder)


@contextmanager
def reader(home: Home) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection on which a lost file or a full machine is a message, not a bug."""
    try:
        with bare(home) as connection:
            yield connection
    except duckdb.OutOfMemoryException:
        raise Unavailable("There was not enough memory or disk space. Free some, and try again.") from None
    except duckdb.Error as fault:
        if refusal := disk_fault(fault, home.path):
            raise refusal from None
        if not isinstance(fault, duckdb.IOException | duckdb.InvalidInputException):
            raise
        way_out = "`canovix verify` says what is damaged, and `canovix rebuild` restores it."
        raise Unavailable(f"{str(fault).splitlines()[0]}. {way_out}") from None


def fetch_records(connection: duckdb.DuckDBPyConnection, sql: str, *parameters: object) -> list[dict[str, Any]]:
    result = connection.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
