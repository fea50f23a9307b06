import pytest

import canovix_assets as canovix
from canovix_assets_tests.layout.drawing import located

TABLES = {
    "a title cut at its comma": ". Șomeri| martie 2023\n H Județ|Număr\n d Alba|12\n d Arad|7",
    "a cut title wider than the table": ". Șomeri| pe județe| pe sexe| 2023\n .\n H Județ|Număr\n d Alba|12\n d Arad|7",
    "a cut title over words": ". Lista spitalelor| 2023\n H Nume|Oraș\n d Alfa|Dej\n d Beta|Aiud",
    "a title set apart": ". Șomeri|martie 2023\n .\n H Județ|Număr\n d Alba|12\n d Arad|7",
    "a total above the header": ". |Total|19|58\n H Nr.|Județ|Urban|Rural\n d 1|Alba|12|41\n d 2|Arad|7|17",
    "a header typed with spaces": "H Județ| Număr\n d Alba|lipsă\n d Arad|7\n d Cluj|9",
    "a note cut at its comma": "H Județ|Număr\n d Alba|12\n d Arad|7\n N Sursa: INS| 2023",
    "words in the first record": "H Auto|Ferme|Ha\n d AB|lipsă|secret\n d AR|1|5\n d AG|20|7",
    "percentages for names": "H k|10%|20%\n d a|4|7\n d b|5|9",
    "percentages for values": "d a|10%|20%\n d b|5%|9%",
    "column codes out of order": "H Rural|Urban|Total|Județ\n H 3|2|1|A\n d 41|12|53|Alba\n d 17|9|26|Arad",
    "a first amount in brackets": "H Județ|Sold\n d Alba|(1.234,50)\n d Arad|200,10\n d Argeș|(3,00)\n d Bacău|17,25",
    "a first record of placeholders": "H Județ|Ferme|Ha\n d Alba|(NA)|(X)\n d Arad|1|5\n d Cluj|20|7",
    "thousands in brackets": "H Zona|Ferme|Ha\n H |(1,000)|(1,000)\n d Nord|41|77\n d Sud|17|9",
    "a header in two languages": "H Nr. cont|Descriere\n H Account no.|Description\n d 1012|Capital\n d 2131|Utilaje",
    "a legend with no header": "d CUI|CUI\n d CAEN|CAEN\n d Active|i1\n d Datorii|i2",
    "a code and a word in the first record": "H Firma|CUI|Suma\n d Alfa|RO123|nedeclarat\n d Beta|456|7\n d Gama|789|9",
    "sizes over an empty corner": "H |15|20|25\n d Alba|100|20|30\n d Arad|90|21|30",
    "a reference": ". Nr.|123|din|01.02.2023\n .\n H Nr|Firma|Obiect|Cont|Suma\n d 1|Alfa|apă|ab|5\n d 2|Beta|gaz|ab|7",
    "one name twice": "H Valoare|Valoare\n d 1|5\n d 7|3",
    "units under a key": "H Auto|Suprafața|Recolta\n H UM|hectare|chintale\n d AB|1|5\n d AR|20|7",
}


@pytest.mark.parametrize("name", TABLES)
def test_lines_of_several_cells_around_the_header(name):
    located(TABLES[name])


def test_a_declared_header_takes_in_no_faulty_record():
    located("H Loc|Ferme|Ha\n d Alba|lipsă|secret\n d Arad|1|5\n d Cluj|20|7", expected=["Loc", "Ferme", "Ha"])


@pytest.mark.parametrize("padding", ["\0\0\0", "\0" * 40 + "\r\n"])
def test_nuls_after_the_last_row_are_padding(tmp_path, padding):
    path = tmp_path / "padded.csv"
    path.write_text(f"oras;n\nIași;1\nDej;20\n{padding}", encoding="utf-8")
    assert canovix.clean(path).table["town"].to_pylist() == ["Iași", "Dej"]


def test_one_record_under_a_longer_title_is_still_split(tmp_path):
    path = tmp_path / "short.csv"
    path.write_text("Raport anual\nFerme mari\n(mii lei)\noras;n\nDej;20\n", encoding="utf-8")
    assert canovix.clean(path).table["town"].to_pylist() == ["Dej"]


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("H Județ|Cheltuieli|\nH |Personal|Bunuri\nH |mii lei|", {1: "mii lei", 2: "mii lei"}),
        ("H Județ|Ajutoare|\nH |Suma|Familii\nH |lei|", {1: "lei"}),
        ("H mii lei|2022|2023", {1: "mii lei", 2: "mii lei"}),
        ("H Județ|Cost (lei fără TVA)|Cost (euro, cu TVA)", {1: "lei", 2: "EUR"}),
        (". ||lei milioane prețuri curente\nH Județ|2022|2023", {1: "milioane lei", 2: "milioane lei"}),
        (". ||тыс. леев\nH Район|2022|2023", {1: "mii lei", 2: "mii lei"}),
        (". (sumele sunt exprimate în mii lei, rotunjite)\nH Județ|2022|2023", {1: "mii lei", 2: "mii lei"}),
    ],
)
def test_a_unit_reaches_each_column_that_it_stands_for(header, units):
    assert located(f"{header}\nd Alba|120|45\nd Arad|230|61\nd Cluj|410|93").units == units


def test_a_note_may_give_the_unit():
    table = located("H Județ|Plan|Plăți\nd Alba|120|45\nd Arad|230|61\nN Notă: valorile sunt în mii lei.")

    assert table.units == {1: "mii lei", 2: "mii lei"}


def test_a_second_line_under_each_record_is_not_the_section_of_the_next():
    table = located("H Nr|Firma|Suma\nd 1|Alfa srl|100\nd |CUI 1234|\nd 2|Beta srl|210\nd |CUI 2234|")

    assert not table.sections


def test_a_count_or_a_duration_is_not_in_the_tables_currency():
    table = located(". |||- lei -\nH Proiect|Durata (luni)|Beneficiari|Valoare\nd Drum|12|400|9100\nd Pod|24|250|1830")

    assert table.units == {3: "lei"}


@pytest.mark.parametrize(("years", "merges"), [("|2022|||2023|", ""), ("2022|||2023||", "B1:D1")])
def test_a_heading_spans_one_round_of_the_headings_below(years, merges):
    table = located(
        f"H Județ|{years}\nH |U|R|N|U|R|N\nd Alba|31|10|20|77|30|45\nd Arad|11|50|61|15|70|80", merges=merges
    )

    assert table.headers[1:] == tuple(f"{year} {part}" for year in (2022, 2023) for part in "URN")
