import pytest

COLUMNS = [{"name": "judet"}, {"name": "someri", "type": "integer"}]
FIRST = "judet,someri\nAlba,10\nArad,25\nCluj,400\n"
CORRECTED = "someri,judet\n11,Alba\n25,Arad\n400,Cluj\n"
RECOUNTED = "judet,someri\nAlba,11\nArad,26\nCluj,401\n"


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
        ("femei_2024-05.csv", RECOUNTED, {}, 873),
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
