import pytest

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.table import locate
from canovix_assets_tests.layout.drawing import drawn, located, sheet_of

HEADERS = {
    "a letterhead and an annex number": (
        """
        . MINISTERUL APELOR|||Anexa nr. 3
        . Direcția Economică
        .
        . |SITUAȚIA PLĂȚILOR
        . |||- mii lei -
        H Nr. crt.|Beneficiar|Obiect|Suma
        d 1|Alfa SRL|Reparații|1.204,50
        d 2|Beta SA|Hârtie|87,10
        """,
        ("Nr. crt.", "Beneficiar", "Obiect", "Suma"),
    ),
    "a letterhead right above a narrow table": (
        """
        . PRIMĂRIA AIUD||Anexa 2
        H Strada|Cartier|Lungime
        d Morii|Centru|412
        d Gării|Vest|1730
        """,
        ("Strada", "Cartier", "Lungime"),
    ),
    "labels and values in the title": (
        """
        . Județul:|Alba
        . Data:|01.03.2024
        . Nr. înregistrare:|4471
        H Comuna|Ferme|Hectare
        d Bistra|41|1203
        d Ciugud|17|866
        """,
        ("Comuna", "Ferme", "Hectare"),
    ),
    "two rows with no merged ranges": (
        """
        H Județ|Urban||Rural||Observații
        H |Femei|Bărbați|Femei|Bărbați
        d Alba|410|388|902|871|revizuit
        d Arad|733|690|514|560
        """,
        ("Județ", "Urban Femei", "Urban Bărbați", "Rural Femei", "Rural Bărbați", "Observații"),
    ),
    "dashes between its rows": (
        "H Județ|Școli|Elevi|\n . |-\n H ||Urban|Rural\n d Alba|41|3188|902\n d Arad|73|6190|514",
        ("Județ", "Școli", "Elevi Urban", "Elevi Rural"),
    ),
    "years over repeated names": (
        """
        H |2022||2023
        H Județ|Ha|Tone|Ha|Tone
        d Alba|410|3188|402|2871
        d Arad|733|6190|714|5560
        """,
        ("Județ", "2022 Ha", "2022 Tone", "2023 Ha", "2023 Tone"),
    ),
    "years under a heading": (
        """
        H Județ|Anul
        H |2021|2022|2023
        d Alba|1990|2050|2210
        d Arad|733|690|514
        d Cluj|3733|3690|3514
        """,
        ("Județ", "Anul 2021", "Anul 2022", "Anul 2023"),
    ),
    "a run of years": (
        """
        H Indicator|2019|2020|2021
        d Grâu|5210|4870|6011
        d Orz|930|1011|1200
        """,
        ("Indicator", "2019", "2020", "2021"),
    ),
    "a single year": ("H Județ|2023\n d Alba|5210\n d Arad|930", ("Județ", "2023")),
    "dates over amounts": (
        """
        H Valuta|31.01.2024|29.02.2024
        d EUR|4,9761|4,9702
        d USD|4,5903|4,5861
        """,
        ("Valuta", "31.01.2024", "29.02.2024"),
    ),
    "months counted off": (
        """
        H Stație|1|2|3|4
        d Vârful Omu|-11,2|-10,8|-8,1|-3,9
        d Sulina|1,4|2,0|5,7|10,6
        """,
        ("Stație", "1", "2", "3", "4"),
    ),
    "sizes beside a known name": ("H Județ|10|25|50\n d Alba|7|3|9\n d Arad|41|12|6", ("Județ", "10", "25", "50")),
    "numbers under a heading": (
        """
        H Localitate|Număr de camere
        H |1|2|3
        d Aiud|410|2188|902
        d Blaj|733|1690|514
        """,
        ("Localitate", "Număr de camere 1", "Număr de camere 2", "Număr de camere 3"),
    ),
    "a name broken over two rows": (
        """
        H Nr.|Denumirea|Valoare
        H crt.|unității|lei
        d 1|Spitalul Aiud|5120
        d 2|Spitalul Blaj|733
        """,
        ("Nr. crt.", "Denumirea unității", "Valoare lei"),
    ),
    "a row of units": (
        """
        H Produs|Suprafața|Producția
        H |ha|tone
        d Grâu|5210|24870
        d Orz|930|3011
        """,
        ("Produs", "Suprafața ha", "Producția tone"),
    ),
    "codes with a formula": (
        """
        H Indicator|Cod|Prevederi|Încasări|Grad
        H A|B|1|2|3=2/1
        d Impozit pe clădiri|07.02|5210|4870|93,5
        d Taxe|16.02|930|1011|108,7
        """,
        ("Indicator", "Cod", "Prevederi", "Încasări", "Grad"),
    ),
    "codes in lower case": ("H Județ|Oraș|Ferme\n H a|b|c\n d Alba|Aiud|41", ("Județ", "Oraș", "Ferme")),
    "codes from zero": (
        """
        H Nr. crt.|Unitate|Localitate
        H 0|1|2
        d 1|Liceul Teoretic|Aiud
        d 2|Școala nr. 4|Blaj
        """,
        ("Nr. crt.", "Unitate", "Localitate"),
    ),
    "a first record that happens to count": ("H a|b|c\n d 1|2|3\n d 9|4|4\n d 7|1|8", ("a", "b", "c")),
    "a first record of small counts": (
        "H Comuna|Școli|Biserici|Ferme\n d Bistra|1|2|3\n d Ciugud|2|5|11",
        ("Comuna", "Școli", "Biserici", "Ferme"),
    ),
    "a first record of years": (
        "H Proiect|Început|Sfârșit\n d Pod|2019|2020\n d Drum|2017|2023\n d Parc|2021|2022",
        ("Proiect", "Început", "Sfârșit"),
    ),
    "a first record without its values": (
        """
        H Județ|Cazuri|Decese
        d Alba|nu a raportat|nu a raportat
        d Arad|41|3
        d Cluj|77|9
        d Dolj|12|1
        """,
        ("Județ", "Cazuri", "Decese"),
    ),
    "a first record with words for one value": (
        "H Firma|Oraș|CUI\n d Alfa|Cluj|în curs\n d Beta|Dej|4471\n d Gama|Huedin|90312",
        ("Firma", "Oraș", "CUI"),
    ),
    "a first record of letters": ("H cheie|valoare\n d A|B\n d C|D", ("cheie", "valoare")),
    "names that are also marks": ("H x|y\n d 4|17\n d 9|3", ("x", "y")),
    "all text": ("H Nume|Funcția\n d Pop|Director\n d Rus|Consilier", ("Nume", "Funcția")),
    "all text under a title": (
        """
        . LISTA LABORATOARELOR||Anexa 1
        .
        H Laborator|Oraș|Domeniu
        d Alfa|Cluj|apă
        d Beta|Dej|sol
        """,
        ("Laborator", "Oraș", "Domeniu"),
    ),
    "all text in two rows": (
        """
        H Laborator|Adresa||Domeniu
        H |Oraș|Strada
        d Alfa|Cluj|Morii|apă
        d Beta|Dej|Gării|sol
        """,
        ("Laborator", "Adresa Oraș", "Adresa Strada", "Domeniu"),
    ),
    "all text with an unnamed column": (
        "H Nume||Oraș\n d Pop|Ana|Dej\n d Rus|Ion|Cluj",
        ("Nume", "", "Oraș"),
    ),
    "no name over the labels": (
        ". Cazuri după sex\n H |Masculin|Feminin\n d Testați|110|24\n d Pozitivi|76|16",
        ("", "Masculin", "Feminin"),
    ),
    "no header": ("d Alba|410|3,5\n d Arad|733|1,2\n d Cluj|902|2,8", ("", "", "")),
    "no header under a title": (". Șomeri în martie\n d Alba|410|3,5\n d Arad|733|1,2", ("", "", "")),
    "no rows": ("H an|valoare", ("an", "valoare")),
    "one column": ("H localitate\n d Aiud\n d Blaj", ("localitate",)),
    "one column of numbers": ("H cui\n d 4471\n d 90312", ("cui",)),
    "one column of numbers under a title": (". Firme radiate\n .\n H cui\n d 4471\n d 90312", ("cui",)),
    "one column with no header": ("d 4471\n d 90312", ("",)),
    "one column with gaps": ("d 4471\n d 77\n .\n d 90312\n .\n d 518", ("",)),
    "a table set in from the corner": (".\n H |Județ||Ferme\n d |Alba||41\n d |Arad||17", ("Județ", "Ferme")),
}


