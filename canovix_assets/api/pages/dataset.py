"""A dataset's pages: its rows, one cell's source, its description, its quality, and what changed between releases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from canovix_assets.api import signing
from canovix_assets.api.access import Admitted, queued, require_key
from canovix_assets.api.pages.links import Link, Pager
from canovix_assets.api.pages.rendering import language_of, plain, wording_of
from canovix_assets.api.pages.sign_in import Form
from canovix_assets.api.pages.views import NEW_FILTER, View, citing, render_dataset, view_query
from canovix_assets.api.responses import HttpError
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.v1.rows import ExportFormat, export_response
from canovix_assets.findings.stored import read_findings
from canovix_assets.history.timeline import has_history
from canovix_assets.problems import Problem
from canovix_assets.querying.caveats import caveats, sources
from canovix_assets.querying.datasets import find_release, open_history, open_rows, pinned_runs, rows_of_runs
from canovix_assets.querying.engine import Session
from canovix_assets.querying.errors import BadParameter, Expired
from canovix_assets.querying.query import CITED, Query
from canovix_assets.querying.redaction import quarantine_page, redacted_name
from canovix_assets.querying.selection import RowSelection
from canovix_assets.report_problems import gate_problems, warning_problems
from canovix_assets.store import catalog, citations
from canovix_assets.store.entries import Release, Run, StoredDataset
from canovix_assets.store.views import merged_columns

router = APIRouter(prefix="/datasets/{id}")
_QUARANTINE_PREVIEW_ROWS = 5
#: Warnings that compare the sound rows with the file or with the release before.
_WARNINGS_OF_MISSING_ROWS = ("total_differs", "vanished_values")


@router.get("")
def rows(id: str, request: Request, service: CurrentService) -> Response:
    stored, here = service.catalogue.dataset(id), Link.of(request)
    if not stored.served:
        return RedirectResponse(f"{here.path}/quality", 303)
    query, pager = view_query(here, "sort", "select"), Pager(here)
    served = open_rows(service.engine, stored, query)
    with service.engine.session() as session:
        view = View(request, session, served, query)
        has_form_fields = any(name in request.query_params for name in NEW_FILTER)
        tidy = view.with_new_filter() if has_form_fields else view.with_canonical_filters()
        if has_form_fields or (tidy != here and not here.get(CITED)):
            return RedirectResponse(str(tidy), 303)
        try:
            columns = served.select(session, query).names if query.names("select") else view.own_columns
            # Whichever columns are shown, a cell's link needs the row's lineage.
            selection = served.select(session, query.without("select"))
            page = selection.page(pager.offset, pager.size)
            values = {"columns": columns, "page": page, "total": selection.total, "facets": view.facets()}
        except BadParameter as fault:
            return render_dataset(request, stored, "rows", 400, view=view, fault=fault.problem)
        citation = citing(request, served, Link(here.path, query.pairs))
        return render_dataset(request, stored, "rows", view=view, fault=None, pager=pager, citation=citation, **values)


@router.get("/download.{format}", dependencies=[queued("export")])
def download(id: str, format: ExportFormat, request: Request, service: CurrentService) -> Response:
    """The rows of a view, for a person who will open them in a spreadsheet."""
    query = view_query(Link.of(request), "sort", "select")
    return export_response(request, service, id, query, format, for_excel=True)


@router.post("/cite")
def cite(id: str, request: Request, service: CurrentService, form: Form) -> Response:
    """Keep the runs that a page showed, and open that page as a citation."""
    stored = service.catalogue.dataset(id)
    asked = signing.unsign(service.home, f"cite {id}", form.get("view", ""))
    if asked is None:
        raise HttpError(400, "This form must be sent from the catalogue's own page.")
    (sequences, key), page, pairs = asked
    try:
        runs = pinned_runs(service.home, stored, sequences)
    except Expired:
        raise HttpError(410, "These figures have been replaced. Reload the page, and cite the new ones.") from None
    citation = citations.cite(service.home, runs, key)
    link = Link(f"{request.scope['root_path']}/datasets/{id}{page}", tuple(map(tuple, pairs)))
    return RedirectResponse(f"{link.adding(CITED, citation.id)}#cite", 303)


@router.get("/trace", dependencies=[queued("trace")])
def trace(id: str, request: Request, service: CurrentService) -> Response:
    stored, here = service.catalogue.dataset(id), Link.of(request)
    traced = service.catalogue.trace(stored, Query(here.pairs), language_of(request))
    runs = catalog.runs_by_id(service.home, [traced["source"]["run_id"]])
    row = replace(rows_of_runs(service.engine, stored, runs), is_cited=here.get(CITED) is not None)
    values = {
        "citation": citing(request, row, here, "/trace"),
        "is_replaced": runs[0].id not in {run.id for run in stored.published},
        "labels": wording_of(request).labels(runs[0].columns, stored),
        "focus": _chosen_field(traced["fields"], here),
    }
    return render_dataset(request, stored, "trace", **traced, **values)


def _chosen_field(fields: Sequence[dict[str, Any]], here: Link) -> dict[str, Any] | None:
    """The cell that was chosen. In long form a source row has several values, told apart by the link's `at.` fields."""
    for field in fields:
        groups = field.get("groups", {})
        is_chosen_value = all((here.get(f"at.{name}") or "") == plain(value) for name, value in groups.items())
        if field["name"] == here.get("column") and is_chosen_value:
            return field
    return None


