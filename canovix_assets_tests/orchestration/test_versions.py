"""The "Unsynced" badge shows only on an asset that is behind its inputs."""

import pytest

from canovix_assets_tests.orchestration.months import BROKEN, month, series, single


@pytest.mark.parametrize("release", [None, "2024-01"])
def test_silver_alone_leaves_nothing_unsynced(project, dagster, cli, release):
    def publish(text):
        if release:
            series(project, months={release: text}, releases="snapshot", key="county")
        else:
            single(project, text)

    publish(month())
    table = "records.jobless" if release else "silver.jobless"
    project.config("a_total", source={"sql": f"SELECT count(*) AS counties FROM silver.jobless, {table} AS again"})
    cli("ingest", "jobless")
    dagster.settle()
    assert dagster.materializations("a_total/gold") and dagster.unsynced() == set()

    assert dagster.materialize("jobless", release, ["silver"]).success
    assert dagster.unsynced() == set(), "nothing has changed"

    publish(BROKEN)
    assert dagster.materialize("jobless", release, ["raw"]).success
    assert dagster.unsynced() == {("jobless/silver", release)}, "new files wait to be loaded"
    assert not dagster.materialize("jobless", release, ["silver"]).success

    publish(month(11))
    assert dagster.materialize("jobless", release, ["silver"]).success
    assert ("a_total/gold", None) in dagster.unsynced()
    dagster.settle()
    assert dagster.unsynced() == set()
