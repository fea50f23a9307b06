import subprocess
import time

from canovix_assets.store import catalog
from canovix_assets_tests.orchestration.months import month, series
from canovix_assets_tests.orchestration.running import CANOVIX

MONTHS = {f"2024-0{number}": month(number) for number in range(1, 7)}


def test_the_command_line_and_dagster_load_each_release_once_between_them(project, dagster):
    series(project, months=MONTHS)
    job = dagster.defs.resolve_job_def("ingest_all")
    with subprocess.Popen([*CANOVIX, "ingest", "jobless"]) as typed:
        while typed.poll() is None and not (project.home.path / "locks").exists():
            time.sleep(0.01)
        assert job.execute_in_process(instance=dagster.instance).success
    assert typed.returncode == 0
    assert sorted(run.release for run in catalog.runs(project.home, "jobless")) == list(MONTHS)
    assert project.query("SELECT count(*), sum(people) FROM silver.jobless") == [(18, 321)]
