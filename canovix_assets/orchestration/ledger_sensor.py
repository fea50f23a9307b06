"""The sensor that keeps Dagster in step with the home. It reads only local state, so it is always on."""

import time
from contextlib import closing

import dagster as dg

from canovix_assets.config.loading import Configs
from canovix_assets.orchestration.forgetting import forget
from canovix_assets.orchestration.mirror import mirror
from canovix_assets.orchestration.releases import LocalReleases
from canovix_assets.store import catalog
from canovix_assets.store.home import Home

#: For each of a tick's two long tasks. What is left over waits for the next tick.
WORK_SECONDS = 2


def ledger_sensor(configs: Configs) -> dg.SensorDefinition:
    local = LocalReleases(configs.datasets.values())

    @dg.sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def ledger(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Adds a partition for each release on disk, and shows the loads that were made on the command line."""
        local.register(context.instance, time.monotonic() + WORK_SECONDS)
        with closing(Home.open()) as home:
            for dataset_id in catalog.removed(home):
                forget(context.instance, dataset_id)
            return dg.SkipReason(f"Read {_mirror_new(context, home)} new loads from the ledger.")

    return ledger


def _mirror_new(context: dg.SensorEvaluationContext, home: Home) -> int:
    deadline, count = time.monotonic() + WORK_SECONDS, 0
    for run in catalog.runs_after(home, int(context.cursor or 0), limit=1000):
        try:
            mirror(context.instance, home, run)
        except Exception as fault:
            # One load with damaged files must not hide all that come after it.
            context.log.warning(f"The load {run.id} of {run.dataset_id} cannot be shown: {fault}")
        context.update_cursor(str(run.sequence))
        count += 1
        if time.monotonic() > deadline:
            break
    return count
