"""Putting editions and runs on record. A load is published by the commit of these statements."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select

from canovix_assets.alerts.outbox import record_fetch, record_load
from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import Unavailable
from canovix_assets.ingestion.editions import ORIGIN_FIELDS, Edition, seen_key
from canovix_assets.ingestion.expectations import record_alert
from canovix_assets.ingestion.loading import Attempt
from canovix_assets.ingestion.options import Outcome
from canovix_assets.ingestion.rules import Rules
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.report_problems import broken_expectations, uncertain_values
from canovix_assets.store import files, releases, schema, state
from canovix_assets.store.home import Home

CONFIG_RACE = ProblemKind("config_race", "{dataset} was loaded under another config meanwhile. Run this again.")
FILE_REMOVED = ProblemKind("file_removed", "A file of {dataset} left the archive with another dataset. Run this again.")


def record_dataset(home: Home, dataset: Dataset) -> None:
    """Name a dataset in the ledger before its first load, so that what a killed load leaves has a known owner."""
    with home.write() as connection:
        _add_dataset(connection, dataset)


def record_editions(home: Home, dataset: Dataset, editions: Sequence[Edition]) -> None:
    _await_files(editions)
    with home.write() as connection:
        for edition in editions:
            _record_edition(home, connection, dataset, edition)


def record_runs(rules: Rules, editions: Sequence[Edition], attempts: Sequence[Attempt]) -> list[Outcome]:
    """Record editions and runs in one transaction, and store the config once every served release follows it."""
    home, dataset = rules.home, rules.dataset
    inputs = rules.archive_inputs() if attempts else {}
    _await_files(editions)
    with home.write() as connection:
        for edition in editions:
            _record_edition(home, connection, dataset, edition)
        outcomes = [_record_run(connection, dataset, made, inputs) for made in attempts]
        _store_config(connection, rules, has_published=any(made.passed for made in attempts))
    return outcomes


def record_source(home: Home, dataset_id: str, release: str | None, fault: Problem | None, origin: str) -> None:
    # The fault may be the very thing that keeps the ledger from being written.
    with suppress(Unavailable), home.write() as connection:
        record_fetch(connection, dataset_id, release, fault, origin)


def record_load_fault(home: Home, outcome: Outcome, origin: str) -> None:
    """Alert of a load that ended with no run to record, as on a full disk."""
    cause = outcome.problem.worded() if outcome.problem else None
    with suppress(Unavailable), home.write() as connection:
        record_load(connection, outcome.dataset_id, outcome.release or "", "", None, cause, origin)


def _await_files(editions: Sequence[Edition]) -> None:
    for edition in editions:
        if edition.syncing:
            edition.syncing.result()


def _config_row(dataset: Dataset) -> dict[str, Any]:
    settings = dataset.model_dump(mode="json", exclude_defaults=True)
    return {"settings": settings, "config_file": str(dataset.file), "kind": dataset.kind.value}


def _add_dataset(connection: Connection, dataset: Dataset) -> None:
    if not connection.scalar(select(schema.datasets.c.id).filter_by(id=dataset.id)):
        connection.execute(schema.datasets.insert(), {"id": dataset.id, "revision": 0, **_config_row(dataset)})
        connection.execute(schema.state.delete().filter_by(dataset_id=dataset.id, key="removed"))


def _record_edition(home: Home, connection: Connection, dataset: Dataset, edition: Edition) -> None:
    if edition.seen is None:
        # It was read from the archive, so it is on record already.
        return
    _add_dataset(connection, dataset)
    on_record = select(schema.source_files.c.id).where(schema.source_files.c.id.in_(edition.file_ids))
    known = set(connection.scalars(on_record))
    if new := [file for file in edition.files if file.id not in known]:
        if not all(files.has_raw(home, file.checksum, file.size) for file in new):
            raise Unavailable(FILE_REMOVED(dataset=dataset.id))
        connection.execute(schema.source_files.insert(), [vars(file) for file in new])
    origin = {} if edition.is_by_hand else {name: getattr(edition, name) for name in ORIGIN_FIELDS}
    releases.set_files(connection, dataset.id, edition.release, edition.file_ids, origin)
    if state.get(connection, key := seen_key(edition.release, edition.is_by_hand), dataset.id) != edition.seen:
        state.put(connection, key, edition.seen, dataset.id)
    record_fetch(connection, dataset.id, edition.release, None)


def _record_run(connection: Connection, dataset: Dataset, made: Attempt, inputs: dict[str, Any]) -> Outcome:
    run = replace(made.run, sequence=state.touch(connection, dataset.id))
    details = {"report": made.report, "categories": made.categories, "readings": made.readings, "inputs": inputs}
    releases.add_run(connection, run, details | {"settings": _config_row(dataset)["settings"]})
    record_alert(connection, dataset, run, made.report)
    failed = {name: counts["cast_failed"] for name, counts in made.report["columns"].items() if counts["cast_failed"]}
    warnings = [*broken_expectations(made.report), *uncertain_values(made.report)]
    return Outcome(dataset.id, run.release, run.status, run, run.reason, cast_failed=failed, warnings=warnings)


def _store_config(connection: Connection, rules: Rules, has_published: bool) -> None:
    """Make the config the stored one, unless served rows still follow an earlier config."""
    dataset = rules.dataset
    if has_published:
        for key in connection.scalars(select(schema.releases.c.key).filter_by(dataset_id=dataset.id)).all():
            if not dataset.can_have_release(key):
                releases.retire(connection, dataset.id, key)
    if rules.is_outdated(connection):
        if has_published:
            raise Unavailable(CONFIG_RACE(dataset=dataset.id))
        return
    wanted = _config_row(dataset)
    stored = connection.execute(select(schema.datasets).filter_by(id=dataset.id)).mappings().first()
    if stored and any(stored[name] != value for name, value in wanted.items()):
        connection.execute(schema.datasets.update().filter_by(id=dataset.id), wanted)
        state.touch(connection, dataset.id)
