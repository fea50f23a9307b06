"""In SQL a release's key is text, and its order is that of its period."""

import duckdb
import pytest

import canovix_assets as canovix
from canovix_assets.querying.errors import BadParameter
from canovix_assets.querying.sql import SqlRunner
from canovix_assets.release_keys import release_order
from canovix_assets_tests.editions import edition, loaded

NEWEST = "SELECT newest_release(_release) AS newest FROM releases.d"
WRONG = "SELECT max(d._release) AS newest FROM releases.d"


def test_the_macro_orders_keys_as_releases_are_ordered(project):
    periods = ["", "-S1", "-S2", "-Q1", "-Q2", "-Q4", "-02", "-06", "-12", "-02-28", "-06-30", "-12-31", "-2026", "-37"]
    keys = [f"{year}{period}{mark}" for year in (2024, 2025) for period in periods for mark in ("", "-v2", "-v10")]
    keys += ["0000", "current", "v2", "v10", "20240", "2026", "2024-123"]
    ordered = "SELECT key FROM unnest(?) AS keys(key) ORDER BY release_order(key)"
    found = canovix.connect().execute(ordered, [keys]).fetchall()
    assert [key for (key,) in found] == sorted(keys, key=release_order)


def test_every_client_has_the_newest_release_and_max_is_refused(project, cli):
    loaded(project, "snapshot", {"2025": 2, "2025-S1": 1})
    assert cli("query", NEWEST, "--save", "m").code == 0
    assert project.query(NEWEST) == project.query("SELECT newest FROM gold.m") == [("2025",)]
    with duckdb.connect(project.home.path / "warehouse.duckdb", read_only=True) as client:
        assert client.execute(NEWEST).fetchall() == [("2025",)]
    runner = SqlRunner(project.home, 30, 1024)
    assert runner.run(NEWEST).table["newest"].to_pylist() == ["2025"]
    with pytest.raises(BadParameter, match="newest_release"):
        runner.run(WRONG)
    assert cli("query", WRONG, "--save", "n").code == 2


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT arg_max(amount, {}) FROM releases.d",
        "SELECT last(amount ORDER BY {}) FROM releases.d",
        "SELECT DISTINCT first(amount) OVER (ORDER BY {} DESC) FROM releases.d",
        "SELECT amount FROM releases.d ORDER BY {} DESC LIMIT 1",
        "SELECT amount FROM (SELECT amount, {} AS year FROM releases.d) ORDER BY year DESC LIMIT 1",
        "SELECT DISTINCT ON (name) amount FROM releases.d ORDER BY {} DESC",
    ],
)
def test_a_value_that_depends_on_the_order_of_the_text_is_refused(project, cli, sql):
    loaded(project, "snapshot", {"2025": 2, "2025-S1": 1})
    refused = cli("query", sql.format("_release"))
    assert refused.code == 2 and "2025 comes after 2025-S1" in refused.err
    assert list(cli("query", sql.format("release_order(_release)"), "--json").json[0].values()) == [2]
    assert cli("query", "SELECT DISTINCT _release FROM releases.d ORDER BY _release").code == 0


def test_max_stands_until_a_release_would_make_it_wrong(project, cli):
    loaded(project, "snapshot", {"2024": 1, "2025-S1": 2})
    assert cli("query", WRONG, "--save", "m").code == cli("query", WRONG).code == 0
    project.write("data/d/2025.csv", edition(3))
    ingested = cli("ingest", "d")
    assert ingested.code == 1 and "newest_release" in ingested.out + ingested.err
