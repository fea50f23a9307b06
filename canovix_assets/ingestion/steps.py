"""The steps of one dataset's ingest, each under the locks that it needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from canovix_assets.errors import ConfigError, Refused, Unavailable
from canovix_assets.ingestion.attempts import attempt
from canovix_assets.ingestion.editions import Edition, Fetcher, archived_edition
from canovix_assets.ingestion.offers import belongs, offered_releases
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.plans import is_outdated, plan, unchanged_run
from canovix_assets.ingestion.recording import record_editions, record_runs, record_source, record_stall
from canovix_assets.ingestion.rules import Rules
from canovix_assets.ingestion.switching import switch
from canovix_assets.settings import Settings
from canovix_assets.sources.offer import Release
from canovix_assets.store import catalog
from canovix_assets.store.entries import StoredDataset

FAULTS = (Refused, Unavailable, OSError, MemoryError)


@dataclass(frozen=True)
class Steps:
    rules: Rules
    options: Options
    settings: Settings

    @property
    def id(self) -> str:
        return self.rules.dataset.id

    def stored(self) -> StoredDataset | None:
        return catalog.find_dataset(self.rules.home, self.id)

    def is_outdated(self) -> bool:
        return is_outdated(self.rules, self.stored())

    def offered(self) -> list[Release]:
        if self.options.origin != "cli" and self.id in catalog.removed(self.rules.home):
            raise ConfigError(f"{self.id} was removed. `canovix ingest {self.id}` loads it again.")
        offered = offered_releases(self.rules.dataset, self.options, self.settings, self._known_keys())
        if self.options.file is None:
            record_source(self.rules.home, self.id, None, None, self.options.origin)
        return offered

    def _known_keys(self) -> list[str]:
        stored = self.stored()
        return [r.key for r in stored.releases if belongs(self.rules.dataset, r.key)] if stored else []

    def archived_keys(self) -> list[str]:
        keys, wanted = self._known_keys(), self.options.release
        if wanted is not None and wanted not in keys:
            known = f" Archived so far: {', '.join(keys)}." if keys else ""
            raise ConfigError(f"Neither the source of {self.id} nor the archive has the release {wanted!r}.{known}")
        return [wanted] if wanted else keys

    def archive(self, offered: Release) -> None:
        with self._holding(offered.key):
            record_editions(self.rules.home, self.rules.dataset, [self._fetch(offered)])

    def load(self, key: str, offered: Release | None = None) -> list[Outcome]:
        """Load what is offered, or else what is archived."""
        home = self.rules.home
        with self._holding(key):
            try:
                if offered:
                    edition = self._fetch(offered)
                else:
                    edition = archived_edition(home, catalog.dataset(home, self.id).release(key))
            except FAULTS as fault:
                return [self.faulted(key, fault)]
            return self._guarded(key, lambda: self._load_edition(edition))

    def _load_edition(self, edition: Edition) -> list[Outcome]:
        rules, options, stored = self.rules, self.options, self.stored()
        if run := unchanged_run(rules, edition, stored.find_release(edition.release) if stored else None, options):
            record_runs(rules, [edition], [])
            return [Outcome(self.id, edition.release, "unchanged", run)]
        return record_runs(rules, [edition], [attempt(rules, plan(rules, edition, stored, options), options)])

    def load_archived(self) -> list[Outcome]:
        keys = self.archived_keys()
        if keys and self.is_outdated():
            with self.rules.home.dataset_lock(self.id):
                if (stored := self.stored()) and is_outdated(self.rules, stored):
                    return self._guarded(keys[-1], partial(switch, self.rules, stored, self.options))
        return [outcome for key in keys for outcome in self.load(key)]

    def _guarded(self, key: str, load: Callable[[], list[Outcome]]) -> list[Outcome]:
        try:
            return load()
        except FAULTS as fault:
            record_stall(self.rules.home, outcome := Outcome.of_fault(self.id, key, fault), self.options.origin)
            return [outcome]

    def faulted(self, key: str | None, fault: Exception) -> Outcome:
        """The outcome of a release that could not be fetched, or with no key, of a source that could not be listed."""
        outcome = Outcome.of_fault(self.id, key, fault)
        # A mistyped `--file` is seen by whoever typed it, and says nothing of the source.
        if self.options.file is None:
            record_source(self.rules.home, self.id, key, outcome.reason, self.options.origin)
        return outcome

    @contextmanager
    def _holding(self, key: str) -> Iterator[None]:
        with self.rules.home.dataset_lock(self.id, shared=True), self.rules.home.lock(f"release {self.id} {key}"):
            yield

    def _fetch(self, offered: Release) -> Edition:
        return Fetcher(self.rules.home, self.id, self.options, self.settings).edition(offered)