@router.get("/about")
def about(id: str, request: Request, service: CurrentService) -> Response:
    stored = service.catalogue.dataset(id)
    inputs = sources(service.catalogue, stored, stored.served)[1:]
    values = {"inputs": inputs, "input_caveats": caveats(service.catalogue, inputs)}
    return render_dataset(request, stored, "about", dataset=service.catalogue.describe(stored), **values)


@router.get("/quality")
def quality(id: str, request: Request, service: CurrentService, visitor: Admitted) -> Response:
    stored = service.catalogue.dataset(id)
    release = _release_to_report(stored, Link.of(request).get("release"))
    key = release.key if release else None
    run = (release.served or release.latest) if release else None
    report = service.catalogue.report(stored, run)
    refusal = None
    if release and release.latest and release.latest.status != "published":
        refusal = _explain_failure(service, stored, release.latest)
    # A load that was not published has no served rows for a total or a category to be missing from.
    lacks_rejected_rows = bool(run and run.status != "published" and run.rows_rejected)
    problems = warning_problems(report)
    if lacks_rejected_rows:
        problems = [problem for problem in problems if not _follows_from_rejected_rows(problem)]
    quarantined = quarantine_page(service.engine, stored, Query((("release", key or ""),)), _QUARANTINE_PREVIEW_ROWS)
    return render_dataset(
        request,
        stored,
        "quality",
        release=release,
        report=report,
        labels=wording_of(request).labels(run.columns if run else (), stored),
        problems=problems,
        skipped=list(_skipped(report)),
        accepted_problems=gate_problems(report),
        lacks_rejected_rows=lacks_rejected_rows,
        refusal=refusal,
        analysis=read_findings(service.home, id, key).public(),
        withheld=quarantined.rows if visitor.is_known else [],
        total=quarantined.total,
    )


def _skipped(report: dict[str, Any]) -> Iterator[tuple[str, str, Problem]]:
    """Each sheet or member that was left out: its file, its own name, and why."""
    for file in report["files"]:
        for entry in file["skipped"]:
            yield file["name"], entry["name"], Problem.from_json(entry["problem"])


def _follows_from_rejected_rows(problem: Problem) -> bool:
    return any(part.code in _WARNINGS_OF_MISSING_ROWS for part in problem.walk())


def _release_to_report(stored: StoredDataset, key: str | None) -> Release | None:
    """By default the newest that is served, or failing that the newest."""
    if key and key != "all":
        return find_release(stored, key)
    candidates = [release for release in stored.releases if release.served] or stored.releases
    return candidates[-1] if candidates else None


