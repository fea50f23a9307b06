"""Clean a file: send one, see how its sheet is read, and download a table of it or keep that as a dataset."""

import re
from codecs import BOM_UTF8
from itertools import chain
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from canovix_assets.api.access import Admitted, queued, require_key, require_own_page
from canovix_assets.api.pages.links import Link
from canovix_assets.api.pages.rendering import render, wording_of
from canovix_assets.api.pages.sign_in import Form
from canovix_assets.api.responses import Download, HttpError
from canovix_assets.api.service import CurrentService, Service
from canovix_assets.api.uploads import HELD_MINUTES, MOST_MEGABYTES, Upload, keep_as_dataset
from canovix_assets.api.v1.rows import ExportFormat
from canovix_assets.digests import checksum_of, digest
from canovix_assets.errors import CanovixError
from canovix_assets.exports.writers import MEDIA_TYPES, stream
from canovix_assets.onboarding.candidates import named
from canovix_assets.onboarding.queue import Queued, dequeue, read_queue
from canovix_assets.onboarding.trial import CleanTable, Trial
from canovix_assets.querying.query import Query
from canovix_assets.report_problems import warning_problems
from canovix_assets.sources.fetching import fetch_by_name
from canovix_assets.sources.listing import is_url
from canovix_assets.store import catalog, schema

router = APIRouter(prefix="/clean", dependencies=[Depends(require_key)])
_LONGEST_TITLE = 300


def _held_upload(id: str, service: CurrentService, visitor: Admitted) -> Upload:
    return service.uploads.find(visitor.account, id)


HeldUpload = Annotated[Upload, Depends(_held_upload)]


@router.get("")
def start(request: Request, service: CurrentService) -> Response:
    workers = service.uploads.workers
    limits = {"size": MOST_MEGABYTES, "seconds": workers.seconds, "memory": workers.megabytes, "minutes": HELD_MINUTES}
    return render(request, "clean_start", limits=limits)


@router.post("", dependencies=[Depends(require_own_page)])
async def receive(request: Request, service: CurrentService, visitor: Admitted) -> Response:
    # The server reads no more of a body than its length says, so the limit holds before anything is written.
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MOST_MEGABYTES * 10**6:
        raise _too_large()
    async with request.form(max_files=1, max_fields=1) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or not file.filename:
            raise HttpError(400, "Choose a file first.")
        upload = await run_in_threadpool(service.uploads.add, visitor.account, file.filename, file.file)
    return _go_to(request, upload)


def _too_large() -> HttpError:
    return HttpError(
        413, "A file may have up to {most} MB here. `canovix clean` takes larger ones.", most=MOST_MEGABYTES
    )


def _go_to(request: Request, upload: Upload) -> Response:
    return RedirectResponse(f"{request.scope['root_path']}/clean/{upload.id}", 303)


@router.post("/queued")
def open_queued(request: Request, service: CurrentService, visitor: Admitted, form: Form) -> Response:
    """Open a file that waits in the queue. The form only chooses among the queue's lines, and names no path itself."""
    entry = next(
        (each for each in read_queue(service.settings.configs) if digest(*each.place) == form.get("entry")), None
    )
    if entry is None:
        raise HttpError(404, "That file is no longer in the queue.")
    with service.home.scratch() as folder:
        try:
            path = _queued_file(service, entry, folder)
            size = path.stat().st_size
        except (CanovixError, OSError):
            raise HttpError(409, "The file cannot be fetched now. Its command in the queue says why.") from None
        if size > MOST_MEGABYTES * 10**6:
            raise _too_large()
        if _has_withheld_columns(service, path):
            raise HttpError(403, "A dataset's config already says which of this file's columns may be shown.")
        with path.open("rb") as content:
            upload = service.uploads.add(visitor.account, path.name, content)
    upload.queued_as = entry.place
    return _go_to(request, upload)


def _queued_file(service: Service, entry: Queued, folder: Path) -> Path:
    if Path(entry.package).is_absolute():
        return Path(entry.package, entry.resource)
    resource = None if is_url(entry.package) else f"^{re.escape(entry.resource)}$"
    return fetch_by_name(named(entry.package, service.settings, resource)[0].file, folder, service.settings)


