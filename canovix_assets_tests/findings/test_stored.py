"""Findings in the home: the command, the warehouse, and a release against the one before it."""

import random

import pytest

from canovix_assets.findings import stored
from canovix_assets.findings.stored import analyse_dataset, read_findings

TOWNS = "town,size\nBra?ov,1\nCluj,2\n"


@pytest.fixture
def towns(project):
    project.write("data/towns/towns.csv", TOWNS)
    project.config("towns")
    project.ingest("towns")
    return project


def test_a_load_is_not_analysed_until_it_is_asked_about(towns, cli):
    before = read_findings(towns.home, "towns")
    assert (before.analysed, before.findings, before.summary) == (False, None, None)
    assert "findings" not in before.as_json()
    assert towns.query("SELECT * FROM meta.findings") == towns.query("SELECT * FROM meta.analyses") == []

    printed = cli("findings", "towns", "--json").json
    assert printed == read_findings(towns.home, "towns").as_json()
    assert printed["findings"][0]["examples"][0]["value"] == "Bra?ov"
    columns = "dataset_id, column_name, error_type, total_affected_rows, examples->>'$[0].value'"
    assert towns.query(f"SELECT {columns} FROM meta.findings") == [
        ("towns", "town", "format_inconsistency", 1, "Bra?ov")
    ]
    assert "row 2: Bra?ov" in cli("findings", "towns").out
    assert cli("findings", "towns", "--format", "csv").out.startswith("column,errorType,")


def test_a_corrected_file_withdraws_the_findings_and_is_then_clean(towns, cli):
    analyse_dataset(towns.home, "towns")
    towns.write("data/towns/towns.csv", TOWNS.replace("?", "ș"))
    assert cli("ingest", "towns").code == 0
    assert read_findings(towns.home, "towns").findings == []
    assert towns.query("SELECT * FROM meta.findings") == []
    assert towns.query("SELECT analysed, findings FROM meta.analyses") == [(True, 0)]


def test_an_analysis_is_made_once_and_a_lost_archive_is_not_called_clean(towns, cli, monkeypatch):
    first = analyse_dataset(towns.home, "towns")
    (checksum,) = towns.query("SELECT checksum FROM meta.source_files")[0]
    towns.home.raw_path(checksum).unlink()
    assert analyse_dataset(towns.home, "towns").as_json() == first.as_json()
    monkeypatch.setattr(stored, "DETECTORS_VERSION", "next")
    result = cli("findings", "towns")
    assert (result.code, result.out) == (1, "")
    assert "Not analysed. towns.csv is missing from the raw archive" in result.err
    assert towns.query("SELECT analysed, findings FROM meta.analyses") == [(False, None)]


def test_the_command_takes_a_file_and_names_what_it_cannot_find(towns, cli):
    assert cli("findings", towns.configs / "data/towns/towns.csv", "--json").json["findings"][0]["column"] == "town"
    assert cli("findings", "twons").code == cli("findings", "towns", "--release", "1999").code == 2
    assert cli("findings", "absent.csv").code == 1


def test_what_is_public_says_nothing_of_undeclared_columns(project):
    rows = [f"{'Arad' if n % 20 < 10 or n == 15 else 'Cluj'},owner {n // 10},Ia?i" for n in range(80)]
    project.write("data/homes/homes.csv", "\n".join(["county,owner,street", *rows]))
    project.config("homes", columns=[{"name": "county"}])
    project.ingest("homes")
    analysis = analyse_dataset(project.home, "homes")
    assert [finding["column"] for finding in analysis.findings] == ["county", "street"]
    assert analysis.public().findings == []
    assert analysis.public().summary == "No error patterns were found in 80 rows."


def test_a_release_of_several_files_is_one_table(project):
    project.write("data/towns/a.csv", TOWNS)
    project.write("data/towns/b.csv", "size,town\n3,Arad\n4,Ia?i\n")
    project.config("towns")
    project.ingest("towns")
    (finding,) = analyse_dataset(project.home, "towns").findings
    assert [(example["file"], example["row"]) for example in finding["examples"]] == [("a.csv", 1), ("b.csv", 2)]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda n, urban, rural: (urban + 3, rural - 2), {}),
        (lambda n, urban, rural: (urban * 1000, rural), {"urban": 30}),
        (lambda n, urban, rural: (rural, urban), {"urban": 30, "rural": 30}),
        (lambda n, urban, rural: (urban * 100 if n == 0 else urban, rural), {"urban": 1}),
    ],
)
def test_a_release_against_the_one_before_it(project, change, expected):
    chance = random.Random(5)
    rows = [(n, round(50 * 1.2**n), chance.randint(100, 9000)) for n in range(30)]
    for month, figures in (("01", lambda n, *pair: pair), ("02", change)):
        chance.shuffle(rows)
        lines = ["Place {},{},{}".format(row[0], *figures(*row)) for row in rows]
        project.write(f"data/jobs/jobs-2024-{month}.csv", "\n".join(["place,urban,rural", *lines]))
    project.config("jobs", releases="series")
    project.ingest("jobs")
    analysis = analyse_dataset(project.home, "jobs")
    assert {finding["column"]: finding["totalAffectedRows"] for finding in analysis.findings} == expected
    assert analyse_dataset(project.home, "jobs", "2024-01").findings == []
    assert project.query("SELECT release FROM meta.analyses ORDER BY 1") == [("2024-01",), ("2024-02",)]


def test_ingest_analyses_every_small_release_and_leaves_large_ones(project, cli, monkeypatch):
    monkeypatch.setattr(stored, "MOST_ROWS", 12)
    rates = {"2024-01": [f"{n}.5" for n in range(1, 11)], "2024-02": ["3.5"] * 10, "2024-03": ["3.5"] * 13}
    for month, values in rates.items():
        rows = [f"C{chr(97 + n)};{value}" for n, value in enumerate(values)]
        project.write(f"data/rates/rates-{month}.csv", "\n".join(["county;rate", *rows]))
    project.config("rates", releases="series")
    assert cli("ingest", "rates", "--no-findings").code == 0
    assert not read_findings(project.home, "rates", "2024-01").analysed
    assert cli("ingest", "rates").code == 0
    assert project.query("SELECT release, findings FROM meta.analyses ORDER BY 1") == [("2024-01", 0), ("2024-02", 1)]
    [finding] = read_findings(project.home, "rates", "2024-02").found
    assert str(finding.notice).startswith("rate, 10 rows: Every row has the same value")
