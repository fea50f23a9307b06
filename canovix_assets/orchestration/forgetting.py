"""Taking a removed dataset out of Dagster too, where previews of its rows would otherwise remain."""

import dagster as dg
from dagster._core.storage.event_log import SqlEventLogStorage, SqlEventLogStorageTable

from canovix_assets.orchestration.naming import DATASET_TAG, STAGES, asset_key, partitions_name


def forget(instance: dg.DagsterInstance, dataset_id: str) -> None:
    if not instance.has_asset_key(asset_key(dataset_id, "raw")):
        return
    keys = [asset_key(dataset_id, stage) for stage in (*STAGES, "history")]
    for run_id in instance.get_run_ids(dg.RunsFilter(tags={DATASET_TAG: dataset_id})):
        instance.delete_run(run_id)
    for release in instance.get_dynamic_partitions(partitions_name(dataset_id)):
        instance.delete_dynamic_partition(partitions_name(dataset_id), release)
    # A wipe only hides events, and those of command-line loads belong to no run that could be deleted.
    if isinstance(storage := instance.event_log_storage, SqlEventLogStorage):
        is_its_own = SqlEventLogStorageTable.c.asset_key.in_([key.to_string() for key in keys])
        with storage.index_connection() as connection:
            connection.execute(SqlEventLogStorageTable.delete().where(is_its_own))
    instance.wipe_assets(keys)
