import os
import time

import pytest

from canovix_assets.alerts.delivery import deliver
from canovix_assets.config.loading import load_configs
from canovix_assets.watching.poll import poll, recheck

COLUMNS = [{"name": "judet"}, {"name": "someri", "type": "integer", "required": True}]
GOOD = "judet,someri\nAlba,10\nArad,25\n"
BETTER = "judet,someri\nAlba,11\nArad,25\n"
BROKEN = "judet,someri\nAlba,multi\nArad,multi\n"


@pytest.fixture
def look(project, portal, settings):
    project.config("d", source={"family": "^s-", "resource": "rata"}, releases="series", columns=COLUMNS)
    return lambda how=poll, **keys: how(
        project.home, load_configs(project.configs).datasets.values(), settings(), **keys
    )


@pytest.fixture
def cycle(project, look, settings):
    """Polls, runs what is due and sends the alerts, as the sensors do. Returns the releases that were run."""

    def cycle(how=poll):
        due = look(how).due
        for one in due:
            project.ingest(one.dataset_id, release=one.release, origin="dagster:1")
        deliver(project.home, settings())
        return [one.release for one in due]

    return cycle


@pytest.fixture
def later(monkeypatch):
    clock = time.time
    return lambda hours: monkeypatch.setattr(time, "time", lambda: clock() + hours * 3600)


def served(project):
    return dict(project.query("SELECT _release, sum(someri) FROM silver.d GROUP BY 1"))


def told(webhook):
    return [message["title"].removeprefix("[Canovix] ") for message in webhook.messages]


def test_back_releases_then_new_ones_then_nothing(project, portal, cycle):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    portal.publish("s-aprilie-2024", {"rata.csv": GOOD})
    assert cycle() == ["2024-05", "2024-04"]
    portal.publish("s-iunie-2024", {"rata.csv": BETTER})
    assert cycle() == ["2024-06"]
    portal.requests.clear()
    assert cycle() == []
    assert len(portal.requests) == len(portal.searches) == 1
    assert served(project) == {"2024-04": 35, "2024-05": 35, "2024-06": 36}


def test_one_search_serves_every_dataset(project, portal, look):
    for name in ("a", "b"):
        portal.publish(f"{name}-2024", {"x.csv": GOOD})
        project.config(name, source={"package": f"{name}-2024"})
    result = look()
    assert [due.dataset_id for due in result.due] == ["a", "b"]
    assert len(portal.requests) == 1
    assert "d: No package on the portal matches" in result.notes[0]


def test_a_broken_month_is_run_once_and_its_correction_recovers(project, portal, cycle, webhook):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    portal.publish("s-iunie-2024", {"rata.csv": BROKEN})
    assert (cycle(), cycle()) == (["2024-06", "2024-05"], [])
    assert served(project) == {"2024-05": 35}
    portal.publish("s-iunie-2024_actualizat", {"rata.csv": BETTER})
    assert (cycle(), cycle()) == (["2024-06"], [])
    assert told(webhook) == ["d 2024-06: the quality gate failed", "d 2024-06: recovered"]
    assert webhook.messages[0]["message"].endswith("/runs/1")


def test_a_run_key_holds_until_the_run_is_overdue(portal, look, later):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    first = look().due
    assert look().due == first
    later(1)
    assert look(busy={("d", "2024-05")}).due == []
    assert look().due[0].run_key != first[0].run_key


@pytest.mark.parametrize("fault", ["503", "cut", "html", "redirect_loop"])
def test_a_failed_download_is_tried_again_and_alerts_once(project, portal, cycle, webhook, fault):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    portal.fail(fault)
    assert cycle() == cycle() == ["2024-05"]
    assert not [path for path in (project.home.path / "raw").rglob("*") if path.is_file()]
    portal.faults.clear()
    assert (cycle(), cycle()) == (["2024-05"], [])
    assert served(project) == {"2024-05": 35}
    assert told(webhook) == ["d 2024-05: the download failed", "d 2024-05: the download recovered"]


