import gc
import io
import os
import shutil
from datetime import timedelta

import pytest

from canovix_assets.maintenance.pruning import prune
from canovix_assets.store import catalog, releases, schema
from canovix_assets.store.citations import cite
from canovix_assets.store.connection import connect
from canovix_assets.store.home import Home
from canovix_assets_tests.editions import COLUMNS, edition, loaded, served

TABLES = ("silver.d", "releases.d", "quarantine.d")


def everything(home):
    connection = connect(home)
    return [connection.execute(f"FROM {table} ORDER BY ALL").fetchall() for table in TABLES]


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.unlink()
    file.write_bytes(content)


@pytest.fixture
def lived_in(project):
    """Labels from outside the config's folder, a superseded run, and a failed one."""
    project.write("../labels.csv", "item0,first\n")
    columns = [*COLUMNS, {"name": "label", "from": "name", "labels": "../labels.csv"}]
    loaded(project, "series", {"2023": 1, "2024": 2}, columns=columns)
    project.write("data/d/2023.csv", edition(3))
    project.write("data/d/2024.csv", edition(4, broken=3))
    project.ingest("d")
    return project


def test_verify_names_each_damaged_file_and_its_remedy_works(lived_in, cli):
    assert cli("verify").code == 0
    run = catalog.dataset(lived_in.home, "d").published[0]
    (file,) = catalog.source_files(lived_in.home, run.file_ids)
    flip_a_byte(lived_in.home.raw_path(file.checksum))
    lived_in.home.paths(run.silver)[0].unlink()
    result = cli("verify", "--json")
    assert result.code == 1
    assert {(found["what"], found["problem"]) for found in result.json} == {
        ("the archived file 2023.csv", "does not match its checksum"),
        (f"the rows of release 2023, run {run.id}", "is missing"),
    }
    refusal = cli("rebuild")
    assert refusal.code == 1 and "2023.csv" in refusal.err
    cli("ingest", "d", "--force")
    cli("rebuild")
    assert cli("verify").code == 0


def test_verify_notices_a_report_that_disagrees_with_the_rows(lived_in, cli):
    run = catalog.dataset(lived_in.home, "d").published[0]
    report = catalog.report(lived_in.home, run) | {"rows_served": 5}
    with lived_in.home.write() as ledger:
        ledger.execute(schema.run_details.update().filter_by(run_id=run.id).values(report=report))
    result = cli("verify")
    assert result.code == 1 and "does not reconcile" in result.out and "holds 4 served rows" in result.out


def test_rebuild_needs_only_the_archive_and_the_ledger(either_ledger, lived_in, cli):
    before = everything(lived_in.home)
    superseded = catalog.runs(lived_in.home, "d")[0]
    cite(lived_in.home, [superseded])
    shutil.rmtree(lived_in.configs)
    shutil.rmtree(lived_in.home.path / "runs")
    (lived_in.root / "labels.csv").unlink()
    assert cli("rebuild").code == 0
    assert everything(lived_in.home) == before
    assert cli("verify").code == 0 and not catalog.runs(lived_in.home, "d")[0].pruned, "the cited run is back too"


def test_rebuild_under_newer_rules_makes_new_runs(project, cli, monkeypatch):
    loaded(project, "series", {"2023": 1, "2024": 2})
    monkeypatch.setattr("canovix_assets.pipeline.identity.PIPELINE_VERSION", "next")
    result = cli("rebuild")
    assert result.code == 0 and "new runs" in result.err
    assert served(project) == {"2023": 1, "2024": 2} and len(catalog.runs(project.home, "d")) == 4


def test_prune_waits_a_day_and_keeps_what_is_served_raw_or_reported(either_ledger, lived_in, cli):
    home, before = lived_in.home, everything(lived_in.home)
    old, raw = catalog.runs(home, "d")[0], sorted((home.path / "raw").rglob("*"))
    assert prune(home).files == 0
    with home.write() as ledger:
        aged = {"superseded_at": schema.now() - timedelta(hours=25)}
        ledger.execute(schema.runs.update().filter_by(id=old.id), aged)
    assert prune(home).files == 2
    assert not any(path.exists() for path in home.paths(old.silver))
    assert catalog.report(home, old)["rows_served"] == 4
    cite(home, catalog.dataset(home, "d").published[:1])
    lived_in.ingest("d", release="2023", force=True)
    before = everything(home)
    assert prune(home, timedelta(0)).files == 0, "a cited run stays"
    assert everything(home) == before and sorted((home.path / "raw").rglob("*")) == raw
    assert cli("verify").code == 0


