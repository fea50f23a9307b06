"""Reading the rows at given positions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from canovix_assets.api.querying.engine import Turn
from canovix_assets.api.querying.table import Table
from canovix_assets.store.sql import quote_name

_WINDOW_CELLS = 50_000


def fetch_rows(turn: Turn, table: Table, names: Sequence[str], positions: Sequence[int]) -> list[dict[str, Any]]:
    """Reading a few rows costs as much as reading their neighbours too, so those are kept for the next page."""
    width = max(_WINDOW_CELLS // len(table.columns), 100)
    first, last = min(positions) // width, max(positions) // width
    if last - first > 1:
        held = sorted(positions)
        rows, places = _read(turn, table, names, held), {position: place for place, position in enumerate(held)}
        return list(rows.take([places[position] for position in positions]).to_pylist())
    spans = (range(table.size)[index * width : (index + 1) * width] for index in range(first, last + 1))
    read = partial(_read, turn, table, list(table.columns))
    rows = pa.concat_tables(turn.engine.remember((table.identity, span), partial(read, span)) for span in spans)
    return list(rows.select(names).take([position - first * width for position in positions]).to_pylist())


def _read(turn: Turn, table: Table, names: Sequence[str], rising: Sequence[int]) -> pa.Table:
    return turn.arrow(f"SELECT {', '.join(map(quote_name, names))} FROM ({table.only(rising)}) ORDER BY _position")
