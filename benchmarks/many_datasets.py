"""How commands scale with the number of datasets in a home.

Usage: python benchmarks/many_datasets.py [COUNT ...]
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from sqlalchemy import Connection, select

from canovix_assets.settings import Settings
from canovix_assets.store import schema, state, warehouse
from canovix_assets.store.home import Home

CONFIG = """source: {{path: {name}.csv}}
columns: [{{name: county}}, {{name: people, type: integer}}, {{name: rate, type: decimal}}]
"""
CANOVIX = Path(sys.executable).with_name("canovix")
EDITIONS = count()
FIRST, MEASURED = "first", "measured"
OWNERS = [(schema.datasets, schema.datasets.c.id)] + [
    (table, table.c.dataset_id)
    for table in (schema.source_files, schema.releases, schema.runs, schema.run_details, schema.derived)
]


def write_rows(configs: Path, name: str) -> None:
    edition = next(EDITIONS)
    rows = "".join(f"county {row},{edition + row * row},{row}.25\n" for row in range(20))
    (configs / f"{name}.csv").write_text(f"county,people,rate\n{rows}")


def load_first(settings: Settings) -> None:
    settings.configs.mkdir()
    for name in (FIRST, MEASURED):
        write_rows(settings.configs, name)
        (settings.configs / f"{name}.yaml").write_text(CONFIG.format(name=name))
    for command in ("ingest", "findings"):
        subprocess.run([CANOVIX, command, FIRST], check=True, stdout=subprocess.DEVNULL)


def grow(settings: Settings, start: int, stop: int) -> None:
    """Each further dataset is the first one's config, files and ledger entries under another name."""
    home = Home.open(settings)
    with home.write() as ledger:
        rows = {table: ledger.execute(select(table).where(owner == FIRST)).mappings().all() for table, owner in OWNERS}
        for name in (f"dataset_{number}" for number in range(start, stop)):
            (settings.configs / f"{name}.yaml").write_text(CONFIG.format(name=name))
            for folder in ("runs", "derived"):
                shutil.copytree(home.path / folder / FIRST, home.path / folder / name)
            for table, entries in rows.items():
                for entry in entries:
                    ledger.execute(table.insert(), {k: renamed(ledger, name, k, v) for k, v in entry.items()})
        state.put(ledger, "derived_revision", state.revision(ledger))
    warehouse.refresh(home)
    home.close()


def renamed(ledger: Connection, name: str, column: str, value: object) -> object:
    if column in ("sequence", "revision"):
        return state.next_number(ledger)
    if column.endswith("id") and value:
        return name if value == FIRST else f"{name}-{value}"
    return json.loads(json.dumps(value).replace(FIRST, name)) if isinstance(value, list | dict) else value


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
        load_first(settings)
        print("Seconds for the whole process, best of five; CPU seconds in brackets.\n")
        print(
            "| Datasets | `query` on one table | Publishing one | Unchanged `ingest` | `list` |\n|---|---|---|---|---|"
        )
        for start, stop in zip([2, *sizes], sizes, strict=False):
            grow(settings, start, stop)
            cells = [
                best_of_five(["query", "SELECT sum(people) FROM silver.dataset_5"]),
                best_of_five(["ingest", MEASURED], lambda: write_rows(settings.configs, MEASURED)),
                best_of_five(["ingest", MEASURED]),
                best_of_five(["list"]),
            ]
            print(f"| {stop:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
