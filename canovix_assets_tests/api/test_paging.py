import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from canovix_assets.maintenance.pruning import prune
from canovix_assets.maintenance.removing import remove_release
from canovix_assets.querying import selection, tables
from canovix_assets.querying.catalogue import Catalogue
from canovix_assets.querying.datasets import open_rows
from canovix_assets.querying.query import Query
from canovix_assets.store import catalog
from canovix_assets_tests.editions import edition, loaded

COLUMNS = [{"name": "id", "type": "integer"}, {"name": "grade", "type": "integer"}, {"name": "town"}]


def publish_ties(project, first):
    """Three files, in which nearly every value is a tie or NULL."""
    luck = random.Random(first)
    for file in range(3):
        ids = range(first + file * 70, first + (file + 1) * 70)
        rows = [f"{id},{luck.choice(['', '1', '2'])},{luck.choice(['', 'Iași', 'IASI', 'Olt'])}" for id in ids]
        project.write(f"data/d/{'abc'[file]}.csv", "\n".join(["id,grade,town", *rows]))
    assert project.ingest("d")[0].status == "published"


@pytest.mark.parametrize(
    ("parameters", "sql"),
    [
        ({}, "ORDER BY id"),
        ({"sort": "-grade"}, "ORDER BY grade DESC NULLS LAST, id"),
        (
            {"sort": "town,grade", "town__ne": "olt"},
            "WHERE town IS DISTINCT FROM 'Olt' ORDER BY town IS NULL, grade, id",
        ),
    ],
)
def test_each_row_comes_once_through_ties_nulls_and_a_load(project, api, monkeypatch, parameters, sql):
    monkeypatch.setattr(selection, "HEAD_ROWS", 40)
    monkeypatch.setattr(selection, "SCATTERED_ROWS", 50)
    monkeypatch.setattr(tables, "CHUNK_ROWS", 100)
    project.config("d", columns=COLUMNS, format={"header_row": 1})
    publish_ties(project, 1000)
    expected, seen = [id for (id,) in project.query(f"SELECT id FROM silver.d {sql}")], []
    for number, page in enumerate(api.pages("datasets/d/rows", limit=17, **parameters)):
        seen += [row["id"] for row in page["data"]]
        assert page["total"] == len(expected)
        if number in (1, 4):
            publish_ties(project, 5000 * number)
    assert seen == expected
    assert api.read("datasets/d/rows", **parameters)["data"][0]["id"] >= 20_000


def test_the_unpacked_copy_gives_the_same_rows(stocked_project):
    catalogue = Catalogue(stocked_project.home)
    towns = open_rows(catalogue.engine, catalogue.dataset("towns"), Query())
    copy = selection.UnpackedCopy(catalogue.engine, towns.table)
    copy.make(batch_cells=45)
    with catalogue.engine.session() as session:
        rows = towns.select(session, Query()).page(0, 7)
    assert len(copy.batches) == 3
    assert copy.take(list(towns.table.columns), [0, 3, 4, 6]).to_pylist() == [rows[at] for at in (0, 3, 4, 6)]


def test_a_cursor_carries_its_question(stocked):
    first = stocked.read("datasets/towns/rows", county="iasi", sort="-id", select="id", limit=1)
    assert stocked.read("datasets/towns/rows", cursor=first["next"])["data"] == [{"id": 3}]
    assert stocked.read("datasets/towns/rows", cursor=first["next"], limit=5)["data"] == [
        {"id": 3},
        {"id": 2},
        {"id": 1},
    ]
    assert stocked.problem("datasets/towns/rows", cursor=first["next"], county="cluj") == (400, "cursor")
    for elsewhere in ("towns/aggregate", "towns/quarantine", "sample_schools/rows"):
        assert stocked.problem(f"datasets/{elsewhere}", cursor=first["next"]) == (400, "cursor")


def test_a_cursor_with_any_letter_changed_is_refused(stocked):
    cursor = stocked.read("datasets/towns/rows", limit=1)["next"]
    changed = [f"{cursor[:at]}{chr(ord(letter) + 1)}{cursor[at + 1 :]}" for at, letter in enumerate(cursor)]
    for wrong in (*changed, cursor[:-1], f"{cursor}A", f"{cursor}ș", "..."):
        assert stocked.problem("datasets/towns/rows", cursor=wrong) == (400, "cursor")


def test_a_cursor_ends_when_its_run_is_pruned(project, api):
    loaded(project, "snapshot", {"2024": 1})
    cursor = api.read("datasets/d/rows", limit=1)["next"]
    project.write("data/d/2024.csv", edition(2))
    project.ingest("d")
    assert api.read("datasets/d/rows", cursor=cursor)["data"][0]["amount"] == 1
    prune(project.home, timedelta(0))
    assert api.problem("datasets/d/rows", cursor=cursor) == (410, "cursor")


def test_a_cursor_does_not_outlive_what_was_withheld(project, api):
    loaded(project, "snapshot", {"2023": 1, "2024": 2})
    older, newer = (api.read("datasets/d/rows", limit=1, release=release)["next"] for release in ("2023", "2024"))
    remove_release(project.home, "d", "2024")
    assert api.problem("datasets/d/rows", cursor=newer) == (410, "cursor")
    columns = [{"name": "name", "personal": "drop"}, {"name": "amount", "type": "integer"}]
    project.config("d", releases="snapshot", columns=columns)
    project.ingest("d")
    assert "item" not in api.get("/v1/datasets/d/rows", params={"cursor": older}).text


def test_twenty_clients_during_loads_each_see_one_edition(project, api):
    loaded(project, "snapshot", {"2024": 1})

    def read(_):
        pages = api.pages("datasets/d/rows", limit=3, q="item")
        return [row["amount"] for page in pages for row in page["data"]]

    with ThreadPoolExecutor(20) as pool:
        for amount in (2, 3):
            reading = pool.map(read, range(60))
            project.write("data/d/2024.csv", edition(amount))
            project.ingest("d")
            assert all(amounts in ([amount - 1] * 4, [amount] * 4) for amounts in reading)


@pytest.mark.parametrize("path", ["rows", "export.csv", "quality"])
def test_an_etag_holds_until_the_next_load(project, api, path):
    loaded(project, "snapshot", {"2024": 1})
    held = {"If-None-Match": api.get(f"/v1/datasets/d/{path}").headers["etag"]}
    assert api.get(f"/v1/datasets/d/{path}", headers=held).status_code == 304
    project.write("data/d/2024.csv", edition(2))
    project.ingest("d")
    assert api.get(f"/v1/datasets/d/{path}", headers=held).status_code == 200


def test_a_lost_part_is_never_an_empty_table(project, api):
    loaded(project, "snapshot", {"2024": 1})
    project.home.paths(catalog.dataset(project.home, "d").served[0].silver)[0].unlink()
    assert api.problem("datasets/d/rows")[0] == api.problem("datasets/d/export.csv")[0] == 503
