"""Nothing that HTTP serves names or shows a dropped or an undeclared column."""

import re

import httpx
import pytest

from canovix_assets.findings.stored import analyse_dataset
from canovix_assets.steps import follow
from canovix_assets_tests.api.crawling import crawl
from canovix_assets_tests.servers.fixtures import portal  # noqa: F401

HIDDEN = re.compile("hush|diagnos|salari|secret", re.IGNORECASE)
COLUMNS = [
    {"name": "name", "source": "Nume", "required": True},
    {"name": "amount", "source": "Suma", "type": "integer", "min": 0},
    {"name": "diagnosis", "source": "Diagnostic", "personal": "drop", "pattern": "hush.*"},
]


def text(header="Nume,Diagnostic,Suma,Salariu", year=0):
    rows = [f"firm{row},hush{row},{row * row + year},{'HUSH' if row == 3 else 'hush'} pay" for row in range(40)]
    odd = ["negative,hush-a,-1,hush-b", "shifted,x,hush-c,5,hush-d", "unlike,secret,3,hush-e", "Sursa: hush"]
    return "\n".join([header, *rows, *odd, ""])


def everything(api):
    paths = [path.format(id="d", format="csv") for path in api.get("/openapi.json").json()["paths"]]
    asked = [*paths, "/openapi.json", "/v1/datasets/d/provenance?row=2", "/v1/datasets/d/rows?x=1"]
    asked += [f"/v1/entities/{entity['entity_id']}" for entity in api.read("entities?limit=2")["data"]]
    return {path: api.get(path).text for path in asked} | crawl(api)


@pytest.mark.parametrize(
    "newest",
    [text(year=1), text("Nume,Diagnostic,Valoare,Suma salariu"), text().replace("hush1", "x1").replace("hush2", "x2")],
    ids=["published", "a column is missing", "the dropped column fails"],
)
def test_no_answer_holds_them(project, api, newest):
    project.config(
        "d", columns=COLUMNS, releases="snapshot", key="name", entity={"name": "name"}, format={"header_row": 1}
    )
    project.write("data/d/2023.csv", text())
    project.write("data/d/2024.csv", newest)
    project.ingest("d")
    follow(project.home, "d")
    analyse_dataset(project.home, "d")
    assert HIDDEN.search(str(project.query("SELECT raw_payload FROM quarantine.d")))
    assert {path: found[0] for path, body in everything(api).items() if (found := HIDDEN.search(body))} == {}
    payloads = [row["raw_payload"] for row in api.read("datasets/d/quarantine?release=2023")["data"]]
    assert payloads[:2] == [{"Nume": "negative", "Suma": "-1"}, None]
    assert api.read("datasets/d/rows?q=hush")["total"] == api.read("datasets?q=salariu")["total"] == 0
    assert api.problem("datasets/d/quarantine?raw_payload__contains=hush") == (400, "raw_payload__contains")


def test_with_every_column_served_a_malformed_row_is_shown_whole(project, api):
    project.config("d", columns=COLUMNS[:2], gate={"max_rejected_pct": 50})
    project.write("data/d/d.csv", "Nume,Suma\na,1\nb,2,surplus\nc,-4\nd,7\ne,20\n")
    project.ingest("d")
    (row,) = api.read("datasets/d/quarantine?reason=malformed_row")["data"]
    assert (row["_row"], row["raw_payload"]) == (3, {"Nume": "b", "Suma": "2", "field_3": "surplus"})


def test_a_refusal_quotes_no_cell(project, api):
    project.config("d", columns=COLUMNS[:2])
    first, second = (f"Nume,Suma,{last}\n" + "".join(f"a{n},{n * n},{n + 7}\n" for n in range(6)) for last in "AB")
    project.write("data/d/d.csv", first + "\nSecret,Diagnostic,Salariu\n" + second.partition("\n")[2])
    assert HIDDEN.search(project.ingest("d")[0].reason)
    assert [path for path, body in everything(api).items() if HIDDEN.search(body)] == []


def test_a_file_that_is_left_out_quotes_no_cell(project, api):
    project.config("d", columns=COLUMNS)
    project.write("data/d/a.csv", text())
    project.write("data/d/b.txt", "Secret,Salariu\nhush,1\nhush,2\n\nHush pay,An,Loc\nx,2020,y\nz,2021,w\n")
    project.write("data/d/c.csv", "Nume,Secret,Suma salariu\nx,hush,1\ny,hush,2\n")
    project.ingest("d")
    assert sum("was left out" in warning for warning in api.read("datasets/d/quality")["warnings"]) == 2
    assert [path for path, body in everything(api).items() if HIDDEN.search(body)] == []


def test_a_source_address_loses_its_token(project, api, portal):  # noqa: F811
    portal.publish("p", {"d.csv": "Nume,Suma\na,1\nb,5\n"})
    url = httpx.get(f"{portal.url}/api/3/action/package_show?id=p", trust_env=False).json()["result"]["resources"][0][
        "url"
    ]
    project.config("d", source={"url": f"{url}?token=secret"})
    assert project.ingest("d")[0].status == "published"
    assert api.read("datasets/d")["latest_ingestion"]["source_url"] == url
    assert [path for path, body in everything(api).items() if HIDDEN.search(body)] == []


def test_a_files_name_has_no_say_in_the_cause_that_is_served(project, api):
    project.config("d", columns=COLUMNS)
    project.write("data/d/subtotals.xlsx", b"%PDF-1.4 hush")
    project.ingest("d")
    gate = api.read("datasets/d/quality")["failed_loads"][0]["gate"]
    assert gate["reasons"][0].startswith("subtotals.xlsx: The file is a PDF document.")
