"""Where one row came from."""

from typing import Any

from canovix_assets.api.problems import Problem, bad_parameter
from canovix_assets.api.querying.question import Question
from canovix_assets.api.service import Service
from canovix_assets.api.shown.reports import shown_url
from canovix_assets.api.shown.rows import find_release
from canovix_assets.provenance.explaining import explain
from canovix_assets.provenance.stored_rows import NoSuchRow, UnclearRow
from canovix_assets.store.entries import StoredDataset

PROVENANCE_PARAMETERS = ("row", "release", "file", "sheet")


def trace(service: Service, stored: StoredDataset, question: Question) -> dict[str, Any]:
    row = question.number("row", 0, 1, 2**63 - 1)
    release = (key := question.one("release")) and find_release(stored, key).key
    try:
        with service.engine.turn():
            found = explain(service.home, stored.id, row, release, question.one("file"), question.one("sheet"))
    except NoSuchRow as fault:
        raise Problem(404, str(fault), "row") from None
    except UnclearRow as fault:
        raise bad_parameter(fault.option, f"must pick one row. The choices: {fault.choices}.") from None
    return found | {"source": found["source"] | {"url": shown_url(service, stored, found["source"]["url"])}}
