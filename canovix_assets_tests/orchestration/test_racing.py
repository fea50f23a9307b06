import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from canovix_assets.store import catalog
from canovix_assets_tests.orchestration.months import month, single
from canovix_assets_tests.orchestration.running import CANOVIX, eventually


def times_open(process_id, file):
    with suppress(OSError):
        return sum(os.path.realpath(link) == str(file) for link in Path(f"/proc/{process_id}/fd").iterdir())


def test_the_command_line_and_dagster_at_once_make_one_load(project, dagster):
    def let_go_when_both_wait():
        with held:
            eventually(lambda: times_open(typed.pid, lock) == 1 and times_open(os.getpid(), lock) == 2)

    single(project, month())
    before, held = set(project.home.path.glob("locks/*")), ExitStack()
    held.enter_context(project.home.lock("release jobless current"))
    (lock,) = set(project.home.path.glob("locks/*")) - before
    with subprocess.Popen([*CANOVIX, "ingest", "jobless"]) as typed, ThreadPoolExecutor() as pool:
        starter = pool.submit(let_go_when_both_wait)
        assert dagster.materialize("jobless").success
        starter.result()
    assert typed.returncode == 0
    (run,) = catalog.runs(project.home, "jobless")
    assert dagster.shown("jobless/silver")["load"] == run.id
    assert project.query("SELECT count(*), sum(people) FROM silver.jobless") == [(3, 60)]
