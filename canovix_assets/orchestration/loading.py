"""What happens when some of a dataset's assets are materialized for one release."""

from collections.abc import Iterator, Sequence

import dagster as dg

from canovix_assets.config.dataset import Dataset
from canovix_assets.errors import Refused
from canovix_assets.findings import stored as findings
from canovix_assets.ingestion.ingest import FAULTS
from canovix_assets.ingestion.options import Options, Outcome
from canovix_assets.orchestration.metadata import raw_metadata
from canovix_assets.orchestration.naming import DATASET_TAG, FAILURE_TAG, asset_key, is_partitioned, origin_of
from canovix_assets.orchestration.normalizer import Normalizer
from canovix_assets.orchestration.results import Result, load_results
from canovix_assets.release_keys import CURRENT
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run

#: A plain schema, because Dagster converts a config class again for each of a thousand datasets.
RUN_OPTIONS = {
    "partial": dg.Field(bool, is_required=False, description="The release is known to lack rows."),
    "force": dg.Field(bool, default_value=False, description="Fetch and load even if nothing has changed."),
    "accept": dg.Field(bool, default_value=False, description="Publish even if the gate fails."),
}


def materialize(context: dg.AssetExecutionContext, normalizer: Normalizer, dataset: Dataset) -> Iterator[Result]:
    release = context.partition_key if is_partitioned(dataset) else CURRENT
    stages = {key.path[-1] for key in context.selected_asset_keys}
    checks = {key.name for key in context.selected_asset_check_keys}
    # A retry repeats the whole load, which is free if it had been published.
    _tag(context, {DATASET_TAG: dataset.id, "dagster/retry_strategy": "ALL_STEPS"})
    if "silver" in stages:
        run = _load(context, normalizer, dataset, release, is_fetching="raw" in stages)
    else:
        if "raw" in stages:
            yield _archive(context, normalizer, dataset, release)
        if not (stages := stages - {"raw"}) and not checks:
            return
        run = _latest_run(normalizer, dataset, release)
    for result in load_results(normalizer.home, run, stages, findings.analyse_dataset):
        if not isinstance(result, dg.AssetCheckResult) or result.check_name in checks:
            yield result
    # Last, because a new analysis withdraws the old in the same write.
    findings.update(normalizer.home, dataset.id)
    if run.status != "published":
        _tag(context, {FAILURE_TAG: run.status})
        # The blocking check would fail the step without its reasons, and can be left out of a run.
        if "silver" in stages or run.status == "refused":
            raise Refused(f"{dataset.id} {release} is not published. {run.reason}")


def _archive(context: dg.AssetExecutionContext, normalizer: Normalizer, dataset: Dataset, release: str) -> Result:
    try:
        (edition,) = normalizer.archive(dataset, release)
    except FAULTS as fault:
        _tag(context, {FAILURE_TAG: Outcome.of_fault(dataset.id, release, fault).status})
        raise
    metadata = raw_metadata(normalizer.home, edition.file_ids)
    return dg.MaterializeResult(asset_key=asset_key(dataset.id, "raw"), metadata=metadata)


def _load(
    context: dg.AssetExecutionContext, normalizer: Normalizer, dataset: Dataset, release: str, is_fetching: bool
) -> Run:
    chosen = context.op_execution_context.op_config
    options = Options(release, **chosen, origin=origin_of(context.run.run_id), note=context.log.info)
    outcomes = normalizer.ingest(dataset, options) if is_fetching else normalizer.load(dataset, options)
    normalizer.send_alerts()
    outcome = _deciding(outcomes, release)
    if outcome.run is None:
        _tag(context, {FAILURE_TAG: outcome.status})
        raise Refused(outcome.reason or outcome.status)
    context.log.info(describe(outcome))
    return outcome.run


def _deciding(outcomes: Sequence[Outcome], release: str) -> Outcome:
    """After a config edit there is one for every release, and a second for a newer edition that still fails."""
    own = [outcome for outcome in outcomes if outcome.release in (None, release)]
    return next((outcome for outcome in own if not outcome.ok), own[-1])


def describe(outcome: Outcome) -> str:
    return f"{outcome.dataset_id} {outcome.release or 'source'}: {outcome.status}. {outcome.reason or ''}".strip()


def _latest_run(normalizer: Normalizer, dataset: Dataset, release: str) -> Run:
    stored = catalog.find_dataset(normalizer.home, dataset.id)
    found = stored.find_release(release) if stored else None
    if found is None or found.latest is None:
        raise Refused(f"{dataset.id} {release} has not been loaded. Materialize raw and silver first.")
    return found.latest


def _tag(context: dg.AssetExecutionContext, tags: dict[str, str]) -> None:
    context.instance.add_run_tags(context.run.run_id, tags)
