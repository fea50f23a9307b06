"""Looking at the sources: the hourly poll of the portal, and the daily recheck of what a poll cannot see."""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from uuid import uuid4

from canovix_assets.alerts.messages import Message, Occasion
from canovix_assets.alerts.outbox import record, record_fetch
from canovix_assets.config.dataset import Dataset, Source
from canovix_assets.errors import Refused, Unavailable
from canovix_assets.release_keys import release_order
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import portal_packages
from canovix_assets.sources.listing import list_offer
from canovix_assets.sources.offer import Offer
from canovix_assets.sources.packages import Package
from canovix_assets.sources.portal_offer import matching, portal_offer
from canovix_assets.sources.web import OutOfTime
from canovix_assets.store import state
from canovix_assets.store.entries import Release, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.watching.backlog import Busy, Poll, Watch

#: Dagster ends a sensor's tick at 60 s, and the runs still have to be submitted.
SEARCH_SECONDS = 28
WORK_SECONDS = 3
#: A poll stops after the dataset that takes it past this many requests.
MOST_DUE = 200
#: The portal is often down for a few minutes, which needs no one.
POLLS_BEFORE_ALERT = 2


def poll(home: Home, datasets: Iterable[Dataset], settings: Settings, busy: Busy = ()) -> Poll:
    """Search the portal once, and find the releases of every dataset that are new or changed."""
    watched = [dataset for dataset in datasets if dataset.source.is_portal]
    if not watched:
        return Poll()
    watch = Watch(home, busy)
    try:
        packages = portal_packages(settings, fresh=True, deadline=time.monotonic() + SEARCH_SECONDS)
    except OutOfTime:
        return Poll(finished=False, notes=["The portal is still being listed."])
    except (Refused, Unavailable) as fault:
        _record_outage(home, str(fault))
        return Poll(notes=[str(fault)])
    _record_outage(home, None)
    _look_in_turn(watch, sorted(watched, key=lambda dataset: dataset.id), PackageIndex(packages))
    return watch.result


def recheck(home: Home, datasets: Iterable[Dataset], settings: Settings, busy: Busy = ()) -> Poll:
    """Ask every URL source for changes, and list the whole portal to notice withdrawn packages.

    It takes as long as it needs, so it belongs in a run and not in a sensor's tick.
    """
    watch = Watch(home, busy)
    on_portal = []
    for dataset in datasets:
        if dataset.source.url:
            # Only asking the server can tell whether anything has changed.
            watch.look(dataset, uuid4(), partial(list_offer, dataset, settings))
        elif dataset.source.is_portal:
            on_portal.append(dataset)
    if not on_portal:
        return watch.result
    try:
        index = PackageIndex(portal_packages(settings, complete=True))
    except (Refused, Unavailable) as fault:
        _record_outage(home, str(fault))
        watch.result.notes.append(str(fault))
        return watch.result
    for dataset in on_portal:
        _look_on_portal(watch, dataset, index)
    return watch.result


class PackageIndex:
    """The portal's packages by name and by id, so that a thousand sources are matched quickly."""

    def __init__(self, packages: Iterable[Package]) -> None:
        self.by_name: dict[str, list[Package]] = {}
        self._by_id = {}
        for package in packages:
            self._by_id[package.id] = [package]
            for name in package.names:
                self.by_name.setdefault(name, []).append(package)

    def members(self, source: Source) -> list[Package]:
        """The packages that a source names."""
        if source.family is None:
            wanted = source.package or ""
            return matching(source, self._by_id.get(wanted) or self.by_name.get(wanted, []))
        names = filter(re.compile(source.family).search, self.by_name)
        candidates = {package.id: package for name in names for package in self.by_name[name]}
        return matching(source, candidates.values())


def _record_outage(home: Home, fault: str | None) -> None:
    with home.write() as connection:
        earlier_failures = state.get(connection, "failed polls") or 0
        failures = earlier_failures + 1 if fault else 0
        state.put(connection, "failed polls", failures)
        if not fault or failures >= POLLS_BEFORE_ALERT:
            record_fetch(connection, "", None, fault)


def _look_in_turn(watch: Watch, datasets: Sequence[Dataset], index: PackageIndex) -> None:
    """Look at as many datasets as fit in a tick, starting after the one that the last poll stopped at."""
    deadline = time.monotonic() + WORK_SECONDS
    with watch.home.read() as connection:
        stopped_at = state.get(connection, "poll stopped at") or ""
    waiting = [dataset for dataset in datasets if dataset.id > stopped_at]
    for dataset in waiting:
        _look_on_portal(watch, dataset, index)
        has_done_enough = time.monotonic() > deadline or len(watch.result.due) >= MOST_DUE
        if has_done_enough and dataset is not waiting[-1]:
            watch.result.finished = False
            break
    with watch.home.write() as connection:
        state.put(connection, "poll stopped at", "" if watch.result.finished else dataset.id)


def _look_on_portal(watch: Watch, dataset: Dataset, index: PackageIndex) -> None:
    members = sorted(index.members(dataset.source), key=lambda package: package.id)
    version = [(package.name, package.title, package.resources) for package in members]
    offer = watch.look(dataset, version, partial(portal_offer, dataset, members))
    if offer and dataset.id in watch.stored:
        _record_gaps(watch.home, watch.stored[dataset.id], offer, members, index.by_name)


def _record_gaps(
    home: Home, stored: StoredDataset, offer: Offer, members: Sequence[Package], on_portal: Collection[str]
) -> None:
    """Alert of the changes on the portal that cause no load, and so would pass unnoticed."""
    no_longer_offered = {run.release for run in stored.served} - {release.key for release in offer.releases}
    with home.write() as connection:
        for release in stored.releases:
            is_gone = release.key in no_longer_offered and bool(release.package) and release.package not in on_portal
            record(connection, stored.id, f"withdrawn {release.key}", _withdrawal(stored.id, release, is_gone))
        record(connection, stored.id, "unmatched", _unmatched(stored.id, offer, members))


def _withdrawal(dataset_id: str, release: Release, is_gone: bool) -> Message:
    occasion = Occasion(dataset_id, release.key, "watcher")
    if not is_gone:
        return occasion.says("success", "no longer served from a withdrawn package", "It is back, or superseded.")
    return occasion.says(
        "warning",
        "withdrawn from the portal",
        f"The package {release.package} is no longer listed. Its rows are still served from the archive.",
        f"If it was withdrawn for a reason, `canovix remove {dataset_id}` takes the dataset down.",
    )


def _unmatched(dataset_id: str, offer: Offer, members: Sequence[Package]) -> Message:
    """Warn of a newer package with no matching file: a publisher who renames the files would end the series."""
    occasion, newest = Occasion(dataset_id, None, "watcher"), offer.releases[-1].key
    used = {file.package for release in offer.releases for file in release.files}
    for package in members:
        is_newer = package.period and release_order(package.period.key) > release_order(newest)
        if is_newer and package.resources and package.name not in used:
            names = ", ".join(resource.title or resource.file_name for resource in package.resources[:10])
            fault = f"The package {package.name} has no table that matches source.resource. It holds: {names}."
            return occasion.says("warning", "a new package has no matching file", fault)
    return occasion.says("success", "recovered", "The newest package has a matching file.")
