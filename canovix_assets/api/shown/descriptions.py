"""A dataset as the catalogue describes it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from canovix_assets.api.querying.question import Question
from canovix_assets.api.service import Service
from canovix_assets.api.shown.reports import shown_report, shown_url
from canovix_assets.api.shown.rows import open_rows
from canovix_assets.normalize.names import fold
from canovix_assets.store import catalog
from canovix_assets.store.entries import Release, Run, SourceFile, StoredDataset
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


def summary(stored: StoredDataset) -> dict[str, Any]:
    return {
        "id": stored.id,
        "title": stored.title,
        "description": stored.settings.get("description"),
        "publisher": stored.publisher,
        "licence": stored.licence,
        "kind": stored.kind,
        "status": stored.status,
        "release": stored.served[-1].release if stored.served else None,
        "rows": stored.rows,
        "loaded_at": stored.loaded_at,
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
        "latest_ingestion": shown_report(service, stored, stored.served_run())["ingestion"],
    }


def columns(stored: StoredDataset, runs: Sequence[Run]) -> list[dict[str, Any]]:
    declared = {column.name: column for column in stored.config.columns}
    return [
        column | {"description": each and each.description, "derived_from": each and each.from_}
        for column in merged_columns(runs)
        for each in [declared.get(column["name"])]
    ]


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
