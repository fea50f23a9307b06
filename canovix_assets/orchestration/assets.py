"""A config's assets (raw, silver, quarantine and quality, or a model's gold), and what materializing them does."""

import textwrap
from collections.abc import Callable, Iterator
from datetime import timedelta

import dagster as dg

from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.findings import stored as findings
from canovix_assets.ingestion.ingest import FAULTS, archive
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.orchestration import naming, versions
from canovix_assets.orchestration.naming import ALL_RELEASES, DATASET_TAG, FAILURE_TAG, asset_key
from canovix_assets.orchestration.normalizer import Normalizer, plain_failures, without_secrets
from canovix_assets.orchestration.results import (
    CHECKS,
    GATE,
    MirroredLoad,
    Result,
    as_evaluation,
    checks_of,
    combined_verdicts,
    paragraphs,
    raw_result,
)
from canovix_assets.release_keys import CURRENT
from canovix_assets.store import catalog
from canovix_assets.store.entries import Release, Run

#: A plain schema, because Dagster converts a config class again for each of a thousand datasets.
_RUN_OPTIONS = {
    "partial": dg.Field(bool, is_required=False, description="The release is known to lack rows."),
    "force": dg.Field(bool, default_value=False, description="Fetch and load even if nothing has changed."),
    "accept": dg.Field(bool, default_value=False, description="Publish even if the gate fails."),
}

Compute = Callable[[dg.AssetExecutionContext], Iterator[Result]]


def dataset_assets(dataset: Dataset, compute: Compute | None = None) -> dg.AssetsDefinition:
    """The dataset's assets and checks, which load it unless another `compute` is given.

    One step makes them all. As separate steps, a failed gate would also block the quarantine that explains it.
    """
    partitions = None
    if naming.is_partitioned(dataset):
        partitions = dg.DynamicPartitionsDefinition(name=naming.partitions_name(dataset.id))
    served = naming.served_key(dataset)
    checks = [
        dg.AssetCheckSpec(
            name, asset=served, description=CHECKS[name], blocking=name == GATE, partitions_def=partitions
        )
        for name in checks_of(dataset)
    ]

    @dg.multi_asset(
        name=f"load_{dataset.id}",
        specs=_specs(dataset, partitions),
        check_specs=checks,
        can_subset=True,
        config_schema=_RUN_OPTIONS,
        required_resource_keys=set() if compute else {"normalizer"},
    )
    def load(context: dg.AssetExecutionContext) -> Iterator[Result]:
        with plain_failures():
            yield from compute(context) if compute else _LoadStep(context, dataset).results()

    return load


def _specs(dataset: Dataset, partitions: dg.DynamicPartitionsDefinition | None) -> list[dg.AssetSpec]:
    def spec(stage: str, description: str, days: int | None = None) -> dg.AssetSpec:
        return dg.AssetSpec(
            asset_key(dataset.id, stage),
            deps=naming.parent_keys(dataset, stage),
            description=description,
            group_name=dataset.id,
            partitions_def=partitions,
            skippable=True,
            freshness_policy=dg.FreshnessPolicy.time_window(timedelta(days)) if days else None,
        )

    about = paragraphs(filter(None, (dataset.title or dataset.id, dataset.description)))
    if dataset.is_model:
        # Indented, it is a block of code whatever it holds.
        query = textwrap.indent(str(dataset.source.sql), "    ")
        return [spec(naming.GOLD, f"{about}\n\n{query}", dataset.stale_after_days)]
    return [
        spec("raw", "The source's files, archived as published."),
        spec("silver", about, dataset.stale_after_days),
        spec("quarantine", "The rows that are not served, and why."),
        spec("quality", "The quality report, and the error patterns in the files."),
    ]


def broken_config(name: str, fault: ConfigError) -> dg.AssetSpec:
    """An asset that shows the fault. It can be seen but not run, so it never fails a run of everything else."""
    description = paragraphs(without_secrets(str(fault)).splitlines())
    return dg.AssetSpec(["_broken", name], description=description, group_name="_broken_configs")


