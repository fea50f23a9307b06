"""A second table under the first, where numbers do not show it."""

import pytest

from canovix_assets.config.table import Format
from canovix_assets.layout.table import find_regions
from canovix_assets_tests.layout.drawing import sheet_of

MUSEUMS = "Muzeu|Profil / Alfa|Istorie / Beta|Artă / Gama|Istorie"


def record_counts(text):
    sheet = sheet_of([row.strip().split("|") for row in text.split("/")])
    return [len(region.records) for region in find_regions(sheet, Format())]


@pytest.mark.parametrize(
    "text",
    [
        f"{MUSEUMS} / / Teatre / Scena|Gen / Delta|Dramă / Eta|Păpuși / Zeta|Operă",
        f"{MUSEUMS} / / Scena|Profil / Delta|Dramă / Eta|Păpuși / Zeta|Operă",
        f"{MUSEUMS} / / Scena|Gen / Delta|dramă / Eta|păpuși / Zeta|dramă",
        f"{MUSEUMS.replace('Muzeu|Profil', 'MUZEU|PROFIL')} / / SCENA|GEN / Delta|Dramă / Eta|Păpuși / Zeta|Operă",
    ],
    ids=["a caption", "a header's word again", "other categories", "capitals"],
)
def test_a_second_list_of_words_is_a_table_of_its_own(text):
    assert record_counts(text) == [3, 3]


@pytest.mark.parametrize(
    "between", ["", "/ Județul Cluj", "/ Alte muzee"], ids=["a blank row", "a section", "a label over the same kinds"]
)
def test_a_list_goes_on(between):
    kinds = ["Artă", "Istorie"] if "muzee" in between else ["Tehnică", "Natură"]
    counts = record_counts(f"{MUSEUMS} / {between} / Delta|Etnografie / Eta|{kinds[0]} / Zeta|{kinds[1]}")
    assert len(counts) == 1


def test_a_narrower_table_needs_no_blank_row_above_it():
    first = "Firma|Oraș|Tip|Suma|TVA / Alfa|Dej|SRL|410|78 / Beta|Cluj|SA|733|139"
    assert record_counts(f"{first} / Cultura|Ha|Tone / Grâu|12|77 / Orz|9|31") == [2, 2]


def test_a_short_table_below_a_total_is_no_afterword():
    first = "Nr.|Firma|Oraș|Suma / 1|Alfa|Dej|410 / 2|Beta|Cluj|733 / |Total||1143"
    assert record_counts(f"{first} / / Cultura|Ha|Tone / Grâu|12|77 / Orz|9|31") == [3, 2]


def test_two_years_far_apart_head_a_wider_table():
    assert record_counts("Județ|Suma / Alba|410 / Arad|177 / / Cultura|2002|2011 / Grâu|41|7 / Orz|17|9") == [2, 2]
