"""Totals that no single sum proves: the whole table's shape does."""

import random

import pytest

from canovix_assets.config.table import Format
from canovix_assets.layout.table import locate
from canovix_assets_tests.layout.drawing import located, sheet_of
from canovix_assets_tests.seeded import seeds

TABLES = {
    "small, in capitals": "T ALBA|7; d Bistra|4; d Ciugud|3; T CLUJ|9; d Aiton|5; d Baciu|2; d Dej|2",
    "named as areas": "T TOTAL|119; T Județul Alba|58; d Aiud|41; d Blaj|17; T Județul Cluj|61; d Dej|52; d Gilău|9",
    "round, named as a region": "T Nord-Vest|600; d Bihor|250; d Sălaj|150; d Cluj|200",
    "small, with no label": "d Alba|11; d Arad|20; T |31",
    "small, under a total": "T Alba|5; d Aiud|4; d Blaj|1; T Cluj|7; d Dej|2; d Turda|5; T Total|12",
    "no label, with a row left over": "d Alba|1; d Arad|2; d |3; d Cluj|9",
    "in Russian": "d Бельцы|12; d Кагул|40; d Орхей|7; T Итого|59",
    "in Hungarian": "d Csík|12; d Gyergyó|40; d Udvarhely|7; T Összesen|59",
    "all of them": "T Toate județele|52; d Alba|12; d Arad|40",
    "one name in capitals": "d ALFA|5; d Beta|2; d Gama|3",
    "the one that a total leaves out": """d Alba|31207; d Arad|44581; d Bihor|60113; d Cluj|71954; d Dolj|65320;
        d Gorj|30877; d Iași|79246; d Olt|41039; T București|84113;
        d Sector 1|37402; d Sector 2|46711; T Total|508450""",
    "sorted in among its parts": "d Sibiu|412; d Timiș|173; T TOTAL|1191; d Tulcea|529; d Vaslui|77",
    "statistics after the total": "d Alba|412; d Arad|174; T Total|586; T Media|293",
    "an average": "d Alba|6,1; d Arad|7,4; d Cluj|8,2; d Dolj|6,9; d Olt|6,5; T Media pe țară|7,1",
    "a national level": "d Alba|3,9; d Arad|1,4; d Cluj|1,2; T Nivel național|2,1",
    "a formula that misses a row": "d Alba|2100; d Arad|1870; d Cluj|1700; T Total ferme|3970",
    "a small last firm called Total": "d Alfa|2100; d Beta|1870; d Gama|1700; d Total Trans|1970",
    "small sums over proven ones": """d Aiud|5; d Blaj|33; T Total Alba|38; d Dej|1; d Iara|2; d Turda|8;
        T Total Cluj|11; T Regiune|49""",
    "a medium size": "d Mică|30; d Mare|10; d Medie|20",
    "a running balance": "d 2023-01-01|1234,56; d 2023-01-02|1000; d 2023-01-03|2234,56",
    "a record equal to the subtotal before it": """d Aiud|1; d Blaj|4; T Total Alba|5; d Ineu|5; d Lipova|3;
        d Pecica|2; T Total Arad|10; d Dej|6; d Turda|2; T Total Cluj|8; d Segarcea|8; d Calafat|3; T Total Dolj|11""",
}


@pytest.mark.parametrize("name", TABLES)
def test_the_shape_of_the_table_tells_totals_from_data(name):
    located("H Loc|Valoare\n" + "\n".join(line.strip() for line in TABLES[name].split(";")))


def test_chapters_and_their_titles_stand_in_different_columns():
    located(
        """
        H Cod|Instituție|Titlu|Suma
        T 01|Senat||900
        d ||Personal|610
        d ||Bunuri|290
        T 02|Camera||1500
        d ||Personal|1100
        d ||Bunuri|400
        """
    )


def test_totals_among_items_of_two_lines_each():
    located(
        """
        H Capitol|Credite|Suma
        T Învățământ|aprobate|9317
        T |plătite|8523
        d Școli|aprobate|6104
        d |plătite|5711
        d Licee|aprobate|3213
        d |plătite|2812
        T Sănătate|aprobate|7139
        T |plătite|6417
        d Spitale|aprobate|4228
        d |plătite|3906
        d Cabinete|aprobate|2911
        d |plătite|2511
        """
    )