@pytest.mark.parametrize("name", HEADERS)
def test_the_header_is_found(name):
    drawing, headers = HEADERS[name]
    assert located(drawing).headers == headers


def test_merged_ranges_join_three_rows_and_leave_the_title():
    table = located(
        """
        . Locuințe terminate
        H Județ|Total|din care:
        H ||Urban||Rural
        H ||Stat|Privat
        H A|1|2|3|4
        d Alba|911|40|512|359
        d Arad|1204|7|806|391
        """,
        merges="A1:E1 A2:A4 B2:B4 C2:E2 C3:D3 E3:E4",
    )
    assert table.headers == ("Județ", "Total", "din care: Urban Stat", "din care: Urban Privat", "din care: Rural")


def test_a_first_row_of_words_and_numbers_is_refused_with_both_readings():
    sheet = drawn("d Alba|lipsă|12|40\n d Arad|7|19|33\n d Cluj|5|8|61")
    with pytest.raises(Refused, match="cannot be told from data") as refusal:
        locate(sheet, Format())
    assert [locate(sheet, Format(**keys)).first_row for keys in refusal.value.formats] == [2, 1]


def test_declared_headers_pick_the_row():
    drawing = ". Primăria Aiud|Serviciul urbanism|Martie\n H Nume|Strada|Tip\n d Pop|Morii|casă"
    assert located(drawing, expected=["nume", "STRADA"]).headers == ("Nume", "Strada", "Tip")


