"""The same harm, done to loads that Dagster runs. Its own records must need no repair either."""

import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dagster as dg
import psutil
import pytest

from canovix_assets.maintenance.verifying import verify
from canovix_assets.orchestration.instance import prepare_instance
from canovix_assets.orchestration.naming import STAGES
from canovix_assets.orchestration.sensors import busy
from canovix_assets.store import catalog
from canovix_assets_tests.editions import edition, loaded, served
from canovix_assets_tests.faults.harm import (
    assert_whole,
    disk_full,
    fork_server,
    from_file,
    kill_loads,
    kill_points,
    read_only,
    reader_running,
)
from canovix_assets_tests.orchestration.driving import Dagster
from canovix_assets_tests.orchestration.running import eventually, free_ports, up, waiting_for_locks

STATUS = dg.DagsterRunStatus
LOAD = {"assets": [f"d/{stage}" for stage in STAGES]}


@pytest.fixture
def instance_folder(project):
    return project.home.path / "dagster"


@pytest.fixture
def dagster(project, instance_folder, monkeypatch):
    """The instance, as `canovix up` prepares it."""
    instance_folder.mkdir()
    prepare_instance(instance_folder, watch=False)
    monkeypatch.setenv("DAGSTER_HOME", str(instance_folder))
    with dg.DagsterInstance.get() as instance:
        yield Dagster(instance)


@pytest.fixture
def forked(dagster):
    with fork_server("canovix_assets_tests.faults.run_worker") as run:
        yield run


def assert_needs_no_repair(project, dagster, forked, amount):
    dagster.tick("ledger")
    # One that could not even record its process is left to Dagster's `start_timeout_seconds`.
    for run in dagster.instance.get_runs(dg.RunsFilter(statuses=[STATUS.STARTING, STATUS.STARTED])):
        assert run.status is STATUS.STARTING
        assert not dagster.instance.all_logs(run.run_id, dg.DagsterEventType.ENGINE_EVENT)
    (again,) = forked(LOAD)
    assert again["code"] == 0, again["err"]
    assert dagster.tick("ledger").skip_message and dagster.tick("alerts").skip_message
    assert served(project) == {"current": amount} and from_file(project.home)[0][2] == amount
    assert dagster.shown("d/silver")["load"] == catalog.dataset(project.home, "d").served[0].id


def test_a_run_killed_at_any_point(project, dagster, forked):
    kills, runs = kill_loads(project, forked, LOAD, 32, 8, partial(assert_needs_no_repair, project, dagster, forked))
    failed = dagster.instance.get_runs(dg.RunsFilter(statuses=[STATUS.FAILURE]))
    assert kills >= 0.8 * runs and len(failed) >= 0.8 * kills
    assert all(run.tags["dagster/will_retry"] == "true" for run in failed)
    assert verify(project.home).damage == []


def test_history_killed_at_any_point(project, dagster, forked):
    loaded(project, "snapshot", {"2000": 0}, key="name")

    def change(number):
        project.write(f"data/d/{2001 + number}.csv", edition(number + 1))
        project.ingest("d")

    build = {"assets": ["d/history"]}
    for number, point in enumerate(kill_points(forked, build, change, 6), 1):
        change(number)
        assert forked({**build, "kill_at": point})[0]["code"] in (0, -signal.SIGKILL)
        assert project.query("SELECT count(*), count(DISTINCT amount) FROM records.d") == [(4, 1)]
    assert forked(build)[0]["code"] == 0
    assert project.query("SELECT DISTINCT amount FROM records.d") == [(number + 1,)]
    assert verify(project.home).damage == []


def test_a_full_disk(project, small_disk, dagster, forked):
    loaded(project, "single", {"f": 0})
    for number, room in enumerate([0, 100_000, 250_000, 600_000], 1):
        project.write("data/d/f.csv", edition(number))
        with disk_full(project.home, room):
            assert forked(LOAD)[0]["code"] != 0
            assert served(project)["current"] in (number - 1, number)
        assert_needs_no_repair(project, dagster, forked, number)
    assert verify(project.home).damage == []


class TestWithAnInstanceOutsideTheHome:
    @pytest.fixture
    def instance_folder(self, tmp_path):
        return tmp_path / "instance"

    def test_a_read_only_home_fails_the_run_in_plain_words(self, project, dagster, forked):
        loaded(project, "single", {"f": 1})
        project.write("data/d/f.csv", edition(2))
        with read_only(project.home):
            assert forked(LOAD)[0]["code"] == 1
        (run,) = dagster.instance.get_runs()
        (failure,) = dagster.instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
        assert "Permission denied. Check who owns it" in failure.dagster_event.step_failure_data.error.message
        assert served(project) == {"current": 1}
        assert_needs_no_repair(project, dagster, forked, 2)


def test_up_refuses_a_read_only_home(project, forked):
    port, ui_port = free_ports(2)
    with read_only(project.home):
        (refused,) = forked({"arguments": ["up", "--port", str(port), "--ui-port", str(ui_port)]})
    assert refused["code"] == 1 and "Permission denied. Check who owns it" in refused["err"], refused["err"]


@pytest.mark.parametrize("rival", [{"arguments": ["ingest", "d"]}, LOAD | {"partition": "2024"}], ids=["cli", "run"])
def test_racing_loads_publish_each_edition_once(project, dagster, forked, rival):
    loaded(project, "series", {"2023": 0, "2024": 0})
    dagster.tick("ledger")
    with reader_running(project, releases=2):
        for amount in (1, 2):
            project.write("data/d/2024.csv", edition(amount))
            # Both wait at the release's lock, so that they really meet.
            with ThreadPoolExecutor(1) as pool, project.home.lock("release d 2024"):
                race = pool.submit(forked, LOAD | {"partition": "2024"}, rival)
                eventually(lambda: len(waiting_for_locks(project.home)) == 2, 60)
                # A run that is only waiting is not taken for dead.
                dagster.tick("ledger")
                assert busy(dagster.instance) == {("d", "2024")}
                assert not dagster.instance.get_runs(dg.RunsFilter(statuses=[STATUS.FAILURE]))
            assert [end["code"] for end in race.result()] == [0, 0], race.result()
            dagster.tick("ledger")
            assert dagster.shown("d/silver")["load"] == catalog.dataset(project.home, "d").served[-1].id
    assert len(catalog.runs(project.home, "d")) == 4 and served(project) == {"2023": 0, "2024": 2}
    assert_whole(from_file(project.home), 2)
    assert not busy(dagster.instance) and verify(project.home).damage == []


def test_up_repeats_a_run_that_is_killed_together_with_its_code_server(project):
    loaded(project, "single", {"f": 1})
    project.write("data/d/f.csv", edition(2))
    with up(project) as running, reader_running(project, releases=1):
        with project.home.lock("release d current"):
            running.materialize("d")
            worker = psutil.Process(*eventually(lambda: waiting_for_locks(project.home)))
            for process in (worker.parent(), worker):
                process.kill()
        eventually(lambda: [run["status"] for run in running.runs()] == ["SUCCESS", "FAILURE"], 120)
    assert served(project) == {"current": 2} and verify(project.home).damage == []
