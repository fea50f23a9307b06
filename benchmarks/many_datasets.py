"""How commands scale with the number of datasets in a home.

Usage: python benchmarks/many_datasets.py [COUNT ...]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from canovix_assets.config.loading import load_config
from canovix_assets.ingestion.options import Options
from canovix_assets.ingestion.rules import Rules
from canovix_assets.ingestion.steps import Steps
from canovix_assets.settings import Settings
from canovix_assets.store import warehouse
from canovix_assets.store.home import Home

CONFIG = """source: {{path: {name}.csv}}
columns: [{{name: county}}, {{name: people, type: integer}}, {{name: rate, type: decimal}}]
"""
CANOVIX = Path(sys.executable).with_name("canovix")
EDITIONS = count()


def write_rows(configs: Path, name: str) -> None:
    edition = next(EDITIONS)
    rows = "".join(f"county {row},{edition + row * row},{row}.25\n" for row in range(20))
    (configs / f"{name}.csv").write_text(f"county,people,rate\n{rows}")


def grow(settings: Settings, start: int, stop: int) -> None:
    """Real loads, with `warehouse.duckdb` written once at the end."""
    home = Home.open(settings)
    for number in range(start, stop):
        write_rows(settings.configs, name := f"dataset_{number}")
        (file := settings.configs / f"{name}.yaml").write_text(CONFIG.format(name=name))
        steps = Steps(Rules.of(home, load_config(file)), Options(), settings)
        for release in steps.offered():
            steps.load(release.key, release)
    warehouse.refresh(home)
    home.close()


def best_of_five(arguments: list[str], prepare: Callable[[], None] = lambda: None) -> str:
    timings = []
    for _ in range(5):
        prepare()
        started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([CANOVIX, *arguments], check=True, stdout=subprocess.DEVNULL)
        timings.append((time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before))
    return "{:.2f} ({:.2f})".format(*min(timings))


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [10, 1000, 3000]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CANOVIX_HOME=f"{folder}/home", CANOVIX_CONFIGS=f"{folder}/configs")
        settings = Settings.from_environment()
        settings.configs.mkdir()
        print("Seconds for the whole process, best of five; CPU seconds in brackets.\n")
        print(
            "| Datasets | `query` on one table | Publishing one | Unchanged `ingest` | `list` |\n|---|---|---|---|---|"
        )
        for start, stop in zip([0, *sizes], sizes, strict=False):
            grow(settings, start, stop)
            cells = [
                best_of_five(["query", "SELECT sum(people) FROM silver.dataset_1"]),
                best_of_five(["ingest", "dataset_1"], lambda: write_rows(settings.configs, "dataset_1")),
                best_of_five(["ingest", "dataset_1"]),
                best_of_five(["list"]),
            ]
            print(f"| {stop:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
