"""The sensor that makes Dagster show what the ledger holds. It reads only local state, so it is always on.

For each dataset that has changed it erases what may no longer be shown, sets the partitions, and reports the loads
that no asset's own run has shown: those of the command line and of the jobs. Then it starts the steps that follow.
"""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field

import dagster as dg
from sqlalchemy import select

from canovix_assets.alerts.health import removed_releases
from canovix_assets.alerts.messages import REPORTED_TAG
from canovix_assets.config.dataset import Dataset
from canovix_assets.config.loading import Configs
from canovix_assets.errors import CanovixError, Refused, problem_of
from canovix_assets.ingestion.dependencies import dependent_models, upstream_first
from canovix_assets.orchestration import internals, naming, versions
from canovix_assets.orchestration.assets import dataset_assets
from canovix_assets.orchestration.instance import fail_dead_runs
from canovix_assets.orchestration.naming import ALL_RELEASES, DATASET_TAG, GOLD, STAGES, UNFINISHED
from canovix_assets.orchestration.results import (
    MirroredLoad,
    Result,
    as_evaluation,
    checks_of,
    newly_hidden,
    visible_columns,
)
from canovix_assets.orchestration.sensors import busy
from canovix_assets.orchestration.step_assets import ASSET_STEPS, Downstream
from canovix_assets.release_keys import release_order
from canovix_assets.sources.local import local_offer
from canovix_assets.store import catalog, schema
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home

#: For each of a tick's two long tasks. What is left over waits for the next tick.
WORK_SECONDS = 2
_STATE_KEY = "canovix/shown"
#: In place of a revision. No dataset has it, so the next tick goes on with this one.
_PARTLY_MIRRORED = -1


@dataclass
class MirrorState:
    """What Dagster has been shown of one dataset. It is kept in the instance, so a new instance is shown everything."""

    #: `visible_columns` of the config that its previews follow.
    columns: dict[str, str] | None
    #: The dataset's revision when Dagster last agreed with the ledger. 0 for one that was never loaded.
    revision: int | None = None
    #: The `sequence` of the last load that was shown.
    sequence: int = 0
    #: The releases whose removal has been dealt with.
    removed: list[str] = field(default_factory=list)
    is_partitioned: bool = False
    #: The `sequence` of the last load whose events were erased from the assets, though its run may remain.
    erased_until: int = 0


