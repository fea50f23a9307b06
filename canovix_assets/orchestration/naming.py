"""What a dataset's parts are called in Dagster."""

import dagster as dg

from canovix_assets.alerts.messages import DAGSTER_ORIGIN
from canovix_assets.config.dataset import Dataset, Releases
from canovix_assets.release_keys import CURRENT

DEFINITIONS_MODULE = "canovix_assets.definitions"
LOCATION = "canovix"
#: The sensor and the schedule that reach the network.
WATCHERS = ("portal", "daily")

STAGES = ("raw", "silver", "quarantine", "quality")
HISTORY = "history"

DATASET_TAG = "canovix/dataset"
#: On a run whose failure is in the ledger, and has therefore raised its own alert.
FAILURE_TAG = "canovix/failure"


def asset_key(dataset_id: str, stage: str) -> dg.AssetKey:
    return dg.AssetKey([dataset_id, stage])


def partitions_name(dataset_id: str) -> str:
    return f"{dataset_id}_releases"


def is_partitioned(dataset: Dataset) -> bool:
    return dataset.kind is not Releases.SINGLE


def partition_of(release: str) -> str | None:
    return None if release == CURRENT else release


def release_of(run: dg.DagsterRun) -> str:
    return run.tags.get("dagster/partition", CURRENT)


def origin_of(run_id: str) -> str:
    return f"{DAGSTER_ORIGIN}{run_id}"


def run_id_in(origin: str) -> str | None:
    return origin.removeprefix(DAGSTER_ORIGIN) if origin.startswith(DAGSTER_ORIGIN) else None
