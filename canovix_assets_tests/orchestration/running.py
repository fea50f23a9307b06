"""`canovix up` as a real process, driven through Dagster's own API."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

CANOVIX = [sys.executable, "-m", "canovix_assets"]
DEPLOY = Path(__file__).parents[2] / "deploy"


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return found


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.5)
    return found


def processes_of(project):
    """The ids of the living processes that were started with this project's home."""
    everyone, ours = psutil.process_iter(["environ"], ad_value={}), f"{project.root}/"
    return [one.pid for one in everyone if one.info["environ"].get("CANOVIX_HOME", "").startswith(ours)]


def waiting_for_locks(home):
    """The ids of the processes that wait for one of the home's file locks."""
    inodes = {str(file.stat().st_ino) for file in home.path.glob("locks/*")}
    waiting = re.findall(r"-> FLOCK +\w+ +\w+ +(\d+) \S+:(\d+) ", Path("/proc/locks").read_text())
    return [int(pid) for pid, inode in waiting if inode in inodes]


@dataclass
class Up:
    process: subprocess.Popen
    #: What it printed, by label.
    addresses: dict
    client: httpx.Client

    def ask(self, query, **variables):
        url, body = f"{self.addresses['Dagster UI']}/graphql", {"query": query, "variables": variables}
        answer = self.client.post(url, json=body)
        assert answer.is_success, answer.text
        return answer.json()["data"]

    def runs(self):
        return self.ask("{ runsOrError { ... on Runs { results { id status } } } }")["runsOrError"]["results"]

    def partitions(self, dataset_id):
        query = "query($k: AssetKeyInput!) { assetNodeOrError(assetKey: $k) { ... on AssetNode { partitionKeys } } }"
        return self.ask(query, k={"path": [dataset_id, "silver"]})["assetNodeOrError"].get("partitionKeys")

    def materialize(self, dataset_id):
        query = """mutation($s: JobOrPipelineSelector!) { launchRun(executionParams: {selector: $s}) {
            ... on LaunchRunSuccess { run { id } } } }"""
        job = {"repositoryLocationName": "canovix", "repositoryName": "__repository__", "jobName": "__ASSET_JOB"}
        return self.ask(query, s=job | {"assetSelection": _keys(dataset_id)})["launchRun"]["run"]["id"]

    def backfill(self, dataset_id, releases):
        query = """mutation($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) { __typename } }"""
        answer = self.ask(query, p={"assetSelection": _keys(dataset_id), "partitionNames": releases})
        assert answer["launchPartitionBackfill"]["__typename"] == "LaunchBackfillSuccess"


def _keys(dataset_id):
    return [{"path": [dataset_id, stage]} for stage in ("raw", "silver", "quarantine", "quality")]


def up(project, *options):
    port, ui_port = free_ports(2)
    command = [*CANOVIX, "up", "--port", str(port), "--ui-port", str(ui_port), *options]
    return started_up(command, project.root, os.environ)


@contextmanager
def started_up(command, folder, environment):
    # As under systemd, the Python environment is not on the path.
    environment = {**environment, "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [process.stdout.readline().rsplit(maxsplit=1) for _ in range(3)]
            with httpx.Client(timeout=120, trust_env=False) as client:
                yield Up(process, dict(lines), client)
        finally:
            process.terminate()
