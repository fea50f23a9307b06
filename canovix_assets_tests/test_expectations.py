import pytest

import canovix_assets as canovix
from canovix_assets.errors import ConfigError
from canovix_assets.ingestion.expectations import missing_periods
from canovix_assets.report_problems import broken_expectations
from canovix_assets.store import catalog

COLUMNS = [{"name": "county"}, *({"name": name, "type": "integer"} for name in ("women", "men", "people"))]
HEADER = "county;women;men;people"
ROWS = ("Alba;10;20;30", "Arad;11;23;34", "Cluj;15;27;42")


def publish(project, month, *rows):
    project.write(f"data/jobs/jobs-{month}.csv", "\n".join([HEADER, *rows, ""]))
    [outcome] = project.ingest("jobs", release=month)
    return outcome


def broken(project, month):
    return [str(problem) for problem in broken_expectations(catalog.served_report(project.home, "jobs", month))]


def test_a_repeated_month_warns_whatever_its_order_of_rows_and_its_name(project):
    project.config("jobs", releases="series", columns=[*COLUMNS, {"name": "month", "token": r"(\d{4}-\d\d)"}])
    publish(project, "2020-04", *ROWS)
    assert publish(project, "2020-05", *reversed(ROWS)).ok
    publish(project, "2020-06", *ROWS[:2], "Cluj;15;28;43")
    repeated = "It has the same rows as the release before it, 2020-04."
    assert [broken(project, f"2020-0{month}") for month in (4, 5, 6)] == [[], [repeated], []]
    assert catalog.served_report(project.home, "jobs", "2020-05")["warnings"] == [repeated]


def test_a_late_release_closes_its_gap_and_is_compared_with_the_next(project, cli):
    project.config("jobs", releases="series", columns=COLUMNS)
    publish(project, "2020-01", *ROWS)
    publish(project, "2020-02", *ROWS[:2], "Cluj;1;2;3", "Total;22;45;67")
    publish(project, "2020-04", *ROWS[:2])
    assert broken(project, "2020-04") == [
        "county no longer has Cluj, which the release before had.",
        "It states no total of women, men, people, as the release before did, so its rows could not be checked.",
        "The series has no release for 2020-03.",
    ]
    publish(project, "2020-03", *ROWS[:2])
    report = catalog.served_report(project.home, "jobs", "2020-04")
    assert report["warnings"] == ["It has the same rows as the release before it, 2020-03."]
    assert report["drift"]["vanished"] == {}
    assert cli("remove", "jobs", "--release", "2020-03", "--yes").code == 0
    assert "The series has no release for 2020-03." in broken(project, "2020-04")


@pytest.mark.parametrize(
    ("keys", "gaps"),
    [
        ("2019-11 2019-12 2020-03", {"2020-03": ["2020-01", "2020-02"]}),
        ("2020-03 2020-06 2020-09 2021-03", {"2021-03": ["2020-12"]}),
        ("2020-Q1 2020-Q2 2020-Q4", {"2020-Q4": ["2020-Q3"]}),
        ("2018 2019 2021", {"2021": ["2020"]}),
        ("2020-01 2020-02 2020-Q1 2020-04", {}),
        ("2020-01 2020-03 2020-08 2021-04", {}),
        ("2020-01-06 2020-01-07 2020-01-10 v2", {}),
    ],
)
def test_only_a_regular_series_has_gaps(keys, gaps):
    assert missing_periods(keys.split()) == gaps


def test_a_row_rule_flags_or_rejects_and_null_breaks_none(project):
    expect = {"rows": ["women + men = people"]}
    rows = (*ROWS, "Dolj;1;1;3", "Gorj;;4;9")
    project.config("jobs", releases="series", columns=COLUMNS, expect=expect)
    assert publish(project, "2020-01", *rows).run.rows_served == 5
    assert broken(project, "2020-01") == ["The rule `women + men = people` does not hold in 1 row."]
    strict = {"anomalies": {"unexpected": "reject"}, "gate": {"max_rejected_pct": 50}}
    project.config("jobs", releases="series", columns=COLUMNS, expect=expect, **strict)
    assert publish(project, "2020-01", *rows).run.rows_served == 4
    assert project.query("SELECT _row, reason_codes FROM quarantine.jobs") == [(5, ["unexpected"])]


