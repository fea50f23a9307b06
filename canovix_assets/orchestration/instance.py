"""The Dagster instance in the home: its settings, its workspace, and the runs whose process has gone."""

from pathlib import Path
from typing import Any

import dagster as dg
import psutil
import yaml

from canovix_assets.errors import ConfigError
from canovix_assets.orchestration.internals import reset_stopped
from canovix_assets.orchestration.naming import DEFINITIONS_MODULE, LOCATION, WATCHERS
from canovix_assets.starter import SHIPPED

#: Dagster takes these under `run_queue` or under `concurrency: runs:`, and refuses a file that uses both places.
_RUN_LIMITS = ("max_concurrent_runs", "tag_concurrency_limits")
#: The keys of a workspace's entries whose values are paths, relative to the workspace's own file.
_PATH_KEYS = ("python_file", "relative_path", "working_directory")
_UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def prepare_instance(folder: Path, watch: bool) -> None:
    """Write the instance's dagster.yaml in `folder`, and clear up after the last start."""
    own = _project_file("dagster.yaml")
    try:
        (folder / "dagster.yaml").write_text(yaml.safe_dump(_merged_settings(_read_yaml(own))))
    except (AttributeError, TypeError) as fault:
        raise ConfigError(f"In {own}, `run_queue` and `concurrency` must be mappings: {fault}") from None
    try:
        with dg.DagsterInstance.from_config(str(folder)) as instance:
            # None can be alive at a start, whatever process now has its number.
            for run in _local_runs(instance):
                instance.report_run_failed(run, "Canovix stopped while this run was under way.")
            if watch:
                # A switch that was turned off in the UI would outrank `--watch`.
                reset_stopped(instance, WATCHERS)
    except Exception as fault:
        # Dagster has no one class for a bad key, a missing library or variable, and a database that is down.
        raise ConfigError(f"Dagster cannot start with the settings in {own}: {fault}") from None


def _merged_settings(own: dict[str, Any]) -> dict[str, Any]:
    """The shipped settings, with the project's keys in their place."""
    shipped = _read_yaml(SHIPPED / "dagster.yaml")
    if "run_coordinator" in own:
        # A coordinator of the project's own brings its own queue and limits.
        del shipped["run_queue"], shipped["concurrency"]
        return shipped | own
    settings = shipped | own
    queue = settings["run_queue"] or {}
    concurrency = own.get("concurrency") or {}
    queue_limits = {name: queue.pop(name) for name in _RUN_LIMITS if name in queue}
    limits = shipped["concurrency"]["runs"] | queue_limits | (concurrency.get("runs") or {})
    return settings | {"concurrency": concurrency | {"runs": limits}}


def write_workspace(folder: Path, socket: Path) -> Path:
    """Write a workspace that reaches Canovix's code server on `socket`, and keeps the project's other locations."""
    own = _project_file("workspace.yaml")
    locations: list[object] = [{"grpc_server": {"socket": str(socket), "location_name": LOCATION}}]
    for entry in _read_yaml(own).get("load_from") or []:
        if DEFINITIONS_MODULE not in str(entry):
            locations.append(_with_absolute_paths(entry, own.parent))
    workspace = folder / "workspace.yaml"
    workspace.write_text(yaml.safe_dump({"load_from": locations}))
    return workspace


def _with_absolute_paths(entry: object, folder: Path) -> object:
    if not isinstance(entry, dict):
        return entry
    changed = {}
    for key, value in entry.items():
        is_path = key in _PATH_KEYS and isinstance(value, str)
        changed[key] = str(folder / value) if is_path else _with_absolute_paths(value, folder)
    return changed


def _project_file(name: str) -> Path:
    """The file of that name in the current folder, or else the shipped one."""
    return Path(name).absolute() if Path(name).is_file() else SHIPPED / name


def _read_yaml(file: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(file.read_bytes()) or {})
    except (yaml.YAMLError, TypeError, ValueError) as fault:
        raise ConfigError(f"{file} must be a YAML mapping of Dagster's settings: {fault}") from None


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """Fail the runs whose process has gone, so that they are repeated. Call it on the runs' own machine.

    Dagster's default launcher leaves that to a run's code server, which cannot if it died too, and never does again
    once it has met a full disk. Two such runs would hold the whole queue for a day.
    """
    dead = set()
    for run in _local_runs(instance):
        if not all(_is_alive(process_id) for process_id in _process_ids(instance, run)):
            dead.add(run.run_id)
    if not dead:
        return
    # Asked again, because a run may have come to its end since the first answer.
    for run in _local_runs(instance):
        if run.run_id in dead and run.status is not dg.DagsterRunStatus.CANCELING:
            instance.report_run_failed(run, "The run's process has gone.")


def _local_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """The runs that are under way on this machine."""
    if not isinstance(instance.run_launcher, dg.DefaultRunLauncher):
        return []
    return list(instance.get_runs(dg.RunsFilter(statuses=_UNDER_WAY)))


def _process_ids(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[int]:
    found = set()
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT):
        metadata = entry.get_dagster_event().engine_event_data.metadata
        if "pid" in metadata:
            found.add(int(str(metadata["pid"].value)))
    return found


def _is_alive(process_id: int) -> bool:
    try:
        return bool(psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
