"""The result depends on a file's cells, never on how the work was cut up or how the file was saved."""

import csv
import io
import random

import openpyxl
import pytest

from canovix_assets_tests.seeded import seeds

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


@pytest.mark.parametrize("seed", seeds(8))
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


def county_files(seed):
    """Each is a few of the messy rows, so the files settle their conventions differently. Some state a total."""
    luck, (header, *rows) = random.Random(seed), messy_rows(seed)
    files = {}
    for number in range(12):
        own = [row for row in rows[20 * number : 20 * number + 20] if row != header]
        if luck.random() < 0.3:
            own[9] = luck.choice([own[9][:3], [*own[9], "surplus"]])
        if luck.random() < 0.4:
            own = [[f"B{number}{n}", "Arad", f"{n},5", str(700 + n * n), "01.02.2020"] for n in range(6)]
            own.append(["TOTAL", "", "18,0", luck.choice(["4255", "4256"]), ""])
        files[f"county{number:02}.csv"] = as_csv([header, *own])
    return files


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize(
    "config",
    [{"columns": [*COLUMNS, {"name": "judet", "token": r"county(\d+)"}], "key": ["cod"]}, {}],
    ids=["declared", "inferred"],
)
def test_bundling_small_files_changes_nothing(load, monkeypatch, seed, config):
    def result(most_tables):
        monkeypatch.setattr("canovix_assets.pipeline.bundles.MOST_TABLES", most_tables)
        loaded = load(county_files(seed), **config)
        return loaded.table, *loaded.quarantine, loaded.report

    assert result(3) == result(50) == result(1)


def test_small_files_share_a_part_unless_they_read_a_value_differently(load):
    files = {f"{name}.csv": f"oras;suma\n{name};1.234\n{name}2;{other}\n" for name, other in (("a", 5), ("b", 7))}
    columns = [{"name": "oras"}, {"name": "suma", "type": "decimal"}]

    assert len(load(files, columns=columns).loaded.silver) == 1
    mixed = load({"a.csv": "oras;suma\na;1.234\na2;7.5\n", "c.csv": "oras;suma\nc;1.234\nc2;2,5\n"}, columns=columns)
    assert [float(amount) for _, amount in mixed.rows] == [1.234, 7.5, 1234, 2.5]


def test_files_of_few_but_long_cells_are_not_held_in_memory_together(load):
    files = {f"{name}.csv": "loc;contur\n" + "".join(f"{name}{n};{'x' * 80_000}\n" for n in range(40)) for name in "ab"}

    assert len(load(files).loaded.silver) == 2


@pytest.mark.parametrize("seed", seeds(2))
def test_the_container_changes_nothing(load, seed):
    rows, book, saved = messy_rows(seed), openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    saves = [as_csv(rows), as_csv(rows, delimiter="\t", quoting=csv.QUOTE_ALL).encode("utf-16"), saved.getvalue()]

    first, *others = (outcome(load({"file": save}, columns=COLUMNS, key=["cod"])) for save in saves)

    assert others == [first, first]
