"""A dataset's quality as pictures, and its quarantine."""

from dataclasses import replace

from fastapi import APIRouter, Depends, Request, Response

from canovix_assets.api.access import Admitted, require_key
from canovix_assets.api.pages.frame import render_dataset
from canovix_assets.api.pages.links import Link, Pager
from canovix_assets.api.service import CurrentService
from canovix_assets.findings.stored import read_findings
from canovix_assets.querying.datasets import find_release
from canovix_assets.querying.query import Query
from canovix_assets.querying.redaction import quarantine_page
from canovix_assets.store.entries import Release, StoredDataset

router = APIRouter(prefix="/datasets/{id}")
_GLIMPSE_ROWS = 5


@router.get("/quality")
def quality(id: str, request: Request, service: CurrentService, visitor: Admitted) -> Response:
    stored = service.catalogue.dataset(id)
    release = _release(stored, Link.of(request).get("release"))
    key, latest, run = (release.key, release.latest, release.served or release.latest) if release else (None,) * 3
    page = quarantine_page(service.engine, stored, Query((("release", key or ""),)), _GLIMPSE_ROWS)
    return render_dataset(
        request,
        stored,
        "quality",
        release=release,
        report=service.catalogue.report(stored, run),
        refusal=service.catalogue.report(stored, latest) if latest and latest.status != "published" else None,
        analysis=read_findings(service.home, id, key).public(),
        withheld=page.rows if visitor.is_known else [],
        total=page.total,
    )


@router.get("/quarantine", dependencies=[Depends(require_key)])
def quarantine(id: str, request: Request, service: CurrentService) -> Response:
    stored, pager = service.catalogue.dataset(id), Pager(Link.of(request))
    question = replace(Query(pager.here.pairs), offset=pager.offset)
    page = quarantine_page(service.engine, stored, question, pager.size)
    return render_dataset(request, stored, "quarantine", withheld=page.rows, total=page.total, pager=pager)


def _release(stored: StoredDataset, key: str | None) -> Release | None:
    """By default the newest that is served, or failing that the newest."""
    if key and key != "all":
        return find_release(stored, key)
    return next(reversed([release for release in stored.releases if release.served] or stored.releases), None)
