"""An edition: the files that a release has at one time, and their way into the raw archive."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from sqlalchemy import Connection

from canovix_assets.digests import digest
from canovix_assets.ingestion.options import Options
from canovix_assets.limits import check_file_size
from canovix_assets.settings import Settings
from canovix_assets.sources.offer import OfferedFile, Release
from canovix_assets.store import catalog, entries, raw, schema, state
from canovix_assets.store.copies import Copy
from canovix_assets.store.entries import SourceFile
from canovix_assets.store.home import Home


@dataclass(frozen=True)
class Edition:
    release: str
    files: list[SourceFile]
    licence: str | None = None
    publisher: str | None = None
    package: str | None = None
    #: Given with `--file`, so it says nothing of the source.
    is_by_hand: bool = False
    #: The file id that each offer gave, so that it is not read again. None unless the source was just asked.
    seen: dict[str, str] | None = None
    #: New files reach the disk while they are being loaded. The ledger waits for this before it names them.
    syncing: Future[None] | None = field(default=None, repr=False, compare=False)

    @property
    def file_ids(self) -> list[str]:
        return [file.id for file in self.files]


def seen_key(release: str, is_by_hand: bool = False) -> str:
    return f"{'given' if is_by_hand else 'seen'} {release}"


def is_archived(connection: Connection, dataset_id: str, offered: Release) -> bool:
    """Whether this very offer has been fetched. A file given by hand since then does not make it new again."""
    return set(state.get(connection, seen_key(offered.key), dataset_id) or ()) == set(map(_offer_id, offered.files))


def archived_edition(home: Home, release: entries.Release, file_ids: Sequence[str] | None = None) -> Edition:
    files = catalog.source_files(home, file_ids or release.file_ids)
    return Edition(release.key, files, release.licence, release.publisher, release.package)


@dataclass(frozen=True)
class Fetcher:
    """Brings offered releases into the archive. Its caller holds the dataset's lock."""

    home: Home
    dataset_id: str
    options: Options
    settings: Settings

    def edition(self, offered: Release) -> Edition:
        files = {} if self.options.force else self._already_archived(offered)
        syncing = None
        if new := [file for file in offered.files if file not in files]:
            files |= dict(zip(new, self._fetch_all(offered.key, new), strict=True))
            pool = ThreadPoolExecutor(1)
            syncing = pool.submit(raw.make_durable, self.home, [files[file].checksum for file in new])
            pool.shutdown(wait=False)
        seen = {_offer_id(file): files[file].id for file in offered.files if file.token}
        # In name order, so that touching a file cannot change which of two duplicate rows is served.
        distinct = sorted({file.id: file for file in files.values()}.values(), key=lambda file: (file.name, file.id))
        last = offered.files[-1]
        origin = last.licence, last.publisher, last.package
        return Edition(offered.key, distinct, *origin, self.options.file is not None, seen, syncing)

    def _already_archived(self, offered: Release) -> dict[OfferedFile, SourceFile]:
        with self.home.read() as connection:
            seen = state.get(connection, seen_key(offered.key, self.options.file is not None), self.dataset_id) or {}
        known = {file.id: file for file in catalog.source_files(self.home, list(seen.values()))}
        found = {file: known.get(seen.get(_offer_id(file), "")) for file in offered.files}
        return {offer: file for offer, file in found.items() if file and raw.holds(self.home, file.checksum, file.size)}

    def _fetch_all(self, key: str, offered: list[OfferedFile]) -> list[SourceFile]:
        folder = self.home.work_folder(self.dataset_id)
        folder.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=folder) as staging,
            self.options.progress(f"Archiving {self.dataset_id} {key}", len(offered)) as advance,
        ):
            fetched = [self._fetch(key, file, Path(staging), advance) for file in offered]
        # Bytes that were archived before keep their first record.
        earlier = {file.id: file for file in catalog.source_files(self.home, [file.id for file in fetched])}
        return [earlier.get(file.id, file) for file in fetched]

    def _fetch(self, key: str, file: OfferedFile, staging: Path, advance: Callable[[int], None]) -> SourceFile:
        if file.path is None:
            from canovix_assets.sources.fetching import fetch

            checksum = raw.take_in(self.home, fetch(file, staging, self.settings))
        else:
            check_file_size(file.name, file.size or 0)
            copy = self.options.copies.pop(file.path, None) or Copy(file.path, staging)
            if copy.is_large:
                # Arrow and the pipeline take about as long to import as a large file takes to copy.
                import_module("canovix_assets.pipeline.load")
            checksum = raw.copy_in(self.home, copy)
        advance(1)
        # On the portal, two months can have one file name and the same bytes, and each must cite its own address.
        place = (file.package, key) if file.package else ()
        file_id = digest(self.dataset_id, file.name, checksum, *place)
        size = self.home.raw_path(checksum).stat().st_size
        return SourceFile(file_id, self.dataset_id, file.name, file.url, checksum, size, schema.now())


def _offer_id(file: OfferedFile) -> str:
    return digest(file.name, file.url, file.token)
