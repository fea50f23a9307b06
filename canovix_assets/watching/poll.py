"""Looking at the sources: the hourly poll, and the daily recheck of what a poll cannot see."""

import math
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from canovix_assets.alerts.messages import Message, Occasion
from canovix_assets.alerts.outbox import record, record_fetch
from canovix_assets.config.dataset import Dataset, Source
from canovix_assets.errors import CanovixError, Refused, Unavailable, problem_of
from canovix_assets.ingestion.titles import period_in_title
from canovix_assets.problems import Problem
from canovix_assets.release_keys import release_order
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import portal_packages
from canovix_assets.sources.listing import list_offer
from canovix_assets.sources.offer import Offer, OfferedRelease
from canovix_assets.sources.packages import Package
from canovix_assets.sources.pages import Page, page_offer, read_page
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
#: A local file that was written more recently than this may not be whole yet.
QUIET_SECONDS = 5


def poll(home: Home, datasets: Iterable[Dataset], settings: Settings, busy: Busy = ()) -> Poll:
    """Find the releases that are new or changed on the portals, on pages and in folders.

    It looks at as many datasets as fit in a tick, starting after the one that the last poll stopped at.
    """
    with home.read() as connection:
        stopped_at = state.get(connection, "poll stopped at") or ""
    watched = sorted((one for one in datasets if one.source.is_polled), key=lambda dataset: dataset.id)
    if not watched:
        return Poll()
    looker = _Looker(Watch(home, busy), settings, time.monotonic() + SEARCH_SECONDS)
    result = looker.watch.result
    waiting = [dataset for dataset in watched if dataset.id > stopped_at]
    for dataset in waiting:
        try:
            looker.look(dataset)
        except OutOfTime as fault:
            result.notes.append(str(fault))
            result.finished = False
            break
        stopped_at = dataset.id
        has_done_enough = looker.seconds_worked() > WORK_SECONDS or len(result.due) >= MOST_DUE
        if has_done_enough and dataset is not waiting[-1]:
            result.finished = False
            break
    with home.write() as connection:
        state.put(connection, "poll stopped at", "" if result.finished else stopped_at)
    return result


def recheck(home: Home, datasets: Iterable[Dataset], settings: Settings, busy: Busy = ()) -> Poll:
    """Ask every URL source for changes, and list each portal whole to notice withdrawn packages.

    It takes as long as it needs, so it belongs in a run and not in a sensor's tick.
    """
    looker = _Looker(Watch(home, busy), settings, math.inf)
    for dataset in datasets:
        if dataset.source.url or dataset.source.is_portal:
            looker.look(dataset)
    return looker.watch.result


class _Looker:
    """Looks at datasets' sources, asking each portal and page once however many datasets share it."""

    def __init__(self, watch: Watch, settings: Settings, deadline: float) -> None:
        self.watch, self._settings, self._deadline = watch, settings, deadline
        self._portals: dict[str, PackageIndex | Problem] = {}
        self._pages: dict[str, Page | Refused | Unavailable] = {}
        self._started_at = time.monotonic()
        self._seconds_on_the_network = 0.0

    def seconds_worked(self) -> float:
        return time.monotonic() - self._started_at - self._seconds_on_the_network

    def look(self, dataset: Dataset) -> None:
        """Add the dataset's due releases to the watch's result. Raises OutOfTime if the next poll must do that."""
        if self.watch.is_removed(dataset):
            return
        if dataset.source.is_portal:
            self._look_on_portal(dataset)
            return
        try:
            offer = self._list(dataset)
        except OutOfTime:
            raise
        except (CanovixError, OSError) as fault:
            # A site is often down for a few minutes. A page that no longer links to the files will not mend itself.
            may_pass = dataset.source.page is not None and isinstance(fault, Unavailable)
            self.watch.cannot_list(dataset, problem_of(fault), POLLS_BEFORE_ALERT if may_pass else 1)
            return
        version = [(release.key, release.token) for release in offer.releases]
        self.watch.look(dataset, version, lambda: offer)

    def _list(self, dataset: Dataset) -> Offer:
        if dataset.source.page:
            page = self._page(dataset.source.page)
            return page_offer(dataset, page, self._settings, self._deadline)
        offer = list_offer(dataset, self._settings, partial(period_in_title, self._settings.home))
        return replace(offer, releases=tuple(filter(_is_fully_written, offer.releases)))

    def _page(self, address: str) -> Page:
        if address not in self._pages:
            try:
                with self._on_the_network():
                    self._pages[address] = read_page(address, self._settings, self._deadline)
            except (Refused, Unavailable) as fault:
                self._pages[address] = fault
        page = self._pages[address]
        if isinstance(page, Exception):
            raise page
        return page

    def _look_on_portal(self, dataset: Dataset) -> None:
        settings = self._settings.with_portal(dataset.source.portal)
        url = settings.portal_url
        is_default = url == self._settings.portal_url
        if url not in self._portals:
            listed = self._portals[url] = self._list_portal(settings)
            if is_default:
                _record_outage(self.watch.home, listed if isinstance(listed, Problem) else None)
        index = self._portals[url]
        if isinstance(index, PackageIndex):
            _look_in_index(self.watch, dataset, index)
        elif not is_default:
            self.watch.cannot_list(dataset, index, POLLS_BEFORE_ALERT)

    def _list_portal(self, settings: Settings) -> "PackageIndex | Problem":
        try:
            with self._on_the_network():
                complete = self._deadline == math.inf
                return PackageIndex(portal_packages(settings, fresh=True, complete=complete, deadline=self._deadline))
        except OutOfTime:
            raise OutOfTime("The portal is still being listed.") from None
        except (Refused, Unavailable) as fault:
            self.watch.result.notes.append(str(fault))
            return fault.problem

    @contextmanager
    def _on_the_network(self) -> Iterator[None]:
        started_at = time.monotonic()
        # With little time left, a healthy server would seem to have timed out.
        if self._seconds_on_the_network and self._deadline - started_at < SEARCH_SECONDS / 2:
            raise OutOfTime("More sources are still to be asked.")
        try:
            yield
        finally:
            self._seconds_on_the_network += time.monotonic() - started_at


def _is_fully_written(release: OfferedRelease) -> bool:
    """A file that is still being copied into the folder waits for the next poll, or half of it would be served."""
    for file in release.files:
        with suppress(FileNotFoundError):
            if file.path and 0 <= time.time() - file.path.stat().st_mtime < QUIET_SECONDS:
                return False
    return True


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


def _record_outage(home: Home, fault: Problem | None) -> None:
    with home.write() as connection:
        earlier_failures = state.get(connection, "failed polls") or 0
        failures = earlier_failures + 1 if fault else 0
        state.put(connection, "failed polls", failures)
        if not fault or failures >= POLLS_BEFORE_ALERT:
            record_fetch(connection, "", None, fault)


def _look_in_index(watch: Watch, dataset: Dataset, index: PackageIndex) -> None:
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
