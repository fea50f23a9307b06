"""Published files, through configs, against counts and sums that were taken with other readers."""

import json
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
pytestmark = pytest.mark.skipif(not CORPUS.exists(), reason="the real files are not beside this checkout")

SIRUTA = [
    {"name": "siruta", "type": "integer"},
    {"name": "denloc"},
    {"name": "jud", "type": "integer"},
    {"name": "fsl"},
]
CONFIGS = {
    "drpciv_parc_auto_2012.csv": {
        "columns": [
            *({"name": f"text_{n}", "source": n} for n in range(1, 6)),
            {"name": "n", "source": 6, "type": "integer"},
        ]
    },
    "ins_siruta_cp1250.csv": {"columns": SIRUTA, "key": "siruta"},
    "ins_siruta_2023_is_xlsx.csv": {"columns": SIRUTA, "key": "siruta"},
    "medu_retea_scolara_2024_2025.xlsx": {
        "columns": [
            {"name": "siruta", "source": "Cod SIRUTA PJ", "type": "integer"},
            {"name": "code", "source": "Cod SIIIR unitate"},
            {"name": "name", "source": "Denumire lunga unitate"},
            {"name": "phone", "source": "Telefon"},
        ]
    },
}


@pytest.mark.parametrize("name", CONFIGS)
def test_counts_sums_and_cells(project, name):
    lines = (CORPUS / "truth.jsonl").read_text("utf-8").splitlines()
    truth = next(truth for truth in map(json.loads, lines) if truth["file"] == name)
    project.config("real", source={"path": str(CORPUS / "files" / name)}, **CONFIGS[name])

    project.ingest("real")

    rows = project.query("SELECT COLUMNS('^[a-z]') FROM silver.real")
    sums = [sum(value for value in column if isinstance(value, int)) for column in zip(*rows, strict=True)]
    cells = {cell for row in rows for cell in row}
    assert len(rows) == truth["data_rows"]
    assert [probe for probe in truth["probes"] if probe.get("sum", 0) not in sums] == []
    assert [probe for probe in truth["probes"] if "text" in probe and probe["text"] not in cells] == []


def test_the_census_loads_by_county_sex_and_age(load):
    name = "ins_rpl2021_t1_03_varste.xls"
    columns = [{"name": "county", "source": 1}, {"name": "sex"}, {"name": "age"}, {"name": "people", "type": "integer"}]
    unpivot = {"columns": r"(?P<age>\d+ - \d+|85 ani si peste)", "value": "people"}

    files = {name: (CORPUS / "files" / name).read_bytes()}
    result = load(files, columns=columns, unpivot=unpivot, sections=["sex", "region"], key=["county", "sex", "age"])

    assert result.report["gate"]["reasons"] == []
    assert (len(result.rows), sum(row[3] for row in result.rows)) == (42 * 2 * 18, 19_053_815)


def test_admissions_load_as_a_series_although_the_table_moves(project):
    source = {"path": str(CORPUS / "files" / "ana_admiteri_tratament_*")}
    project.config("admissions", source=source, releases="series", format={"table": "consum și sex"})

    project.ingest("admissions")

    by_year = project.query("SELECT _release, sum(total) FROM silver.admissions GROUP BY 1 ORDER BY 1")
    assert by_year == [("2017", 3544), ("2021", 3440)]


def test_prevalence_tables_load_with_disease_and_year(project):
    source = {"path": str(CORPUS / "files" / "ana_boli_infectioase_*")}
    table = r"Prevalența (?P<disease>\w+) în funcție de sex"
    columns = [
        {"name": "disease"},
        {"name": "year", "token": r"(\d{4})\.xlsx", "type": "integer"},
        {"name": "measure", "source": 1},
        {"name": "total", "type": "decimal"},
    ]
    project.config("prevalence", source=source, releases="series", format={"table": table}, columns=columns)

    project.ingest("prevalence")

    assert project.query("SELECT year, disease, count(*) FROM silver.prevalence GROUP BY ALL ORDER BY ALL") == [
        (year, disease, 3) for year in (2018, 2022) for disease in ("HIV", "VHB", "VHC")
    ]
