"""Analysing a published run, from its files in the raw archive."""

from collections.abc import Set
from functools import partial
from pathlib import Path

from canovix_assets.errors import CanovixError, Refused
from canovix_assets.findings.analysis import Analysis
from canovix_assets.findings.gathering import gather, totals_in
from canovix_assets.findings.model.providers import Cooldown
from canovix_assets.findings.search import search
from canovix_assets.findings.table import Table
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.rereading import reopen
from canovix_assets.semantics.personal import mask_text
from canovix_assets.store import catalog, state
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home

_COOLDOWN = "model_cooldown"


def analyse_run(home: Home, run: Run, previous: Run | None) -> Analysis:
    """Search a run's files. A fault gives "not analysed" with its reason, and is never raised."""
    try:
        with home.scratch() as folder:
            table = _table(home, run, folder / "this")
            table.control_totals = catalog.report(home, run)["control_totals"]
            table.previous = partial(_table, home, previous, folder / "previous") if previous else None
            return _searched(home, table)
    except CanovixError as fault:
        return Analysis(mask_text(str(fault), home.secret), is_retryable=True)
    # Detection fails nothing, whatever goes wrong. The message is left out, since it may quote any cell.
    except Exception as fault:
        return Analysis(f"Reading the archived files stopped with {type(fault).__name__}.", is_retryable=True)


def _table(home: Home, run: Run, folder: Path, only: Set[str] | None = None) -> Table:
    # The load has already left out the files that repeat another, or hold some other table.
    readings = catalog.readings(home, run)
    loaded = [file for file in catalog.source_files(home, run.file_ids) if file.id in readings]
    files = [InputFile(home.raw_path(file.checksum), file.name, file.id, file.checksum) for file in loaded]
    if lost := [file.name for file in files if not file.path.is_file()]:
        raise Refused(f"{lost[0]} is missing from the raw archive; `canovix verify` says more.")
    try:
        spec = catalog.run_config(home, run)
        tables = [fragment for file in files for fragment in reopen(file, spec, readings[file.id], folder)]
    except Refused as refusal:
        # As after an upgrade. The reason is served, and the refusal may quote any cell.
        raise Refused(f"The archived files are now refused. {refusal.problem.worded()}") from None
    return gather(tables, totals_in(home.paths(run.quarantine)), folder / "cells", home.secret, only)


def _searched(home: Home, table: Table) -> Analysis:
    """The cooldown is kept in the ledger, because each analysis may run in a process of its own."""
    with home.read() as connection:
        cooldown = Cooldown(until := state.get(connection, _COOLDOWN) or 0)
    analysis = search(table, home.secret, cooldown).analysis()
    if cooldown.until != until:
        with home.write() as connection:
            state.put(connection, _COOLDOWN, cooldown.until)
    return analysis
