"""Taking a column out of everything that is stored, once the config withholds it.

A config edit takes effect by a reload, and a reload can fail. `personal: drop` must not wait for one that passes, so
the column is first erased from the runs that are served, from every report, and from the models that read it. Only the
raw archive keeps it.
"""

import json
import logging
import re
import secrets
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, select

from canovix_assets.config.columns import Column
from canovix_assets.config.dataset import Dataset
from canovix_assets.disk import sync
from canovix_assets.ingestion.options import Options
from canovix_assets.problems import Problem
from canovix_assets.report_problems import WITHHELD_COLUMN, redacted
from canovix_assets.store import catalog, releases, schema, state, warehouse
from canovix_assets.store.entries import Part, Run, StoredDataset
from canovix_assets.store.files import move_in
from canovix_assets.store.home import Home
from canovix_assets.store.queries import TableName
from canovix_assets.store.views import merged_columns

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)

Settings = dict[str, Any]
#: In place of a run's identity and rules. No config has this fingerprint, so the next ingest loads the files again.
ERASED = "erased"
#: The config's keys that never name a column.
_KEYS_WITHOUT_COLUMNS = ("id", "title", "description", "publisher", "licence", "source", "releases", "format", "gate")


def erase_withheld_columns(home: Home, dataset: Dataset, options: Options) -> None:
    """Erase what the config now drops, or no longer keeps unmasked, from runs that were loaded before it did."""
    if not _runs_to_erase(home, dataset):
        return
    # Before, so that a kill cannot leave the models out. After, for a model that was being built meanwhile.
    models = withdraw_models(home, dataset.id)
    with home.dataset_lock(dataset.id), home.files_lock():
        if runs := _runs_to_erase(home, dataset):
            _erase(home, dataset, runs)
    models += withdraw_models(home, dataset.id)
    warehouse.refresh(home, afresh=True)
    home.compact()
    options.note(f"{dataset.id}: the columns that the config withholds are erased from its earlier loads.")
    if models:
        options.note(f"{dataset.id}: the models that read them must be built again: {', '.join(models)}.")


def withdraw_models(home: Home, dataset_id: str) -> list[str]:
    """Delete every build of the models that have read a dataset, directly or not. Returns their ids."""
    models = catalog.model_ids(home)
    withdrawn: list[str] = []
    waiting = [dataset_id]
    while waiting:
        gone = waiting.pop(0)
        for model in models:
            if model not in (dataset_id, *withdrawn) and _withdraw_if_reading(home, model, gone):
                withdrawn.append(model)
                waiting.append(model)
    return withdrawn


def _withdraw_if_reading(home: Home, model: str, dataset_id: str) -> bool:
    with home.lock(f"model {model}"), home.dataset_lock(model):
        with home.read() as ledger:
            builds = ledger.scalars(select(schema.run_details.c.inputs).filter_by(dataset_id=model)).all()
        tables = {TableName(*name.split(".", 1)) for inputs in builds for name in inputs.get("read", ())}
        if not any(table.dataset_id == dataset_id for table in tables):
            return False
        log.info("%s is withdrawn, because it read %s", model, dataset_id)
        with home.files_lock():
            # Its files go first, since after a kill only the ledger would say that they have to.
            home.delete_folders(model)
            with home.write() as ledger:
                releases.forget_dataset(ledger, model)
    return True


def _runs_to_erase(home: Home, dataset: Dataset) -> list[tuple[Run, Settings]]:
    """The runs that were loaded under a config that showed more than this one does, each with that config."""
    dropped = {column.name for column in dataset.columns if column.personal == "drop"}
    kept = {column.name for column in dataset.columns if column.personal == "keep"}
    details = schema.run_details.c
    with home.read() as ledger:
        rows = ledger.execute(select(details.run_id, details.settings).filter_by(dataset_id=dataset.id))
        showing = {
            run_id: settings
            for run_id, settings in rows
            if dropped - _marked(settings, "drop") or _marked(settings, "keep") - kept
        }
        runs = catalog.read_runs(ledger, schema.runs.c.dataset_id == dataset.id) if showing else []
    return [(run, showing[run.id]) for run in runs if run.id in showing]


def _marked(settings: Settings, personal: str) -> set[str]:
    return {column["name"] for column in settings.get("columns", ()) if column.get("personal") == personal}


def _withheld_names(dataset: Dataset, settings: Settings, columns: Sequence[Mapping[str, Any]]) -> set[str]:
    """What `dataset` withholds, by the names that it had under an earlier config which served `columns`."""
    kept = {column.name for column in dataset.columns if column.personal == "keep"}
    served = {column.name for column in dataset.columns if column.personal != "drop"}
    names = _marked(settings, "keep") - kept
    declared = {column["name"]: column.get("source", ()) for column in settings.get("columns", ())}
    for dropped in (column for column in dataset.columns if column.personal == "drop"):
        names.add(dropped.name)
        for position, column in enumerate(columns, start=1):
            # Without declared columns, a run's are in the file's order.
            places = declared.get(column["name"], [position])
            if column["name"] not in served and _reads_the_same(dropped, column["source"], places):
                names.add(column["name"])
    return names


