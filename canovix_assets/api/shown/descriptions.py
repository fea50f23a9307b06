"""A dataset as the catalogue describes it."""

from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Any

from canovix_assets.api.querying.question import Question
from canovix_assets.api.service import Service
from canovix_assets.api.shown.reports import shown_report, shown_url
from canovix_assets.api.shown.rows import find_release, open_rows
from canovix_assets.normalize.names import fold
from canovix_assets.store import catalog
from canovix_assets.store.entries import Release, Run, SourceFile, StoredDataset
from canovix_assets.store.schema import now
from canovix_assets.store.views import merged_columns

_folded = lru_cache(maxsize=20_000)(fold)


def search(datasets: Sequence[StoredDataset], text: str) -> list[StoredDataset]:
    """Those that have every word in their name, description, publisher or columns."""
    if not (words := fold(text).split()):
        return list(datasets)
    return [stored for stored in datasets if all(map(_folded(_about(stored)).__contains__, words))]


def _about(stored: StoredDataset) -> str:
    columns = (f"{each['name']} {each['source'] or ''}" for run in stored.served[-1:] for each in run.columns)
    return " ".join(
        [stored.id, stored.title, stored.settings.get("description") or "", stored.publisher or "", *columns]
    )


def status(stored: StoredDataset) -> str:
    if any(run.status != "published" for run in stored.latest):
        return "failed"
    if not stored.published:
        return "empty"
    days = stored.settings.get("stale_after_days")
    if days and now() - stored.renewed_at > timedelta(days):
        return "stale"
    return "accepted" if any(run.accepted for run in stored.served) else "ok"


def summary(stored: StoredDataset) -> dict[str, Any]:
    served = stored.served
    # Overlapping releases can only be counted by a query.
    overlaps = stored.kind == "append" and stored.key and len(served) > 1
    return {
        "id": stored.id,
        "title": stored.title,
        "description": stored.settings.get("description"),
        "publisher": stored.publisher,
        "licence": stored.licence,
        "kind": stored.kind,
        "status": status(stored),
        "release": served[-1].release if served else None,
        "rows": sum(run.rows_served or 0 for run in served) if served and not overlaps else None,
        "loaded_at": max((run.finished_at for run in served), default=None),
    }


def description(service: Service, stored: StoredDataset) -> dict[str, Any]:
    described = summary(stored)
    if stored.served and described["rows"] is None:
        with service.engine.turn() as turn:
            described["rows"] = open_rows(service, stored, Question(())).select(turn, Question(())).total
    ids = [file_id for run in stored.published for file_id in run.file_ids]
    files = {file.id: _file(service, stored, file) for file in catalog.source_files(service.home, ids)}
    return described | {
        "key": stored.key,
        "schema": columns(stored, stored.served),
        "releases": [_release(release, files) for release in stored.releases],
        "latest_ingestion": shown_report(service, stored, served_run(stored, None))["ingestion"],
    }


def columns(stored: StoredDataset, runs: Sequence[Run]) -> list[dict[str, Any]]:
    declared = {column.name: column for column in stored.config.columns}
    return [
        column | {"description": each and each.description, "derived_from": each and each.from_}
        for column in merged_columns(runs)
        for each in [declared.get(column["name"])]
    ]


def served_run(stored: StoredDataset, release: str | None) -> Run | None:
    return find_release(stored, release).served if release else next(reversed(stored.published), None)


def _release(release: Release, files: dict[str, dict[str, Any]]) -> dict[str, Any]:
    run = release.served
    return {
        "release": release.key,
        "status": release.latest.status if release.latest else "archived",
        "run_id": run and run.id,
        "rows": run and run.rows_served,
        "partial": bool(run and run.partial),
        "loaded_at": run and run.finished_at,
        "licence": release.licence,
        "files": [files[file_id] for file_id in (run.file_ids if run else ())],
    }


def _file(service: Service, stored: StoredDataset, file: SourceFile) -> dict[str, Any]:
    named = {"id": file.id, "name": file.name, "url": shown_url(service, stored, file.url)}
    return named | {"checksum": file.checksum, "size": file.size, "fetched_at": file.fetched_at}
