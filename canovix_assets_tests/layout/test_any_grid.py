"""Whatever the grid, there is a result that accounts for its rows, or a refusal whose keys are valid."""

import random

import pytest

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.layout.sheets import choose_tables
from canovix_assets.layout.streamed import closing_notes
from canovix_assets.normalize.typed_cells import DATE, ERROR, NUMBER
from canovix_assets_tests.layout.drawing import sheet_of
from canovix_assets_tests.seeded import seeds

WORDS = ["Județ", "Alba", "  Aiud", "Total", "Total Alba", "România", "din care:", "Sursa: INS", "Director,", "A", "C1"]
NUMBERS = ["0", "1", "2", "3", "2020", "2021", "1.234", "-5,5", "1e308", "9" * 30, "7919", "15838", f"{NUMBER}0.1"]
OTHERS = ["", "", "", " ", "-", "*", "01.02.2023", f"{DATE}2023-05-01", f"{ERROR}#REF!"]


def random_sheet(chance, name):
    width, rows = chance.randint(1, 6), []
    for _ in range(chance.randint(1, 14)):
        pool = chance.choice([WORDS, NUMBERS, NUMBERS, OTHERS, [""], WORDS + NUMBERS + OTHERS])
        row = [chance.choice(WORDS + pool), *chance.choices(pool, k=width - 1)][
            : chance.choice([1, width, width, width])
        ]
        rows.append(chance.choice(rows) if rows and chance.random() < 0.15 else row)
    corners = [sorted(chance.choices("ABCDEFG", k=2)) + sorted(chance.choices(range(1, 16), k=2)) for _ in range(2)]
    merges = " ".join(f"{left}{top}:{right}{bottom}" for left, right, top, bottom in corners if chance.random() < 0.2)
    return sheet_of(rows, name, merges, is_text=chance.random() < 0.3)


def random_format(chance):
    keys = {key: chance.randint(1, 8) for key in ("first_row", "last_row", "first_column", "last_column")}
    keys["header_row"] = chance.choice([0, 1, 3, [2, 4]])
    return Format(**{key: value for key, value in keys.items() if chance.random() < 0.1})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", seeds(8))
def test_a_result_or_a_refusal(seed):
    chance = random.Random(seed)
    for _ in range(60):
        sheets = [random_sheet(chance, f"S{number}") for number in range(chance.choice([1, 1, 1, 2]))]
        sheets += chance.choice([[], [], [], sheets[:1]])
        assert 0 <= closing_notes(sheets[0].columns) <= sheets[0].height
        try:
            tables, skipped = choose_tables(sheets, random_format(chance))
        except Refused as refusal:
            assert all(Format(**keys) for keys in refusal.formats)
            continue
        assert len(tables) + len(skipped) == len(sheets)
        for table in tables:
            assert len(table.headers) == len(table.positions) > 0
            assert max(table.header_rows, default=0) < table.first_row
            assert all(table.first_row <= row <= (table.last_row or table.sheet.height) for row in table.set_aside)
            assert table.grand_total is None or table.set_aside[table.grand_total] == "total_row"