def _reads_the_same(column: Column, header: str | None, places: Collection[object]) -> bool:
    from canovix_assets.normalize.names import find_header

    if column.is_derived or header is None:
        return False
    return any(one in places or find_header(str(one), [header]) is not None for one in column.spellings)


def _erase(home: Home, dataset: Dataset, runs: list[tuple[Run, Settings]]) -> None:
    stored = catalog.dataset(home, dataset.id)
    names = {run.id: _withheld_names(dataset, settings, run.columns) for run, settings in runs}
    every_name = set().union(*names.values())
    log.info("%s: erasing %s from %d runs", dataset.id, sorted(every_name), len(runs))
    # Without its key, an `append` dataset would serve every version of a row, so it serves nothing until it reloads.
    loses_its_key = stored.kind == "append" and not every_name.isdisjoint(stored.key)
    declared = {column.name for column in dataset.columns if column.personal != "drop"}
    dropped = every_name - declared if dataset.columns else set()
    secret = home.secret
    changes = {}
    for run, settings in runs:
        is_in_use = run.superseded_at is None and not run.pruned and not loses_its_key
        parts = _rewritten_parts(home, run, settings, names[run.id]) if is_in_use else {"pruned": True}
        columns = [column for column in run.columns if column["name"] not in names[run.id]]
        changes[run.id] = {**parts, "columns": columns, "identity": ERASED, "rules": ERASED}
    with home.write() as ledger:
        for run, _ in runs:
            _update_run(ledger, run, changes[run.id], dataset, names[run.id])
        if loses_its_key:
            releases.unpublish(ledger, dataset.id)
        _update_dataset(ledger, stored, dataset, every_name)
        _update_decisions(ledger, stored, dropped, every_name - dropped, secret)
    for run, _ in runs:
        for folder in {path.parent for path in home.paths(run.silver + run.quarantine)}:
            shutil.rmtree(folder, ignore_errors=True)
    shutil.rmtree(home.path / "derived" / dataset.id, ignore_errors=True)


