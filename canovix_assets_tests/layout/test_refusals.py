import pytest

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.table import locate
from canovix_assets_tests.layout.drawing import drawn, letters, lines, located, sheet_of

#: The digit before a row is the block whose keys must serve it.
BLOCKS = {
    "one under another": """
        . Cazuri după sex
        . Sex|Canabis|Opiacee
        1 Masculin|497|107
        1 Feminin|111|48
        .
        . Cazuri după oraș
        . Oraș|Internări|Zile|Cost
        2 Arad|12|90|5100
        2 Cluj|31|200|9900
        """,
    "a narrow one above a wide one": """
        . Sex|Cazuri
        1 Masculin|497
        1 Feminin|111
        .
        . Oraș|Internări|Zile|Cost|Paturi
        2 Arad|12|90|5100|4
        2 Cluj|31|200|9900|7
        2 Dej|3|17|810|1
        """,
    "with no gap": """
        . Sex|Canabis|Opiacee
        1 Masculin|497|107
        1 Feminin|111|48
        . Oraș|Zile|Cost
        2 Arad|90|5100
        2 Dej|7|410
        """,
    "of other years": """
        . Județ|2019|2020
        1 Alba|497|107
        1 Arad|111|48
        .
        . Județ|2021|2022
        2 Alba|90|510
        2 Arad|73|41
        """,
    "one header under different captions": """
        . Categoria 1
        . Substanța|Operațiuni
        1 Safrol|6
        1 Efedrină|13
        .
        . Categoria 2
        . Substanța|Operațiuni
        2 Fosfor|30
        """,
    "lists with captions and no headers": """
        . Persoane cercetate
        .
        1 Majori|1010
        1 Minori|241
        .
        . Grupări
        .
        2 Identificate|52
        2 Destructurate|41
        """,
    "of text": """
        . Denumire|Localitate|Adresa
        1 Alfa|Dej|Morii 2
        1 Beta|Cluj|Gării 7
        .
        . Nume|Prenume|Telefon
        2 Pop|Ana|mobil
        2 Rus|Ion|fix
        """,
    "of text under numbers": """
        . Județ|Ferme|Hectare
        1 Alba|41|1203
        1 Arad|17|866
        1 Cluj|52|390
        1 Dolj|33|712
        .
        . Birouri teritoriale
        . Birou|Șef de birou|Program
        2 Aiud|Pop|zilnic
        2 Ineu|Rus|luni
        """,
    "everyone, then by sex": """
        . Zona|Persoane|Copii
        . ROMÂNIA|8931|1577
        1 Bihor|5512|941
        1 Cluj|3419|636
        . MASCULIN|4354|811
        2 Bihor|2671|487
        2 Cluj|1683|324
        . FEMININ|4577|766
        2 Bihor|2841|454
        2 Cluj|1736|312
        """,
    "by sex, then by residence": """
        . Grup|Persoane|Copii
        . Total|8931|1577
        1 Masculin|4354|811
        1 Feminin|4577|766
        2 Urban|5203|845
        2 Rural|3728|732
        """,
    "two breakdowns, each with its total": """
        . Grup|Persoane|Copii
        1 Masculin|4354|811
        1 Feminin|4577|766
        . Total|8931|1577
        2 Urban|5203|845
        2 Rural|3728|732
        . Total|8931|1577
        """,
}


@pytest.mark.parametrize("name", BLOCKS)
def test_blocks_are_refused_with_keys_that_load_each(name):
    sheet = drawn(BLOCKS[name], name="Date")
    with pytest.raises(Refused, match=r"Sheet 'Date' is not one table.*header_row") as refusal:
        locate(sheet, Format())
    served = ["."] * sheet.height
    for number, keys in enumerate(refusal.value.formats, 1):
        for row, letter in enumerate(letters(locate(sheet, Format(**keys)))):
            served[row] = str(number) if letter == "d" else served[row]
    assert served == [line[0] for line in lines(BLOCKS[name])]


