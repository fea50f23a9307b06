"""Work that spans datasets, which Dagster's backfills cannot. The ledger sensor shows each load on its assets."""

from collections import Counter
from collections.abc import Iterable

import dagster as dg
from pydantic import Field

from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import find_config, load_configs
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.findings.stored import analyse_dataset
from canovix_assets.ingestion.dependencies import upstream_first
from canovix_assets.ingestion.options import Options
from canovix_assets.maintenance.pruning import prune
from canovix_assets.orchestration.naming import FAILURE_TAG, origin_of
from canovix_assets.orchestration.normalizer import Normalizer, plain_failures, without_secrets
from canovix_assets.orchestration.sensors import busy
from canovix_assets.store import catalog


class IngestOptions(dg.Config):
    #: All of them, when none is named.
    datasets: list[str] = Field(default=[])
    force: bool = False


class OnboardOptions(dg.Config):
    #: As the options of `canovix onboard`.
    publisher: str | None = None
    limit: int | None = Field(default=None, ge=1)
    retry: bool = False


@dg.op
def draft_and_load(context: dg.OpExecutionContext, config: OnboardOptions, normalizer: Normalizer) -> None:
    from canovix_assets.onboarding.onboard import onboard_portal

    counts = Counter[str]()
    with plain_failures():
        home, settings = normalizer.home, normalizer.settings
        for result in onboard_portal(home, settings, config.publisher, config.limit, config.retry, context.log.info):
            context.log.info(without_secrets(f"{result.status}: {result.resource} {', '.join(result.datasets)}"))
            counts[result.status] += 1
            # The sensor cannot follow a load whose config it has yet to see.
            for dataset_id in result.datasets:
                normalizer.follow(dataset_id)
    context.add_output_metadata(counts)


@dg.op
def ingest_datasets(context: dg.OpExecutionContext, config: IngestOptions, normalizer: Normalizer) -> None:
    with plain_failures():
        named = [find_config(normalizer.settings.configs, name) for name in config.datasets]
        datasets = upstream_first(named or _configured(normalizer))
        _load_each(context, normalizer, [(dataset, None) for dataset in datasets], config.force)


@dg.op
def recheck_sources(context: dg.OpExecutionContext, normalizer: Normalizer) -> None:
    from canovix_assets.watching.poll import recheck

    with plain_failures():
        datasets = {dataset.id: dataset for dataset in _configured(normalizer)}
        found = recheck(normalizer.home, datasets.values(), normalizer.settings, busy(context.instance))
        for note in found.notes:
            context.log.warning(without_secrets(note))
        _load_each(context, normalizer, [(datasets[due.dataset_id], due.release) for due in found.due])


@dg.op
def free_space(context: dg.OpExecutionContext, normalizer: Normalizer) -> None:
    with plain_failures():
        freed = prune(normalizer.home)
    context.add_output_metadata({"files": freed.files, "bytes": freed.bytes})


@dg.job
def ingest_all() -> None:
    """Loads what is new or changed in every dataset, as `canovix ingest --all` does."""
    ingest_datasets()


@dg.job
def onboard() -> None:
    """Drafts a config for the newest release of each family on the portal, and loads it. Resumes where it stopped."""
    draft_and_load()


@dg.job
def upkeep() -> None:
    """Loads the URL sources that have changed, notices withdrawn packages, and prunes."""
    recheck_sources()
    free_space()


def _configured(normalizer: Normalizer) -> list[Dataset]:
    """Every dataset whose config loads, except those that a person has removed."""
    datasets = load_configs(normalizer.settings.configs).datasets
    removed = catalog.removed(normalizer.home)
    return [dataset for dataset in datasets.values() if dataset.id not in removed]


def _load_each(
    context: dg.OpExecutionContext,
    normalizer: Normalizer,
    wanted: Iterable[tuple[Dataset, str | None]],
    force: bool = False,
) -> None:
    """Load each dataset, or one release of it. One's fault never stops the others, but fails the run at the end."""
    failures: list[str] = []
    config_faults: list[str] = []
    for dataset, release in wanted:
        options = Options(release, force=force, origin=origin_of(context.run.run_id))
        try:
            outcomes = normalizer.ingest(dataset, options)
        except ConfigError as fault:
            config_faults.append(str(fault))
            continue
        for outcome in outcomes:
            line = normalizer.describe(dataset, outcome)
            context.log.info(line)
            if outcome.status == "published":
                analyse_dataset(normalizer.home, dataset.id, outcome.release)
            elif not outcome.ok:
                failures.append(line)
    normalizer.send_alerts()
    if config_faults:
        raise ConfigError("\n".join([*config_faults, *failures]))
    if failures:
        # Each has raised its own alert.
        context.instance.add_run_tags(context.run.run_id, {FAILURE_TAG: "failed"})
        raise Refused("\n".join(failures))
