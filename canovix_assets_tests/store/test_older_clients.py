"""`warehouse.duckdb` as older DuckDB clients read it. `.ci/run` installs them in the environment's `clients` folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from canovix_assets.findings.stored import analyse_dataset
from canovix_assets.steps import follow
from canovix_assets.store.views import union_sql
from canovix_assets_tests.editions import loaded

READER = """
import duckdb, json, sys
client = duckdb.connect(sys.argv[1], read_only=True, config={"threads": 4})
tables = client.execute("SELECT table_schema || '.' || table_name FROM information_schema.tables").fetchall()
rows = {name: sorted(map(str, client.execute(f"FROM {name}").fetchall())) for (name,) in tables}
if "releases.d" in rows:
    macros = "SELECT newest_release(key), arg_min(key, release_order(key)) FROM (VALUES ('2025'), ('2025-S1')) t(key)"
    rows["macros"] = client.execute(macros).fetchone()
print(json.dumps([duckdb.__version__, rows]))
"""
COLUMNS = [{"name": "name"}, {"name": "amount", "type": "decimal"}, {"name": "day", "type": "date"}]


def read_with(folder, home):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, "-c", READER, home / "warehouse.duckdb"]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    return json.loads(ended.stdout) if ended.stdout else ended.stderr


def installed(version):
    if not (folder := Path(sys.prefix, "clients", version)).is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"DuckDB {version} is not installed")
    return folder


@pytest.mark.parametrize("version", ["1.0.0", "1.4.5"])
def test_every_table_reads_as_in_the_current_client(project, tmp_path, version):
    client = installed(version)
    loaded(
        project,
        "snapshot",
        dict.fromkeys(range(2020, 2023), 1),
        dataset_id="firms",
        key="name",
        entity={"name": "name"},
    )
    loaded(project, "append", {year: year for year in range(2020, 2023)}, dataset_id="recurring", key="name")
    project.config("d", releases="series", columns=COLUMNS, gate={"max_rejected_pct": 50})
    for year in range(2018, 2025):
        project.write(
            f"data/d/{year}.csv", f"name;amount;day\nș;1,{'5' * (year % 2 * 3 + 1)};31.12.{year}\nb;2;\nc;3;4;5\n"
        )
    assert all(outcome.ok for outcome in project.ingest("d"))
    assert follow(project.home, "firms") == []
    analyse_dataset(project.home, "d")
    project.home.close()
    moved = Path(shutil.move(project.home.path, tmp_path / "moved"))
    (its_version, tables), (_, expected) = read_with(client, moved), read_with(tmp_path, moved)
    assert (its_version, tables) == (version, expected)
    counts = {"silver.d": 14, "quarantine.d": 7, "releases.firms": 12, "records.firms": 4, "silver.recurring": 4}
    assert {name: len(tables[name]) for name in counts} == counts and tables["meta.entities"]
    assert tables["macros"] == ["2025", "2025-S1"]


@pytest.mark.parametrize("releases", [200, 201])
def test_a_client_that_would_drop_rows_of_a_long_series_is_refused(tmp_path, releases):
    with duckdb.connect() as writer:
        writer.execute(f"ATTACH '{tmp_path}/warehouse.duckdb' AS w (STORAGE_VERSION 'v1.0.0'); USE w")
        writer.execute(f"COPY (SELECT 1) TO '{tmp_path}/part.parquet'")
        selects = [f"SELECT {number} FROM '{tmp_path}/part.parquet'" for number in range(releases)]
        writer.execute(f"CREATE VIEW long AS {union_sql(selects)}")
    _, expected = read_with(tmp_path, tmp_path)
    assert len(expected["main.long"]) == releases and read_with(installed("1.0.0"), tmp_path)[1] == expected
    unsound = read_with(installed("1.4.5"), tmp_path)
    assert unsound[1] == expected if releases == 200 else "needs DuckDB 1.5 or later" in unsound
