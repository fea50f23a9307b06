"""Models: datasets whose source is a query."""

import shutil
from decimal import Decimal

import duckdb
import pytest

import canovix_assets as canovix
from canovix_assets.errors import ConfigError
from canovix_assets.store import catalog, schema
from canovix_assets.store.queries import confined, find_inputs, tables_read
from canovix_assets_tests.editions import edition, loaded

SHARES = """SELECT d._release AS month, name, round(100 * amount / size, 2) AS share
    FROM silver.d AS d JOIN silver.sizes USING (name)"""


def model(project, name, sql, **keys):
    return project.config(name, source={"sql": sql}, **keys)


def built(result):
    return [(entry["dataset"], entry["status"]) for entry in result.json if entry["status"] != "unchanged"]


@pytest.fixture
def chain(project, cli):
    """d and sizes, a model of both, a model of that, and one that reads neither."""
    loaded(project, "series", {"2024-01": 1})
    project.config("sizes")
    project.write("data/sizes/f.csv", "name,size\nitem0,3\nitem1,8\n")
    model(project, "shares", SHARES, key=["month", "name"], columns=[{"name": "share", "unit": "%", "max": 100}])
    model(project, "monthly", "SELECT month, sum(share) AS total FROM gold.shares GROUP BY ALL")
    model(project, "regions", "SELECT DISTINCT region FROM ref.counties")
    assert cli("ingest", "--all").code == 0
    return project


def test_publishing_an_input_rebuilds_only_what_depends_on_it_in_order(chain, cli):
    chain.write("data/d/2024-02.csv", edition(2))
    assert built(cli("ingest", "d", "--json")) == [
        ("d", "published"),
        ("shares", "published"),
        ("monthly", "published"),
    ]
    totals = [("2024-01", Decimal("45.83")), ("2024-02", Decimal("91.67"))]
    assert chain.query("SELECT month, total FROM gold.monthly ORDER BY 1") == totals
    assert built(cli("ingest", "d", "monthly", "--json")) == []

    read = catalog.upstream_runs(chain.home, catalog.dataset(chain.home, "monthly").served_run())
    names = [f"{run.dataset_id} {run.release}" for run in read]
    assert names == ["shares current", "d 2024-01", "d 2024-02", "sizes current"]
    assert canovix.read("monthly")["total"].sum() == Decimal("137.50")
    assert "served as gold.monthly" in cli("query", "FROM silver.monthly").err
    with duckdb.connect(chain.home.path / "warehouse.duckdb", read_only=True) as client:
        assert client.sql("SELECT count(*) FROM gold.regions, ref.counties").fetchall() == [(8 * 42,)]

    before = chain.query("FROM gold.shares ORDER BY ALL")
    shutil.rmtree(chain.home.path / "runs")
    shutil.rmtree(chain.configs)
    assert cli("rebuild").code == cli("verify").code == 0
    assert chain.query("FROM gold.shares ORDER BY ALL") == before


def test_a_join_that_multiplies_rows_leaves_the_last_good_build_and_sends_one_alert(chain, cli):
    before = chain.query("FROM gold.shares ORDER BY ALL")
    chain.write("data/sizes/f.csv", "name,size\nitem0,3\nitem1,8\nitem1,9\n")
    result = cli("ingest", "sizes")
    assert result.code == 1 and "1 row repeats the key (month, name)" in result.err
    assert chain.query("SELECT reason_codes, raw_payload ->> 'name' FROM quarantine.shares") == [
        (["duplicate_key"], "item1")
    ]
    assert cli("ingest", "sizes").code == 0, "the same build is not tried again"
    chain.write("data/d/2024-02.csv", edition(2))
    assert built(cli("ingest", "d", "--json")) == [("d", "published"), ("shares", "failed")]
    assert cli("rebuild", "shares").code == 0
    assert chain.query("FROM gold.shares ORDER BY ALL") == before
    with chain.home.read() as ledger:
        waiting = ledger.execute(schema.alerts.select().filter_by(level="failure", delivered_at=None)).all()
    assert [alert.title for alert in waiting] == ["shares: the quality gate failed"]


def test_a_model_never_outlives_its_inputs_unnoticed(chain, cli):
    good = (chain.configs / "monthly.yaml").read_text()
    model(chain, "monthly", "SELEC month FROM gold.shares")
    chain.write("data/d/2024-02.csv", edition(2))
    result = cli("ingest", "d")
    assert result.code == 1 and "gold.monthly stays as it was" in result.err and "syntax error" in result.err
    assert "broken config" in cli("list").out and "2024-02" in cli("quality", "shares").out
    chain.write("monthly.yaml", good)

    result = cli("remove", "sizes", "--yes")
    assert result.code == 0 and "shares, monthly" in result.out
    assert sorted(folder.name for folder in (chain.home.path / "runs").iterdir()) == ["d", "regions"]
    assert [name for name, _ in built(cli("ingest", "sizes", "--json"))] == ["sizes", "shares", "monthly"]