def test_a_dead_link_is_tried_less_and_less_often(portal, cycle, later):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    portal.fail("404")
    assert [len(cycle()) for _ in range(4)] == [1, 1, 1, 0]
    later(2)
    assert [len(cycle()) for _ in range(2)] == [1, 0]


def test_what_the_command_line_loaded_is_not_run_again(project, portal, cycle):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    project.ingest("d")
    assert cycle() == []


def test_a_file_mended_by_hand_is_left_alone(project, portal, cycle):
    portal.publish("s-mai-2024", {"rata.csv": BROKEN})
    cycle()
    project.ingest("d", release="2024-05", file=str(project.write("mended.csv", GOOD)))
    assert cycle() == []
    assert served(project) == {"2024-05": 35}


def test_an_edited_config_takes_one_run_and_retries_what_had_failed(project, portal, cycle):
    for month, content in (("mai", GOOD), ("iunie", GOOD), ("iulie", GOOD.replace("someri", "total"))):
        portal.publish(f"s-{month}-2024", {"rata.csv": content})
    cycle()
    columns = [COLUMNS[0], {**COLUMNS[1], "source": ["someri", "total"]}]
    project.config("d", source={"family": "^s-"}, releases="series", columns=columns)
    assert (cycle(), cycle()) == (["2024-07", "2024-06"], [])
    assert len(served(project)) == len(portal.downloads) == 3


def test_a_removed_dataset_stays_down(portal, cycle, cli):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    cycle()
    assert cli("remove", "d", "--yes").code == 0
    assert cycle() == []


def test_an_outage_alerts_on_the_second_poll(portal, cycle, webhook):
    portal.fail("503", on="/api/")
    assert [(cycle(), len(webhook.messages)) for _ in range(3)] == [([], 0), ([], 1), ([], 1)]
    portal.faults.clear()
    cycle()
    assert told(webhook) == ["The portal: unreachable", "The portal: recovered"]


def test_a_poll_that_is_cut_short_carries_on(project, portal, look, monkeypatch):
    monkeypatch.setattr("canovix_assets.watching.poll.MOST_DUE", 1)
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    project.config("e", source={"package": "s-mai-2024"})
    polls = [look(), look()]
    assert [([due.dataset_id for due in one.due], one.finished) for one in polls] == [(["d"], False), (["e"], True)]


def test_a_withdrawn_package_is_told_and_stays_served(project, portal, cycle, webhook):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    portal.publish("s-iunie-2024", {"rata.csv": BETTER})
    cycle()
    portal.withdraw("s-mai-2024")
    assert cycle(recheck) == cycle(recheck) == []
    assert told(webhook) == ["d 2024-05: withdrawn from the portal"]
    assert len(served(project)) == 2


def test_renamed_files_do_not_end_a_series_in_silence(portal, cycle, webhook):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    cycle()
    portal.publish("s-iunie-2024", {"tabel1.csv": GOOD})
    assert cycle() == []
    assert told(webhook) == ["d: a new package has no matching file"]


def test_a_url_is_loaded_again_when_it_changes_and_changes_back(project, portal, look):
    project.config("d", source={"url": f"{portal.url}/a.csv"}, columns=COLUMNS)
    keys = set()
    for content, total in ((GOOD, 35), (BETTER, 36), (GOOD, 35)):
        portal.files["/a.csv"] = content.encode()
        (due,) = look(recheck).due
        keys.add(due.run_key)
        project.ingest("d")
        assert (served(project), look(recheck).due) == ({"current": total}, [])
    assert len(keys) == len(portal.downloads) == 3


@pytest.fixture
def change_behind_link(portal):
    portal.publish("s-mai-2024", {"rata.csv": GOOD})

    def change(text):
        portal.upload("s-mai-2024", "rata.csv", text)
        portal.packages["s-mai-2024"]["resources"][0].update(size=None, last_modified=None)

    change(GOOD)
    return change


