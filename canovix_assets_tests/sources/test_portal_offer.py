import pytest

from canovix_assets.errors import Refused
from canovix_assets.sources.listing import list_offer
from canovix_assets_tests.servers.ckan import Ckan

ROWS = "a\n1\n"


@pytest.fixture
def offer(project, settings):
    return lambda releases=None, **source: list_offer(project.config("d", source=source, releases=releases), settings())


def names(offer):
    return {release.key: [f"{file.package}/{file.name}" for file in release.files] for release in offer.releases}


def test_a_family_has_a_release_per_package(portal, offer):
    portal.publish("s-mai2020", {"rata.csv": ROWS, "nota.pdf": "%PDF"})
    portal.publish("s-dcembrie-2019", {"rata.csv": ROWS}, license_id=None)
    portal.publish("other-2020", {"rata.csv": ROWS})
    portal.link("s-mai2020", "", "rata fara link")
    found = offer(family="^s-")
    assert names(found) == {"2019-12": ["s-dcembrie-2019/rata.csv"], "2020-05": ["s-mai2020/rata.csv"]}
    assert [(r.files[0].licence, r.files[0].publisher) for r in found.releases] == [
        (None, "Agenția"),
        ("OGL-ROU-1.0", "Agenția"),
    ]
    assert tuple(map(str, found.skipped)) == ("s-mai2020/nota.pdf: not a table", "s-mai2020/rata fara link: has no URL")


def test_a_package_named_by_a_uuid_goes_by_its_title(portal, offer):
    portal.publish("000a8540-6786-436d-ad66-25351e087fc6", {"a.csv": ROWS}, title="Șomaj, iunie 2024")
    assert list(names(offer(family="^somaj-"))) == ["2024-06"]


def test_a_publisher_narrows_a_family(portal, offer):
    portal.publish("plati-2023", {"a.csv": ROWS}, organization="one")
    portal.publish("plati-2024", {"a.csv": ROWS}, organization="other")
    assert list(names(offer(family="^plati", publisher="one"))) == ["2023"]


@pytest.mark.parametrize("file", ["rata-mai-2019.csv", "export_20190715.csv", "rata_2019.csv", "rata_30.06.2019.csv"])
def test_a_monthly_package_dates_its_file(portal, offer, file):
    portal.publish("s-iunie-2019", {file: ROWS})
    assert list(names(offer(family="^s-"))) == ["2019-06"]


def test_a_package_has_a_release_per_dated_resource(portal, offer):
    portal.publish("parc", {"parc-2013.csv": ROWS, "parc-2013.xlsx": ROWS, "legenda.csv": ROWS})
    portal.upload("parc", "export_20150320.csv", ROWS, title="Parc auto 2014")
    found = offer(package="parc")
    assert names(found) == {"2013": ["parc/parc-2013.csv", "parc/parc-2013.xlsx"], "2014": ["parc/export_20150320.csv"]}
    assert tuple(map(str, found.skipped)) == ("parc/legenda.csv: names no period of its own",)


def test_quarters_take_the_year_of_their_package_and_are_not_counted_twice(portal, offer):
    portal.publish("achiziti-2019", {"contracte-t1.csv": ROWS, "contracte-2019.csv": ROWS})
    portal.upload("achiziti-2019", "x.csv", ROWS, title="Contracte trim. II")
    assert list(names(offer("append", family="^achiz"))) == ["2019-Q1", "2019-Q2"]


def test_a_later_package_may_revise_an_earlier_year(portal, offer):
    portal.publish("f_2019", {"web_an2019.txt": ROWS})
    portal.publish("f_2020", {"web_an2020.txt": ROWS, "web_an2019.txt": ROWS})
    assert names(offer(family="^f_")) == {"2019": ["f_2020/web_an2019.txt"], "2020": ["f_2020/web_an2020.txt"]}


def test_a_corrected_package_replaces_the_files_that_it_brings(portal, offer):
    portal.publish("f_2024_actualizat", {"mari_actualizat.csv": ROWS})
    portal.publish("f_2024", {"mari.csv": ROWS, "mici.csv": ROWS})
    assert names(offer(family="^f_")) == {"2024": ["f_2024_actualizat/mari_actualizat.csv", "f_2024/mici.csv"]}


def test_a_second_package_for_a_period_replaces_the_first_unless_it_continues_it(portal, offer):
    portal.publish("f-2024", {"a.csv": ROWS})
    portal.publish("f-anul-2024", {"b.csv": ROWS})
    portal.publish("f-2024-continuare", {"c.csv": ROWS})
    assert names(offer(family="^f-")) == {"2024": ["f-anul-2024/b.csv", "f-2024-continuare/c.csv"]}


def test_packages_about_different_things_do_not_replace_each_other(portal, offer):
    portal.publish("f-alba-2024", {"a.csv": ROWS})
    portal.publish("f-arad-2024", {"a.csv": ROWS})
    portal.publish("f-arad-2024-actualizat", {"b.csv": ROWS})
    assert names(offer(family="^f-")) == {"2024": ["f-alba-2024/a.csv", "f-arad-2024-actualizat/b.csv"]}


