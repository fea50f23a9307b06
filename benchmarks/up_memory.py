"""Whether `canovix up --watch` holds its memory over a replayed week.

Usage: python benchmarks/up_memory.py [--days 7] [--share 1]

Each day has one new release, which the daemon loads, and 24 polls of a loopback portal. Its idle work is replayed as
fast as it will go: the ticks of the `ledger` and `alerts` sensors in the real code server, and the supervisor's health
checks of the real webserver, made by a `Reloader` in this process. `--share` replays only that share of the idle work.
No config is edited, since a reload would replace the code server and so hide a leak in it.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil

from canovix_assets.orchestration.supervisor import Reloader
from canovix_assets.settings import Settings

sys.path.insert(0, str(Path(__file__).parents[1]))
from canovix_assets_tests.orchestration.running import eventually, up
from canovix_assets_tests.servers.ckan import Ckan

DAY_SECONDS = 86_400
#: The seconds between two of each kind of idle work.
INTERVALS = {"ledger": 10, "alerts": 30, "health": 10}
CONFIG = "source: {family: '^jobless'}\nreleases: series\nstale_after_days: 60\n"
TICK = """mutation($name: String!) { sensorDryRun(selectorData: {
    repositoryLocationName: "canovix", repositoryName: "__repository__", sensorName: $name}, cursor: "0") {
    ... on DryRunInstigationTick { evaluationResult { error { message } } } } }"""
#: A word of each process's command line.
PARTS = {
    "Supervisor": "--ui-port",
    "Code proxy": "code-server",
    "Code server": "grpc",
    "Webserver": "dagster_webserver",
    "Daemon": "dagster._daemon",
    "Catalogue": "serve",
}


def megabytes(supervisor: psutil.Process) -> dict[str, float]:
    found = dict.fromkeys(PARTS, 0.0)
    for process in (supervisor, *supervisor.children(recursive=True)):
        for name, word in PARTS.items():
            if word in process.cmdline():
                found[name] += process.memory_info().rss / 1e6
    return found | {"Health checks": psutil.Process().memory_info().rss / 1e6}


def replay_day(running, reloader: Reloader, portal: Ckan, day: int, share: float) -> None:
    def tick(sensor: str) -> None:
        assert running.ask(TICK, name=sensor)["sensorDryRun"]["evaluationResult"]["error"] is None

    rows = "".join(f"County {number},{number * number + day}\n" for number in range(42))
    portal.publish(f"jobless-{2000 + day}", {"jobless.csv": f"county,people\n{rows}"})
    eventually(lambda: [run["status"] for run in running.runs()].count("SUCCESS") >= day, 600)
    for _ in range(24):
        tick("portal")
    for work, seconds in INTERVALS.items():
        for _ in range(round(DAY_SECONDS / seconds * share)):
            if work == "health":
                reloader.look()
            else:
                tick(work)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--share", type=float, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Ckan() as portal:
        os.environ.update(CANOVIX_HOME=f"{folder}/home", CANOVIX_CONFIGS=folder, CANOVIX_POLL_SECONDS="5")
        os.environ.update(CANOVIX_PORTAL_URL=portal.url, CANOVIX_PORTAL_DELAY="0")
        Path(folder, "jobless.yaml").write_text(CONFIG)
        with up(SimpleNamespace(root=folder), "--watch") as running:
            started = time.monotonic()
            reloader = Reloader(Settings.from_environment(), running.addresses["Dagster UI"], health_seconds=0)
            names = ["Day", "Minutes", *PARTS, "Health checks"]
            print(f"Resident MB at the end of each day.\n\n| {' | '.join(names)} |\n|{'---|' * len(names)}")
            with closing(reloader):
                for day in range(1, arguments.days + 1):
                    replay_day(running, reloader, portal, day, arguments.share)
                    sizes = megabytes(psutil.Process(running.process.pid)).values()
                    cells = [day, f"{(time.monotonic() - started) / 60:.1f}", *(f"{size:.1f}" for size in sizes)]
                    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
