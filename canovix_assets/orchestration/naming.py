"""What a dataset's parts are called in Dagster."""

import dagster as dg

from canovix_assets.alerts.messages import DAGSTER_ORIGIN
from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.release_keys import CURRENT
from canovix_assets.semantics.lookups import upstream_datasets
from canovix_assets.store.queries import model_inputs

DEFINITIONS_MODULE = "canovix_assets.definitions"
LOCATION = "canovix"
#: The sensor and the schedule that reach the network.
WATCHERS = ("portal", "daily")

STAGES = ("raw", "silver", "quarantine", "quality")
#: A model has this one asset.
GOLD = "gold"
#: The one partition of a dataset whose releases are not known yet. It loads them all. No release can have this key.
ALL_RELEASES = "all"

DATASET_TAG = "canovix/dataset"
#: On a failed run that needs no alert of its own: the ledger has raised one, or the run loaded nothing.
FAILURE_TAG = "canovix/failure"
PARTITION_TAG = "dagster/partition"

UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


def asset_key(dataset_id: str, stage: str) -> dg.AssetKey:
    return dg.AssetKey([dataset_id, stage])


def stages_of(dataset: Dataset) -> tuple[str, ...]:
    return (GOLD,) if dataset.is_model else STAGES


def load_keys(dataset: Dataset) -> list[dg.AssetKey]:
    """The assets that one load of the dataset makes."""
    return [asset_key(dataset.id, stage) for stage in stages_of(dataset)]


def served_key(dataset: Dataset) -> dg.AssetKey:
    """The asset of the table that the dataset serves."""
    return asset_key(dataset.id, GOLD if dataset.is_model else "silver")


def input_keys(model: Dataset) -> set[dg.AssetKey]:
    """The assets of the tables that a model reads."""
    stages = {"gold": GOLD, "records": "history", "changes": "history"}
    tables = model_inputs(model)
    return {asset_key(table.dataset_id, stages.get(table.schema, "silver")) for table in tables if table.dataset_id}


def parent_keys(dataset: Dataset, stage: str) -> list[dg.AssetKey]:
    """The assets that one stage of a load is made from."""
    if stage == GOLD:
        return sorted(input_keys(dataset))
    earlier = [asset_key(dataset.id, name) for name in STAGES[: STAGES.index(stage)][-1:]]
    lookups = upstream_datasets(dataset) if stage == "silver" else ()
    return earlier + [asset_key(name, "silver") for name in lookups if name != dataset.id]


def partitions_name(dataset_id: str) -> str:
    return f"{dataset_id}_releases"


def is_partitioned(dataset: Dataset) -> bool:
    return dataset.kind is not Releases.SINGLE


def partition_of(release: str) -> str | None:
    return None if release == CURRENT else release


def release_of(run: dg.DagsterRun) -> str:
    return run.tags.get(PARTITION_TAG, CURRENT)


def datasets_of(run: dg.DagsterRun) -> set[str]:
    """The datasets that a run loads or checks. One that has yet to begin has no tag, but only its selection."""
    keys = [*(run.asset_selection or ()), *(check.asset_key for check in run.asset_check_selection or ())]
    found = {key.path[0] for key in keys if key.path[-1] in (*STAGES, GOLD)}
    return found | {run.tags[DATASET_TAG]} if DATASET_TAG in run.tags else found


def origin_of(run_id: str) -> str:
    """How the ledger marks a load that this Dagster run made."""
    return f"{DAGSTER_ORIGIN}{run_id}"


def run_id_in(origin: str) -> str | None:
    return origin.removeprefix(DAGSTER_ORIGIN) if origin.startswith(DAGSTER_ORIGIN) else None
