"""Deciding whether an edition needs loading, and what its gate compares it with."""

import logging
from collections.abc import Mapping, Sequence

from canovix_assets.alerts.outbox import fetch_subject, standing_causes
from canovix_assets.config.dataset import Releases
from canovix_assets.ingestion.conventions import proofs_beside
from canovix_assets.ingestion.editions import Edition, already_archived
from canovix_assets.ingestion.expectations import Measured, missing_periods
from canovix_assets.ingestion.loading import Attempt, LoadPlan
from canovix_assets.ingestion.options import Options
from canovix_assets.ingestion.rules import Rules
from canovix_assets.pipeline.job import Baseline
from canovix_assets.release_keys import release_order
from canovix_assets.sources.offer import OfferedRelease
from canovix_assets.store import catalog
from canovix_assets.store.entries import Release, Run, StoredDataset

log = logging.getLogger(__name__)


def unchanged_offers(rules: Rules, offers: Mapping[str, OfferedRelease], options: Options) -> dict[str, Run]:
    """The served run of each offered release for which there is nothing to fetch, load or record.

    It reads the ledger once and takes no lock, so that an ingest of hundreds of unchanged releases stays quick.
    """
    if not offers or options.force or options.file:
        return {}
    with rules.home.read() as ledger:
        editions = already_archived(rules.home, ledger, rules.dataset.id, offers.values())
        open_alerts = standing_causes(ledger, rules.dataset.id)
    unchanged = {}
    for release, edition in editions:
        run = unchanged_run(rules, edition, release, options)
        if run and fetch_subject(release.key) not in open_alerts:
            unchanged[release.key] = run
    return unchanged


def unchanged_run(rules: Rules, edition: Edition, release: Release | None, options: Options) -> Run | None:
    """The served run, if this load would only repeat it and no failure has come since."""
    if options.force or not release or not release.served or release.served != release.latest:
        return None
    run = release.served
    if run.identity != rules.identity(edition, _is_partial(edition, release, options), run.columns):
        return None
    has_its_parts = all(path.exists() for path in rules.home.paths(run.silver + run.quarantine))
    return run if has_its_parts else None


def plan_load(
    rules: Rules, edition: Edition, stored: StoredDataset | None, options: Options, pending: Sequence[Attempt] = ()
) -> LoadPlan:
    """Plan one edition's load. `pending` are the loads of earlier releases that will be published with it."""
    release = stored.find_release(edition.release) if stored else None
    partial = _is_partial(edition, release, options)
    served = release.served if release else None
    # The served run, if it was made from these very files.
    reloaded = served if served and rules.has_same_source(served, edition) else None
    accepted = reloaded if reloaded and reloaded.accepted else None
    missing = _periods_missing_before(rules, edition.release, stored)
    others = [*(stored.published if stored else ()), *(attempt.run for attempt in pending if attempt.passed)]
    elsewhere = proofs_beside(edition.release, others)
    if partial:
        return LoadPlan(edition, partial, None, accepted, None, missing, elsewhere)

    previous = _previous_release(rules, edition.release, stored, pending)
    # Files that are served as complete passed the shrink gate when they were first loaded.
    is_measured = reloaded is not None and not reloaded.partial
    expected_rows = None if is_measured else _expected_rows(rules, served, previous)
    log.debug("%s %s: the gate expects about %s rows", rules.dataset.id, edition.release, expected_rows)
    before = _measured(rules, previous, pending) if previous else None
    baseline = Baseline(expected_rows, before.report["drift"]["new_columns"] if before else (), _units(rules, before))
    return LoadPlan(edition, partial, baseline, accepted, before, missing, elsewhere)


def _units(rules: Rules, before: Measured | None) -> dict[str, str]:
    """The units that a series must keep. A snapshot serves one release, so its unit may change."""
    if before is None or rules.dataset.kind is not Releases.SERIES:
        return {}
    declared = {column.name for column in rules.dataset.columns if column.unit}
    units = {}
    for name, column in before.report["columns"].items():
        if unit := column.get("stated_unit", None if name in declared else column.get("unit")):
            units[name] = unit
    return units


def _is_partial(edition: Edition, release: Release | None, options: Options) -> bool:
    """Whether the edition is known to lack rows. The mark stays with its files."""
    if options.release == edition.release and options.partial is not None:
        return options.partial
    for run in (release.served, release.latest) if release else ():
        if run and run.file_ids == edition.file_ids:
            # A `--partial` that names no release speaks of what is new, and leaves published files as they were.
            if run.status == "published" or not options.partial:
                return run.partial
            break
    return bool(options.partial)


def _previous_release(rules: Rules, key: str, stored: StoredDataset | None, pending: Sequence[Attempt]) -> Run | None:
    """The newest complete run before this release, under the same rules. A `single` dataset follows itself."""
    runs = [attempt.run for attempt in pending if attempt.passed] + (stored.published if stored else [])
    runs = [run for run in runs if run.rules == rules.fingerprint and not run.partial]
    if rules.dataset.kind is not Releases.SINGLE:
        runs = [run for run in runs if release_order(run.release) < release_order(key)]
    return max(runs, key=lambda run: release_order(run.release), default=None)


def _expected_rows(rules: Rules, served: Run | None, previous: Run | None) -> int | None:
    """The number of rows that the shrink gate measures new files against.

    New files are measured against the complete edition that they replace, under whatever rules it was loaded. A
    snapshot is also measured against the release before it. The releases of a series may differ in size.
    """
    if served and rules.dataset.is_model:
        # Another query answers another question.
        is_same_query = catalog.run_config(rules.home, served).source == rules.dataset.source
        return served.rows_served if is_same_query else None
    replaced = served
    if served and served.partial:
        replaced = catalog.last_complete_run(rules.home, served.dataset_id, served.release)
    compared = [replaced, previous] if rules.dataset.kind is Releases.SNAPSHOT else [replaced]
    return max((run.rows_served or 0 for run in compared if run), default=None)


def _measured(rules: Rules, run: Run, pending: Sequence[Attempt]) -> Measured:
    for attempt in pending:
        if attempt.run is run:
            return Measured(run, attempt.report, attempt.categories)
    return Measured.of(rules.home, run)


def _periods_missing_before(rules: Rules, key: str, stored: StoredDataset | None) -> list[str]:
    if stored is None or rules.dataset.kind is not Releases.SERIES:
        return []
    return missing_periods({key, *(run.release for run in stored.published)}).get(key, [])
