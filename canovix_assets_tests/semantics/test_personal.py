import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum.ro import cnp

from canovix_assets.normalize.typed_cells import NUMBER
from canovix_assets.semantics.personal import find_personal, mask, mask_published, mask_text, redact, should_mask
from canovix_assets_tests.seeded import examples

SECRET = b"a secret"
ONE, TWO = (body + cnp.calc_check_digit(body) for body in ("185010112001", "290123140002"))
BARCODE = "5941234567890"


def masked(cells, secret=SECRET):
    return mask(pa.array(cells, pa.string()), secret).to_pylist()


def test_a_number_is_masked_alone_and_inside_text():
    alone, inside, listed = masked([ONE, f"Ștefan, CNP{ONE}, Iași", f"{ONE},{TWO}"])
    assert re.fullmatch("CNP-[a-p]{20}", alone)
    assert inside == f"Ștefan, CNP{alone}, Iași"
    assert listed == f"{alone},{mask_text(TWO, SECRET)}"


def test_a_mask_depends_on_the_person_and_the_secret():
    assert len({*masked([ONE, TWO, ONE]), *masked([ONE], b"another")}) == 3


def test_a_workbook_number_becomes_plain_text_only_when_masked():
    assert masked([NUMBER + ONE, NUMBER + "12", None]) == [mask_text(ONE, SECRET), NUMBER + "12", None]


@pytest.mark.parametrize("cell", [BARCODE, f"1{ONE}", f"{ONE}0", f"46.{ONE}", f"{NUMBER}0.{ONE}", ONE[:12], ""])
def test_other_digits_are_left_alone(cell):
    assert masked([cell]) == [cell]


def test_a_published_cell_is_cleaned_only_where_that_uncovers_a_number():
    cells = pa.array([f"{ONE[:6]}\u200b{ONE[6:]}", f" {ONE} ", " x "])
    assert mask_published(cells, SECRET).to_pylist() == masked([ONE, f" {ONE} ", " x "])


def test_headers_are_redacted_unless_they_are_other_codes():
    assert redact(["name", f"Suma {ONE}"]) == ["name", "Suma CNP"]
    assert redact([ONE, BARCODE, BARCODE]) == [ONE, BARCODE, BARCODE]


def test_digits_of_neighbouring_cells_are_not_one_run():
    assert find_personal(pa.array(["a long enough cell " + ONE[:6], ONE[6:]])) is None


def test_cells_are_flagged_by_what_they_hold():
    valid, other = find_personal(pa.array([ONE, BARCODE, f"{ONE} {BARCODE}", None, "x"]))
    assert valid.tolist() == [True, False, True, False, False]
    assert other.tolist() == [False, True, True, False, False]


def test_a_column_is_masked_unless_most_of_its_numbers_fail():
    assert [should_mask(*counts) for counts in [(1, 0), (1, 1), (2, 90), (0, 0)]] == [True, True, False, False]


def test_every_cell_of_a_long_column_is_searched():
    cells = [f"{'x' * (row % 7)}{ONE}" for row in range(30_000)]
    assert find_personal(pa.array(cells))[0].all()


def test_the_check_agrees_with_an_independent_one():
    bodies = [
        f"{sex}{year}{month:02}{day:02}{office:02}123"
        for sex in "0159"
        for year in ("96", "97")
        for month in (0, 1, 2, 4, 12, 13)
        for day in (0, 1, 29, 30, 31, 32)
        for office in (0, 1, 48, 49, 52, 70, 99)
    ]
    numbers = [body + digit for body in bodies for digit in "0123456789"]
    assert find_personal(pa.array(numbers))[0].tolist() == [cnp.is_valid(number) for number in numbers]


pieces = st.sampled_from([ONE, TWO, BARCODE, "7", "12345678", " ", "ș", "ab", "-"])
cells = st.none() | st.lists(pieces, max_size=5).map("".join)


@examples(200)
@given(st.lists(cells, max_size=8), st.integers(0, 3))
def test_masking_equals_a_plain_substitution(cells, skipped):
    def substitute(run):
        return mask_text(run[0], SECRET) if cnp.is_valid(run[0]) else run[0]

    expected = [cell and re.sub(r"(?<!\d)\d{13}(?!\d)", substitute, cell) for cell in cells[skipped:]]
    assert mask(pa.array(cells, pa.string())[skipped:], SECRET).to_pylist() == expected
