"""The one route from a dataset's source to its published releases: list, archive, load, record."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import config_files
from canovix_assets.errors import Bug, ConfigError, Refused, Unavailable
from canovix_assets.ingestion import expectations, recording
from canovix_assets.ingestion.conventions import runs_with_stale_assumptions
from canovix_assets.ingestion.dependencies import check_model
from canovix_assets.ingestion.editions import Archiver, Edition, archived_edition, offered_releases
from canovix_assets.ingestion.erasing import erase_withheld_columns
from canovix_assets.ingestion.loading import Attempt, attempt_load, discard
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.planning import plan_load, unchanged_offers, unchanged_run
from canovix_assets.ingestion.rules import Rules
from canovix_assets.problems import ProblemKind
from canovix_assets.release_keys import CURRENT, release_order
from canovix_assets.settings import Settings
from canovix_assets.sources.offer import OfferedRelease
from canovix_assets.store import catalog, warehouse
from canovix_assets.store.entries import Release, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.queries import NOT_PUBLISHED

log = logging.getLogger(__name__)

#: The faults that end one release's load and let the others go on.
FAULTS = (Refused, Unavailable, Bug, OSError, MemoryError)

IN_MODEL = ProblemKind("model_input", "{model} cannot be built. {problem}")


def ingest(
    home: Home, dataset: Dataset, options: Options | None = None, settings: Settings | None = None
) -> list[Outcome]:
    """Load what is new or changed, and return an outcome for each release."""
    options, settings = options or Options(), settings or Settings.from_environment()
    if dataset.is_model:
        outcomes = _build_model(home, dataset, options, settings)
    else:
        erase_withheld_columns(home, dataset, options)
        outcomes = _Ingest(Rules.of(home, dataset), options, settings).run()
    if any(outcome.status == "published" for outcome in outcomes):
        expectations.update(home, dataset.id)
    _note_idle_patches(home, dataset, options)
    warehouse.refresh(home)
    return outcomes


def _note_idle_patches(home: Home, dataset: Dataset, options: Options) -> None:
    """Tell the user of each patch that names an unknown release. No load applies it, so no report would warn."""
    if options.release or not dataset.patches:
        return
    keys = catalog.release_keys(home, dataset.id)
    for number, patch in enumerate(dataset.patches, start=1):
        for key in sorted(set(patch.release) - set(keys)):
            options.note(f"{dataset.id}: patch {number} is not applied to {key}, because there is no such release.")


def _build_model(home: Home, model: Dataset, options: Options, settings: Settings) -> list[Outcome]:
    """Ingest a model. Its source offers one release with no files, and its load runs the query."""
    if options.file or options.partial:
        raise ConfigError(f"{model.id} is a model, so it takes neither --file nor --partial. --accept passes its gate.")
    check_model(model, settings.configs)
    # The inputs are found under the lock, so that a build of older inputs cannot be published after a newer one.
    with home.lock(f"model {model.id}"):
        try:
            rules = Rules.of(home, model)
        except ConfigError as fault:
            return [_missing_input(home, model, fault, options, settings)]
        return _Ingest(rules, replace(options, fetch=True, offered=[OfferedRelease(CURRENT, ())]), settings).run()


def _missing_input(home: Home, model: Dataset, fault: ConfigError, options: Options, settings: Settings) -> Outcome:
    """An input that has a config may yet be loaded. Any other table that is missing is an error in the model."""
    problem = IN_MODEL(model=model.id, problem=fault.problem)
    outcome = Outcome(model.id, CURRENT, "unavailable", reason=str(problem), problem=problem)
    if catalog.find_dataset(home, model.id):
        recording.record_load_fault(home, outcome, options.origin)
    if problem.is_a(NOT_PUBLISHED) and fault.problem.figures["dataset"] in config_files(settings.configs):
        return outcome
    raise ConfigError(f"{model.file}: source.sql: {fault}")


def archive(
    home: Home, dataset: Dataset, release: str | None = None, file: str | None = None, settings: Settings | None = None
) -> list[Edition]:
    """Do only the first half of an ingest: bring the source's files into the archive. A fault is raised."""
    options = Options(release, file, origin="dagster")
    job = _Ingest(Rules.of(home, dataset), options, settings or Settings.from_environment())
    key = None
    try:
        offers = job.list_source()
        for key in offers:
            job.archive_release(offers[key])
    except FAULTS as fault:
        job.source_fault(key, fault)
        raise
    keys = list(offers) or job.archived_keys()
    stored = catalog.dataset(home, dataset.id)
    return [archived_edition(home, stored.release(key)) for key in keys]


