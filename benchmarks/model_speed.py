"""What a model costs beyond its query, and `query --json` beside its CSV. Run: python benchmarks/model_speed.py [ROWS]

Each figure is the best of three whole processes. A model is compared with plain DuckDB, which runs the same SQL on
`warehouse.duckdb` and writes the result as Parquet.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

CANOVIX = str(Path(sys.executable).with_name("canovix"))
FIRMS = """SELECT range AS id, 'Firma ' || hash(range) % 100000 AS name,
    ['AB', 'CJ', 'IS', 'B'][1 + range % 4] AS county,
    hash(range, 1) % 1000000 AS turnover, 1 + hash(range, 2) % 500 AS staff FROM range({rows})"""
MODELS = {
    "small": ("county_plate", "FROM ref.counties"),
    "summary": (
        "region",
        """SELECT region, sum(turnover) AS turnover, count(DISTINCT name) AS names
        FROM silver.firms AS f JOIN ref.counties ON county_plate = f.county GROUP BY ALL""",
    ),
    "every_row": ("id", "SELECT id, name, county, round(turnover / staff, 2) AS per_head FROM silver.firms"),
}
PLAIN = """import duckdb, sys
duckdb.connect('home/warehouse.duckdb', read_only=True).execute(f"COPY ({sys.argv[1]}) TO 'out.parquet'")"""


def timed(*command: str) -> tuple[float, float]:
    """Seconds, and seconds of CPU."""
    walls, cpus = [], []
    for _ in range(3):
        started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        walls.append(time.perf_counter() - started)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(walls), min(cpus)


def compare(name: str, ours: tuple[float, float], other: tuple[float, float]) -> None:
    print(f"{name:20} {ours[0]:5.2f} s against {other[0]:5.2f} s; CPU {ours[1]:5.2f} s against {other[1]:5.2f} s")


def main(rows: int) -> None:
    Path("configs").mkdir()
    os.environ.update(CANOVIX_HOME="home", CANOVIX_CONFIGS="configs")
    duckdb.sql(f"COPY ({FIRMS.format(rows=rows)}) TO 'configs/firms.csv'")
    Path("configs/firms.yaml").write_text("source: {path: firms.csv}")
    subprocess.run([CANOVIX, "ingest", "firms"], check=True)
    for name, (key, sql) in MODELS.items():
        Path(f"configs/{name}.yaml").write_text(f"source: {{sql: {' '.join(sql.split())!r}}}\nkey: {key}")
        compare(f"model {name}", timed(CANOVIX, "ingest", name, "--force"), timed(sys.executable, "-c", PLAIN, sql))
    json, csv = (timed(CANOVIX, "query", "FROM silver.firms", "--format", form) for form in ("json", "csv"))
    compare("JSON against CSV", json, csv)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
