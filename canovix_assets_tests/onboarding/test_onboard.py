import shlex

import pytest

from canovix_assets.config.loading import load_configs
from canovix_assets.onboarding.queue import QUEUE_FILE, read_preview, read_problem, read_queue
from canovix_assets_tests.servers.ckan import Ckan

RATES = "Judet;Someri\nAlba;{}\nArad;70\nCluj;900\n"
AGES = "Judet;Sub 25;Peste 25\nAlba;3;40\nArad;50;61\nCluj;700;8\n"


def statuses(result):
    assert result.code == 0, result.err
    return {one["resource"]: one["status"] for one in result.json}


def test_every_file_is_loaded_or_queued_and_the_next_command_clears_its_line(cli, inputs, project):
    inputs.text("2023/someri.csv"), inputs.stacked(), inputs.malformed(), inputs.text("=raport.pdf", "%PDF-1.4")
    first = statuses(cli("onboard", inputs.folder, "--json"))
    assert first == {"someri.csv": "loaded", "cazuri.xlsx": "loaded", "rupt.csv": "queued", "=raport.pdf": "queued"}
    titles = {name: dataset.title for name, dataset in load_configs(project.configs).datasets.items()}
    assert titles["data_2023_someri"] == "Șomeri în martie"
    [by_town] = [name for name, title in titles.items() if title.endswith("Cazuri după oraș")]
    assert (len(titles), project.query(f"SELECT sum(cost) FROM silver.{by_town}")) == (3, [(15000,)])
    assert "\t'=raport.pdf\t" in (project.configs / QUEUE_FILE).read_text()

    [malformed] = [line for line in cli("queue", "--json").json if line["resource"] == "rupt.csv"]
    inputs.text("rupt.csv")
    assert cli(*shlex.split(malformed["command"])[1:]).code == 0
    assert [entry.resource for entry in read_queue(project.configs)] == ["=raport.pdf"]
    again = statuses(cli("onboard", inputs.folder, "--json"))
    assert again == first | {"someri.csv": "kept", "cazuri.xlsx": "kept", "rupt.csv": "loaded"}


def test_a_mended_file_leaves_the_queue(cli, inputs, project):
    inputs.malformed()
    cli("onboard", inputs.folder)
    inputs.text("rupt.csv")
    assert statuses(cli("onboard", inputs.folder, "--json")) == {"rupt.csv": "loaded"}
    assert read_queue(project.configs) == []


def test_a_load_through_a_config_written_by_hand_clears_the_line(cli, inputs, project):
    inputs.malformed()
    cli("onboard", inputs.folder)
    project.config("mine", source={"path": "../in/rupt.csv"})
    assert (cli("ingest", "mine").code, len(read_queue(project.configs))) == (1, 1)
    assert (cli("ingest", "mine", "--accept").code, read_queue(project.configs)) == (0, [])


def test_existing_configs_are_used_and_never_changed(cli, inputs, project):
    inputs.text("a.csv"), inputs.text("b.csv")
    project.write("a.yaml", "broken: [")
    project.config("mine", source={"path": "../in/b*"})
    assert [one["datasets"] for one in cli("onboard", inputs.folder, "--json").json] == [["a_2"], ["mine"]]
    assert (project.configs / "a.yaml").read_text() == "broken: ["


def test_no_personal_number_reaches_an_id_a_title_or_what_is_kept_of_a_refused_file(cli, inputs, project):
    inputs.text("fisa_1800101221144.csv", "Judet;Suma\nAlba;5\nArad;70\n")
    inputs.text("rupt.csv", "judet,an\nAlba 1800101221144,2019\nArad,2020\nCluj,5,2021\nDolj,2022\n")
    cli("onboard", inputs.folder)
    [dataset], [entry] = load_configs(project.configs).datasets.values(), read_queue(project.configs)
    assert "1800101221144" not in dataset.id + dataset.title
    [sheet] = read_preview(project.home.path, entry)
    assert (sheet["rows"][1][0][:9], sheet["rows"][2][:2]) == ("Alba CNP-", ["Arad", "2020"])
    assert "25" in read_problem(project.home.path, entry).worded()


