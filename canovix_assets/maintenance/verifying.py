"""Checking every file against its checksum, and every run against its counts."""

import os
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import duckdb

from canovix_assets.counts import OUTCOMES
from canovix_assets.ingestion.options import Progress, no_progress
from canovix_assets.maintenance.inventory import StoredFile, all_files, unknown_datasets
from canovix_assets.report import stored_rows
from canovix_assets.store import catalog, schema
from canovix_assets.store.connection import bare
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home
from canovix_assets.store.ledger import LEDGER_FILE
from canovix_assets.store.views import parquet_sql


@dataclass(frozen=True)
class Damage:
    dataset_id: str
    what: str
    path: str | None
    problem: str
    remedy: str


@dataclass(frozen=True)
class Verdict:
    files: int
    runs: int
    damage: list[Damage]


def verify(home: Home, ids: Collection[str] | None = None, progress: Progress = no_progress) -> Verdict:
    with home.files_lock(shared=True):
        with home.read() as ledger:
            files = all_files(ledger, ids)
            runs = catalog.read_runs(ledger, catalog.among(schema.runs.c.dataset_id, ids))
        damage = [*_check_ledger(home), *_check_files(home, files, progress)]
        unreadable = {found.path for found in damage}
        with bare(home) as connection:
            for run in runs:
                is_whole = not run.pruned and unreadable.isdisjoint(p.path for p in run.silver + run.quarantine)
                damage += check_run(home, run, connection if is_whole else None)
    return Verdict(len({file.path for file in files}), len(runs), damage)


def _check_ledger(home: Home) -> Iterator[Damage]:
    for dataset_id in unknown_datasets(home):
        remedy = (
            f"Restore a backup that has it, load it again with `canovix ingest {dataset_id}`, or delete the folder."
        )
        yield Damage(dataset_id, "the folder of its tables", f"runs/{dataset_id}", "is not in the ledger", remedy)
    if home.engine.name == "sqlite":
        with home.read() as ledger:
            problems = ledger.exec_driver_sql("PRAGMA integrity_check").scalars().all()
        if problems != ["ok"]:
            yield Damage("", "the ledger", LEDGER_FILE, "; ".join(problems[:3]), "Restore a backup.")


def _check_files(home: Home, files: list[StoredFile], progress: Progress) -> list[Damage]:
    distinct = list({file.path: file for file in files}.values())
    problems = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool, progress("Verifying", len(distinct)) as advance:
        for file, problem in zip(distinct, pool.map(lambda file: file.damage_in(home.path), distinct), strict=True):
            problems[file.path] = problem
            advance(1)
    damage = []
    for file in files:
        if problem := problems[file.path]:
            damage.append(Damage(file.dataset_id, file.role, file.path, problem, remedy_for(file)))
    return damage


def remedy_for(file: StoredFile) -> str:
    if file.is_raw:
        return f"Copy it from a backup, or fetch it again with `canovix ingest {file.dataset_id} --force`."
    return f"Run `canovix rebuild {file.dataset_id}".strip() + "`."


def check_run(home: Home, run: Run, connection: duckdb.DuckDBPyConnection | None) -> list[Damage]:
    """Check that a run's counts add up and, given a connection, that its parts hold that many rows."""
    if run.status == "refused":
        return []
    report = catalog.report(home, run)
    problems = [*_unreconciled(report), *(_miscounted(home, run, report, connection) if connection else ())]
    what, remedy = f"release {run.release}, run {run.id}", f"Run `canovix rebuild {run.dataset_id}`."
    return [Damage(run.dataset_id, what, None, problem, remedy) for problem in problems]


def _unreconciled(report: Mapping[str, Any]) -> Iterator[str]:
    for name, counts in [("the load", report), *((file["name"], file) for file in report["files"])]:
        if (placed := sum(counts[outcome] for outcome in OUTCOMES)) != counts["source_rows"]:
            yield f"does not reconcile: {name} has {counts['source_rows']} rows, and {placed} are accounted for"


def _miscounted(
    home: Home, run: Run, report: Mapping[str, Any], connection: duckdb.DuckDBPyConnection
) -> Iterator[str]:
    """A complaint for each of the run's tables whose Parquet parts hold more or fewer rows than its report says."""
    rows = stored_rows(report)
    expected = {"served": rows["rows_served"], "quarantined": rows["rows_rejected"] + rows["rows_set_aside"]}
    for (table, count), parts in zip(expected.items(), (run.silver, run.quarantine), strict=True):
        if parts:
            ((held,),) = connection.execute(f"SELECT count(*) FROM {parquet_sql(home, parts)}").fetchall()
            if held != count:
                yield f"holds {held} {table} rows, and its report says {count}"
