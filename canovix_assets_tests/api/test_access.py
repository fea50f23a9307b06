import subprocess
import sys
from datetime import timedelta

import httpx
import pytest

from canovix_assets.api import signing
from canovix_assets_tests.editions import loaded


def bearer(key):
    return {"Authorization": f"Bearer {key.strip()}"}


def test_every_endpoint_needs_a_key(stocked):
    described = stocked.stranger.get("/openapi.json")
    assert "towns" not in described.text + stocked.stranger.get("/docs").text
    for path in [*described.json()["paths"], "/v1/no", "/", "/queue", "/datasets/towns", "/datasets/towns/quality"]:
        for headers in ({}, bearer("wrong"), {"Authorization": stocked.key}):
            response = stocked.stranger.get(path.format(id="towns", format="csv"), headers=headers)
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path


def test_a_key_is_shown_once_and_revoked_without_a_restart(either_ledger, project, cli, api):
    key = cli("keys", "create", "desk").out
    assert len(key.split()) == 1
    assert api.get("/v1/datasets", headers=bearer(key)).status_code == 200
    assert cli("keys", "create", "desk").code == cli("keys", "revoke", "nobody").code == 2
    stored = b"".join(file.read_bytes() for file in project.home.path.rglob("*") if file.is_file())
    assert key.strip().encode() not in stored + cli("keys", "list").out.encode()
    assert cli("keys", "revoke", "desk").code == 0
    assert api.get("/v1/datasets", headers=bearer(key)).status_code == 401
    assert [bool(entry["revoked_at"]) for entry in cli("keys", "list", "--json").json] == [False, True]