def test_a_title_copied_from_the_month_before_does_not_replace_that_month(portal, offer):
    portal.publish("s-mai-2024", {"a.csv": ROWS}, title="S mai 2024")
    portal.publish("s-iunie-2024", {"a.csv": ROWS}, title="S mai 2024")
    found = offer(family="^s-")
    assert (names(found), [one.name for one in found.skipped]) == ({"2024-05": ["s-mai-2024/a.csv"]}, ["s-iunie-2024"])


def test_json_and_xml_are_offered_unless_they_only_accompany_a_table(portal, offer):
    portal.publish("s-2022", {"date.xml": "<a/>"})
    portal.publish("s-2023", {"date.json": "[]", "date.csv": ROWS, "schema.xml": "<a/>"})
    portal.publish("s-2024", {"date.dbf": "x"})
    expected = {"2022": ["s-2022/date.xml"], "2023": ["s-2023/date.csv"], "2024": ["s-2024/date.dbf"]}
    assert names(offer(family="^s-")) == expected


def test_a_config_may_name_its_own_portal(project, portal):
    with Ckan() as other:
        other.publish("p-2024", {"a.csv": "judet,total\nAlba,1\n"})
        project.config("d", source={"family": "^p-", "portal": other.url})
        assert [outcome.status for outcome in project.ingest("d")] == ["published"]
    assert portal.requests == []


def test_a_list_of_urls_makes_releases_and_parts(portal, offer):
    paths = ["/alba/date-2023.csv", "/arad/date-2023.csv", "/wp-content/uploads/2024/09/date-2024.csv"]
    found = offer("series", url=[portal.url + path for path in paths])
    assert {release.key: len(release.files) for release in found.releases} == {"2023": 2, "2024": 1}


def test_without_backfill_only_the_newest_release_is_fetched_until_history_is_asked_for(project, portal, cli):
    for year in (2021, 2022, 2023):
        portal.publish(f"f-{year}", {"a.csv": f"judet,total\nAlba,{year}\n", "a.pdf": "%PDF", "b.pdf": "%PDF"})
    project.config("d", source={"family": "^f-"}, backfill=False)
    assert cli("ingest", "d").err.splitlines() == [
        "d: skipped 6 files (not a table: 6, such as f-2023/b.pdf). --show-skipped names each.",
        "d: 2 older releases not loaded. --backfill loads the history.",
    ]
    assert cli("ingest", "d", "--backfill", "--show-skipped").err.count("not a table") == 6
    assert [path.split("/")[2] for path in portal.downloads] == ["f-2023", "f-2022", "f-2021"]
    assert project.query("SELECT total FROM silver.d") == [(2023,)]


def test_with_no_period_a_snapshot_goes_by_its_upload_and_a_series_is_refused(portal, offer):
    portal.publish("coduri", {"a.csv": ROWS, "b.csv": ROWS})
    for resource, day in zip(portal.packages["coduri"]["resources"], ("2016-05-01", "2016-05-12"), strict=True):
        resource["last_modified"] = f"{day}T10:00:00"
    assert names(offer(package="coduri")) == {"2016-05-12": ["coduri/a.csv", "coduri/b.csv"]}
    assert list(names(offer("single", package="coduri"))) == ["current"]
    with pytest.raises(Refused, match="names a period"):
        offer("series", package="coduri")


def test_the_token_changes_with_the_upload_and_not_with_the_description(portal, offer):
    portal.publish("p-2024", {"a.csv": ROWS})
    token = offer(package="p-2024").releases[0].token
    portal.publish("p-2024", notes="Edited")
    assert offer(package="p-2024").releases[0].token == token
    portal.upload("p-2024", "a.csv", "a\n2\n")
    assert offer(package="p-2024").releases[0].token != token


def test_a_refusal_says_what_there_is(portal, offer):
    portal.publish("p-2024", {"a.csv": ROWS})
    with pytest.raises(Refused, match=r"matches source.resource 'zzz'. It holds 'a.csv'"):
        offer(package="p-2024", resource="zzz")
    with pytest.raises(Refused, match="misspelt, private or withdrawn"):
        offer(package="absent")
    with pytest.raises(Refused, match="No package on the portal matches"):
        offer(family="absent")


def test_a_url_is_listed_without_being_downloaded(portal, offer):
    portal.files["/lista-mai-2024.csv"] = b"a\n1\n"
    url = f"{portal.url}/lista-mai-2024.csv"
    first = offer("series", url=url).releases[0]
    portal.files["/lista-mai-2024.csv"] = b"a\n2\n"
    assert first.key == "2024-05"
    assert offer(url=url).releases[0].token not in (None, first.token)
    assert portal.downloads == []


def test_a_url_with_no_sign_of_change_has_no_token_and_keeps_no_password(portal, offer):
    portal.fail("404", on="/a.csv")
    (file,) = offer(url=portal.url.replace("//", "//user:secret@") + "/a.csv").releases[0].files
    assert file.token is None
    assert "secret" not in repr(file)


def test_a_snapshot_at_a_fixed_url_goes_by_the_servers_date(portal, offer):
    portal.files["/a.csv"], url = b"a", f"{portal.url}/a.csv"
    with pytest.raises(Refused, match="no period"):
        offer("snapshot", url=url)
    portal.headers["Last-Modified"] = "Tue, 05 Mar 2024 10:00:00 GMT"
    portal.fail("503", on="/a.csv", times=1)
    assert offer("snapshot", url=url).releases[0].key == "2024-03-05"
    assert {request.method for request in portal.requests} == {"GET"}
