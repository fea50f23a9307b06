"""A config's assets: raw, silver, quarantine and quality."""

from collections.abc import Iterator
from datetime import timedelta

import dagster as dg

from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import ConfigError
from canovix_assets.orchestration import checks
from canovix_assets.orchestration.loading import RUN_OPTIONS, materialize
from canovix_assets.orchestration.markdown import literal
from canovix_assets.orchestration.naming import asset_key, is_partitioned, partitions_name
from canovix_assets.orchestration.normalizer import plain_failures
from canovix_assets.orchestration.results import Result
from canovix_assets.semantics.lookups import upstream_datasets


def dataset_assets(dataset: Dataset) -> dg.AssetsDefinition:
    """One step makes all four. As separate steps, a failed gate would also block the quarantine that explains it."""
    partitions = dg.DynamicPartitionsDefinition(name=partitions_name(dataset.id)) if is_partitioned(dataset) else None

    @dg.multi_asset(
        name=f"load_{dataset.id}",
        specs=_specs(dataset, partitions),
        check_specs=_check_specs(dataset, partitions),
        can_subset=True,
        config_schema=RUN_OPTIONS,
        required_resource_keys={"normalizer"},
    )
    def load(context: dg.AssetExecutionContext) -> Iterator[Result]:
        with plain_failures():
            yield from materialize(context, context.resources.normalizer, dataset)

    return load


def _specs(dataset: Dataset, partitions: dg.DynamicPartitionsDefinition | None) -> list[dg.AssetSpec]:
    def spec(stage: str, description: str, *deps: dg.AssetKey, stale_after_days: int | None = None) -> dg.AssetSpec:
        return dg.AssetSpec(
            asset_key(dataset.id, stage),
            deps=deps,
            description=description,
            group_name=dataset.id,
            partitions_def=partitions,
            skippable=True,
            freshness_policy=dg.FreshnessPolicy.time_window(timedelta(stale_after_days)) if stale_after_days else None,
        )

    about = "\n\n".join(map(literal, filter(None, (dataset.title or dataset.id, dataset.description))))
    lookups = [asset_key(name, "silver") for name in upstream_datasets(dataset) if name != dataset.id]
    return [
        raw := spec("raw", "The source's files, archived as published."),
        silver := spec("silver", about, raw.key, *lookups, stale_after_days=dataset.stale_after_days),
        quarantine := spec("quarantine", "The rows that are not served, and why.", silver.key),
        spec("quality", "The quality report, and the error patterns in the files.", quarantine.key),
    ]


def _check_specs(dataset: Dataset, partitions: dg.DynamicPartitionsDefinition | None) -> list[dg.AssetCheckSpec]:
    silver = asset_key(dataset.id, "silver")
    return [
        dg.AssetCheckSpec(name, asset=silver, description=text, blocking=name == checks.GATE, partitions_def=partitions)
        for name, text in checks.DESCRIPTIONS.items()
    ]


def broken_config(name: str, fault: ConfigError) -> dg.AssetSpec:
    """It can be seen but not run, so it never fails a run of everything else."""
    description = "\n\n".join(map(literal, str(fault).splitlines()))
    return dg.AssetSpec(["_broken", name], description=description, group_name="_broken_configs")
