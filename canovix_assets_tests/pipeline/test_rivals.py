import random

import pytest

from canovix_assets.errors import Refused
from canovix_assets.validate import queries

COLUMNS = [{"name": "judet"}, {"name": "someri", "type": "integer"}]
FIRST = "judet,someri\nAlba,10\nArad,25\nCluj,400\n"
CORRECTED = "someri,judet\n11,Alba\n25,Arad\n400,Cluj\n"
RECOUNTED = "judet,someri\nAlba,11\nArad,26\nCluj,401\n"
FEWER = "judet,someri\nAlba,4\nArad,11\nCluj,187\n"


@pytest.fixture
def beside(project):
    def beside(name, text, **keys):
        project.config("d", **{"releases": "series", "columns": COLUMNS} | keys)
        project.write("data/d/somaj_2024-05.csv", FIRST)
        project.ingest("d")
        project.write(f"data/d/{name}", text)
        (outcome,) = project.ingest("d")
        return outcome, project.query("SELECT sum(someri) FROM silver.d")[0][0]

    return beside


@pytest.mark.parametrize("key", [[], ["judet"]])
def test_a_correction_under_another_name_replaces_the_file_that_it_repeats(beside, key):
    outcome, total = beside("date corectate mai 2024.csv", CORRECTED, key=key)
    assert (outcome.status, total) == ("published", 436)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("somaj_2024-05 (1).csv", CORRECTED),
        ("date corectate mai 2024.csv", RECOUNTED),
        ("situatie mai 2024.csv", "judet,someri\nAlba,10\nArad,26\nCluj,407\n"),
        ("somaj_2024-05 (1).csv", FEWER),
        ("erata mai 2024.csv", "judet,someri\nAlba,11\nArad,25\n"),
    ],
)
def test_what_may_be_another_edition_is_refused(beside, name, text):
    outcome, total = beside(name, text)
    assert (outcome.status, total) == ("refused", 435)
    assert name in outcome.reason


@pytest.mark.parametrize(
    ("name", "text", "keys", "expected"),
    [
        ("femei_2024-05.csv", FEWER, {}, 637),
        ("sud_2024-05_actualizat.csv", "judet,someri\nDolj,10\nOlt,25\n", {}, 470),
        ("somaj_2024-06.csv", CORRECTED, {"releases": "single"}, 871),
        ("femei_2024-05.csv", CORRECTED, {"columns": [*COLUMNS, {"name": "part", "token": "([a-z]+)_"}]}, 871),
    ],
)
def test_parts_of_one_table_load_together(beside, name, text, keys, expected):
    assert beside(name, text, **keys)[1] == expected


def test_ingest_names_the_file_that_it_leaves_out(project, cli):
    project.config("d", columns=COLUMNS)
    project.write("data/d/somaj.csv", FIRST)
    project.write("data/d/date corectate.csv", CORRECTED)
    assert "skipped somaj.csv: It is replaced by the later edition date corectate.csv" in cli("ingest", "d").err


def _listing(numbers, revision=1.0):
    rows = (
        f"{serial};firma {number};{round((1000 + number * 37) * revision)}" for serial, number in enumerate(numbers, 1)
    )
    return "\n".join(["nr;firma;suma", *rows, ""])


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(("revision", "said"), [(1, "the same rows"), (1.02, "nearly the same amounts")])
def test_an_edition_in_another_order_is_refused(load, in_blocks, is_long, revision, said):
    if is_long:
        in_blocks(3000)
    with pytest.raises(Refused, match=said):
        load({"a.csv": _listing(range(900)), "b.csv": _listing(reversed(range(900)), revision)})
    assert len(load({"a.csv": _listing(range(900)), "b.csv": _listing(range(900, 1800))}).rows) == 1800


def test_parts_that_share_common_rows_by_chance_load_together(load):
    chance = random.Random(1)
    rows = [f"oras {chance.randrange(60)};marca {chance.randrange(20)};{chance.choice('1112')}\n" for _ in range(6000)]
    files = {f"{start}.csv": "oras;marca;numar\n" + "".join(rows[start : start + 2000]) for start in (0, 2000, 4000)}
    assert len(load(files).rows) == 6000


def test_twins_are_found_among_many_files_without_comparing_every_pair(load, monkeypatch):
    compared, compare = [], queries.rows_not_in
    monkeypatch.setattr(queries, "rows_not_in", lambda *given: compared.append(given) or compare(*given))
    files = {f"{n}.csv": _listing(range(n * 5, n * 5 + 5)).replace(";", ";|"[n % 2]) for n in range(20)}
    assert len(load(files | {"again.txt": files["4.csv"].replace(";", "\t")}).rows) == 100
    assert len(compared) == 2
