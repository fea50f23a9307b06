import re

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from canovix_assets.normalize.names import GLOSSARY_FILE, column_names, find_header, names_a_code, nearest_header
from canovix_assets.normalize.typed_cells import NUMBER
from canovix_assets_tests.seeded import examples


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Judeţ", "county"),
        (" JUDEȚUL\n", "county"),
        ("Jude?ul", "county"),
        ("C.U.I.", "tax_id"),
        ("CodPostal", "postal_code"),
        ("Șomeri Femei", "unemployed_women"),
        ("Rata șomajului (%)", "unemployment_rate"),
        ("Suma - mii lei -", "amount"),
        ("Valoare lei", "value_lei"),
        ("2014¹⁾ Femei", "col_2014_femei"),
        ("20141) Femei", "col_2014_femei"),
        ("Densitate pe km²", "densitate_pe_km2"),
        ("G R U P A D E V Â R S T Ă 0 - 4 ani", "grupa_de_varsta_0_4_ani"),
        ("Județ de reședință", "judet_de_resedinta"),
        ("Mediu", "mediu"),
        ("65+", "col_65_plus"),
        ("<25 ani", "lt_25_ani"),
        (f"{NUMBER}2021", "col_2021"),
        ("_row", "row"),
        ("--", "column_1"),
    ],
)
def test_a_header_is_translated_whole_or_left_romanian(header, name):
    assert column_names([header]) == [name]


def test_colliding_headers_get_distinct_names():
    assert column_names(["Județ", "Judeţ", "total", "Total", "total_2"]) == [
        *("county", "county_2"),
        *("total", "total_3", "total_2"),
    ]
    assert column_names(["JUD", "Judet"]) == ["jud", "judet"]


@pytest.mark.parametrize(
    ("wanted", "headers", "index"),
    [
        ("county", ["An", "JUDEȚ"], 1),
        ("judet", ["Jud", "Județ"], 1),
        ("Județul", ["An", "judet"], 1),
        ("county", ["Jud", "Județ"], None),
        ("county_2", ["Județ", "Judeţ"], 1),
        ("Școală de stat", ["An", "?coal? de stat"], 1),
        ("Are apă", ["Are apa?"], 0),
        ("grupa 14", ["Grupa 1-4"], None),
        ("barbati 65", ["Barbati 65+"], None),
        ("suma", ["suma incasata"], None),
    ],
)
def test_finding_a_header(wanted, headers, index):
    assert find_header(wanted, headers) == index


def test_the_nearest_header_is_offered_as_published():
    assert nearest_header("suma", ["Județ", "Suma încasată"]) == "Suma încasată"


def test_codes_are_told_from_amounts():
    assert all(map(names_a_code, ["Cod", "COD_POSTAL", "Nr. telefon", "CAEN", "CUI furnizor", "SIRSUP", "CODP"]))
    assert not any(map(names_a_code, ["Cheltuieli telefon", "Codlea", "Total", "Circuite"]))


@examples(100)
@given(st.lists(st.text("aț?%_ 2.Țя", max_size=4) | st.sampled_from(["Jud", "county", "column_1"]), max_size=8))
def test_names_are_unique_and_valid(headers):
    names = column_names(headers)
    assert len(set(names)) == len(headers)
    assert all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in names)


def test_the_glossary_gives_each_term_one_name_that_needs_no_quoting_in_sql():
    entries = [line.split("\t") for line in GLOSSARY_FILE.read_text("utf-8").splitlines() if not line.startswith("#")]
    terms = [term for _, spellings in entries for term in spellings.split()]
    assert len(terms) == len(set(terms)) > 500
    reserved = duckdb.sql("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category = 'reserved'").fetchall()
    assert not {name for name, _ in entries} & {word for (word,) in reserved}


def test_a_unit_stays_where_only_it_tells_columns_apart():
    assert column_names(["Suma (lei)", "Suma (euro)", "Teren (ha)"]) == ["amount_lei", "amount_eur", "teren"]


def test_a_heading_over_every_column_is_left_out():
    headers = [f"Situația fermelor din țară {own}" for own in ("Județ", "Bovine", "Ovine")]
    assert column_names(headers) == ["county", "cattle", "sheep"]


def test_long_names_keep_what_tells_them_apart_and_old_spellings_still_match():
    heading = "Cel mai înalt nivel de educație al instituției de învățământ absolvite"
    headers = [f"{heading} {own}" for own in ("Superior Total", "Secundar Total", "Primar")]
    names = column_names(headers)
    assert max(map(len, names)) < 64
    assert [name.rpartition("institutiei_")[2] for name in names[:2]] == ["superior_total", "secundar_total"]
    in_full = "cel_mai_inalt_nivel_de_educatie_al_institutiei_de_invatamant_absolvite_primar"
    assert [find_header(wanted, headers) for wanted in (names[1], in_full)] == [1, 2]
    assert find_header("unemployment_rate_pct", ["Județ", "Rata șomajului (%)"]) == 1
    assert find_header("persoane / persons 2016 Femei", ["2016 Femei"]) == 0
    assert find_header("persoane_persons_20162_femei", ["2016²⁾ Femei"]) == 0
    assert find_header("populatia_plecata_in_strainatate_pe_grupe_de_varsta_in_2004_0_4", ["Total", "0-4"]) == 1
    assert find_header("Total Urban", ["Urban"]) is None


def test_um_is_a_unit_of_measure_only_over_words():
    assert column_names(["UM"]) == ["unit_of_measure"]
    assert column_names(["UM"], numeric=[0]) == ["um"]
