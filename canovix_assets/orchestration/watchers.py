"""The sensor and the schedule that reach the network. Both are off until `canovix up --watch` or their switch."""

import os
import time
from collections.abc import Sequence
from contextlib import closing

import dagster as dg

from canovix_assets.config.dataset import Dataset
from canovix_assets.orchestration import naming
from canovix_assets.settings import Settings, number_setting
from canovix_assets.store.home import Home
from canovix_assets.watching.backlog import Due

TICK_SECONDS = 30
_UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


def _status() -> str:
    return "RUNNING" if os.environ.get("CANOVIX_WATCH") == "1" else "STOPPED"


def portal_sensor(datasets: Sequence[Dataset]) -> dg.SensorDefinition:
    watched = [dataset for dataset in datasets if dataset.source.is_polled]
    interval, loaded_at = number_setting("CANOVIX_POLL_SECONDS", 3600), time.time()

    @dg.sensor(
        asset_selection=dg.AssetSelection.assets(*(key for dataset in watched for key in _keys(dataset.id))),
        minimum_interval_seconds=max(1, min(int(interval), TICK_SECONDS)),
        default_status=dg.DefaultSensorStatus[_status()],
    )
    def portal(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Looks hourly at the portal, pages and folders, and runs each release that is new or changed."""
        # A restart, an edited config or a flick of the switch is a reason not to wait out the hour.
        polled_at, started_at = float(context.cursor or 0), time.time()
        if polled_at > max(started_at - interval, loaded_at, context.last_sensor_start_time or 0):
            return dg.SensorResult(
                skip_reason=f"The next search is in {(polled_at + interval - started_at) / 60:.0f} min."
            )
        # Every run loads the definitions, and only this needs the portal's client.
        from canovix_assets.watching.poll import poll

        with closing(Home.open()) as home:
            found = poll(home, watched, Settings.from_environment(), busy(context.instance))
        return dg.SensorResult(
            run_requests=[_request(due) for due in found.due],
            dynamic_partitions_requests=_partitions(found.due),
            skip_reason=None if found.due else " ".join(["Nothing to load.", *found.notes[:20]]),
            cursor=str(started_at if found.finished else 0),
        )

    return portal


def daily_schedule(job: dg.JobDefinition) -> dg.ScheduleDefinition:
    status = dg.DefaultScheduleStatus[_status()]
    return dg.ScheduleDefinition(
        "daily", job=job, cron_schedule="20 4 * * *", execution_timezone="Europe/Bucharest", default_status=status
    )


def busy(instance: dg.DagsterInstance) -> set[tuple[str, str]]:
    runs = instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED))
    return {
        (key.path[0], naming.release_of(run))
        for run in runs
        for key in run.asset_selection or ()
        if key.path[-1] == "silver"
    }


def _keys(dataset_id: str) -> list[dg.AssetKey]:
    return [naming.asset_key(dataset_id, stage) for stage in naming.STAGES]


def _request(due: Due) -> dg.RunRequest:
    return dg.RunRequest(
        due.run_key, partition_key=naming.partition_of(due.release), asset_selection=_keys(due.dataset_id)
    )


def _partitions(dues: Sequence[Due]) -> list[dg.AddDynamicPartitionsRequest]:
    keys: dict[str, list[str]] = {}
    for due in sorted(dues):
        if naming.partition_of(due.release):
            keys.setdefault(naming.partitions_name(due.dataset_id), []).append(due.release)
    return [dg.AddDynamicPartitionsRequest(name, releases) for name, releases in keys.items()]
