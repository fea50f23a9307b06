"""The Dagster instance in the home: its settings, and what the last start left behind."""

from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from canovix_assets.errors import ConfigError
from canovix_assets.orchestration.internals import reset_stopped
from canovix_assets.orchestration.lost_runs import fail_cut_off_runs
from canovix_assets.orchestration.watchers import WATCHERS
from canovix_assets.starter import SHIPPED


def project_file(name: str) -> Path:
    return Path(name).absolute() if Path(name).is_file() else SHIPPED / name


def prepare_instance(folder: Path, watch: bool) -> None:
    """Dagster reads only the dagster.yaml in its own folder, so the project's is laid over the defaults there."""
    own = project_file("dagster.yaml")
    (folder / "dagster.yaml").write_text(yaml.safe_dump(_read(SHIPPED / "dagster.yaml") | _read(own)))
    try:
        with dg.DagsterInstance.from_config(str(folder)) as instance:
            fail_cut_off_runs(instance)
            if watch:
                # A switch that was turned off in the UI would outrank `--watch`.
                reset_stopped(instance, WATCHERS)
    except Exception as fault:
        # Dagster has no one class for a bad key, a missing library or variable, and a database that is down.
        raise ConfigError(f"Dagster cannot start with the settings in {own}: {fault}") from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(file.read_bytes()) or {})
    except (yaml.YAMLError, TypeError, ValueError) as fault:
        raise ConfigError(f"{file} must be a YAML mapping of Dagster's settings: {fault}") from None
