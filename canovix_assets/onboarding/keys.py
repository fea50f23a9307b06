"""Proposing a key: columns that mean to identify a row, and that do so in every cleaned row."""

import glob
from collections.abc import Iterator
from itertools import takewhile

import duckdb

from canovix_assets.normalize.names import names_a_code
from canovix_assets.pipeline.job import Loaded, ServedColumn
from canovix_assets.store.sql import quote_name

_MOST_PARTS = 3
_PERIODS = ("year", "month", "quarter")
#: They differ from row to row, but name no record: the next release numbers its rows anew, and people move.
_INCIDENTAL = ("row_number", "phone", "mobile_phone", "fax", "postal_code", "address", "description", "remarks")


def propose_key(loaded: Loaded) -> tuple[str, ...]:
    rows = loaded.report["rows_served"]
    if rows < 3:
        return ()
    with duckdb.connect(config={"temp_directory": str(loaded.silver[0].parent / "spill")}) as connection:
        table = connection.read_parquet([glob.escape(str(part)) for part in loaded.silver])
        for key in dict.fromkeys(_plausible_keys(loaded)):
            if table.select(", ".join(map(quote_name, key))).distinct().shape[0] == rows:
                return key
    return ()


def _plausible_keys(loaded: Loaded) -> Iterator[tuple[str, ...]]:
    """A code, or else the labels that lead the table. An amount is unique only by chance."""
    columns = [column for column in loaded.columns if column.name not in _INCIDENTAL]
    is_full = {name: not entry["nulls"] for name, entry in loaded.report["columns"].items()}
    yield from ((column.name,) for column in columns if is_full[column.name] and names_a_code(column.source or ""))
    leading = [column.name for column in takewhile(lambda one: is_full[one.name] and _is_label(one), columns)]
    yield from (tuple(leading[:count]) for count in range(1, min(len(leading), _MOST_PARTS) + 1))


def _is_label(column: ServedColumn) -> bool:
    return column.type in ("text", "date") or column.name in _PERIODS
