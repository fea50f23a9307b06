import gc
import json
import signal
import socket
import subprocess
import sys
from contextlib import closing

import dagster as dg
import httpx
import psutil
import pytest
import yaml

from canovix_assets.errors import ConfigError, Unavailable
from canovix_assets.orchestration.instance import prepare_instance, write_workspace
from canovix_assets.orchestration.processes import Processes
from canovix_assets.orchestration.supervisor import Reloader
from canovix_assets.settings import Settings
from canovix_assets.store import catalog, derived
from canovix_assets_tests.orchestration.months import BROKEN, month, series
from canovix_assets_tests.orchestration.running import CANOVIX, eventually, free_ports, processes_of, up
from canovix_assets_tests.servers.loopback import LoopbackServer


def served(project):
    stored = catalog.find_dataset(project.home, "jobless")
    return [run.release for run in stored.served] if stored else []


def test_a_watched_portal_is_served_unattended_and_a_broken_month_alerts_once(project, portal, webhook, monkeypatch):
    monkeypatch.setenv("CANOVIX_POLL_SECONDS", "1")
    with up(project, "--watch") as running:
        assert httpx.get(running.addresses["Catalogue"], follow_redirects=True, trust_env=False).is_success
        second = subprocess.run([*CANOVIX, "up", *_ports()], capture_output=True, text=True)
        assert (second.returncode, "already running" in second.stderr) == (1, True)

        series(project, source={"family": "^somaj"}, releases="snapshot", key="county")
        portal.publish("somaj-ianuarie-2024", {"somaj.csv": month()})
        eventually(lambda: served(project) == ["2024-01"])

        portal.publish("somaj-februarie-2024", {"somaj.csv": BROKEN})
        (failed,) = eventually(lambda: [run for run in running.runs() if run["status"] == "FAILURE"])
        assert served(project) == ["2024-01"]

        portal.upload("somaj-februarie-2024", "somaj.csv", month(110))
        eventually(lambda: len(webhook.messages) > 1)
        assert project.query("SELECT sum(people) FROM silver.jobless") == [(160,)]
        assert [message["type"] for message in webhook.messages] == ["failure", "success"]
        assert webhook.messages[0]["message"].endswith(f"{running.addresses['Dagster UI']}/runs/{failed['id']}")
        assert len(portal.downloads) == 3
        eventually(
            lambda: (built := derived.current(project.home, "history", "jobless")) and built.note["counts"]["changed"]
        )

        running.process.send_signal(signal.SIGINT)
        assert running.process.wait() == 0
        assert processes_of(project) == []


def _ports():
    port, ui_port = free_ports(2)
    return ["--port", str(port), "--ui-port", str(ui_port)]


