from dataclasses import replace

import pyarrow as pa
import pytest

from canovix_assets.config.table import Format
from canovix_assets.layout.streamed import closing_notes
from canovix_assets.layout.table import locate
from canovix_assets.layout.totals.streamed import says_total_or_part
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
    assert says_total_or_part(pa.array(labels)).tolist() == [True] * 3 + [False] * 7
