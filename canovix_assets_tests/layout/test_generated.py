"""Properties of the search for totals, on made-up tables. benchmarks/generated_tables.py runs a thousand of each."""

import zipfile

import numpy as np
import pyarrow.compute as pc
import pytest

import canovix_assets as canovix
from canovix_assets.limits import FULL_SEARCH_ROWS
from canovix_assets_tests.layout.generated import register, tree
from canovix_assets_tests.seeded import seeds

#: Tables in which rows repeat their neighbours, or add up by chance.
HARD_TREES = [548, 946, 1020, 1808, 5465, 5903, 10936, 40741, 70422, 70468, 101326, 200508, 300658, 401899, 402759]
REPEATING_REGISTERS = [82, 167, 288, 294, 401, 505, 608, 1071, 1345, 2124, 2835, 5661, 10432, 10568, 10586, 10714]
HARD_SEEDS = {
    tree: HARD_TREES,
    register: [*REPEATING_REGISTERS, 30536, 50665, 50965, 60401, 80186, 200808, 201314, 302830, 502361, 601648],
}


@pytest.mark.parametrize("make", [tree, register])
def test_a_table_gives_its_records_or_is_refused(make, tmp_path):
    outcomes = {seed: make(seed).outcome(tmp_path) for seed in [*seeds(40), *HARD_SEEDS[make]]}
    assert [seed for seed, outcome in outcomes.items() if outcome == "wrong"] == []
    refused = {seed for seed, outcome in outcomes.items() if outcome == "refused"}
    assert len(refused.difference(HARD_SEEDS[make])) <= 2


def grouped(rows, size, label, is_above):
    """A list with a subtotal for every `size` records, and the sum of the records."""
    amounts = np.random.default_rng(size).integers(10, 9000, (rows // (size + 1), size))
    lines = ["Localitate;Suma"]
    for number, group in enumerate(amounts.tolist()):
        records = [f"Loc {number}-{place};{amount}" for place, amount in enumerate(group)]
        total = [f"{label} {number};{sum(group)}"]
        lines += total + records if is_above else records + total
    return "\n".join(lines), int(amounts.sum())


@pytest.mark.parametrize("rows", [FULL_SEARCH_ROWS - 5000, FULL_SEARCH_ROWS + 5000])
@pytest.mark.parametrize(("size", "label", "is_above"), [(1500, "Zona", True), (1500, "Total", False)])
def test_length_changes_nothing(tmp_path, rows, size, label, is_above):
    text, whole = grouped(rows, size, label, is_above)
    (tmp_path / "long.csv").write_text(text)
    assert pc.sum(canovix.clean(tmp_path / "long.csv").table.column(1)).as_py() == whole


def test_no_company_in_many_small_files_is_taken_for_a_total(tmp_path):
    chance, files, size = np.random.default_rng(0), 500, 400
    with zipfile.ZipFile(tmp_path / "firms.zip", "w") as archive:
        for number in range(files):
            staff, turnover = chance.geometric(0.2, size), chance.lognormal(9, 2, size).astype(int)
            lines = (f"Firma {number}-{row};{staff[row]};{turnover[row]}\n" for row in range(size))
            archive.writestr(f"firme_{number}.csv", "Denumire;Salariati;Cifra de afaceri\n" + "".join(lines))
    assert canovix.clean(tmp_path / "firms.zip").table.num_rows == files * size
