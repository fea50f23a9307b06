"""The catalogue: finding datasets, describing them, tracing a row, and looking up an organisation."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import bindparam, select

from canovix_assets.entities.profile import profile
from canovix_assets.entities.search import NoSuchEntity
from canovix_assets.languages import ENGLISH, ROMANIAN, translate_config_text
from canovix_assets.normalize.names import fold
from canovix_assets.provenance.explaining import NoSuchRow, OpenFiles, UnclearRow, explain_row, find_row, served_runs
from canovix_assets.querying.datasets import find_release, may_still_be_served, open_rows
from canovix_assets.querying.engine import Engine
from canovix_assets.querying.errors import BadParameter, Expired, NotFound
from canovix_assets.querying.filters import search_terms
from canovix_assets.querying.query import CITED, Query
from canovix_assets.querying.redaction import redacted_name, redacted_report, redacted_url
from canovix_assets.store import catalog, schema, state
from canovix_assets.store.entries import Release, Run, SourceFile, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.views import merged_columns

TRACE_PARAMETERS = ("row", "release", "file", "sheet", CITED)

_REVISION_OF_DATASET = select(schema.datasets.c.revision).where(schema.datasets.c.id == bindparam("id"))
_fold_cached = lru_cache(maxsize=20_000)(fold)


class Catalogue:
    """A home as others may see it. With `is_public`, answers also leave out the server's folders."""

    def __init__(self, home: Home, is_public: bool = False) -> None:
        self.home = home
        self.is_public = is_public
        self.engine = Engine(home)
        self._datasets: dict[str, StoredDataset] = {}
        self._open_files = OpenFiles()
        self._listing: tuple[int, list[StoredDataset]] = (-1, [])

    def datasets(self) -> list[StoredDataset]:
        """Every dataset, by id. The list is read again only when the ledger's revision has risen."""
        with self.home.read() as ledger:
            revision, listed = self._listing
            current = state.revision(ledger)
            if current != revision:
                listed = catalog.read_datasets(ledger)
                self._listing = (current, listed)
        return list(listed)

    def dataset(self, dataset_id: str) -> StoredDataset:
        """One dataset. Its releases are read again only when its revision has risen."""
        found = None
        if dataset_id.isidentifier():
            with self.home.read() as ledger:
                revision = ledger.scalar(_REVISION_OF_DATASET, {"id": dataset_id})
                known = self._datasets.get(dataset_id)
                if known and known.revision == revision:
                    return known
                found = next(iter(catalog.read_datasets(ledger, [dataset_id])), None)
        if found is None:
            raise NotFound("There is no dataset {name!r}. The catalogue lists those that there are.", name=dataset_id)
        self._datasets[dataset_id] = found
        return found

    def search(self, text: str) -> list[StoredDataset]:
        """The datasets that have every word in their title, description, publisher, columns, headers or file names."""
        datasets = self.datasets()
        terms = search_terms(fold(text).strip())
        if not terms:
            return datasets
        file_names = self.engine.cached(("file names", self._listing[0]), self._file_names)
        found = []
        for stored in datasets:
            words = _fold_cached(_searchable_text(stored, file_names))
            if all(any(spelling in words for spelling in spellings) for spellings in terms):
                found.append(stored)
        return found

    def _file_names(self) -> dict[str, str]:
        files = schema.source_files
        with self.home.read() as ledger:
            return {
                row.id: redacted_name(row.name)
                for row in ledger.execute(files.select().with_only_columns(*files.c["id", "name"]))
            }

    def describe(self, stored: StoredDataset) -> dict[str, Any]:
        """The dataset's summary, with its columns, releases and files."""
        described = summary(stored)
        if stored.served and described["rows"] is None:
            rows = open_rows(self.engine, stored, Query())
            with self.engine.session() as session:
                described["rows"] = rows.select(session, Query()).total
        file_ids = [file_id for run in stored.published for file_id in run.file_ids]
        files = {file.id: self._describe_file(stored, file) for file in catalog.source_files(self.home, file_ids)}
        return described | {
            "key": stored.key,
            "schema": describe_columns(stored, stored.served),
            "releases": [_describe_release(release, files) for release in stored.releases],
            "latest_ingestion": self.report(stored, stored.served_run())["ingestion"],
        }

    def _describe_file(self, stored: StoredDataset, file: SourceFile) -> dict[str, Any]:
        return {
            "id": file.id,
            "name": redacted_name(file.name),
            "url": redacted_url(stored, file.url, self.is_public),
            "checksum": file.checksum,
            "size": file.size,
            "fetched_at": file.fetched_at,
        }

    def report(self, stored: StoredDataset, run: Run | None) -> dict[str, Any]:
        """A run's quality report, redacted."""
        return redacted_report(self.home, stored, run, self.is_public)

    def trace(self, stored: StoredDataset, query: Query, language: str = ENGLISH) -> dict[str, Any]:
        """One row's cells as stored and as published. The query has TRACE_PARAMETERS."""
        number = query.number("row", 0, 1, 2**63 - 1)
        try:
            runs = self._traced_runs(stored, query)
            row = find_row(self.home, stored, runs, number, query.one("file"), query.one("sheet"))
        except NoSuchRow as fault:
            raise NotFound("{reason}", "row", reason=[str(fault)]) from None
        except UnclearRow as fault:
            raise BadParameter(
                "The parameter `{parameter}` must pick one row. The choices: {known}.",
                fault.option,
                known=[redacted_name(fault.choices)],
            ) from None
        traced = explain_row(self.home, row, self._open_files, language)
        traced["source"]["name"] = redacted_name(traced["source"]["name"])
        traced["source"]["url"] = redacted_url(stored, traced["source"]["url"], self.is_public)
        return traced

    def _traced_runs(self, stored: StoredDataset, query: Query) -> Sequence[Run]:
        """The cited or served runs. If the query has the id of a file that has been replaced, the run that read it."""
        if query.one(CITED):
            return open_rows(self.engine, stored, query).runs
        release, file_id = query.one("release"), query.one("file")
        if release is not None:
            find_release(stored, release)
        served = served_runs(stored, release)
        if file_id is None or any(file_id in run.file_ids for run in stored.published):
            return served
        replaced = []
        for run in catalog.runs(self.home, stored.id):
            if run.status == "published" and file_id in run.file_ids and release in (None, run.release):
                replaced.append(run)
        for run in reversed(replaced):
            if may_still_be_served(self.home, stored, run):
                return [run]
        if replaced:
            raise Expired("That file has been replaced, and its rows are no longer kept.", "file")
        return served

    def organisation(self, reference: str, rows: int) -> dict[str, Any]:
        """One organisation by its id or CUI, with up to `rows` of its rows in each dataset."""
        try:
            with self.engine.session():
                return profile(self.home, reference, rows)
        except NoSuchEntity:
            raise NotFound("No organisation has the id or the CUI {name!r}.", name=reference) from None


def _searchable_text(stored: StoredDataset, file_names: dict[str, str]) -> str:
    """Headers come from the served runs, so never from a column that is withheld."""
    about = [stored.title, stored.settings.get("description") or ""]
    texts = [stored.id, stored.publisher, *about, *(translate_config_text(text, ROMANIAN) for text in about)]
    for run in stored.published:
        texts += [file_names.get(file_id) for file_id in run.file_ids]
        for column in run.columns:
            texts += [column["name"], column["source"]]
    return " ".join(dict.fromkeys(filter(None, texts)))


def summary(stored: StoredDataset) -> dict[str, Any]:
    """What a list of datasets says of each."""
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


def describe_columns(stored: StoredDataset, runs: Sequence[Run]) -> list[dict[str, Any]]:
    """The columns of these runs, with what the config says about each."""
    declared = {column.name: column for column in stored.config.columns}
    described = []
    for column in merged_columns(runs):
        config = declared.get(column["name"])
        described.append(
            column | {"description": config and config.description, "derived_from": config and config.from_}
        )
    return described


def _describe_release(release: Release, files: dict[str, dict[str, Any]]) -> dict[str, Any]:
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
