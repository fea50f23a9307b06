import shutil
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import canovix_assets as canovix
from canovix_assets.store import catalog, derived, warehouse
from canovix_assets.store.connection import connect
from canovix_assets.store.home import Home
from canovix_assets.store.views import rows_sql
from canovix_assets_tests.editions import edition, loaded


def from_file(folder, sql):
    with duckdb.connect(folder / "warehouse.duckdb", read_only=True) as client:
        return client.execute(sql).fetchall()


def test_the_file_gives_the_same_tables(project):
    loaded(project, "series", {"2023": 1, "2024": 2})
    loaded(project, "single", {"f": 1}, dataset_id="order")
    for table in ("silver.d", "releases.d", "quarantine.d", 'silver."order"', "meta.ingestions", "meta.source_files"):
        sql = f"FROM {table} ORDER BY ALL"
        assert from_file(project.home.path, sql) == project.query(sql)


def test_a_client_that_holds_the_file_blocks_no_load(project):
    loaded(project, "single", {"f": 1})
    with duckdb.connect(project.home.path / "warehouse.duckdb") as client:
        client.execute("CREATE TABLE mine AS SELECT 1")
        project.write("data/d/f.csv", edition(2))
        project.ingest("d")
        assert client.execute("SELECT max(amount) FROM silver.d").fetchall() == [(1,)]
    assert from_file(project.home.path, "SELECT max(amount) FROM silver.d") == [(2,)]


@pytest.mark.parametrize("harm", [lambda file: file.unlink(), lambda file: file.write_bytes(b"junk" * 9000)])
def test_a_lost_file_returns_with_the_next_ingest(project, harm):
    loaded(project, "single", {"f": 1})
    harm(project.home.path / "warehouse.duckdb")
    project.ingest("d")
    assert from_file(project.home.path, "SELECT count(*) FROM silver.d") == [(4,)]


def test_an_upgrade_rewrites_the_views_of_a_dataset_that_has_not_changed(project, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(warehouse, "VIEWS_VERSION", "1")
        earlier.setattr("canovix_assets.store.views.union_sql", lambda selects: selects[0])
        loaded(project, "series", {"2023": 1, "2024": 2})
    project.ingest("d")
    assert from_file(project.home.path, "SELECT count(*) FROM silver.d") == [(8,)]


def test_a_copied_home_reads_its_own_files(project, tmp_path):
    loaded(project, "single", {"f": 1})
    project.home.close()
    copy = shutil.copytree(project.home.path, tmp_path / "O'Neil [copy] ș=1*")
    shutil.rmtree(project.home.path)
    sql = "SELECT sum(amount) FROM silver.d"
    assert from_file(copy, sql) == connect(Home(copy)).execute(sql).fetchall() == [(4,)]


def test_the_file_can_be_attached(project):
    loaded(project, "single", {"f": 1})
    client = duckdb.connect().execute(f"ATTACH '{project.home.path}/warehouse.duckdb' AS w (READ_ONLY)")
    assert client.execute("SELECT count(*) FROM w.silver.d").fetchall() == [(4,)]


def test_a_damaged_dataset_fails_alone_and_never_looks_empty(project):
    loaded(project, "single", {"f": 1})
    loaded(project, "single", {"f": 1}, dataset_id="other")
    shutil.rmtree(project.home.path / "runs/d")
    connection = connect(project.home)
    assert connection.execute("SELECT count(*) FROM silver.other").fetchall() == [(4,)]
    with pytest.raises(duckdb.Error, match="canovix verify"):
        connection.execute("SELECT count(*) FROM silver.d").fetchall()


def test_years_of_daily_releases_make_one_view(project):
    loaded(project, "single", {"f": 1})
    runs = catalog.dataset(project.home, "d").published * 1100
    assert project.query(f"SELECT count(*) FROM ({rows_sql(project.home, runs)})") == [(4400,)]


def test_a_derived_step_can_keep_parts_and_be_withdrawn(project):
    loaded(project, "single", {"f": 1})
    kept = []
    for number in (1, 2):
        with project.home.scratch() as folder:
            pq.write_table(pa.table({"n": [number]}), folder / "a")
            tables = {"changes": [*kept, folder / "a"]}
            kept = derived.publish(project.home, "step", "d", str(number), tables).tables["changes"]
    assert derived.current(project.home, "step", "d").fingerprint == "2"
    assert project.query("FROM changes.d") == from_file(project.home.path, "FROM changes.d") == [(1,), (2,)]
    derived.withdraw(project.home, "step", "d")
    assert from_file(project.home.path, "FROM duckdb_views() WHERE schema_name = 'changes'") == []


def test_read_and_connect_from_python(project):
    project.write("data/d/2023.csv", "name,units,price\na,1,0.1\nb,2,0.2\n")
    project.write("data/d/2024.csv", "name,units,price\na,9007199254740993,0.1\nb,,0.25\n")
    project.config(
        "d", releases="snapshot", columns=[{"name": "units", "type": "integer"}, {"name": "price", "type": "decimal"}]
    )
    project.ingest("d")
    frame = canovix.read("d")
    assert (frame["units"].sum(), (frame["price"] * 2).sum()) == (9007199254740993, Decimal("0.7"))
    assert (canovix.read("d", "2023")["units"].sum(), len(canovix.read("d", "all"))) == (3, 4)
    assert canovix.connect().sql("SELECT count(*) FROM silver.d").fetchall() == [(2,)]