@dataclass
class _Ingest:
    """One dataset's ingest. Each method takes the locks that it needs."""

    rules: Rules
    options: Options
    settings: Settings

    def __post_init__(self) -> None:
        self.home, self.dataset = self.rules.home, self.rules.dataset
        #: The dataset as the last load saw it, and that load's release.
        self._last: tuple[StoredDataset, str] | None = None

    def run(self) -> list[Outcome]:
        outcomes = self._load_what_was_asked()
        for again in self._reload_stale_assumptions():
            if any(outcome.release == again.release for outcome in outcomes):
                outcomes = [again if outcome.release == again.release else outcome for outcome in outcomes]
            else:
                self.options.note(
                    f"{again.name} was read again, as another release settles its values: {again.status}."
                )
        return outcomes

    def _reload_stale_assumptions(self) -> list[Outcome]:
        """Reload each release that read values such as `1.234` by a convention that it took from other releases.

        Only those are reloaded for which the other releases now prove something different.
        """
        stored = catalog.find_dataset(self.home, self.dataset.id)
        outcomes = []
        for run in runs_with_stale_assumptions(stored) if stored else ():
            with self._locked(run.release):
                stored = catalog.dataset(self.home, self.dataset.id)
                release = stored.release(run.release)
                # A release whose newest load failed is tried again by every ingest, and has an open alert.
                if release.latest != run or run.rules != self.rules.fingerprint:
                    continue
                log.info("%s %s: other releases have settled its values anew", self.dataset.id, run.release)
                # Options such as `--accept` apply only to the files that the user asked for.
                options = replace(self.options, release=None, file=None, partial=None, accept=False)
                try:
                    edition = archived_edition(self.home, release, run.file_ids)
                    attempt = attempt_load(self.rules, plan_load(self.rules, edition, stored, options), options)
                    outcomes += recording.record_runs(self.rules, [], [attempt])
                except FAULTS as fault:
                    outcomes.append(self._load_fault(run.release, fault))
        return outcomes

    def _load_what_was_asked(self) -> list[Outcome]:
        if not self.options.fetch:
            return self._load({})
        try:
            offers = self.list_source()
        except FAULTS as fault:
            return self._load_without_source(self.source_fault(None, fault))
        if len(offers) == 1 and (self.options.file or self.options.partial):
            self.options = replace(self.options, release=next(iter(offers)))
        return self._load(offers)

    def list_source(self) -> dict[str, OfferedRelease]:
        """The releases that were asked for, by key, as the source or `--file` offers them."""
        dataset_id = self.dataset.id
        if self.options.origin != "cli" and dataset_id in catalog.removed(self.home):
            raise ConfigError(f"{dataset_id} was removed. `canovix ingest {dataset_id}` loads it again.")
        offered = offered_releases(self.dataset, self.options, self.settings, self._known_keys())
        if self.options.file is None:
            recording.record_source(self.home, dataset_id, None, None, self.options.origin)
        return {release.key: release for release in offered}

    def archive_release(self, offered: OfferedRelease) -> None:
        with self._locked(offered.key):
            recording.record_editions(self.home, self.dataset, [self._fetch(offered)])

    def archived_keys(self) -> list[str]:
        """The keys of the archived releases that were asked for."""
        keys, wanted = self._known_keys(), self.options.release
        if wanted is None:
            return keys
        if wanted not in keys:
            known = f" Archived so far: {', '.join(keys)}." if keys else ""
            raise ConfigError(
                f"Neither the source of {self.dataset.id} nor the archive has the release {wanted!r}.{known}"
            )
        return [wanted]

    def source_fault(self, key: str | None, fault: Exception) -> Outcome:
        """Record that a release could not be fetched or, with no key, that the source could not be listed."""
        outcome = Outcome.of_fault(self.dataset.id, key, fault)
        # A mistyped `--file` is seen by whoever typed it, and says nothing of the source.
        if self.options.file is None:
            recording.record_source(self.home, self.dataset.id, key, outcome.problem, self.options.origin)
        return outcome

    def _load(self, offers: Mapping[str, OfferedRelease]) -> list[Outcome]:
        """Load the offered releases or, with none, the archived ones."""
        keys = list(offers) or self.archived_keys()
        if keys and self._is_outdated():
            return self._archive_and_reload(offers)
        unchanged = unchanged_offers(self.rules, offers, self.options)
        if unchanged:
            recording.record_runs(self.rules, [], [])
        outcomes = []
        for key in keys:
            if key in unchanged:
                outcomes.append(Outcome(self.dataset.id, key, "unchanged", unchanged[key]))
            else:
                outcomes += self._load_release(key, offers.get(key))
        return outcomes

    def _load_without_source(self, fault: Outcome) -> list[Outcome]:
        """Do what can be done from the archive when the source cannot be listed."""
        keys, options = self._known_keys(), self.options
        if options.file or not keys or (options.release and options.release not in keys):
            return [fault]
        outcomes = self._load({})
        # Local files that are gone are no fault when what was asked for could be done without them.
        if self.dataset.source.path and any(outcome.status != "unchanged" for outcome in outcomes):
            options.note(f"{self.dataset.id}: loaded from the archive. {fault.reason}")
            return outcomes
        return [fault, *outcomes]

    def _load_release(self, key: str, offered: OfferedRelease | None) -> list[Outcome]:
        with self._locked(key):
            release = catalog.find_release(self.home, self.dataset.id, key)
            try:
                if offered:
                    edition = self._fetch(offered)
                else:
                    edition = archived_edition(
                        self.home, release or catalog.dataset(self.home, self.dataset.id).release(key)
                    )
            except FAULTS as fault:
                return [self.source_fault(key, fault)]
            try:
                if run := unchanged_run(self.rules, edition, release, self.options):
                    recording.record_runs(self.rules, [edition], [])
                    return [Outcome(self.dataset.id, key, "unchanged", run)]
                plan = plan_load(self.rules, edition, self._stored(key), self.options)
                return recording.record_runs(self.rules, [edition], [attempt_load(self.rules, plan, self.options)])
            except FAULTS as fault:
                return [self._load_fault(key, fault)]

    def _stored(self, key: str) -> StoredDataset:
        """The dataset as the load of `key` finds it.

        Only this release and the one loaded last are read again, or a backfill would slow down with every release.
        """
        if self._last is None:
            recording.record_dataset(self.home, self.dataset)
            stored = catalog.dataset(self.home, self.dataset.id)
        else:
            stored, last_key = self._last
            with self.home.read() as ledger:
                fresh = catalog.read_releases(ledger, [stored.id], [last_key, key])[stored.id]
            releases = [release for release in stored.releases if release.key not in (last_key, key)] + fresh
            stored = replace(stored, releases=sorted(releases, key=lambda release: release_order(release.key)))
        self._last = stored, key
        return stored

    def _archive_and_reload(self, offers: Mapping[str, OfferedRelease]) -> list[Outcome]:
        """After a change of rules, archive what is offered and then load every release again."""
        faults = []
        for offered in offers.values():
            try:
                self.archive_release(offered)
            except FAULTS as fault:
                faults.append(self.source_fault(offered.key, fault))
        if faults and self.options.release:
            return faults
        keys = self.archived_keys()
        with self.home.dataset_lock(self.dataset.id):
            if keys and self._is_outdated():
                try:
                    return faults + reload_all(self.rules, catalog.dataset(self.home, self.dataset.id), self.options)
                except FAULTS as fault:
                    return [*faults, self._load_fault(keys[-1], fault)]
        # Another process reloaded the dataset while this one waited for the lock.
        return faults + [outcome for key in keys for outcome in self._load_release(key, None)]

    def _load_fault(self, key: str, fault: Exception) -> Outcome:
        outcome = Outcome.of_fault(self.dataset.id, key, fault)
        recording.record_load_fault(self.home, outcome, self.options.origin)
        return outcome

    def _is_outdated(self) -> bool:
        with self.home.read() as ledger:
            return self.rules.is_outdated(ledger)

    def _known_keys(self) -> list[str]:
        return [key for key in catalog.release_keys(self.home, self.dataset.id) if self.dataset.can_have_release(key)]

    def _fetch(self, offered: OfferedRelease) -> Edition:
        return Archiver(self.home, self.dataset.id, self.options, self.settings).edition(offered)

    @contextmanager
    def _locked(self, key: str) -> Iterator[None]:
        with self.home.dataset_lock(self.dataset.id, shared=True), self.home.lock(f"release {self.dataset.id} {key}"):
            yield


