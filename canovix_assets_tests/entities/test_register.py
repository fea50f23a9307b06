import shutil

import duckdb
import openpyxl
import pytest
from stdnum.ro.cnp import calc_check_digit

from canovix_assets.entities.provenance import write_provenance
from canovix_assets.entities.updating import update
from canovix_assets.store.workbench import workbench

CNP = "180010122114" + calc_check_digit("180010122114")


def observed(entity, *names):
    return [tuple(row[name] for name in names) for row in entity["provenance"]]


def test_a_later_source_fills_gaps_and_replaces_nothing(register, cli):
    register.load("zeta", "a; Alfa  SRL;RO#1;;;0264/591234 / 0722 123 456;A@alfa.ro, b@alfa.ro")
    register.load("beta", "x;Altul;#2", "b;Alfa Nova;#1;Jud. Cluj;www.alfa.ro;0722123456 0264591234;nimic")
    cui = register.cui(1)
    entity = cli("entities", "show", cui, "--json").json
    assert (entity["name"], entity["county"], entity["domain"]) == ("Alfa SRL", "CJ", "alfa.ro")
    assert observed(entity, "field", "value", "raw_value", "is_held", "dataset_id", "row", "match_method")[:6] == [
        ("name", "Alfa SRL", " Alfa  SRL", True, "zeta", 2, "new"),
        ("name", "Alfa Nova", "Alfa Nova", False, "beta", 3, "cui"),
        ("cui", cui, f"RO{cui}", True, "zeta", 2, "new"),
        ("domain", "alfa.ro", "www.alfa.ro", True, "beta", 3, "cui"),
        ("website", "www.alfa.ro", "www.alfa.ro", True, "beta", 3, "cui"),
        ("county", "CJ", "Jud. Cluj", True, "beta", 3, "cui"),
    ]
    contacts = ["+40264591234", "+40722123456", "a@alfa.ro", "b@alfa.ro"]
    assert [contact["value"] for contact in entity["contacts"]] == contacts
    assert observed(entity, "value", "entity_id")[6:] == [(value, None) for value in contacts]
    assert all(row["seen_at"] and row["pipeline_version"] for row in entity["provenance"])
    assert [(d["dataset_id"], d["rows"][0]["label"]) for d in entity["datasets"]] == [("beta", "b"), ("zeta", "a")]
    assert "also seen" in cli("entities", "show", cui).out


def test_rows_of_one_number_in_several_files_and_sheets_keep_their_own_raw_values(register, monkeypatch):
    monkeypatch.setattr("canovix_assets.entities.building.SLICE_ROWS", 5)
    project = register.project
    for file in "ab":
        book = openpyxl.Workbook()
        for title, sheet in zip("xy", (book.active, book.create_sheet()), strict=True):
            sheet.title = title
            for row in [["name", "county"], *([f"Firma  {file}{title}{row}", "Cluj"] for row in (2, 3, 4))]:
                sheet.append(row)
        book.save(project.write(f"data/firms/{file}.xlsx", ""))
    project.config("firms", columns=[{"name": "name"}, {"name": "county"}], entity={"name": "name"})
    project.ingest("firms")
    update(project.home)
    fields = "meta.entity_fields JOIN meta.source_files file ON source_file_id = _source_file_id"
    found = project.query(f"SELECT value, raw_value, file.name[1] || _sheet || _row FROM {fields}")
    assert len(found) == 12 and all(row[:2] == (f"Firma {row[2]}", f"Firma  {row[2]}") for row in found)


def test_search_finds_any_name_a_cui_or_a_domain(register, cli):
    assert cli("entities", "search", "alfa", "--json").json == []
    register.load("firms", "a;Marea Țesătorie;#1", "b;Țesătorie SA;#2;;tesa.ro", "c;Fir Nou;#1")

    def names(*words):
        return [entity["name"] for entity in cli("entities", "search", *words, "--json").json]

    assert names("tesatorie", "srl") == ["Țesătorie SA", "Marea Țesătorie"]
    assert names("nou", "FIR") == names(f"RO {register.cui(1)}") == ["Marea Țesătorie"]
    assert names("http://www.tesa.ro") == ["Țesătorie SA"]
    assert names("%") == names("reate") == names("o'brien") == []
    assert cli("entities", "show", "nobody").code == 1


