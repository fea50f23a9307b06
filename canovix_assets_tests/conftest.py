"""Fixtures that every area shares: a temporary project with its home, and the command line."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path

import psycopg2
import pytest
import yaml

from canovix_assets.cli.main import run as run_command
from canovix_assets.config.loading import find_config
from canovix_assets.ingestion.ingest import ingest
from canovix_assets.ingestion.options import Options
from canovix_assets.store.connection import connect
from canovix_assets.store.home import Home


@pytest.fixture(scope="session")
def dead_url():
    """A loopback port that is held, so that nothing else takes it, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session", autouse=True)
def _isolated_settings(dead_url, tmp_path_factory):
    """No test reaches the portal, or the settings and the home of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CANOVIX_")]:
            patch.delenv(name)
        patch.setenv("CANOVIX_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("CANOVIX_PORTAL_URL", dead_url)
        patch.setenv("CANOVIX_PORTAL_DELAY", "0")
        patch.setenv("CANOVIX_DEBUG", "1")
        yield


@dataclass
class Project:
    root: Path

    @property
    def configs(self):
        return self.root / "configs"

    @cached_property
    def home(self):
        return Home.open()

    def write(self, name, content):
        file = self.configs / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def config(self, dataset_id, **keys):
        keys = {"source": {"path": f"data/{dataset_id}/*"}, **keys}
        self.write(f"{dataset_id}.yaml", yaml.safe_dump(keys, allow_unicode=True, sort_keys=False))
        return find_config(self.configs, dataset_id)

    def ingest(self, dataset_id, **options):
        return ingest(self.home, find_config(self.configs, dataset_id), Options(**options))

    def query(self, sql):
        with connect(self.home, sql) as connection:
            return connection.execute(sql).fetchall()


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    project.configs.mkdir(parents=True)
    monkeypatch.setenv("CANOVIX_HOME", str(project.root / ".canovix"))
    monkeypatch.setenv("CANOVIX_CONFIGS", str(project.configs))
    yield project
    if "home" in vars(project):
        project.home.close()


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_float=Decimal)


@pytest.fixture
def cli(project, monkeypatch, capfd):
    """Runs `canovix` in this process, in the temporary project."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["canovix", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            run_command()
        return Result(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def postgres_server():
    """A real PostgreSQL on loopback. Yields its URL without a database."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")][0]
    if not found:
        pytest.skip("PostgreSQL is not installed")
    # It refuses to run as root, and its own user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        run([found, "-D", "data", "-U", "canovix", "-A", "trust", "-E", "UTF8", "--no-sync"])
        control = [Path(found).with_name("pg_ctl"), "-D", "data", "-l", "log"]
        run([*control, "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F", "start"])
        yield f"postgresql://canovix@127.0.0.1:{port}"
        run([*control, "-m", "immediate", "stop"])


@pytest.fixture
def postgres_url(postgres_server):
    """A new, empty database."""
    name = f"test_{secrets.token_hex(4)}"
    with closing(psycopg2.connect(f"{postgres_server}/postgres")) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def either_ledger(request, project, monkeypatch):
    """Runs a test once on each kind of ledger."""
    if request.param == "postgresql":
        monkeypatch.setenv("CANOVIX_DATABASE_URL", request.getfixturevalue("postgres_url"))
