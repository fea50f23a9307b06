"""Listing a file's tables, choosing among them, and what is printed around them."""

import csv
import zipfile

import openpyxl
import pytest

import canovix_assets as canovix

DISEASES = """Boli infecțioase
;
Infecția VHC
;
Prevalența VHC în funcție de sex
;Masculin;Feminin
Pozitivi;76;16
Testați;110;24
;
Prevalența VHC în funcție de vârstă (ani)
;sub 25;25-34;peste 34
Pozitivi;3;35;54
Testați;9;48;77
;
Infecția HIV
;
Prevalența HIV în funcție de sex
;Masculin;Feminin
Pozitivi;19;9
Testați;108;26
"""
PAYMENTS = "Plăți\n;;- {unit} -\nCod;Beneficiar;Suma\nA1;Alfa;{first}\nB7;Beta;733\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="boli.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def rows(cleaned):
    names = [column.name for column in cleaned.columns]
    return [tuple(row.values()) for row in cleaned.table.select(names).to_pylist()]


def test_tables_are_numbered_and_titled_by_the_captions_above_them(file):
    listed = canovix.tables(file(DISEASES))
    assert [(table.number, table.first_row, table.last_row, table.title) for table in listed] == [
        (1, 7, 8, "Boli infecțioase > Infecția VHC > Prevalența VHC în funcție de sex"),
        (2, 12, 13, "Boli infecțioase > Infecția VHC > Prevalența VHC în funcție de vârstă (ani)"),
        (3, 19, 20, "Boli infecțioase > Infecția HIV > Prevalența HIV în funcție de sex"),
    ]
    cleaned = canovix.clean(file(DISEASES), format={"table": 2})
    assert (rows(cleaned), cleaned.report["title"]) == (
        [("Pozitivi", 3, 35, 54), ("Testați", 9, 48, 77)],
        listed[1].title,
    )


