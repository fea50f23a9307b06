"""Putting the definitions together from a folder of configs."""

import warnings

import dagster as dg

from canovix_assets.config.loading import Configs, load_configs
from canovix_assets.errors import ConfigError
from canovix_assets.ingestion.dependencies import check_model, upstream_of
from canovix_assets.orchestration import internals
from canovix_assets.orchestration.assets import broken_config, dataset_assets
from canovix_assets.orchestration.jobs import ingest_all, onboard, upkeep
from canovix_assets.orchestration.ledger_sensor import ledger_sensor
from canovix_assets.orchestration.normalizer import Normalizer
from canovix_assets.orchestration.sensors import alert_sensor, daily_schedule, portal_sensor
from canovix_assets.orchestration.step_assets import step_assets
from canovix_assets.settings import Settings


def build_definitions(settings: Settings) -> dg.Definitions:
    # Checks by partition are a preview in the pinned Dagster, which would say so for every dataset.
    warnings.filterwarnings("ignore", category=dg.PreviewWarning)
    internals.find_migrations_once()
    configs = load_configs(settings.configs)
    loads = _load_assets(configs)
    datasets = list(configs.datasets.values())
    broken = [broken_config(name, fault) for name, fault in configs.broken.items()]
    return dg.Definitions(
        assets=[*loads, *step_assets(datasets), *broken],
        jobs=[ingest_all, onboard, upkeep],
        sensors=[portal_sensor(datasets), ledger_sensor(configs), alert_sensor(configs)],
        schedules=[daily_schedule(upkeep)],
        resources={"normalizer": Normalizer()},
        # A run is already a process of its own, and a load spreads over the cores by itself.
        executor=dg.in_process_executor,
    )


def _load_assets(configs: Configs) -> list[dg.AssetsDefinition]:
    """Each dataset's assets. A config that Dagster cannot take is moved to the broken ones, and harms no other."""
    assets = []
    configured = {*configs.datasets, *configs.broken}
    as_loaded = dict(configs.datasets)
    for dataset in as_loaded.values():
        try:
            if dataset.is_model:
                check_model(dataset, as_loaded)
                if unknown := upstream_of(dataset) - configured:
                    raise ConfigError(f"{dataset.file}: source.sql: there is no dataset {', '.join(sorted(unknown))}")
            assets.append(dataset_assets(dataset))
        except ConfigError as fault:
            configs.broken[dataset.id] = fault
        except Exception as fault:
            configs.broken[dataset.id] = ConfigError(f"{dataset.file}: Dagster cannot make assets of it: {fault}")
        if dataset.id in configs.broken:
            del configs.datasets[dataset.id]
    return assets
