"""`unpivot` and `marks`."""

import json

import pytest

from canovix_assets.errors import ConfigError, Refused
from canovix_assets.findings.archived import analyse_run
from canovix_assets.store import catalog

AGES = """Judet;Total;Sub 25 ani;25 - 29 ani;peste 30 ani
Alba;2.145;689;331;1.125
Arad;1.520;412;-;1.108
Cluj;3.012;950;607;1.455
TOTAL;6.677;2.051;938;3.688

Sursa: made up
"""
BY_AGE = {"columns": r"(?P<age>(sub |peste )?\d+( - \d+)?) ani", "value": "people"}
COLUMNS = [{"name": "judet"}, {"name": "age"}, {"name": "people", "type": "integer", "marks": {"-": 0}}]
OUTCOMES = ("source_rows", "rows_served", "rows_rejected", "rows_set_aside", "padding_rows_dropped")


def wide(*headers):
    rows = [[name, *(40_000 + 1371 * n * n + 9113 * row for n in range(len(headers)))] for row, name in enumerate("AB")]
    return "".join(";".join(map(str, row)) + "\n" for row in [["Loc", *headers], *rows])


def test_matching_columns_become_rows_and_the_total_column_a_control_total(load):
    result = load(AGES, unpivot=BY_AGE, columns=COLUMNS, key=["judet", "age"])

    assert result.rows[3:6] == [("Arad", "Sub 25", 412), ("Arad", "25 - 29", 0), ("Arad", "peste 30", 1108)]
    assert result.table.select(["_row", "_column"]).to_pylist()[4] == {"_row": 3, "_column": 4}
    assert [result.report[count] for count in OUTCOMES] == [6, 3, 0, 2, 1]
    assert result.report["unpivot"] == {"columns": 3, "rows_served": 9, "rows_rejected": 0, "rows_set_aside": 2}
    assert (
        result.report["control_totals"] == [{"column": "people", "stated": 6677, "computed": 6677, "agrees": True}] * 2
    )
    assert [row["reason_codes"] for row in result.quarantine] == [["total_row"], ["note_row"]]
    assert (result.report["reasons"], result.report["warnings"]) == ({"total_row": 1, "note_row": 1}, [])


def test_a_column_that_the_expression_misses_is_warned_of(load):
    report = load(AGES.replace(".", ""), unpivot={"columns": r"(?P<age>sub \d+|\d+ - \d+)"}).report

    assert {problem["code"] for problem in report["warning_problems"]} == {"total_differs", "amount_not_unpivoted"}
    assert list(report["columns"]) == ["county", "age", "value"]


def test_a_value_that_breaks_a_rule_is_rejected_alone(load):
    result = load(AGES, unpivot=BY_AGE, columns=[*COLUMNS[:2], {"name": "people", "type": "integer", "max": 1400}])

    assert [row[2] for row in result.rows[3:]] == [412, None, 1108, 950, 607]
    assert [result.report[count] for count in OUTCOMES] == [6, 2, 1, 2, 1]
    assert json.loads(result.quarantine[0]["raw_payload"])["peste 30 ani"] == "1.455"


@pytest.mark.parametrize(
    ("headers", "names", "first"),
    [
        (["2019", "2020", "Variație 2020 (%)"], ["year"], [2019]),
        (["Ianuarie 2024", "Februarie 2024"], ["year", "month"], [2024, "Ianuarie"]),
        (["Trim. I", "Trim. II"], ["quarter"], ["Trim. I"]),
        (["Doze 01.03.2024", "Doze 02.03.2024"], ["day"], ["2024-03-01"]),
        (["0 -4", "5 - 9", "10 +", "Vârsta nedeclarată"], ["age"], ["0 -4"]),
        (["2019 - 0-14 ani", "2019 - 15-64 ani", "2020 - 0-14 ani"], ["year", "age"], [2019, "0-14 ani"]),
        (["2019-20", "2020-21"], ["year"], ["2019-20"]),
        (["2019-2020", "2020-2021", "din care sub 18 ani"], ["year"], ["2019-2020"]),
        (["2019 Băieți", "2019 Fete", "2020 Băieți", "2020 Fete"], ["year", "category"], [2019, "Băieți"]),
    ],
)
def test_auto_reads_periods_and_age_bands(load, headers, names, first):
    result = load(wide(*headers), unpivot="auto")

    assert list(result.report["columns"])[1:] == [*names, "value"]
    assert [str(value) for value in result.rows[0][1:-1]] == [str(value) for value in first]


