"""Reloading a dataset from the archive after its rules changed: every release switches together, or none."""

from canovix_assets.ingestion.attempts import Attempt, attempt, discard
from canovix_assets.ingestion.editions import archived_edition
from canovix_assets.ingestion.offers import belongs
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.plans import plan
from canovix_assets.ingestion.recording import record_runs
from canovix_assets.ingestion.rules import Rules
from canovix_assets.store.entries import Release, StoredDataset


def switch(rules: Rules, stored: StoredDataset, options: Options) -> list[Outcome]:
    """The caller holds the dataset's lock alone."""
    releases = [release for release in stored.releases if belongs(rules.dataset, release.key)]
    made: list[Attempt] = []
    try:
        for release in releases:
            made += _reload(rules, stored, release, options, made)
    except Exception:
        for unwanted in made:
            discard(rules.home, unwanted.run)
        raise
    passed = {one.run.release for one in made if one.passed}
    blocking = [release.key for release in releases if release.served and release.key not in passed]
    if not blocking:
        return record_runs(rules, [], made)
    reason = f"The rules have changed and now fail on {', '.join(blocking)}, so every release stays as it was."
    withheld = [one.run for one in made if one.passed]
    for run in withheld:
        discard(rules.home, run)
    outcomes = record_runs(rules, [], [one for one in made if not one.passed])
    return outcomes + [Outcome(stored.id, run.release, "withheld", reason=reason) for run in withheld]


def _reload(
    rules: Rules, stored: StoredDataset, release: Release, options: Options, earlier: list[Attempt]
) -> list[Attempt]:
    """The newest edition, which the edit may have been meant for; failing that, also the one that is served."""

    def load(file_ids: list[str]) -> Attempt:
        edition = archived_edition(rules.home, release, file_ids)
        return attempt(rules, plan(rules, edition, stored, options, earlier), options)

    newest = load(release.file_ids)
    if newest.passed or not release.served or release.served.file_ids == release.file_ids:
        return [newest]
    return [load(release.served.file_ids), newest]
