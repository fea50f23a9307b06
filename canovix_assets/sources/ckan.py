"""The two CKAN actions that Canovix calls."""

import json
import math
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.settings import Settings
from canovix_assets.sources.packages import Package
from canovix_assets.sources.web import Hiccup, TooSlow, Web, status_text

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
            raise Hiccup(f"{self._url} answered a search with no count of packages. Is it a CKAN portal?")
        return self._read(result.get("results")), result["count"]

    def _read(self, entries: Any) -> list[Package]:
        try:
            return [Package.from_ckan(entry) for entry in entries]
        except (AttributeError, KeyError, TypeError):
            raise Hiccup(f"{self._url} sent packages that are not in CKAN's form.") from None

    def _call(self, action: str, **parameters: object) -> dict[str, Any]:
        with self._web.open(f"{self._url}/api/3/action/{action}?{urlencode(parameters)}") as response:
            answer = _json_object(b"".join(self._web.chunks(response)))
        if answer.get("success") and isinstance(answer.get("result"), dict):
            return dict(answer["result"])
        if isinstance(error := answer.get("error"), dict):
            # CKAN answers 409 when its search server is down.
            kind = Hiccup if error.get("__type") == "Search Error" else Refused
            raise kind(f"{self._url} answered {action} with {status_text(response)}: {error.get('message', error)}.")
        raise Hiccup(
            f"{self._url} answered {action} with {status_text(response)} and a page that is not CKAN's JSON. "
            "The portal may be under repair, or CANOVIX_PORTAL_URL may be wrong."
        )


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body)
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
