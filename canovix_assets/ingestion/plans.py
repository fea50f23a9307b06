"""Deciding whether an edition needs loading, and what its gate compares it with."""

from collections.abc import Sequence

from canovix_assets.config.dataset import Releases
from canovix_assets.ingestion.attempts import Attempt, LoadPlan
from canovix_assets.ingestion.editions import Edition
from canovix_assets.ingestion.offers import belongs
from canovix_assets.ingestion.options import Options
from canovix_assets.ingestion.rules import Rules
from canovix_assets.pipeline.job import Baseline
from canovix_assets.release_keys import release_order
from canovix_assets.store import catalog
from canovix_assets.store.entries import Release, Run, StoredDataset


def is_outdated(rules: Rules, stored: StoredDataset | None) -> bool:
    """Whether rows are published that the config, as it now stands, would not give."""
    published = stored.published if stored else []
    return any(run.rules != rules.fingerprint or not belongs(rules.dataset, run.release) for run in published)


def is_partial(edition: Edition, release: Release | None, options: Options) -> bool:
    earlier = _same_files(edition, release)
    if options.release == edition.release and options.partial is not None:
        return options.partial
    # A flag that names no release speaks of what is new, and leaves the rest as it was.
    if earlier and (earlier.status == "published" or not options.partial):
        return earlier.partial
    return bool(options.partial)


def _same_files(edition: Edition, release: Release | None) -> Run | None:
    runs = (release.served, release.latest) if release else ()
    return next((run for run in runs if run and run.file_ids == edition.file_ids), None)


def unchanged_run(rules: Rules, edition: Edition, release: Release | None, options: Options) -> Run | None:
    """The served run, if this load would only repeat it and no failure has come since."""
    if options.force or not release or not release.served or release.served != release.latest:
        return None
    run = release.served
    is_same = run.identity == rules.identity(edition, is_partial(edition, release, options))
    return run if is_same and all(path.exists() for path in rules.home.paths(run.silver + run.quarantine)) else None


def plan(
    rules: Rules, edition: Edition, stored: StoredDataset | None, options: Options, pending: Sequence[Attempt] = ()
) -> LoadPlan:
    """`pending` are the loads of earlier releases that will be published with this one."""
    release = stored.find_release(edition.release) if stored else None
    partial = is_partial(edition, release, options)
    served = release.served if release and release.served and release.served.file_ids == edition.file_ids else None
    # Files that are already served have been measured against their neighbour.
    may_shrink = partial or rules.dataset.kind is not Releases.SNAPSHOT or bool(served and not served.partial)
    baseline = _baseline(rules, edition.release, stored, pending)
    if baseline and may_shrink:
        baseline = None if partial else Baseline(None, baseline.categories)
    excused = catalog.report(rules.home, served)["gate"]["reasons"] if served and served.accepted else ()
    return LoadPlan(edition, partial, baseline, excused)


def _baseline(rules: Rules, key: str, stored: StoredDataset | None, pending: Sequence[Attempt]) -> Baseline | None:
    categories = {made.run.id: made.categories for made in pending}
    runs = [*(stored.published if stored else []), *(made.run for made in pending if made.passed)]
    is_single = rules.dataset.kind is Releases.SINGLE
    earlier = [
        r
        for r in runs
        if r.rules == rules.fingerprint
        and not r.partial
        and (is_single or release_order(r.release) < release_order(key))
    ]
    if not earlier:
        return None
    run = max(earlier, key=lambda run: release_order(run.release))
    return Baseline(
        run.rows_served, categories[run.id] if run.id in categories else catalog.categories(rules.home, run)
    )
