"""A dataset's findings in the home: one analysis for each published release, and their `meta` tables."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from canovix_assets.findings.analysis import Analysis
from canovix_assets.findings.llm.settings import chosen_model
from canovix_assets.store import catalog, derived
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.meta import EMPTY_META

logger = logging.getLogger(__name__)

#: A load with more rows is analysed only when that is asked for.
MOST_ROWS = 200_000
#: Raised by any change that can alter what is found in the same files, so that stored analyses are redone.
DETECTORS_VERSION = "3"
STEP = "findings"

#: By run id: what the analysis was made from, and the analysis.
Entries = Mapping[str, Mapping[str, Any]]


def read_findings(home: Home, dataset_id: str, release: str | None = None) -> Analysis:
    """What is stored about a release's served run, by default the newest release's."""
    stored = catalog.find_dataset(home, dataset_id)
    run = stored.served_run(release) if stored else None
    if run is None:
        return Analysis("No load has been published.", release=release)
    if entry := _entries(home, dataset_id).get(run.id):
        return Analysis.restored(entry["analysis"])
    reason = f"This load has not been searched for errors yet; `canovix findings {dataset_id}` does that."
    return Analysis(reason, release=run.release, run_id=run.id)


def findings_by_run(home: Home, dataset_id: str) -> dict[str, Analysis]:
    """The stored analysis of each served run that has one, by the run's id."""
    return {run_id: Analysis.restored(entry["analysis"]) for run_id, entry in _entries(home, dataset_id).items()}


def analyse_dataset(home: Home, dataset_id: str, release: str | None = None, force: bool = False) -> Analysis:
    """Analyse a release's served run from the archive, unless that is already done, and store the outcome."""
    with home.lock(f"{STEP}.{dataset_id}"):
        stored = catalog.find_dataset(home, dataset_id)
        run = stored.served_run(release) if stored else None
        if stored is None or run is None:
            return read_findings(home, dataset_id, release)
        previous = _predecessors(stored)[run.id]
        entries = dict(_entries(home, dataset_id))
        known = entries.get(run.id)
        if force or not known or known["inputs"] != _inputs(previous) or known["analysis"]["is_retryable"]:
            entries[run.id] = _analysed(home, run, previous)
            _publish(home, dataset_id, entries)
        return Analysis.restored(entries[run.id]["analysis"])


def update(home: Home, dataset_id: str, force: bool = False) -> None:
    """Analyse each published load of up to `MOST_ROWS` rows, and withdraw the analyses of runs no longer served.

    `force` makes those again, and any larger one that had been asked for.
    """
    # Findings that are up to date need no lock, so this is quick, and works in a home that is read-only.
    if not _work_to_do(home, dataset_id, force):
        return
    with home.lock(f"{STEP}.{dataset_id}"):
        entries = dict(_entries(home, dataset_id))
        for run, previous in _outdated(catalog.dataset(home, dataset_id), entries, force):
            entries[run.id] = _analysed(home, run, previous)
        _publish(home, dataset_id, entries)


def _work_to_do(home: Home, dataset_id: str, force: bool) -> bool:
    stored = catalog.find_dataset(home, dataset_id)
    if stored is None:
        return False
    entries = _entries(home, dataset_id)
    unserved = entries.keys() - {run.id for run in stored.published}
    return bool(unserved or _outdated(stored, entries, force))


def _outdated(stored: StoredDataset, entries: Entries, force: bool) -> list[tuple[Run, Run | None]]:
    """The runs to analyse now, each with the run before it. A model has no files to search."""
    asked_for = {entry["analysis"]["release"] for entry in entries.values()}
    predecessors = _predecessors(stored)
    outdated = []
    for run in stored.published:
        previous = predecessors[run.id]
        is_small = (run.source_rows or 0) <= MOST_ROWS
        is_current = run.id in entries and entries[run.id]["inputs"] == _inputs(previous)
        is_due = (is_small or run.release in asked_for) if force else (is_small and not is_current)
        if is_due and run.file_ids:
            outdated.append((run, previous))
    return outdated


def _predecessors(stored: StoredDataset) -> dict[str, Run | None]:
    runs = stored.published
    return {run.id: previous for previous, run in zip([None, *runs], runs, strict=False)}


def _inputs(previous: Run | None) -> list[object]:
    """All that an analysis depends on, besides its own run."""
    return [DETECTORS_VERSION, previous and previous.id, chosen_model()]


def _analysed(home: Home, run: Run, previous: Run | None) -> dict[str, Any]:
    from canovix_assets.findings.archived import analyse_run

    analysis = replace(analyse_run(home, run, previous), release=run.release, run_id=run.id)
    logger.info("%s %s: %s", run.dataset_id, run.release, analysis.summary or "not analysed")
    return {"inputs": _inputs(previous), "analysis": analysis.stored()}


def _entries(home: Home, dataset_id: str) -> Entries:
    build = derived.current(home, STEP, dataset_id)
    return build.note if build else {}


def _publish(home: Home, dataset_id: str, entries: Entries) -> None:
    served = {run.id: entries[run.id] for run in catalog.dataset(home, dataset_id).published if run.id in entries}
    analyses = [Analysis.restored(entry["analysis"]) for entry in served.values()]
    with home.scratch() as folder:
        derived.publish(
            home, STEP, dataset_id, " ".join(served), _write_tables(home, dataset_id, analyses, folder), served
        )


def _write_tables(home: Home, dataset_id: str, analyses: Sequence[Analysis], folder: Path) -> dict[str, list[Path]]:
    """Write `meta.findings`, and `meta.analyses`, which tells "nothing found" from "not analysed"."""
    from canovix_assets.store.workbench import reader

    tables = {}
    with reader(home) as connection:
        for name, rows_of in (("findings", _findings), ("analyses", _outcome)):
            connection.execute(f"CREATE TABLE {name} ({EMPTY_META[name]})")
            rows = [(dataset_id, each.release, each.run_id, *row) for each in analyses for row in rows_of(each)]
            if rows:
                # Whole columns go in with one statement, where a row at a time would take seconds for a long series.
                columns = [list(column) for column in zip(*rows, strict=True)]
                connection.execute(f"INSERT INTO {name} SELECT {', '.join(['unnest(?)'] * len(columns))}", columns)
            connection.table(name).to_parquet(str(path := folder / f"{name}.parquet"))
            tables[f"meta.{name}"] = [path]
    return tables


def _findings(analysis: Analysis) -> Iterator[tuple[Any, ...]]:
    for finding in analysis.found:
        examples = json.dumps(finding.examples, ensure_ascii=False)
        yield finding.column, finding.error_type, finding.description, finding.rows, examples, finding.detector


def _outcome(analysis: Analysis) -> Iterator[tuple[Any, ...]]:
    count = len(analysis.found) if analysis.analysed else None
    yield analysis.analysed, analysis.reason, analysis.summary, count, list(analysis.faults)
