"""Asking a CKAN portal for its packages, and keeping a copy of its list in the home."""

import json
import logging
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
from canovix_assets.problems import ProblemKind
from canovix_assets.settings import Settings
from canovix_assets.sources.packages import Package, Resource
from canovix_assets.sources.web import OutOfTime, TooSlow, TransientError, Web, status_text

log = logging.getLogger(__name__)

#: CKAN sends no more, whatever is asked.
PAGE_ROWS = 1000
#: With more entries than this missing, and over half of them, the portal's index is being rebuilt.
MOST_BROKEN = 20

INCOMPLETE_LIST = ProblemKind(
    "incomplete_list", "The portal counts {count:,} packages, but lists only {listed:,}. Try again later."
)
UNKNOWN_PACKAGE = ProblemKind(
    "unknown_package",
    "The portal does not give out the package {package!r}: it is misspelt, private or withdrawn. {problem} "
    "`canovix discover` lists what there is.",
)
WITHDRAWN_PACKAGE = ProblemKind("withdrawn_package", "The package {package!r} has been withdrawn from the portal.")
PORTAL_ERROR = ProblemKind(
    "portal_error",
    "{portal} answered {action} with {status}: {message}.",
    public="The portal answered {action} with {status}.",
)
NOT_CKAN = ProblemKind(
    "not_ckan",
    "{portal} answered {action} with {status} and a page that is not CKAN's JSON. The portal may be under repair, "
    "or CANOVIX_PORTAL_URL may be wrong.",
    public="The portal answered {action} with {status} and a page that is not CKAN's JSON.",
)
NOT_PACKAGES = ProblemKind(
    "not_packages",
    "{portal} sent a list of packages that is not in CKAN's form. Is it a CKAN portal?",
    public="The portal sent a list of packages that is not in CKAN's form.",
)


@dataclass
class Search:
    """A listing under way, which can be put aside between pages."""

    #: Only packages modified from this time on. None lists them all.
    since: str | None = None
    found: dict[str, Package] = field(default_factory=dict)
    start: int = 0
    rows: int = PAGE_ROWS
    #: The longest page so far. A portal may cap `rows` without saying so.
    longest_page: int = 0
    #: How many entries were counted but not listed, on the last pass or by an earlier search.
    missing: int = 0
    restarts: int = 0
    done: bool = False

    def add(self, page: list[Package], count: int) -> None:
        """Take in a page, and choose where the next one starts.

        A package that is edited or withdrawn meanwhile shifts the rest forward, so each page overlaps the last. If
        the overlap is gone, the listing steps back.
        """
        has_slipped = self.start > 0 and not (page and page[0].id in self.found)
        self.found.update((package.id, package) for package in page)
        self.longest_page = min(max(self.longest_page, len(page)), self.rows)
        if has_slipped and len(page) > 1:
            self.start = max(self.start - len(page) + 1, 0)
        elif page and self.start + self.longest_page < count:
            overlap = 1 + len(page) // 50
            self.start += max(len(page) - overlap, 1)
        else:
            self._end_pass(count)

    def _end_pass(self, count: int) -> None:
        """CKAN counts a broken entry of its index and never lists it, so a shortfall that comes twice is accepted."""
        missing = count - len(self.found)
        if missing <= 0 or missing <= self.missing <= max(MOST_BROKEN, count // 2):
            self.missing, self.done = max(missing, 0), True
            return
        log.info("The portal counts %d packages and listed %d, so it is listed again", count, len(self.found))
        self.missing, self.start = missing, 0
        self.restarts += 1
        if self.restarts % 3 == 0:
            raise Unavailable(INCOMPLETE_LIST(count=count, listed=len(self.found)))


class Portal:
    """The two CKAN actions that Canovix calls."""

    def __init__(self, settings: Settings, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self._web = Web(settings, deadline=deadline)
        self._url = str(self._web.portal).rstrip("/")

    def package(self, name: str) -> Package:
        """One package, by its name or id."""
        return self._web.retrying(lambda: self._show(name))

    def advance(self, search: Search) -> None:
        """Add the next page to a listing."""
        search.add(*self._web.retrying(lambda: self._page(search)))

    def _show(self, name: str) -> Package:
        try:
            package = self._call("package_show", id=name)
        except Refused as refusal:
            raise Refused(UNKNOWN_PACKAGE(package=name, problem=refusal.problem)) from None
        if package.get("state") == "deleted":
            raise Refused(WITHDRAWN_PACKAGE(package=name))
        return self._parse([package])[0]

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
            raise TransientError(NOT_PACKAGES(cells={"portal": self._url}))
        return self._parse(result.get("results")), result["count"]

    def _parse(self, entries: Any) -> list[Package]:
        try:
            return [Package.from_ckan(entry) for entry in entries]
        except (AttributeError, KeyError, TypeError):
            raise TransientError(NOT_PACKAGES(cells={"portal": self._url})) from None

    def _call(self, action: str, **parameters: object) -> dict[str, Any]:
        with self._web.open(f"{self._url}/api/3/action/{action}?{urlencode(parameters)}") as response:
            answer = _json_object(b"".join(self._web.chunks(response)))
        if answer.get("success") and isinstance(answer.get("result"), dict):
            return dict(answer["result"])
        status, error = status_text(response), answer.get("error")
        if not isinstance(error, dict):
            raise TransientError(NOT_CKAN(action=action, status=status, cells={"portal": self._url}))
        cells = {"portal": self._url, "message": error.get("message", error)}
        problem = PORTAL_ERROR(action=action, status=status, cells=cells)
        # CKAN answers 409 when its search server is down.
        raise TransientError(problem) if error.get("__type") == "Search Error" else Refused(problem)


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
    """The home's copy of the package list, which lets one short search serve every dataset."""

    packages: dict[str, Package] = field(default_factory=dict)
    searched_at: float = 0
    listed_at: float = 0
    #: How many entries the last complete listing counted but did not list.
    broken: int = 0
    search: Search | None = None

    def next_search(self, complete: bool) -> Search:
        """A search for all packages, or for those that have changed since the last one."""
        # A portal that fits on one page is listed whole for the same one request.
        if complete or time.time() - self.listed_at > RELIST_SECONDS or len(self.packages) < PAGE_ROWS:
            return Search(missing=self.broken)
        newest = max(package.modified for package in self.packages.values())[:19]
        searched = datetime.fromtimestamp(self.searched_at, UTC).isoformat()[:19]
        since = datetime.fromisoformat(min(newest or searched, searched)) - OVERLAP
        return Search(since.isoformat(), missing=self.broken)

    def absorb(self, search: Search) -> None:
        """Take in a finished search."""
        self.searched_at, self.search = time.time(), None
        if search.since is None:
            self.packages, self.listed_at, self.broken = {}, self.searched_at, search.missing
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
    """Finish the search that is under way, or make a new one. The copy is saved however far it gets."""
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
