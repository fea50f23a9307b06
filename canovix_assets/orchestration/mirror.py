"""Showing in Dagster the loads that no asset's own run made: those of the command line and of the jobs."""

import dagster as dg

from canovix_assets.findings.stored import read_findings
from canovix_assets.orchestration import internals, naming
from canovix_assets.orchestration.results import load_results
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home


def mirror(instance: dg.DagsterInstance, home: Home, run: Run) -> None:
    """A load that has been replaced since is left out, or it would show as the newest."""
    if run.superseded_at or _is_shown(instance, run):
        return
    partition = naming.partition_of(run.release)
    if partition:
        instance.add_dynamic_partitions(naming.partitions_name(run.dataset_id), [partition])
        internals.delete_runless_checks(instance, naming.asset_key(run.dataset_id, "silver"), partition)
    for result in list(load_results(home, run, naming.STAGES, read_findings)):
        if isinstance(result, dg.AssetCheckResult):
            instance.report_runless_asset_event(_evaluation(instance, run, result))
        else:
            assert result.asset_key
            made = dg.AssetMaterialization(result.asset_key, None, result.metadata, partition)
            # It bears the time of the load, so that an old one does not pass for fresh.
            internals.report_materialization(instance, made, run.finished_at)


def _is_shown(instance: dg.DagsterInstance, run: Run) -> bool:
    run_id = naming.run_id_in(run.origin)
    maker = instance.get_run_by_id(run_id) if run_id else None
    if maker is None or naming.DATASET_TAG not in maker.tags:
        return False
    return naming.partition_of(run.release) is None or naming.release_of(maker) == run.release


def _evaluation(instance: dg.DagsterInstance, run: Run, result: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
    key, partition = naming.asset_key(run.dataset_id, "silver"), naming.partition_of(run.release)
    # The UI counts a check only when it points at the newest materialization of its partition.
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    newest = instance.fetch_materializations(wanted, limit=1).records
    return dg.AssetCheckEvaluation(
        asset_key=key,
        check_name=str(result.check_name),
        passed=result.passed,
        metadata=result.metadata,
        target_materialization_data=internals.check_target(newest[0]) if newest else None,
        severity=result.severity,
        description=result.description,
        partition=partition,
    )
