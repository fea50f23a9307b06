"""What the pinned Dagster can do only through its private API. Check each of these when the pin moves."""

from collections.abc import Collection, Iterable
from datetime import datetime

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)
from dagster._core.events import StepMaterializationData
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.scheduler.instigation import InstigatorStatus
from dagster._core.storage.event_log import SqlEventLogStorage, SqlEventLogStorageTable
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable


def report_materialization(instance: dg.DagsterInstance, made: dg.AssetMaterialization, moment: datetime) -> None:
    """`report_runless_asset_event` takes no time."""
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION.value
    event = dg.DagsterEvent(kind, RUNLESS_JOB_NAME, event_specific_data=StepMaterializationData(made))
    instance.report_dagster_event(event, RUNLESS_RUN_ID, timestamp=moment.timestamp())


def check_target(made: dg.EventLogRecord) -> Target:
    """The public `AssetCheckEvaluation` takes this class, which is not exported."""
    return Target(storage_id=made.storage_id, run_id=made.run_id, timestamp=made.timestamp)


def delete_runless_checks(instance: dg.DagsterInstance, key: dg.AssetKey, partition: str) -> None:
    """A partition's second result without a run breaks a unique index, and `wipe_assets` would take every partition."""
    earlier = {"asset_key": key.to_string(), "partition": partition, "run_id": RUNLESS_RUN_ID}
    with _storage(instance).index_connection() as connection:
        connection.execute(AssetCheckExecutionsTable.delete().filter_by(**earlier))


def delete_events(instance: dg.DagsterInstance, keys: Iterable[dg.AssetKey]) -> set[str]:
    """Returns the runs that they were of. `wipe_assets` only hides events, and `delete_run` misses those of no run."""
    events = SqlEventLogStorageTable
    deletion = events.delete().where(events.c.asset_key.in_([key.to_string() for key in keys]))
    with _storage(instance).index_connection() as connection:
        return set(filter(None, connection.scalars(deletion.returning(events.c.run_id))))


def reset_stopped(instance: dg.DagsterInstance, names: Collection[str]) -> None:
    """Give sensors and schedules that were stopped their default status. The UI's own reset needs it running."""
    for state in instance.all_instigator_state():
        if state.instigator_name in names and state.status is InstigatorStatus.STOPPED:
            instance.update_instigator_state(state.with_status(InstigatorStatus.DECLARED_IN_CODE))


def _storage(instance: dg.DagsterInstance) -> SqlEventLogStorage:
    assert isinstance(instance.event_log_storage, SqlEventLogStorage)
    return instance.event_log_storage
