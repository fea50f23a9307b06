"""Tables that are streamed: what a full search would set aside is set aside, or the table is refused."""

import numpy as np
import pytest

from canovix_assets.errors import Refused

HEADER = "loc;tip;ferme;suma\n"


def records(first, count):
    amounts = np.random.default_rng(first).integers(1, 900, (count, 2))
    return "".join(f"loc {first + n};sat;{a};{b},50\n" for n, (a, b) in enumerate(amounts)), amounts.sum(axis=0)


def grouped(label, size, groups=8):
    made = (records(group * size, size) for group in range(groups))
    return HEADER + "".join(f"{rows}{label} {n};sat;{a};{b + size // 2}\n" for n, (rows, (a, b)) in enumerate(made))


@pytest.fixture(autouse=True)
def streamed(in_blocks):
    in_blocks(30_000)


@pytest.fixture
def too_large_to_search(monkeypatch):
    monkeypatch.setattr("canovix_assets.reading.text.LARGEST_SHEET_BYTES", 1000)


def test_subtotals_near_the_top_bring_a_full_search(load):
    assert len(load(grouped("zona", 10, groups=40)).rows) == 400


def test_section_labels_near_the_top_bring_a_full_search(load):
    result = load(HEADER + "".join(f"{name};;;\n{records(n, 200)[0]}" for n, name in enumerate(["ALBA", "ARAD"])))
    assert result.table["section"].to_pylist() == ["ALBA"] * 200 + ["ARAD"] * 200


def test_subtotals_further_down_are_refused_with_the_key_that_finds_them(load):
    with pytest.raises(Refused, match="one of many subtotals") as refusal:
        load(grouped("zona", 200))
    assert len(load(grouped("zona", 200), format=refusal.value.formats[0]).rows) == 1600


def test_section_labels_in_a_table_too_large_to_search_are_refused(load, too_large_to_search):
    with pytest.raises(Refused, match="Row 2 is a section label"):
        load(HEADER + "".join(f"Județul {name};;;\n{records(0, 200)[0]}" for name in ("Alba", "Arad")))


@pytest.mark.parametrize("second", [";;;\nunitate;profil;paturi;zile\n", "judet;localitate;numar;valoare\n"])
def test_a_second_table_is_refused_with_the_keys_that_load_each(load, second):
    text = HEADER + records(0, 300)[0] + second + records(300, 200)[0]
    with pytest.raises(Refused, match="starts another table") as refusal:
        load(text)
    assert [len(load(text, format=keys).rows) for keys in refusal.value.formats] == [300, 200]


def test_labelled_subtotals_are_found_when_no_column_is_read_as_a_number(load):
    assert len(load(grouped("Total", 200), columns=[{"name": "loc"}, {"name": "suma"}]).rows) == 1600


def test_totals_that_stand_apart_from_their_rows_are_refused(load):
    amounts = np.random.default_rng(0).integers(100, 9000, (2, 200))
    by_sex = zip(("Feminin", "Masculin", "Total"), (*amounts, amounts.sum(axis=0)), strict=True)
    text = "loc;sex;numar\n" + "".join(f"loc {n};{sex};{count}\n" for sex, row in by_sex for n, count in enumerate(row))
    with pytest.raises(Refused, match="stand apart") as refusal:
        load(text)
    assert len(load(text, format=refusal.value.formats[0]).rows) == 400


def test_faulty_records_are_no_headings(load):
    faulty = "loc a;sat;lipsă;secret\nloc b;;;\n;;;\nloc c;sat;n/d;n/d\n"
    assert len(load(HEADER + records(0, 900)[0] + faulty + records(900, 900)[0]).rows) == 1803
