"""Editions, which are the files that a release has at one time: listing them, and bringing them into the archive."""

import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from sqlalchemy import Connection

from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.digests import digest
from canovix_assets.errors import ConfigError
from canovix_assets.ingestion.options import Options
from canovix_assets.ingestion.titles import period_in_title
from canovix_assets.limits import check_file_size
from canovix_assets.normalize.periods import period_key
from canovix_assets.phrases import counted
from canovix_assets.release_keys import CURRENT, UNDATED
from canovix_assets.settings import Settings
from canovix_assets.sources.listing import list_offer, offered_file
from canovix_assets.sources.local import ReadPeriod
from canovix_assets.sources.offer import Offer, OfferedFile, OfferedRelease, summarise_skipped
from canovix_assets.sources.releases import releases_to_load
from canovix_assets.store import catalog, files, schema, state
from canovix_assets.store.entries import Release, SourceFile
from canovix_assets.store.home import Home

#: What the portal says of a release, besides its files.
ORIGIN_FIELDS = ("licence", "publisher", "package")


@dataclass(frozen=True)
class Edition:
    release: str
    files: list[SourceFile]
    licence: str | None = None
    publisher: str | None = None
    package: str | None = None
    #: Given with `--file`, so it says nothing of the source.
    is_by_hand: bool = False
    #: The file id that each offer gave, so that it is not fetched again. None unless the source was just asked.
    seen: dict[str, str] | None = None
    #: New files reach the disk while they are being loaded. The ledger waits for this before it names them.
    syncing: Future[None] | None = field(default=None, repr=False, compare=False)

    @property
    def file_ids(self) -> list[str]:
        return [file.id for file in self.files]


def offered_releases(
    dataset: Dataset, options: Options, settings: Settings, known: Collection[str]
) -> list[OfferedRelease]:
    """The releases that an ingest was asked for. `known` are the keys of the releases in the archive."""
    if options.release is not None:
        _check_key(dataset, options.release)
    read_period = partial(period_in_title, settings.home)
    if options.file is not None:
        file = offered_file(options.file)
        return [OfferedRelease(options.release or _key_of_file(dataset, file, known, read_period), (file,))]
    offer = list_offer(dataset, settings, read_period) if options.offered is None else Offer(tuple(options.offered))
    if options.show_skipped:
        for skipped in offer.skipped:
            options.note(f"{dataset.id}: skipped {skipped}")
    elif offer.skipped:
        options.note(f"{dataset.id}: skipped {summarise_skipped(offer.skipped)}")
    if options.release is not None:
        return [release for release in offer.releases if release.key == options.release]
    if options.backfill:
        # Newest first, so that the dataset is current before it is complete.
        return list(offer.releases if dataset.backfill else reversed(offer.releases))
    wanted = releases_to_load(dataset, offer.releases, known)
    if older := len(offer.releases) - len(wanted):
        options.note(f"{dataset.id}: {counted(older, 'older release')} not loaded. --backfill loads the history.")
    return wanted


def _key_of_file(dataset: Dataset, file: OfferedFile, known: Collection[str], read_period: ReadPeriod) -> str:
    """The release that a file given by hand belongs to."""
    name = file.name
    if dataset.kind is Releases.SINGLE:
        return CURRENT
    if key := period_key(name):
        return key
    if dataset.kind is Releases.SNAPSHOT and set(known) <= {UNDATED}:
        return UNDATED
    if period := read_period(dataset, file):
        return period.key
    raise ConfigError(f"{name} names no period. Say which release of {dataset.id} it is, such as --release 2024-03.")


def _check_key(dataset: Dataset, key: str) -> None:
    if dataset.kind is Releases.SINGLE and key != CURRENT:
        raise ConfigError(
            f"{dataset.id} has the one release {CURRENT!r}. To keep {key!r} beside others, add `releases: snapshot` "
            f"or `releases: series` to {dataset.file}."
        )
    if not dataset.can_have_release(key) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", key) or key == "all":
        raise ConfigError(f"{key!r} cannot name a release. Give a period, such as 2024, 2024-03 or 2024-Q1.")
    period = period_key(key)
    if period and len(period) > len("2024") and not key.startswith(period):
        raise ConfigError(f"Write the release {key!r} as {period}, so that it sorts among the others.")


def seen_key(release: str, is_by_hand: bool = False) -> str:
    """The key under which the ledger's state holds a release's `Edition.seen`."""
    return f"{'given' if is_by_hand else 'seen'} {release}"


def is_archived(connection: Connection, dataset_id: str, offered: OfferedRelease) -> bool:
    """Whether this very offer has been fetched. A file given by hand since then does not make it new again."""
    seen = state.get(connection, seen_key(offered.key), dataset_id) or {}
    return set(seen) == set(map(_offer_id, offered.files))


def archived_edition(home: Home, release: Release, file_ids: Sequence[str] | None = None) -> Edition:
    """A release's newest edition in the archive, or the one that has these files."""
    archived = catalog.source_files(home, file_ids or release.file_ids)
    return Edition(release.key, archived, release.licence, release.publisher, release.package)