def test_a_result_keeps_its_values_in_a_datasets_types(project):
    loaded(project, "single", {"f": 1})
    sql = """SELECT _release, 1 / 3 AS third, 1e-12 / 3 AS tiny, 123456789012.345e0 AS long, 0.1::FLOAT AS "Tenth %",
        sum(amount) AS small, 9223372036854775807::HUGEINT + 1 AS huge, [1] AS list
        FROM silver.d GROUP BY ALL; -- done"""
    model(project, "m", sql)
    assert project.ingest("m")[0].ok
    row = canovix.read("m").iloc[0]
    assert list(row[:8]) == [
        "current",
        *map(Decimal, ("0.333333333", "3.33333333e-13", "123456789012.345", "0.1")),
        4,
        2**63,
        "[1]",
    ]
    assert row.index[0] == "release"


@pytest.mark.parametrize(
    ("sql", "keys", "reason"),
    [
        ("SELECT nothing FROM ref.counties", {}, r"m.yaml: Binder Error"),
        ("SELECT 1 AS a, 2 AS a", {}, "a name of its own"),
        ("SELECT 1 AS a", {"key": "b"}, "the query's columns are a"),
        ("SELECT 'x' AS a", {"columns": [{"name": "a", "min": 0}]}, "the query gives text"),
        ("SELECT 1 AS a WHERE false", {}, "gives no rows"),
        ("SELECT 1 / range AS a FROM range(3)", {}, "1 of the 3 values in a"),
        ("SELECT range AS a FROM range(3)", {"columns": [{"name": "a", "max": 1}]}, "1 out_of_range"),
    ],
)
def test_a_wrong_result_is_not_served(project, sql, keys, reason):
    model(project, "m", sql, **keys)
    (outcome,) = project.ingest("m")
    assert not outcome.ok and reason in outcome.reason


def test_an_acceptance_and_the_shrink_gate_follow_the_inputs(project):
    loaded(project, "single", {"f": 4})
    model(project, "m", "SELECT range AS a FROM range(9) WHERE range < (SELECT max(amount) FROM silver.d)")
    project.ingest("m")
    project.write("data/d/f.csv", edition(1))
    project.ingest("d")
    assert "75.0% fewer" in project.ingest("m")[0].reason
    assert project.ingest("m", accept=True)[0].ok
    assert project.ingest("m")[0].status == "unchanged"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM gold.other", "m reads other reads m|other reads m reads other"),
        ("FROM silver.unheard_of", "no table silver.unheard_of"),
        ("SELEC 1", "syntax error"),
        ("SELECT 1; SELECT 2", "one query"),
        ("CREATE TABLE t AS SELECT 1", "one query"),
        ("WITH c AS (COPY (SELECT 1) TO 'out.csv') SELECT 1", "one query"),
        ("FROM read_csv('data.csv')", "read_csv cannot be used"),
        ("FROM 'data.csv'", "data.csv cannot be read"),
        ("FROM quarantine.d", "quarantine.d cannot be read"),
        ("SELECT current_setting('threads')", "current_setting cannot be used"),
    ],
)
def test_anything_but_one_query_of_published_tables_is_a_config_error(project, sql, message):
    model(project, "other", "FROM gold.m")
    model(project, "m", sql)
    with pytest.raises(ConfigError, match=rf"(?s)m\.yaml: source\.sql: .*({message})"):
        project.ingest("m")


def test_a_confined_connection_reaches_no_file_even_past_the_parser(project, tmp_path):
    loaded(project, "single", {"f": 1})
    (part,) = project.home.paths(catalog.dataset(project.home, "d").served_run().silver)
    with confined(project.home.path, find_inputs(project.home, tables_read("FROM silver.d"))) as connection:
        assert connection.sql("SELECT count(*) FROM silver.d a, silver.d b").fetchall() == [(16,)]
        for sql in (f"FROM '{part}'", f"COPY (SELECT 1) TO '{tmp_path}/out.csv'", "SET enable_external_access = true"):
            with pytest.raises(duckdb.Error, match=r"disabled|locked"):
                connection.execute(sql)


def test_ref_localities_gives_a_village_its_commune_and_county(project, cli):
    project.config("siruta")
    rows = "10,JUDETUL ALBA,1,1,1\n5001,MOSTRA,1,10,2\n5010,MOSTRA DE JOS,1,5001,3\n"
    project.write("data/siruta/f.csv", "siruta,name,county_code,parent_siruta,level\n" + rows)
    model(project, "m", "SELECT name, uat, county FROM ref.localities")
    assert cli("ingest", "siruta").code == 0
    assert project.query("SELECT name, uat, county FROM gold.m") == [("MOSTRA DE JOS", "MOSTRA", "Alba")]


@pytest.mark.parametrize("moment", ["current_date", "CURRENT_TIMESTAMP", "now()", "today()", "age(DATE '2020-01-01')"])
def test_a_model_that_would_fall_behind_the_date_is_refused(project, cli, moment):
    refused = cli("query", f"SELECT {moment} IS NOT NULL AS known", "--save", "m")
    assert refused.code == 2 and "would fall behind the date" in refused.err
    assert not (project.configs / "m.yaml").exists()
    assert (
        cli(
            "query", "SELECT today FROM (SELECT age(DATE '2021-01-01', DATE '2020-01-01') AS today)", "--save", "m"
        ).code
        == 0
    )
