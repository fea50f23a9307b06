import shutil

import pyarrow.parquet as pq
import pytest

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
    project.config("d", columns=COLUMNS, gate={"max_rejected_pct": 20})
    assert statuses(project.ingest("d")) == {"current": "published"}, "a looser gate does not revoke it"
    project.config("d", columns=CAPPED)
    assert statuses(project.ingest("d")) == {"current": "failed"}


def test_an_edited_label_file_reloads(project):
    project.write("labels.csv", "item0,old\n")
    loaded(project, "single", {"f": 1}, columns=LABELLED)
    project.write("labels.csv", "item0,new\n")
    project.ingest("d")
    assert project.query("SELECT max(label) FROM silver.d") == [("new",)]


@pytest.mark.parametrize(("declared", "reload"), [(True, "passes"), (False, "fails")])
def test_a_dropped_column_leaves_everything_but_the_archive(project, cli, tmp_path, declared, reload):
    before = [*COLUMNS, {"name": "patient", "source": "Pacient"}] if declared else []
    project.config("d", releases="snapshot", key="name", columns=before, gate={"max_rejected_pct": 50})
    project.config("m", source={"sql": "FROM silver.d"})
    for year, last in ((2023, "Secretescu"), (2024, "Secret")):
        project.write(f"data/d/{year}.csv", f"name,amount,Pacient\na,1,Secret\nb,2,{last}\nb,2,{last}\n")
    assert cli("ingest", "d").code == cli("backup", tmp_path / "backup").code == 0
    field = project.query("DESCRIBE silver.d")[2][0]
    assert cli("records", "d", "--key", "a", "--set", f"{field}=Secretu", "--reason", "x").code == 0

    after = [*(CAPPED if reload == "fails" else COLUMNS), {"name": "who", "source": "pacient", "personal": "drop"}]
    project.config("d", releases="snapshot", key="name", columns=after, gate={"max_rejected_pct": 50})
    assert cli("ingest", "d").code == (reload == "fails")
    assert cli("verify").code == cli("backup", tmp_path / "backup").code == 0
    assert project.query("SELECT name, amount FROM gold.m ORDER BY 1") == [("a", 1), ("b", 2)]
    explained = cli("explain", "d", "--release", "2024", "--row", 2)
    assert explained.code == 0 and "Secret" not in explained.out + cli("findings", "d").out
    for root in (project.home.path, tmp_path / "backup"):
        for file in root.rglob("*.*"):
            content = str(pq.read_table(file).to_pylist()).encode() if file.suffix == ".parquet" else file.read_bytes()
            assert b"Secret" not in content, file

    project.config("d", releases="snapshot", key="name", columns=before, gate={"max_rejected_pct": 50})
    assert cli("ingest", "d").code == 0 and "Secret" in cli("query", "FROM silver.d").out, "the archive still has it"


def test_a_column_that_is_no_longer_kept_in_clear_is_not_served_when_the_reload_fails(project, cli):
    project.write("data/d/f.csv", "name,amount,id\na,2,in clear\n")
    patches = [{"column": "id", "set": "Secret", "reason": "x"}, {"column": "amount", "set": 3, "reason": "A typo"}]
    project.config("d", columns=[*COLUMNS, {"name": "id", "personal": "keep"}], patches=patches)
    project.ingest("d")
    project.config("d", columns=[*CAPPED, {"name": "id"}])
    assert statuses(project.ingest("d")) == {"current": "failed"}
    assert project.query("SELECT COLUMNS('^[a-z]') FROM silver.d") == [("a", 3)]
    assert "A typo" in cli("explain", "d", "--row", 2).out, "its other patches still explain themselves"
    assert b"Secret" not in (project.home.path / "ledger.sqlite").read_bytes()