@pytest.mark.parametrize(
    ("drawing", "second"),
    [
        (
            ". Județ|Ferme||Cultura|Ha|Tone\n . Alba|41||Grâu|410|1733\n . Arad|17||Orz|96|301\n . Cluj|52",
            ("Cultura", "Ha", "Tone"),
        ),
        (". Județ|Ferme|Județ|Ferme\n . Alba|41|Cluj|52\n . Arad|17|Dolj|9", ("Județ", "Ferme")),
    ],
)
def test_tables_side_by_side_are_refused_with_their_columns(drawing, second):
    with pytest.raises(Refused, match="side by side") as refusal:
        locate(drawn(drawing), Format())
    headers = [locate(drawn(drawing), Format(**keys)).headers for keys in refusal.value.formats]
    assert headers == [("Județ", "Ferme"), second]


def test_a_narrow_list_under_a_wide_one_is_no_form():
    wide = [
        ["Dicționar"],
        ["Foaie", "Titlu", "Lună", "Autor", "Stare", "Note"],
        ["Unu", "Ferme", "mai", "Pop", "nou", "da"],
    ]
    narrow = [["Field", "Kind"], *([f"câmp {letter}", "text"] for letter in "abcdefghijkl")]
    with pytest.raises(Refused, match="2 tables, one under another") as refusal:
        locate(sheet_of([*wide, [""], *narrow]), Format())
    assert refusal.value.formats[1]["header_row"] == 5


def test_a_spacer_column_parts_nothing():
    located(
        "H Județ|Ferme||Ha|Tone||Stare|Observații\n d Alba|41||410|1733||final|-\n d Arad|17||96|301||provizoriu|nou"
    )


FORMS = {
    "prompts": ". CERERE\n . Numele: ________\n . Adresa:|\n . Telefon:||Fax:\n . Data ..........||Semnătura",
    "a blank grid": """
        . Declarație de recoltă
        .
        . Nr.|Cultura|Suprafața|Producția|Preț
        . 1|Grâu
        . 2|Orz
        . 3|Porumb
        """,
    "headings and labels": """
        . A - Date generale
        . Identificare
        . 10 Ferma|Regiunea
        . |Județul
        . Contabilitate
        . 60 Tip|Cod
        . 70 Închidere|Cod
        """,
}


@pytest.mark.parametrize("name", FORMS)
def test_a_form_is_refused_unless_its_header_is_stated(name):
    with pytest.raises(Refused, match="is a form") as refusal:
        locate(drawn(FORMS[name]), Format())
    assert locate(drawn(FORMS[name]), Format(**refusal.value.formats[0])).positions


@pytest.mark.parametrize(
    "drawing",
    [
        ". Contacte\n H Nume|Telefon\n d Pop|mobil\n d Rus|\n d Dan|\n d Lup|fix",
        """
        . Muzee
        H Muzeu|Oraș|Tip
        N ALBA
        d Unirii|Alba Iulia|istorie
        N ARAD
        d de Artă|Arad|artă
        N CLUJ
        d Apei|Cluj|tehnic
        """,
        "H Denumire|Telefon|Email\n d Alfa||\n d Beta||\n d Gama||",
    ],
)
def test_a_sparse_list_is_no_form(drawing):
    located(drawing)


def test_subtotals_that_cannot_be_found_are_not_served_with_their_rows():
    counts = {
        "Alba": 325,
        "Arad": 410,
        "Bihor": 551,
        "Centru": 866,
        "Cluj": 679,
        "Nord": 1230,
        "Sibiu": 541,
        "Timiș": 650,
    }
    rows = [["Zona", "Ferme"], *counts.items(), ["Vest", 1060], ["Total", 3156]]
    with pytest.raises(Refused, match="counts the same things 2 times") as refusal:
        locate(sheet_of(rows), Format())
    assert locate(sheet_of(rows), Format(**refusal.value.formats[0])).grand_total == 11
