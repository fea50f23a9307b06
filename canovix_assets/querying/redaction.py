"""What others may see of a load: its report, its quarantine, its source's address, and the queue.

Dropped and undeclared columns stop here.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from canovix_assets.config.reasons import REASONS
from canovix_assets.languages import ENGLISH
from canovix_assets.normalize.names import find_header, fold
from canovix_assets.onboarding.queue import Queued, read_problem, read_queue, reason_line
from canovix_assets.problems import phrase
from canovix_assets.querying.datasets import LINEAGE, find_release, pinned_runs, run_constants
from canovix_assets.querying.engine import Engine
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.query import Query
from canovix_assets.querying.selection import RowSelection
from canovix_assets.querying.tables import NESTED, PartGroup, open_table
from canovix_assets.report_problems import public_report
from canovix_assets.semantics.personal import redact
from canovix_assets.settings import Settings
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_text

#: No filter reaches a payload, since whether it matched would tell what the payload holds.
QUARANTINE_PARAMETERS = ("release", "reason", "limit", "cursor")
_QUARANTINE_COLUMNS = [
    *LINEAGE,
    *({"name": name, "type": NESTED} for name in ("reason_codes", "reasons", "raw_payload")),
    {"name": "why", "type": "text"},
]
#: In rows with these reasons, a cell may stand under any header.
_IRREGULAR_REASONS = {"malformed_row", "note_row", "repeated_header"}


def dropped_columns(stored: StoredDataset) -> set[str]:
    return {column["name"] for column in stored.settings.get("columns", ()) if column.get("personal") == "drop"}


def redacted_name(name: str) -> str:
    """A file's name without any personal number in it."""
    return redact([name])[0]


def redacted_url(stored: StoredDataset, url: str, is_public: bool) -> str:
    """A source's address without a password, token or personal number, and in public without the server's folders."""
    if url and redacted_name(unquote(url)) != unquote(url):
        return redacted_name(unquote(urlsplit(url).path.rpartition("/")[2]))
    parts = urlsplit(url)
    if parts.scheme == "file" and is_public:
        return unquote(url.rpartition("/")[2])
    if not parts.netloc:
        return url
    # Links from a portal or an open page are public; a config's own address may hold a token.
    query = parts.query if stored.config.source.has_public_links else ""
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


def redacted_report(home: Home, stored: StoredDataset, run: Run | None, is_public: bool) -> dict[str, Any]:
    """A run's quality report, without a word of the columns that the config drops or does not declare."""
    if run is None:
        return catalog.unmeasured_report()
    report = public_report(
        catalog.report(home, run),
        # No cell of a load that failed is served, so a public server quotes none.
        serves_every_cell=not stored.settings.get("columns") and (run.status == "published" or not is_public),
        dropped=dropped_columns(stored),
        home=str(home.path),
    )
    if ingestion := report["ingestion"]:
        report["ingestion"] = ingestion | {"source_url": redacted_url(stored, ingestion["source_url"], is_public)}
    return report


@dataclass(frozen=True)
class QuarantinePage:
    #: The `pin` with which a later query reads the same runs.
    pin: list[int]
    rows: list[dict[str, Any]]
    total: int


def quarantine_page(engine: Engine, stored: StoredDataset, query: Query, limit: int) -> QuarantinePage:
    """Rows that are not served, with only those cells that stand under a served column's header."""
    runs = pinned_runs(engine.home, stored, query.pin) if query.pin else _quarantined_runs(stored, query)
    reason = query.one("reason")
    if reason and reason not in REASONS:
        raise BadParameter("The parameter `{parameter}` must be one of {known}.", "reason", known=list(REASONS))
    if not runs:
        return QuarantinePage([], [], 0)
    table = open_table(engine, [PartGroup(run.quarantine, run_constants(run)) for run in runs], _QUARANTINE_COLUMNS)
    with engine.session() as session:
        condition = f"list_contains(reason_codes, {quote_text(reason)})" if reason else None
        selection = RowSelection.of(session, table, Query(), condition)
        rows, total = selection.page(query.offset, limit), selection.total
    run_ids = {row["_run_id"] for row in rows}
    redactors = {run.id: payload_redactor(engine.home, stored, run) for run in runs if run.id in run_ids}
    redacted = [redactors[row["_run_id"]].redact(row) for row in rows]
    return QuarantinePage([run.sequence for run in runs], redacted, total)


