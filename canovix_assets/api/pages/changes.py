"""What changed from one release to the next: its size and columns, and with a history, each record."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from fastapi import APIRouter, Request, Response

from canovix_assets.api.pages.frame import render_dataset
from canovix_assets.api.pages.links import Link, Pager
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.history.timeline import has_history
from canovix_assets.querying.datasets import find_release, open_history
from canovix_assets.querying.query import Query
from canovix_assets.querying.selection import Selection
from canovix_assets.store.entries import Run, StoredDataset

router = APIRouter(prefix="/datasets/{id}")


@dataclass(frozen=True)
class Step:
    before: Run
    after: Run

    @property
    def growth(self) -> int:
        return (self.after.rows_served or 0) - (self.before.rows_served or 0)

    @property
    def columns(self) -> list[str]:
        """A column counts as gone when the file no longer has its header."""
        before, after = ({each["name"] for each in run.columns if each["source"]} for run in (self.before, self.after))
        return [*(f"+ {name}" for name in sorted(after - before)), *(f"− {name}" for name in sorted(before - after))]


@router.get("/changes")
def changes(id: str, request: Request, service: CurrentService) -> Response:
    stored = service.catalogue.dataset(id)
    steps = [Step(*pair) for pair in pairwise(stored.published)][::-1]
    history = _history(service, stored, Pager(Link.of(request))) if steps and has_history(stored) else None
    return render_dataset(request, stored, "changes", steps=steps, history=history)


def _history(service: Service, stored: StoredDataset, pager: Pager) -> dict[str, Any]:
    release = find_release(stored, pager.here.get("release") or stored.published[-1].release).key
    question = Query((("_release", release), *(pair for pair in pager.here.pairs if pair[0] in ("q", "kind"))))
    with service.engine.session() as session:
        table, _ = open_history(session, stored, question, of_changes=True)
        sql = f"SELECT _release, kind, count(DISTINCT record_key) FROM {table.sql()} GROUP BY ALL"
        counts = {(key, kind): records for key, kind, records in session.engine.cached(sql, lambda: session.rows(sql))}
        selection = Selection.of(session, table, question)
        rows, total = selection.page(pager.offset, pager.size), selection.total
    return {"release": release, "counts": counts, "rows": rows, "total": total, "pager": pager}