def _rewritten_parts(home: Home, run: Run, settings: Settings, names: set[str]) -> dict[str, Any]:
    """New parts for a run: its rows without these columns, and its quarantine without any cell."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from canovix_assets.pipeline.parts import new_path, write_part

    def rewrite(part: Part, folder: Path, change: Callable[["pa.Table"], "pa.Table"]) -> Path:
        path = write_part(change(pq.ParquetFile(home.path / part.path).read()), new_path(folder, "part"))
        sync(path)
        return path

    def without_columns(rows: "pa.Table") -> "pa.Table":
        return rows.select([name for name in rows.column_names if name not in names])

    def without_cells(rows: "pa.Table") -> "pa.Table":
        # In a malformed row a withheld cell can stand under any header.
        rows = rows.drop_columns("raw_payload").append_column("raw_payload", pa.repeat("{}", len(rows)))
        if names.isdisjoint(settings.get("key", ())):
            return rows
        return rows.drop_columns("_key").append_column("_key", pa.nulls(len(rows), pa.list_(pa.string())))

    with home.scratch() as folder:
        try:
            files = [rewrite(part, folder, without_columns) for part in run.silver]
            files += [rewrite(part, folder, without_cells) for part in run.quarantine]
        except (FileNotFoundError, pa.ArrowInvalid):
            # The table is damaged, and says so when it is read. The reload that follows replaces it.
            return {}
        parts = move_in(home.path, f"runs/{run.dataset_id}/{run.id}-{secrets.token_hex(4)}", files) if files else []
    return {"silver": parts[: len(run.silver)], "quarantine": parts[len(run.silver) :]}


def _update_run(ledger: Connection, run: Run, changes: Mapping[str, Any], dataset: Dataset, names: set[str]) -> None:
    details = ledger.execute(select(schema.run_details).filter_by(run_id=run.id)).one()
    settings = _settings_without(details.settings, dataset, run.columns, names)
    report = _report_without(details.report, names)
    categories = {name: values for name, values in details.categories.items() if name not in names}
    _renumber_patches(details.settings.get("patches", []), names, report, details.readings)
    erased = {"report": report, "categories": categories, "settings": settings, "readings": details.readings}
    ledger.execute(schema.run_details.update().filter_by(run_id=run.id), erased)
    reason = " ".join(report["gate"]["reasons"]) or None
    ledger.execute(schema.runs.update().filter_by(id=run.id), {**changes, "reason": reason})


def _renumber_patches(
    patches: list[Settings], names: set[str], report: dict[str, Any], readings: dict[str, Any]
) -> None:
    """A run knows its patches by their places in the config, which change when those that quote a column go."""
    kept = [number for number, patch in enumerate(patches, start=1) if not _patch_quotes(patch, names)]
    new_number = {old: new for new, old in enumerate(kept, start=1)}
    if "patches" in report:
        entries = [entry for entry in report["patches"] if entry["patch"] in kept]
        report["patches"] = [{**entry, "patch": new_number[entry["patch"]]} for entry in entries]
    for sheets in readings.values():
        for sheet in sheets.values():
            if "patches" in sheet:
                sheet["patches"] = [(new_number[number], rows) for number, rows in sheet["patches"] if number in kept]


def _patch_quotes(patch: Settings, names: set[str]) -> bool:
    return not names.isdisjoint([patch["column"], *patch.get("where", ())])


def _report_without(report: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    def redact(problem: Problem) -> Problem:
        is_about_them = any(part.column in names for part in problem.walk())
        return WITHHELD_COLUMN() if is_about_them else problem.without_cells()

    erased = redacted(report, redact)
    # The misses of a derived column are values of the column that it is derived from.
    erased["columns"] = {
        name: {key: value for key, value in entry.items() if key != "misses"}
        for name, entry in report["columns"].items()
        if name not in names
    }
    erased["control_totals"] = [total for total in report["control_totals"] if total["column"] not in names]
    if "expectations" in report:
        erased["expectations"] = [entry for entry in erased["expectations"] if not _mentions(entry["name"], names)]
    if "drift" in report:
        vanished = {name: gone for name, gone in report["drift"]["vanished"].items() if name not in names}
        erased["drift"] = {**report["drift"], "vanished": vanished}
    return erased


def _update_dataset(ledger: Connection, stored: StoredDataset, dataset: Dataset, names: set[str]) -> None:
    """Erase the columns from the stored config, and delete the history, findings and alerts that quote them."""
    settings = _settings_without(stored.settings, dataset, merged_columns(stored.published), names)
    ledger.execute(schema.datasets.update().filter_by(id=stored.id), {"settings": settings})
    ledger.execute(schema.derived.delete().filter_by(dataset_id=stored.id))
    body = "The details were erased when the config began to withhold a column."
    ledger.execute(schema.alerts.update().filter_by(dataset_id=stored.id), {"body": body})
    state.put(ledger, "derived_revision", state.touch(ledger, stored.id))


def _update_decisions(
    ledger: Connection, stored: StoredDataset, dropped: set[str], masked: set[str], secret: bytes
) -> None:
    """Delete the values set by hand in a column that is dropped, and mask those in one that is now masked."""
    from canovix_assets.semantics.personal import mask_text

    table = schema.decisions
    for decision in ledger.execute(table.select().filter_by(dataset_id=stored.id)).all():
        # A decision's target is its record's key.
        quoted = {decision.field, *stored.key}
        if quoted & dropped:
            ledger.execute(table.delete().filter_by(id=decision.id))
        elif quoted & masked:
            texts = {"value": decision.value} if decision.field in masked else {}
            texts |= {"target": decision.target} if masked.intersection(stored.key) else {}
            changed = {name: text and mask_text(text, secret) for name, text in texts.items()}
            ledger.execute(table.update().filter_by(id=decision.id), changed)


def _settings_without(
    settings: Settings, dataset: Dataset, served: Sequence[Mapping[str, Any]], names: set[str]
) -> Settings:
    """An earlier config with these columns dropped, so that whatever reads the archive by it leaves them out too."""
    columns = {column["name"]: column for column in settings.get("columns") or map(_declaration, served)}
    for column in dataset.columns:
        if column.name in names and column.name not in columns:
            columns[column.name] = {"name": column.name, "source": list(column.source), "optional": True}
    for name in names & columns.keys():
        columns[name] = {**columns[name], "personal": "drop"}
    erased: Settings = {}
    for key, value in settings.items():
        if key == "entity":
            erased[key] = {field: named for field, named in value.items() if not _mentions(named, names)}
        elif key == "expect":
            erased[key] = {
                kind: [rule for rule in rules if not _mentions(rule, names)] for kind, rules in value.items()
            }
        elif key == "patches":
            erased[key] = [patch for patch in value if not _patch_quotes(patch, names)]
        elif key in _KEYS_WITHOUT_COLUMNS or not _mentions(value, names):
            erased[key] = value
    return erased | {"columns": list(columns.values())}


def _declaration(served: Mapping[str, Any]) -> Settings:
    """An inferred column as a config would declare it."""
    source = [served["source"]] if served["source"] else []
    return {"name": served["name"], "source": source, "type": served["type"], "optional": True}


def _mentions(value: object, names: set[str]) -> bool:
    return not names.isdisjoint(re.findall(r"\w+", json.dumps(value)))
