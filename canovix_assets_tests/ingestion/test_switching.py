import shutil

from canovix_assets.store import catalog
from canovix_assets_tests.editions import COLUMNS, edition, loaded, served, statuses

CAPPED = [COLUMNS[0], {**COLUMNS[1], "max": 1}]
LABELLED = [*COLUMNS, {"name": "label", "from": "name", "labels": "labels.csv"}]


def test_an_edit_reloads_every_release_from_the_archive(project, either_ledger):
    loaded(project, "series", {"2023": 1, "2024": 2})
    shutil.rmtree(project.configs / "data")
    project.config("d", releases="series", columns=[COLUMNS[0], {"name": "amount"}])
    assert statuses(project.ingest("d")) == {"2023": "published", "2024": "published"}
    assert served(project) == {"2023": "1", "2024": "2"}


def test_an_edit_that_fails_on_one_release_switches_none(project):
    loaded(project, "series", {"2023": 1, "2024": 2})
    before = project.query("FROM silver.d ORDER BY ALL")
    project.config("d", releases="series", columns=CAPPED)
    assert statuses(project.ingest("d", release="2023")) == {"2023": "withheld", "2024": "failed"}
    assert project.query("FROM silver.d ORDER BY ALL") == before
    assert catalog.dataset(project.home, "d").config.columns[1].max is None
    assert len(list((project.home.path / "runs/d").iterdir())) == 3, "the withheld run left nothing"


def test_a_title_or_a_kind_changes_without_a_reload(project):
    loaded(project, "series", {"2023": 1, "2024": 2})
    project.config("d", releases="snapshot", columns=COLUMNS, title="New")
    assert set(statuses(project.ingest("d")).values()) == {"unchanged"}
    assert catalog.dataset(project.home, "d").title == "New"
    assert served(project) == {"2024": 2}


def test_a_single_dataset_that_becomes_a_series_does_not_count_twice(project):
    loaded(project, "single", {"2023": 1})
    project.config("d", releases="series", columns=COLUMNS)
    project.ingest("d")
    assert served(project) == {"2023": 1}
    project.config("d", releases="single", columns=COLUMNS)
    project.ingest("d")
    assert served(project, "releases.d") == {"current": 1}


def test_a_broken_edition_does_not_hold_up_an_edit(project):
    loaded(project, "series", {"2023": 1})
    project.write("data/d/2023.csv", edition(2, broken=4))
    project.write("data/d/2024.csv", edition(3, broken=4))
    project.ingest("d")
    project.config("d", releases="series", columns=COLUMNS, key="name")
    project.ingest("d")
    stored = catalog.dataset(project.home, "d")
    assert stored.key == ("name",) and served(project) == {"2023": 1}
    assert [run.status for run in stored.latest] == ["failed", "failed"]


def test_an_acceptance_outlives_an_edit_only_while_the_reasons_are_the_same(project):
    project.config("d", columns=COLUMNS)
    project.write("data/d/f.csv", edition(2, broken=2))
    project.ingest("d", accept=True)
    project.config("d", columns=COLUMNS, key="name")
    assert statuses(project.ingest("d")) == {"current": "published"}
    project.config("d", columns=CAPPED)
    assert statuses(project.ingest("d")) == {"current": "failed"}


def test_an_edited_label_file_reloads(project):
    project.write("labels.csv", "item0,old\n")
    loaded(project, "single", {"f": 1}, columns=LABELLED)
    project.write("labels.csv", "item0,new\n")
    project.ingest("d")
    assert project.query("SELECT max(label) FROM silver.d") == [("new",)]
