"""Units that are printed among the records."""

import pytest

import canovix_assets as canovix

HEADER = "Județ;2021;2022"
FIRST, SECOND = "Alba;4100;4300\nArad;2100;2500", "Alba;12;13\nArad;7;8"


@pytest.fixture
def file(tmp_path):
    def write(*lines):
        rows = "\n".join(lines).split("\n")
        width = max(row.count(";") for row in rows)
        (tmp_path / "a.csv").write_text("".join(row + ";" * (width - row.count(";")) + "\n" for row in rows), "utf-8")
        return tmp_path / "a.csv"

    return write


def last_amounts(cleaned):
    """The last column of numbers, and its unit."""
    name = [column.name for column in cleaned.columns if column.name not in ("section", "title")][-1]
    return cleaned.table[name].to_pylist(), cleaned.report["columns"][name].get("unit")


@pytest.mark.parametrize(
    ("above", "between", "units"),
    [
        (f"{HEADER}\n- mii lei -", "- % -", ["mii lei", "%"]),
        (f"{HEADER}\n;- mii lei -", ";- mii euro -", ["mii lei", "mii EUR"]),
        (f"{HEADER}\n;lei;lei", ";euro;euro", ["lei", "EUR"]),
        (f"Plăți\n- mii lei -\n{HEADER}", "\nîn procente", ["mii lei", "%"]),
        (f"{HEADER}\nSuprafața (ha)", "Producția (tone)", ["ha", "tone"]),
        (f"{HEADER}\nVenituri, mii lei", "Venituri în mii euro", ["mii lei", "mii EUR"]),
        ("Județ;2021 (mii lei);2022 (mii lei)", "- % -", ["mii lei", "%"]),
        (HEADER, "Structura (%)", [None, "%"]),
        (f"{HEADER}\nNăscuți", "Rate la 1000 locuitori", [None, "la 1000 locuitori"]),
        (f"{HEADER}\n- mii lei -", "- vagoane -", ["mii lei", None]),
        (f"{HEADER}\npersoane", "gospodării", ["persoane", None]),
        (f"{HEADER}\n- mii lei -", "Numărul salariaților", ["mii lei", None]),
    ],
)
def test_blocks_in_different_units_are_tables_of_their_own(file, above, between, units):
    path = file(above, FIRST, between, SECOND)
    with pytest.raises(canovix.Refused, match="not one table but 2") as refusal:
        canovix.clean(path)

    wanted = list(zip([[4300, 2500], [13, 8]], units, strict=True))
    assert [last_amounts(canovix.clean(path, format=keys)) for keys in refusal.value.formats] == wanted


@pytest.mark.parametrize(
    ("above", "between", "sections"),
    [
        ("Venituri (mii lei)", "Cheltuieli (mii lei)", ["Venituri (mii lei)", "Cheltuieli (mii lei)"]),
        ("URBAN\n- mii lei -", "RURAL\n- mii lei -", ["URBAN", "RURAL"]),
        ("- mii lei -\n- urban -", "- rural -", ["- urban -", "- rural -"]),
    ],
)
def test_blocks_in_one_unit_stay_one_table_and_give_it_the_unit(file, above, between, sections):
    cleaned = canovix.clean(file(HEADER, above, FIRST, between, SECOND))

    assert last_amounts(cleaned) == ([4300, 2500, 13, 8], "mii lei")
    assert cleaned.table["section"].to_pylist()[1:3] == sections


@pytest.mark.parametrize(
    "body",
    [
        "Leu;4100;4300\nEuro\nDolar;12;13",
        "Suprafața (ha);4100;4300\nProducția (tone)\nValoare (lei);12;13",
        "Grâu;4100;4300\nOrz;kg\nSecară;12;13",
    ],
)
def test_a_record_without_values_states_no_unit(file, body):
    assert last_amounts(canovix.clean(file("Denumire;2021;2022", body))) == ([4300, None, 13], None)


def test_a_block_keeps_the_labels_that_stand_over_it(file):
    blocks = f"Venituri (mii lei)\n{FIRST}\nSalariați (persoane)\n{SECOND}"
    path = file(HEADER, "URBAN", blocks, "RURAL", blocks)

    assert [(table.title, table.unit) for table in canovix.tables(path)][1:3] == [
        ("URBAN > Salariați (persoane)", "persoane"),
        ("RURAL Venituri (mii lei)", "mii lei"),
    ]
    assert last_amounts(canovix.clean(path, format={"table": "Salariați"})) == ([13, 8, 13, 8], "persoane")


def test_blocks_in_different_units_are_not_joined_by_one_caption(file):
    path = file("Plăți", HEADER, "- lei -", FIRST, "- euro -", SECOND)

    with pytest.raises(canovix.Refused, match="is in lei"):
        canovix.clean(path, format={"table": "Plăți"})


def test_a_stated_header_row_still_parts_the_blocks(file):
    path = file(HEADER, "- lei -", FIRST, "- euro -", SECOND)
    with pytest.raises(canovix.Refused) as refusal:
        canovix.clean(path, format={"header_row": 1})

    found = [last_amounts(canovix.clean(path, format=keys)) for keys in refusal.value.formats]
    assert found == [([4300, 2500], "lei"), ([13, 8], "EUR")]


def test_a_stated_last_row_keeps_the_blocks_together_with_no_unit(file):
    cleaned = canovix.clean(file(HEADER, "- lei -", FIRST, "- euro -", SECOND), format={"last_row": 7})

    assert last_amounts(cleaned) == ([4300, 2500, 13, 8], None)
    assert cleaned.table["section"].to_pylist()[1:3] == ["- lei -", "- euro -"]


def test_a_unit_far_down_a_streamed_table_parts_it_too(load, in_blocks):
    rows = [f"Sat {n};{n * n + 101};{n * 7 + 13}" for n in range(400)]
    in_blocks(2000)

    with pytest.raises(canovix.Refused, match="not one table but 2"):
        load("\n".join(["Loc;Plan;Plăți", *rows[:300], "- mii lei -;;", *rows[300:]]))


def test_a_unit_under_the_first_of_a_row_of_years_is_that_of_all(file):
    assert last_amounts(canovix.clean(file(HEADER, ";mii lei", FIRST))) == ([4300, 2500], "mii lei")


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("501 - 1000 lei", None),
        ("peste 2.000 lei", None),
        ("Plăți până la 31.12.2023 mii lei", "mii lei"),
        ("Plăți 2019-2020 lei", "lei"),
    ],
)
def test_the_limits_of_a_band_give_its_column_no_unit(file, header, unit):
    assert last_amounts(canovix.clean(file(f"Județ;Sate;{header}", FIRST))) == ([4300, 2500], unit)