@pytest.fixture
def portal(monkeypatch):
    with Ckan() as server:
        monkeypatch.setenv("CANOVIX_PORTAL_URL", server.url)
        for number, month in enumerate(("martie", "aprilie"), 1):
            files = {f"rata-{month}.csv": RATES.format(number), f"varste-{month}.csv": AGES, "nota.pdf": "%PDF-"}
            server.publish(f"somaj-{month}-2024", files, title=f"Somaj {month} 2024")
        server.publish("muzee", {"muzee.csv": "Muzeu;Oras\n"}, organization="inp", publisher="INP")
        yield server


def test_the_newest_release_of_each_family_is_fetched_once(cli, project, portal):
    found = {"rata-aprilie.csv": "loaded", "varste-aprilie.csv": "loaded", "muzee.csv": "queued"}
    assert statuses(cli("onboard", "--json")) == found
    assert project.query("SELECT DISTINCT _release, _row, unemployed FROM releases.somaj_rata WHERE _row = 2") == [
        ("2024-04", 2, 2)
    ]
    assert len(portal.downloads) == 3

    assert set(statuses(cli("onboard", "--json")).values()) == {"kept", "queued"}
    portal.publish("somaj-mai-2024", {"rata-mai.csv": RATES.format(3)}, title="Somaj mai 2024")
    assert len(portal.downloads) == 3
    assert cli("ingest", "somaj_rata").code == 0
    assert project.query("SELECT min(unemployed) FROM silver.somaj_rata") == [(3,)]


def test_filters_and_a_download_that_fails_for_now(cli, portal):
    assert list(statuses(cli("onboard", "--json", "--publisher", "inp"))) == ["muzee.csv"]
    assert cli("onboard", "--publisher", "nobody").code == 1
    portal.fail("html", on="varste")
    assert statuses(cli("onboard", "--json", "--limit", "1"))["varste-aprilie.csv"] == "queued"
    portal.faults.clear()
    assert statuses(cli("onboard", "--json", "--limit", "1"))["varste-aprilie.csv"] == "loaded"


def test_a_dead_link_is_tried_again(cli, portal):
    files = dict(portal.files)
    portal.files.clear()
    assert set(statuses(cli("onboard", "--json", "--limit", "1")).values()) == {"queued"}
    portal.files.update(files)
    assert set(statuses(cli("onboard", "--json", "--limit", "1")).values()) == {"loaded"}


def test_scaffold_takes_a_package_a_family_or_a_url(cli, project, portal):
    url = f"{portal.url}/dataset/somaj-martie-2024/download/rata-martie.csv"
    for number, (arguments, lowest) in enumerate(
        [(["somaj-martie-2024", "--resource", "rata"], 1), (["somaj", "--family", "--resource", "rata"], 2), ([url], 1)]
    ):
        assert cli("scaffold", *arguments, "--id", f"d{number}").code == 0
        project.ingest(f"d{number}")
        assert project.query(f"SELECT min(unemployed) FROM silver.d{number}") == [(lowest,)]
    assert cli("scaffold", "no-such-package").code == 1


def test_scaffold_drafts_each_table_of_a_page_of_links(cli, project, portal):
    rows = ""
    for number, month in enumerate(("Martie", "Aprilie"), 1):
        portal.files |= {f"/rata_{month}.csv": RATES.format(number).encode(), f"/f{number}7x.csv": AGES.encode()}
        links = f'<a href="rata_{month}.csv">Descarcă</a><td><a href="f{number}7x.csv">Vârste, {month}</a>'
        rows += f"<tr><td>{month} 2024<td>{links}"
    portal.files["/somaj"] = f"<html><h1>Șomaj</h1><table>{rows}</table></html>".encode()
    assert [one["id"] for one in cli("scaffold", f"{portal.url}/somaj", "--json").json] == ["rata", "varste"]
    assert cli("ingest", "rata", "varste").code == 0
    sums = project.query("SELECT _release, sum(unemployed) FROM silver.rata GROUP BY 1 ORDER BY 1")
    assert sums == [("2024-03", 971), ("2024-04", 972)]
    assert project.query("SELECT count(*) FROM silver.varste") == [(6,)]