def test_a_cube_of_numbered_categories_whose_national_rows_are_a_little_off():
    doses = {"Alba": (412, 371, 198), "Arad": (523, 604, 287), "Cluj": (931, 842, 415), "toate": (1790, 1751, 862)}
    rows = [
        f"{'T' if 'toate' in (county, group) else 'd'} {county}|{group}|{count}"
        for county, counts in doses.items()
        for group, count in zip((1, 2, 3, "toate"), (*counts, sum(counts)), strict=True)
    ]
    located("\n".join(["H Județ|Categorie|Doze", *rows]))


def test_running_totals_above_their_months():
    months = [(315, 3901), (365, 4807), (298, 5302), (411, 4613), (378, 4871), (407, 4593), (309, 3497), (323, 3671)]
    sums = [[sum(column) for column in zip(*months[:count], strict=True)] for count in (8, 3, 6)]
    rows = [f"T {name}|{a}|{b}" for name, (a, b) in zip(("Total", "Trei luni", "Șase luni"), sums, strict=True)]
    rows += [f"d Luna {name}|{a}|{b}" for name, (a, b) in zip("ABCDEFGH", months, strict=True)]
    located("\n".join(["H Perioada|Firme|Salariați", *rows]))


def test_each_budget_in_a_file_of_many_is_counted_once():
    rows = ["H Ordonator|Cod|Denumire|Suma"]
    for name, staff, goods in (("Senat", 69090, 15035), ("Agenția Activelor", 13277, 7500), ("Curtea", 8122, 9320)):
        whole = staff + goods
        rows += [f"T {name}|5001|Cheltuieli|{whole + 5}", f"T {name}|500110|Personal|{staff}"]
        rows += [f"T {name}|500120|Bunuri|{goods + 5}", f"T {name}|5101|Autorități|{whole}"]
        rows += [f"d {name}|510110|Personal|{staff}", f"d {name}|510120|Bunuri|{goods}"]
        rows += [f"T {name}|6801|Asistență|5", f"d {name}|680120|Bunuri|5"]
    located("\n".join(rows))


def test_a_subtotal_lacks_a_label_that_its_parts_have():
    located("H Județ|Oraș|Școli\n T Alba||5\n d Alba|Aiud|4\n d Alba|Blaj|1\n T Cluj||7\n d Cluj|Dej|2\n d Cluj|Iara|5")


def test_a_year_with_no_month_is_the_total_of_its_months():
    located(
        "H An|Luna|Suma\n d 2023|1|1013\n d 2023|2|2571\n T 2023||3584\n d 2024|1|7121\n d 2024|2|8007\n T 2024||15128"
    )


def test_a_total_sorted_in_among_the_values_of_a_long_table():
    located(
        """
        H Mediu|An|Valoare
        d Rural|2022|412
        d Rural|2023|437
        T Total|2022|785
        T Total|2023|843
        d Urban|2022|373
        d Urban|2023|406
        """
    )


def _tree(chance, depth, is_above, least_parts=1):
    """Its amount, and its rows with whether each is a total. Some amounts are refunds, and some sums are rounded."""
    if not depth:
        amount = chance.randint(100_000, 900_000) if chance.random() > 0.05 else -chance.randint(1000, 9000)
        return amount, [(amount, False)]
    parts = [_tree(chance, depth - 1, is_above) for _ in range(chance.randint(least_parts, 3))]
    amount = sum(amount for amount, _ in parts) + (len(parts) > 2) * chance.randint(-1, 1)
    rows = [row for _, rows in parts for row in rows]
    return amount, [(amount, True), *rows] if is_above else [*rows, (amount, True)]


@pytest.mark.parametrize("seed", seeds(20))
def test_every_level_of_a_deep_tree_is_found(seed):
    _, rows = _tree(random.Random(seed), 2 + seed % 3, seed % 2, least_parts=2)
    rows += [(70_331, False)] * (seed > 9)
    sheet = sheet_of([["capitol", "suma"], *([f"rând {number}", row[0]] for number, row in enumerate(rows))])
    assert list(locate(sheet, Format()).set_aside) == [number for number, row in enumerate(rows, 2) if row[1]]


def test_names_in_capitals_that_add_up_in_different_columns_are_data():
    located("H Loc|Școli|Spitale\n d Aiud|2|1\n d Blaj|16|2\n d DEJ|1|3\n d Ineu|2|8\n d Iara|1|3\n d ARAD|3|1")
