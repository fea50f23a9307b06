"""Putting editions and runs on record. Publishing is the commit of these statements, and nothing else."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select

from canovix_assets.alerts.messages import told_report
from canovix_assets.alerts.outbox import record_fetch, record_load
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import Unavailable
from canovix_assets.ingestion.attempts import Attempt
from canovix_assets.ingestion.editions import Edition, seen_key
from canovix_assets.ingestion.offers import belongs
from canovix_assets.ingestion.options import Outcome
from canovix_assets.ingestion.plans import is_outdated
from canovix_assets.ingestion.rules import Rules
from canovix_assets.store import catalog, raw, releases, schema, state
from canovix_assets.store.home import Home
from canovix_assets.withholding import told_refusal

_ORIGIN = ("licence", "publisher", "package")


def record_editions(home: Home, dataset: Dataset, editions: Sequence[Edition]) -> None:
    _await_files(editions)
    with home.write() as connection:
        for edition in editions:
            _record_edition(home, connection, dataset, edition)


def record_runs(rules: Rules, editions: Sequence[Edition], attempts: Sequence[Attempt]) -> list[Outcome]:
    """One transaction. It also adopts the config, once every served release follows it."""
    home, dataset = rules.home, rules.dataset
    inputs = rules.archive_inputs() if attempts else {}
    _await_files(editions)
    with home.write() as connection:
        for edition in editions:
            _record_edition(home, connection, dataset, edition)
        outcomes = [_record_run(connection, dataset, made, inputs) for made in attempts]
        _adopt(connection, rules, has_published=any(made.passed for made in attempts))
    return outcomes


def record_source(home: Home, dataset_id: str, release: str | None, fault: str | None, origin: str) -> None:
    # The fault may be the very thing that keeps the ledger from being written.
    with suppress(Unavailable), home.write() as connection:
        record_fetch(connection, dataset_id, release, fault, origin)


def record_stall(home: Home, outcome: Outcome, origin: str) -> None:
    """Alert of a load that ended with no run to record, as on a full disk."""
    with suppress(Unavailable), home.write() as connection:
        record_load(connection, outcome.dataset_id, outcome.release or "", "", None, outcome.reason, origin)


def _await_files(editions: Sequence[Edition]) -> None:
    for edition in editions:
        if edition.syncing:
            edition.syncing.result()


def _config_row(dataset: Dataset) -> dict[str, Any]:
    settings = dataset.model_dump(mode="json", exclude_defaults=True)
    return {"settings": settings, "config_file": str(dataset.file), "kind": dataset.kind.value}


def _record_edition(home: Home, connection: Connection, dataset: Dataset, edition: Edition) -> None:
    if edition.seen is None:
        return
    if not connection.scalar(select(schema.datasets.c.id).filter_by(id=dataset.id)):
        connection.execute(schema.datasets.insert(), {"id": dataset.id, "revision": 0, **_config_row(dataset)})
        connection.execute(schema.state.delete().filter_by(dataset_id=dataset.id, key="removed"))
    known = set(connection.scalars(select(schema.source_files.c.id).filter_by(dataset_id=dataset.id)))
    if new := [file for file in edition.files if file.id not in known]:
        if not all(raw.holds(home, file.checksum, file.size) for file in new):
            raise Unavailable(f"A file of {dataset.id} left the archive with another dataset. Run this again.")
        connection.execute(schema.source_files.insert(), [vars(file) for file in new])
    origin = {} if edition.is_by_hand else {name: getattr(edition, name) for name in _ORIGIN}
    releases.set_files(connection, dataset.id, edition.release, edition.file_ids, origin)
    if state.get(connection, key := seen_key(edition.release, edition.is_by_hand), dataset.id) != edition.seen:
        state.put(connection, key, edition.seen, dataset.id)
    record_fetch(connection, dataset.id, edition.release, None)


def _record_run(connection: Connection, dataset: Dataset, made: Attempt, inputs: dict[str, Any]) -> Outcome:
    run = replace(made.run, sequence=state.touch(connection, dataset.id))
    details = {"report": made.report, "categories": made.categories, "readings": made.readings, "inputs": inputs}
    releases.add_run(connection, run, details | {"settings": _config_row(dataset)["settings"]})
    report, fault = (None, run.reason) if run.status == "refused" else (made.report, None)
    if dataset.columns:
        report, fault = report and told_report(report), fault and told_refusal(fault)
    record_load(connection, dataset.id, run.release, run.id, report, fault, run.origin)
    return Outcome(dataset.id, run.release, run.status, run, run.reason)


def _adopt(connection: Connection, rules: Rules, has_published: bool) -> None:
    dataset = rules.dataset
    for stored in catalog.read_datasets(connection, [dataset.id]):
        if has_published:
            for release in stored.releases:
                if not belongs(dataset, release.key):
                    releases.retire(connection, dataset.id, release.key)
            stored = replace(stored, releases=[r for r in stored.releases if belongs(dataset, r.key)])
        if is_outdated(rules, stored):
            if has_published:
                raise Unavailable(f"{dataset.id} was loaded under another config meanwhile. Run this again.")
        elif (row := _config_row(dataset)) != {name: getattr(stored, name) for name in row}:
            connection.execute(schema.datasets.update().filter_by(id=dataset.id), row)
            state.touch(connection, dataset.id)
