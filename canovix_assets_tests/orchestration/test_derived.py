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
