"""A dataset's findings in the home: one analysis for each published release, and their `meta` tables."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from canovix_assets.findings.analysis import Analysis
from canovix_assets.findings.model.settings import chosen_model
from canovix_assets.store import catalog, derived
from canovix_assets.store.home import Home
from canovix_assets.store.meta import EMPTY_META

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
        if not stored or not (run := stored.served_run(release)):
            return read_findings(home, dataset_id, release)
        index = stored.published.index(run)
        previous = stored.published[index - 1] if index else None
        inputs = [DETECTORS_VERSION, previous and previous.id, chosen_model()]
        entries = _entries(home, dataset_id)
        known = entries.get(run.id)
        if known and known["inputs"] == inputs and not (force or known["analysis"]["is_retryable"]):
            return Analysis.restored(known["analysis"])
        from canovix_assets.findings.archived import analyse_run

        analysis = replace(analyse_run(home, run, previous), release=run.release, run_id=run.id)
        _publish(home, dataset_id, {**entries, run.id: {"inputs": inputs, "analysis": analysis.stored()}})
        return analysis


def update(home: Home, dataset_id: str, force: bool = False) -> None:
    """Withdraw the analyses of runs that are no longer served. `force` also makes again each one that there was."""
    if not (entries := _entries(home, dataset_id)):
        return
    published = catalog.dataset(home, dataset_id).published
    if force:
        analysed = {entry["analysis"]["release"] for entry in entries.values()}
        for run in (run for run in published if run.release in analysed):
            analyse_dataset(home, dataset_id, run.release, force=True)
    if entries.keys() - {run.id for run in published}:
        with home.lock(f"{STEP}.{dataset_id}"):
            _publish(home, dataset_id, _entries(home, dataset_id))


def _entries(home: Home, dataset_id: str) -> Entries:
    build = derived.current(home, STEP, dataset_id)
    return build.note if build else {}


def _publish(home: Home, dataset_id: str, entries: Entries) -> None:
    served = {run.id: entries[run.id] for run in catalog.dataset(home, dataset_id).published if run.id in entries}
    analyses = [Analysis.restored(entry["analysis"]) for entry in served.values()]
    with home.scratch() as folder:
        derived.publish(home, STEP, dataset_id, " ".join(served), _write_tables(dataset_id, analyses, folder), served)


def _write_tables(dataset_id: str, analyses: Sequence[Analysis], folder: Path) -> dict[str, list[Path]]:
    """Write `meta.findings`, and `meta.analyses`, which tells "nothing found" from "not analysed"."""
    import duckdb

    tables = {}
    with duckdb.connect() as connection:
        for name, rows_of in (("findings", _findings), ("analyses", _outcome)):
            connection.execute(f"CREATE TABLE {name} ({EMPTY_META[name]})")
            rows = [(dataset_id, each.release, each.run_id, *row) for each in analyses for row in rows_of(each)]
            if rows:
                connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", rows)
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
