"""A dataset as a pandas DataFrame."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from canovix_assets.errors import Refused
from canovix_assets.store import catalog
from canovix_assets.store.connection import bare
from canovix_assets.store.home import Home
from canovix_assets.store.views import rows_sql, silver_sql


def read(dataset_id: str, release: str | None = None) -> pd.DataFrame:
    """The served rows, or one release's, or with `all` every release's. Integers and decimals stay exact."""
    home = Home.open()
    stored = catalog.dataset(home, str(dataset_id))
    runs = stored.published if release in (None, "all") else list(filter(None, [stored.served_run(str(release))]))
    if not runs:
        raise Refused(f"No such load of {dataset_id} is published. `canovix quality {dataset_id}` says why.")
    with bare(home) as connection:
        rows = pa.table(connection.sql(rows_sql(home, runs) if release else silver_sql(home, stored)))
    return pa.table(list(map(_narrowed, rows.columns)), rows.column_names).to_pandas(types_mapper=pd.ArrowDtype)


def _narrowed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow refuses arithmetic on decimals that already have all 38 digits."""
    if pa.types.is_decimal(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.decimal128(18, column.type.scale))
    return column