def ledger_sensor(configs: Configs) -> dg.SensorDefinition:
    downstream = Downstream(configs.datasets.values())
    # A model is shown after its inputs, since it records the versions that they then have.
    in_order = upstream_first(configs.datasets.values())
    on_disk = deque(one for one in configs.datasets.values() if one.source.path and naming.is_partitioned(one))
    loaded_at = time.time()

    @dg.sensor(
        asset_selection=dg.AssetSelection.assets(*downstream.keys),
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def ledger(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Sets the partitions, shows command-line loads, and follows each load with what is made from it."""
        fail_dead_runs(context.instance)
        with closing(Home.open()) as home:
            tick = _Tick(context, home, configs, loaded_at)
            tick.mirror_changes(in_order)
            tick.list_in_turn(on_disk)
            requests = downstream.requests(context.instance, home, tick.changed, tick.published)
        reason = None if requests else f"Read {tick.loads_read} new loads from the ledger."
        return dg.SensorResult(run_requests=requests, skip_reason=reason)

    return ledger


class _Tick:
    """One evaluation of the sensor."""

    def __init__(self, context: dg.SensorEvaluationContext, home: Home, configs: Configs, loaded_at: float) -> None:
        self.context = context
        self.instance = context.instance
        self.home = home
        self.configs = configs
        #: When the definitions, and so `configs`, were read.
        self.loaded_at = loaded_at
        self._kept = internals.read_value(self.instance, _STATE_KEY) or {}
        self.mirrors = {name: MirrorState(**fields) for name, fields in self._kept.items()}
        #: The datasets that have changed in any way, and those of them that have a newly published load.
        self.changed: set[str] = set()
        self.published: set[str] = set()
        self.loads_read = 0

    def mirror_changes(self, datasets: Sequence[Dataset]) -> None:
        """Bring each dataset that has changed level with the ledger, as many as fit in a tick."""
        deadline = time.monotonic() + WORK_SECONDS
        with self.home.read() as ledger:
            revisions = dict(ledger.execute(select(schema.datasets.c.id, schema.datasets.c.revision)).all())
        self._forget_the_gone(revisions)
        # Those that are known come first, so that a thousand new configs do not hold up a failed load.
        for dataset in sorted(datasets, key=lambda one: one.id not in self.mirrors):
            if not self._has_changed(dataset, revisions.get(dataset.id, 0)):
                continue
            self.changed.add(dataset.id)
            try:
                self._mirror_dataset(dataset, deadline)
            except Exception as fault:
                # It is tried again at the next tick, and meanwhile holds up no other.
                self.context.log.warning(f"{dataset.id} cannot be shown: {problem_of(fault).worded()}")
            if time.monotonic() > deadline:
                break
        state = {name: asdict(mirror) for name, mirror in self.mirrors.items()}
        if state != self._kept:
            internals.write_value(self.instance, _STATE_KEY, state)

    def list_in_turn(self, datasets: deque[Dataset]) -> None:
        """Set the partitions of the `path` sources from their files, as many as fit in a tick."""
        deadline = time.monotonic() + WORK_SECONDS
        for _ in range(len(datasets)):
            datasets.rotate(-1)
            dataset = datasets[-1]
            if dataset.id in self.mirrors:
                self._set_partitions(dataset, catalog.release_keys(self.home, dataset.id))
            if time.monotonic() > deadline:
                return

    def _has_changed(self, dataset: Dataset, revision: int) -> bool:
        mirror = self.mirrors.get(dataset.id)
        now = revision, visible_columns(dataset), naming.is_partitioned(dataset)
        return mirror is None or (mirror.revision, mirror.columns, mirror.is_partitioned) != now

    def _forget_the_gone(self, revisions: dict[str, int]) -> None:
        """Erase the datasets that were removed, and the assets of those whose config was deleted."""
        removed = {name for name, mirror in self.mirrors.items() if mirror.revision and name not in revisions}
        for dataset_id in catalog.removed(self.home):
            was_mirrored = dataset_id in self.mirrors and self.mirrors[dataset_id].erased_until > 0
            if was_mirrored or self.instance.has_asset_key(naming.asset_key(dataset_id, "raw")):
                removed.add(dataset_id)
        for dataset_id in removed:
            self.changed.add(dataset_id)
            self._erase_with_models(dataset_id)
            self._delete_partitions(dataset_id)
            self.mirrors.pop(dataset_id, None)
        for dataset_id, mirror in self.mirrors.items():
            is_deleted = dataset_id not in self.configs.datasets and dataset_id not in self.configs.broken
            if is_deleted and mirror.revision is not None:
                # Its runs stay, and so does the record of what they show, since the config may come back.
                self._erase(dataset_id, [])
                self._delete_partitions(dataset_id)
                mirror.erased_until = revisions.get(dataset_id, 0)
                mirror.revision, mirror.sequence = None, 0

    def _delete_partitions(self, dataset_id: str) -> None:
        name = naming.partitions_name(dataset_id)
        for release in self.instance.get_dynamic_partitions(name):
            self.instance.delete_dynamic_partition(name, release)

    def _mirror_dataset(self, dataset: Dataset, deadline: float) -> None:
        stored = catalog.find_dataset(self.home, dataset.id)
        if dataset.id not in self.mirrors:
            self.mirrors[dataset.id] = self._first_sight(dataset, stored)
        mirror = self.mirrors[dataset.id]
        if not self._erase_hidden(dataset, mirror):
            return
        if stored:
            self._erase_removed(stored, mirror)
        mirror.is_partitioned = naming.is_partitioned(dataset)
        archived = [release.key for release in stored.releases] if stored else []
        is_settled = not mirror.is_partitioned or self._set_partitions(dataset, archived)
        for run in _current_runs(stored) if stored else ():
            if run.sequence <= mirror.sequence:
                continue
            self._mirror_load(dataset, run)
            mirror.sequence = run.sequence
            if time.monotonic() > deadline:
                # An edit of the config erases loads without changing the revision, so the rest would never be shown.
                mirror.revision = _PARTLY_MIRRORED
                return
        if is_settled:
            mirror.revision = stored.revision if stored else 0

    def _first_sight(self, dataset: Dataset, stored: StoredDataset | None) -> MirrorState:
        """An instance from before this record was kept has a cursor, and previews that nothing was withheld from."""
        mirror = MirrorState(visible_columns(dataset))
        if stored is None or not self.context.cursor:
            return mirror
        loads = [MirroredLoad(self.home, dataset, run) for run in catalog.runs(self.home, dataset.id)]
        if any(load.withholds_cells for load in loads):
            self._erase(dataset.id, self._runs_of(dataset.id))
        elif self.instance.has_asset_key(naming.asset_key(dataset.id, "raw")):
            # It showed a failed load as a missing one, so start again from the first of those.
            failed = [run.sequence - 1 for run in stored.latest if run.status != "published"]
            mirror.sequence = min([int(self.context.cursor), *failed])
        return mirror

    def _erase_hidden(self, dataset: Dataset, mirror: MirrorState) -> bool:
        """Erase the dataset's past if its config now hides a column. Returns False if that has to wait."""
        columns = visible_columns(dataset)
        is_first_declared = mirror.columns is None and columns is not None
        if is_first_declared or newly_hidden(mirror.columns or {}, columns):
            under_way = self.instance.get_run_records(
                dg.RunsFilter(statuses=UNFINISHED, tags={DATASET_TAG: dataset.id})
            )
            # A run that began under the old config has yet to write its previews.
            if any((record.start_time or 0) < self.loaded_at for record in under_way):
                return False
            self.context.log.info(f"{dataset.id} now hides a column, so its earlier runs and previews are erased.")
            self._erase_with_models(dataset.id)
            mirror.sequence = 0
        mirror.columns = columns
        return True

    def _erase_removed(self, stored: StoredDataset, mirror: MirrorState) -> None:
        """Dagster cannot wipe one partition, so the assets are erased and the other releases are reported anew."""
        with self.home.read() as ledger:
            removed = sorted(removed_releases(ledger, stored))
        if newly_removed := set(removed) - set(mirror.removed):
            runs = [run for run in self._runs_of(stored.id) if naming.release_of(run) in newly_removed]
            self._erase(stored.id, runs)
            mirror.erased_until = stored.revision
            mirror.sequence = 0
        mirror.removed = removed

    def _runs_of(self, dataset_id: str) -> list[dg.DagsterRun]:
        """The finished runs that have loaded or shown the dataset, those of the jobs included."""
        runs = list(self.instance.get_runs(dg.RunsFilter(tags={DATASET_TAG: dataset_id})))
        origins = {naming.run_id_in(run.origin) for run in catalog.runs(self.home, dataset_id)}
        if others := [run_id for run_id in origins - {run.run_id for run in runs} if run_id]:
            runs += self.instance.get_runs(dg.RunsFilter(run_ids=others))
        return [run for run in runs if run.is_finished]

    def _erase_with_models(self, dataset_id: str) -> None:
        """Erase a dataset's runs and previews, and those of the models that may have copied its values."""
        models = [dataset for dataset in self.configs.datasets.values() if dataset.is_model]
        for name in (dataset_id, *(model.id for model in dependent_models(models, [dataset_id]))):
            self._erase(name, self._runs_of(name))

    def _erase(self, dataset_id: str, runs: Sequence[dg.DagsterRun]) -> None:
        stages = [*STAGES, GOLD, *(step.name for step in ASSET_STEPS)]
        keys = [naming.asset_key(dataset_id, stage) for stage in stages]
        if not runs and not any(self.instance.has_asset_key(key) for key in keys):
            return
        internals.erase_assets(self.instance, keys, [run.run_id for run in runs])
        # Each run also prints its messages, and `canovix up` keeps them.
        for log in self.home.path.glob("logs/up.log*") if runs else ():
            log.write_bytes(b"")

    def _set_partitions(self, dataset: Dataset, archived: Sequence[str]) -> bool:
        """Give the dataset a partition for each release that it has, or that can be loaded without the network.

        Returns False if one that should go is still in use by a run.
        """
        name = naming.partitions_name(dataset.id)
        present = set(self.instance.get_dynamic_partitions(name))
        # The `portal` sensor adds the partitions of any other source.
        candidates = _releases_on_disk(dataset) if dataset.source.path else present - {ALL_RELEASES}
        wanted = {key for key in archived if dataset.can_have_release(key)}
        wanted |= candidates - set(self.mirrors[dataset.id].removed)
        # Dagster shows an asset with no partitions as complete, and cannot run it.
        wanted = wanted or {ALL_RELEASES}
        if missing := wanted - present:
            self.instance.add_dynamic_partitions(name, sorted(missing, key=release_order))
        if unwanted := present - wanted:
            in_use = {release for dataset_id, release in busy(self.instance) if dataset_id == dataset.id}
            for release in unwanted - in_use:
                self.instance.delete_dynamic_partition(name, release)
            return not unwanted & in_use
        return True

    def _mirror_load(self, dataset: Dataset, run: Run) -> None:
        self.loads_read += 1
        if run.status == "published":
            self.published.add(dataset.id)
        if not dataset.can_have_release(run.release):
            return
        load = MirroredLoad(self.home, dataset, run)
        try:
            if self._is_shown_by_its_run(load):
                return
            if run.status == "published":
                _report(self.instance, load)
            else:
                _report_failure(self.instance, load)
        except Exception as fault:
            # One load with damaged files must not hide all that come after it.
            self.context.log.warning(
                f"The load {run.id} of {run.dataset_id} cannot be shown: {problem_of(fault).worded()}"
            )

    def _is_shown_by_its_run(self, load: MirroredLoad) -> bool:
        """Whether the Dagster run that made the load has shown it, or is about to."""
        run_id = naming.run_id_in(load.run.origin)
        maker = self.instance.get_run_by_id(run_id) if run_id else None
        if maker is None or DATASET_TAG not in maker.tags or naming.release_of(maker) != load.run.release:
            return False
        return load.run.sequence > self.mirrors[load.dataset.id].erased_until


def _current_runs(stored: StoredDataset) -> list[Run]:
    """Each release's served load and its latest, oldest first. One that was replaced would show as the newest."""
    runs = {run.id: run for run in (*stored.published, *stored.latest)}
    return sorted(runs.values(), key=lambda run: run.sequence)


def _releases_on_disk(dataset: Dataset) -> set[str]:
    # A source that cannot be listed says why when it is loaded.
    with suppress(CanovixError, OSError):
        return {release.key for release in local_offer(dataset).releases}
    return set()


def _report(instance: dg.DagsterInstance, load: MirroredLoad) -> None:
    """Report a load's results with no run."""
    partition = naming.partition_of(load.run.release)
    if partition:
        internals.delete_runless_checks(instance, naming.served_key(load.dataset), partition)
    for result in list(load.results(naming.stages_of(load.dataset), checks_of(load.dataset))):
        if isinstance(result, dg.AssetCheckResult):
            instance.report_runless_asset_event(as_evaluation(instance, result, partition))
        elif isinstance(result, dg.MaterializeResult):
            versions.report(instance, load, result)


def _report_failure(instance: dg.DagsterInstance, load: MirroredLoad) -> None:
    """Replay a failed load's results as a run in this process. Only a failed run turns an asset or partition red."""

    def replay(context: dg.AssetExecutionContext) -> Iterator[Result]:
        yield from load.results(naming.stages_of(load.dataset), checks_of(load.dataset))
        raise Refused(load.failure)

    run = load.run
    job = dg.define_asset_job("reported_load", description="Shows a load that failed outside its assets' own run.")
    definitions = dg.Definitions(assets=[dataset_assets(load.dataset, replay)], jobs=[job])
    definitions.resolve_job_def(job.name).execute_in_process(
        instance=instance,
        partition_key=naming.partition_of(run.release),
        tags={DATASET_TAG: run.dataset_id, naming.FAILURE_TAG: run.status, REPORTED_TAG: run.id},
        raise_on_error=False,
    )
