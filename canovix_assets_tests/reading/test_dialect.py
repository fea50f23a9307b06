import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.reading.dialect import open_text
from canovix_assets_tests.seeded import examples


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dialect")

    def open_content(content, **format):
        (folder / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_text(folder / "file", Format(**format), folder)

    return open_content


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [
        ("k^v\na^19\n", "^"),
        ("k|v\ra|19\r", "|"),
        ("a;1,5\nb;2,5\n", ";"),
        ("1,5\t2,5\n3,5\t4,5\n", "\t"),
        ("Situația, 2023\nSursa: INS, ANOFM\njudet;rata\nAlba;1,5\nArad;2,5\n", ";"),
        ("Titlu; subtitlu\n\nk,v\na,1\nb,2\n", ","),
        ("Titlu\n" * 8 + "k;v\na;1\nb;2\n", ";"),
        ('k,v\n"a;b;c",1\n"d;e;f",2\n', ","),
        ("k,etichete\na,x|y|z\nb,x|y|w\n", ","),
        ("nume, varsta\nAna, 3\nIon, 4\n", ","),
        ("Titlu\nnume, varsta\nAna, 3\nIon, 4\n", ","),
        ("an;v\n", ";"),
        ("k; v; rata\n" + "a; 1.234; 9,0\n" * 30, ";"),
        ("sep=,\nk^v\na^1\n", "^"),
        ("Rate, 2023\nvaloare\n3,14\n2,71\n", None),
        ("a;b\n1;2;3\n4;5;6\n", ";"),
        ("a,b\n1,20\n300,4000\n", ","),
        ("valoare\n3,14\n2,71\n1.234,5\n", None),
        ("3,14\n2\n2,71\n", None),
        ("nume\nPopescu, Ion\nIonescu, Ana\nPop, Dan\n", None),
        ("adresa\nStr. Mare, 5\nStr. Mică, 7\nStr. Nouă, 9\n", None),
        ("Ana are mere, pere.\nIon nu are.\nPlouă, ninge, tună.\nGata.\n", None),
        ('nume\n"a,b"\n"c,d"\n', None),
    ],
)
def test_delimiters(opened, text, delimiter):
    assert opened(text).dialect.delimiter == delimiter


def test_one_number_or_two_is_not_guessed(opened):
    with pytest.raises(Refused, match="one number or several"):
        opened("3,14\n2,71\n")
    assert opened("3,14\n2,71\n", delimiter=",").dialect.delimiter == ","


def test_lines_wrapped_whole_in_quotes_are_refused(opened):
    with pytest.raises(Refused, match="3 fields read as one"):
        opened('"k,v,n"\n"a,b,1"\n')


@pytest.mark.parametrize("text", ["JUDEŢ;DESCRIERE COMERCIALĂ\r\n", "k\nă", "Ţară", "ÎŞI;ş\n", "k\n„a”\n"])
def test_a_few_accents_are_enough(opened, text):
    assert opened(text.encode("cp1250")).dialect.encoding == "cp1250"


def test_quotes_are_data_when_they_enclose_nothing(opened):
    assert opened('denumire^cui\n"ALFA" SRL^11\n"BETA SRL^220\nDELTA 5" SRL^44\n').dialect.quote is None
    assert opened('k,v\n"a, b",1\n5" disc,2\n').dialect.quote == '"'
    assert opened('k,v\n"a",1\n', quote="none").dialect.quote is None


def test_rows_start_after_the_byte_order_mark_and_the_sep_line(opened):
    text = opened("\ufeffsep=|\r\na,b|c\r\n")
    assert (text.dialect.delimiter, text.path.read_bytes()[text.start :]) == ("|", b"a,b|c\r\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1250", "utf-16", "utf-16-le", "utf-16-be"])
def test_the_first_accent_may_come_last(opened, encoding):
    content = "oras;n\n" + "Arad;1\n" * 100_000 + "Brăila;2\n"
    text = opened(content.encode(encoding))
    assert text.dialect.encoding == encoding
    assert text.path.read_bytes()[text.start :].decode(text.stored_encoding) == content


def test_bytes_that_do_not_decode_are_refused(opened):
    with pytest.raises(Refused, match="mixes UTF-8"):
        opened("k;v\nIași;1\n".encode() + "Piteşti;2\n".encode("cp1250"))
    with pytest.raises(Refused, match="not valid utf-16"):
        opened("k;v\n".encode("utf-16")[:-1])


@examples(300)
@given(st.binary(max_size=40) | st.text('a1 ,;\t|^"\r\nș', max_size=60))
def test_any_bytes_give_a_dialect_or_a_refusal(opened, content):
    with suppress(Refused):
        text = opened(content)
        assert text.dialect.delimiter in (None, *",;\t|^")
        assert text.start <= text.path.stat().st_size


CELLS = st.sampled_from(["Alba", "Str. Mare, 5", "3,14", "1.234,5", "7", "", 'SC "A" SRL', "a; b", "x\ny"])


@examples(300)
@given(st.sampled_from(",;\t|^"), st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=6))
def test_what_a_csv_writer_wrote_is_recognised(opened, delimiter, rows):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["judet", "adresa", "suma"], *rows])
    dialect = opened(text.getvalue()).dialect
    assert (dialect.delimiter, dialect.quote) == (delimiter, '"')
