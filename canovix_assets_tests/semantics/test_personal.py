import re
from itertools import pairwise

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import ean
from stdnum.ro import cnp

import canovix_assets as canovix
from canovix_assets.normalize.typed_cells import NUMBER
from canovix_assets.semantics.personal import find_personal, mask, mask_published, mask_text, redact
from canovix_assets_tests.seeded import examples

SECRET = b"a secret"
ONE, TWO = (body + cnp.calc_check_digit(body) for body in ("185010112001", "290123140002"))
BARCODE = "5941234567890"
ALSO_A_BARCODE = "1850101120034"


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


@pytest.mark.parametrize(
    "cell",
    [
        BARCODE,
        f"1{ONE}",
        f"{ONE}0",
        f"46.{ONE}",
        f"{NUMBER}0.{ONE}",
        ONE[:12],
        "",
        "J2021001010407",
        f"{ONE[:6]}.{ONE[6:]}",
        f"{ONE[0]}.{ONE[1:]}",
        f"{ONE[:5]}/{ONE[5:7]}.{ONE[7:9]}.{ONE[9:]}",
        f"{int(ONE):,}.50",
    ],
)
def test_other_digits_are_left_alone(cell):
    assert masked([cell]) == [cell]


def test_a_published_cell_is_cleaned_only_where_that_uncovers_a_number():
    cells = pa.array([f"{ONE[:6]}\u200b{ONE[6:]}", f" {ONE} ", " x "])
    assert mask_published(cells, SECRET).to_pylist() == masked([ONE, f" {ONE} ", " x "])


def test_headers_are_redacted():
    assert redact(["name", f"Suma {ONE}", BARCODE, BARCODE]) == ["name", "Suma CNP", BARCODE, BARCODE]


def test_digits_of_neighbouring_cells_are_not_one_run():
    assert not find_personal(pa.array(["a long enough cell " + ONE[:6], ONE[6:]]))


@pytest.mark.parametrize("gap", " .-")
@pytest.mark.parametrize("cuts", [(1, 7), (1, 3, 5, 7, 9, 12), (1, 4, 7, 10), (3, 6, 9)])
def test_a_number_written_in_groups_has_the_same_mask(gap, cuts):
    written = gap.join(ONE[start:end] for start, end in pairwise([0, *cuts, 13]))
    for lead in range(8):
        cells = ["x" * lead, written, f"{'x' * lead} nr. 5, CNP {written}, Iași"]
        assert masked(cells) == masked([cell.replace(written, ONE) for cell in cells])


@pytest.mark.parametrize(
    "written",
    [
        "1/850101/120050",
        "1. 850101. 120050",
        "1 850101-120050",
        "1,850,101,120,050",
        "1.85010112005E12",
        "1,850101120050E+12",
    ],
)
def test_a_number_in_its_fields_or_printed_as_an_amount_has_the_same_mask(written):
    assert cnp.is_valid("1850101120050")
    assert masked([written, f"CNP {written}, Iași"]) == masked(["1850101120050", "CNP 1850101120050, Iași"])
    assert redact([f"Fișa {written}"]) == ["Fișa CNP"]


def served(tmp_path, header, values):
    lines = [f"Nume;{header}", *(f"n{number};{value}" for number, value in enumerate(values))]
    (tmp_path / "file.csv").write_text("\n".join(lines))
    return canovix.clean(tmp_path / "file.csv").table.column(1).to_pylist()


@pytest.mark.parametrize("person", [ONE, ALSO_A_BARCODE])
def test_a_number_is_masked_however_many_other_long_numbers_stand_beside_it(tmp_path, person):
    others = [f"99{number:011}" for number in range(200)]
    assert sum(map(ean.is_valid, others)) > 3
    first, *rest = served(tmp_path, "Identificator", [person, *others])
    assert (first[:4], rest) == ("CNP-", others)


def test_a_barcode_that_passes_the_check_by_chance_is_no_one(tmp_path):
    barcodes = [body + ean.calc_check_digit(body) for body in (f"594010112{number:03}" for number in range(60))]
    assert any(map(cnp.is_valid, barcodes))
    assert served(tmp_path, "Cod EAN", barcodes) == barcodes
    assert any(value.startswith("CNP-") for value in served(tmp_path, "CNP", barcodes))


def test_every_cell_of_a_long_column_is_searched():
    cells = [f"{'x' * (row % 7)}{ONE if row % 2 else ONE[:7] + ' ' + ONE[7:]}" for row in range(30_000)]
    assert find_personal(pa.array(cells))["cnp"].all()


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
    assert find_personal(pa.array(numbers))["cnp"].tolist() == [cnp.is_valid(number) for number in numbers]


pieces = st.sampled_from([ONE, TWO, BARCODE, "7", "12345678", " ", "ș", "ab", "-"])
cells = st.none() | st.lists(pieces, max_size=5).map("".join)


@examples(200)
@given(st.lists(cells, max_size=8), st.integers(0, 3))
def test_masking_equals_a_plain_substitution(cells, skipped):
    def substitute(run):
        return mask_text(run[0], SECRET) if cnp.is_valid(run[0]) else run[0]

    expected = [cell and re.sub(r"(?<!\d)\d{13}(?!\d)", substitute, cell) for cell in cells[skipped:]]
    assert mask(pa.array(cells, pa.string())[skipped:], SECRET).to_pylist() == expected


def test_the_names_of_files_and_sheets_show_no_number(project, cli):
    book = openpyxl.Workbook()
    book.active.title = f"Fișa {ONE}"
    for row in (["k", "v"], ["a", 1], ["b", 20]):
        book.active.append(row)
    book.save(project.write(f"data/d/fișa {TWO}.xlsx", b""))
    project.config("d")
    project.ingest("d")
    commands = [["quality", "d"], ["explain", "d", "--row", 2], ["query", "FROM silver.d, meta.source_files"]]
    for shown in (cli(*command, "--json").out for command in commands):
        assert ("CNP" in shown, ONE in shown, TWO in shown) == (True, False, False)