def test_a_table_rule_fails_the_gate_of_a_dataset_and_of_a_model(project):
    expect = {"table": "count(DISTINCT county) = 3", "rows": "people < 40"}
    project.config("jobs", releases="series", columns=COLUMNS, expect=expect)
    assert publish(project, "2020-01", *ROWS).ok
    reason = "The rule `count(DISTINCT county) = 3` does not hold for the table."
    assert publish(project, "2020-02", *ROWS[:2]).reason == reason
    project.config("large", source={"sql": "SELECT county, people FROM silver.jobs WHERE people > 30"}, expect=expect)
    [outcome] = project.ingest("large")
    assert (outcome.status, outcome.reason) == ("failed", reason)
    assert catalog.report(project.home, outcome.run)["reasons"] == {"unexpected": 1}


@pytest.mark.parametrize(
    "expect",
    [
        {"rows": "peple > 0"},
        {"rows": "people < sum(people)"},
        {"rows": "true; SELECT 1"},
        {"rows": "county IN (FROM read_csv('table.csv') SELECT county)"},
        {"table": "people > 0"},
    ],
)
def test_a_rule_that_cannot_be_run_is_never_taken_to_hold(tmp_path, monkeypatch, expect):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("\n".join([HEADER, *ROWS]))
    with pytest.raises(canovix.Refused, match="cannot be checked"):
        canovix.clean(tmp_path / "table.csv", columns=COLUMNS, expect=expect)


PATCHED = """
source: {path: "data/jobs/*"}
releases: series
columns:
  - {name: county}
  - {name: plate, from: county, canonical: county}
  - {name: people, type: integer, max: 9000}
  - {name: rate, type: decimal}
expect: {rows: people != 5320}
patches:
  - {release: 2019-07, column: rate, set: null, reason: The file repeats the national rate.}
  - {release: 2019-08, where: {plate: AB}, column: people, was: 5320, set: 5230, reason: The agency's letter.}
  - {release: 2019-08, where: {county: Arad}, column: rate, set: 2.125, reason: Rounded in the file.}
  - {release: 2019-08, where: {county: Culj}, column: county, set: Cluj, reason: A typo.}
  - {release: 2019-08, where: {county: Culj}, column: people, set: 700, reason: Two zeros too many.}
  - {release: 2019-08, where: {county: Arad}, column: people, was: 1, set: 2, reason: Outdated.}
  - {release: 2019-08, where: {county: null}, column: people, set: 0, reason: No such row.}
  - {release: 2019-08, column: people, set: 9999, reason: Over the limit.}
"""


def test_patches_correct_served_values_and_show_in_the_report_and_the_trace(project, cli):
    project.write("jobs.yaml", PATCHED)
    project.write("data/jobs/jobs-2019-07.csv", "county;people;rate\nAlba;11;3,1\nArad;12;3,1\n")
    project.write("data/jobs/jobs-2019-08.csv", "county;people;rate\nAlba;5320;3,5\nArad;12;2,1\nCulj;70000;1,4\n")
    assert all(outcome.ok for outcome in project.ingest("jobs"))
    assert project.query("SELECT plate, people, rate::DOUBLE FROM silver.jobs ORDER BY _release, _row") == [
        ("AB", 11, None),
        ("AR", 12, None),
        ("AB", 5230, 3.5),
        ("AR", 12, 2.125),
        ("CJ", 700, 1.4),
    ]
    report = catalog.served_report(project.home, "jobs", "2019-08")
    assert {patch["patch"]: patch["cells"] for patch in report["patches"]} == {2: 1, 3: 1, 4: 1, 5: 1, 6: 0, 7: 0, 8: 0}
    warnings = [problem["code"] for problem in report["warning_problems"]]
    assert warnings == ["stale_patch", "unmatched_patch", "unfit_patch"]
    fields = cli("explain", "jobs", "--release", "2019-08", "--row", "2", "--json").json["fields"]
    patched = [(f["raw_value"], f["value"], f["rules"]) for f in fields if "patch" in str(f["rules"])]
    assert patched == [("5320", 5230, ["corrected by a patch: The agency's letter."])]


