"""Putting the definitions together from a folder of configs."""

import warnings

import dagster as dg

from canovix_assets.config.loading import load_configs
from canovix_assets.orchestration.alert_sensor import alert_sensor
from canovix_assets.orchestration.assets import broken_config, dataset_assets
from canovix_assets.orchestration.derived import derived_assets
from canovix_assets.orchestration.jobs import ingest_all, onboard, upkeep
from canovix_assets.orchestration.ledger_sensor import ledger_sensor
from canovix_assets.orchestration.normalizer import Normalizer
from canovix_assets.orchestration.watchers import daily_schedule, portal_sensor
from canovix_assets.settings import Settings


def build_definitions(settings: Settings) -> dg.Definitions:
    # Checks by partition are a preview in the pinned Dagster, which would say so for every dataset.
    warnings.filterwarnings("ignore", category=dg.PreviewWarning)
    configs = load_configs(settings.configs)
    datasets = list(configs.datasets.values())
    broken = [broken_config(name, fault) for name, fault in configs.broken.items()]
    return dg.Definitions(
        assets=[*map(dataset_assets, datasets), *derived_assets(datasets), *broken],
        jobs=[ingest_all, onboard, upkeep],
        sensors=[portal_sensor(datasets), ledger_sensor(configs), alert_sensor(configs)],
        schedules=[daily_schedule(upkeep)],
        resources={"normalizer": Normalizer()},
        # A run is already a process of its own, and a load spreads over the cores by itself.
        executor=dg.in_process_executor,
    )