def test_a_shared_cui_takes_its_commonest_name_and_is_found_by_its_branches(register, cli):
    entity = {"name": "name", "cui": "cui", "other_names": "label"}
    register.load(
        "schools",
        "Anexa;Centrul;#1",
        "Liceul Unu;Liceul Unu;#1",
        "Scoala Doi;Liceul Unu;#1",
        "Filiala;Alfa;#2",
        entity=entity,
    )
    profile = cli("entities", "show", register.cui(1), "--json").json
    assert (profile["name"], profile["other_names"]) == ("Liceul Unu", ["Anexa", "Centrul", "Scoala Doi"])
    for words, name in (("scoala doi", "Liceul Unu"), ("centrul", "Liceul Unu"), ("filiala", "Alfa")):
        assert [found["name"] for found in cli("entities", "search", words, "--json").json] == [name]


def test_a_cui_that_a_unit_borrows_goes_by_its_authority(register, cli):
    register.load("schools", "a;Centrul de Excelență Alfa;#1", "b;Inspectoratul Școlar Alfa;#1")
    profile = cli("entities", "show", register.cui(1), "--json").json
    assert (profile["name"], profile["other_names"]) == ("Inspectoratul Școlar Alfa", ["Centrul de Excelență Alfa"])


def test_ids_outlast_later_loads_corrections_and_a_rebuild(register, cli):
    register.load("zeta", "a;Alfa;;CJ", "b;Beta;;;beta.ro")
    ids = {label: register.id_of(label) for label in "ab"}
    register.load("beta", "c;ALFA SRL;#1;CJ", "d;Beta;#2;;beta.ro")
    register.load("zeta", "e;Eta", "b;Beta;;;beta.ro", "a;Alfa;;CJ")
    assert [register.id_of(label) for label in "abcd"] == [ids[label] for label in "abab"]
    before = register.tables()
    shutil.rmtree(register.project.home.path / "derived")
    assert "canovix rebuild" in cli("entities", "search").err
    assert cli("rebuild").code == 0
    assert register.tables() == before


def test_only_what_concerns_the_register_makes_it_work(register):
    built = register.load("firms", "a;Alfa")
    assert register.load("other", "b;Beta", entity=None).sequence == update(register.project.home).sequence
    assert update(register.project.home, "firms").sequence == built.sequence


def test_a_removed_dataset_leaves_nothing_behind(register, cli):
    register.load("secret", "a;Ascuns;#1;;;0722123456")
    register.load("firms", "b;Alfa;#1")
    assert cli("remove", "secret", "--yes").code == 0
    assert (register.profile("b")["name"], register.profile("b")["contacts"]) == ("Alfa", [])
    files = (register.project.home.path / "derived").rglob("*.parquet")
    assert not any("Ascuns" in str(duckdb.read_parquet(str(file)).fetchall()) for file in files)
    assert cli("remove", "firms", "--yes").code == 0
    assert not any(register.tables().values())


def test_no_personal_number_or_dropped_cell_is_shown(register, cli):
    columns = [{"name": "label"}, {"name": "name"}, {"name": "cui"}, {"name": "county", "personal": "drop"}]
    columns.append({"name": "plate", "from": "county", "canonical": "county"})
    entity = {"name": "name", "cui": "cui", "county": "plate"}
    register.load("firms", f"a;Pop Ion {CNP};#1;Jud. Cluj", columns=columns, entity=entity)
    assert cli("entities", "set", register.cui(1), f"description=Al lui {CNP}", "--reason", f"{CNP} called").code == 0
    shown = str(register.tables()) + cli("entities", "show", register.cui(1)).out + cli("entities", "decisions").out
    assert "Al lui CNP-" in shown and CNP not in shown and "Jud. Cluj" not in shown


ROW = {"entity_id": "'E1'", "field": "'name'", "match_method": "'new'", "seen_at": "now()", "_row": 2, "observation": 2}
CONTACT = {"entity_id": "NULL", "contact_id": "'C1'"}


@pytest.mark.parametrize(
    "rows",
    [
        [{"contact_id": "'C1'"}],
        [{"entity_id": "NULL"}],
        [{}, {"value": "'other'"}],
        [CONTACT, CONTACT],
        [{"decision": 5}],
        [{"_row": "NULL"}],
        [{"decision": 5, "_row": "NULL", "raw_value": "'typed'"}],
    ],
)
def test_the_database_refuses_provenance_of_the_wrong_shape(project, rows):
    def select(changes):
        cells = (", ".join(f"{value} AS {name}" for name, value in (ROW | change).items()) for change in changes)
        return " UNION ALL BY NAME ".join(f"SELECT {row}" for row in cells)

    with workbench(project.home) as bench:
        assert write_provenance(bench, select([{}, CONTACT, {"observation": 3}, {"field": "'cui'"}])).exists()
        with pytest.raises(duckdb.ConstraintException):
            write_provenance(bench, select(rows))