def _quarantined_runs(stored: StoredDataset, query: Query) -> list[Run]:
    release = query.one("release")
    if release is None or release == "all":
        return stored.quarantined
    key = find_release(stored, release).key
    return [run for run in stored.quarantined if run.release == key]


@dataclass(frozen=True)
class PayloadRedactor:
    """What may be shown of one run's quarantined rows."""

    served_names: set[str]
    served_headers: set[str]
    #: The other ways in which the config lets a served column's header be spelt.
    spellings: Sequence[str]
    undeclared_headers: set[str]
    withholds_columns: bool

    def redact(self, row: Mapping[str, Any]) -> dict[str, Any]:
        payload = json.loads(row["raw_payload"])
        if self.withholds_columns:
            is_irregular = _IRREGULAR_REASONS & set(row["reason_codes"])
            payload = None if is_irregular else self._served_cells(payload)
        reasons = []
        for reason in row["reasons"]:
            reasons.append(reason if reason["column"] in self.served_names else reason | {"column": None})
        return {**row, "reasons": reasons, "raw_payload": payload}

    def _served_cells(self, payload: dict[str, str]) -> dict[str, str]:
        headers = list(payload)
        served = set(self.served_headers)
        for spelling in self.spellings:
            index = find_header(spelling, headers)
            if index is not None:
                served.add(headers[index])
        served -= self.undeclared_headers
        return {header: cell for header, cell in payload.items() if header in served}


def payload_redactor(home: Home, stored: StoredDataset, run: Run) -> PayloadRedactor:
    """A run that failed may follow another config than the dataset does. A column must then be served by both."""
    config = catalog.run_config(home, run)
    own_names = {column["name"] for column in run.columns}
    names = own_names - dropped_columns(stored)
    if run.status != "published" and stored.config.columns:
        names &= {column.name for column in stored.config.columns}
    spellings: list[str] = []
    for column in config.columns:
        if column.name in names and not column.is_derived:
            spellings += map(str, column.spellings)
    undeclared = set(catalog.report(home, run)["drift"]["new_columns"])
    drops_any = any(column.personal == "drop" for column in config.columns)
    headers = {column["source"] for column in run.columns if column["name"] in names}
    return PayloadRedactor(names, headers, spellings, undeclared, bool(undeclared or names != own_names or drops_any))


def queue_entries(settings: Settings, is_trusted: bool, search: str = "", language: str = ENGLISH) -> list[Queued]:
    """The files that need a person. Only a trusted reader sees quoted cells and the server's folders."""
    shown = _translated_entry if is_trusted else _redacted_entry
    entries = [shown(settings.home, entry, language) for entry in read_queue(settings.configs)]
    return [entry for entry in entries if fold(search) in fold(" ".join(entry))]


def _translated_entry(home: Path, entry: Queued, language: str) -> Queued:
    """The entry with its reason in `language`, unless a person wrote or edited that."""
    problem = read_problem(home, entry) if language != ENGLISH else None
    if problem and reason_line(problem, entry.resource) == entry.reason:
        return entry._replace(reason=reason_line(problem, entry.resource, language))
    return entry


def _redacted_entry(home: Path, entry: Queued, language: str) -> Queued:
    problem = read_problem(home, entry) or phrase("Sign in to see why it waits.")
    reason = problem.worded(language=language)
    if Path(entry.package).is_absolute():
        return Queued("", redact([entry.resource])[0], reason, "")
    return entry._replace(reason=reason)
