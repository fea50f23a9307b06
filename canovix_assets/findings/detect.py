"""Looking for errors in one file, with no config file and no store."""

import os
import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from canovix_assets.config.table import TableSpec
from canovix_assets.findings.gathering import Totals, gather, totals_in
from canovix_assets.findings.llm.providers import Cooldown
from canovix_assets.findings.llm.settings import ModelSettings
from canovix_assets.findings.search import Collector, search
from canovix_assets.pipeline.clean import file_at, spec_of
from canovix_assets.pipeline.job import InputFile, Surroundings
from canovix_assets.pipeline.load import load_table
from canovix_assets.pipeline.selection import select
from canovix_assets.report import ControlTotalReport

#: With no home to keep it in, a cooldown lasts as long as the process.
_COOLDOWN = Cooldown()


@dataclass(frozen=True)
class Detected:
    findings: list[dict[str, Any]]
    #: Every cell that a finding blames: `_sheet`, `_row`, `position`, `column` and `error_type`.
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
        fragments = select(files, spec, folder).fragments
        totals: Totals = {}
        control_totals: Sequence[ControlTotalReport] = ()
        # Only a load finds a long table's totals, and only a load says whether a total agrees.
        if any(each.table.located.grand_total or not each.table.located.is_searched for each in fragments):
            loaded = load_table(files, _for_totals(spec), folder / "load", Surroundings(is_durable=False))
            totals, control_totals = totals_in(loaded.quarantine), loaded.report["control_totals"]
        table = gather(fragments, totals, folder / "cells", secret)
        table.control_totals = control_totals
        return search(table, secret, _COOLDOWN)


def _for_totals(spec: TableSpec) -> TableSpec:
    """The config without what has no bearing on totals. Transforms may need what a lone file lacks."""
    columns = tuple(column for column in spec.columns if not column.is_derived)
    return spec.model_copy(update={"columns": columns, "key": (), "sequence": None})