class _LoadStep:
    """One run of some of a dataset's assets and checks."""

    def __init__(self, context: dg.AssetExecutionContext, dataset: Dataset) -> None:
        self.context = context
        self.dataset = dataset
        self.normalizer: Normalizer = context.resources.normalizer
        self.home = self.normalizer.home
        self.stages = {key.path[-1] for key in context.selected_asset_keys}
        self.checks = {key.name for key in context.selected_asset_check_keys}
        self.is_loading = naming.served_key(dataset) in context.selected_asset_keys

    def results(self) -> Iterator[Result]:
        # A retry repeats the whole load, which is free if it had been published.
        self._tag({DATASET_TAG: self.dataset.id, "dagster/retry_strategy": "ALL_STEPS"})
        if not naming.is_partitioned(self.dataset):
            return self._one_release(CURRENT)
        # "Execute all" on the checks names no partition.
        if not self.context.has_partition_key or self.context.partition_key == ALL_RELEASES:
            return self._every_release()
        return self._one_release(self.context.partition_key)

    def _one_release(self, release: str) -> Iterator[Result]:
        if self.is_loading:
            run = self._load(release)
            load = MirroredLoad(self.home, self.dataset, run)
            yield from self._every_stage(load)
        else:
            if "raw" in self.stages:
                yield raw_result(self.home, self.dataset.id, self._archive(release))
            stages = self.stages - {"raw"}
            if not stages and not self.checks:
                return
            run = self._latest_run(release)
            load = MirroredLoad(self.home, self.dataset, run)
            yield from load.results(stages, self.checks, analyse=True)
        # Last, because a new analysis withdraws the old in the same write.
        findings.update(self.home, self.dataset.id)
        if run.status != "published":
            self._tag({FAILURE_TAG: run.status})
            # The blocking check would fail the step without its reasons, and can be left out of a run.
            if self.is_loading or run.status == "refused":
                raise Refused(load.failure)

    def _every_stage(self, load: MirroredLoad) -> Iterator[Result]:
        """A load makes every stage. Those that the run was not asked for are reported, each in its turn."""
        instance = self.context.instance
        for result in load.results(naming.stages_of(self.dataset), self.checks, analyse="quality" in self.stages):
            if not isinstance(result, dg.MaterializeResult):
                yield result
            elif result.asset_key in self.context.selected_asset_keys:
                yield versions.after_own_stages(instance, load, result)
            elif not versions.is_shown(instance, load, result):
                versions.report(instance, load, result)

    def _every_release(self) -> Iterator[Result]:
        """Load or check all releases at once. The `ledger` sensor then shows each on a partition of its own."""
        failures = []
        if self.is_loading:
            outcomes = self._ingest(None, fetch=True)
            failures = [self.normalizer.describe(self.dataset, outcome) for outcome in outcomes if not outcome.ok]
        elif "raw" in self.stages:
            self._archive(None)
        stored = catalog.find_dataset(self.home, self.dataset.id)
        loads = [MirroredLoad(self.home, self.dataset, run) for run in stored.latest] if stored else []
        if self.checks and not loads and not failures:
            failures = [f"{self.dataset.id} has not been loaded. Materialize it first."]
        verdicts = combined_verdicts(loads, self.checks) if loads else {}
        if failures or (GATE in verdicts and verdicts[GATE].is_error):
            # It is in the ledger already, or has loaded nothing.
            self._tag({FAILURE_TAG: "failed"})
        for name, verdict in verdicts.items():
            result = verdict.result(self.dataset, name)
            yield result if self.context.has_partition_key else as_evaluation(self.context.instance, result, None)
        if failures:
            raise Refused("\n".join(failures))

    def _archive(self, release: str | None) -> list[str]:
        """Archive the source's files, and return the ids of the newest release's."""
        try:
            editions = archive(self.home, self.dataset, release, settings=self.normalizer.settings)
        except FAULTS as fault:
            self._tag({FAILURE_TAG: Outcome.of_fault(self.dataset.id, release, fault).status})
            raise
        return editions[-1].file_ids

    def _load(self, release: str) -> Run:
        fetch = "raw" in self.stages or self.dataset.is_model or self._needs_new_files(release)
        outcomes = self._ingest(release, fetch)
        # After a config edit there is an outcome for every release, and a second for a newer edition that still fails.
        own = [outcome for outcome in outcomes if outcome.release in (None, release)]
        outcome = next((outcome for outcome in own if not outcome.ok), own[-1])
        if outcome.run is None:
            self._tag({FAILURE_TAG: outcome.status})
            raise Refused(outcome.reason or outcome.status)
        self.context.log.info(self.normalizer.describe(self.dataset, outcome))
        return outcome.run

    def _needs_new_files(self, release: str) -> bool:
        """Whether the archive has nothing to load, or only files that have failed and may have been corrected since."""
        found = self._stored_release(release)
        if found is None:
            return True
        if self.context.op_execution_context.op_config["accept"]:
            # What is accepted is what the person has looked at.
            return False
        return bool(found.latest and found.latest.status != "published" and found.latest.file_ids == found.file_ids)

    def _ingest(self, release: str | None, fetch: bool) -> list[Outcome]:
        def note(text: str) -> None:
            # The reason for leaving a file out may quote any cell. The report has it in words that do not.
            if not self.dataset.columns:
                self.context.log.info(without_secrets(text))

        chosen = self.context.op_execution_context.op_config
        origin = naming.origin_of(self.context.run.run_id)
        options = Options(release, **chosen, fetch=fetch, origin=origin, note=note)
        outcomes = self.normalizer.ingest(self.dataset, options)
        self.normalizer.send_alerts()
        return outcomes

    def _stored_release(self, release: str) -> Release | None:
        return catalog.find_release(self.home, self.dataset.id, release)

    def _latest_run(self, release: str) -> Run:
        found = self._stored_release(release)
        if found is None or found.latest is None:
            self._tag({FAILURE_TAG: "not loaded"})
            raise Refused(f"{self.dataset.id} {release} has not been loaded. Materialize it first.")
        return found.latest

    def _tag(self, tags: dict[str, str]) -> None:
        self.context.instance.add_run_tags(self.context.run.run_id, tags)
