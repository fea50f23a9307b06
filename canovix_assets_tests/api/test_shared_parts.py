"""Small files share one Parquet part, and every answer still tells their rows apart."""

from canovix_assets.findings.stored import analyse_dataset
from canovix_assets.steps import follow

COLUMNS = [{"name": "firm", "source": "Firma"}, {"name": "amount", "source": "Suma", "type": "integer"}]
FILES = ("arad", "bihor", "cluj")


def publish(project, year):
    for place, county in enumerate(FILES):
        amounts = [1000 * place + row * row + 100 for row in range(30)]
        amounts[4] += year % 2 * (county == "bihor")
        rows = [f"{county} firma {chr(97 + row % 26) * (3 + row // 26)};{amounts[row]}" for row in range(30)]
        total = f"TOTAL;{sum(amounts) + 9 * (county == 'cluj')}"
        project.write(f"data/d/{year}_{county}.csv", "\n".join(["Firma;Suma", *rows, total, ""]))


def test_each_row_keeps_its_own_file(project, api):
    project.config("d", columns=COLUMNS, releases="snapshot", key="firm", entity={"name": "firm"})
    publish(project, 2022)
    publish(project, 2023)
    assert [len(outcome.run.silver) for outcome in project.ingest("d")] == [1, 1]
    follow(project.home, "d")
    analyse_dataset(project.home, "d")
    report = api.read("datasets/d/quality")
    counties = {file["id"]: file["name"][5:-4] for file in report["files"]}

    assert [(file["rows_served"], file["rows_set_aside"]) for file in report["files"]] == [(30, 1)] * 3
    assert [total["stated"] - total["computed"] for total in report["control_totals"]] == [0, 0, 9]
    rows = [row for page in api.pages("datasets/d/rows", limit=7) for row in page["data"]]
    assert [(row["firm"].split()[0], counties[row["_source_file_id"]], row["_row"]) for row in rows] == [
        (county, county, number) for county in FILES for number in range(2, 32)
    ]
    for row in rows[::29]:
        fields = api.read("datasets/d/provenance", row=row["_row"], file=row["_source_file_id"])["fields"]
        assert [field["raw_value"] for field in fields] == [row["firm"], str(row["amount"])]
    changes = [change for change in api.read("datasets/d/changes")["data"] if change["_release"] == "2023"]
    assert [(counties[change["_source_file_id"]], change["_row"]) for change in changes] == [("bihor", 6)]
    ((example,),) = (finding["examples"] for finding in api.read("datasets/d/findings")["findings"])
    assert (example["file"], example["sourceRow"]) == ("2023_cluj.csv", 32)
    entity = api.read("entities", q="cluj firma ccc")["data"][0]
    (held,) = api.read(f"entities/{entity['entity_id']}")["datasets"][0]["rows"]
    assert (counties[held["_source_file_id"]], held["_row"]) == ("cluj", 4)
