"""Taking a removed dataset out of Dagster too, where previews of its rows would otherwise remain."""

import dagster as dg
from dagster._core.storage.event_log import SqlEventLogStorage, SqlEventLogStorageTable

from canovix_assets.orchestration.naming import HISTORY, STAGES, asset_key, partitions_name


def forget(instance: dg.DagsterInstance, dataset_id: str) -> None:
    if not instance.has_asset_key(asset_key(dataset_id, "raw")):
        return
    keys = [asset_key(dataset_id, stage) for stage in STAGES]
    for run_id in _delete_events(instance, keys):
        instance.delete_run(run_id)
    for release in instance.get_dynamic_partitions(partitions_name(dataset_id)):
        instance.delete_dynamic_partition(partitions_name(dataset_id), release)
    instance.wipe_assets([*keys, asset_key(dataset_id, HISTORY)])


def _delete_events(instance: dg.DagsterInstance, keys: list[dg.AssetKey]) -> set[str]:
    """Returns the runs that they were of. A wipe only hides events, and command-line loads have no run to delete."""
    storage, events = instance.event_log_storage, SqlEventLogStorageTable
    assert isinstance(storage, SqlEventLogStorage)
    deletion = events.delete().where(events.c.asset_key.in_([key.to_string() for key in keys]))
    with storage.index_connection() as connection:
        return set(filter(None, connection.scalars(deletion.returning(events.c.run_id))))
