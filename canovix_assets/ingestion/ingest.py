"""The three ways in: archive what a source offers, load from the archive, or both at once."""

from dataclasses import replace

from canovix_assets.config.dataset import Dataset
from canovix_assets.ingestion.editions import Edition, archived_edition
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.ingestion.rules import Rules
from canovix_assets.ingestion.steps import FAULTS, Steps
from canovix_assets.settings import Settings
from canovix_assets.store import catalog, warehouse
from canovix_assets.store.home import Home


def ingest(
    home: Home, dataset: Dataset, options: Options | None = None, settings: Settings | None = None
) -> list[Outcome]:
    """Load what is new or changed. One release's fault never stops the others."""
    steps = Steps(Rules.of(home, dataset), options or Options(), settings or Settings.from_environment())
    outcomes = _ingest(steps)
    warehouse.refresh(home)
    return outcomes


def _ingest(steps: Steps) -> list[Outcome]:
    try:
        offered = steps.offered()
    except FAULTS as fault:
        return _without_source(steps, steps.faulted(None, fault))
    if len(offered) == 1 and (steps.options.file or steps.options.partial):
        steps = replace(steps, options=replace(steps.options, release=offered[0].key))
    if offered and not steps.is_outdated():
        return [one for release in offered for one in steps.load(release.key, release)]
    faults = []
    for release in offered:
        try:
            steps.archive(release)
        except FAULTS as fault:
            faults.append(steps.faulted(release.key, fault))
    return faults if faults and steps.options.release else faults + steps.load_archived()


def _without_source(steps: Steps, fault: Outcome) -> list[Outcome]:
    stored, options = steps.stored(), steps.options
    if options.file or not stored or (options.release and not stored.find_release(options.release)):
        return [fault]
    outcomes = steps.load_archived()
    # Local files that are gone are no fault when what was asked for could be done without them.
    if steps.rules.dataset.source.path and any(outcome.status != "unchanged" for outcome in outcomes):
        options.note(f"{stored.id}: loaded from the archive. {fault.reason}")
        return outcomes
    return [fault, *outcomes]


def archive(
    home: Home, dataset: Dataset, release: str | None = None, file: str | None = None, settings: Settings | None = None
) -> list[Edition]:
    """Bring the source's files into the archive, without loading them."""
    options = Options(release, file, origin="dagster")
    steps, key = Steps(Rules.of(home, dataset), options, settings or Settings.from_environment()), None
    try:
        for offered in (releases := steps.offered()):
            key = offered.key
            steps.archive(offered)
    except FAULTS as fault:
        steps.faulted(key, fault)
        raise
    keys = [offered.key for offered in releases] or steps.archived_keys()
    return [archived_edition(home, catalog.dataset(home, dataset.id).release(key)) for key in keys]


def load(home: Home, dataset: Dataset, options: Options | None = None) -> list[Outcome]:
    """Load from the archive alone."""
    outcomes = Steps(Rules.of(home, dataset), options or Options(), Settings.from_environment()).load_archived()
    warehouse.refresh(home)
    return outcomes
