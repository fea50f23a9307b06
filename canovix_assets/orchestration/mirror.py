"""Showing in Dagster the loads that no asset's own run made: those of the command line and of the jobs."""

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)
from dagster._core.events import StepMaterializationData
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.storage.event_log import SqlEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable

from canovix_assets.findings.stored import read_findings
from canovix_assets.orchestration import naming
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
        _drop_earlier_checks(instance, run)
    for result in list(load_results(home, run, naming.STAGES, read_findings)):
        if isinstance(result, dg.AssetCheckResult):
            instance.report_runless_asset_event(_evaluation(instance, run, result))
        else:
            _report_materialization(instance, run, result)


def _is_shown(instance: dg.DagsterInstance, run: Run) -> bool:
    run_id = naming.run_id_in(run.origin)
    maker = instance.get_run_by_id(run_id) if run_id else None
    if maker is None or naming.DATASET_TAG not in maker.tags:
        return False
    return naming.partition_of(run.release) is None or naming.release_of(maker) == run.release


def _drop_earlier_checks(instance: dg.DagsterInstance, run: Run) -> None:
    """Dagster holds one result for each check, partition and run, and all loads without a run count as one."""
    storage, silver = instance.event_log_storage, naming.asset_key(run.dataset_id, "silver").to_string()
    assert isinstance(storage, SqlEventLogStorage)
    earlier = AssetCheckExecutionsTable.delete().filter_by(
        asset_key=silver, partition=run.release, run_id=RUNLESS_RUN_ID
    )
    with storage.index_connection() as connection:
        connection.execute(earlier)


def _report_materialization(instance: dg.DagsterInstance, run: Run, result: dg.MaterializeResult[None]) -> None:
    """It bears the time of the load, so that an old one does not pass for fresh."""
    assert result.asset_key
    made = dg.AssetMaterialization(result.asset_key, None, result.metadata, naming.partition_of(run.release))
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION.value
    event = dg.DagsterEvent(kind, RUNLESS_JOB_NAME, event_specific_data=StepMaterializationData(made))
    instance.report_dagster_event(event, RUNLESS_RUN_ID, timestamp=run.finished_at.timestamp())


def _evaluation(instance: dg.DagsterInstance, run: Run, result: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
    key, partition = naming.asset_key(run.dataset_id, "silver"), naming.partition_of(run.release)
    # The UI counts a check only when it points at the newest materialization of its partition.
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    newest = instance.fetch_materializations(wanted, limit=1).records
    targets = [Target(storage_id=one.storage_id, run_id=one.run_id, timestamp=one.timestamp) for one in newest]
    return dg.AssetCheckEvaluation(
        asset_key=key,
        check_name=str(result.check_name),
        passed=result.passed,
        metadata=result.metadata,
        target_materialization_data=next(iter(targets), None),
        severity=result.severity,
        description=result.description,
        partition=partition,
    )
