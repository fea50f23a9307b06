"""`canovix up` as a real process, driven through Dagster's own API."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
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
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"CANOVIX_HOME={project.root}/".encode() in file.read_bytes():
                found.append(int(file.parent.name))
    return found


@dataclass
class Up:
    process: subprocess.Popen
    #: What it printed, by label.
    addresses: dict

    def ask(self, query, **variables):
        url, body = f"{self.addresses['Dagster UI']}/graphql", {"query": query, "variables": variables}
        return httpx.post(url, json=body, timeout=120, trust_env=False).raise_for_status().json()["data"]

    def runs(self):
        return self.ask("{ runsOrError { ... on Runs { results { id status } } } }")["runsOrError"]["results"]

    def partitions(self, dataset_id):
        query = "query($k: AssetKeyInput!) { assetNodeOrError(assetKey: $k) { ... on AssetNode { partitionKeys } } }"
        return self.ask(query, k={"path": [dataset_id, "silver"]})["assetNodeOrError"].get("partitionKeys")

    def backfill(self, dataset_id, releases):
        query = """mutation($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) { __typename } }"""
        keys = [{"path": [dataset_id, stage]} for stage in ("raw", "silver", "quarantine", "quality")]
        answer = self.ask(query, p={"assetSelection": keys, "partitionNames": releases})
        assert answer["launchPartitionBackfill"]["__typename"] == "LaunchBackfillSuccess"


@contextmanager
def up(project, *options):
    port, ui_port = free_ports(2)
    command = [*CANOVIX, "up", "--port", str(port), "--ui-port", str(ui_port), *options]
    # As under systemd, the Python environment is not on the path.
    environment = {**os.environ, "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, cwd=project.root, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [process.stdout.readline().rsplit(maxsplit=1) for _ in range(3)]
            yield Up(process, dict(lines))
        finally:
            process.terminate()
