"""The home page, and the queue of files that need a person."""

from fastapi import APIRouter, Request, Response

from canovix_assets.api.access import Admitted
from canovix_assets.api.pages.links import Link, Pager
from canovix_assets.api.pages.rendering import render
from canovix_assets.api.service import CurrentService
from canovix_assets.onboarding.queue import read_preview
from canovix_assets.querying.catalogue import summary
from canovix_assets.querying.redaction import queue_entries

router = APIRouter()
_DATASETS_A_PAGE, _QUEUED_A_PAGE = 30, 20


@router.get("/")
def home(request: Request, service: CurrentService) -> Response:
    here, everything = Link.of(request), service.catalogue.datasets()
    found = service.catalogue.search(here.get("q") or "")
    troubled = [stored for stored in found if stored.status != "ok"]
    listed = sorted(troubled if here.get("show") == "attention" else found, key=lambda stored: stored.title.lower())
    if here.get("show") == "recent":
        listed.sort(key=lambda stored: max((run.sequence for run in stored.published), default=0), reverse=True)
    pager = Pager(here, _DATASETS_A_PAGE)
    cards = [
        summary(stored)
        | {
            "releases": len(stored.published),
            "columns": [column["name"] for run in stored.served[-1:] for column in run.columns],
            "warnings": service.catalogue.report(stored, stored.served_run())["warnings"],
        }
        for stored in listed[pager.offset : pager.offset + pager.size]
    ]
    counts = {"held": len(everything), "found": len(found), "troubled": len(troubled), "total": len(listed)}
    return render(request, "home", cards=cards, pager=pager, **counts)


@router.get("/queue")
def queue(request: Request, service: CurrentService, visitor: Admitted) -> Response:
    """The top of a refused sheet is raw data, so like the quarantine it needs a key."""
    pager = Pager(Link.of(request), _QUEUED_A_PAGE)
    entries = queue_entries(service.settings.configs, visitor.is_known, pager.here.get("q") or "")
    shown = [
        (entry, read_preview(service.home.path, entry) if visitor.is_known else [])
        for entry in entries[pager.offset : pager.offset + pager.size]
    ]
    return render(request, "queue", entries=shown, pager=pager, total=len(entries))
