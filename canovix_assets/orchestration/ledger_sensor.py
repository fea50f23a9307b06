"""The sensor that keeps Dagster in step with the home. It reads only local state, so it is always on."""

import time
from collections.abc import Iterator
from contextlib import closing

import dagster as dg

from canovix_assets.config.loading import Configs
from canovix_assets.orchestration.derived import derived_keys
from canovix_assets.orchestration.forgetting import forget
from canovix_assets.orchestration.instance import fail_dead_runs
from canovix_assets.orchestration.mirror import mirror
from canovix_assets.orchestration.releases import LocalReleases
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home

#: For each of a tick's two long tasks. What is left over waits for the next tick.
WORK_SECONDS = 2


def ledger_sensor(configs: Configs) -> dg.SensorDefinition:
    local = LocalReleases(configs.datasets.values())
    followers = {dataset.id: derived_keys(dataset) for dataset in configs.datasets.values()}

    @dg.sensor(
        asset_selection=dg.AssetSelection.assets(*{key for keys in followers.values() for key in keys}),
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def ledger(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Adds partitions for releases on disk, shows command-line loads, and follows each load with its history."""
        fail_dead_runs(context.instance)
        local.register(context.instance, time.monotonic() + WORK_SECONDS)
        with closing(Home.open()) as home:
            for dataset_id in catalog.removed(home):
                forget(context.instance, dataset_id)
            runs = list(_mirror_new(context, home))
        behind = {key for run in runs if run.status == "published" for key in followers.get(run.dataset_id, ())}
        if behind := behind - _queued(context.instance):
            return dg.RunRequest(asset_selection=sorted(behind))
        return dg.SkipReason(f"Read {len(runs)} new loads from the ledger.")

    return ledger


def _mirror_new(context: dg.SensorEvaluationContext, home: Home) -> Iterator[Run]:
    deadline = time.monotonic() + WORK_SECONDS
    for run in catalog.runs_after(home, int(context.cursor or 0), limit=1000):
        try:
            mirror(context.instance, home, run)
        except Exception as fault:
            # One load with damaged files must not hide all that come after it.
            context.log.warning(f"The load {run.id} of {run.dataset_id} cannot be shown: {fault}")
        context.update_cursor(str(run.sequence))
        yield run
        if time.monotonic() > deadline:
            break


def _queued(instance: dg.DagsterInstance) -> set[dg.AssetKey]:
    """A run that has yet to start will see this load too, so a long backfill is followed by few."""
    runs = instance.get_runs(
        dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED], tags={"dagster/sensor_name": "ledger"})
    )
    return {key for run in runs for key in run.asset_selection or ()}
