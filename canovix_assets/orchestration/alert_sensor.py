"""The sensor that notices what no load reports, and sends whatever waits in the outbox."""

from collections.abc import Iterator
from contextlib import closing
from typing import Final

import dagster as dg

from canovix_assets.alerts.delivery import deliver
from canovix_assets.alerts.health import close_obsolete, record_broken, record_low_disk, record_stale
from canovix_assets.alerts.messages import Message, Occasion
from canovix_assets.alerts.outbox import record
from canovix_assets.config.loading import Configs
from canovix_assets.orchestration import naming
from canovix_assets.settings import Settings
from canovix_assets.store.home import Home

_ENDINGS: Final = (dg.DagsterEventType.RUN_FAILURE, dg.DagsterEventType.RUN_SUCCESS)
MOST_RUNS = 100


def alert_sensor(configs: Configs) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
    def alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Alerts on crashed runs, broken configs, stale datasets and a filling disk, and sends what is waiting."""
        with closing(Home.open()) as home:
            for place, run in _ended_runs(context.instance, int(context.cursor or 0)):
                if run and run.tags.get("dagster/will_retry") != "true":
                    _record_ending(context.instance, home, run)
                context.update_cursor(str(place))
            record_broken(home, configs)
            record_low_disk(home)
            close_obsolete(home, Settings.from_environment().configs)
            record_stale(home, configs.datasets.values())
            return dg.SkipReason(f"Sent {deliver(home, Settings.from_environment())} alerts.")

    return alerts


def _ended_runs(instance: dg.DagsterInstance, after: int) -> Iterator[tuple[int, dg.DagsterRun | None]]:
    filters = [dg.RunStatusChangeRecordsFilter(ending, after_storage_id=after) for ending in _ENDINGS]
    found = [
        one for wanted in filters for one in instance.fetch_run_status_changes(wanted, MOST_RUNS, None, True).records
    ]
    for event in sorted(found, key=lambda event: event.storage_id)[:MOST_RUNS]:
        yield event.storage_id, instance.get_run_by_id(event.run_id)


def _record_ending(instance: dg.DagsterInstance, home: Home, run: dg.DagsterRun) -> None:
    dataset_id = _dataset_of(run)
    occasion = Occasion(dataset_id, naming.release_of(run), naming.origin_of(run.run_id), whole="Dagster")
    subject = f"run {occasion.release if dataset_id else run.job_name}"
    with home.write() as connection:
        record(connection, dataset_id, subject, _message(instance, occasion, run))


def _dataset_of(run: dg.DagsterRun) -> str:
    """Empty for a run of anything but one dataset's load. One that died before it began has only its selection."""
    loaded = {key.path[0] for key in run.asset_selection or () if key.path[-1] in naming.STAGES}
    return loaded.pop() if len(loaded) == 1 else ""


def _message(instance: dg.DagsterInstance, occasion: Occasion, run: dg.DagsterRun) -> Message:
    if run.is_success or naming.FAILURE_TAG in run.tags:
        return occasion.says("success", "runs again", "The run has come to its end.")
    return occasion.says("failure", "the run failed", _cause(instance, run), "What was loaded is still served.")


def _cause(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    failures = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
    event = instance.all_logs(run.run_id, of_type=failures)[0].get_dagster_event()
    error = getattr(event.event_specific_data, "error", None)
    return str((error.cause or error).message if error else event.message).strip()[:1000]