def test_remove_asks_then_leaves_nothing_but_what_others_share(either_ledger, lived_in, cli, monkeypatch):
    loaded(lived_in, "single", {"f": 1}, dataset_id="other")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert cli("remove", "d").code == 1 and served(lived_in)
    assert cli("remove", "d", "--yes").code == 0
    assert cli("query", "FROM silver.d").code == 2
    assert lived_in.query("SELECT DISTINCT dataset_id FROM meta.source_files") == [("other",)]
    assert len(list((lived_in.home.path / "raw").glob("*/*"))) == 1
    assert [folder.name for folder in (lived_in.home.path / "runs").iterdir()] == ["other"]
    assert b"2023.csv" not in (lived_in.home.path / "warehouse.duckdb").read_bytes()
    assert cli("verify").code == 0


def test_a_removed_dataset_returns_only_when_it_is_named(project, cli):
    loaded(project, "single", {"f": 1})
    cli("remove", "d", "--yes")
    assert cli("ingest", "--all", "--json").json == cli("list", "--json").json == []
    assert cli("ingest", "d").code == 0 and served(project) == {"current": 1}
    assert catalog.removed(project.home) == set()


def test_removing_a_release_serves_the_one_before(project, cli):
    loaded(project, "snapshot", {"2023": 1, "2042": 2})
    assert cli("remove", "d", "--release", "2042", "--yes").code == 0
    assert served(project) == {"2023": 1}


def test_a_backup_is_updated_and_restored(either_ledger, lived_in, cli, tmp_path, monkeypatch):
    assert cli("backup", tmp_path / "backup").code == 0
    lived_in.write("data/d/2024.csv", edition(5))
    lived_in.ingest("d")
    assert " 3 new files" in cli("backup", tmp_path / "backup").out
    assert cli("restore", tmp_path / "backup").code == 2, "never over a home that holds data"
    monkeypatch.delenv("CANOVIX_DATABASE_URL", raising=False)
    monkeypatch.setenv("CANOVIX_HOME", str(tmp_path / "restored"))
    assert cli("restore", tmp_path / "backup").code == 0
    assert everything(Home.open()) == everything(lived_in.home)
    assert Home.open().secret == lived_in.home.secret
    assert cli("verify").code == 0
    assert {entry["status"] for entry in cli("ingest", "d", "--json").json} == {"unchanged"}


def test_a_damaged_backup_is_mended_by_the_next_and_never_blocks_a_restore(lived_in, cli, tmp_path, monkeypatch):
    cli("backup", backup := tmp_path / "backup")
    part = backup / catalog.dataset(lived_in.home, "d").published[0].silver[0].path
    flip_a_byte(part)
    assert " 1 new file " in cli("backup", backup).out
    flip_a_byte(part)
    monkeypatch.setenv("CANOVIX_HOME", str(tmp_path / "restored"))
    result = cli("restore", backup)
    assert result.code == 0 and "damaged in the backup" in result.err
    assert everything(Home.open()) == everything(lived_in.home) and cli("verify").code == 0


def test_a_backup_after_a_remove_keeps_the_one_before(lived_in, cli, tmp_path, monkeypatch):
    before = everything(lived_in.home)
    cli("backup", backup := tmp_path / "backup")
    cli("remove", "d", "--yes")
    said = cli("backup", backup).out
    cli("backup", backup)
    (earlier,) = backup.glob("before-*")
    assert str(earlier) in said and not list(backup.glob("raw/*/*"))
    assert cli("restore", earlier).code == cli("verify").code == 0
    assert everything(lived_in.home) == before