def reload_all(rules: Rules, stored: StoredDataset, options: Options) -> list[Outcome]:
    """Load every release again from the archive, and publish all or none. The caller holds the dataset's lock."""
    log.info("%s: the rules have changed, so every release is loaded again", stored.id)
    releases = [release for release in stored.releases if rules.dataset.can_have_release(release.key)]
    attempts: list[Attempt] = []
    try:
        for release in releases:
            attempts += _reload_release(rules, stored, release, options, attempts)
    except Exception:
        for attempt in attempts:
            discard(rules.home, attempt.run)
        raise
    passed = [attempt.run for attempt in attempts if attempt.passed]
    passed_keys = {run.release for run in passed}
    blocking = [release.key for release in releases if release.served and release.key not in passed_keys]
    if not blocking:
        return recording.record_runs(rules, [], attempts)
    for run in passed:
        discard(rules.home, run)
    failures = recording.record_runs(rules, [], [attempt for attempt in attempts if not attempt.passed])
    reason = f"The rules have changed and now fail on {', '.join(blocking)}, so every release stays as it was."
    return failures + [Outcome(stored.id, run.release, "withheld", reason=reason) for run in passed]


def _reload_release(
    rules: Rules, stored: StoredDataset, release: Release, options: Options, earlier: list[Attempt]
) -> list[Attempt]:
    """Load the newest edition, which the edit may have been meant for. If it fails, load the served one too."""

    def load(file_ids: list[str]) -> Attempt:
        edition = archived_edition(rules.home, release, file_ids)
        return attempt_load(rules, plan_load(rules, edition, stored, options, earlier), options)

    newest = load(release.file_ids)
    if newest.passed or not release.served or release.served.file_ids == release.file_ids:
        return [newest]
    return [load(release.served.file_ids), newest]
