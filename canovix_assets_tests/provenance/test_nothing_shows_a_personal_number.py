"""Wherever in a file a personal number stands, it reaches no output and nothing stored outside the archive."""

import openpyxl
import pytest
from stdnum import ean
from stdnum.ro import cnp

from canovix_assets.store.connection import connect

PEOPLE = [body + cnp.calc_check_digit(body) for body in (f"18501011200{serial}" for serial in range(1, 10))]
#: C is a valid barcode too.
A, B, C = PEOPLE[:3]
BARCODES = "".join(f"{body}{ean.calc_check_digit(body)};7\n" for body in (f"59412345678{n}" for n in range(6)))
ROWS = "".join(f"{person};{amount * amount}\n" for amount, person in enumerate(PEOPLE[3:], 11))
WHO, AMOUNT = {"name": "who"}, {"name": "amount", "type": "integer"}

CASES = {
    "inferred": (f"who;amount\n{ROWS}", {}),
    "in text": (f"who;amount\nIon, CNP {A};1\nAna;2\n", {"columns": [WHO, AMOUNT]}),
    "declared a number": (f"who;amount\n{ROWS}", {"columns": [WHO | {"type": "integer"}, AMOUNT]}),
    "declared a date": (f"who;amount\n{ROWS}", {"columns": [WHO | {"type": "date"}, AMOUNT]}),
    "duplicate key": (f"who;amount\n{A};1\n{A};2\n{ROWS}", {"columns": [WHO, AMOUNT], "key": "who"}),
    "rejected": (f"who;amount\n{A};-1\nAna;2\n", {"columns": [WHO, AMOUNT | {"min": 0}]}),
    "not allowed": (f"who;amount\n{A};1\nAna;2\n", {"columns": [WHO | {"allowed": ["Ana"]}, AMOUNT]}),
    "undeclared": (f"who;amount\n{A};-1\nAna;2\n", {"columns": [AMOUNT | {"min": 0}]}),
    "malformed": (f"who;amount\nAna;2\nIon;1;{A};x\nDan;5\nEva;9\n", {"columns": [WHO, AMOUNT]}),
    "title and note": (f"Plati catre {A}\n\nwho;amount\nAna;2\nIon;7\n\nIntocmit de {B}\n", {}),
    "header": (f"who;suma {A}\nAna;2\nIon;7\n", {}),
    "undeclared header": (f"who;suma {A}\nAna;2\nIon;7\n", {"columns": [WHO]}),
    "missing column": (f"who;suma {A}\nAna;2\nIon;7\n", {"columns": [WHO, AMOUNT]}),
    "first row as header": (f"Ana;CNP {A}\nIon;CNP {B}\nDan;CNP {C}\n", {}),
    "no header": (ROWS, {}),
    "section": (f"who;amount;day\nTitular {A};;\nAna;2;x\nIon;7;y\nTitular {B};;\nDan;3;z\nEva;8;w\n", {}),
    "two tables": (f"Lista {A}\nwho;amount\nAna;2\nIon;7\n\n\nLista {B}\ntown;a;b\nArad;1;5\nDeva;4;9\n", {}),
    "miss": (f"who;amount\n{ROWS}", {"columns": [WHO, {"name": "cui", "from": "who", "canonical": "cui"}]}),
    "miss of a dropped column": (
        f"who;amount\n{ROWS}",
        {"columns": [WHO | {"personal": "drop"}, AMOUNT, {"name": "cui", "from": "who", "canonical": "cui"}]},
    ),
    "transform of a dropped column": (
        f"who;amount\n{ROWS}",
        {"columns": [WHO | {"personal": "drop"}, AMOUNT, {"name": "r", "from": "who", "canonical": "register_number"}]},
    ),
    "key of a total": (f"who;amount\nAna;2\nIon;7\nDan;30\nTotal {A};39\n", {"columns": [WHO, AMOUNT], "key": "who"}),
    "invisible character": (
        f"who;amount\n{A[:6]}\u200b{A[6:]};-1\n{B[:6]}\u200b{B[6:]};2\n",
        {"columns": [WHO, AMOUNT | {"min": 0}]},
    ),
    "only in the total's column": (f"who;amount\nAna;2\nIon;7\nDan;{A}\n", {"columns": [WHO, AMOUNT]}),
}


def everything_shown(project, cli):
    commands = [("ingest", "people", "--accept"), *(("explain", "people", "--row", row, "--json") for row in (2, 3))]
    shown = [result.out + result.err for result in (cli(*command) for command in commands)]
    with connect(project.home) as connection:
        for part in project.home.path.rglob("*.parquet"):
            rows = connection.execute("SELECT * FROM read_parquet(?)", [str(part)])
            shown += [str(rows.description), str(rows.fetchall())]
    ledger = [file for file in project.home.path.iterdir() if file.is_file()]
    return "".join(shown).replace("\\u200b", "").replace("\u200b", "") + "".join(
        file.read_bytes().decode("latin-1") for file in ledger
    )


@pytest.mark.parametrize("case", CASES)
def test_in_text_files(project, cli, case):
    text, keys = CASES[case]
    project.write("data/people/list.csv", text)
    project.config("people", **keys)
    shown = everything_shown(project, cli)
    assert [shown[max(at - 80, 0) : at + 20] for person in PEOPLE if (at := shown.find(person)) >= 0] == []


def test_in_the_names_of_files_and_the_text_of_a_rule(project, cli):
    project.write(f"data/people/alba {A}.csv", "who;amount\nAna;2\nIon;7\n")
    project.write(f"data/people/arad {B}.csv", "who;amount\nDan;5\nEva;900\n")
    columns = [WHO, AMOUNT, {"name": "place", "token": "alba"}]
    project.config("people", columns=columns, expect={"rows": [f"amount < 100 OR who = '{C}'"]})
    results = [cli("ingest", "people"), cli("quality", "people", "--json"), cli("explain", "people", "--row", 2)]
    shown = "".join(result.out + result.err for result in results)
    assert "arad CNP.csv" in shown and "who = 'CNP'" in shown
    assert not [person for person in PEOPLE if person in shown]
    offered = results[-1].err.split("--file: ")[1].split(",")[0]
    assert cli("explain", "people", "--row", 2, "--file", offered).code == 0


def test_as_numbers_of_a_workbook(project, cli):
    book = openpyxl.Workbook()
    for row in [("who", "town"), *((int(person), "Arad") for person in PEOPLE)]:
        book.active.append(row)
    book.save(project.write("data/people/list.xlsx", ""))
    project.config("people", key="who")
    shown = everything_shown(project, cli)
    assert not [person for person in PEOPLE if person in shown]
    assert project.query("SELECT count(DISTINCT who) FROM silver.people") == [(len(PEOPLE),)]


@pytest.mark.parametrize(
    ("rows", "who"), [(f"{C};9\n{BARCODES}", WHO), (f"{C};9\nAna;1\n", WHO | {"personal": "keep"})]
)
def test_other_codes_and_kept_columns_stay_as_published(project, cli, rows, who):
    project.write("data/people/list.csv", f"who;amount\n{rows}")
    project.config("people", columns=[who, AMOUNT])
    cli("ingest", "people")
    field = cli("explain", "people", "--row", 2, "--json").json["fields"][0]
    assert (field["value"], field["raw_value"]) == (C, C)
