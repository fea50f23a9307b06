import datetime as dt
import json
import struct
from decimal import Decimal
from pathlib import Path

import pytest

import canovix_assets as canovix
from canovix_assets_tests.reading.packing import zipped

REAL_FILES = Path(__file__).parents[3] / "shared/corpus/other_formats"

TOWNS = [
    {"oras": "Iași", "rata": 1.234, "judet": {"cod": "IS", "nume": "Iași"}, "port": False},
    {"oras": "Galați", "rata": 0.1 + 0.2, "judet": None, "port": True, "sectii": [1, 2]},
]
TOWN_ROWS = [
    ["Iași", Decimal("1.234"), "IS", "Iași", False, None],
    ["Galați", Decimal("0.3"), None, None, True, "[1, 2]"],
]
TRAINS = """<?xml version="1.0" encoding="windows-1250"?><Mers an="2024" xmlns="urn:x"><Trenuri>
<Tren numar="11"><operator>Alfa</operator><Oprire gara="Iaşi"><km>0</km></Oprire>
<Oprire gara="Roman"><km>114</km></Oprire>
</Tren><Tren numar="12"><operator>Beta</operator><Oprire gara="Dej"><km>59</km></Oprire></Tren></Trenuri></Mers>
""".encode("cp1250")


@pytest.fixture
def clean(tmp_path):
    def served(content, **format):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        table = canovix.clean(tmp_path / "file", format=format).table
        return table.select([name for name in table.column_names if not name.startswith("_")])

    return served


def rows(table):
    return [list(row.values()) for row in table.to_pylist()]


def dbf(records, count=None):
    fields = [(b"ORAS", b"C", 12), (b"RATA", b"N", 8), (b"ZIUA", b"D", 8), (b"PORT", b"L", 1)]
    size = 1 + sum(width for *_, width in fields)
    header = struct.pack("<4BIHH20x", 3, 124, 3, 15, count or len(records), 33 + 32 * len(fields), size)
    described = b"".join(struct.pack("<11sc4xB15x", *field) for field in fields)
    return header + described + b"\r" + "".join(records).encode("cp852") + b"\x1a"


DBF_RECORDS = [" Piteşti        1.23420240315F", "*Dispărut       9.00020240316F", " Constanţa     12.50020240317T"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(TOWNS),
        json.dumps(TOWNS, indent=2, ensure_ascii=False).encode("utf-8-sig"),
        json.dumps(TOWNS, ensure_ascii=False).encode("utf-16"),
        "\n".join(map(json.dumps, TOWNS)),
        json.dumps({"ok": True, "result": {"count": 2, "records": TOWNS}}),
        zipped({"orase.json": json.dumps(TOWNS)}),
    ],
    ids=["list", "indented", "utf-16", "lines", "wrapped", "zipped"],
)
def test_json_is_flattened_and_keeps_its_types(clean, content):
    assert rows(clean(content)) == TOWN_ROWS


def test_a_field_may_first_appear_in_the_last_of_many_records(clean):
    records = [{"k": f"k{number}", "v": number % 97} for number in range(10_500)] + [
        {"k": "z", "v": 1, "nota": "târziu"}
    ]
    table = clean("\n".join(map(json.dumps, records)))
    assert (len(table), rows(table[-2:])) == (10_501, [["k10499", 23, None], ["z", 1, "târziu"]])


def test_one_of_several_lists_must_be_chosen(clean):
    content = json.dumps(
        {"orase": TOWNS, "judete": [{"k": "IS", "sate": [{"sat": "Bârnova", "n": 5}, {"sat": "Holboca", "n": 70}]}]}
    )
    with pytest.raises(canovix.Refused, match=r"orase \(2\), judete \(1\).*records: orase") as refusal:
        clean(content)
    assert refusal.value.formats == [{"records": "orase"}, {"records": "judete"}]
    assert rows(clean(content, records="orase")) == TOWN_ROWS
    assert rows(clean(content, records="sate")) == [["Bârnova", 5, "IS"], ["Holboca", 70, "IS"]]
    with pytest.raises(canovix.Refused, match=r"no records under `format.records: comune`. It has orase"):
        clean(content, records="comune")


@pytest.mark.parametrize(
    "content",
    [
        [["sat", "n"], ["Ațel", 5], ["Blăjel", 70]],
        {
            "fields": [{"id": "sat", "type": "text"}, {"id": "n", "type": "int"}],
            "records": [["Ațel", 5], ["Blăjel", 70]],
        },
    ],
)
def test_rows_that_are_lists_get_their_names(clean, content):
    table = clean(json.dumps(content))
    assert (table.column_names[1], rows(table)) == ("n", [["Ațel", 5], ["Blăjel", 70]])


def test_an_object_of_objects_gives_its_keys(clean):
    assert rows(clean('{"AB": {"n": 5}, "AR": {"n": 70}}')) == [["AB", 5], ["AR", 70]]