def test_a_link_is_fetched_again_once_a_day(project, portal, cycle, later, change_behind_link):
    assert (cycle(), cycle()) == (["2024-05"], [])
    change_behind_link(BETTER)
    later(25)
    assert (cycle(), cycle()) == (["2024-05"], [])
    assert served(project) == {"2024-05": 36}


def test_ingest_fetches_a_link_when_its_package_is_edited(project, portal, look, change_behind_link):
    project.ingest("d")
    project.ingest("d")
    assert len(portal.downloads) == 1
    change_behind_link(BETTER)
    project.ingest("d")
    assert served(project) == {"2024-05": 36}


def test_the_daily_fetch_of_a_link_leaves_a_file_loaded_by_hand(project, cycle, later, change_behind_link):
    cycle()
    project.ingest("d", file=str(project.write("mended.csv", BETTER)), release="2024-05")
    later(25)
    assert cycle() == []
    assert served(project) == {"2024-05": 36}


def test_identical_months_each_cite_their_own_package(project, portal, cycle, cli):
    portal.publish("s-aprilie-2024", {"rata.csv": GOOD})
    portal.publish("s-mai-2024", {"rata.csv": GOOD})
    cycle()
    for release, package in (("2024-04", "s-aprilie-2024"), ("2024-05", "s-mai-2024")):
        assert package in cli("explain", "d", "--row", "2", "--release", release, "--json").json["source"]["url"]


@pytest.mark.parametrize("loaded_by", ["the watcher", "the command line"])
def test_every_month_recovers_when_a_bad_edit_is_undone(project, portal, cycle, cli, loaded_by):
    for month in ("mai", "iunie", "iulie"):
        portal.publish(f"s-{month}-2024", {"rata.csv": GOOD + f"{month},1\n"})
    cycle(), cycle()
    file = project.configs / "d.yaml"
    sound = file.read_text()
    file.write_text(sound.replace("someri", "absent"))
    cycle() if loaded_by == "the watcher" else project.ingest("d")
    assert [alert["level"] for alert in cli("alerts", "--json").json].count("failure") == 3
    file.write_text(sound)
    assert (cycle(), cycle()) == (["2024-07", "2024-06", "2024-05"], [])
    assert "failure" not in [alert["level"] for alert in cli("alerts", "--json").json]


def test_a_new_link_on_a_page_is_loaded_and_a_changed_layout_alerts(project, portal, webhook, cycle):
    project.config("d", source={"page": f"{portal.url}/somaj", "resource": "rata"}, releases="series", columns=COLUMNS)
    portal.files |= {"/1.csv": GOOD.encode(), "/2.csv": BETTER.encode(), "/somaj": b'<a href="1.csv">rata mai 2024</a>'}
    assert (cycle(), cycle()) == (["2024-05"], [])
    portal.files["/somaj"] += b'<br><a href="2.csv">rata iunie 2024</a>'
    assert cycle() == ["2024-06"]
    portal.fail("503", on="/somaj", times=4)
    assert (cycle(), told(webhook)) == ([], [])
    portal.files["/somaj"] = b"<div id=app></div>"
    assert cycle() == []
    assert "links to no table" in webhook.messages[0]["message"]
    assert served(project) == {"2024-05": 35, "2024-06": 36}


def test_a_file_put_in_a_folder_is_loaded_once_it_is_no_longer_being_written(project, cycle):
    project.config("d", releases="series", columns=COLUMNS)
    file = project.write("data/d/mai-2024.csv", GOOD)
    assert cycle() == []
    os.utime(file, (0, 0))
    assert (cycle(), cycle()) == (["2024-05"], [])
    os.utime(project.write("data/d/mai-2024.csv", BETTER), (0, 0))
    assert cycle() == ["2024-05"]
    assert served(project) == {"2024-05": 36}
