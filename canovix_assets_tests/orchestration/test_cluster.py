"""The deployment files for several machines, on real PostgreSQL, Redis and Celery workers."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import pytest
import yaml
from sqlalchemy import text

from canovix_assets.config.loading import find_config
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.store import catalog
from canovix_assets.store.connection import connect
from canovix_assets.store.home import Home
from canovix_assets_tests.orchestration.months import BROKEN, month, series
from canovix_assets_tests.orchestration.running import DEPLOY, eventually, free_ports, program, up

MONTHS = {"2024-01": month(1), "2024-02": month(2), "2024-03": BROKEN}


@contextmanager
def started(command, folder):
    with subprocess.Popen(command, cwd=folder, process_group=0) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def cluster(project, request, monkeypatch, tmp_path):
    redis, (port,) = program("redis-server"), free_ports(1)
    server, database = request.getfixturevalue("postgres_server"), request.getfixturevalue("postgres_url")
    monkeypatch.setenv("CANOVIX_DATABASE_URL", database)
    monkeypatch.setenv("DAGSTER_DATABASE_URL", f"{server}/postgres".replace("://", "+psycopg2://"))
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{port}/0")
    monkeypatch.setenv("CELERY_RESULT_BACKEND", f"redis://127.0.0.1:{port}/1")
    monkeypatch.setenv("DAGSTER_HOME", str(project.home.path / "dagster"))
    settings = yaml.safe_load((DEPLOY / "cluster/dagster.yaml").read_text())
    settings["run_monitoring"] |= {"max_runtime_seconds": 30, "poll_interval_seconds": 2}
    (project.root / "dagster.yaml").write_text(yaml.safe_dump(settings))
    unit = (DEPLOY / "cluster/canovix-worker.service").read_text()
    worker = [sys.executable, *re.search(r"ExecStart=\S+ (.*)", unit)[1].split()]
    with ExitStack() as stack:
        stack.enter_context(started([redis, "--bind", "127.0.0.1", "--port", str(port), "--save", ""], tmp_path))
        workers = [stack.enter_context(started([*worker, "-n", name], project.root)).pid for name in ("a@", "b@")]
        yield stack.enter_context(up(project)), workers


def tables(home):
    queries = [f"SELECT * EXCLUDE (_run_id) FROM {name}.jobless ORDER BY ALL" for name in ("silver", "quarantine")]
    with connect(home) as connection:
        return [connection.execute(query).fetchall() for query in queries]


def is_waited_on(home):
    with home.read() as connection:
        return connection.scalar(text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))


def events_of(running, release):
    query = """query($release: String!) { runsOrError(filter: {tags: [{key: "dagster/partition", value: $release}]}) {
        ... on Runs { results { eventConnection { events { ... on MessageEvent { message } } } } } } }"""
    return str(running.ask(query, release=release))


def process_of(running, release):
    found = re.search(r"in process \(pid: (\d+)\)", events_of(running, release))
    return found and int(found[1])


def test_a_backfill_survives_a_killed_worker_and_gives_one_machines_tables(project, cluster, tmp_path):
    running, workers = cluster
    series(project, months=MONTHS)
    eventually(lambda: running.partitions("jobless") == list(MONTHS))
    # Holding a release's lock keeps its run in the middle of its load for as long as the test needs.
    with project.home.lock("release jobless 2024-02"):
        running.backfill("jobless", list(MONTHS))
        worker = os.getpgid(eventually(lambda: process_of(running, "2024-02")))
        eventually(lambda: is_waited_on(project.home))
        assert worker in workers
        os.killpg(worker, signal.SIGKILL)

    alone = Home(tmp_path / "one machine")
    ingest(alone, find_config(project.configs, "jobless"))
    eventually(lambda: [run["status"] for run in running.runs()].count("SUCCESS") == 2)
    eventually(lambda: len(catalog.runs(project.home, "jobless")) == len(MONTHS))
    assert "Exceeded maximum runtime" in events_of(running, "2024-02")
    assert tables(project.home) == tables(alone)
    assert [len(rows) for rows in tables(alone)] == [6, 2]
