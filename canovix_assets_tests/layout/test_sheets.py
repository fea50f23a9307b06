import pytest

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.sheets import choose_tables
from canovix_assets.reading.grid import Sheet
from canovix_assets_tests.layout.drawing import sheet_of

HEADER = ["Nr.", "Loc", "Ferme", "Ha"]
ALBA = [["Bistra", 412, 3310], ["Ciugud", 173, 1207]]
ARAD = [["Șiria", 290, 4046], ["Vinga", 77, 607], ["Zerind", 35, 912]]


def listing(name, rows, header=HEADER):
    return sheet_of([header, *([number, *row] for number, row in enumerate(rows, 1))], name)


def chosen(*sheets, expected=(), **keys):
    tables, skipped = choose_tables(sheets, Format(**keys), expected)
    assert len(tables) + len(skipped) == len(sheets)
    return [table.sheet.name for table in tables], {sheet.name: sheet.reason for sheet in skipped}


def test_covers_contents_and_other_tables_are_named_and_left_out():
    cover = sheet_of([["Raport anual"], ["Direcția agricolă"], ["2024"]], "Foaie1")
    contents = sheet_of([["Tabel", "Titlu"], ["T1", "Ferme"], ["T2", "Prețuri"]], "Cuprins")
    prices = sheet_of([["Produs", "Preț"], ["Grâu", "0,91"]], "Prețuri")
    names, skipped = chosen(Sheet("Gol", []), cover, contents, listing("Alba", ALBA), prices, listing("Arad", ARAD))
    assert names == ["Alba", "Arad"]
    assert (skipped["Gol"], skipped["Foaie1"]) == ("it is empty", "it holds no table")
    assert "header differs" in skipped["Prețuri"]


def test_declared_headers_pick_the_sheet():
    prices = sheet_of([["Produs", "Preț"], ["Grâu", "0,91"]], "Prețuri")
    assert chosen(listing("Alba", ALBA), prices, expected=["produs", "pret"])[0] == ["Prețuri"]


def test_a_named_sheet_is_loaded_alone():
    assert chosen(listing("Alba", ALBA), listing("Arad ", ARAD), sheet="arad")[0] == ["Arad "]
    with pytest.raises(Refused, match="the sheets are 'Alba'"):
        chosen(listing("Alba", ALBA), sheet="Cluj")


def test_a_hidden_sheet_is_not_added():
    hidden = Sheet("Vechi", listing("Vechi", ARAD).columns, is_hidden=True)
    assert chosen(hidden, listing("Alba", ALBA)) == (["Alba"], {"Vechi": "it is hidden"})


@pytest.mark.parametrize("position", [0, 2])
def test_renumbered_extracts_only_repeat_the_whole(position):
    sheets = [listing("Alba", ALBA), listing("Arad", ARAD)]
    sheets.insert(position, listing("Țara", ALBA + ARAD))
    assert chosen(*sheets)[0] == ["Țara"]


@pytest.mark.parametrize("position", [0, 2])
def test_a_sheet_of_the_others_totals_is_not_added(position):
    sheets = [listing("Alba", ALBA), listing("Arad", ARAD)]
    sheets.insert(position, listing("Centralizator", [["Alba", 585, 4517], ["Arad", 402, 5565]]))
    assert chosen(*sheets) == (["Alba", "Arad"], {"Centralizator": "it only holds the totals of the other sheets"})


def test_months_that_are_alike_are_all_kept():
    months = [listing(f"Luna {month}", [[name, a + month, b - month] for name, a, b in ARAD]) for month in (1, 2)]
    assert chosen(*months)[0] == ["Luna 1", "Luna 2"]


def test_a_sheet_that_mostly_repeats_another_is_refused():
    with pytest.raises(Refused, match="repeats 3 of its 4 rows") as refusal:
        chosen(listing("Mai", ALBA + ARAD), listing("Iunie", [*ARAD, ["Aiton", 5, 61]]))
    assert refusal.value.formats == [{"sheet": "Mai"}, {"sheet": "Iunie"}]


def test_rows_that_run_on_without_a_header_continue_the_table():
    rest = sheet_of([[number, *row] for number, row in enumerate(ARAD, 3)], "Foaie2")
    tables, _ = choose_tables([listing("Foaie1", ALBA), rest], Format())
    assert [(table.headers, table.first_row) for table in tables] == [(tuple(HEADER), 2), (tuple(HEADER), 1)]


def test_a_stacked_first_sheet_is_not_passed_over_for_a_code_list():
    stacked = sheet_of(
        [["Sex", "Cazuri", "Zile"], ["M", 497, 12], [], ["Oraș", "Paturi", "Cost"], ["Dej", 90, 77]], "Date"
    )
    with pytest.raises(Refused, match="not one table"):
        chosen(stacked, listing("Coduri", ALBA))


def test_sheets_for_everyone_then_by_sex_then_by_residence_are_refused():
    parts = {"Total": (900, 700), "M": (410, 320), "F": (490, 380), "Urban": (513, 107), "Rural": (387, 593)}
    sheets = [listing(name, [["Alba", a, a * 3], ["Arad", b, b * 2]]) for name, (a, b) in parts.items()]
    with pytest.raises(Refused, match="add up to sheet 'Total' 2 times over"):
        chosen(*sheets)
    assert chosen(*sheets[:3])[0] == ["M", "F"]


def test_an_extract_with_an_edited_row_is_not_added():
    whole = [[f"Sat {number}", number * number, 7] for number in range(20)]
    _, skipped = chosen(listing("Țara", whole), listing("Alba", [*whole[:4], ["Satul 4", 16, 7]]))
    assert skipped == {"Alba": "it is an extract: it repeats 4 of its 5 rows from another sheet"}
