"""Polling the portal: one search, and then the releases of every dataset that are new or changed."""

import re
import time
from collections.abc import Iterable, Sequence
from functools import partial

from canovix_assets.alerts.outbox import record_fetch
from canovix_assets.config.dataset import Dataset, Source
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import portal_packages
from canovix_assets.sources.packages import Package
from canovix_assets.sources.portal_offer import matching, portal_offer
from canovix_assets.sources.web import OutOfTime
from canovix_assets.store import state
from canovix_assets.store.home import Home
from canovix_assets.watching.gaps import record_gaps
from canovix_assets.watching.watch import Busy, Poll, Watch

#: Dagster ends a sensor's tick at 60 s, and the runs still have to be submitted.
SEARCH_SECONDS = 28
WORK_SECONDS = 3
#: A poll stops after the dataset that takes it past this many requests.
MOST_DUE = 200
#: The portal is often down for a few minutes, which needs no one.
POLLS_BEFORE_ALERT = 2


def poll(home: Home, datasets: Iterable[Dataset], settings: Settings, busy: Busy = ()) -> Poll:
    watched = [dataset for dataset in datasets if dataset.source.is_portal]
    if not watched:
        return Poll()
    watch = Watch(home, busy)
    try:
        packages = portal_packages(settings, fresh=True, deadline=time.monotonic() + SEARCH_SECONDS)
    except OutOfTime:
        return Poll(finished=False, notes=["The portal is still being listed."])
    except (Refused, Unavailable) as fault:
        record_outage(home, str(fault))
        return Poll(notes=[str(fault)])
    record_outage(home, None)
    _look_in_turn(watch, sorted(watched, key=lambda dataset: dataset.id), Shelf(packages))
    return watch.result


def record_outage(home: Home, fault: str | None) -> None:
    with home.write() as connection:
        failures = (state.get(connection, "failed polls") or 0) + 1 if fault else 0
        state.put(connection, "failed polls", failures)
        if not fault or failures >= POLLS_BEFORE_ALERT:
            record_fetch(connection, "", None, fault)


class Shelf:
    """The portal's packages by name, so that a thousand sources are matched quickly."""

    def __init__(self, packages: Iterable[Package]) -> None:
        self.by_name: dict[str, list[Package]] = {}
        self._by_id = {}
        for package in packages:
            self._by_id[package.id] = [package]
            for name in package.names:
                self.by_name.setdefault(name, []).append(package)

    def members(self, source: Source) -> list[Package]:
        if source.family is None:
            return matching(source, self._by_id.get(source.package or "") or self.by_name.get(source.package or "", []))
        names = filter(re.compile(source.family).search, self.by_name)
        return matching(source, {one.id: one for name in names for one in self.by_name[name]}.values())


def _look_in_turn(watch: Watch, datasets: Sequence[Dataset], shelf: Shelf) -> None:
    """Carries on after the dataset that the last poll stopped at."""
    deadline = time.monotonic() + WORK_SECONDS
    with watch.home.read() as connection:
        stopped_at = state.get(connection, "poll stopped at") or ""
    waiting = [dataset for dataset in datasets if dataset.id > stopped_at]
    for dataset in waiting:
        look(watch, dataset, shelf)
        if dataset is not waiting[-1] and (time.monotonic() > deadline or len(watch.result.due) >= MOST_DUE):
            watch.result.finished = False
            break
    with watch.home.write() as connection:
        state.put(connection, "poll stopped at", "" if watch.result.finished else dataset.id)


def look(watch: Watch, dataset: Dataset, shelf: Shelf) -> None:
    members = sorted(shelf.members(dataset.source), key=lambda package: package.id)
    sign = [(package.name, package.title, package.resources) for package in members]
    offer = watch.look(dataset, sign, partial(portal_offer, dataset, members))
    if offer and dataset.id in watch.stored:
        record_gaps(watch.home, watch.stored[dataset.id], offer, members, shelf.by_name)
