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
    return [table.sheet.name for table in tables], {sheet.name: str(sheet.reason) for sheet in skipped}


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
