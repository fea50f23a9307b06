"""Canovix as it is installed outside its checkout, and the service files that run it there."""

import json
import os
import re
import shlex
import ssl
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import pytest
import trustme

from canovix_assets_tests.orchestration.running import DEPLOY, eventually, free_ports, processes_of, program, started_up

ROOT = DEPLOY.parent
HOST = "data.example.org"


def install(source, site):
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)


def output(*command, folder, environment):
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def test_the_wheel_holds_all_that_a_new_project_needs(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    install(next(tmp_path.glob("*.whl")), site := tmp_path / "site")
    (project := tmp_path / "project").mkdir()
    environment = os.environ | {"PYTHONPATH": str(site), "CANOVIX_HOME": str(project / "home")}
    run = partial(output, folder=project, environment=environment)
    assert run(sys.executable, "-c", "import canovix_assets; print(canovix_assets.__file__)").startswith(str(site))
    assert re.fullmatch(r"canovix \d[\d.]+", run(site / "bin/canovix", "--version"))
    run(site / "bin/canovix", "init")
    [load] = json.loads(run(site / "bin/canovix", "ingest", "sample_schools", "--json"))
    assert (load["status"], load["rows_served"]) == ("published", 20)
    sources = {file.relative_to(ROOT) for file in (ROOT / "canovix_assets").rglob("*.*") if file.suffix != ".pyc"}
    assert [file for file in sources if not (site / file).exists()] == []


@pytest.mark.parametrize("unit", ["canovix.service", "cluster/canovix-worker.service"])
def test_systemd_accepts_the_unit(unit, tmp_path):
    copy = tmp_path / Path(unit).name
    copy.write_text((DEPLOY / unit).read_text().replace("/opt/canovix/bin", str(Path(sys.executable).parent)))
    result = subprocess.run([program("systemd-analyze"), "verify", copy], capture_output=True, text=True)
    # An unknown key is only a warning to systemd.
    assert (result.returncode, [line for line in result.stderr.splitlines() if "canovix" in line]) == (0, [])


def moved(name, places):
    """A file of deploy/, with this test's folders and ports."""
    return re.sub("|".join(map(re.escape, places)), lambda usual: str(places[usual[0]]), (DEPLOY / name).read_text())


@contextmanager
def proxy(folder, upstream):
    """nginx with the shipped site. Yields a client that reaches it on loopback, under the site's own name."""
    authority, (plain, secure) = trustme.CA(), free_ports(2)
    certificate = authority.issue_cert(HOST)
    certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    certificate.private_key_pem.write_to_path(folder / "privkey.pem")
    ports = {"listen 80": f"listen 127.0.0.1:{plain}", "listen 443": f"listen 127.0.0.1:{secure}", "8000": upstream}
    site = moved("nginx.conf", {f"/etc/letsencrypt/live/{HOST}": folder, "/var/log/nginx": folder, **ports})
    (folder / "nginx.conf").write_text(f"daemon off; pid {folder}/pid; events {{}} http {{ access_log off;\n{site}}}")
    authority.configure_trust(trust := ssl.create_default_context())
    naming = {"request": [lambda request: request.extensions.update(sni_hostname=HOST)]}
    options = {"verify": trust, "headers": {"Host": HOST}, "event_hooks": naming, "timeout": 60, "trust_env": False}
    with (
        subprocess.Popen([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]) as nginx,
        httpx.Client(base_url=f"https://127.0.0.1:{secure}", **options) as client,
    ):
        try:
            eventually((folder / "pid").exists, 30)
            assert client.get(f"http://127.0.0.1:{plain}/docs").headers["location"] == f"https://{HOST}/docs"
            yield client
        finally:
            nginx.terminate()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_service_installed_from_git_runs_the_main_job_behind_the_proxy(project, tmp_path, dead_url):
    install(f"git+{ROOT.as_uri()}", site := tmp_path / "site")
    places, (port, ui_port) = {"/opt/canovix": site, "/srv/canovix": project.root}, free_ports(2)
    unit, settings = (
        dict(re.findall(r"(?m)^(\w+)=(.*)", moved(name, places))) for name in ("canovix.service", "canovix.env")
    )
    environment = settings | {"PYTHONPATH": str(site), "CANOVIX_PORTAL_URL": dead_url}
    canovix = partial(output, site / "bin/canovix", folder=unit["WorkingDirectory"], environment=environment)
    canovix("init", project.root)
    command = [*shlex.split(unit["ExecStart"]), "--port", str(port), "--ui-port", str(ui_port)]
    with started_up(command, unit["WorkingDirectory"], environment) as running, proxy(tmp_path, port) as client:
        loaded = {"id": running.materialize("sample_schools"), "status": "SUCCESS"}
        eventually(lambda: loaded in running.runs())
        rows = "/v1/datasets/sample_schools/rows"
        assert (client.get("/healthz").status_code, client.get(rows).status_code) == (200, 401)
        assert client.get(running.addresses["Catalogue"].removeprefix(f"https://{HOST}")).status_code == 303
        assert len(client.get(rows).json()["data"]) == 20
        assert client.get("/server_info").status_code == 404
        running.process.terminate()
        assert running.process.wait(int(unit["TimeoutStopSec"])) == 0 and processes_of(project) == []
    log = (tmp_path / "canovix.log").read_text()
    assert "/sign-in" in log and "token" not in log
