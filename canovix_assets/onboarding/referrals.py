"""Handing a file over to a person, with what they need to see and the command to try."""

import shlex
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from canovix_assets.config.table import Format
from canovix_assets.errors import CanovixError, Refused
from canovix_assets.normalize.typed_cells import as_published
from canovix_assets.onboarding.examining import Examined
from canovix_assets.onboarding.glimpses import Glimpse, keep_glimpse
from canovix_assets.onboarding.options import as_options
from canovix_assets.onboarding.queue import Queued, enqueue
from canovix_assets.onboarding.survey import sheets_in
from canovix_assets.reading.grid import Sheet
from canovix_assets.semantics.personal import mask, mask_text
from canovix_assets.settings import Settings

_SHEETS, _ROWS, _COLUMNS, _LETTERS = 5, 20, 20, 80


def refer(one: Examined, dataset_id: str, settings: Settings, secret: bytes, version: str | None) -> Queued:
    sheets = _glimpse(one.path, secret) if one.path else []
    hints = as_options(_hints(one, sheets))
    command = shlex.join(["canovix", "scaffold", *one.candidate.arguments, "--id", dataset_id, *hints])
    reason = mask_text(" ".join(str(one.fault).split()), secret).removeprefix(f"{one.candidate.file.name}: ")
    entry = Queued(*one.candidate.place, reason, command)
    keep_glimpse(settings.home, entry.place, sheets, version)
    enqueue(settings, entry)
    return entry


def _hints(one: Examined, sheets: Glimpse) -> Mapping[str, object]:
    """Left to itself, `scaffold` drafts each block of a stacked sheet, and a table that fails the gate."""
    if not isinstance(one.fault, Refused) or one.drafts or not sheets or len(one.fault.formats) > 1:
        return {}
    return one.fault.formats[0] if one.fault.formats else _likeliest_header(sheets)


def _glimpse(path: Path, secret: bytes) -> Glimpse:
    try:
        return [
            {"member": place.get("member"), "sheet": sheet.name, "rows": _top_rows(sheet, secret)}
            for place, sheet in islice(sheets_in(path, Format()), _SHEETS)
        ]
    except CanovixError:
        return []


def _top_rows(sheet: Sheet, secret: bytes) -> list[list[str]]:
    # Masked before it is shortened, or the first digits of a number would survive.
    columns = [mask(as_published(column[:_ROWS]), secret).to_pylist() for column in sheet.columns[:_COLUMNS]]
    return [[" ".join(cell.split())[:_LETTERS] for cell in row] for row in zip(*columns, strict=True)]


def _likeliest_header(sheets: Glimpse) -> dict[str, object]:
    """The first of the fullest rows. It is a guess for a person to check against the preview."""
    fills = [
        (sum(map(bool, row)), -place, -number)
        for place, sheet in enumerate(sheets)
        for number, row in enumerate(sheet["rows"], 1)
    ]
    _, place, number = max(fills)
    return {key: sheets[-place][key] for key in ("member", "sheet") if sheets[-place][key]} | {"header_row": -number}