def test_numbers_run_through_members_and_sheets_and_pass_over_contents(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Cuprins"
    book.active.append(["1. Ferme"])
    book.active.append(["2. Prețuri"])
    for row in (
        ["Județ", "Ferme", None, "Produs", "Preț"],
        ["Alba", 41, None, "Grâu", 91],
        ["Arad", 17, None, "Orz", 80],
    ):
        (book["Date"] if "Date" in book else book.create_sheet("Date")).append(row)
    book.save(tmp_path / "b.xlsx")
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.csv", DISEASES)
        archive.write(tmp_path / "b.xlsx", "b.xlsx")
    assert [(table.member, table.sheet) for table in canovix.tables(path)] == [("a.csv", None)] * 3 + [
        ("b.xlsx", "Date")
    ] * 2
    assert rows(canovix.clean(path, format={"table": 5})) == [("Grâu", 91), ("Orz", 80)]
    assert rows(canovix.clean(path, format={"table": "judet, ferme"})) == [("Alba", 41), ("Arad", 17)]


def test_tables_of_one_shape_load_as_one_with_the_named_groups_as_columns(file):
    cleaned = canovix.clean(file(DISEASES), format={"table": r"prevalenta (?P<disease>\w+) in functie de SEX"})
    assert [column.name for column in cleaned.columns][1:] == ["male", "female", "disease"]
    assert [row[1:] for row in rows(cleaned)] == [(76, 16, "VHC"), (110, 24, "VHC"), (19, 9, "HIV"), (108, 26, "HIV")]


def test_joined_tables_are_told_apart_even_with_no_named_group(file):
    titles = canovix.clean(file(DISEASES), format={"table": "de sex"}).table["title"].to_pylist()
    assert titles[::2] == [f"Infecția {name} > Prevalența {name} în funcție de sex" for name in ("VHC", "HIV")]


@pytest.mark.parametrize(
    ("table", "said"),
    [(None, "not one table but 3"), ("VHB", "No table fits"), (4, "No table fits"), ("VHC", "differ")],
)
def test_a_refusal_lists_the_captions(file, table, said):
    with pytest.raises(canovix.Refused, match=f"(?s){said}.*în funcție de vârstă"):
        canovix.clean(file(DISEASES), format={"table": table})


def test_the_offered_keys_find_each_table_after_it_has_moved(file):
    with pytest.raises(canovix.Refused) as refusal:
        canovix.clean(file(DISEASES))
    moved = file("Raport nou\n;\n;\n" + DISEASES)
    assert [rows(canovix.clean(moved, format=keys))[0][1] for keys in refusal.value.formats] == [76, 3, 19]


@pytest.mark.parametrize(
    "format", [{"table": "(a"}, {"table": 0}, {"table": 1, "last_row": 9}, {"table": 1, "member": "a"}]
)
def test_a_choice_that_cannot_work_is_a_config_error(file, format):
    with pytest.raises(canovix.ConfigError, match="table"):
        canovix.clean(file(DISEASES), format=format)


def test_the_command_writes_every_table_with_a_list_of_them(file, tmp_path, cli):
    path = str(file(DISEASES))
    assert "Prevalența HIV în funcție de sex" in cli("tables", path).out
    assert cli("clean", path, "--table", "3").out.splitlines()[1] == "Pozitivi,19,9"
    cli("clean", path, "--all", "-o", str(tmp_path / "out"))
    with (tmp_path / "out/contents.csv").open(encoding="utf-8-sig") as contents:
        names = [row["name"] for row in csv.DictReader(contents)]
    assert names[2] == "3_prevalenta_hiv_in_functie_de_sex"
    assert "Pozitivi,19,9" in (tmp_path / f"out/{names[2]}.csv").read_text("utf-8")
    cli("clean", path, "--all", "-o", str(tmp_path / "out.xlsx"))
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert [len(list(sheet.values)[1]) for sheet in book] == [5, 3, 4, 3]


@pytest.mark.parametrize(
    ("top", "units"),
    [
        ("Plăți\n;;;- mii lei -\nFirma;Nr. facturi;Suma;Grad (%)", {"amount": "mii lei", "grad": "%"}),
        ("Plăți (mil. lei)\nFirma;Nr. facturi;Suma;Pondere", {"amount": "milioane lei"}),
        ("Firma;Facturi;Suma;Teren\n;;RON;ha", {"amount_ron": "lei", "teren_ha": "ha"}),
        ("Plăți peste 500 lei\nFirma;Facturi;Suma;Teren", {}),
    ],
)
def test_a_printed_unit_is_the_unit_of_the_amounts(file, top, units):
    report = canovix.clean(file(f"{top}\nAlfa;3;410;12\nBeta;9;733;77\n")).report
    assert {name: column["unit"] for name, column in report["columns"].items() if "unit" in column} == units


def test_a_series_whose_unit_changes_fails_unless_it_is_converted(project):
    project.write("data/plati/plati_2023.csv", PAYMENTS.format(unit="mii lei", first=410))
    project.write("data/plati/plati_2024.csv", PAYMENTS.format(unit="lei", first=420_000))
    project.config("plati", releases="series")
    outcomes = project.ingest("plati")
    assert [outcome.ok for outcome in outcomes] == [True, False]
    assert "amount is in lei, but was in mii lei" in outcomes[1].reason

    columns = [{"name": "suma", "type": "integer"}, {"name": "lei", "from": "suma", "convert": {"to": "lei"}}]
    project.config("plati", releases="series", columns=columns)
    assert all(outcome.ok for outcome in project.ingest("plati"))
    assert project.query("SELECT lei FROM silver.plati ORDER BY lei") == [(733,), (410_000,), (420_000,), (733_000,)]


def test_parts_in_different_units_and_a_wrong_declared_unit_fail_the_gate(load):
    parts = {"alba.csv": PAYMENTS.format(unit="lei", first=5), "arad.csv": PAYMENTS.format(unit="mii lei", first=90)}
    parts["arad.csv"] = parts["arad.csv"].replace("Alfa", "Gama").replace("Beta", "Delta")
    assert [problem["code"] for problem in load(parts).report["gate"]["problems"]] == ["units_differ"]
    for unit, passes in (("lei", False), ("thousand lei", True)):
        report = load(parts["arad.csv"], columns=[{"name": "suma", "type": "integer", "unit": unit}]).report
        assert report["gate"]["passed"] is passes


def test_tables_side_by_side_are_not_joined(file):
    path = file("Județ;Ferme;Județ;Ferme\nAlba;41;Cluj;52\nArad;17;Dolj;9\n")
    with pytest.raises(canovix.Refused, match="side by side"):
        canovix.clean(path, format={"table": "ferme"})
    assert rows(canovix.clean(path, format={"table": 2})) == [("Cluj", 52), ("Dolj", 9)]


def test_a_caption_with_no_blank_row_above_it_starts_a_table(load):
    text = "".join(
        f"Spitale în {year};;\nJudet;Paturi;Medici\nAlba;{beds};211\nArad;1500;20\n"
        for year, beds in ((2021, 104), (2022, 107))
    )

    rows = load(text, format={"table": r"spitale in (?P<year>\d+)"}).rows

    assert [(row[1], row[3]) for row in rows] == [(104, 2021), (1500, 2021), (107, 2022), (1500, 2022)]


def test_each_breakdown_is_a_table_under_its_own_label(load):
    text = (
        "Grup;Someri\nTOTAL;10450\nDupă sex;\nMasculin;6120\nFeminin;4330\nDupă mediu;\nUrban;3905\nRural;6545\n"
        "După vârstă;\nSub 25;1000\n25-50;7000\nPeste 50;2450\n"
    )

    assert [row[:2] for row in load(text, format={"table": "dupa mediu"}).rows] == [("Urban", 3905), ("Rural", 6545)]
    with pytest.raises(canovix.Refused, match=r"2\. După sex: Masculin, Feminin"):
        load(text, format={"table": "etnie"})


@pytest.mark.parametrize("format", [{}, {"table": "urban"}])
def test_a_block_keeps_the_word_above_it(load, format):
    text = (
        "Judet;A;B\nTOTAL;900;1500\nAlba;400;700\nArad;500;800\nURBAN;;\nTOTAL;610;950\nAlba;260;420\nArad;350;530\n"
        "RURAL;;\nTOTAL;290;550\nAlba;140;280\nArad;150;270\n"
    )

    assert [row[::3] for row in load(text, format=format).rows] == [
        (county, residence) for residence in ("URBAN", "RURAL") for county in ("Alba", "Arad")
    ]


@pytest.mark.parametrize("is_parsed_again", [False, True])
def test_a_label_printed_once_is_explained_on_each_of_its_rows(project, cli, monkeypatch, is_parsed_again):
    if is_parsed_again:
        monkeypatch.setattr("canovix_assets.reading.text.FULL_SEARCH_ROWS", 3)
    project.config("d")
    project.write("data/d/f.csv", "judet,an,suma\nAlba,2019,1204\n,2020,1377\nArad,2019,2011\n,2020,2260\n,,\n,,\n")

    project.ingest("d")

    assert project.query("SELECT county FROM silver.d ORDER BY _row") == [("Alba",), ("Alba",), ("Arad",), ("Arad",)]
    assert cli("explain", "d", "--row", "5", "--json").json["fields"][0]["value"] == "Arad"
    assert cli("verify").code == 0
