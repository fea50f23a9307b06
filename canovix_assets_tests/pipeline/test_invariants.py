"""The result depends on a file's cells, never on how the work was cut up or how the file was saved."""

import csv
import io
import random

import openpyxl
import pytest

COLUMNS = [
    {"name": "cod", "required": True},
    {"name": "oras", "allowed": ["Arad", "Iași", "Târgu Mureș"]},
    {"name": "suma", "type": "decimal", "min": 0},
    {"name": "numar", "type": "integer", "required": True},
    {"name": "zi", "type": "date"},
]


def messy_rows(seed):
    """Most of the evidence is rare, so it comes late and overturns blocks that were already staged."""
    luck = random.Random(seed)

    def pick(usual, *rare):
        return luck.choice(rare) if luck.random() < 0.02 * len(rare) else usual

    rows = [[column["name"] for column in COLUMNS]]
    for number in range(240):
        row = [
            pick(f"A{luck.randrange(900)}", "", "A1"),
            pick(luck.choice(["Arad", "Iași"]), " Târgu\nMureș", "n/a", 'Sat, "Nou"'),
            pick(f"{luck.randrange(1, 999)}.{luck.randrange(1000):03}", "-1", "abc"),
            pick(f"{luck.randrange(1, 99)}.000", "12", "*"),
            pick(f"0{luck.randrange(1, 9)}/02/2020", "-"),
        ]
        if number > 200:
            row[2:] = pick(row[2], "3,14159"), pick(row[3], "2.5"), pick(row[4], "02/28/2020")
        rows.append(pick(row, [""] * 5, rows[0]) if 30 < number < 230 else row)
    return rows


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def outcome(result):
    counts = {key: value for key, value in result.report.items() if key != "files"}
    quarantine = [(row["_row"], row["reasons"], row["raw_payload"], row["_key"]) for row in result.quarantine]
    return result.table.schema, result.rows, result.table["_row"].to_pylist(), quarantine, counts


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("config", [{"columns": COLUMNS, "key": ["cod"]}, {}], ids=["declared", "inferred"])
def test_block_size_and_threads_change_nothing(load, in_blocks, seed, config):
    text = as_csv(messy_rows(seed))
    whole = load(text, **config)
    assert (
        whole.report["source_rows"]
        == 240
        == len(whole.rows) + len(whole.quarantine) + whole.report["padding_rows_dropped"]
    )

    for block_bytes, threads in ((700, 1), (1900, 4)):
        in_blocks(block_bytes, threads)
        streamed = load(text, **config)
        assert len(streamed.loaded.silver) > 3
        assert outcome(streamed) == outcome(whole)


@pytest.mark.parametrize("seed", range(2))
def test_the_container_changes_nothing(load, seed):
    rows, book, saved = messy_rows(seed), openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    saves = [as_csv(rows), as_csv(rows, delimiter="\t", quoting=csv.QUOTE_ALL).encode("utf-16"), saved.getvalue()]

    first, *others = (outcome(load({"file": save}, columns=COLUMNS, key=["cod"])) for save in saves)

    assert others == [first, first]
