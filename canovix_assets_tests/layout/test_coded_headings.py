"""Section labels that have a code in a cell of its own."""

import pytest

from canovix_assets_tests.layout.drawing import located, paths

HEADER = "H Nr.|Denumire|Suma\n"


@pytest.mark.parametrize(
    ("first", "second", "inner"),
    [
        ("A", "B", ["1", "2", "1"]),
        ("I.", "II.", ["1", "2", "3"]),
        ("Cap. 51", "Cap. 65", ["1", "2", "3"]),
        ("1", "2", ["1.1", "1.2", "2.1"]),
    ],
)
def test_a_code_and_a_label_head_the_records_below(first, second, inner):
    body = f"N {first}|Lucrări noi\n d {{}}|Pod|410\n d {{}}|Drum|733\n N {second}|Dotări|-\n d {{}}|Pompă|912"
    table = located(HEADER + body.format(*inner))
    assert paths(table) == [f"{first} Lucrări noi"] * 2 + [f"{second} Dotări"]


def test_coded_headings_nest():
    body = """N I|VENITURI
        N A|Curente
        d 1|Taxe|410
        d 2|Chirii|733
        N B|Capital
        d 1|Vânzări|12
        N II|CHELTUIELI
        N A|Curente
        d 1|Salarii|912
        """
    wanted = ["I VENITURI > A Curente"] * 2 + ["I VENITURI > B Capital", "II CHELTUIELI > A Curente"]
    assert paths(located(HEADER + body)) == wanted


def test_a_heading_with_no_records_names_none():
    body = "N A|Poduri\n N B|Drumuri\n d 1|DJ 107|410\n N C|Școli\n d 1|Bistra|912\n d 2|Ciugud|57\n N D|Parcuri"
    assert paths(located(HEADER + body)) == ["B Drumuri", "C Școli", "C Școli"]


def test_a_list_of_words_has_coded_headings_too():
    table = located("H Nr.|Nume|Oraș\n N A|Spitale\n d 1|Alfa|Dej\n d 2|Beta|Cluj\n N B|Clinici\n d 1|Gama|Turda")
    assert paths(table) == ["A Spitale", "A Spitale", "B Clinici"]


@pytest.mark.parametrize("codes", ["1234", "ABCD"])
def test_a_record_that_lacks_its_amount_is_no_heading(codes):
    body = "d {}|Pescuit\n d {}|Industrie|410\n d {}|Comerț\n d {}|Energie|733".format(*codes)
    assert not located(HEADER + body).sections


def test_a_row_of_column_codes_is_no_heading():
    located(HEADER + "H A|B\n d 1|Pod|410\n d 2|Drum|733")
