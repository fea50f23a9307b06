"""Failing the runs whose process has gone, so that they are repeated.

Dagster's default launcher leaves that to a run's code server, which cannot if it died too, and never does again once
it has met a full disk. Two such runs would hold the whole queue for a day.
"""

import dagster as dg
import psutil

_UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def fail_cut_off_runs(instance: dg.DagsterInstance) -> None:
    """For a start, when none can be alive, whatever process now has its number."""
    for run in _local_runs(instance):
        instance.report_run_failed(run, "Canovix stopped while this run was under way.")


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """For a sensor. It runs on the runs' own machine, and only while Dagster has the definitions to repeat one."""
    dead = {run.run_id for run in _local_runs(instance) if not all(map(_lives, _process_ids(instance, run)))}
    # Asked again, because a run may have come to its end since the first answer.
    for run in _local_runs(instance) if dead else ():
        if run.run_id in dead and run.status is not dg.DagsterRunStatus.CANCELING:
            instance.report_run_failed(run, "The run's process has gone.")


def _local_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    is_local = isinstance(instance.run_launcher, dg.DefaultRunLauncher)
    return list(instance.get_runs(dg.RunsFilter(statuses=_UNDER_WAY))) if is_local else []


def _process_ids(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[int]:
    entries = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT)
    facts = (entry.get_dagster_event().engine_event_data.metadata for entry in entries)
    return {int(str(fact["pid"].value)) for fact in facts if "pid" in fact}


def _lives(process_id: int) -> bool:
    try:
        return bool(psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
