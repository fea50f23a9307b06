import dagster as dg
import pytest

from canovix_assets.errors import Unavailable
from canovix_assets.history import building
from canovix_assets_tests.orchestration.months import BROKEN, month, series

SILVER, HISTORY, REGISTER = map(dg.AssetKey.from_user_string, ["jobless/silver", "jobless/history", "register"])


@pytest.fixture(autouse=True)
def _snapshots(project):
    months = {"2024-01": month(), "2024-02": month(11), "2024-03": BROKEN}
    series(project, months=months, releases="snapshot", key="county", entity={"name": "county"})


def test_history_and_the_register_are_downstream_of_silver(project, dagster):
    series(project, "keyless")
    graph = dagster.defs.resolve_asset_graph()
    assert graph.get(HISTORY).parent_keys == graph.get(REGISTER).parent_keys == {SILVER}
    assert not graph.has(dg.AssetKey(["keyless", "history"]))


def test_published_loads_are_followed_by_one_run_of_both(project, dagster):
    project.ingest("jobless", release="2024-01")
    dagster.materialize("jobless", "2024-02")
    (request,) = dagster.tick("ledger").run_requests
    assert dagster.run(request.asset_selection).success
    changed = "SELECT record_key, old_value, new_value FROM changes.jobless WHERE kind = 'changed'"
    assert project.query(changed) == [("Alba", "10", "11")]
    assert dagster.shown("jobless/history")["records"] == dagster.shown("register")["entities"] == 3
    project.ingest("jobless", release="2024-03")
    assert not dagster.tick("ledger").run_requests


def test_a_fault_in_history_leaves_the_load_served_and_alerts_once(project, dagster, webhook, monkeypatch):
    def no_room(*_):
        raise Unavailable("No room.")

    project.ingest("jobless", release="2024-01")
    with monkeypatch.context() as patch:
        patch.setattr(building, "build", no_room)
        assert not dagster.run([HISTORY, REGISTER]).success
    assert project.query("SELECT count(*) FROM silver.jobless") == [(3,)]
    assert dagster.shown("register")["entities"] == 3
    assert dagster.run([HISTORY]).success
    dagster.tick("alerts")
    assert [message["type"] for message in webhook.messages] == ["failure", "success"]


def models(project):
    """`share` reads `total`, and `jobless` both directly and through it."""
    project.config("total", source={"sql": "SELECT sum(people) AS everyone FROM silver.jobless"})
    sql = "SELECT county, people / everyone AS share FROM silver.jobless, gold.total"
    project.config("share", source={"sql": sql}, key="county", expect={"rows": ["share < 0.5"]})


def run_models(dagster, defs):
    """Tick and run until nothing is asked for, and return the results of the models' runs."""
    results = []
    while requests := dagster.tick("ledger", defs).run_requests:
        results += [dagster.run(one.asset_selection) for one in requests if one.asset_selection[0].path[-1] == "gold"]
    return results


def test_a_new_release_rebuilds_each_model_once_and_in_order(project, dagster):
    models(project)
    defs = dagster.defs
    share = defs.resolve_asset_graph().get(dg.AssetKey(["share", "gold"]))
    assert share.parent_keys == {SILVER, dg.AssetKey(["total", "gold"])}
    assert run_models(dagster, defs) == []
    for release in ("2024-01", "2024-02"):
        project.ingest("jobless", release=release)
        _, share = run_models(dagster, defs)
        checks = {check.check_name: check.passed for check in share.get_asset_check_evaluations()}
        assert checks == {"quality_gate": True, "expectations": release == "2024-02"}
    assert project.query("SELECT everyone FROM gold.total") == [(61,)]
    assert dagster.shown("share/gold")["dagster/table_name"] == "gold.share"


def test_a_join_that_multiplies_rows_blocks_and_alerts_once(project, dagster, webhook):
    project.ingest("jobless", release="2024-01")
    project.config("pairs", source={"sql": "SELECT county, people FROM releases.jobless"}, key="county")
    defs = dagster.defs
    assert [result.success for result in run_models(dagster, defs)] == [True]
    project.ingest("jobless", release="2024-02")
    (failed,) = run_models(dagster, defs)
    gate = failed.get_asset_check_evaluations()[0]
    assert (failed.success, gate.passed, gate.blocking) == (False, False, True)
    dagster.tick("alerts")
    assert [message["title"] for message in webhook.messages] == ["[Canovix] pairs: the quality gate failed"]
    assert project.query("SELECT count(*) FROM gold.pairs") == [(3,)]


def test_a_cycle_bad_sql_or_an_unknown_table_breaks_only_its_own_model(project, dagster):
    queries = {"egg": "FROM gold.hen", "hen": "FROM gold.egg", "typo": "SELEKT 1", "lost": "FROM silver.nowhere"}
    for name, sql in queries.items():
        project.config(name, source={"sql": sql})
    dg.Definitions.validate_loadable(defs := dagster.defs)
    assert {key.path[1] for key in defs.resolve_all_asset_keys() if key.path[0] == "_broken"} == set(queries)