@pytest.mark.parametrize("loss", ["file", "rows"])
def test_an_emptied_ledger_is_a_fault_and_prune_deletes_nothing(lived_in, cli, tmp_path, loss):
    home, before = lived_in.home, everything(lived_in.home)
    cli("backup", tmp_path / "backup")
    if loss == "rows":
        with home.write() as ledger:
            releases.forget_dataset(ledger, "d")
    else:
        gc.collect()
        home.close()
        for file in home.path.glob("ledger.sqlite*"):
            file.write_bytes(b"")
    parts = sorted(home.path.rglob("*.parquet"))
    for command in (["verify"], ["prune", "--older-than", 0], ["backup", tmp_path / "backup"]):
        result = cli(*command)
        assert result.code == 1 and "ledger" in result.out + result.err
    assert sorted(home.path.rglob("*.parquet")) == parts
    assert cli("restore", tmp_path / "backup").code == 0 and everything(Home.open()) == before


def test_the_home_and_its_backups_are_private(project, cli, tmp_path):
    folders = project.root / ".canovix", tmp_path / "backup"
    for folder in folders:
        folder.mkdir(mode=0o755)
    loaded(project, "single", {"f": 1})
    cli("backup", tmp_path / "backup")
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700, 0o700]


def test_a_backup_moves_a_home_onto_postgresql(lived_in, cli, tmp_path, monkeypatch, postgres_url):
    cli("backup", tmp_path / "backup")
    monkeypatch.setenv("CANOVIX_DATABASE_URL", postgres_url)
    monkeypatch.setenv("CANOVIX_HOME", str(tmp_path / "restored"))
    assert cli("restore", tmp_path / "backup").code == 0
    lived_in.write("data/d/2024.csv", edition(5))
    assert cli("ingest", "d").code == 0, "the recovery's alert takes the next id"


def test_a_backup_never_overwrites_something_else(lived_in, cli, tmp_path, monkeypatch):
    assert cli("backup", lived_in.configs).code == cli("backup", lived_in.home.path / "inside").code == 2
    cli("backup", tmp_path / "backup")
    monkeypatch.setenv("CANOVIX_HOME", str(tmp_path / "empty"))
    assert "another home" in cli("backup", tmp_path / "backup").err


@pytest.fixture
def companies(project, cli):
    """The sample that has a history, feeds the register, and has been searched for errors."""
    cli("init", project.root)
    assert cli("ingest", "sample_companies").code == cli("findings", "sample_companies").code == 0
    return project


def test_rebuild_restores_the_derived_tables_too(companies, cli):
    tables = ["records.sample_companies", "changes.sample_companies", "meta.entities", "meta.entity_rows"]
    assert cli("query", "SELECT count(*) FROM records.sample_companies", "--save", "m").code == 0
    tables.append("gold.m")
    before = [companies.query(f"FROM {table} ORDER BY ALL") for table in tables]
    for folder in ("runs", "derived"):
        shutil.rmtree(companies.home.path / folder)
    assert cli("rebuild").code == cli("verify").code == 0
    assert all(before) and [companies.query(f"FROM {table} ORDER BY ALL") for table in tables] == before


def test_remove_takes_a_dataset_out_of_history_and_the_register(companies, cli):
    assert cli("remove", "sample_companies", "--yes").code == cli("verify").code == 0
    assert companies.query("FROM meta.entities") == companies.query("FROM meta.findings") == []
    assert list(companies.home.path.rglob("*.parquet")) == []


def test_a_fault_in_history_never_unpublishes_a_load(project, cli):
    project.config("d", columns=COLUMNS, releases="snapshot", key="name")
    project.write("data/d/2024.csv", edition(1))
    (project.home.path / "derived").write_text("a file where the folder should be")
    result = cli("ingest", "d")
    assert result.code == 1 and "history could not be brought up to date" in result.err
    assert served(project) == {"2024": 1}


def test_prune_deletes_a_half_written_file_after_a_day(project, cli):
    (folder := project.home.path / "portal").mkdir()
    for name in (".old.partial", ".new.partial", "old.json"):
        (folder / name).touch()
        if "old" in name:
            os.utime(folder / name, (0, 0))
    assert cli("prune").code == 0
    assert sorted(file.name for file in folder.iterdir()) == [".new.partial", "old.json"]
