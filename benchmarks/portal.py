"""Times `canovix discover` and the watcher's poll against a loopback portal.

Usage: python benchmarks/portal.py PACKAGES.tsv, a list with the columns of a CKAN package and `num_resources`.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from canovix_assets.config.dataset import Dataset
from canovix_assets.settings import Settings
from canovix_assets.sources.ckan import portal_packages
from canovix_assets.sources.families import discover
from canovix_assets.store.home import Home
from canovix_assets.watching.poll import poll
from canovix_assets_tests.servers.ckan import Ckan

DATASETS = 1000


def fill(portal: Ckan, listing: Path) -> None:
    with listing.open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
            portal.publish(row["name"], organization=row["organization"], publisher=row["organization_title"])
            for number in range(int(row["num_resources"] or 0)):
                portal.link(row["name"], f"{portal.url}/{row['id']}/tabel-{number}.csv", f"{row['title']} ({number})")
            portal.publish(row["name"], **{key: row[key] for key in ("title", "metadata_created", "metadata_modified")})


def time_discover() -> None:
    before, start = os.times(), time.perf_counter()
    command = [sys.executable, "-c", "from canovix_assets.cli.main import main; main()", "discover", "--json"]
    subprocess.run(command, check=True, capture_output=True)
    show("discover --json", start, sum(os.times()[2:4]) - sum(before[2:4]))


def time_polls(settings: Settings) -> None:
    families = discover(portal_packages(settings))[:DATASETS]
    datasets = [Dataset(id=f"d{at}", source=family.source) for at, family in enumerate(families)]
    home, busy = Home.open(settings), set()
    for label in ("all releases new", "all releases queued"):
        ticks, finished = [], False
        while not finished:
            start, cpu = time.perf_counter(), time.thread_time()
            result = poll(home, datasets, settings, busy)
            ticks.append((time.perf_counter() - start, time.thread_time() - cpu))
            busy |= {(due.dataset_id, due.release) for due in result.due}
            finished = result.finished
        wall, cpu = max(ticks)
        show(
            f"poll of {len(datasets):,} datasets, {label}: slowest of {len(ticks)} ticks",
            time.perf_counter() - wall,
            cpu,
        )


def show(what: str, start: float, cpu: float) -> None:
    print(f"| {what} | {time.perf_counter() - start:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    with Ckan() as server, tempfile.TemporaryDirectory() as folder:
        os.environ.update(CANOVIX_HOME=folder, CANOVIX_PORTAL_URL=server.url, CANOVIX_PORTAL_DELAY="0")
        fill(server, Path(sys.argv[1]))
        print(f"| {len(server.packages):,} packages | Wall, s | CPU, s |\n|---|---|---|")
        time_discover()
        time_polls(Settings.from_environment())
