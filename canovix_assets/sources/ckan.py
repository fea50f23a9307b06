"""Asking a CKAN portal for its packages, and keeping a copy of its list in the home."""

import json
import math
import time
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from filelock import FileLock, Timeout

from canovix_assets.digests import digest
from canovix_assets.disk import replacing
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.settings import Settings
from canovix_assets.sources.packages import Package, Resource
from canovix_assets.sources.web import OutOfTime, TooSlow, TransientError, Web, status_text

#: CKAN sends no more, whatever is asked.
PAGE_ROWS = 1000


@dataclass
class Search:
    """A listing under way, which can be put aside between pages."""

    #: Only packages modified from this time on. None lists them all.
    since: str | None = None
    found: dict[str, Package] = field(default_factory=dict)
    start: int = 0
    rows: int = PAGE_ROWS
    restarts: int = 0
    done: bool = False

    def add(self, page: list[Package], count: int) -> None:
        """Packages that are edited or withdrawn meanwhile shift the rest forward, so each page overlaps the last."""
        has_slipped = self.start > 0 and not (page and page[0].id in self.found)
        self.found.update((package.id, package) for package in page)
        if has_slipped and len(page) > 1:
            self.start = max(self.start - len(page) + 1, 0)
        elif page and self.start + len(page) < count:
            self.start += max(len(page) - 1 - len(page) // 50, 1)
        elif len(self.found) >= count:
            self.done = True
        else:
            self._restart(count)

    def _restart(self, count: int) -> None:
        self.start, self.restarts = 0, self.restarts + 1
        if self.restarts % 3 == 0:
            raise Unavailable(f"The portal counts {count} packages, but lists only {len(self.found)}. Try again later.")


class Portal:
    def __init__(self, settings: Settings, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self._web = Web(settings, deadline=deadline)
        self._url = str(self._web.portal).rstrip("/")

    def package(self, name: str) -> Package:
        return self._web.retrying(lambda: self._show(name))

    def advance(self, search: Search) -> None:
        search.add(*self._web.retrying(lambda: self._page(search)))

    def _show(self, name: str) -> Package:
        try:
            package = self._call("package_show", id=name)
        except Refused as refusal:
            raise Refused(
                f"The portal does not give out the package {name!r}: it is misspelt, private or withdrawn. "
                f"{refusal} `canovix discover` lists what there is."
            ) from None
        if package.get("state") == "deleted":
            raise Refused(f"The package {name!r} has been withdrawn from the portal.")
        return self._read([package])[0]

    def _page(self, search: Search) -> tuple[list[Package], int]:
        # CKAN joins this to clauses of its own that begin with `+`, beside which Solr may take one without as optional.
        since = {"fq": f"+metadata_modified:[{search.since}Z TO *]"} if search.since else {}
        try:
            result = self._call(
                "package_search", sort="metadata_modified asc, id asc", start=search.start, rows=search.rows, **since
            )
        except TooSlow:
            search.rows = max(search.rows // 2, 50)
            raise
        if not isinstance(result.get("count"), int):
            raise TransientError(f"{self._url} answered a search with no count of packages. Is it a CKAN portal?")
        return self._read(result.get("results")), result["count"]

    def _read(self, entries: Any) -> list[Package]:
        try:
            return [Package.from_ckan(entry) for entry in entries]
        except (AttributeError, KeyError, TypeError):
            raise TransientError(f"{self._url} sent packages that are not in CKAN's form.") from None

    def _call(self, action: str, **parameters: object) -> dict[str, Any]:
        with self._web.open(f"{self._url}/api/3/action/{action}?{urlencode(parameters)}") as response:
            answer = _json_object(b"".join(self._web.chunks(response)))
        if answer.get("success") and isinstance(answer.get("result"), dict):
            return dict(answer["result"])
        if isinstance(error := answer.get("error"), dict):
            # CKAN answers 409 when its search server is down.
            kind = TransientError if error.get("__type") == "Search Error" else Refused
            raise kind(f"{self._url} answered {action} with {status_text(response)}: {error.get('message', error)}.")
        raise TransientError(
            f"{self._url} answered {action} with {status_text(response)} and a page that is not CKAN's JSON. "
            "The portal may be under repair, or CANOVIX_PORTAL_URL may be wrong."
        )


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body)
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}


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