@pytest.mark.parametrize(
    ("headers", "cells", "served"),
    [
        ("2019;2020;2019-2020", "4;2;6", [4, 2]),
        ("2019;2020;Media 2019-2020", "4;2;3", [4, 2]),
        ("Ianuarie;Februarie;Cumulat ianuarie-februarie", "4;2;6", [4, 2]),
        ("2019;din care femei 2019;2020;din care femei 2020", "9;4;7;2", [9, 7]),
        ("2019 Total;2019 Femei;2020 Total;2020 Femei", "9;4;7;2", [9, 7]),
        ("2019;2019 Urban;2019 Rural;2020;2020 Urban;2020 Rural", "9;4;5;7;1;6", [4, 5, 1, 6]),
        ("<2;de la 2 la 5;între 6 și 9 ani;10 sau mai mulți", "9;4;7;2", [9, 4, 7, 2]),
        ("I;II;III;IV;V;VI;VII;VIII;IX;X;XI;XII", ";".join("947294729472"), [9, 4, 7, 2] * 3),
        (";".join(map(str, range(1, 29))), ";".join("9472" * 7), [9, 4, 7, 2] * 7),
    ],
)
def test_auto_counts_each_thing_once(load, headers, cells, served):
    result = load(f"Judet;{headers}\nAlba;{cells}\n", unpivot="auto")

    assert result.table["value"].to_pylist() == served


@pytest.mark.parametrize(
    ("headers", "periods"), [("Anul 2019;Anul 2020 1);2021p", [2019, 2020, 2021]), ("Dec-22;Jan-23;ian.24", None)]
)
def test_auto_keeps_the_period_whole_and_no_more(load, headers, periods):
    rows = load(f"Judet;{headers}\nAlba;104;211;77\n", unpivot="auto").rows

    assert [row[1:-1] for row in rows] == [(period,) for period in periods or headers.split(";")]


@pytest.mark.parametrize(
    ("title", "headers", "name"),
    [
        ("Firme", "0-9;10-49;50-249;250 și peste", "band"),
        ("Firme", "0;1-9 salariați;10-49 salariați;peste 50 salariați", "band"),
        ("Ferme", "sub 1 ha;1-5 ha;5,01-10 ha;peste 10 ha", "band"),
        ("Pensionari", "până la 1900 lei;1901-2000 lei;2001-3.000 lei;peste 3.000 lei", "band"),
        ("Șomeri", "sub 3 luni;3-6 luni;6 luni - 1 an;peste 1 an", "band"),
        ("Salariați după vechime", "sub 5 ani;5-9 ani;10 ani și peste", "band"),
        ("Salariați", "sub 25 ani;25-49 ani;50 ani și peste", "age"),
        ("Populația pe grupe de vârstă", "0-14;15-64;65+", "age"),
        ("Populația", ";".join(f"{low}-{low + 4}" for low in range(0, 40, 5)), "age"),
    ],
)
def test_bands_are_called_ages_only_when_something_says_so(load, title, headers, name):
    bands = headers.split(";")
    result = load(f"{title}{';' * len(bands)}\n{wide(*bands)}", unpivot="auto")

    assert list(result.report["columns"])[1:] == [name, "value"]
    assert [row[1] for row in result.rows] == bands * 2
    assert not result.report["columns"]["value"].get("unit")


def test_a_band_that_adds_up_its_neighbours_is_not_served(load):
    text = "Loc;0 - 9;0 - 4;5 - 9;10 - 14\nAiud;1733;902;831;797\nBlaj;1318;641;677;715\n"

    assert [row[1] for row in load(text, unpivot="auto").rows[:3]] == ["0 - 4", "5 - 9", "10 - 14"]


@pytest.mark.parametrize(
    ("headers", "unpivot", "code"),
    [
        (["Femei", "Barbati"], "auto", "nothing_wide"),
        (["Femei", "Barbati"], BY_AGE, "nothing_to_unpivot"),
        (["Femei 0 - 4 ani", "Barbati 0 - 4 ani"], BY_AGE, "unpivot_same_groups"),
        (["15 - 24", "16 - 19", "25 - 34"], "auto", "unpivot_overlap"),
        (["sub 1 an", "3 - 6 luni", "peste 1 an"], "auto", "unpivot_overlap"),
    ],
)
def test_what_cannot_be_unpivoted_rightly_is_refused(load, headers, unpivot, code):
    with pytest.raises(Refused) as refusal:
        load(wide(*headers), unpivot=unpivot)

    assert refusal.value.problem.code == code


def test_files_with_other_years_are_parts_of_one_table(load):
    result = load({"a.csv": wide("2019", "2020"), "b.csv": wide("2021", "2022", "2023")}, unpivot="auto")

    assert sorted({row[1] for row in result.rows}) == [2019, 2020, 2021, 2022, 2023]