def already_archived(
    home: Home, ledger: Connection, dataset_id: str, offers: Iterable[OfferedRelease]
) -> list[tuple[Release, Edition]]:
    """The offered releases whose newest edition in the archive is exactly what the source offers."""
    releases = {release.key: release for release in catalog.read_releases(ledger, [dataset_id])[dataset_id]}
    on_record = catalog.read_source_files(ledger, schema.source_files.c.dataset_id == dataset_id)
    by_id = {file.id: file for file in on_record}
    states = state.get_all(ledger, dataset_id)
    found = []
    for offered in offers:
        release, seen = releases.get(offered.key), states.get(seen_key(offered.key), {})
        archived = _archived_files(home, offered, seen, by_id)
        if release is None or not all(file in archived for file in offered.files):
            continue
        edition = _edition_of(offered, archived)
        has_same_origin = all(getattr(edition, name) == getattr(release, name) for name in ORIGIN_FIELDS)
        if edition.file_ids == release.file_ids and edition.seen == seen and has_same_origin:
            found.append((release, edition))
    return found


@dataclass(frozen=True)
class Archiver:
    """Brings offered releases into the archive. Its caller holds the dataset's lock."""

    home: Home
    dataset_id: str
    options: Options
    settings: Settings

    def edition(self, offered: OfferedRelease) -> Edition:
        """Fetch those of a release's files that the archive lacks."""
        archived = {} if self.options.force else self._fetched_before(offered)
        syncing = None
        if new := [file for file in offered.files if file not in archived]:
            fetched = self._fetch_all(offered.key, new)
            archived.update(zip(new, fetched, strict=True))
            pool = ThreadPoolExecutor(1)
            syncing = pool.submit(files.sync_raw, self.home, [file.checksum for file in fetched])
            pool.shutdown(wait=False)
        return replace(_edition_of(offered, archived), is_by_hand=self.options.file is not None, syncing=syncing)

    def _fetched_before(self, offered: OfferedRelease) -> dict[OfferedFile, SourceFile]:
        with self.home.read() as connection:
            seen = state.get(connection, seen_key(offered.key, self.options.file is not None), self.dataset_id) or {}
        by_id = {file.id: file for file in catalog.source_files(self.home, list(seen.values()))}
        return _archived_files(self.home, offered, seen, by_id)

    def _fetch_all(self, key: str, offered: list[OfferedFile]) -> list[SourceFile]:
        folder = self.home.work_folder(self.dataset_id)
        folder.mkdir(parents=True, exist_ok=True)
        fetched = []
        with (
            tempfile.TemporaryDirectory(dir=folder) as staging,
            self.options.progress(f"Archiving {self.dataset_id} {key}", len(offered)) as advance,
        ):
            for file in offered:
                fetched.append(self._fetch(key, file, Path(staging)))
                advance(1)
        # Bytes that were archived before keep their first record.
        earlier = {file.id: file for file in catalog.source_files(self.home, [file.id for file in fetched])}
        return [earlier.get(file.id, file) for file in fetched]

    def _fetch(self, key: str, file: OfferedFile, staging: Path) -> SourceFile:
        if file.path is None:
            from canovix_assets.sources.fetching import fetch

            checksum = files.archive_file(self.home, fetch(file, staging, self.settings))
        else:
            check_file_size(file.name, file.size or 0)
            copy = self.options.copies.pop(file.path, None) or files.Copy(file.path, staging)
            if copy.is_large:
                # Arrow and the pipeline take about as long to import as a large file takes to copy.
                import_module("canovix_assets.pipeline.load")
            checksum = files.archive_copy(self.home, copy)
        # On the portal, two months can have one file name and the same bytes, and each must cite its own address.
        place = (file.package, key) if file.package else ()
        file_id = digest(self.dataset_id, file.name, checksum, *place)
        size = self.home.raw_path(checksum).stat().st_size
        return SourceFile(
            file_id, self.dataset_id, file.name, file.url, checksum, size, schema.now(), file.title or None
        )


def _archived_files(
    home: Home, offered: OfferedRelease, seen: Mapping[str, str], by_id: Mapping[str, SourceFile]
) -> dict[OfferedFile, SourceFile]:
    """The archived copy of each offered file that was fetched before and is still on the disk."""
    archived = {}
    for file in offered.files:
        copy = by_id.get(seen.get(_offer_id(file), ""))
        if copy and files.has_raw(home, copy.checksum, copy.size):
            archived[file] = copy
    return archived


def _edition_of(offered: OfferedRelease, archived: Mapping[OfferedFile, SourceFile]) -> Edition:
    seen = {_offer_id(file): archived[file].id for file in offered.files if file.token}
    distinct = {file.id: file for file in archived.values()}
    # In name order, so that touching a file cannot change which of two duplicate rows is served.
    ordered = sorted(distinct.values(), key=lambda file: (file.name, file.id))
    if not offered.files:
        return Edition(offered.key, [], seen=seen)
    last = offered.files[-1]
    return Edition(offered.key, ordered, last.licence, last.publisher, last.package, seen=seen)


def _offer_id(file: OfferedFile) -> str:
    return digest(file.name, file.url, file.token)
