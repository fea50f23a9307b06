"""Real kills, races, full disks and read-only homes. One whole edition is always served, and nothing needs repair."""

import shutil
import signal

import pytest

from canovix_assets.maintenance.verifying import verify
from canovix_assets.store import catalog
from canovix_assets.store.connection import connect
from canovix_assets.store.home import Home
from canovix_assets_tests.editions import COLUMNS, edition, loaded, served
from canovix_assets_tests.faults.harm import (
    SUMMARY,
    assert_whole,
    disk_full,
    fork_server,
    from_file,
    kill_loads,
    kill_points,
    read_only,
    reader_running,
)

INGEST = {"arguments": ["ingest", "d"]}


@pytest.fixture
def forked(project):
    with fork_server() as run:
        yield run


def test_a_load_killed_at_any_point(project, forked):
    def recover(amount):
        assert project.ingest("d")[0].ok
        assert from_file(project.home)[0][2] == amount

    kills, _ = kill_loads(project, forked, INGEST, 90, 3, recover)
    assert kills >= 80 and verify(project.home).damage == []


def test_a_config_switch_killed_at_any_point(project, forked):
    loaded(project, "series", {"2023": 1, "2024": 2})

    def change(number):
        amount = {**COLUMNS[1], "max": 10 + number}
        project.config("d", releases="series", columns=[COLUMNS[0], amount])

    kills = 0
    with reader_running(project, releases=2):
        for number, point in enumerate(kill_points(forked, INGEST, change, 30), 1):
            change(number)
            kills += forked({**INGEST, "kill_at": point})[0]["code"] == -signal.SIGKILL
            assert len({run.rules for run in catalog.dataset(project.home, "d").published}) == 1
    assert all(outcome.ok for outcome in project.ingest("d"))
    assert kills >= 25 and verify(project.home).damage == []


def test_a_killed_first_load_leaves_a_home_that_opens(project, forked):
    project.config("d", columns=COLUMNS)
    project.write("data/d/f.csv", edition(1))
    for point in range(4, 130, 14):
        shutil.rmtree(project.root / ".canovix", ignore_errors=True)
        assert forked({**INGEST, "kill_at": point})[0]["code"] == -signal.SIGKILL
        assert len(Home.open().secret) == 32
    assert project.ingest("d")[0].ok


@pytest.mark.parametrize("arguments", [["prune", "--older-than", "0"], ["rebuild"], ["remove", "other", "--yes"]])
def test_upkeep_killed_at_any_point(project, forked, arguments):
    loaded(project, "single", {"f": 1})

    def change(number):
        project.ingest("d", force=True)
        if "other" in arguments:
            loaded(project, "single", {"f": number + 2}, dataset_id="other")

    for number, point in enumerate(kill_points(forked, {"arguments": arguments}, change, 4), 1):
        change(number)
        forked({"arguments": arguments, "kill_at": point})
        assert served(project) == {"current": 1} and verify(project.home).damage == []


def test_racing_loads_into_a_new_home_publish_each_release_once(either_ledger, project, forked):
    project.config("d", releases="series", columns=COLUMNS)
    for year in (2022, 2023, 2024):
        project.write(f"data/d/{year}.csv", edition(year))
    assert [end["code"] for end in forked(INGEST, INGEST, INGEST)] == [0, 0, 0]
    assert len(catalog.runs(project.home, "d")) == 3
    assert_whole(from_file(project.home), 3)


def test_backup_and_prune_during_loads(either_ledger, project, forked, tmp_path):
    loaded(project, "series", {"2023": 1, "2024": 2})
    backup = {"arguments": ["backup", str(tmp_path / "backup")]}
    for _ in range(2):
        ends = forked({"arguments": ["ingest", "d", "--force"]}, backup, {"arguments": ["prune", "--older-than", "0"]})
        assert [end["code"] for end in ends] == [0, 0, 0], ends
        for home in (project.home, Home(tmp_path / "backup")):
            assert verify(home).damage == []
            assert_whole(connect(home).execute(SUMMARY).fetchall(), 2)


@pytest.mark.parametrize("room", [20, 1_000, 40_000, 200_000])
def test_a_write_that_finds_no_room(project, forked, room):
    """A cap on file size stops, in turn, the archive, the Parquet, the ledger and `warehouse.duckdb`."""
    loaded(project, "single", {"f": 1})
    project.write("data/d/f.csv", edition(2))
    (stopped,) = forked({**INGEST, "file_size": room})
    assert stopped["code"] == 1 and "Traceback" not in stopped["err"], stopped["err"]
    assert_whole(project.query(SUMMARY), 1)
    assert project.ingest("d")[0].ok
    assert from_file(project.home)[0][2] == 2 and verify(project.home).damage == []


def test_a_full_disk(project, small_disk, forked):
    loaded(project, "single", {"f": 0})
    for number, room in enumerate([0, 8_000, 40_000, 140_000, 200_000, 400_000], 1):
        project.write("data/d/f.csv", edition(number))
        with disk_full(project.home, room):
            (stopped,) = forked(INGEST)
            assert stopped["code"] == 1 and "Traceback" not in stopped["err"], stopped["err"]
            assert served(project)["current"] in (number - 1, number)
        assert project.ingest("d")[0].ok
        assert from_file(project.home)[0][2] == number
    assert verify(project.home).damage == []


def test_a_read_only_home_answers_queries_and_refuses_loads(project, forked):
    loaded(project, "single", {"f": 1})
    project.write("data/d/f.csv", edition(2))
    with read_only(project.home):
        *reads, load = forked({"arguments": ["query", SUMMARY]}, {"arguments": ["verify"]}, INGEST)
    assert [read["code"] for read in reads] == [0, 0], reads
    assert load["code"] == 1 and "Permission denied" in load["err"] and "Traceback" not in load["err"]
    assert served(project) == {"current": 1} and project.ingest("d")[0].ok
