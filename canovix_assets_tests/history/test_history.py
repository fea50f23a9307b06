import shutil
from datetime import timedelta
from decimal import Decimal

import pytest

from canovix_assets.errors import Unavailable
from canovix_assets.history import reading
from canovix_assets.history.updating import update
from canovix_assets.maintenance.pruning import prune
from canovix_assets.store import schema


def test_a_record_points_at_the_row_that_last_gave_its_values(firms, cli):
    firms.publish(2021, "a;Alfa;1,5", "b;Beta;2")
    firms.publish(2022, "c;Gama;3", "a;Alfa;1,75")
    assert firms.records("code, _first_seen, _last_seen, _row") == [
        ("a", "2021", "2022", 3),
        ("b", "2021", "2021", 3),
        ("c", "2022", "2022", 2),
    ]
    assert firms.changes(2022) == [
        ("2022", "a", "changed", "amount", "1.5", "1.75"),
        ("2022", "c", "added", None, None, None),
    ]
    earlier = cli("records", "firms", "--as-of", "2021", "--format", "json").json
    assert [(row["code"], row["amount"], row["_last_seen"]) for row in earlier] == [
        ("a", Decimal("1.5"), "2021"),
        ("b", 2, "2021"),
    ]
    assert [row["kind"] for row in cli("records", "firms", "--changes", "--key", "a", "--json").json] == [
        "added",
        "changed",
    ]


def test_only_the_releases_from_the_first_that_changed_are_redone(firms):
    firms.publish(2021, "a;Alfa;1")
    before = firms.publish(2022, "a;Alfa;2")
    assert update(firms.project.home, "firms").sequence == before.sequence
    after = firms.publish(2022, "a;Alfa;3")
    assert [old == new for old, new in zip(before.tables["changes"], after.tables["changes"], strict=True)] == [
        True,
        False,
    ]


def test_a_key_of_several_columns_may_have_an_empty_part(firms, cli):
    firms.configure(key=["code", "amount"], history={"remove_after": 1})
    firms.publish(2021, "ș;Alfa;1,5", "ș;Beta;", "b;Gama;2")
    firms.publish(2022, "ș;Alfa;1,50", "ș;Delta;", "c;Eta;0,125")
    assert [change[1:4] for change in firms.changes(2022)] == [
        ('["b","2"]', "removed", None),
        ('["c","0.125"]', "added", None),
        ('["ș",null]', "changed", "name"),
    ]
    assert [row["name"] for row in cli("records", "firms", "--key", "ș", "--key", "", "--json").json] == ["Delta"]


def test_undeclared_columns_may_come_and_change_type(firms):
    firms.configure(columns=[])
    firms.publish(2021, "a;1", "b;2", header="code;kind")
    firms.publish(2022, "a;1;x", "b;two;", header="code;kind;record_key")
    assert [change[1:] for change in firms.changes(2022)] == [
        ("b", "changed", "kind", "2", "two"),
    ]


def test_a_question_past_the_kept_versions_is_refused(firms, cli):
    firms.configure(history={"keep": 2})
    for year in (2021, 2022, 2023):
        firms.publish(year, f"a;Alfa {year};1")
    refused = cli("records", "firms", "--as-of", "2021", "--json")
    assert (refused.code, refused.out) == (1, "") and "history.keep" in refused.err
    assert cli("records", "firms", "--as-of", "2022", "--json").json[0]["name"] == "Alfa 2022"
    assert cli("records", "firms", "--as-of", "2020").code == 2
    firms.configure(history={"keep": 3})
    assert cli("ingest", "firms").code == 0
    assert cli("records", "firms", "--as-of", "2021", "--json").json[0]["name"] == "Alfa 2021"


def test_history_follows_the_config_and_the_removal_of_a_release(firms, cli):
    firms.publish(2021, "a;Alfa;1", "b;Beta;1")
    firms.publish(2022, "a;Alfa;1")
    firms.configure(history={"remove_after": 1})
    cli("ingest", "firms")
    assert firms.records("code") == [("a",)]
    assert cli("remove", "firms", "--release", "2022", "--yes").code == 0
    assert firms.records("code") == [("a",), ("b",)]
    firms.configure(key=[])
    cli("ingest", "firms")
    assert "needs a `key`" in cli("records", "firms").err
    assert cli("query", "FROM records.firms").code == 2


