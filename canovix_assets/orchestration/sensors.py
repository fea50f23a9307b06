"""The sensors and the schedule that watch the sources, and the sensor that sends alerts."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing

import dagster as dg

from canovix_assets.alerts import health
from canovix_assets.alerts.delivery import deliver
from canovix_assets.alerts.messages import Occasion
from canovix_assets.alerts.outbox import STILL_SERVED, record
from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import Configs
from canovix_assets.orchestration import naming
from canovix_assets.orchestration.normalizer import PUBLIC_WORDING, without_secrets
from canovix_assets.release_keys import release_order
from canovix_assets.settings import Settings, number_setting
from canovix_assets.store.home import Home
from canovix_assets.watching.backlog import Due

TICK_SECONDS = 30
#: How many ended runs one tick reads.
MOST_RUNS = 100


def _watcher_status() -> str:
    """What reaches the network is off until `canovix up --watch`, or its switch in the UI."""
    return "RUNNING" if os.environ.get("CANOVIX_WATCH") == "1" else "STOPPED"


def portal_sensor(datasets: Sequence[Dataset]) -> dg.SensorDefinition:
    keys = {dataset.id: naming.load_keys(dataset) for dataset in datasets if dataset.source.is_polled}
    interval = number_setting("CANOVIX_POLL_SECONDS", 3600)
    loaded_at = time.time()

    @dg.sensor(
        asset_selection=dg.AssetSelection.assets(*(key for own in keys.values() for key in own)),
        minimum_interval_seconds=max(1, min(int(interval), TICK_SECONDS)),
        default_status=dg.DefaultSensorStatus[_watcher_status()],
    )
    def portal(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Looks hourly at the portal, pages and folders, and runs each release that is new or changed."""
        polled_at, now = float(context.cursor or 0), time.time()
        # A restart, an edited config or a flick of the switch is a reason not to wait out the hour.
        if polled_at > max(now - interval, loaded_at, context.last_sensor_start_time or 0):
            return dg.SensorResult(skip_reason=f"The next search is in {(polled_at + interval - now) / 60:.0f} min.")
        # Every run loads the definitions, and only this needs the portal's client.
        from canovix_assets.watching.poll import poll

        with closing(Home.open()) as home:
            found = poll(home, datasets, Settings.from_environment(), busy(context.instance))
        requests = []
        for due in found.due:
            partition = naming.partition_of(due.release)
            requests.append(dg.RunRequest(due.run_key, partition_key=partition, asset_selection=keys[due.dataset_id]))
        return dg.SensorResult(
            run_requests=requests,
            dynamic_partitions_requests=_new_partitions(found.due),
            skip_reason=None if found.due else without_secrets(" ".join(["Nothing to load.", *found.notes[:20]])),
            cursor=str(now if found.finished else 0),
        )

    return portal


def _new_partitions(dues: Sequence[Due]) -> list[dg.AddDynamicPartitionsRequest]:
    releases: dict[str, list[str]] = {}
    for due in sorted(dues, key=lambda due: release_order(due.release)):
        if naming.partition_of(due.release):
            releases.setdefault(naming.partitions_name(due.dataset_id), []).append(due.release)
    return [dg.AddDynamicPartitionsRequest(name, keys) for name, keys in releases.items()]


def daily_schedule(job: dg.JobDefinition) -> dg.ScheduleDefinition:
    status = dg.DefaultScheduleStatus[_watcher_status()]
    return dg.ScheduleDefinition(
        "daily", job=job, cron_schedule="20 4 * * *", execution_timezone="Europe/Bucharest", default_status=status
    )


def busy(instance: dg.DagsterInstance) -> set[tuple[str, str]]:
    """Each dataset's id and release for which a load is queued or under way."""
    found = set()
    for run in instance.get_runs(dg.RunsFilter(statuses=naming.UNFINISHED)):
        for key in run.asset_selection or ():
            if key.path[-1] == "silver":
                found.add((key.path[0], naming.release_of(run)))
    return found


def alert_sensor(configs: Configs) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=TICK_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING)
    def alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Alerts on crashed runs, broken configs, stale datasets and a filling disk, and sends what is waiting."""
        settings = Settings.from_environment()
        with closing(Home.open(settings)) as home:
            for place, run in _ended_runs(context.instance, int(context.cursor or 0)):
                if run and run.tags.get("dagster/will_retry") != "true":
                    _record_ending(context.instance, home, run)
                context.update_cursor(str(place))
            health.record_broken(home, configs)
            health.record_low_disk(home)
            health.record_stale(home, configs.datasets.values())
            health.close_obsolete(home, settings.configs)
            return dg.SkipReason(f"Sent {deliver(home, settings)} alerts.")

    return alerts


def _ended_runs(instance: dg.DagsterInstance, after: int) -> Iterator[tuple[int, dg.DagsterRun | None]]:
    """Each run that has ended since the event `after`, with the id of its last event. None for one that is deleted."""
    events: list[dg.EventLogRecord] = []
    for ending in (dg.DagsterEventType.RUN_FAILURE, dg.DagsterEventType.RUN_SUCCESS):
        wanted = dg.RunStatusChangeRecordsFilter(ending, after_storage_id=after)
        events += instance.fetch_run_status_changes(wanted, MOST_RUNS, ascending=True).records
    for event in sorted(events, key=lambda event: event.storage_id)[:MOST_RUNS]:
        yield event.storage_id, instance.get_run_by_id(event.run_id)


def _record_ending(instance: dg.DagsterInstance, home: Home, run: dg.DagsterRun) -> None:
    """Alert of a run that crashed, and of the next run of that release or job that does not."""
    loaded = naming.datasets_of(run)
    dataset_id = loaded.pop() if len(loaded) == 1 else ""
    release = naming.release_of(run)
    occasion = Occasion(dataset_id, release, naming.origin_of(run.run_id), whole="Dagster")
    if run.is_success or naming.FAILURE_TAG in run.tags:
        message = occasion.says("success", "runs again", "The run has come to its end.")
    else:
        message = occasion.says("failure", "the run failed", _cause(instance, run), STILL_SERVED)
    with home.write() as connection:
        record(connection, dataset_id, f"run {release if dataset_id else run.job_name}", message)


def _cause(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    """Why a run failed, in words that quote nothing: an exception's message may hold a cell or a password."""
    failures = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
    event = instance.all_logs(run.run_id, of_type=failures)[0].get_dagster_event()
    raised = getattr(event.event_specific_data, "user_failure_data", None)
    if raised and PUBLIC_WORDING in raised.metadata:
        return str(raised.metadata[PUBLIC_WORDING].value)
    if error := getattr(event.event_specific_data, "error", None):
        return f"It raised {(error.cause or error).cls_name}. The run's log has the message."
    # With no exception, it is Dagster's or the supervisor's own sentence, such as "The run's process has gone."
    return str(event.message)
