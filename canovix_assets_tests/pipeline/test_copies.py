"""One policy for copies, editions and parts, whether they come as files, archive members or sheets."""

import gzip
import io
import random
import zipfile
from itertools import cycle

import openpyxl
import pytest

from canovix_assets.errors import Refused
from canovix_assets_tests.seeded import seeds

COLUMNS = [{"name": "loc"}, {"name": "someri", "type": "integer"}]
HEADER = ["Loc", "Someri"]
ALBA = [["Bistra", 2301], ["Ciugud", 1133], ["Daia", 4279], ["Ighiu", 2031]]
ARAD = [["Șiria", 8217], ["Vinga", 7464], ["Zerind", 637]]
CORRECTED = [*ALBA[:3], ["Ighiu", 2036]]
RECOUNTED = [[name, amount + 9] for name, amount in ALBA]
FEWER = [[name, amount // 3] for name, amount in ALBA]


def as_text(rows, delimiter=";"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def with_headers(tables):
    """A table whose first row holds a number has none of its own."""
    return {name: rows if isinstance(rows[0][-1], str) else [HEADER, *rows] for name, rows in tables.items()}


def as_files(tables):
    return {f"{name}.csv": as_text(rows) for name, rows in with_headers(tables).items()}


def as_files_of_each_dialect(tables):
    """No two neighbours have the same delimiter or encoding."""
    dialects = cycle([(",", "utf-8-sig"), ("\t", "utf-16"), ("^", "utf-8"), ("|", "cp1250")])
    return {
        f"{name}.csv": as_text(rows, delimiter).encode(encoding)
        for (name, rows), (delimiter, encoding) in zip(with_headers(tables).items(), dialects, strict=False)
    }


def as_gzip(tables):
    return {f"{name}.gz": gzip.compress(text.encode()) for name, text in as_files(tables).items()}


def as_zip(tables):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, text in as_files(tables).items():
            archive.writestr(name, text)
    return {"all.zip": saved.getvalue()}


def as_sheets(tables):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in with_headers(tables).items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return {"all.xlsx": saved.getvalue()}


PACKAGINGS = [as_files, as_zip, as_sheets]
packagings = pytest.mark.parametrize("pack", PACKAGINGS)


def served(result):
    assert result.report["gate"]["reasons"] == []
    return sorted(list(row[:2]) for row in result.rows)


def codes_left_out(result):
    return [left["problem"]["code"] for file in result.report["files"] for left in file["skipped"]]


@packagings
@pytest.mark.parametrize(
    ("tables", "rows", "left_out"),
    [
        ({"somaj": ALBA, "somaj (1)": ALBA[::-1]}, ALBA, ["copy"]),
        ({"unele": ALBA[:2], "toate": ALBA}, ALBA, ["extract"]),
        ({"somaj": ALBA, "somaj_rectificat": CORRECTED}, CORRECTED, ["replaced"]),
        ({"date corectate": CORRECTED, "somaj": ALBA}, CORRECTED, ["replaced"]),
        ({"somaj": ALBA, "somaj_actualizat": FEWER}, FEWER, ["replaced"]),
        ({"somaj_v2": RECOUNTED, "somaj_v1": ALBA}, RECOUNTED, ["replaced"]),
        ({"a_v3": FEWER, "a_v2": RECOUNTED, "a": ALBA}, FEWER, ["replaced"] * 2),
        ({"sectia_v1": ALBA, "sectia_v7": ARAD}, ALBA + ARAD, []),
        ({"sectia_1": ALBA, "sectia_2": FEWER}, ALBA + FEWER, []),
        ({"nord": ALBA, "sud_actualizat": ARAD}, ALBA + ARAD, []),
        ({"mai 2024": ALBA, "iunie 2024": FEWER}, ALBA + FEWER, []),
        ({"buget Aiud": ALBA, "buget Blaj": FEWER}, ALBA + FEWER, []),
        (
            {"sexe": [["M", 5003], ["F", 4741]], "sate": ALBA, "medii": [["U", 1], ["R", 9743]]},
            ALBA,
            ["other_breakdown"] * 2,
        ),
        ({"mai": [["A", 400]], "iunie": [["B", 600]], "an 2024": [["C", 1000]]}, [["A", 400], ["B", 600]], ["summary"]),
        ({"femei": ALBA, "barbati": RECOUNTED}, ALBA + RECOUNTED, []),
        ({"una": ALBA, "alta": [["LOC", "Nr. șomeri"], *ARAD]}, ALBA + ARAD, []),
        ({"Centralizator": [["Alba", 9744], ["Arad", 16318]], "Alba": ALBA, "Arad": ARAD}, ALBA + ARAD, ["summary"]),
    ],
)
def test_each_thing_is_counted_once(load, pack, tables, rows, left_out):
    result = load(pack(tables))

    assert served(result) == sorted(rows)
    assert codes_left_out(result) == left_out


@packagings
@pytest.mark.parametrize(
    ("tables", "code"),
    [
        ({"somaj": ALBA, "somaj (1)": CORRECTED}, "same_rows"),
        ({"somaj": ALBA, "situatie": RECOUNTED}, "revised_amounts"),
        ({"somaj": ALBA, "date corectate": FEWER}, "same_things"),
        ({"somaj": ALBA, "erata": CORRECTED[2:]}, "same_things"),
        ({"sectia_v1": ALBA, "sectia_v7": FEWER}, "same_things"),
        ({"somaj": ALBA, "somaj_rectificat": ARAD}, "unlike_correction"),
        ({"lista 31.01.2024": ALBA, "lista 29.02.2024": CORRECTED}, "snapshots"),
        ({"mai 2024": ALBA, "iunie 2024": ALBA + ARAD}, "snapshots"),
    ],
)
def test_what_may_be_another_edition_is_refused(load, pack, tables, code):
    with pytest.raises(Refused) as refusal:
        load(pack(tables))

    assert refusal.value.problem.code == code
    assert all(name in str(refusal.value) for name in tables)


@pytest.mark.parametrize("pack", [as_files, as_zip])
def test_a_republication_under_an_unrelated_name_is_refused_unless_a_token_tells_them_apart(load, pack):
    files = pack({"somaj": ALBA, "situatie": FEWER})

    with pytest.raises(Refused, match="list mostly the same things"):
        load(files)
    assert len(load(files, columns=[*COLUMNS, {"name": "part", "token": r"(\w+)\.csv"}]).rows) == 8


@pytest.mark.parametrize("pack", [as_files, as_zip])
def test_files_that_list_the_same_things_for_two_periods_are_never_added_silently(load, pack):
    stocks, flows = (pack({"mai 2024": ALBA, "iunie 2024": rows}) for rows in (RECOUNTED, FEWER))

    with pytest.raises(Refused, match="one list at two dates"):
        load(stocks)
    assert len(load(stocks, columns=[*COLUMNS, {"name": "month", "token": "(mai|iunie)"}]).rows) == 8
    assert "a sum adds the periods together" in load(flows).report["warnings"][0]


def test_sheets_of_different_measures_are_two_tables(load):
    files = as_sheets({"teste": ALBA, "decese": FEWER})

    first = load(files)
    assert served(first) == ALBA
    assert "decese was left out" in first.report["warnings"][0]
    assert load(files, columns=COLUMNS).report["gate"]["problems"][0]["code"] == "fits_but_left_out"
    both = load(files, columns=[*COLUMNS, {"name": "measure", "source": "sheet"}])
    assert [row[2] for row in both.rows] == ["teste"] * 4 + ["decese"] * 4


@pytest.mark.parametrize(
    ("names", "has_column"), [(["Alba", "Arad"], True), (["Mai", "Iunie"], True), (["Foaie1", "Foaie2"], False)]
)
def test_sheets_named_for_places_or_periods_say_which(load, names, has_column):
    result = load(as_sheets(dict(zip(names, (ALBA, ARAD), strict=True))))

    assert [row[2:] for row in result.rows[3:5]] == [(name,) * has_column for name in names]


@pytest.mark.parametrize(
    ("captions", "rows"),
    [(["Șomeri", "Pensionari"], 4), (["Șomeri în Unu", "Șomeri în Doi"], 7), (["Șomeri", "Șomeri (continuare)"], 7)],
)
def test_sheets_continue_each_other_only_under_one_caption(load, captions, rows):
    tables = {"Unu": [[captions[0]], HEADER, *ALBA], "Doi": [[captions[1]], HEADER, *ARAD]}

    assert len(load(as_sheets(tables)).rows) == rows


def test_sheets_for_everyone_then_by_sex_then_by_residence_are_refused(load):
    parts = {"Total": (901, 703), "M": (410, 320), "F": (491, 383), "Urban": (513, 107), "Rural": (388, 596)}
    tables = {name: [["Aiud", a], ["Blaj", b]] for name, (a, b) in parts.items()}

    with pytest.raises(Refused, match="Total 2 times over"):
        load(as_sheets(tables))
    by_sex = load(as_sheets(dict(list(tables.items())[:3])))
    assert by_sex.rows == [("Aiud", 410, "M"), ("Blaj", 320, "M"), ("Aiud", 491, "F"), ("Blaj", 383, "F")]


@packagings
def test_the_gate_fails_when_something_that_fits_would_be_left_out(load, pack):
    def with_notes(rows):
        return [[*HEADER, "Obs"], *([*row, "da"] for row in rows)]

    failed = load(pack({"una": ALBA, "alta": with_notes(ARAD)}), columns=COLUMNS).report["gate"]
    assert [problem["code"] for problem in failed["problems"]] == ["fits_but_left_out"]
    assert "alta" in failed["reasons"][0]

    by_sex = [[name, part] for name, amount in ALBA for part in (1000, amount - 1000)]
    assert served(load(pack({"una": ALBA, "alta": with_notes(by_sex)}), columns=COLUMNS)) == ALBA


def test_the_half_of_a_split_file_that_has_no_header_is_not_dropped_silently(load):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("xaa.csv", as_text([HEADER, *ALBA]))
        archive.writestr("xab.csv", as_text([*ARAD, ["Ineu", 9078], ["Pecica", 412]]))

    assert "xab.csv may hold some of the table's rows" in load({"a.zip": saved.getvalue()}).report["gate"]["reasons"][0]


def test_a_hidden_sheet_is_left_out_and_fails_the_gate_if_it_fits(load):
    book, saved = openpyxl.load_workbook(io.BytesIO(as_sheets({"Vechi": ARAD, "Nou": ALBA})["all.xlsx"])), io.BytesIO()
    book.active = 1
    book["Vechi"].sheet_state = "hidden"
    book.save(saved)

    assert served(load({"a.xlsx": saved.getvalue()})) == ALBA
    assert not load({"a.xlsx": saved.getvalue()}, columns=COLUMNS).report["gate"]["passed"]


def test_copies_that_differ_only_in_formatting_load_once_despite_a_key(load):
    files = {
        "a.csv": 'loc,someri,zi\nIași," 5,881 ",01.05.2024\nArad," 720 ",2.05.2024\nCluj," 12,004 ",03.05.2024\n',
        "b.csv": "loc,someri,zi\nIASI,5881,2024-05-01\nARAD,720,2024-05-02\nCLUJ,12004,2024-05-03\n",
    }

    result = load(files, columns=COLUMNS, key=["loc"])

    assert served(result) == [["Arad", 720], ["Cluj", 12004], ["Iași", 5881]]
    assert "b.csv was left out. It is a copy of a.csv." in result.report["warnings"]


@pytest.mark.parametrize("original", ["<html><body>502 Bad Gateway</body></html>", "loc;gresit\nBistra;1\nDaia;20\n"])
def test_a_correction_replaces_an_original_that_cannot_be_loaded(load, original):
    files = {"somaj.csv": original, **as_files({"somaj_corectat": ALBA})}

    assert served(load(files, columns=COLUMNS)) == ALBA


def test_a_later_correction_replaces_what_was_published(project, cli):
    project.config("d", columns=COLUMNS, key=["loc"])
    for name, text in as_files({"somaj": ALBA, "date corectate": CORRECTED}).items():
        project.write(f"data/d/{name}", text)
        said = cli("ingest", "d").err

    assert "skipped somaj.csv: It is replaced by the later edition date corectate.csv" in said
    assert project.query("SELECT sum(someri) FROM silver.d") == [(9749,)]


def test_a_correction_is_known_by_its_title_on_the_portal(load):
    titles = {"a.csv": "Lista 2024", "b.csv": "Lista 2024 - actualizată la 05.02.2025"}

    assert served(load(as_files({"a": ALBA, "b": FEWER}), titles=titles)) == FEWER


def listing(numbers, revision=1.0):
    rows = ([serial, f"firma {n}", round((1000 + n * 37) * revision)] for serial, n in enumerate(numbers, 1))
    return as_text([["nr", "firma", "suma"], *rows])


@pytest.mark.parametrize("is_long", [False, True])
def test_the_order_and_the_length_of_the_rows_change_nothing(load, in_blocks, is_long):
    if is_long:
        in_blocks(3000)
    first = {"a.csv": listing(range(900))}

    assert len(load(first | {"b.csv": listing(reversed(range(900)))}).rows) == 900
    assert len(load(first | {"b.csv": listing(range(700, 720))}).rows) == 900
    assert len(load(first | {"b.csv": listing(range(900, 1800))}).rows) == 1800
    with pytest.raises(Refused, match="nearly the same amounts"):
        load(first | {"b.csv": listing(reversed(range(900)), 1.02)})
    with pytest.raises(Refused, match="one list at two dates"):
        load({"firme 2023.csv": listing(range(900)), "firme 2024.csv": listing(reversed(range(40, 1200)))})


@packagings
def test_parts_that_overlap_a_little_are_refused_or_warn(load, pack):
    rows = [[f"Sat {number}x", 100 + number * number] for number in range(80)]
    with pytest.raises(Refused, match="at least 5 rows in common"):
        load(pack({"unu": rows[:45], "doi": rows[40:]}))
    assert len(load(pack({"unu": rows[:45], "doi": rows[40:]}), key="loc", columns=COLUMNS).rows) == 80
    [warning] = load(pack({"unu": rows[:41], "doi": rows[40:]})).report["warnings"]
    assert "at least 1 row in common, served twice" in warning


def test_parts_that_share_common_rows_by_chance_load_together(load):
    luck = random.Random(1)
    rows = [[f"oras {luck.randrange(60)}", f"marca {luck.randrange(20)}", luck.choice("1112")] for _ in range(6000)]
    files = {f"{name}.csv": as_text([["oras", "marca", "numar"], *rows[n::3]]) for n, name in enumerate("abc")}

    assert len(load(files).rows) == 6000


@pytest.mark.parametrize("seed", seeds(6))
def test_packaging_changes_nothing(load, seed):
    """Parts of one table, some of them beside a copy, an extract or the edition that they correct."""
    luck, tables, truth = random.Random(seed), {}, []
    for name in luck.sample(["unu", "doi", "trei", "patru"], luck.randint(2, 4)):
        rows = [
            [f"Sat {name} {letter}", luck.randrange(100, 90_000)] for letter in "abcdefghijk"[: luck.randint(5, 11)]
        ]
        truth += rows
        tables |= luck.choice(
            [
                {name: rows},
                {name: rows, f"{name} (1)": luck.sample(rows, len(rows))},
                {name: rows, f"din {name}": luck.sample(rows, 3)},
                {name: [[rows[0][0], 7], *rows[1:]], f"{name} rectificat": rows},
            ]
        )
    tables = dict(luck.sample(list(tables.items()), len(tables)))

    for pack in [*PACKAGINGS, as_gzip, as_files_of_each_dialect]:
        assert served(load(pack(tables), columns=COLUMNS if seed % 2 else [])) == sorted(truth)
