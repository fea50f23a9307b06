"""Which releases need a run: what the sources offer, compared with what the ledger has loaded or been asked for."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection

from canovix_assets.alerts.outbox import fetch_subject, record_fetch, standing_causes
from canovix_assets.config.dataset import Dataset
from canovix_assets.digests import digest
from canovix_assets.errors import CanovixError
from canovix_assets.ingestion.editions import is_archived, seen_key
from canovix_assets.ingestion.rules import Rules
from canovix_assets.problems import Problem
from canovix_assets.sources.offer import Offer, OfferedRelease, day_number
from canovix_assets.sources.releases import releases_to_load
from canovix_assets.store import catalog, entries, state
from canovix_assets.store.home import Home

log = logging.getLogger(__name__)

#: After this many attempts on polls in a row, the wait doubles from two hours up to a day.
QUICK_ATTEMPTS = 3
HOUR = 3600
#: Hourly polls do not come exactly an hour apart.
SLACK_SECONDS = 300

#: Pairs of a dataset's id and a release that have a run queued or under way.
Busy = Collection[tuple[str, str]]


class Due(NamedTuple):
    """A release that needs a run."""

    dataset_id: str
    release: str
    #: The same until the request is answered or given up on, so that a scheduler can drop repeats.
    run_key: str


@dataclass
class Poll:
    """What one look at the sources found."""

    due: list[Due] = field(default_factory=list)
    #: False when it stopped to keep within its time, and should be called again soon.
    finished: bool = True
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """The ledger's record that a run was asked for. It is stored as a list, so the order of the fields matters."""

    #: A digest of the offered files and of the rules that they are to be loaded by.
    wanted: str
    attempts: int = 0
    asked_at: float = 0
    done: bool = False
    day: int = 0

    def may_repeat(self, has_failed: bool) -> bool:
        """Whether to ask again. With no failure on record the run is late or lost, and only time can tell which."""
        if has_failed and self.attempts < QUICK_ATTEMPTS:
            return True
        doublings = max(self.attempts - QUICK_ATTEMPTS + 1, 0)
        hours = min(2**doublings, 24)
        return time.time() - self.asked_at >= hours * HOUR - SLACK_SECONDS


@dataclass
class Backlog:
    """One dataset's requests, and the facts that decide which of its releases need another."""

    dataset_id: str
    #: The fingerprint of the dataset's rules as they stand.
    rules: str
    stored: entries.StoredDataset | None
    requests: dict[str, Request]
    #: Releases whose files, as offered, are in the archive.
    archived: Collection[str]
    #: Releases whose last download failed.
    failed: Collection[str]
    #: Releases that have a run under way.
    busy: Collection[str]
    #: Releases whose files a person gave.
    by_hand: Collection[str]

    def due(self, offered: Sequence[OfferedRelease]) -> list[Due]:
        """Request the releases that need a run, newest first, so that a dataset is current before it is complete."""
        # One run moves every published release to new rules, so only the newest of them is requested.
        outdated = [release.key for release in offered if self._only_rules_differ(release)]
        carried_along = outdated[:-1]
        found = []
        for release in reversed(offered):
            if release.key not in carried_along and (due := self._request(release)):
                found.append(due)
        return found

    def is_settled(self, offered: Sequence[OfferedRelease]) -> bool:
        return all(self._current_request(release).done for release in offered)

    def _current_request(self, release: OfferedRelease) -> Request:
        """The request on record, or a new one if that no longer speaks for the release."""
        new = Request(digest(release.token, self.rules), day=day_number())
        old = self.requests.get(release.key, new)
        # A file that gives no sign of change is fetched once a day, and its checksum decides.
        has_lapsed = release.may_change_unseen and old.day != new.day and release.key not in self.by_hand
        if has_lapsed or old.wanted != new.wanted:
            return new
        if old.done and self._failed_under_other_rules(release.key):
            return new
        return old

    def _stored(self, key: str) -> entries.Release | None:
        return self.stored.find_release(key) if self.stored else None

    def _failed_under_other_rules(self, key: str) -> bool:
        """True after a bad edit of the config has been undone."""
        stored = self._stored(key)
        if stored is None or stored.latest is None:
            return False
        return stored.latest.status != "published" and stored.latest.rules != self.rules

    def _only_rules_differ(self, release: OfferedRelease) -> bool:
        stored = self._stored(release.key)
        if stored is None or stored.served is None or release.key not in self.archived:
            return False
        return stored.served.file_ids == stored.file_ids and stored.served.rules != self.rules

    def _request(self, release: OfferedRelease) -> Due | None:
        key = release.key
        if key in self.busy:
            return None
        request = self._current_request(release)
        if request.done or self._is_answered(request, self._stored(key)):
            self.requests[key] = replace(request, done=True)
            return None
        if not request.attempts or request.may_repeat(key in self.failed):
            request = replace(request, attempts=request.attempts + 1, asked_at=time.time())
            log.info("%s %s is due, at attempt %d", self.dataset_id, key, request.attempts)
        elif key in self.failed:
            return None
        self.requests[key] = request
        return Due(self.dataset_id, key, f"{self.dataset_id}/{key}/{digest(request.wanted, request.asked_at)}")

    def _is_answered(self, request: Request, stored: entries.Release | None) -> bool:
        """Whether the release has been loaded as requested.

        A failed gate is an answer too, since the same files would fail again. So is a file that a person loaded since.
        """
        if not stored or not stored.latest or stored.key in self.failed:
            return False
        latest = stored.latest
        if latest.file_ids != stored.file_ids:
            return False
        if stored.key in self.archived and latest.rules == self.rules:
            return True
        return request.attempts > 0 and latest.finished_at.timestamp() > request.asked_at


