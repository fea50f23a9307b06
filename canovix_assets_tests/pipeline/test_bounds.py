"""A config's `last_row` never loses rows unnoticed, and one that a refusal offers never doubles a sum."""

import random

import pytest

from canovix_assets.errors import Refused
from canovix_assets.layout.refusals import TOO_LONG_TO_SEARCH

TOP = "Drog;Admiteri\nCanabis;1841\nHeroină;763\nCocaină;219\n"


def failures(result):
    return [problem["code"] for problem in result.report["gate"]["problems"]]


@pytest.mark.parametrize(
    "rest",
    [
        "Sedative;88\n",
        "Amfetamine;145\nSedative;88\nTOTAL;3056\n",
        "Total ilegale;2823\nAlcool;145\nTutun;88\nTotal legale;233\n",
        "Sedative;-\nTutun;88\n",
    ],
)
def test_records_that_run_on_fail_the_gate_unless_that_is_allowed(load, rest):
    assert failures(load(TOP + rest, format={"last_row": 4})) == ["cut_short"]

    allowed = load(TOP + rest, format={"last_row": 4}, gate={"allow_cut_short": True})
    assert (failures(allowed), len(allowed.rows)) == ([], 3)


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "TOTAL;2823\n",
        "TOTAL;2823\nUrban;2000\nRural;823\n",
        "Media;941\n",
        ";2823\n",
        "ROMANIA;2823\n",
        "Tabelul 2. Internări;\nOraș;Zile\nArad;12\nCluj;31\n",
        "Sursa: ANA;\n",
        ";\nSedative;88\n",
        "Oraș;Internări\nArad;12\nCluj;31\nDej;7\n",
    ],
)
def test_a_table_that_ends_at_last_row_passes(load, rest):
    assert failures(load(TOP + rest, format={"last_row": 4})) == []


def test_rows_that_add_up_to_their_total_are_whole(load):
    text = "Grup;Elevi\nTOTAL;3056\nBăieți;1841\nFete;1215\nUrban;2000\nRural;1056\n"

    assert failures(load(text, format={"last_row": 4})) == []


@pytest.mark.parametrize("last_row", [60, 61, 62, 170])
def test_a_streamed_table_is_checked_too(load, in_blocks, monkeypatch, last_row):
    in_blocks(500)
    monkeypatch.setattr("canovix_assets.reading.text.LARGEST_SHEET_BYTES", 1000)
    text = "Firma;Suma\n" + "".join(f"Firma {number};{number * 7919 % 9973}\n" for number in range(300))

    assert failures(load(text, format={"last_row": last_row})) == ["cut_short"]


@pytest.mark.parametrize("subtotal", ["Total {}", "{}", "Subtotal"])
@pytest.mark.parametrize("is_first", [True, False])
def test_the_keys_offered_past_the_size_limit_count_each_thing_once(load, in_blocks, monkeypatch, subtotal, is_first):
    in_blocks(2000)
    monkeypatch.setattr("canovix_assets.reading.text.LARGEST_SHEET_BYTES", 1000)
    monkeypatch.setattr("canovix_assets.limits.FULL_SEARCH_CELLS", 100)
    luck, lines, truth = random.Random(1), ["Loc;Femei;Barbati"], 0
    for group in range(40):
        rows = [(f"Sat {group}-{n}", luck.randrange(9000), luck.randrange(9000)) for n in range(luck.randint(3, 9))]
        total = (subtotal.format(f"Zona {group}"), sum(row[1] for row in rows), sum(row[2] for row in rows))
        lines += [";".join(map(str, row)) for row in ([total, *rows] if is_first else [*rows, total])]
        truth += total[1]
    text = "\n".join([*lines, ";;", "Oras;Spitale;Paturi", "Arad;3;910", "Cluj;9;4210", "Dej;1;380\n"])
    with pytest.raises(Refused) as refusal:
        load(text)

    try:
        result = load(text, format=refusal.value.formats[0])
    except Refused as second:
        assert (second.problem.is_a(TOO_LONG_TO_SEARCH), second.formats) == (True, [])
    else:
        assert (failures(result), sum(row[1] for row in result.rows)) == ([], truth)
