"""Which offered releases of one dataset need a run, and what has been asked for already."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from canovix_assets.digests import digest
from canovix_assets.sources.offer import Release, day_number
from canovix_assets.store import entries

#: After this many attempts on polls in a row, the wait doubles from two hours up to a day.
QUICK_ATTEMPTS = 3
HOUR = 3600


class Due(NamedTuple):
    dataset_id: str
    release: str
    #: The same until the request is answered or given up on, so that a scheduler can drop repeats.
    run_key: str


@dataclass(frozen=True)
class Request:
    #: The offered files and the rules that they are to be loaded by.
    wanted: str
    attempts: int = 0
    asked_at: float = 0
    done: bool = False
    day: int = 0

    def may_repeat(self, has_failed: bool) -> bool:
        """With no failure on record, the run is on its way or was lost, and only time can tell which."""
        if has_failed and self.attempts < QUICK_ATTEMPTS:
            return True
        return time.time() - self.asked_at >= HOUR * min(2 ** max(self.attempts - QUICK_ATTEMPTS + 1, 0), 24) - 300


@dataclass
class Backlog:
    dataset_id: str
    #: The fingerprint of the dataset's rules as they stand.
    rules: str
    stored: entries.StoredDataset | None
    requests: dict[str, Request]
    #: Releases whose files, as offered, are in the archive; whose last download failed; and that have a run under way.
    archived: Collection[str]
    failed: Collection[str]
    busy: Collection[str]
    #: Releases whose files a person gave.
    by_hand: Collection[str]

    def due(self, offered: Sequence[Release]) -> list[Due]:
        """Newest first, so that a new dataset is current before it is complete."""
        # One run moves every published release to new rules.
        followers = [release.key for release in offered if self._only_rules_differ(release)][:-1]
        waiting = [release for release in reversed(offered) if release.key not in followers]
        return [due for release in waiting if (due := self._request(release))]

    def is_settled(self, offered: Sequence[Release]) -> bool:
        return all(self._standing(release).done for release in offered)

    def _standing(self, release: Release) -> Request:
        """The request for the release as it is now offered: the one on record, or else a new one."""
        new = Request(digest(release.token, self.rules), day=day_number())
        old = self.requests.get(release.key, new)
        # A file that gives no sign of change is fetched once a day, and its checksum decides.
        has_lapsed = release.may_change_unseen and old.day != new.day and release.key not in self.by_hand
        return new if has_lapsed or old.wanted != new.wanted else old

    def _stored(self, key: str) -> entries.Release | None:
        return self.stored.find_release(key) if self.stored else None

    def _only_rules_differ(self, release: Release) -> bool:
        stored = self._stored(release.key)
        served = stored.served if stored and release.key in self.archived else None
        return bool(stored and served and served.file_ids == stored.file_ids and served.rules != self.rules)

    def _request(self, release: Release) -> Due | None:
        key, stored = release.key, self._stored(release.key)
        request = self._standing(release)
        if key in self.busy:
            return None
        if request.done or self._is_answered(request, stored):
            self.requests[key] = replace(request, done=True)
            return None
        if not request.attempts or request.may_repeat(key in self.failed):
            request = replace(request, attempts=request.attempts + 1, asked_at=time.time())
        elif key in self.failed:
            return None
        self.requests[key] = request
        return Due(self.dataset_id, key, f"{self.dataset_id}/{key}/{digest(request.wanted, request.asked_at)}")

    def _is_answered(self, request: Request, stored: entries.Release | None) -> bool:
        """A failed gate is an answer too: the same files would fail again. So is a file that a person loaded since."""
        if not stored or not stored.latest or stored.key in self.failed:
            return False
        latest = stored.latest
        if stored.key in self.archived and (latest.file_ids, latest.rules) == (stored.file_ids, self.rules):
            return True
        has_run_since = request.attempts > 0 and latest.finished_at.timestamp() > request.asked_at
        return has_run_since and latest.file_ids == stored.file_ids
