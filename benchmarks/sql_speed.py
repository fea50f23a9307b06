"""How long `/v1/sql` takes, warm, on a small series and on a large table.

Usage: python benchmarks/sql_speed.py [--rows N]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from canovix_assets_tests.api.serving import serving
from canovix_assets_tests.conftest import Project

MONTHS = 60
REQUESTS = 15
QUERIES = {
    "No table": "SELECT 1",
    "42 rows, grouped": "SELECT county, sum(people) FROM silver.small GROUP BY 1",
    f"{MONTHS} releases of 42 rows, grouped": "SELECT _release, sum(people) FROM silver.series GROUP BY 1",
    "The large table, grouped": "SELECT county, sum(people) FROM silver.large GROUP BY 1",
    "10,000 rows of the large table": "FROM silver.large LIMIT 10000",
}


def table(rows: int, seed: int = 0) -> str:
    return "county,people\n" + "".join(f"County {row % 42},{row * row % 9973 + seed}\n" for row in range(rows))


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children()))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        os.environ["CANOVIX_HOME"] = f"{folder}/home"
        project.write("data/small/a.csv", table(42))
        project.write("data/large/a.csv", table(rows))
        for month in range(MONTHS):
            project.write(f"data/series/{2020 + month // 12}-{month % 12 + 1:02}.csv", table(42, month))
        for name, releases in (("small", "single"), ("large", "single"), ("series", "series")):
            project.config(name, releases=releases)
            project.ingest(name)
        print(f"Milliseconds, of {REQUESTS} requests. The large table has {rows:,} rows.\n")
        print("| Query | Least | Median | Mean CPU, of server and client |\n|---|---|---|---|")
        with serving(project) as client:
            for name, sql in QUERIES.items():
                client.get("/v1/sql", params={"sql": sql})
                timings, cpu_before = [], cpu_seconds()
                for number in range(REQUESTS):
                    started = time.perf_counter()
                    # No two are the same text, so each is parsed.
                    client.get("/v1/sql", params={"sql": f"{sql} -- {number}"}).raise_for_status()
                    timings.append(1000 * (time.perf_counter() - started))
                cpu = 1000 * (cpu_seconds() - cpu_before) / REQUESTS
                print(f"| {name} | {min(timings):.0f} | {statistics.median(timings):.0f} | {cpu:.0f} |", flush=True)


if __name__ == "__main__":
    main()
