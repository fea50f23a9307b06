"""A folder that stands alone: the served rows as Parquet, with both documents pointing at it."""

import json
from dataclasses import replace
from pathlib import Path

from canovix_assets.digests import checksum_of
from canovix_assets.errors import Unavailable
from canovix_assets.exports.writers import write_file
from canovix_assets.metadata.croissant import croissant
from canovix_assets.metadata.datapackage import datapackage
from canovix_assets.metadata.described import describe
from canovix_assets.store import catalog
from canovix_assets.store.connection import bare
from canovix_assets.store.home import Home
from canovix_assets.store.views import silver_sql


def write_folder(home: Home, dataset_id: str, folder: Path) -> list[Path]:
    """Write the three files, and return their paths."""
    described = describe(home, dataset_id)
    rows = folder / described.data_url
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The runs that were described, even if another is published meanwhile.
        with bare(home) as connection:
            sql = silver_sql(home, catalog.dataset(home, dataset_id), described.runs)
            write_file(connection.sql(sql).to_arrow_reader(), rows)
        described = replace(described, checksum=checksum_of(rows))
        documents = {folder / "croissant.json": croissant, folder / "datapackage.json": datapackage}
        for path, build in documents.items():
            path.write_text(json.dumps(build(described), ensure_ascii=False, indent=2) + "\n", "utf-8")
    except OSError as fault:
        raise Unavailable(f"{folder} cannot be written: {fault.strerror}.") from None
    return [rows, *documents]
