"""Materializations that say which version of each input they were made from, as Dagster's "Unsynced" badge needs.

Dagster records that only for an asset that a run was asked for, and from what it knew when the run began.
"""

from collections.abc import Iterable

import dagster as dg

from canovix_assets.orchestration import internals, naming
from canovix_assets.orchestration.results import MirroredLoad
from canovix_assets.store import derived


def report(instance: dg.DagsterInstance, load: MirroredLoad, result: dg.MaterializeResult[None]) -> None:
    """Report a stage with no run. It bears the time of the load, so an old one does not pass for fresh."""
    assert result.asset_key and result.data_version
    parents = naming.parent_keys(load.dataset, result.asset_key.path[-1])
    tags = internals.version_tags(result.data_version) | _input_tags(instance, load, parents)
    partition = naming.partition_of(load.run.release)
    made = dg.AssetMaterialization(result.asset_key, None, result.metadata, partition, tags)
    internals.report_materialization(instance, made, load.run.finished_at)


def is_shown(instance: dg.DagsterInstance, load: MirroredLoad, result: dg.MaterializeResult[None]) -> bool:
    """Whether Dagster has this version of the stage as its newest."""
    assert result.asset_key
    partition = naming.partition_of(load.run.release)
    wanted = dg.AssetRecordsFilter(result.asset_key, asset_partitions=[partition] if partition else None)
    newest = instance.fetch_materializations(wanted, limit=1).records
    return bool(newest) and internals.data_version(newest[0]) == result.data_version


def after_own_stages(
    instance: dg.DagsterInstance, load: MirroredLoad, result: dg.MaterializeResult[None]
) -> dg.MaterializeResult[None]:
    """A run's result, as made from the stage before it, which may have been reported since the run began."""
    assert result.asset_key
    parents = naming.parent_keys(load.dataset, result.asset_key.path[-1])
    tags = _input_tags(instance, load, (key for key in parents if key.path[0] == load.dataset.id))
    return dg.MaterializeResult(
        asset_key=result.asset_key, metadata=result.metadata, data_version=result.data_version, tags=tags
    )


def _input_tags(instance: dg.DagsterInstance, load: MirroredLoad, parents: Iterable[dg.AssetKey]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for key in parents:
        newest = next(iter(instance.fetch_materializations(key, limit=1).records), None)
        version = internals.data_version(newest)
        # A history that the command line built is shown by a run that has yet to start.
        if key.path[-1] == "history" and (built := derived.current(load.home, "history", key.path[0])):
            version = dg.DataVersion(built.fingerprint)
        tags |= internals.input_tags(key, version, newest)
    return tags
