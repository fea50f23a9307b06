"""Analysing a published run, from its files in the raw archive."""

from collections import defaultdict
from collections.abc import Sequence, Set
from functools import partial
from pathlib import Path

import numpy as np

from canovix_assets.errors import Refused, problem_of
from canovix_assets.findings.analysis import Analysis
from canovix_assets.findings.column import Indexes
from canovix_assets.findings.gathering import gather, totals_in
from canovix_assets.findings.llm.providers import Cooldown
from canovix_assets.findings.search import search
from canovix_assets.findings.table import SearchedTable
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.patches import patched_rows
from canovix_assets.pipeline.rereading import reopen
from canovix_assets.problems import ProblemKind
from canovix_assets.report import PatchReport
from canovix_assets.semantics.personal import mask_text
from canovix_assets.store import catalog, state
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home

NOT_ARCHIVED = ProblemKind("not_archived", "{name} is missing from the raw archive; `canovix verify` says more.")
_COOLDOWN = "model_cooldown"


def analyse_run(home: Home, run: Run, previous: Run | None) -> Analysis:
    """Search a run's files. A fault gives "not analysed" with its reason, and is never raised."""
    try:
        with home.scratch() as folder:
            table = _table(home, run, folder / "this")
            report = catalog.report(home, run)
            table.control_totals = report["control_totals"]
            table.patched = _patched(home, run, table, report.get("patches", ()))
            table.previous = partial(_table, home, previous, folder / "previous") if previous else None
            return _searched(home, table)
    except Exception as fault:
        # The reason is served, so it is the public wording.
        return Analysis(mask_text(problem_of(fault).worded(), home.secret), is_retryable=True)


def _table(home: Home, run: Run, folder: Path, only: Set[str] | None = None) -> SearchedTable:
    # The load has already left out the files that repeat another, or hold some other table.
    readings = catalog.readings(home, run)
    spec = catalog.run_config(home, run)
    fragments = []
    for file in catalog.source_files(home, run.file_ids):
        if file.id not in readings:
            continue
        archived = InputFile(home.raw_path(file.checksum), file.name, file.id, file.checksum)
        if not archived.path.is_file():
            raise Refused(NOT_ARCHIVED(name=file.name))
        fragments += reopen(archived, spec, readings[file.id], folder)
    return gather(fragments, totals_in(home.paths(run.quarantine)), folder / "cells", home.secret, only)


def _patched(home: Home, run: Run, table: SearchedTable, patches: Sequence[PatchReport]) -> dict[str, Indexes]:
    """By column, the indexes of the table's rows that the run's patches changed."""
    columns = {patch["patch"]: patch["column"] for patch in patches if patch["cells"]}
    if not columns:
        return {}
    readings = catalog.readings(home, run)
    found = defaultdict(list)
    for part in table.parts:
        source_rows = table.source_rows[part.span.start : part.span.stop]
        for number, rows in patched_rows(readings[part.file_id], part.sheet):
            found[columns[number]].append(part.span.start + np.flatnonzero(np.isin(source_rows, rows)))
    return {name: np.concatenate(rows) for name, rows in found.items()}


def _searched(home: Home, table: SearchedTable) -> Analysis:
    """The cooldown is kept in the ledger, because each analysis may run in a process of its own."""
    with home.read() as connection:
        cooldown = Cooldown(until := state.get(connection, _COOLDOWN) or 0)
    analysis = search(table, home.secret, cooldown).analysis()
    if cooldown.until != until:
        with home.write() as connection:
            state.put(connection, _COOLDOWN, cooldown.until)
    return analysis