def test_a_streamed_table_gives_the_same_rows(load, in_blocks):
    rows = [[f"Sat {n}", n * n + 101, n * 7 + 13] for n in range(200)]
    rows.append(["Total", *(sum(row[column] for row in rows) for column in (1, 2))])
    text = "Loc;2019;2020;Total\n" + "".join(f"{name};{a};{b};{a + b}\n" for name, a, b in rows)
    whole = load(text, unpivot="auto")
    in_blocks(700)
    streamed = load(text, unpivot="auto")

    assert len(streamed.loaded.silver) > 3
    assert (streamed.rows, len(streamed.rows)) == (whole.rows, 400)
    assert streamed.report["control_totals"] == whole.report["control_totals"]


def test_marks_need_no_unpivot(load):
    columns = [{"name": "loc"}, {"name": "n", "type": "decimal", "marks": {"-": 0, "*": None, "<5": 2.5}}]

    result = load("loc;n\na;–\nb;*\nc;<5\nd;1.234,5\n", columns=columns)

    assert [row[1] for row in result.rows] == [0, None, 2.5, 1234.5]
    assert result.report["columns"]["n"]["cast_failed"] == 0


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"unpivot": "yes"}, "write `auto`"),
        ({"unpivot": {"columns": "(?P<value>x)"}}, "name of its own"),
        ({"columns": [{"name": "n", "type": "integer", "marks": {"-": "none"}}]}, "which is no integer"),
    ],
)
def test_a_wrong_config_is_explained(load, config, said):
    with pytest.raises(ConfigError, match=said):
        load(AGES, **config)


def test_a_published_dataset_is_verified_explained_and_searched(project, cli):
    project.config("d", unpivot=BY_AGE, columns=COLUMNS, key=["judet", "age"])
    project.write("data/d/f.csv", AGES)

    assert "9 rows" in "".join(vars(cli("ingest", "d")).get(stream, "") for stream in ("out", "err"))
    assert project.query("SELECT count(*), sum(people) FROM silver.d") == [(9, 6677)]
    assert project.query("SELECT why FROM quarantine.d ORDER BY _row") == [("It adds up rows 2 to 4.",), (None,)]
    assert cli("verify").code == 0
    fields = json.loads(cli("explain", "d", "--row", "3", "--json").out)["fields"]
    assert [(field["header"], field["raw_value"], field["value"]) for field in fields] == [
        ("Judet", "Arad", "Arad"),
        ("Sub 25 ani", "412", 412),
        ("25 - 29 ani", "-", 0),
        ("peste 30 ani", "1.108", 1108),
    ]
    assert fields[2]["groups"] == {"age": "25 - 29"}
    (run,) = catalog.dataset(project.home, "d").served
    assert analyse_run(project.home, run, None).rows == 3


def test_clean_long(project, cli):
    printed = cli("clean", str(project.write("f.csv", AGES)), "--long")

    assert printed.out.splitlines()[:2] == ["county,age,value", "Alba,Sub 25 ani,689"]
    assert "3 columns unpivoted into 9 rows" in printed.err


def test_a_year_that_is_broken_down_twice_is_counted_once(load):
    text = (
        "Judet;2023 Total;2023 Masculin;2023 Feminin;2023 Urban;2023 Rural\n"
        "Alba;300;100;200;130;170\nArad;1100;500;600;420;680\n"
    )

    result = load(text, unpivot="auto")

    assert [row[2:] for row in result.rows] == [
        ("Masculin", 100),
        ("Feminin", 200),
        ("Masculin", 500),
        ("Feminin", 600),
    ]
    assert "2023 Urban" in result.report["warnings"][0]


def test_years_in_different_units_are_refused(load):
    with pytest.raises(Refused, match="different units, mii lei, milioane lei"):
        load(wide("2004 (milioane lei)", "2005 (mii lei)"), unpivot="auto")


def test_a_count_beside_an_amount_does_not_take_its_unit(load):
    result = load(wide("2022 Număr", "2022 Valoare (lei)", "2023 Număr", "2023 Valoare (lei)"), unpivot="auto")

    assert not result.report["columns"]["value"].get("unit")


@pytest.mark.parametrize(
    "headers", [("Sept", "Octomb", "Noiem"), ("январь", "май", "июль"), ("0-11 luni", "1-4 ani", "5-9 ani")]
)
def test_more_spellings_of_months_and_ages(load, headers):
    assert [row[1] for row in load(wide(*headers), unpivot="auto").rows[:3]] == list(headers)


def test_a_year_with_a_footnote_is_unpivoted_and_a_rate_is_not(load):
    result = load(wide("2019", "20201)", "La 1000 locuitori 2019", "La 1000 locuitori 2020"), unpivot="auto")

    assert [str(row[1]) for row in result.rows] == ["2019", "2020"] * 2