def _explain_failure(service: Service, stored: StoredDataset, run: Run) -> dict[str, Any]:
    """Why a load was not published, and the files at fault: those with rejected rows, or else all of them."""
    report = service.catalogue.report(stored, run)
    files = [(file["name"], file["rows_rejected"]) for file in report["files"] if file["rows_rejected"]]
    if not files:
        files = [(redacted_name(file.name), 0) for file in catalog.source_files(service.home, run.file_ids)]
    return {"problems": gate_problems(report), "files": sorted(files, key=lambda file: -file[1])}


@router.get("/quarantine", dependencies=[Depends(require_key)])
def quarantine(id: str, request: Request, service: CurrentService) -> Response:
    stored, pager = service.catalogue.dataset(id), Pager(Link.of(request))
    page = quarantine_page(service.engine, stored, Query(pager.here.pairs, offset=pager.offset), pager.size)
    return render_dataset(request, stored, "quarantine", withheld=page.rows, total=page.total, pager=pager)


@dataclass(frozen=True)
class ReleaseStep:
    """One release beside the one before it."""

    before: Run
    after: Run

    @property
    def growth(self) -> int:
        return (self.after.rows_served or 0) - (self.before.rows_served or 0)

    @property
    def column_changes(self) -> list[str]:
        """`+ header` for each new column, and `− header` for each that the file no longer has."""
        before, after = _headers(self.before), _headers(self.after)
        gained = [f"+ {header}" for name, header in after.items() if name not in before]
        return gained + [f"− {header}" for name, header in before.items() if name not in after]


def _headers(run: Run) -> dict[str, str]:
    return {column["name"]: column["source"] for column in run.columns if column["source"]}


@router.get("/changes")
def changes(id: str, request: Request, service: CurrentService) -> Response:
    stored = service.catalogue.dataset(id)
    steps = [ReleaseStep(*pair) for pair in pairwise(stored.published)][::-1]
    history = None
    if steps and has_history(stored):
        with service.engine.session() as session:
            history = _history(session, stored, Pager(Link.of(request)))
    labels = wording_of(request).labels(merged_columns(stored.published), stored)
    return render_dataset(request, stored, "changes", steps=steps, history=history, labels=labels)


def _history(session: Session, stored: StoredDataset, pager: Pager) -> dict[str, Any]:
    """A page of one release's changes, or of the records that the newest lacks, and counts to choose them by."""
    here, newest = pager.here, stored.published[-1].release
    release = find_release(stored, here.get("release") or newest).key
    filters = [pair for pair in here.pairs if pair[0] in ("q", "kind", "field")]
    query = Query((("_release", release), *filters))
    table, version = open_history(session, stored, query, of_changes=True)
    records, _ = open_history(session, stored, Query(pin=version), of_changes=False)
    # Such a record is not removed until several releases in a row lack it.
    missing = RowSelection.of(session, records, Query((("_last_seen__ne", newest),)))
    if here.get("kind") == "missing":
        search = [pair for pair in filters if pair[0] == "q"]
        selection = RowSelection.of(session, records, Query((("_last_seen__ne", newest), *search)))
    else:
        selection = RowSelection.of(session, table, query)
    by_kind = _counted(session, f"SELECT _release, kind, count(DISTINCT record_key) FROM {table.sql()} GROUP BY ALL")
    by_field = _counted(session, f"SELECT _release, field, count(*) FROM {table.sql()} GROUP BY ALL ORDER BY 3 DESC, 2")
    return {
        "release": release,
        "counts": {(key, kind): count for key, kind, count in by_kind},
        "fields": [(field, count) for key, field, count in by_field if key == release and field],
        "missing": missing.total,
        "columns": [column["name"] for column in records.data_columns],
        "rows": selection.page(pager.offset, pager.size),
        "total": selection.total,
        "pager": pager,
    }


def _counted(session: Session, sql: str) -> Sequence[tuple[Any, ...]]:
    return session.engine.cached(sql, lambda: session.rows(sql))
