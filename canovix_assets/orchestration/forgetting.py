"""Taking a removed dataset out of Dagster too, where previews of its rows would otherwise remain."""

import dagster as dg

from canovix_assets.orchestration.internals import delete_events
from canovix_assets.orchestration.naming import HISTORY, STAGES, asset_key, partitions_name


def forget(instance: dg.DagsterInstance, dataset_id: str) -> None:
    if not instance.has_asset_key(asset_key(dataset_id, "raw")):
        return
    keys = [asset_key(dataset_id, stage) for stage in STAGES]
    for run_id in delete_events(instance, keys):
        instance.delete_run(run_id)
    for release in instance.get_dynamic_partitions(partitions_name(dataset_id)):
        instance.delete_dynamic_partition(partitions_name(dataset_id), release)
    instance.wipe_assets([*keys, asset_key(dataset_id, HISTORY)])
