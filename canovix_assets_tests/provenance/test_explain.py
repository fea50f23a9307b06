import hashlib
from datetime import datetime
from decimal import Decimal

import openpyxl
import pytest

COLUMNS = [
    {"name": "county", "source": "Judet", "required": True},
    {"name": "amount", "source": "Suma", "type": "decimal"},
    {"name": "day", "source": "Data", "type": "date"},
    {"name": "secret", "source": "Ascuns", "personal": "drop"},
    {"name": "absent", "optional": True},
    {"name": "plate", "from": "county", "canonical": "county"},
    {"name": "kind", "from": "secret", "labels": {"hidden": "known"}},
]
TEXT = """Plăți 2024

Judet;Suma;Data;Ascuns;Nedeclarat
 Jud.  Cluj;1.234;01.05.2024;hidden;surplus
Iași;2.000,50;N/A;hidden;surplus
Atlantida;multi;;hidden;surplus
;7;02.05.2024;hidden;surplus
"""


@pytest.fixture
def payments(project, cli):
    project.write("data/payments/plati.csv", TEXT.encode("utf-16"))
    project.config("payments", columns=COLUMNS, gate={"max_rejected_pct": 50, "max_cast_failed_pct": 50})
    assert cli("ingest", "payments").code == 0


def fields(result):
    assert result.code == 0, result.err
    return {field["name"]: (field["value"], field["raw_value"], field["rules"]) for field in result.json["fields"]}


def test_a_row_shows_its_values_beside_what_was_printed(payments, project, cli):
    (project.configs / "data/payments/plati.csv").unlink()
    result = cli("explain", "payments", "--row", 4, "--json")
    found = fields(result)
    assert found["county"] == ("Jud. Cluj", " Jud.  Cluj", ["odd spaces and invisible characters removed"])
    assert found["amount"][:2] == (1234, "1.234")
    assert "ambiguous point read as grouping thousands, decided by values" in found["amount"][2][1]
    assert found["day"] == ("2024-05-01", "01.05.2024", ["read as date, day first"])
    assert found["plate"] == ("CJ", None, ["the plate code of the county in county"])
    assert found["absent"][:2] == (None, None)
    assert result.json["source"]["checksum"] == hashlib.sha256(TEXT.encode("utf-16")).hexdigest()
    assert (result.json["source"]["row"], result.json["source"]["sheet"]) == (4, None)


def test_each_null_has_its_reason(payments, cli):
    fifth, sixth = (fields(cli("explain", "payments", "--row", row, "--json")) for row in (5, 6))
    assert fifth["day"] == (None, "N/A", ["null token read as NULL"])
    assert sixth["amount"] == (None, "multi", ["cast failed: not a valid decimal, so NULL"])
    assert sixth["plate"][2][-1] == "no single answer, so NULL"


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_dropped_and_undeclared_columns_never_appear(payments, cli, form):
    shown = cli("explain", "payments", "--row", 5, "--format", form).out
    assert "2.000,50" in shown
    assert not [word for word in ("secret", "Ascuns", "hidden", "Nedeclarat", "surplus") if word in shown]


@pytest.mark.parametrize(("row", "cause"), [(7, "missing_required"), (3, "not a served row"), (10**30, "not a served")])
def test_a_row_that_is_not_served_is_refused_with_the_reason(payments, cli, row, cause):
    result = cli("explain", "payments", "--row", row)
    assert result.code == 1
    assert cause in result.err


def test_a_lost_archive_is_named(payments, project, cli):
    project.home.raw_path(hashlib.sha256(TEXT.encode("utf-16")).hexdigest()).unlink()
    assert "canovix verify" in cli("explain", "payments", "--row", 4).err


def test_several_rows_of_one_number_ask_for_a_choice(project, cli):
    for name, amount in {"nord_2023.csv": 1, "nord_2024.csv": 2, "sud_2024.csv": 3}.items():
        project.write(f"data/sales/{name}", f"oras,suma\nArad,{amount}\nDeva,{amount}0\n")
    project.config("sales", releases="series", columns=[{"name": "oras"}, {"name": "suma", "type": "integer"}])
    cli("ingest", "sales")
    asked = cli("explain", "sales", "--row", 2)
    assert (asked.code, "--release: 2023, 2024" in asked.err) == (2, True)
    assert "--file: nord_2024.csv, sud_2024.csv" in cli("explain", "sales", "--row", 2, "--release", 2024).err
    assert fields(cli("explain", "sales", "--row", 2, "--release", 2023, "--json"))["suma"][0] == 1
    assert fields(cli("explain", "sales", "--row", 2, "--file", "sud_2024.csv", "--json"))["suma"][0] == 3


def test_a_workbook_is_explained_by_sheet_with_no_declared_columns(project, cli):
    book = openpyxl.Workbook()
    for sheet, towns in ((book.active, ["Arad", "Deva"]), (book.create_sheet("Second"), ["Iasi", "Husi"])):
        sheet.append(["town", "rate", "day"])
        for number, town in enumerate(towns):
            sheet.append([town, 1.234 + number, datetime(2024, 5, 1)])
    book.save(project.write("data/rates/rates.xlsx", ""))
    project.config("rates")
    cli("ingest", "rates")
    assert "--sheet: Second, Sheet" in cli("explain", "rates", "--row", 2).err
    found = fields(cli("explain", "rates", "--row", 2, "--sheet", "Second", "--json"))
    assert found["town"] == ("Iasi", "Iasi", [])
    assert found["rate"] == (Decimal("1.234"), "1.234", ["a workbook number, stored as decimal"])