def test_each_key_has_its_own_rate(cli, api):
    slow = bearer(cli("keys", "create", "slow", "--rate", 2).out)
    answers = [api.get("/v1/datasets", headers=slow) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 1 <= int(answers[-1].headers["retry-after"]) <= 60
    assert api.get("/v1/datasets").status_code == 200


def test_a_public_server_keeps_the_quarantine(project, serve):
    loaded(project, "snapshot", {"2024": 1})
    project.write("data/d/2024.csv", "name,amount\nsecretive,bad\n")
    project.ingest("d")
    api = serve(is_public=True)
    assert api.stranger.get("/v1/datasets/d/rows").status_code == 200
    assert api.stranger.get("/v1/datasets/d/rows", headers=bearer("wrong")).status_code == 401
    for path in ("/v1/datasets/d/quarantine", "/datasets/d/quarantine", "/datasets/d/quality"):
        assert "secretive" in api.get(path).text
        assert "secretive" not in api.stranger.get(path).text
    assert api.stranger.get("/v1/datasets/d/quarantine").status_code == 401


def test_a_public_server_quotes_no_cell_of_a_refused_file(project, serve):
    project.config("d")
    project.write("data/d/d.html", "<html><title>secretive</title><h1>secretive</h1></html>")
    assert "secretive" in project.ingest("d")[0].reason
    assert "secretive" not in serve(is_public=True).stranger.get("/v1/datasets/d/quality").text


def test_a_public_server_names_a_local_file_without_its_folder(project, serve):
    loaded(project, "snapshot", {"2024": 1})
    public, private = serve(is_public=True), serve()
    for path in ("", "/quality", "/provenance?row=2"):
        answer = public.stranger.get(f"/v1/datasets/d{path}").text
        assert "2024.csv" in answer and str(project.root) not in answer
        assert str(project.root) in private.get(f"/v1/datasets/d{path}").text


def test_the_link_signs_the_owner_in_until_it_is_reset(project, cli, api):
    link = signing.sign_in_link(project.home, api.url)
    answer = api.stranger.get(link)
    assert (answer.status_code, answer.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=lax"} <= set(answer.headers["set-cookie"].split("; "))
    assert answer.headers["referrer-policy"] == "no-referrer"
    assert api.stranger.get("/").status_code == api.stranger.get("/v1/datasets").status_code == 200
    fresh = cli("keys", "link", "--reset", "--port", api.base_url.port).out.strip()
    assert api.stranger.get("/").status_code == api.stranger.get(link).status_code == 401
    assert api.stranger.get(fresh, follow_redirects=True).status_code == 200


def test_signing_out_kills_the_cookie_and_no_page_of_it_is_stored(project, api):
    link = signing.sign_in_link(project.home, api.url)
    other_browser = {"Cookie": httpx.get(link, trust_env=False).headers["set-cookie"].partition(";")[0]}
    copy = {"Cookie": api.stranger.get(link).headers["set-cookie"].partition(";")[0]}
    assert {api.stranger.get(path).headers["cache-control"] for path in ("/queue", "/v1/queue")} == {"no-store"}
    api.stranger.post("/sign-out")
    assert api.stranger.get("/queue", headers=copy).status_code == 401
    assert api.stranger.get("/queue", headers=other_browser).status_code == 200


def test_an_old_or_borrowed_token_signs_no_one_in(project, api, monkeypatch):
    for token in (signing.sign(project.home, "session", 0), signing.sign(project.home, "cursor datasets", 0), "x"):
        assert api.stranger.get("/sign-in", params={"token": token}).status_code == 401
    monkeypatch.setitem(signing.LIVES, "link", timedelta(seconds=-1))
    assert api.stranger.get(signing.sign_in_link(project.home, api.url)).status_code == 401


@pytest.mark.parametrize(("back", "location"), [("/queue?q=a", "/queue?q=a"), ("//example.org", "/"), ("/\\x", "/")])
def test_a_session_lasts_as_long_as_its_key(cli, api, back, location):
    form = {"key": cli("keys", "create", "desk").out, "back": back}
    assert api.stranger.post("/sign-in", data=form, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert api.stranger.post("/sign-in", data=form).headers["location"] == location
    assert api.stranger.get("/").status_code == 200
    cli("keys", "revoke", "desk")
    assert api.stranger.get("/").status_code == 401


def test_a_local_server_answers_no_other_name_without_a_key(serve):
    api = serve(is_public=True)
    for host, status in {"rebound.example": 400, "127.0.0.1.example": 400, "[": 400, "localhost:1": 200}.items():
        assert api.stranger.get("/v1/datasets", headers={"Host": host}).status_code == status
    assert api.get("/v1/datasets", headers={"Host": "proxy.example"}).status_code == 200


@pytest.mark.parametrize("prefix", ["/data", ""], ids=["passed on", "stripped"])
def test_behind_a_proxy(project, serve, prefix):
    loaded(project, "snapshot", {"2024": 1})
    api = serve(url="https://example.org/data", is_public=True)
    api.stranger.headers["Host"] = "example.org"
    page = api.stranger.get(f"{prefix}/datasets/d").text
    assert 'href="/data/static/base.css"' in page and "https://example.org/data/v1/datasets/d/rows" in page
    assert api.stranger.get(f"{prefix}/static/base.css").status_code == 200
    answer = api.stranger.get(signing.sign_in_link(project.home, prefix))
    assert answer.headers["location"] == "/data/"
    assert {"Secure", "Path=/data/"} <= set(answer.headers["set-cookie"].split("; "))


def test_the_command_prints_a_link_and_logs_no_token(project, cli):
    command = [sys.executable, "-m", "canovix_assets", "serve", "--port", "0", "--log-requests"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            link = [server.stdout.readline() for _ in range(3)][-1].split()[-1]
            assert link.startswith("http://127.0.0.1:")
            assert "Nothing is loaded yet" in httpx.get(link, follow_redirects=True, trust_env=False, timeout=60).text
            taken = cli("serve", "--port", httpx.URL(link).port)
            assert taken.code == 1 and "--port" in taken.err
        finally:
            server.terminate()
        log = server.stdout.read()
    assert "GET /sign-in HTTP" in log and "token" not in log
