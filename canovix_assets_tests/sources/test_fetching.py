import shutil
import socket
import ssl
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import pytest
import trustme

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.sources import addresses
from canovix_assets.sources.fetching import fetch
from canovix_assets.sources.listing import offered_file
from canovix_assets.sources.offer import OfferedFile, Site
from canovix_assets_tests.servers.ckan import Ckan

ROWS = b"judet,total\n" + b"Alba,1\n" * 1000
PATH = "/download/a.csv"


@pytest.fixture
def get(portal, settings, tmp_path):
    """Fetches a resource of the portal, and checks that a failure leaves nothing behind."""
    portal.files[PATH] = ROWS

    def get(url=portal.url + PATH, **fields):
        file = replace(OfferedFile("a.csv", url, "token", package="p"), **fields)
        try:
            return fetch(file, tmp_path / "in", settings()).read_bytes()
        except (Refused, Unavailable):
            assert not list((tmp_path / "in").iterdir())
            raise

    return get


@pytest.mark.parametrize("fault", ["503", "cut", "cut_without_length", "html", "hang_up"])
@pytest.mark.parametrize("size", [None, len(ROWS)])
def test_a_passing_fault_is_retried(portal, get, fault, size):
    portal.fail(fault, times=1)
    assert get(size=size) == ROWS
    assert all(request.headers["User-Agent"].startswith("Canovix") for request in portal.requests)
    assert not any("Range" in request.headers for request in portal.requests)


@pytest.mark.parametrize(
    ("fault", "error", "message", "requests"),
    [
        ("503", Unavailable, "503 Service Unavailable", 4),
        ("cut", Unavailable, "cut short", 4),
        ("cut_without_length", Unavailable, "cut short at 3,506 of 7,012 bytes", 4),
        ("html", Unavailable, r"HTML page \('eroare server'\)", 4),
        ("404", Refused, "404 Not Found", 1),
        ("redirect_loop", Refused, "redirect loop", 10),
        ("closed_for_an_hour", Unavailable, "asked not to be called for another 3[56]", 1),
    ],
)
def test_a_lasting_fault_is_named(portal, get, fault, error, message, requests):
    portal.fail(fault)
    with pytest.raises(error, match=message):
        get(size=len(ROWS))
    assert len(portal.requests) == requests


def test_a_file_that_is_smaller_than_its_listing_is_not_kept_and_the_way_out_is_named(get):
    with pytest.raises(Unavailable, match=r"came at 7,012 bytes, but the portal lists 7,013.*--file"):
        get(size=len(ROWS) + 1)
    assert get(size=len(ROWS) - 1) == ROWS


def test_retry_after_is_honoured(portal, get):
    portal.fail("429", times=1)
    assert get() == ROWS
    assert portal.requests[1].at - portal.requests[0].at >= 1


def test_a_workbook_that_is_an_html_table_is_data(portal, get):
    portal.files[PATH] = b"<html><body><TABLE><tr><td>1</td></tr></TABLE></body></html>"
    with pytest.raises(Unavailable, match="error page"):
        get(name="a.xlsx")
    assert get(name="a.xls") == portal.files[PATH]


def test_a_full_disk_is_seen_before_the_request(portal, get, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=500 * 10**6))
    with pytest.raises(Unavailable, match=r"needs 800 MB.*500 MB free"):
        get(size=700 * 10**6)
    assert portal.requests == []


@pytest.mark.parametrize("fault", [None, "no_length"])
def test_the_size_limit_holds_whether_or_not_a_length_is_announced(portal, get, monkeypatch, fault):
    monkeypatch.setattr("canovix_assets.limits.MAX_FILE_BYTES", 1000)
    if fault:
        portal.fail(fault)
    with pytest.raises(Refused, match="larger than the limit"):
        get()


def test_a_dead_host_is_named(get, dead_url):
    with pytest.raises(Unavailable, match="cannot be reached"):
        get(dead_url + PATH, site=Site(dead_url))


@pytest.fixture
def neighbour():
    with Ckan() as server:
        server.files[PATH] = ROWS
        yield server


@pytest.fixture
def named_host(monkeypatch):
    """A host name that resolves to loopback. Holds each name that was looked up."""
    looked_up, resolve = [], socket.getaddrinfo

    def getaddrinfo(host, *arguments, **keywords):
        looked_up.append(host)
        return resolve("127.0.0.1", *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return looked_up


@pytest.mark.parametrize("host", ["127.0.0.1", "files.test"])
@pytest.mark.parametrize("redirected", [False, True])
def test_a_resource_cannot_lead_to_another_local_service(portal, neighbour, named_host, get, host, redirected):
    portal.redirects["/away"] = target = f"http://{host}:{neighbour.port}{PATH}"
    with pytest.raises(Refused, match="private or local address"):
        get(portal.url + "/away" if redirected else target)
    assert neighbour.requests == []


def test_the_users_own_url_may_be_local_but_its_redirects_and_password_stay_there(
    portal, neighbour, get, settings, tmp_path
):
    neighbour.redirects["/away"] = portal.url + PATH
    file = offered_file(neighbour.url.replace("//", "//user:secret@") + "/away")
    assert fetch(file, tmp_path, settings()).read_bytes() == ROWS
    assert "Authorization" in neighbour.requests[0].headers
    assert "Authorization" not in portal.requests[0].headers


@pytest.mark.parametrize("scheme", ["file://", "ftp://127.0.0.1", ""])
def test_only_the_web_is_fetched(get, tmp_path, scheme):
    (tmp_path / "a.csv").write_bytes(ROWS)
    with pytest.raises(Refused, match="not an http or https address"):
        get(f"{scheme}{tmp_path}/a.csv")


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fd00::1 fe80::1
    fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::""".split(),  # noqa: SIM905
)
def test_these_addresses_are_not_public(address):
    assert not addresses.is_public(address)


@pytest.mark.parametrize("address", ["85.120.75.35", "2a02:2f0c::1", "64:ff9b::5578:4b23"])
def test_these_addresses_are_public(address):
    assert addresses.is_public(address)


@pytest.fixture
def secure_server(monkeypatch, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def serve(name, issuer=authority, **validity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issuer.issue_cert(name, **validity).configure_cert(context)
        server = Ckan(context)
        server.files[PATH] = ROWS
        return server

    return serve


def test_a_public_host_is_resolved_once_and_its_certificate_checked_by_name(
    get, secure_server, named_host, monkeypatch
):
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    with secure_server("files.test") as server:
        assert get(f"https://files.test:{server.port}{PATH}") == ROWS
    assert named_host.count("files.test") == 1
    assert server.requests[0].headers["Host"] == f"files.test:{server.port}"


@pytest.mark.parametrize(
    ("certificate", "message"),
    [
        ({"name": "127.0.0.1", "not_before": datetime(2020, 1, 1), "not_after": datetime(2021, 1, 1)}, "has expired"),
        ({"name": "other.test"}, "mismatch"),
        ({"name": "127.0.0.1", "issuer": trustme.CA()}, "issuer"),
    ],
)
def test_a_certificate_fault_is_named(get, secure_server, certificate, message):
    with secure_server(**certificate) as server, pytest.raises(Unavailable, match=f"TLS certificate.*{message}"):
        get(server.url + PATH, site=Site(server.url))
    assert server.requests == []