@pytest.mark.parametrize("option", ["--port", "--ui-port"])
def test_a_taken_port_is_named(cli, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("up", *_ports(), option, port)
    assert result.code == 1
    assert result.err.endswith(f"Port {port} is taken. Stop what uses it, or choose another with {option}.\n")


def test_a_child_that_dies_is_reported_with_its_last_words(tmp_path):
    def fault():
        try:
            processes.check()
        except Unavailable as stopped:
            return "no room" in str(stopped) and str(stopped)

    with closing(Processes(tmp_path / "up.log")) as processes:
        processes.start("The child", ["/bin/sh", "-c", "echo no room; exit 3"], tmp_path, {})
        assert eventually(fault).startswith("The child has stopped (code 3)")
    assert (tmp_path / "up.log").read_text() == "no room\n"


def test_a_log_with_no_room_drops_its_lines_in_silence(tmp_path, capfd):
    (tmp_path / "up.log").symlink_to("/dev/full")
    with closing(Processes(tmp_path / "up.log")) as processes:
        processes.start("The child", ["/bin/sh", "-c", "echo one; echo two; touch done"], tmp_path, {})
        eventually((tmp_path / "done").exists)
    assert capfd.readouterr().err == ""


def test_the_children_do_not_outlive_a_parent_that_is_killed(project):
    script = """
import os, pathlib, time
from canovix_assets.orchestration.processes import Processes
processes = Processes(pathlib.Path("up.log").absolute())
processes.start("child", ["/bin/sh", "-c", "sleep 600 & sleep 600"], pathlib.Path(), os.environ)
print(flush=True)
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        eventually(lambda: len(processes_of(project)) > 3)
        children = [pid for pid in processes_of(project) if psutil.Process(pid).cmdline()[:1] == ["sleep"]]
        assert children
        parent.kill()
    # The guard that stopped them waits out their time of grace.
    eventually(lambda: not set(children) & set(processes_of(project)), 60)


def test_a_restart_keeps_history_and_frees_the_runs_that_were_cut_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dagster.yaml").write_text("run_queue: {max_concurrent_runs: 5}")
    (folder := tmp_path / "instance").mkdir()
    prepare_instance(folder, watch=False)
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        cut_off = instance.add_run(dg.DagsterRun("upkeep", status=dg.DagsterRunStatus.STARTED))
        prepare_instance(folder, watch=False)
        run = instance.get_run_by_id(cut_off.run_id)
        assert (run.is_failure, run.tags["dagster/will_retry"]) == (True, "true")
        assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == 5
        assert not instance.telemetry_enabled


@pytest.mark.parametrize("text", ["[", "- a", "telemetri: {}"])
def test_a_bad_dagster_yaml_is_named(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dagster.yaml").write_text(text)
    (tmp_path / "instance").mkdir()
    with pytest.raises(ConfigError, match=str(tmp_path / "dagster.yaml")):
        prepare_instance(tmp_path / "instance", watch=False)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("concurrency: {runs: {max_concurrent_runs: 5}}", 5),
        ("{run_queue: {max_concurrent_runs: 3}, concurrency: {runs: {max_concurrent_runs: 5}}}", 5),
        ("{run_queue: {max_concurrent_runs: 3}, concurrency: {pools: {default_limit: 1}}}", 3),
    ],
)
def test_the_limit_on_runs_may_stand_in_either_of_dagsters_places(tmp_path, monkeypatch, text, limit):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dagster.yaml").write_text(text)
    (folder := tmp_path / "instance").mkdir()
    prepare_instance(folder, watch=False)
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        assert instance.get_concurrency_config().run_queue_config.max_concurrent_runs == limit


def test_a_projects_own_code_locations_are_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ours = "{python_module: {module_name: canovix_assets.definitions}}"
    (tmp_path / "workspace.yaml").write_text(f"load_from: [{ours}, {{python_file: {{relative_path: mine.py}}}}]")
    (folder := tmp_path / "instance").mkdir()
    assert yaml.safe_load(write_workspace(folder, tmp_path / "socket").read_text())["load_from"] == [
        {"grpc_server": {"socket": f"{tmp_path}/socket", "location_name": "canovix"}},
        {"python_file": {"relative_path": f"{tmp_path}/mine.py"}},
    ]


class Webserver(LoopbackServer):
    """Answers the supervisor's question about the code location as Dagster's webserver does."""

    location = "RepositoryLocation"

    def answer(self, exchange):
        exchange.rfile.read(int(exchange.headers["Content-Length"]))
        entry = {"locationOrLoadError": {"__typename": self.location}}
        exchange.reply(200, json.dumps({"data": {"entry": entry}}).encode())


def test_idle_health_checks_hold_no_memory_even_with_the_collector_off(project):
    with Webserver() as ui, closing(Reloader(Settings.from_environment(), ui.url, health_seconds=0)) as reloader:
        reloader.look()
        gc.disable()
        try:
            before = psutil.Process().memory_info().rss
            for _ in range(100):
                reloader.look()
            assert psutil.Process().memory_info().rss - before < 15e6
        finally:
            gc.enable()


def test_definitions_that_do_not_load_alert_though_no_sensor_can_run(project, webhook):
    with Webserver() as ui:
        for ui.location in ("PythonError", "PythonError", "RepositoryLocation"):
            with closing(Reloader(Settings.from_environment(), ui.url, health_seconds=0)) as reloader:
                reloader.look()
    assert [message["type"] for message in webhook.messages] == ["failure", "success"]
    assert webhook.messages[0]["message"].endswith(f"{ui.url}/deployment/locations")
