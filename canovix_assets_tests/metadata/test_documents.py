"""Both documents, judged by the tools that their users read them with."""

import json
from datetime import date

import frictionless
import mlcroissant
import pytest

from canovix_assets.findings.stored import analyse_dataset

COLUMNS = [
    {"name": "town", "required": True, "pattern": r"[\w?]+|Baia Mare", "description": "Where it stands."},
    {"name": "pupils", "type": "integer", "min": 0, "max": 5000},
    {"name": "budget", "type": "decimal", "min": "0.5", "unit": "lei"},
    {"name": "opened", "type": "date", "max": "2030-01-01"},
    {"name": "seen", "type": "timestamp"},
    {"name": "is_public", "type": "boolean"},
    {"name": "kind", "allowed": ["01", "02"]},
    {"name": "head", "personal": "drop"},
]
HEADER = "town;pupils;budget;opened;seen;is_public;kind;head;diary\n"
ROWS = "Bra?ov;120;1.234,5;01.09.1990;2024-01-05 09:30:00;da;01;Ia?i;Ia?i\nBaia Mare;;;;;;;;\nCluj;-1;;;;;;;\n"


@pytest.fixture
def schools(project):
    for year in (2023, 2024):
        project.write(f"data/schools/schools-{year}.csv", HEADER + ROWS)
    about = {"title": "Școli", "licence": "OGL-ROU-1.0", "publisher": "A made-up ministry"}
    project.config("schools", releases="series", key=["town"], columns=COLUMNS, gate={"max_rejected_pct": 50}, **about)
    project.ingest("schools")
    return project


def test_mlcroissant_validates_the_file_and_reads_the_rows(schools, cli, tmp_path):
    analyse_dataset(schools.home, "schools")
    assert cli("metadata", "schools", "-o", tmp_path / "out").code == 0
    dataset = mlcroissant.Dataset(tmp_path / "out/croissant.json")
    rows = [{key.removeprefix("schools/"): value for key, value in row.items()} for row in dataset.records("schools")]
    assert sorted((row["_release"], row["town"]) for row in rows) == [
        (year, town) for year in (b"2023", b"2024") for town in (b"Baia Mare", b"Bra?ov")
    ]
    full = next(row for row in rows if row["town"] == b"Bra?ov")
    assert (full["pupils"], full["budget"], full["opened"].date(), full["kind"]) == (
        120,
        1234.5,
        date(1990, 9, 1),
        b"01",
    )


def test_frictionless_validates_the_package_and_its_rows(schools, cli, tmp_path):
    cli("metadata", "schools", "-o", tmp_path)
    report = frictionless.validate(str(tmp_path / "datapackage.json"))
    assert report.flatten(["type", "note"]) == []
    assert report.tasks[0].stats["rows"] == 4
    schema = json.loads((tmp_path / "datapackage.json").read_text("utf-8"))["resources"][0]["schema"]
    assert schema["primaryKey"] == ["town", "_release"]
    assert schema["fields"][1]["constraints"] == {"minimum": 0, "maximum": 5000}
    assert schema["fields"][2]["description"] == "Unit: lei."


def test_a_rule_that_only_flags_is_not_promised(schools, cli, tmp_path):
    schools.config(
        "schools", releases="series", columns=COLUMNS, key=["kind", "pupils"], anomalies={"out_of_range": "flag"}
    )
    schools.ingest("schools")
    cli("metadata", "schools", "-o", tmp_path)
    report = frictionless.validate(str(tmp_path / "datapackage.json"))
    assert (report.flatten(["type", "note"]), report.tasks[0].stats["rows"]) == ([], 6)


def test_the_quality_block_is_there_only_after_an_analysis(schools, cli):
    (record_set,) = cli("metadata", "schools").json["recordSet"]
    assert "dataQuality" not in record_set
    assert "not been searched" in record_set["dg:notAnalysedReason"]

    analyse_dataset(schools.home, "schools")
    result = cli("metadata", "schools")
    assert result.json["@context"]["dataQuality"] == {"@id": "dg:hasDataQuality", "@type": "@json"}
    quality = result.json["recordSet"][0]["dataQuality"]
    (error,) = quality["errors"]
    assert (quality["@type"], error["@type"]) == ("dg:DataQuality", "dg:DataQualityError")
    assert (error["@id"], error["column"], error["totalAffectedRows"]) == ("schools/quality/1", "town", 1)


@pytest.mark.parametrize("standard", ["croissant", "datapackage"])
def test_nothing_withheld_or_local_is_shown(schools, cli, standard):
    analyse_dataset(schools.home, "schools")
    printed = cli("metadata", "schools", "--standard", standard, "--url", "https://example.org/rows.parquet").out
    assert "https://example.org/rows.parquet" in printed
    assert [text for text in ("Ia?i", "diary", '"head"', str(schools.root)) if text in printed] == []


def test_a_dataset_that_serves_nothing_is_refused(project, cli):
    project.write("data/empty/empty.csv", "a,b\n1,2\n")
    project.config("empty", columns=[{"name": "c"}])
    project.ingest("empty")
    result = cli("metadata", "empty")
    assert (result.code, "no published load" in result.err) == (1, True)


def test_a_series_gives_its_page_its_date_and_the_licence_of_every_served_release(project, portal, cli):
    for quarter, licence in enumerate(["cc-by", None, "uk-ogl"], 1):
        portal.publish(f"p-t{quarter}-2024", {"a.csv": f"judet,total\nAlba,{quarter}\n"}, license_id=licence)
    project.config("d", source={"family": "^p-"}, releases="series")
    [run, *_] = [outcome.run for outcome in project.ingest("d")]
    document = cli("metadata", "d").json
    assert (document["url"], document["license"]) == (f"{portal.url}/dataset/p-t3-2024", ["OGL-ROU-1.0", "cc-by"])
    assert document["datePublished"] == run.finished_at.date().isoformat()
    assert document["temporalCoverage"] == "2024-01-01/2024-09-30"
    assert cli("list", "--json").json[0]["licence"] == "OGL-ROU-1.0; cc-by; not stated for some releases"
