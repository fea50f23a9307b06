"""The temporary project's definitions, run and ticked in this process."""

from dataclasses import dataclass

import dagster as dg
from dagster._core.definitions.data_version import CachingStaleStatusResolver, StaleStatus
from dagster._core.loader import LoadingContextForTest

from canovix_assets.orchestration.assembly import build_definitions
from canovix_assets.orchestration.naming import STAGES
from canovix_assets.settings import Settings


@dataclass
class Dagster:
    instance: dg.DagsterInstance

    def __post_init__(self):
        self.cursors = {}

    @property
    def defs(self):
        return build_definitions(Settings.from_environment())

    def run(self, keys, partition=None, **more):
        job = self.defs.resolve_implicit_global_asset_job_def()
        return job.execute_in_process(
            instance=self.instance, asset_selection=keys, partition_key=partition, raise_on_error=False, **more
        )

    def materialize(self, dataset_id, release=None, stages=STAGES, **options):
        if release:
            self.instance.add_dynamic_partitions(f"{dataset_id}_releases", [release])
        keys = [dg.AssetKey([dataset_id, stage]) for stage in stages]
        return self.run(keys, release, run_config={"ops": {f"load_{dataset_id}": {"config": options}}})

    def execute_checks(self, dataset_id):
        """As the UI's "Execute all" does: every check, no asset and no partition."""
        defs = self.defs
        checks = defs.resolve_asset_graph().get(dg.AssetKey([dataset_id, "silver"])).check_keys
        job = defs.resolve_implicit_global_asset_job_def().get_subset(
            asset_selection=set(), asset_check_selection=set(checks)
        )
        return job.execute_in_process(instance=self.instance, raise_on_error=False)

    def partitions(self, dataset_id):
        return self.instance.get_dynamic_partitions(f"{dataset_id}_releases")

    def statuses(self, dataset_id):
        """The colour of each partition of `silver` in the UI."""
        silver = self.defs.resolve_asset_graph().get(dg.AssetKey([dataset_id, "silver"]))
        releases = self.partitions(dataset_id)
        found = self.instance.get_status_by_partition(silver.key, releases, silver.partitions_def) or {}
        return {release: found.get(release) and found[release].value for release in releases}

    def unsynced(self):
        """The assets and partitions that have the UI's "Unsynced" badge."""
        graph = self.defs.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(self.instance, graph, LoadingContextForTest(self.instance))
        return {
            (key.to_user_string(), release)
            for key in graph.materializable_asset_keys
            for release in (self.partitions(key.path[0]) if graph.get(key).is_partitioned else [None])
            if resolver.get_status(key, release) is StaleStatus.STALE
        }

    def settle(self):
        """Show the ledger, and run what the sensor asks for, until it is idle."""
        defs = self.defs
        while not ((tick := self.tick("ledger", defs)).skip_message or "").startswith("Read 0 "):
            for request in tick.run_requests or ():
                assert self.run(request.asset_selection).success

    def run_job(self, name, **config):
        job = self.defs.resolve_job_def(name)
        return job.execute_in_process({"ops": config}, instance=self.instance, raise_on_error=False)

    def tick(self, name, defs=None):
        defs = defs or self.defs
        ref = self.instance.get_ref() if self.instance.is_persistent else None
        with dg.build_sensor_context(
            self.instance, self.cursors.get(name), definitions=defs, instance_ref=ref
        ) as context:
            result = defs.resolve_sensor_def(name).evaluate_tick(context)
        self.cursors[name] = result.cursor
        for request in result.dynamic_partitions_requests or ():
            self.instance.add_dynamic_partitions(request.partitions_def_name, list(request.partition_keys))
        return result

    def show_ledger(self):
        """Tick the `ledger` sensor until it is idle. One tick stops after two seconds of work."""
        defs = self.defs
        while not (self.tick("ledger", defs).skip_message or "").startswith("Read 0 "):
            pass

    def materializations(self, key):
        return self.instance.fetch_materializations(dg.AssetKey.from_user_string(key), 100, ascending=True).records

    def shown(self, key):
        metadata = self.materializations(key)[-1].asset_materialization.metadata
        return {name: value.value for name, value in metadata.items()}
