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