def test_an_xml_record_carries_its_parents(clean):
    with pytest.raises(canovix.Refused, match=r"Oprire \(3\), Tren \(2\)"):
        clean(TRAINS)
    assert rows(clean(TRAINS, records="Tren")) == [[11, "Alfa", "2024"], [12, "Beta", "2024"]]
    assert rows(clean(TRAINS, records="Oprire")) == [
        ["Iaşi", 0, "11", "Alfa", "2024"],
        ["Roman", 114, "11", "Alfa", "2024"],
        ["Dej", 59, "12", "Beta", "2024"],
    ]


BUDGETS = {
    "json": json.dumps(
        [
            {"judet": "AB", "buget": 1200.5, "sate": [{"sat": "Bistra", "n": 5}, {"sat": "Ciugud", "n": 70}]},
            {"judet": "AR", "buget": 900, "sate": [{"sat": "Șiria", "n": 31}]},
        ]
    ),
    "xml": """<tara><parent judet="AB"><buget>1200.5</buget><sate sat="Bistra" n="5"/><sate sat="Ciugud" n="70"/>
        </parent><parent judet="AR"><buget>900</buget><sate sat="Șiria" n="31"/></parent></tara>""",
}


@pytest.mark.parametrize("kind", BUDGETS)
def test_a_parents_amount_is_on_each_child_but_cannot_be_added_up(project, cli, kind):
    assert cli("scaffold", project.write("f", BUDGETS[kind]), "--records", "sate", "--id", "drafted").code == 0
    project.config("inferred", source={"path": "f"}, format={"records": "sate"})
    for name in ("drafted", "inferred"):
        project.ingest(name)
        assert project.query(f"SELECT parent_buget FROM silver.{name}") == [("1200.5",), ("1200.5",), ("900",)]
        assert project.query(f"SELECT sum(n) FROM silver.{name}") == [(106,)]
        assert cli("query", f"SELECT sum(parent_buget) FROM silver.{name}").code == 2


def test_a_config_can_give_a_parents_field_its_type(project):
    project.write("data/d/f.xml", TRAINS)
    columns = [{"name": "train", "source": "Tren.numar", "type": "integer"}]
    project.config("d", format={"records": "Oprire"}, columns=columns)
    project.ingest("d")
    assert project.query("SELECT train FROM silver.d") == [(11,), (11,), (12,)]


def test_xml_of_one_kind_of_record_needs_no_choice(clean):
    row = '<row><field name="sat">{}</field><field name="n">{}</field></row>'
    table = clean(f"<data>{row.format('Ațel', 5)}{row.format('Blăjel', 70)}</data>")
    assert rows(table) == [["Ațel", 5], ["Blăjel", 70]]


def test_dbf_keeps_its_types_and_leaves_out_deleted_records(clean):
    expected = [
        ["Piteşti", Decimal("1.234"), dt.date(2024, 3, 15), False],
        ["Constanţa", 12.5, dt.date(2024, 3, 17), True],
    ]
    assert rows(clean(dbf(DBF_RECORDS))) == expected
    assert rows(clean(zipped({"a.shp": b"\0", "a.prj": "X", "a.dbf": dbf(DBF_RECORDS)}))) == expected


def test_records_beside_a_table_in_an_archive_are_its_companions(clean):
    assert rows(clean(zipped({"meta.json": json.dumps(TOWNS), "a.csv": "k;v\na;1\nb;20\n"}))) == [["a", 1], ["b", 20]]
    assert rows(clean(zipped({"meta.json": json.dumps(TOWNS), "licente.txt": "k;v\na;1\nb;20\n"})))[0] == ["a", 1]


@pytest.mark.parametrize(
    "note", [{"despre.txt": "Orașe\nSursa: primăria\nDin mai\n"}, {"README.txt": "Orașe, porturi\nSursa: INS, 2024\n"}]
)
def test_a_note_beside_records_in_an_archive_is_not_the_table(clean, note):
    assert rows(clean(zipped({"orase.json": json.dumps(TOWNS), **note}))) == TOWN_ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(TOWNS)[:-30], "JSON ends in the middle"),
        (json.dumps({"orase": TOWNS})[:-1], "JSON ends in the middle"),
        ("\n".join(map(json.dumps, TOWNS))[:-9], "JSON ends in the middle"),
        (json.dumps(TOWNS).replace("true", "True"), "not valid JSON"),
        ('{"success": false, "error": {"message": "Not found"}}', "JSON with no list of records"),
        ("[]", "empty"),
        (TRAINS[:-40], "XML is damaged or cut short"),
        (dbf(DBF_RECORDS, count=9), "DBF file is damaged or cut short"),
    ],
    ids=range(8),
)
def test_a_refusal_names_its_cause(clean, content, cause):
    with pytest.raises(canovix.Refused, match=cause):
        clean(content)


@pytest.mark.skipif(not REAL_FILES.exists(), reason="needs the real files")
def test_real_files_give_their_counts():
    for line in (REAL_FILES / "index.jsonl").read_text().splitlines():
        entry = json.loads(line)
        for name, count in entry["rows"].items():
            table = canovix.clean(REAL_FILES / entry["file"], format={"records": name}).table
            assert (len(table.drop_columns(["_sheet", "_row"]).columns) if name == "fields" else len(table)) == count
