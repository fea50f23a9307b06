"""One look at the sources: what it starts from in the ledger, and what it leaves there."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from canovix_assets.alerts.outbox import fetch_subject, record_fetch, standing_causes
from canovix_assets.config.dataset import Dataset
from canovix_assets.digests import digest
from canovix_assets.errors import CanovixError
from canovix_assets.ingestion.editions import is_archived, seen_key
from canovix_assets.ingestion.rules import Rules
from canovix_assets.sources.offer import Offer, day_number
from canovix_assets.store import catalog, state
from canovix_assets.store.home import Home
from canovix_assets.watching.backlog import Backlog, Due, Request

#: Pairs of a dataset's id and a release that have a run queued or under way.
Busy = Collection[tuple[str, str]]


@dataclass
class Poll:
    due: list[Due] = field(default_factory=list)
    #: False when it stopped to keep within its time, and should be called again soon.
    finished: bool = True
    notes: list[str] = field(default_factory=list)


class Watch:
    def __init__(self, home: Home, busy: Busy) -> None:
        self.home, self.result = home, Poll()
        # Read before the source is asked, so that nothing loaded meanwhile is mistaken for withdrawn.
        self.stored = {stored.id: stored for stored in catalog.datasets(home)}
        self._removed = catalog.removed(home)
        self._busy: dict[str, set[str]] = {}
        for dataset_id, release in busy:
            self._busy.setdefault(dataset_id, set()).add(release)

    def look(self, dataset: Dataset, sign: object, list_offer: Callable[[], Offer]) -> Offer | None:
        """Add what is due. `sign` changes whenever the offer may have, and spares working it out when it has not."""
        if dataset.id in self._removed:
            return None
        try:
            rules = Rules.of(self.home, dataset).fingerprint
            signature = digest(sign, dataset.source, dataset.releases, rules, day_number())
            with self.home.read() as connection:
                kept = state.get(connection, "watch", dataset.id) or {}
            if kept.get("settled") == signature:
                return None
            offer = list_offer()
        except CanovixError as fault:
            self._cannot_list(dataset, str(fault))
            return None
        self._compare(dataset.id, offer, rules, signature, kept)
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
            requests = {key: tuple(vars(request).values()) for key, request in backlog.requests.items()}
            settled = signature if backlog.is_settled(offer.releases) else None
            state.put(connection, "watch", {"settled": settled, "requests": requests}, dataset_id)

    def _given_by_hand(self, connection: Connection, dataset_id: str, offer: Offer) -> set[str]:
        unseen = {release.key for release in offer.releases if release.may_change_unseen}
        stored = self.stored.get(dataset_id)
        return {
            release.key
            for release in (stored.releases if stored else ())
            if release.key in unseen
            and release.file_ids == [*(state.get(connection, seen_key(release.key, True), dataset_id) or {}).values()]
        }

    def _cannot_list(self, dataset: Dataset, fault: str) -> None:
        self.result.notes.append(f"{dataset.id}: {fault}")
        # A config that has never matched anything on this portal has not broken.
        if dataset.id in self.stored or not dataset.source.is_portal:
            with self.home.write() as connection:
                record_fetch(connection, dataset.id, None, fault)
                kept = state.get(connection, "watch", dataset.id) or {}
                state.put(connection, "watch", kept | {"settled": None}, dataset.id)