def test_a_history_that_stays_behind_the_loads_gives_no_answer(firms):
    home, built = firms.project.home, firms.publish(2021, "a;Alfa;1")
    firms.project.write("data/firms/firms-2022.csv", "code;name;amount\na;Beta;1\n")
    firms.project.ingest("firms")
    assert reading.records(home, "firms").version == built.sequence
    with home.write() as ledger:
        ledger.execute(schema.runs.update().values(finished_at=schema.now() - timedelta(hours=1)))
    with pytest.raises(Unavailable, match="behind its loads"):
        reading.records(home, "firms")


def test_a_history_that_is_catching_up_answers_for_no_release_that_it_lacks(firms):
    firms.publish(2020, "a;Alfa;1")
    home, built = firms.project.home, firms.publish(2021, "a;Alfa;1")
    for release in (2021, 2022):
        firms.project.write(f"data/firms/firms-{release}.csv", "code;name;amount\na;Beta;1\n")
    firms.project.ingest("firms")
    assert reading.records(home, "firms", "2020").version == built.sequence
    for release in ("2021", "2022"):
        with pytest.raises(Unavailable, match="behind its loads"):
            reading.records(home, "firms", release)
        with pytest.raises(Unavailable, match="behind its loads"):
            reading.changes(home, "firms", release=release)


def test_a_listing_can_go_on_through_a_load_until_it_is_pruned(firms):
    firms.publish(2021, "a;Alfa;1")
    firms.publish(2022, "a;Beta;1")
    home = firms.project.home
    begun = reading.records(home, "firms", "2021")
    firms.publish(2021, "a;Corrected;1")
    assert reading.records(home, "firms", "2021", begun.version) == begun != reading.records(home, "firms", "2021")
    prune(home, timedelta(0))
    with pytest.raises(reading.PastKept):
        reading.changes(home, "firms", begun.version)


def test_a_fault_leaves_the_load_published_and_a_rebuild_mends_it(firms, cli):
    firms.publish(2021, "a;Alfa;1")
    shutil.rmtree(firms.project.home.path / "derived")
    firms.project.write("data/firms/firms-2022.csv", "code;name;amount\na;Beta;1\n")
    loaded = cli("ingest", "firms")
    assert loaded.code == 1 and "canovix rebuild" in loaded.err
    assert firms.project.query("SELECT name FROM silver.firms") == [("Beta",)]
    assert cli("rebuild").code == 0
    assert firms.changes(2022) == [("2022", "a", "changed", "name", "Alfa", "Beta")]


def test_a_column_that_appears_or_goes_changes_no_record(firms):
    firms.configure(columns=[{"name": "code"}, {"name": "name"}, {"name": "town", "optional": True}])
    firms.publish(2021, "1;Alfa", "2;Beta", header="code;name")
    firms.publish(2022, "1;Alfa;Cluj", "2;Gama;Arad", header="code;name;town")
    firms.publish(2023, "1;Alfa;Dej", "2;Gama;Arad", header="code;name;town")
    firms.publish(2024, "1;Alfa", "2;Gama", header="code;name")
    assert firms.changes(2022) == [
        ("2022", "2", "changed", "name", "Beta", "Gama"),
        ("2023", "1", "changed", "town", "Cluj", "Dej"),
    ]


def test_an_unreadable_value_is_not_logged_as_deleted(firms):
    firms.configure(gate={"max_cast_failed_pct": 100})
    firms.publish(2021, "1;Alfa;5", "2;Beta;6")
    firms.publish(2022, "1;;5", "2;Beta;six")
    changes = "SELECT field, new_value, reason FROM changes.firms WHERE kind = 'changed' ORDER BY field"
    assert firms.project.query(changes) == [("amount", None, "unreadable"), ("name", None, None)]


def test_releases_follow_their_periods_and_not_the_order_of_their_keys(firms, cli):
    firms.publish("2024-09", "1;Alfa;1")
    firms.publish("2024", "1;Alfa;2", "2;Beta;2")
    firms.publish("2025-03", "1;Alfa;3", "2;Beta;2")
    assert firms.records("code, _first_seen") == [("1", "2024-09"), ("2", "2024")]
    changes = cli("records", "firms", "--changes", "--as-of", "2024", "--key", "1", "--json").json
    assert [change["_release"] for change in changes] == ["2024-09", "2024"]
