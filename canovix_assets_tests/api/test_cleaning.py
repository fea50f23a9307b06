"""Clean a file, from an upload or from the queue to a download or a dataset."""

import lxml.html

from canovix_assets.api import keys
from canovix_assets_tests.api.crawling import parsed

STACKED = """Tabelul 1. Elevi pe județe;;;
Județ;2022;2023;2024
Alba;10;21;32
Cluj;44;55;67
Olt;7;18;23
TOTAL;61;94;122
;;;
Tabelul 2. Școli pe medii;;;
Mediu;Școli;Clase;Săli
Urban;3;40;52
Rural;9;27;31
Sursa: inspectoratele;;;
"""


def send(api, content=STACKED, name="../[x]*.yaml"):
    return api.post("/clean", files={"file": (name, content.encode())})


def roles(page):
    return [row.get("class").removeprefix("role-") for row in page.xpath("//table[contains(@class, 'roles')]/tr")]


def test_a_stacked_file_is_shown_downloaded_and_kept(project, serve):
    api = serve(is_public=True)
    address = send(api).headers["location"]
    page = parsed(api, address)
    assert roles(page)[:6] == ["title", "header", "record", "record", "record", "total"] and roles(page)[-1] == "note"
    assert all(page.xpath("//table[contains(@class, 'roles')]//details/p/text()"))
    (download,) = parsed(api, f"{address}?table=2").xpath("//a[.='CSV']/@href")
    assert api.get(download).content.decode("utf-8-sig").splitlines()[1:] == ["Urban,3,40,52", "Rural,9,27,31"]
    assert api.read("datasets")["total"] == 0 and list(project.configs.iterdir()) == []

    colleague = {"Authorization": f"Bearer {keys.create(project.home, 'colleague')}"}
    assert [api.stranger.get(address, headers=who).status_code for who in ({}, colleague)] == [401, 410]
    assert api.stranger.post("/clean", files={"file": ("a.csv", b"a,b")}).status_code == 401

    form = parsed(api, f"{address}?table=1&long=1").get_element_by_id("keep")
    sent = dict(form.form_values()) | {"title": "Elevi: #1", "licence": "CC-BY-4.0"}
    assert api.post(form.action, data=sent, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert api.post(form.action, data=sent).headers["location"] == "/datasets/elevi_1"
    assert api.read("datasets/elevi_1/aggregate?sum=value")["data"] == [{"count": 9, "value_sum": 277}]
    assert [(each["title"], each["licence"]) for each in api.read("datasets")["data"]] == [("Elevi: #1", "CC-BY-4.0")]
    assert [outcome.status for outcome in project.ingest("elevi_1")] == ["unchanged"]

    api.post(f"{address}/discard")
    assert api.get(address).status_code == 410 and list((project.home.path / "scratch").iterdir()) == []
    refused = lxml.html.fromstring(api.get(send(api, "%PDF-1.7", "a.pdf").headers["location"]).text)
    assert "PDF" in refused.xpath("string(//*[@role='alert'])") and str(project.root) not in refused.text_content()


def test_the_queue_opens_its_file_under_the_limits(project, cli, serve, monkeypatch):
    project.write("../inbox/page.csv", "<html><h1>Eroare</h1></html>")
    cli("onboard", project.root / "inbox")
    monkeypatch.setenv("CANOVIX_API_SECONDS", "0.001")
    api = serve()
    (button,) = parsed(api, "/queue").xpath("//button[@name='entry']/@value")
    assert api.post("/clean/queued", data={"entry": str(project.root / "inbox/page.csv")}).status_code == 404
    project.write("../inbox/page.csv", "name,amount\n" + "a,1\n" * 100_000)
    stopped = api.post("/clean/queued", data={"entry": button}, follow_redirects=True)
    assert stopped.status_code == 422 and "within 0.001 s" in stopped.text
    assert send(api, "x" * 50_000_001).status_code == 413
