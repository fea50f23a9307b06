"""Small files under one header are opened together, and give what each would give alone."""

import logging
import random

import pytest

from canovix_assets_tests.seeded import seeds

HEADER = "Judet;Firma;Angajati;Cifra"


def sum_of(name, parts):
    return [name, name, sum(row[2] for row in parts), sum(row[3] for row in parts)]


def with_subtotals(rows):
    groups = [rows[start : start + 4] for start in range(0, len(rows) - 3, 4)]
    return [row for group in groups for row in (sum_of(f"Zona {group[0][1]}", group), *group)]


def with_row(place, row):
    return lambda rows: [*rows[:place], row, *rows[place:]]


#: The first four leave a flat list.
CHANGES = [
    *[list] * 3,
    lambda rows: [*rows[:30], ["", "", "", ""], [""], *rows[30:]],
    lambda rows: [*rows, sum_of("TOTAL", rows)],
    lambda rows: [*rows, sum_of("Zona", rows)],
    with_subtotals,
    lambda rows: [*rows, ["Sursa: made up", "", "", ""]],
    with_row(0, ["Regiunea Centru", "", "", ""]),
    with_row(60, HEADER.split(";")),
    with_row(0, ["A", "B", 1, 2]),
    with_row(40, ["", "din care: export", 1, 50]),
    with_row(70, ["Alba", "Alfa", 1, 50, "surplus"]),
    with_row(20, ["Alba", '"Alfa; Beta\nSRL"', 1, 50]),
    lambda rows: [["" if n % 5 else f"Oras {n}", *row[1:]] for n, row in enumerate(rows)],
    lambda rows: rows[:20],
]


def small_file(luck, number, change=list, header=HEADER, encoding="utf-8"):
    rows = []
    for n in range(luck.randrange(110, 140)):
        county = luck.choice(["Alba", "Argeş", "Cluj"])
        rows.append([county, f"Firma {number}-{n}", luck.randrange(1, 90), luck.randrange(99, 90_000)])
    lines = [header, *(";".join(map(str, row)) for row in change(rows))]
    return ("\n".join(lines) + luck.choice(["", "\n"])).encode(encoding)


@pytest.mark.parametrize("seed", seeds(1))
def test_opening_files_together_changes_nothing(load, monkeypatch, caplog, seed):
    luck = random.Random(seed)
    changes = [list, *luck.sample(CHANGES, len(CHANGES))]
    files = {f"part{number:02}x.csv": small_file(luck, number, change) for number, change in enumerate(changes)}
    files["respelled.csv"] = small_file(luck, 98, header=HEADER.upper())
    files["windows.csv"] = small_file(luck, 99, encoding="cp1250")

    with caplog.at_level(logging.DEBUG, "canovix_assets.pipeline.siblings"):
        together = load(files)
    monkeypatch.setattr("canovix_assets.pipeline.siblings.FEWEST_FILES", len(files) + 1)
    alone = load(files)

    assert "4 of 18 files are flat lists" in caplog.text
    assert (together.table, together.quarantine, together.report) == (alone.table, alone.quarantine, alone.report)
    assert together.loaded.readings == alone.loaded.readings
