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


def test_subtotals_further_down_bring_a_full_search(load):
    assert len(load(grouped("zona", 200)).rows) == 1600


def test_subtotals_in_a_table_too_large_to_search_are_refused(load, too_large_to_search):
    with pytest.raises(Refused, match=r"one of many subtotals.*Split the file"):
        load(grouped("zona", 200))


def test_labelled_subtotals_need_no_full_search(load, too_large_to_search):
    assert len(load(grouped("Total", 200)).rows) == 1600


def test_sections_further_down_bring_a_full_search_which_explain_repeats(project, cli):
    sections = "".join(f"Județul {name};;;\n{records(n, 100)[0]}" for n, name in ((300, "Alba"), (400, "Arad")))
    project.write("data/sate/sate.csv", HEADER + records(0, 300)[0] + sections)
    project.config("sate")
    assert project.ingest("sate")[0].ok
    assert project.query("SELECT count(*), count(section) FROM silver.sate") == [(500, 200)]
    assert cli("explain", "sate", "--row", 500).out.count("Județul Arad") == 2


@pytest.mark.parametrize("records_above", [0, 300])
def test_section_labels_in_a_table_too_large_to_search_are_refused(load, too_large_to_search, records_above):
    sections = "".join(f"Județul {name};;;\n{records(0, 200)[0]}" for name in ("Alba", "Arad"))
    with pytest.raises(Refused, match=f"Row {records_above + 2} is a label"):
        load(HEADER + records(0, records_above)[0] + sections)


SECOND_HEADERS = [";;;\nunitate;profil;paturi;zile\n", "judet;localitate;numar;valoare\n", ";;;\njudet;tip;2021;2022\n"]


@pytest.mark.parametrize("second", SECOND_HEADERS)
@pytest.mark.parametrize("largest", [1000, 10**6])
def test_a_second_table_is_refused_with_the_keys_that_load_each(load, monkeypatch, second, largest):
    monkeypatch.setattr("canovix_assets.reading.text.LARGEST_SHEET_BYTES", largest)
    text = HEADER + records(0, 300)[0] + second + records(300, 200)[0]
    with pytest.raises(Refused, match=r"starts another table|not one table but 2") as refusal:
        load(text)
    assert [len(load(text, format=keys).rows) for keys in refusal.value.formats] == [300, 200]


def test_a_second_list_of_words_is_seen_as_it_passes(load, too_large_to_search):
    people = "".join(f"Om {number};Strada {number};casă\n" for number in range(300))
    with pytest.raises(Refused, match="Row 303 starts another table"):
        load(f"Nume;Adresa;Tip\n{people};;\nFirma;Localitate;Stare\n{people}")


def test_a_wrapped_label_stays_joined_when_its_file_is_parsed_again(load):
    text = f"{HEADER}Afecțiuni ale pielii și ale;;;\nțesutului moale;sat;5;6\nAlte cauze;sat;7;9\n{records(0, 300)[0]}"
    for rows in (load(text, format={"last_row": 20}).rows, load(text + ";;;\n" * 9000).rows):
        assert rows[0][0] == "Afecțiuni ale pielii și ale țesutului moale"


def test_labelled_subtotals_are_found_when_no_column_is_read_as_a_number(load):
    assert len(load(grouped("Total", 200), columns=[{"name": "loc"}, {"name": "suma"}]).rows) == 1600


def test_totals_that_stand_apart_from_their_rows_bring_a_full_search(load):
    amounts = np.random.default_rng(0).integers(100, 9000, (2, 200))
    by_sex = zip(("Feminin", "Masculin", "Total"), (*amounts, amounts.sum(axis=0)), strict=True)
    text = "loc;sex;numar\n" + "".join(f"loc {n};{sex};{count}\n" for sex, row in by_sex for n, count in enumerate(row))
    assert len(load(text).rows) == 400


def test_faulty_records_are_no_headings(load):
    faulty = "loc a;sat;lipsă;secret\nloc b;;;\n;;;\nloc c;sat;n/d;n/d\n"
    assert len(load(HEADER + records(0, 900)[0] + faulty + records(900, 900)[0]).rows) == 1803
