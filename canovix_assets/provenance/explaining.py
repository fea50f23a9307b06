"""One served row, cell by cell, beside what its source printed."""

from typing import Any

import pyarrow as pa

from canovix_assets.errors import Refused
from canovix_assets.normalize.plan import Plan
from canovix_assets.normalize.typed_cells import MARKS
from canovix_assets.pipeline.binding import Bound, bind
from canovix_assets.pipeline.job import PIPELINE_VERSION
from canovix_assets.pipeline.rereading import plans_of, reread_row
from canovix_assets.provenance.rules import cell_rules, derived_rules
from canovix_assets.provenance.stored_rows import StoredRow, find_row
from canovix_assets.semantics.personal import mask_published, mask_text
from canovix_assets.store import catalog
from canovix_assets.store.files import has_raw
from canovix_assets.store.home import Home


def explain(
    home: Home, dataset_id: str, row: int, release: str | None = None, file: str | None = None, sheet: str | None = None
) -> dict[str, Any]:
    """Only served columns appear, so the result is safe to publish. `file` is a name or a `_source_file_id`."""
    found = find_row(home, catalog.dataset(home, dataset_id), row, release, file, sheet)
    return {"source": _source(found), "fields": _fields(home, found)}


def _source(found: StoredRow) -> dict[str, Any]:
    return {
        "url": found.file.url,
        "name": found.file.name,
        "checksum": found.file.checksum,
        "sheet": found.sheet,
        "row": found.cells["_row"],
        "release": found.run.release,
        "run_id": found.run.id,
        "pipeline_version": found.run.pipeline_version,
        "fetched_at": found.file.fetched_at.isoformat(),
    }


def _fields(home: Home, found: StoredRow) -> list[dict[str, Any]]:
    _require_readable(home, found)
    spec, reading = catalog.run_config(home, found.run), catalog.readings(home, found.run)[found.file.id]
    with home.scratch() as scratch:
        path = home.raw_path(found.file.checksum)
        table, cells = reread_row(path, spec, reading, found.sheet, found.cells["_row"], scratch)
    served, plans = [column["name"] for column in found.run.columns], plans_of(reading, found.sheet)
    return [
        _field(bound, found.cells[bound.name], cells, plans[bound.name], served, home.secret)
        for bound in bind(spec, table.headers, served)
        if bound.is_served
    ]


def _require_readable(home: Home, found: StoredRow) -> None:
    if found.run.pipeline_version != PIPELINE_VERSION:
        raise Refused(
            "This row was loaded by another version of Canovix, which may have read its file differently. "
            f"Run `canovix rebuild {found.run.dataset_id}` first."
        )
    if not has_raw(home, found.file.checksum, found.file.size):
        raise Refused(f"The archived copy of {found.file.name} is missing or damaged. Run `canovix verify`.")


def _field(
    bound: Bound, value: object, cells: list[str], plan: Plan, served: list[str], secret: bytes
) -> dict[str, Any]:
    field = {"name": bound.name, "value": value, "raw_value": None, "header": None}
    if bound.column.is_derived:
        return field | {"rules": list(derived_rules(bound.column, value, served))}
    if bound.index is None:
        return field | {"rules": ["the file has no such column, so NULL"]}
    raw = mask_published(pa.array([cells[bound.index]]), secret)[0].as_py() if plan.is_masked else cells[bound.index]
    rules = cell_rules(raw, value, plan, is_masked=raw != cells[bound.index])
    return field | {
        "raw_value": raw.lstrip(MARKS),
        "header": mask_text(bound.header or "", secret),
        "rules": list(rules),
    }
