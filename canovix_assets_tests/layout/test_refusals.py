import pytest

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.listing import chosen_tables, number_tables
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
}


def loaded_by(sheet, keys):
    format = Format(**keys)
    if format.table is None:
        return locate(sheet, format)
    [(_, table)] = chosen_tables(number_tables([[sheet]], format), format)
    return table


@pytest.mark.parametrize("name", BLOCKS)
def test_blocks_are_refused_with_keys_that_load_each(name):
    sheet = drawn(BLOCKS[name], name="Date")
    with pytest.raises(Refused, match="Sheet 'Date': This is not one table") as refusal:
        locate(sheet, Format())
    served = ["."] * sheet.height
    for number, keys in enumerate(refusal.value.formats, 1):
        for row, letter in enumerate(letters(loaded_by(sheet, keys))):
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
    with pytest.raises(Refused, match="not one table but 2") as refusal:
        locate(drawn(drawing), Format())
    headers = [loaded_by(drawn(drawing), keys).headers for keys in refusal.value.formats]
    assert headers == [("Județ", "Ferme"), second]


def test_a_narrow_list_under_a_wide_one_is_no_form():
    wide = [
        ["Dicționar"],
        ["Foaie", "Titlu", "Lună", "Autor", "Stare", "Note"],
        ["Unu", "Ferme", "mai", "Pop", "nou", "da"],
    ]
    narrow = [["Field", "Kind"], *([f"câmp {letter}", "text"] for letter in "abcdefghijkl")]
    with pytest.raises(Refused, match="not one table but 2") as refusal:
        locate(sheet_of([*wide, [""], *narrow]), Format())
    assert refusal.value.formats[1] == {"table": "Field, Kind"}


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
