"""The home's copy of the portal's package list, which lets one short search serve every dataset."""

import json
import math
import time
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from canovix_assets.digests import digest
from canovix_assets.disk import replacing
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import PAGE_ROWS, Portal, Search
from canovix_assets.sources.pacing import OutOfTime
from canovix_assets.sources.packages import Package, Resource
from canovix_assets.sources.web import TooSlow

#: Only a complete listing shows what was withdrawn.
RELIST_SECONDS = 24 * 3600
#: The portal's search index trails its edits.
OVERLAP = timedelta(hours=1)
#: Where a request means a wait, datasets that are loaded one after another share a search for this long.
SHARED_SECONDS = 300


@dataclass
class _Mirror:
    packages: dict[str, Package] = field(default_factory=dict)
    searched_at: float = 0
    listed_at: float = 0
    search: Search | None = None

    def next_search(self, complete: bool) -> Search:
        # A portal that fits on one page is listed whole for the same one request.
        if complete or time.time() - self.listed_at > RELIST_SECONDS or len(self.packages) < PAGE_ROWS:
            return Search()
        newest = max(package.modified for package in self.packages.values())[:19]
        searched = datetime.fromtimestamp(self.searched_at, UTC).isoformat()[:19]
        return Search(since=(datetime.fromisoformat(min(newest or searched, searched)) - OVERLAP).isoformat())

    def absorb(self, search: Search) -> None:
        self.searched_at, self.search = time.time(), None
        if search.since is None:
            self.packages, self.listed_at = {}, self.searched_at
        self.packages |= search.found


def portal_packages(
    settings: Settings, *, fresh: bool = False, complete: bool = False, deadline: float = math.inf
) -> list[Package]:
    """Every package on the portal. Past the deadline it raises OutOfTime, and the next call carries on from there."""
    file = settings.home / "portal" / f"{digest(settings.portal_url)}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    patience = -1 if deadline == math.inf else max(deadline - time.monotonic() - 10, 0)
    try:
        with FileLock(file.with_suffix(".lock"), timeout=patience):
            mirror = _read(file)
            is_shared = settings.portal_delay > 1 and 0 <= time.time() - mirror.searched_at < SHARED_SECONDS
            if fresh or complete or not is_shared:
                _refresh(mirror, Portal(settings, deadline), complete, file)
    except Timeout:
        raise OutOfTime("Another process is listing the portal.") from None
    return list(mirror.packages.values())


def _refresh(mirror: _Mirror, portal: Portal, complete: bool, file: Path) -> None:
    if mirror.search is None or (complete and mirror.search.since):
        mirror.search = mirror.next_search(complete)
    search, start = mirror.search, mirror.search.start
    try:
        while not search.done:
            portal.advance(search)
        mirror.absorb(search)
    except TooSlow:
        if search.start == start or portal.deadline == math.inf:
            raise
        raise OutOfTime("The listing of the portal is unfinished.") from None
    finally:
        with replacing(file) as pending:
            pending.write_text(json.dumps(mirror, default=_fields))


def _fields(value: Any) -> dict[str, Any]:
    return {one.name: getattr(value, one.name) for one in fields(value)}


def _read(file: Path) -> _Mirror:
    try:
        kept = json.loads(file.read_bytes())
        search = kept["search"] and Search(**{**kept["search"], "found": _packages(kept["search"]["found"])})
        return _Mirror(**{**kept, "packages": _packages(kept["packages"]), "search": search})
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        # It is only a copy, so whatever is wrong with it, listing the portal again puts it right.
        return _Mirror()


def _packages(kept: dict[str, Any]) -> dict[str, Package]:
    return {
        key: Package(**{**package, "resources": tuple(map(Resource._make, package["resources"]))})
        for key, package in kept.items()
    }
