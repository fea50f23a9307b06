"""What every page of a dataset has: its heading, its notices and its tabs."""

from typing import Any

from fastapi import Request, Response

from canovix_assets.api.pages.links import CITED, Link
from canovix_assets.api.pages.rendering import render
from canovix_assets.api.service import Service
from canovix_assets.querying.catalogue import summary
from canovix_assets.store.entries import Run, StoredDataset


def edition(run: Run) -> str:
    """Changes when a release is corrected or read under other rules, so a citation can tell."""
    return run.identity[:10]


def render_dataset(
    request: Request, stored: StoredDataset, template: str, status: int = 200, /, **values: Any
) -> Response:
    service: Service = request.app.state.service
    here = Link.of(request)
    release = stored.find_release(here.get("release") or "")
    run = release.served if release else stored.served_run()
    frame = {
        "stored": stored,
        "dataset": summary(stored),
        "base": f"{request.scope['root_path']}/datasets/{stored.id}",
        "api": f"{request.scope['root_path']}/v1/datasets/{stored.id}",
        "run": run,
        "warnings": service.catalogue.report(stored, stored.served_run())["warnings"],
        "failed": [each for each in stored.latest if each.status != "published"],
        "is_revised": bool(run and here.get(CITED) not in (None, edition(run))),
    }
    return render(request, template, status, **frame | values)