class Watch:
    """One look at the sources. It gathers what is due in `result`, and keeps its requests in the ledger."""

    def __init__(self, home: Home, busy: Busy) -> None:
        self.home = home
        self.result = Poll()
        # Read before the source is asked, so that nothing loaded meanwhile is mistaken for withdrawn.
        self.stored = {stored.id: stored for stored in catalog.datasets(home)}
        self._removed = catalog.removed(home)
        self._busy: dict[str, set[str]] = {}
        for dataset_id, release in busy:
            self._busy.setdefault(dataset_id, set()).add(release)

    def is_removed(self, dataset: Dataset) -> bool:
        return dataset.id in self._removed

    def look(self, dataset: Dataset, version: object, list_offer: Callable[[], Offer]) -> Offer | None:
        """Add the dataset's due releases to the result, and return its offer if that had to be listed.

        `version` changes whenever the offer may have. While it does not, a settled dataset is skipped.
        """
        stored = self.stored.get(dataset.id)
        failed_loads = [run.id for run in stored.latest if run.status != "published"] if stored else []
        try:
            rules = Rules.of(self.home, dataset).fingerprint
            signature = digest(
                version, dataset.source, dataset.releases, dataset.backfill, rules, failed_loads, day_number()
            )
            with self.home.read() as connection:
                kept = state.get(connection, "watch", dataset.id) or {}
            if kept.get("settled") == signature:
                return None
            offer = list_offer()
        except CanovixError as fault:
            self.cannot_list(dataset, fault.problem)
            return None
        loaded = {release.key for release in stored.releases} if stored else set()
        self._compare(
            dataset.id, Offer(tuple(releases_to_load(dataset, offer.releases, loaded))), rules, signature, kept
        )
        return offer

    def _compare(self, dataset_id: str, offer: Offer, rules: str, signature: str, kept: dict[str, Any]) -> None:
        with self.home.write() as connection:
            record_fetch(connection, dataset_id, None, None)
            standing = standing_causes(connection, dataset_id)
            backlog = Backlog(
                dataset_id,
                rules,
                self.stored.get(dataset_id),
                requests={key: Request(*request) for key, request in kept.get("requests", {}).items()},
                archived={one.key for one in offer.releases if is_archived(connection, dataset_id, one)},
                failed={one.key for one in offer.releases if fetch_subject(one.key) in standing},
                busy=self._busy.get(dataset_id, ()),
                by_hand=self._given_by_hand(connection, dataset_id, offer),
            )
            self.result.due += backlog.due(offer.releases)
            requests = {key: astuple(request) for key, request in backlog.requests.items()}
            settled = signature if backlog.is_settled(offer.releases) else None
            state.put(connection, "watch", {"settled": settled, "requests": requests}, dataset_id)

    def _given_by_hand(self, connection: Connection, dataset_id: str, offer: Offer) -> set[str]:
        """The releases that would be fetched daily, but whose files a person has replaced."""
        stored = self.stored.get(dataset_id)
        found = set()
        for offered in offer.releases:
            release = stored.find_release(offered.key) if stored and offered.may_change_unseen else None
            if release is None:
                continue
            given = state.get(connection, seen_key(release.key, True), dataset_id) or {}
            if release.file_ids == list(given.values()):
                found.add(release.key)
        return found

    def cannot_list(self, dataset: Dataset, fault: Problem, polls_before_alert: int = 1) -> None:
        """Note that the source could not be listed, and alert once that has happened so many times in a row."""
        self.result.notes.append(f"{dataset.id}: {fault}")
        # A config that has never matched anything on the portal, or in its folder, has not broken.
        if dataset.id not in self.stored and (dataset.source.is_portal or dataset.source.path):
            return
        with self.home.write() as connection:
            kept = state.get(connection, "watch", dataset.id) or {}
            failures = kept.get("failures", 0) + 1
            state.put(connection, "watch", kept | {"settled": None, "failures": failures}, dataset.id)
            if failures >= polls_before_alert:
                record_fetch(connection, dataset.id, None, fault)
