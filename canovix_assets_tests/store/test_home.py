import shutil
import threading
import time
from datetime import timedelta

import pytest
from sqlalchemy.exc import DBAPIError

from canovix_assets.errors import ConfigError, Refused, Unavailable, describe_fault
from canovix_assets.maintenance.pruning import prune
from canovix_assets.store import catalog, schema, state
from canovix_assets.store.home import Home
from canovix_assets.store.workbench import reader
from canovix_assets_tests.editions import COLUMNS, loaded
from canovix_assets_tests.store.postgres_files import database_files_holding


@pytest.mark.parametrize("change", [schema.source_files.update().values(name="x"), schema.source_files.delete()])
def test_the_database_refuses_to_change_a_source_file(project, either_ledger, change):
    loaded(project, "single", {"f": 1})
    with pytest.raises((DBAPIError, Unavailable), match="insert-only"), project.home.write() as ledger:
        ledger.execute(change)


def test_a_home_from_a_newer_version_is_refused(project, either_ledger):
    with project.home.write() as ledger:
        ledger.execute(schema.format_version.update().values(version_num="99"))
    with pytest.raises(Refused, match="format 99, from a newer Canovix"):
        Home.open()


def test_rivals_make_one_home_and_lose_no_write(project, either_ledger):
    secrets = set()

    def rival():
        home = Home.open()
        secrets.add(home.secret)
        for _ in range(10):
            with home.write() as ledger:
                state.next_number(ledger)
        home.close()

    threads = [threading.Thread(target=rival) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with project.home.read() as ledger:
        assert (state.revision(ledger), len(secrets)) == (40, 1)


def test_a_reader_keeps_its_moment_and_blocks_no_writer(project, either_ledger):
    with project.home.read() as reader:
        assert state.revision(reader) == 0
        with project.home.write() as writer:
            state.next_number(writer)
        assert state.revision(reader) == 0


def test_a_lock_is_shared_or_held_alone(project, either_ledger):
    home, entered = project.home, threading.Event()

    def enter():
        with home.lock("x"):
            entered.set()

    with home.lock("x", shared=True), home.lock("x", shared=True):
        (thread := threading.Thread(target=enter)).start()
        assert not entered.wait(0.1)
    thread.join()
    assert entered.is_set()


def test_an_unusable_ledger_is_named(tmp_path, dead_url):
    (tmp_path / "ledger.sqlite").write_text("not a database " * 100)
    with pytest.raises(Unavailable, match=r"ledger\.sqlite"):
        Home(tmp_path)
    with pytest.raises(Unavailable, match="refused") as fault:
        Home(tmp_path, dead_url.replace("http://", "postgresql://me:hunter2@"))
    assert "hunter2" not in str(fault.value)
    with pytest.raises(ConfigError, match="postgresql://"):
        Home(tmp_path, "mysql://elsewhere")


def test_a_full_disk_still_answers_and_can_be_pruned(project, monkeypatch):
    loaded(project, "single", {"f": 1})
    project.ingest("d", force=True)
    old, usage = catalog.runs(project.home, "d")[0], shutil.disk_usage
    project.home.close()
    (part,) = project.home.paths(old.silver)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage(path)._replace(free=0 if part.exists() else 10**9))
    assert project.query("SELECT count(*) FROM silver.d") == [(4,)]
    assert "disk is full" in project.ingest("d", force=True)[0].reason
    prune(project.home, timedelta(0))
    assert catalog.runs(project.home, "d")[0].pruned and not part.exists()
    assert project.ingest("d", force=True)[0].ok


def test_a_full_disk_is_named_when_it_is_duckdb_that_writes(project):
    with pytest.raises(OSError) as fault, reader(project.home) as connection:
        connection.execute("COPY (FROM range(100000)) TO '/dev/full' (FORMAT parquet, USE_TMP_FILE false)")
    said = describe_fault(fault.value)
    assert said.startswith(f"{project.home.path}: No space left on device. Free some space")


@pytest.mark.parametrize("way", ["drop", "remove"])
def test_erased_values_leave_the_files_of_postgresql(project, cli, postgres_url, monkeypatch, way):
    monkeypatch.setenv("CANOVIX_DATABASE_URL", postgres_url)
    columns = [*COLUMNS, {"name": "who"}]
    project.config("d", releases="snapshot", key="name", columns=columns)
    project.write("data/d/2024.csv", "name,amount,who\na,1,x\nb,2,y\n")
    cli("ingest", "d")
    for key in "ab":
        cli("records", "d", "--key", key, "--set", "who=Secretescu", "--reason", "A letter")
    with project.home.write() as ledger:
        ledger.exec_driver_sql("ANALYZE")
        assert database_files_holding(ledger, "Secretescu")

    is_reading = threading.Event()

    def read_slowly():
        with project.home.read() as ledger:
            ledger.exec_driver_sql("SELECT 1")
            is_reading.set()
            time.sleep(1.5)

    (older_reader := threading.Thread(target=read_slowly)).start()
    is_reading.wait()
    project.config("d", releases="snapshot", key="name", columns=[*COLUMNS, {"name": "who", "personal": "drop"}])
    assert (cli("ingest", "d") if way == "drop" else cli("remove", "d", "--yes")).code == 0
    older_reader.join()
    with project.home.read() as ledger:
        assert database_files_holding(ledger, "Secretescu") == []
