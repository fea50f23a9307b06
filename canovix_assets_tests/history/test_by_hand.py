from decimal import Decimal

import pytest
from stdnum.ro.cnp import calc_check_digit

CNP = "180010122114" + calc_check_digit("180010122114")


def set_value(cli, assignment, key="a", reason="Checked by phone"):
    return cli("records", "firms", "--key", key, "--set", assignment, "--reason", reason)


def test_a_value_set_by_hand_is_a_change_with_a_reason_and_no_source_row(firms, cli):
    firms.publish(2021, "a;Alfa;1,5", "b;Beta;2")
    assert set_value(cli, "amount=7.125").code == set_value(cli, "name=").code == 0
    expected = [("amount", "1.5", "7.125", "Checked by phone", None), ("name", "Alfa", None, "Checked by phone", None)]
    changed = "SELECT field, old_value, new_value, reason, _row FROM changes.firms WHERE kind = 'changed' ORDER BY 1"
    assert firms.project.query(changed) == expected
    assert firms.records("name, amount, _set_by_hand")[1] == (None, Decimal("7.125"), ["amount", "name"])
    assert cli("rebuild").code == 0
    assert firms.project.query(changed) == expected


def test_a_field_that_was_derived_from_the_old_value_is_cleared_until_it_is_set_too(firms, cli):
    firms.configure(
        columns=[{"name": "code"}, {"name": "name"}, {"name": "plate", "from": "name", "canonical": "county"}]
    )
    firms.publish(2021, "a;Alba;1", "b;Arad;2")
    said = set_value(cli, "name=Cluj").out
    assert firms.records("name, plate") == [("Arad", "AR"), ("Cluj", None)] and "plate" in said
    cli("records", "firms", "--undo", said.split("--undo ")[1].split()[0])
    assert firms.records("name, plate") == [("Alba", "AB"), ("Arad", "AR")]
    set_value(cli, "plate=CJ")
    set_value(cli, "name=Cluj")
    assert firms.records("name, plate") == [("Arad", "AR"), ("Cluj", "CJ")]


def test_it_holds_until_the_source_changes_that_field(firms, cli):
    firms.publish(2021, "a;Alfa;", "b;Beta;1")
    for assignment in ("name=Alpha", "name=Alfa Nova", "amount=5"):
        set_value(cli, assignment)
    firms.publish(2022, "b;Beta;1")
    firms.publish(2023, "a;Alfa;", "b;Beta;1")
    firms.publish(2024, "a;Alfa;6", "b;Beta;1")
    firms.publish(2025, "a;Omega;6", "b;Beta;1")
    assert firms.changes(2022) == [
        ("2024", "a", "changed", "amount", "5", "6"),
        ("2025", "a", "changed", "name", "Alfa Nova", "Omega"),
    ]
    then = cli("records", "firms", "--as-of", "2024", "--key", "a", "--json").json[0]
    assert (then["name"], then["amount"], then["_set_by_hand"]) == ("Alfa Nova", 6, ["name"])
    assert firms.records("_set_by_hand") == [(None,), (None,)]


def test_it_can_be_undone_and_lapses_with_its_record(firms, cli):
    firms.publish(2021, "a;Alfa;1", "b;Beta;1")
    set_value(cli, "name=Alpha")
    set_value(cli, "name=Bravo", key="b")
    first = cli("records", "firms", "--decisions", "--json").json[0]["decision"]
    assert cli("records", "firms", "--undo", first).code == 0
    assert firms.records() == [("a", "Alfa"), ("b", "Bravo")]
    assert cli("records", "firms", "--undo", first).code == 2
    firms.publish(2021, "a;Alfa;1")
    assert [row["status"] for row in cli("records", "firms", "--decisions", "--json").json] == ["undone", "lapsed"]


def test_what_cannot_be_set_is_refused_with_the_way_out(firms, cli):
    firms.publish(2021, "a;Alfa;1")
    for result, code, words in [
        (set_value(cli, "amount=1.234,5"), 2, "written as 1234.5"),
        (set_value(cli, "code=b"), 2, "name, amount"),
        (set_value(cli, "name"), 2, "FIELD=VALUE"),
        (set_value(cli, "name=X", reason=" "), 2, "--reason"),
        (set_value(cli, "name=X", key="z"), 1, "no live record"),
    ]:
        assert result.code == code and words in result.err
    assert cli("records", "firms", "--decisions", "--json").json == []


@pytest.mark.usefixtures("either_ledger")
def test_personal_numbers_typed_by_hand_are_masked(firms, cli):
    firms.publish(2021, f"{CNP};Alfa;1")
    hidden = f"{CNP[:5]}\u200b{CNP[5:]}"
    assert set_value(cli, f"name=Ion {hidden}", key=CNP, reason=f"{CNP} called").code == 0
    [(code, name)] = firms.records()
    assert code.startswith("CNP-") and name == f"Ion {code}"
    shown = cli("records", "firms", "--decisions", "--json").out + cli("records", "firms", "--changes").out
    assert CNP not in shown + set_value(cli, f"amount={CNP}", key=CNP).err and f"{code} called" in shown


def test_a_personal_number_set_by_hand_is_masked_once_its_column_no_longer_keeps_them(firms, cli):
    firms.configure(columns=[{"name": "code"}, {"name": "name", "personal": "keep"}])
    firms.publish(2021, "a;Alfa;1")
    set_value(cli, f"name={CNP}")
    assert firms.records() == [("a", CNP)]
    firms.configure(columns=[{"name": "code"}, {"name": "name"}])
    assert cli("ingest", "firms").code == 0
    [(_, name)] = firms.records()
    assert name.startswith("CNP-") and CNP not in str(firms.changes())


def test_a_value_set_by_hand_shows_in_the_trace_of_the_row_that_it_overrules(firms, cli):
    firms.publish(2021, "a;Alfa;1", "b;Beta;2")
    cli("records", "firms", "--key", "a", "--set", "amount=1.5", "--reason", "By letter.")
    firms.publish(2022, "b;Beta;2", "a;Alfa;1")
    rules = [cli("explain", "firms", "--row", row, "--json").json["fields"][2]["rules"] for row in ("2", "3")]
    assert rules == [["read as decimal"], ["read as decimal", "in the records, corrected by hand to 1.5: By letter."]]
