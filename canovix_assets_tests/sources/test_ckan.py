import subprocess
import sys
import time

import pytest

from canovix_assets.errors import Unavailable
from canovix_assets.sources.ckan import Portal, portal_packages
from canovix_assets.sources.web import OutOfTime


def fill(portal, count):
    for number in range(count):
        portal.publish(f"p{number}", metadata_modified=f"20{10 + number % 10}-01-01T00:00:00.000000")


def names(packages):
    return {package.name for package in packages}


def test_paging_passes_the_cap(portal, settings):
    fill(portal, 2100)
    assert names(portal_packages(settings())) == set(portal.packages)
    assert len(portal.searches) == 3


@pytest.mark.parametrize("change", ["publish", "withdraw"])
@pytest.mark.parametrize("count", [1, 4])
def test_a_portal_that_changes_between_pages_loses_no_package(portal, settings, change, count):
    fill(portal, 40)
    portal.row_cap, early = 10, ["p0", "p10", "p20", "p30"][:count]
    portal.after_search = lambda: [getattr(portal, change)(name) for name in early if len(portal.searches) == 1]
    assert names(portal_packages(settings())) >= set(portal.packages)


@pytest.mark.parametrize("row_cap", [10, 1000])
@pytest.mark.parametrize("broken", [{"p0"}, {"p9", "p19", "p29"}, {"p12", "p2", "p22"}])
def test_entries_that_are_counted_but_never_listed_stop_nothing(portal, settings, row_cap, broken):
    fill(portal, 30)
    portal.row_cap, portal.broken = row_cap, broken
    assert names(portal_packages(settings())) == set(portal.packages) - broken
    two_passes = len(portal.searches)
    assert names(portal_packages(settings())) == set(portal.packages) - broken
    assert len(portal.searches) <= two_passes * 1.5


def test_an_index_that_is_being_rebuilt_is_not_taken_for_a_wave_of_withdrawals(portal, settings):
    fill(portal, 60)
    portal.broken = {f"p{number}" for number in range(50)}
    with pytest.raises(Unavailable, match="counts 60 packages, but lists only 10"):
        portal_packages(settings())


def test_a_large_portal_is_asked_only_for_what_changed_until_it_is_listed_again(portal, settings):
    fill(portal, 1100)
    portal_packages(settings())
    portal.publish("new")
    portal.withdraw("p0")
    assert {"new", "p0"} <= names(portal_packages(settings()))
    assert [search.get("fq") for search in portal.searches[2:]] == ["+metadata_modified:[2018-12-31T23:00:00Z TO *]"]
    assert names(portal_packages(settings(), complete=True)) == set(portal.packages)


def test_a_listing_that_runs_out_of_time_carries_on(portal, settings, monkeypatch):
    fill(portal, 15)
    portal.row_cap = 10
    monkeypatch.setenv("CANOVIX_PORTAL_DELAY", "0.5")
    with pytest.raises(OutOfTime):
        portal_packages(settings(), deadline=time.monotonic() + 5)
    assert len(portal_packages(settings())) == 15
    assert [search["start"] for search in portal.searches] == ["0", "9"]


def test_datasets_share_a_search_where_a_request_means_a_wait(portal, settings, monkeypatch):
    monkeypatch.setenv("CANOVIX_PORTAL_DELAY", "10")
    assert portal_packages(settings()) == portal_packages(settings()) == []
    assert len(portal.searches) == 1


def test_a_damaged_copy_is_replaced(portal, settings):
    fill(portal, 2)
    portal_packages(settings())
    next((settings().home / "portal").glob("*.json")).write_text("[1")
    assert len(portal_packages(settings())) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [("503", "503"), ("html", "not CKAN's JSON"), ("bare_400", "400"), ("cut", "cut"), ("no_solr", "Solr")],
)
def test_a_faulty_answer_is_retried_and_then_named(portal, settings, fault, message):
    fill(portal, 1)
    portal.fail(fault, on="/api/", times=3)
    assert Portal(settings()).package("p0").name == "p0"
    portal.fail(fault, on="/api/")
    with pytest.raises(Unavailable, match=message):
        portal_packages(settings())


def test_a_stalled_portal_is_given_up_on_at_the_deadline_and_asked_for_less(portal, settings):
    portal.fail("stall", on="/api/", times=1)
    with pytest.raises(Unavailable, match="did not answer in time"):
        portal_packages(settings(), deadline=time.monotonic() + 1)
    portal_packages(settings())
    assert [search["rows"] for search in portal.searches] == ["1000", "500"]


def test_the_delay_holds_across_processes(portal, monkeypatch):
    fill(portal, 1)
    monkeypatch.setenv("CANOVIX_PORTAL_DELAY", "0.4")
    code = (
        "from canovix_assets.settings import Settings; from canovix_assets.sources.ckan import Portal\n"
        "for _ in range(2): Portal(Settings.from_environment()).package('p0')"
    )
    children = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [child.wait() for child in children] == [0, 0]
    # Four requests span three delays, less any lag of the first on its way to the server.
    assert portal.requests[3].at - portal.requests[0].at > 0.8
