"""What Dagster adds to a load, and how its definitions and sensors scale with the number of datasets.

Usage: python benchmarks/dagster_speed.py [--rows N ...] [--datasets N ...]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
from shapes import SHAPES, write

from canovix_assets.config.loading import load_configs
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.ingestion.options import Options
from canovix_assets.orchestration.assembly import build_definitions
from canovix_assets.orchestration.naming import STAGES
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import portal_packages
from canovix_assets.sources.portal_offer import portal_offer
from canovix_assets.store import warehouse
from canovix_assets.store.home import Home

sys.path.insert(0, str(Path(__file__).parents[1]))
from canovix_assets_tests.orchestration.running import CANOVIX, eventually, up
from canovix_assets_tests.servers.ckan import Ckan

CONFIG = """source: {{package: package-{number}}}
stale_after_days: 60
columns: [{{name: county}}, {{name: people, type: integer}}]
"""
ROWS = "county,people\nAlba,1\nArad,20\nCluj,300\n"
LOAD_DEFINITIONS = "from canovix_assets.definitions import defs; defs.get_repository_def().load_all_definitions()"
LAUNCH = """mutation($keys: [AssetKeyInput!]) { launchRun(executionParams: {
    selector: {repositoryLocationName: "canovix", repositoryName: "__repository__", jobName: "__ASSET_JOB",
        assetSelection: $keys},
    runConfigData: "{ops: {load_bench: {config: {force: true}}}}"}) { ... on LaunchRunSuccess { run { id } } } }"""
PROGRESS = """query($id: ID!) { runOrError(runId: $id) { ... on Run {
    status endTime assetMaterializations { assetKey { path } timestamp } } } }"""


def use(folder: Path) -> Settings:
    os.environ.update(CANOVIX_HOME=f"{folder}/home", CANOVIX_CONFIGS=f"{folder}/configs")
    return Settings.from_environment()


def process(*command: str) -> tuple[float, float]:
    """Seconds, and seconds of CPU."""
    started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def through_dagster(running) -> tuple[float, float]:
    """Seconds from the click until silver shows as materialized, and until the run ends."""
    started = time.time()
    run_id = running.ask(LAUNCH, keys=[{"path": ["bench", stage]} for stage in STAGES])["launchRun"]["run"]["id"]
    run = eventually(lambda: (run := running.ask(PROGRESS, id=run_id)["runOrError"])["endTime"] and run)
    assert run["status"] == "SUCCESS"
    (silver,) = (made for made in run["assetMaterializations"] if made["assetKey"]["path"][-1] == "silver")
    return int(silver["timestamp"]) / 1000 - started, run["endTime"] - started


def loads(folder: Path, sizes: list[int]) -> None:
    print("| Rows | `canovix ingest` | Dagster, to silver | Dagster, with findings |\n|---|---|---|---|")
    for rows in sizes:
        write(SHAPES["registry"], rows, use(root := folder / f"{rows} rows").configs)
        typed = min(process(*CANOVIX, "ingest", "bench", "--force")[0] for _ in range(3))
        with up(SimpleNamespace(root=root)) as running:
            silver, whole = min(through_dagster(running) for _ in range(3))
        print(f"| {rows:,} | {typed:.2f} | {silver:.2f} | {whole:.2f} |", flush=True)


def grow(portal: Ckan, settings: Settings, start: int, stop: int) -> None:
    """Each dataset follows a package, and has its one release loaded."""
    settings.configs.mkdir(parents=True, exist_ok=True)
    for number in range(start, stop):
        portal.publish(f"package-{number}", {"table-2024.csv": ROWS})
        (settings.configs / f"dataset_{number}.yaml").write_text(CONFIG.format(number=number))
    home, datasets = Home.open(settings), load_configs(settings.configs).datasets
    packages = {package.name: package for package in portal_packages(settings, fresh=True)}
    with warehouse.batched(home):
        for number in range(start, stop):
            dataset = datasets[f"dataset_{number}"]
            offer = portal_offer(dataset, [packages[f"package-{number}"]])
            ingest(home, dataset, Options(offered=offer.releases), settings)


def slowest_tick(defs: dg.Definitions, instance: dg.DagsterInstance, name: str) -> tuple[float, float]:
    """Of the ticks that one whole poll takes. The others tick once, `ledger` with every load still to show."""
    timings, repository = [], defs.get_repository_def()
    while True:
        started = time.perf_counter(), time.process_time()
        with dg.build_sensor_context(repository_def=repository, instance_ref=instance.get_ref()) as context:
            cursor = repository.get_sensor_def(name).evaluate_tick(context).cursor
        timings.append((time.perf_counter() - started[0], time.process_time() - started[1]))
        if name != "portal" or cursor != "0":
            return max(timings)


def scale(folder: Path, portal: Ckan, counts: list[int]) -> None:
    settings = use(folder)
    print(
        "\n| Datasets | Definitions | `portal`, first | Nothing new | All new | `ledger` | `alerts` |"
        + "\n|"
        + "---|" * 7
    )
    for start, stop in zip([0, *counts], counts, strict=False):
        grow(portal, settings, start, stop)
        defs, instance = build_definitions(settings), dg.DagsterInstance.local_temp(str(folder))
        defs.get_repository_def().load_all_definitions()
        cells = [min(process(sys.executable, "-c", LOAD_DEFINITIONS) for _ in range(3))]
        cells += [slowest_tick(defs, instance, "portal") for _ in range(2)]
        for number in range(stop):
            portal.upload(f"package-{number}", "table-2025.csv", ROWS)
        cells += [slowest_tick(defs, instance, name) for name in ("portal", "ledger", "alerts")]
        for number in range(stop):
            portal.packages[f"package-{number}"]["resources"].pop()
            portal.publish(f"package-{number}")
        print(f"| {stop:,} | " + " | ".join(f"{wall:.2f} ({cpu:.2f})" for wall, cpu in cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, nargs="*", default=[1000, 3_000_000])
    parser.add_argument("--datasets", type=int, nargs="*", default=[1000, 3000])
    arguments = parser.parse_args()
    print("Seconds, best of three; for a sensor, its slowest tick. CPU seconds in brackets.\n")
    with tempfile.TemporaryDirectory() as folder, Ckan() as portal:
        os.environ.update(CANOVIX_PORTAL_URL=portal.url, CANOVIX_PORTAL_DELAY="0")
        loads(Path(folder), arguments.rows)
        scale(Path(folder), portal, arguments.datasets)


if __name__ == "__main__":
    main()