def test_a_patch_with_a_condition_is_only_for_the_releases_that_meet_it(project):
    patch = {"when": "count(DISTINCT men) = 1", "column": "men", "set": None, "reason": "One figure for all."}
    project.config("jobs", releases="series", columns=COLUMNS, patches=[patch])
    publish(project, "2020-04", *ROWS)
    publish(project, "2020-05", "Alba;10;7;30", "Arad;11;7;35", "Cluj;15;7;42")
    assert project.query("SELECT sum(men) FROM silver.jobs GROUP BY _release ORDER BY _release") == [(70,), (None,)]
    april, may = (catalog.served_report(project.home, "jobs", month) for month in ("2020-04", "2020-05"))
    assert not april.get("patches") and not april["warnings"]
    assert [(one["cells"], one["reason"]) for one in may["patches"]] == [(3, "One figure for all.")]


@pytest.mark.parametrize("when", ["count(DISTINCT nobody) = 1", "men = 20"])
def test_a_patch_whose_condition_cannot_be_run_refuses_the_file(tmp_path, when):
    (tmp_path / "table.csv").write_text("\n".join([HEADER, *ROWS]))
    patch = {"when": when, "column": "men", "set": None, "reason": "Why."}
    with pytest.raises(canovix.Refused, match="cannot be checked"):
        canovix.clean(tmp_path / "table.csv", columns=COLUMNS, patches=[patch])


def test_a_patched_cell_is_no_finding_and_a_reason_shows_no_personal_number(project, cli):
    patch = {"where": {"town": "Bra?ov"}, "column": "town", "set": "Brașov", "reason": "Said 1800101221144."}
    project.config("towns", patches=[patch])
    project.write("data/towns/towns.csv", "town;people\nBra?ov;5\nIa?i;7\nCluj;9\n")
    cli("ingest", "towns")
    [finding] = cli("findings", "towns", "--json").json["findings"]
    assert [example["value"] for example in finding["examples"]] == ["Ia?i"]
    shown = cli("explain", "towns", "--row", "2").out + cli("quality", "towns").out
    assert "Patch 1 changed 1 cell of town: Said" in shown and "18001012" not in shown


def test_a_patch_follows_the_final_type_of_a_long_table_and_leaves_its_total_aside(tmp_path):
    amounts = [10 + number % 70 for number in range(60_000)]
    rows = [f"firm {number};{amount}" for number, amount in enumerate(amounts)]
    (tmp_path / "long.csv").write_text("\n".join(["firm;amount", *rows, "last;0,5", f"Total;{sum(amounts)},5"]))
    patch = {"where": {"firm": "firm 7"}, "column": "amount", "was": 17, "set": 1000.25, "reason": "A letter."}
    table = canovix.clean(tmp_path / "long.csv", patches=[patch]).table
    assert len(table) == 60_001
    assert table["amount"][7].as_py() == 1000.25


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"column": "people", "reason": "Why."}, "set"),
        ({"column": "people", "set": 1, "reason": " "}, "reason"),
        ({"column": "people", "set": "1.234,5", "reason": "Why."}, "written as 1234"),
        ({"column": "people", "set": 1, "where": {"town": "Dej"}, "reason": "Why."}, "not a served column"),
    ],
)
def test_a_wrong_patch_is_a_config_error(project, patch, message):
    with pytest.raises(ConfigError, match=message):
        project.config("jobs", columns=COLUMNS, patches=[patch])


def test_a_patch_that_is_not_applied_is_told_without_asking(project, cli):
    patch = {"where": {"county": "Alba"}, "column": "people", "set": 31, "reason": "A letter."}
    patches = [patch | {"release": "2020-4"}, patch | {"was": 29}]
    project.config("jobs", releases="series", columns=COLUMNS, patches=patches)
    project.write("data/jobs/jobs-2020-04.csv", "\n".join([HEADER, *ROWS]))
    result = cli("ingest", "jobs")
    assert "patch 1 is not applied to 2020-4" in result.err
    assert "Patch 2 was not applied" in result.out
    assert "served, with warnings" in cli("alerts", "--json").out
