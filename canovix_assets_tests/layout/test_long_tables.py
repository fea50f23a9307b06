from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from canovix_assets.config.table import Format
from canovix_assets.layout.long.signs import chained_subtotal
from canovix_assets.layout.long.totals import confirm_totals, total_labelled
from canovix_assets.layout.streamed import closing_notes
from canovix_assets.layout.table import locate
from canovix_assets_tests.layout.drawing import drawn


def test_only_the_top_of_a_long_file_is_searched():
    head = replace(drawn(". Ferme\n H Județ|Ferme\n d Total|585\n d Alba|412\n d Arad|173"), is_head=True)
    table = locate(head, Format())
    assert (table.header_rows, table.is_searched, table.set_aside) == ((2,), False, {})


@pytest.mark.parametrize(
    ("ending", "count"),
    [
        ("", 0),
        ("\n d Cluj||", 0),
        ("\n .\n T Total|58|2069", 0),
        ("\n .\n N Sursa: APIA\n N Întocmit,||Director,\n .", 4),
    ],
)
def test_closing_notes(ending, count):
    assert closing_notes(drawn("d Alba|41|1203\n d Arad|17|866" + ending).columns) == count


def test_total_labels():
    labels = [
        "TOTAL",
        "Subtotal Alba",
        "Alba Total",
        "Spital",
        None,
        "Totalgaz",
        "TOTAL OIL S.R.L.",
        "",
        "Toplița",
        "T",
    ]
    assert total_labelled(pa.array(labels)).tolist() == [True] * 3 + [False] * 7


def confirmed(rows):
    """Rows are (how many it stands for, or a label; amounts...)."""
    is_candidate = np.array([isinstance(row[0], str) for row in rows])
    only = np.array([row[0] == "Total" for row in rows])
    counts = np.array([1 if isinstance(row[0], str) else row[0] for row in rows])
    is_total, grand = confirm_totals(np.array([row[1:] for row in rows], float), is_candidate, only, counts)
    return np.flatnonzero(is_total).tolist(), grand


def test_an_unlabelled_first_row_that_sums_the_rest():
    assert confirmed([("ROMANIA", 912_407, 3.1), (80_000, 912_400, 251_000.5), ("Zlatna", 7, 2.2)]) == ([0], 0)


def test_labelled_subtotals_between_runs():
    rows = [
        ("a", 4),
        (40_000, 500_113),
        ("Total A", 500_117),
        (30_000, 77_209),
        ("Total B", 77_209),
        ("Total", 577_326),
    ]
    assert confirmed(rows) == ([2, 4, 5], 5)


def test_firms_called_total_stay():
    rows = [("a", 4), (40_000, 500_113), ("Total Trans", 3), (2, 3), ("Total Gaz", 9), (900, 4000), ("z", 9)]
    assert confirmed(rows) == ([], None)


@pytest.mark.parametrize(
    "make",
    [
        lambda random, rows: random.geometric(0.7, rows),
        lambda random, rows: np.rint(random.pareto(0.8, rows)),
        lambda random, rows: np.sort(random.geometric(0.01, rows)),
        lambda random, rows: random.choice([0, 1, 2, 100], rows, p=[0.9, 0.08, 0.019, 0.001]),
        lambda random, rows: random.choice([-2, -1, 1, 2, 3000, 6000], rows, p=[0.25, 0.25, 0.25, 0.248, 0.001, 0.001]),
    ],
)
def test_chance_makes_no_chain_of_subtotals(make):
    for seed in range(5):
        assert not chained_subtotal(make(np.random.default_rng(seed), 100_000).astype(float), np.arange(100_000))