def test_format_keys_bound_the_table():
    drawing = """
        . x|y|z|w
        H |Județ|Ferme|rest
        . |Alba|41|7
        d |Arad|17|7
        d |Cluj|52|7
        . |Dolj|9|7
        """
    keys = {"header_row": 2, "first_row": 4, "last_row": 5, "first_column": 2, "last_column": 3}
    table = located(drawing, keys)
    assert (table.headers, table.positions) == (("Județ", "Ferme"), (1, 2))


def test_a_stated_row_past_the_end_is_refused():
    with pytest.raises(Refused, match="row 9"):
        locate(drawn("H a|b\n d 1|2"), Format(header_row=9))


def test_a_table_far_down_the_sheet():
    sheet = sheet_of([[""]] * 300 + [["Județ", "Ferme"], ["Alba", 41], ["Arad", 17]])
    assert locate(sheet, Format()).header_rows == (301,)


def test_an_unquoted_delimiter_makes_no_column():
    table = located("H adresa|an|\n d Morii|2019|\n d Unirii|5|2020|\n d Gării|2021|", is_text=True)
    assert table.positions == (0, 1)


def test_merged_labels_are_copied_down_and_merged_amounts_are_not():
    drawing = "H Nr.|Județ|Comuna|Suma\n d 1|Alba|Bistra|500\n d ||Ciugud|\n d 2|Cluj|Aiton|70"
    table = located(drawing, merges="A2:A3 B2:B3 D2:D3")
    assert [column[2].as_py() for column in table.sheet.columns] == ["1", "Alba", "Ciugud", ""]


def test_a_first_amount_that_looks_like_a_year_is_no_header():
    table = located("H Denumire|Suma|Plăți\n N Județul Alba\n d Alfa|2039|2044\n d Beta|733|12\n d Gama|12|9")
    assert table.headers == ("Denumire", "Suma", "Plăți")
    located("H Cod|Denumire|Suma\n d |Alfa|2039\n d X|Beta|733\n d Y|Gama|12")


@pytest.mark.parametrize(
    "top",
    [
        "H Vârsta|Total\n .\n T Total|1984",
        "H |2006\n .\n d Bistra|1984",
        "H |Ferme în 2006\n .\n d Bistra|1984",
        "H |Ferme\n .\n d Bistra|2063",
        "H Comuna|Suma\n .\n d Bistra|2023",
        ". |Situația la 01.01.2024\n .\n H Cultura|2023",
        ". |Producția\n H Cultura|2023",
        ". Situația|la 31.12.2023\n .\n H Cultura|2019",
        ". |- persoane -\n H Total locuitori|2011",
    ],
)
def test_the_rows_above_tell_a_lone_year_from_an_amount(top):
    located(top + "\n d Aiton|1207\n d Ciugud|413\n d Lunca|364")


def test_a_period_or_approvals_above_a_blank_row_are_no_header():
    body = "\n .\n H Firma|Oraș|Suma\n d Alfa|Dej|410\n d Beta|Cluj|733"
    located(". Anul|2023\n . Luna|5" + body)
    located(". Anul|2023\n . Luna|5\n .\n H Firma|Suma\n d Alfa|410\n d Beta|733")
    located("H Cheltuiala|Suma\n d Telefon|410\n d Fax|12\n .\n d Chirii|733")
    located(". Aprobat,||Avizat,\n . Ion Exemplu||Ana Exemplu" + body)
