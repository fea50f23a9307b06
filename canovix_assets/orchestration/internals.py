"""What the pinned Dagster can do only through its private API. Check each of these when the pin moves."""

import json
from collections.abc import Collection
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import alembic.util
import dagster as dg
from dagster._core.definitions import data_version as versioning
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)
from dagster._core.events import StepMaterializationData
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.scheduler.instigation import InstigatorStatus
from dagster._core.storage.event_log import SqlEventLogStorage, SqlEventLogStorageTable, SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable, AssetKeyTable
from sqlalchemy import or_

from canovix_assets.store.vacuum import rewrite_tables

_ASSET_TABLES = (AssetCheckExecutionsTable, AssetKeyTable)


@cache
def find_migrations_once() -> None:
    """Stop the code server from growing by 40 MB a day.

    Each tick of a sensor opens Dagster's storage, which has Alembic find its migrations. Alembic then keeps a context
    manager until the process ends, and takes a new one each time that it is asked.
    """
    alembic.util.coerce_resource_to_filename = cache(alembic.util.coerce_resource_to_filename)


def read_value(instance: dg.DagsterInstance, key: str) -> Any:
    """A JSON value that is kept in the instance. A sensor's cursor would be stored again with every tick."""
    return json.loads(instance.daemon_cursor_storage.get_cursor_values({key}).get(key, "null"))


def write_value(instance: dg.DagsterInstance, key: str, value: object) -> None:
    instance.daemon_cursor_storage.set_cursor_values({key: json.dumps(value)})


def report_materialization(instance: dg.DagsterInstance, made: dg.AssetMaterialization, moment: datetime) -> None:
    """Report it as made at `moment`. `report_runless_asset_event` takes no time."""
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION.value
    event = dg.DagsterEvent(kind, RUNLESS_JOB_NAME, event_specific_data=StepMaterializationData(made))
    instance.report_dagster_event(event, RUNLESS_RUN_ID, timestamp=moment.timestamp())


def data_version(made: dg.EventLogRecord | None) -> dg.DataVersion:
    found = made and versioning.extract_data_version_from_entry(made.event_log_entry)
    return found or versioning.DEFAULT_DATA_VERSION


def version_tags(version: dg.DataVersion) -> dict[str, str]:
    """The tags that give a materialization its version. Without a version of the code, its inputs' are not read."""
    return {
        versioning.DATA_VERSION_TAG: version.value,
        versioning.DATA_VERSION_IS_USER_PROVIDED_TAG: "true",
        versioning.CODE_VERSION_TAG: "reported",
    }


def input_tags(key: dg.AssetKey, version: dg.DataVersion, newest: dg.EventLogRecord | None) -> dict[str, str]:
    """The tags that say which version of an input a materialization was made from."""
    pointer = str(newest.storage_id) if newest else versioning.NULL_EVENT_POINTER
    return {
        versioning.get_input_data_version_tag(key): version.value,
        versioning.get_input_event_pointer_tag(key): pointer,
    }


def check_target(made: dg.EventLogRecord) -> Target:
    """The public `AssetCheckEvaluation` takes this class, which is not exported."""
    return Target(storage_id=made.storage_id, run_id=made.run_id, timestamp=made.timestamp)


def delete_runless_checks(instance: dg.DagsterInstance, key: dg.AssetKey, partition: str) -> None:
    """A partition's second result without a run breaks a unique index, and `wipe_assets` would take every partition."""
    earlier = {"asset_key": key.to_string(), "partition": partition, "run_id": RUNLESS_RUN_ID}
    with _storage(instance).index_connection() as connection:
        connection.execute(AssetCheckExecutionsTable.delete().filter_by(**earlier))


def erase_assets(instance: dg.DagsterInstance, keys: Collection[dg.AssetKey], run_ids: Collection[str]) -> None:
    """Delete these assets' events and check results, and these runs, leaving none of their bytes in the database.

    `wipe_assets` only hides events, and goes on hiding those that are later reported with an earlier time.
    `delete_run` misses the events of no run.
    """
    storage = _storage(instance)
    names = [key.to_string() for key in keys]
    events = SqlEventLogStorageTable.c
    # A check's event has no asset key of its own, so it is known by its text.
    names_asset = or_(*(events.event.contains(f'"path": {name}', autoescape=True) for name in names))
    is_check = events.dagster_event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
    deletion = SqlEventLogStorageTable.delete().where(events.asset_key.in_(names) | (is_check & names_asset))
    for run_id in run_ids:
        instance.delete_run(run_id)
    with storage.run_connection(RUNLESS_RUN_ID) as connection:
        connection.execute(deletion)
    with storage.index_connection() as connection:
        connection.execute(deletion)
        for table in _ASSET_TABLES:
            connection.execute(table.delete().where(table.c.asset_key.in_(names)))
    if isinstance(storage, SqliteEventLogStorage):
        for run_id in run_ids:
            shard = Path(storage.path_for_shard(run_id))
            for file in shard.parent.glob(f"{shard.name}*"):
                file.unlink()
        with storage.run_connection(RUNLESS_RUN_ID) as connection:
            rewrite_tables(connection, ())
    with storage.index_connection() as connection:
        if connection.dialect.name in ("sqlite", "postgresql"):
            rewrite_tables(connection, [table.name for table in (SqlEventLogStorageTable, *_ASSET_TABLES)])


def reset_stopped(instance: dg.DagsterInstance, names: Collection[str]) -> None:
    """Give sensors and schedules that were stopped their default status. The UI's own reset needs it running."""
    for state in instance.all_instigator_state():
        if state.instigator_name in names and state.status is InstigatorStatus.STOPPED:
            instance.update_instigator_state(state.with_status(InstigatorStatus.DECLARED_IN_CODE))


def _storage(instance: dg.DagsterInstance) -> SqlEventLogStorage:
    assert isinstance(instance.event_log_storage, SqlEventLogStorage)
    return instance.event_log_storage
