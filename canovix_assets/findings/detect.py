"""Looking for errors in one file, with no config file and no store."""

import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from canovix_assets.config.table import TableSpec
from canovix_assets.findings.collecting import Collector
from canovix_assets.findings.gathering import Totals, gather, totals_in
from canovix_assets.findings.model.providers import Cooldown
from canovix_assets.findings.model.settings import ModelSettings
from canovix_assets.findings.searching import search
from canovix_assets.pipeline.clean import file_at, spec_of
from canovix_assets.pipeline.job import InputFile, Surroundings
from canovix_assets.pipeline.load import load_table
from canovix_assets.pipeline.selection import choose

#: With no home to keep it in, a cooldown lasts as long as the process.
_COOLDOWN = Cooldown()


@dataclass(frozen=True)
class Detected:
    findings: list[dict[str, Any]]
    #: Every cell that a finding counts: `_sheet`, `_row`, `position`, `column` and `error_type`.
    cells: pa.Table
    summary: str
    #: The checks that did not finish, each with its cause.
    faults: list[str]


def detect(path: str | os.PathLike[str], **config: Any) -> Detected:
    """Find the error patterns in a file, or raise `Refused` if it cannot be read. Takes any config key."""
    collector = search_file(file_at(path), spec_of(config))
    analysis = collector.analysis()
    return Detected(analysis.findings or [], collector.cells(), analysis.summary or "", list(analysis.faults))


def search_file(path: Path, spec: TableSpec) -> Collector:
    ModelSettings.from_environment()  # A wrong setting is reported before the work, not after it.
    name = path.name.encode(errors="replace").decode()
    files, secret = [InputFile(path, name, id="", checksum="")], secrets.token_bytes(32)
    with tempfile.TemporaryDirectory(prefix="canovix-") as scratch:
        folder = Path(scratch)
        tables = choose(files, spec, folder)[0]
        is_long = not all(chosen.table.located.is_searched for chosen in tables)
        totals = _totals(files, spec, folder / "load") if is_long else {}
        return search(gather(tables, totals, folder / "cells", secret), secret, _COOLDOWN)


def _totals(files: list[InputFile], spec: TableSpec, folder: Path) -> Totals:
    """Only the layout matters here, and transforms may need what a lone file lacks."""
    read = spec.model_copy(
        update={"columns": tuple(c for c in spec.columns if not c.is_derived), "key": (), "sequence": None}
    )
    return totals_in(load_table(files, read, folder, Surroundings(is_durable=False)).quarantine)
