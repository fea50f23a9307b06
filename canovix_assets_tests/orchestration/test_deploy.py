"""The service files, before their own programs' validators."""

import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from canovix_assets_tests.orchestration.running import DEPLOY, free_ports, program


@pytest.mark.parametrize("unit", ["canovix.service", "cluster/canovix-worker.service"])
def test_systemd_accepts_the_unit(unit, tmp_path):
    copy = tmp_path / Path(unit).name
    copy.write_text((DEPLOY / unit).read_text().replace("/opt/canovix/bin", str(Path(sys.executable).parent)))
    result = subprocess.run([program("systemd-analyze"), "verify", copy], capture_output=True, text=True)
    # An unknown key is only a warning to systemd.
    assert (result.returncode, [line for line in result.stderr.splitlines() if "canovix" in line]) == (0, [])


def test_nginx_accepts_the_site(tmp_path):
    certificate = trustme.CA().issue_cert("data.example.org")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "fullchain.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "privkey.pem")
    site = (DEPLOY / "nginx.conf").read_text()
    for folder in ("/etc/letsencrypt/live/data.example.org", "/var/log/nginx"):
        site = site.replace(folder, str(tmp_path))
    for usual, port in zip((80, 443), free_ports(2), strict=True):
        site = site.replace(f"listen {usual}", f"listen 127.0.0.1:{port}")
    (tmp_path / "nginx.conf").write_text(f"pid {tmp_path}/pid; events {{}} http {{ access_log off;\n{site}}}")
    subprocess.run([program("nginx"), "-t", "-e", "stderr", "-c", tmp_path / "nginx.conf"], check=True)
