import pytest

import canovix_assets as canovix
from canovix_assets.config.loading import find_config


def served(project, dataset_id):
    lineage = "_run_id, _release, _source_file_id, _sheet, _row"
    return project.query(f"SELECT * EXCLUDE ({lineage}) FROM silver.{dataset_id} ORDER BY _row")


AWKWARD = [
    "Județ;Judeţ;;2021;no;a: {b} #c\nAB;CJ;x;1.234;da;0111\nAR;BH;y;720;nu;6201\nBV;IS;z;5;da;\n",
    "Alba;01.05.2023;3,14\nArad;02.05.2023;1.234,5\nCluj;03.05.2023;2\n",
    "Oraș;Femei;Suma\nJudețul Alba;;\nAiud;12;500\nBlaj;31;70\nJudețul Cluj;;\nDej;7;900\nTurda;45;330\n",
]


@pytest.mark.parametrize("content", AWKWARD)
def test_a_draft_loads_to_the_values_that_clean_gives(cli, inputs, project, content):
    file = inputs.text("2024 [nou].csv", content)
    assert cli("scaffold", file).code == 0
    assert cli("ingest", "data_2024_nou").code == 0
    cleaned = canovix.clean(file).table.drop_columns(["_sheet", "_row"])
    assert served(project, "data_2024_nou") == [tuple(row.values()) for row in cleaned.to_pylist()]


def test_the_config_explains_itself_and_its_suggestions_work(cli, inputs, project):
    result = cli("scaffold", inputs.text())
    assert "Alba" in result.out
    config = project.configs / "someri.yaml"
    assert "path: ../in/someri.csv" in config.read_text()
    config.write_text(config.read_text().replace("  # - {", "  - {"))
    project.ingest("someri")
    assert [row[-1] for row in served(project, "someri")] == ["AB", "AR", "CJ"]


@pytest.mark.parametrize(
    ("content", "key"),
    [
        ("Nr. crt;Denumire;Cod;Suma\n1;A;01;5\n2;B;02;60\n3;C;03;700\n", ("code",)),
        ("Judet;An;Suma\nAlba;2020;5\nAlba;2021;60\nArad;2020;700\n", ("county", "year")),
        ("Judet;Suma\nAlba;5\nAlba ;60\nArad;700\n", ()),
    ],
)
def test_a_key_is_proposed_only_when_unique_after_cleaning(cli, inputs, project, content, key):
    cli("scaffold", inputs.text(content=content))
    assert find_config(project.configs, "someri").key == key


def test_each_different_sheet_gets_a_config(cli, inputs):
    counties = [["Judet", "Suma"], ["Alba", 5], ["Arad", 70]]
    streets = [["Strada", "Cod postal", "Sector"], ["Mare", "010011", 1], ["Mica", "020022", 2]]
    file = inputs.workbook("coduri.xlsx", Tara=counties, Alba=counties[:2], Străzi=streets, Note=[["Sursa: INS"]])
    assert [one["id"] for one in cli("scaffold", file, "--json").json] == ["coduri", "coduri_strazi"]
    assert [one["id"] for one in cli("scaffold", file, "--sheet", "Străzi", "--id", "s", "--json").json] == ["s"]


def test_names_and_a_header_row_are_hints(cli, inputs, project):
    file = inputs.text(content="Alba;Aiud\nCluj;Dej\n")
    assert cli("scaffold", file, "--header-row", "0", "--names", "county").code == 2
    assert cli("scaffold", file, "--header-row", "0", "--names", "county,Town!").code == 2
    assert not list(project.configs.iterdir())
    assert cli("scaffold", file, "--header-row", "0", "--names", "county, town").code == 0
    project.ingest("someri")
    assert project.query("SELECT county, town FROM silver.someri") == [("Alba", "Aiud"), ("Cluj", "Dej")]


def test_a_config_is_never_overwritten(cli, inputs, project):
    mine = project.write("other/someri.yaml", "mine")
    result = cli("scaffold", inputs.text())
    assert (result.code, "--id" in result.err, mine.read_text()) == (2, True, "mine")
    assert cli("scaffold", inputs.text(), "--id", "../out").code == 2


def test_a_table_that_fails_the_gate_is_drafted_with_the_reason(cli, inputs, project):
    assert cli("scaffold", inputs.malformed()).code == 1
    assert "# CHECK:" in (project.configs / "rupt.yaml").read_text()


def test_a_draft_finds_its_table_by_caption_after_it_has_moved_and_carries_its_unit(cli, inputs, project):
    by_sex = [["Cazuri după sex"], ["Sex", "Canabis", "Opiacee"], ["Masculin", 497, 107], ["Feminin", 111, 48], []]
    costs = [["Costuri după oraș, 2023"], ["- mii lei -"], ["Oras", "Cost"], ["Arad", 5100], ["Cluj", 9900]]
    [_, drafted] = cli("scaffold", inputs.workbook("cazuri.xlsx", Date=by_sex + costs), "--json").json
    dataset = find_config(project.configs, drafted["id"])
    assert (dataset.title, dataset.format.has_bounds) == ("Costuri după oraș, 2023", False)
    costs[0] = ["Costuri după oraș, 2024"]
    inputs.workbook("cazuri.xlsx", Date=[*by_sex[:4], ["Necunoscut", 3, 1], [], [], *costs])
    project.ingest(dataset.id)
    assert project.query(f"SELECT sum(cost) FROM silver.{dataset.id}") == [(15000,)]
    assert cli("metadata", dataset.id).json["recordSet"][0]["field"][1]["description"] == "Unit: mii lei."


def test_columns_of_years_are_drafted_in_long_form_so_that_a_new_year_adds_rows(cli, inputs, project):
    file = inputs.text("ani.csv", "Judet;2021;2022;2023\nAlba;5;60;700\nArad;1;20;300\nCluj;9;40;100\n")
    assert cli("scaffold", file).code == cli("scaffold", file, "--wide", "--id", "wide").code == 0
    assert len(find_config(project.configs, "wide").columns) == 4
    inputs.text("ani.csv", "Judet;2022;2023;2024\nAlba;60;700;8\nArad;20;300;3\nCluj;40;100;6\n")
    project.ingest("ani")
    assert project.query("SELECT sum(value) FROM silver.ani WHERE year = 2024") == [(17,)]


def test_the_main_sheets_draft_names_it_so_that_a_sheet_of_the_same_columns_is_not_loaded_instead(cli, inputs, project):
    counties = [["Judet", "Suma"], ["Alba", 5], ["Arad", 70], ["Cluj", 900]]
    towns = [["Judet", "Oras", "Suma"], ["Alba", "Aiud", 2], ["Cluj", "Dej", 40]]
    drafted = cli("scaffold", inputs.workbook("a.xlsx", Judete=counties, Orase=towns), "--json").json
    assert [find_config(project.configs, one["id"]).format.sheet for one in drafted] == ["Judete", "Orase"]
