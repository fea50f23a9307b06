"""Rows that are not served, with only those cells that stand under a served column's header."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from canovix_assets.api.problems import bad_parameter
from canovix_assets.api.querying.question import Question
from canovix_assets.api.querying.selection import Selection
from canovix_assets.api.querying.table import NESTED, Source, open_table
from canovix_assets.api.service import Service
from canovix_assets.api.shown.reports import dropped_names
from canovix_assets.api.shown.rows import LINEAGE, find_release, pinned_runs, run_constants
from canovix_assets.config.reasons import REASONS
from canovix_assets.normalize.names import find_header
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.sql import quote_text

#: No filter reaches a payload, since whether it matched would tell what the payload holds.
QUARANTINE_PARAMETERS = ("release", "reason", "limit", "cursor")
_COLUMNS = [*LINEAGE, *({"name": name, "type": NESTED} for name in ("reason_codes", "reasons", "raw_payload"))]
#: In these rows a cell may stand under any header.
_IRREGULAR = {"malformed_row", "note_row", "repeated_header"}


@dataclass(frozen=True)
class _Sieve:
    """What may be shown of one run's rows."""

    names: set[str]
    headers: set[str]
    spellings: Sequence[str]
    undeclared: set[str]
    withholds: bool

    def sift(self, row: Mapping[str, Any]) -> dict[str, Any]:
        payload = json.loads(row["raw_payload"])
        if self.withholds:
            payload = None if _IRREGULAR & set(row["reason_codes"]) else self._declared(payload)
        reasons = [
            each | {"column": each["column"] if each["column"] in self.names else None} for each in row["reasons"]
        ]
        return {**row, "reasons": reasons, "raw_payload": payload}

    def _declared(self, payload: dict[str, str]) -> dict[str, str]:
        keys = list(payload)
        found = (find_header(spelling, keys) for spelling in self.spellings)
        shown = {*self.headers, *(keys[index] for index in found if index is not None)} - self.undeclared
        return {key: cell for key, cell in payload.items() if key in shown}


def quarantine_page(
    service: Service, stored: StoredDataset, question: Question, limit: int
) -> tuple[list[int], list[dict[str, Any]], int]:
    """The runs that it was read from, the rows, and how many there are in all."""
    runs = pinned_runs(service, stored, question.pin) if question.pin else _asked_runs(stored, question.one("release"))
    if (reason := question.one("reason")) and reason not in REASONS:
        raise bad_parameter("reason", f"must be one of {', '.join(REASONS)}.")
    if not runs:
        return [], [], 0
    table = open_table(service.engine, [Source(run.quarantine, run_constants(run)) for run in runs], _COLUMNS)
    with service.engine.turn() as turn:
        having = f"list_contains(reason_codes, {quote_text(reason)})" if reason else None
        selection = Selection.of(turn, table, Question(()), having)
        rows, total = selection.page(question.offset, limit), selection.total
    shown = {row["_run_id"] for row in rows}
    sieves = {run.id: _sieve(service, stored, run) for run in runs if run.id in shown}
    return [run.sequence for run in runs], [sieves[row["_run_id"]].sift(row) for row in rows], total


def _asked_runs(stored: StoredDataset, release: str | None) -> list[Run]:
    key = None if release in (None, "all") else find_release(stored, str(release)).key
    return [run for run in stored.quarantined if key in (None, run.release)]


def _sieve(service: Service, stored: StoredDataset, run: Run) -> _Sieve:
    """A run that failed may follow an older config than the dataset does, and then both have their say."""
    config, report = catalog.run_config(service.home, run), catalog.report(service.home, run)
    own = {column["name"] for column in run.columns}
    names = own - dropped_names(stored)
    if run.status != "published" and stored.config.columns:
        names &= {column.name for column in stored.config.columns}
    undeclared = set(report["drift"]["new_columns"])
    return _Sieve(
        names,
        {column["source"] for column in run.columns if column["name"] in names},
        [str(text) for each in config.columns if each.name in names and not each.is_derived for text in each.spellings],
        undeclared,
        bool(undeclared or names != own or any(column.personal == "drop" for column in config.columns)),
    )