def _has_withheld_columns(service: Service, path: Path) -> bool:
    """Whether the file is archived under a dataset that declares its columns, and so serves no others."""
    with service.home.read() as ledger:
        files = catalog.read_source_files(ledger, schema.source_files.c.checksum == checksum_of(path))
    owners = catalog.datasets(service.home, {file.dataset_id for file in files})
    return any(stored.settings.get("columns") for stored in owners)


def _choice(query: Query) -> tuple[int | None, bool]:
    """The table and the form that a request asks for."""
    table = query.number("table", 0, 0, 10**6) if query.one("table") else None
    return table, query.one("long") is not None


@router.get("/{id}", dependencies=[queued("clean")])
def sheet(request: Request, service: CurrentService, upload: HeldUpload) -> Response:
    here = Link.of(request)
    choice, is_long = _choice(Query(here.pairs))
    trial = service.uploads.trial(upload, choice, is_long)
    values = {"chosen": here.having(table=trial.choice), "is_long": is_long, "labels": {}, "warnings": []}
    if trial.table:
        values["labels"] = wording_of(request).labels(map(vars, trial.table.columns))
        values["warnings"] = warning_problems(trial.table.report)
    return render(request, "clean", upload=upload, trial=trial, title=_proposed_title(upload, trial), **values)


def _proposed_title(upload: Upload, trial: Trial) -> str:
    caption = next((table.caption for table in trial.tables if table.number == trial.choice), None)
    title = trial.table.report.get("title") if trial.table else None
    return str(caption or title or upload.path.stem)[:_LONGEST_TITLE]


def _cleaned(upload: Upload, query: Query) -> tuple[Trial, CleanTable]:
    """The table that a page has already shown."""
    trial = upload.trials.get(_choice(query))
    if trial is None or trial.table is None:
        raise HttpError(409, "That table has not been cleaned. Open it first.")
    return trial, trial.table


@router.get("/{id}/table.{format}", dependencies=[queued("export")])
def download(format: ExportFormat, request: Request, service: CurrentService, upload: HeldUpload) -> Response:
    _, table = _cleaned(upload, Query(Link.of(request).pairs))
    names = [column.name for column in table.columns]
    files = [pq.ParquetFile(part) for part in table.parts]
    batches = (batch.select(names) for file in files for batch in file.iter_batches(columns=names))
    rows = pa.RecordBatchReader.from_batches(pa.schema(map(files[0].schema_arrow.field, names)), batches)
    chunks = chain([BOM_UTF8] if format == "csv" else [], stream(rows, format))
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(upload.path.stem)}-clean.{format}"}
    return Download(chunks, headers, MEDIA_TYPES[format], 2 * service.engine.seconds)


@router.post("/{id}/keep")
def keep(request: Request, service: CurrentService, upload: HeldUpload, form: Form) -> Response:
    trial, _ = _cleaned(upload, Query(tuple(form.items())))
    about = {"title": _proposed_title(upload, trial)}
    for key in ("title", "publisher", "licence"):
        if text := " ".join(form.get(key, "").replace("\0", " ").split()):
            about[key] = text[:_LONGEST_TITLE]
    try:
        dataset_id = keep_as_dataset(service.home, service.settings, upload, trial, about)
    except OSError as fault:
        raise HttpError(409, "The configs folder cannot be written: {reason}.", reason=fault.strerror) from None
    if upload.queued_as and service.catalogue.dataset(dataset_id).served:
        dequeue(service.settings, upload.queued_as)
    return RedirectResponse(f"{request.scope['root_path']}/datasets/{dataset_id}", 303)


@router.post("/{id}/discard", dependencies=[Depends(require_own_page)])
def discard(request: Request, service: CurrentService, upload: HeldUpload) -> Response:
    service.uploads.remove(upload.id)
    return RedirectResponse(f"{request.scope['root_path']}/clean", 303)
