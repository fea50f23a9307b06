"""Totals, charts and citations: every figure names its release, and a citation opens it for good."""

import csv
import io
from datetime import date, timedelta

import lxml.etree
import lxml.html
import pytest

from canovix_assets.api.pages.rendering import Wording
from canovix_assets.api.pages.timeline import MISSING, timeline
from canovix_assets.maintenance.pruning import prune
from canovix_assets.maintenance.removing import remove_release
from canovix_assets_tests.api.crawling import cite, parsed
from canovix_assets_tests.api.serving import serving
from canovix_assets_tests.conftest import Project

COLUMNS = [
    {"name": "county", "source": "Județ"},
    {"name": "plate", "from": "county", "canonical": "county"},
    {"name": "people", "source": "Șomeri", "type": "integer", "unit": "persoane"},
]
MODEL = "SELECT _release AS month, plate, people FROM silver.d"


def write_month(project, month, people, severin="Caraș-Severin"):
    rows = [f"Cluj;{people}", f"{severin};{people + 20}", f"Olt;{people + 300}"]
    project.write(f"data/d/someri_{month}.csv", "\n".join(["Județ;Șomeri", *rows, ""]))


def load_months(project):
    """January to April, with no March, and one county spelt in two ways."""
    project.config("d", releases="series", columns=COLUMNS, publisher="ANOFM", licence="OGL-ROU-1.0")
    write_month(project, "2024-01", 1001)
    write_month(project, "2024-02", 1002, severin="CARAS S.")
    write_month(project, "2024-04", 1004)
    project.config("m", source={"sql": MODEL}, key=["month", "plate"])
    assert all(outcome.ok for outcome in project.ingest("d") + project.ingest("m"))


@pytest.fixture(scope="module")
def months(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("months"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANOVIX_HOME", str(project.root / ".canovix"))
        patch.setenv("CANOVIX_CONFIGS", str(project.configs))
        load_months(project)
    with serving(project, is_public=True) as client:
        yield client
    project.home.close()


def figures(page):
    return [[cell.text_content() for cell in row] for row in page.xpath("//*[@id='figures']//tbody/tr")]


def heading(page):
    return page.xpath("normalize-space(//*[@id='figures']//h2)")


def follow(api, page, words):
    return parsed(api, page.xpath("//main//a[normalize-space()=$words]/@href", words=words)[0])


@pytest.mark.parametrize("rows", ["?q=cluj", "?q=cluj&release=all"])
def test_totals_reached_from_every_month_are_of_the_newest(months, rows):
    page = follow(months, parsed(months, f"/datasets/d{rows}"), "Totals and charts")
    assert (heading(page), figures(page)) == ("Șomeri, by county release 2024-04", [["Cluj", "1,004"]])


@pytest.mark.parametrize(
    ("address", "when", "cluj"),
    [
        ("d/totals?release=all", "3 releases, 2024-01 to 2024-04", "3,007"),
        ("d/totals?_release=2024-01", "release 2024-01", "1,001"),
        ("d/totals?_release__lt=2024-04&release=2024-04", "release 2024-02", "1,002"),
        ("m/totals", "month: 2024-04", "1,004"),
        ("m/totals?month__lte=2024-02", "month: 2024-02", "1,002"),
        ("m/totals?_period=all", "2024-01 – 2024-04", "3,007"),
    ],
)
def test_months_are_added_only_when_asked_and_always_named(months, address, when, cluj):
    page = parsed(months, f"/datasets/{address}")
    assert heading(page).endswith(when) and ["Cluj", cluj] in figures(page)
    assert ("These figures add up 3" in page.text_content()) == (cluj == "3,007")


def test_switching_by_from_release_to_county_does_not_add_up(months):
    (form,) = parsed(months, "/datasets/d/totals?_by=_release&release=all&q=cluj").xpath("//form[@class='toolbar']")
    sent = dict(form.form_values()) | {"_by": "plate"}
    assert figures(lxml.html.fromstring(months.get(form.action, params=sent).text)) == [["Cluj", "1,004"]]


@pytest.mark.parametrize("address", ["d/totals?_by=_release&county=caras-severin", "m/totals?_by=month&plate=CS"])
def test_a_county_over_time_has_every_spelling_and_shows_the_gap(months, address):
    course = [["Apr 2024", "1,024"], ["Mar 2024", "–"], ["Feb 2024", "1,022"], ["Jan 2024", "1,021"]]
    assert figures(parsed(months, f"/datasets/{address}")) == course


def test_a_search_that_misses_a_spelling_offers_the_whole_county(months):
    page = follow(months, parsed(months, "/datasets/d?q=caras severin"), "Show all of Caraș-Severin")
    assert page.get_element_by_id("total").text == "3 rows"


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ([2023, 2020, 2021], "2020 2021 (2022) 2023"),
        (["2024-Q1", "2023-Q3"], "2023-Q3 (2023-Q4) 2024-Q1"),
        (["Anul 2020", "Anul 2022"], "2020 (2021) 2022"),
        (["2025", "2025-S1"], "2025-S1 2025"),
        ([date(2024, 1, 31), date(2024, 3, 31)], "Jan 2024 (Feb 2024) Mar 2024"),
        ([date(2024, 1, 2) + timedelta(days) for days in (0, 2)], "2024-01-02 (2024-01-03) 2024-01-04"),
    ],
)
def test_a_timeline_has_a_place_for_each_missing_period(keys, labels):
    ticks = timeline(keys, Wording("en"))
    assert " ".join(f"({label})" if key is MISSING else label for key, label in ticks) == labels


@pytest.mark.parametrize(
    ("query", "drawn"),
    [("_by=month&_for=plate", "Mar 2024"), ("_chart=map", "1,304"), ("_chart=bars&q=CS", "Caraș-Severin")],
)
def test_a_chart_carries_its_source_and_licence(months, query, drawn):
    svg = lxml.etree.fromstring(months.get(f"/datasets/m/chart.svg?{query}").content)
    words = [text.text for text in svg.iter("{*}text")]
    assert drawn in words
    assert "Source: ANOFM, D (3 releases, 2024-01 to 2024-04). Licence: OGL-ROU-1.0. Cleaned by Canovix." in words


def test_a_chart_downloads_as_png_and_as_csv_for_excel(months):
    assert months.get("/datasets/d/chart.png").content.startswith(b"\x89PNG")
    for path in ("download.csv", "chart.csv"):
        content = months.get(f"/datasets/d/{path}?plate=CJ").content
        assert content.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (row["Județ"], row["Șomeri"], row["Unit"]) == ("Cluj", "1004", "persoane") and "2024-04" in row["Covers"]


def test_a_year_says_that_it_takes_in_its_months_and_a_category_is_no_county(project, api):
    project.config("d")
    project.write("data/d/d.csv", "An,Luna,Clasa,Someri\n2023,12,B,5\n2024,1,B,70\n2024,2,B,900\n")
    project.ingest("d")
    page = parsed(api, "/datasets/d/totals")
    assert figures(page) == [["B", "970"]] and heading(page).endswith("An: 2024")
    assert "take in 2 values of Luna" in page.xpath("//picture//img/@alt")[0]


def test_missing_months_in_a_row_take_one_line_of_the_table(project, api):
    project.config("d")
    project.write("data/d/d.csv", "Luna,Someri\n2023-11,5\n2024-03,70\n")
    project.ingest("d")
    page = parsed(api, "/datasets/d/totals?_by=month")
    assert figures(page) == [["Mar 2024", "70"], ["Dec 2023 – Feb 2024", "–"], ["Nov 2023", "5"]]
    assert "A dotted line crosses" in page.xpath("//picture//img/@alt")[0]


def test_rows_that_measure_different_things_are_not_added_up(project, api):
    project.config("d", unpivot="auto")
    project.write("data/d/d.csv", "Indicator,25-34 ani,<25 ani\nTestate,200,50\nPozitive,30,4\nPrevalența (%),15,8\n")
    project.ingest("d")
    by_age = parsed(api, "/datasets/d/totals?_by=age")
    assert figures(by_age) == [["<25 ani", "50", "4", "8"], ["25-34 ani", "200", "30", "15"]]
    assert not by_age.find_class("overall")
    chosen = parsed(api, "/datasets/d/totals?_by=age&indicator=Pozitive")
    assert figures(chosen) == [["<25 ani", "4"], ["25-34 ani", "30"]]
    # Its headline is the dataset's title, since `value` says nothing, and its source is named by the file.
    described = chosen.xpath("//picture//img/@alt")[0]
    assert described.startswith("D. value, by age") and "Source: D (d.csv)" in described


@pytest.mark.parametrize(("total", "overall"), [("", []), ("Total,239\n", ["239"])])
def test_a_short_list_has_a_grand_total_only_if_its_file_has(project, api, total, overall):
    project.config("d")
    project.write("data/d/d.csv", f"Persoane,Cazuri\nTestate,200\nPozitive,30\nInternate,9\n{total}")
    project.ingest("d")
    assert parsed(api, "/datasets/d/totals").xpath("//*[@class='overall']/strong/text()") == overall


def test_a_cell_in_long_form_is_traced_to_its_own_column(project, serve):
    project.config("d", unpivot="auto")
    project.write("data/d/lista 1800101221144.csv", "Judet,2022,2023,2024\nAlba,7,7,9\nCluj,20,31,45\n")
    project.ingest("d")
    api = serve(is_public=True)
    second_seven = parsed(api, "/datasets/d").xpath("//tbody//a[.='7']/@href")[1]
    assert parsed(api, second_seven).xpath("//dt[.='Header']/following::dd[1]/text()") == ["2023"]
    for path in (
        second_seven,
        "/datasets/d/about",
        "/v1/datasets/d",
        "/v1/datasets/d/croissant",
        "/v1/datasets/d/quality",
    ):
        assert "1800101221144" not in api.stranger.get(path).text, path


def test_only_a_public_server_can_be_embedded_or_read_by_other_sites(months, stocked):
    elsewhere = {"Origin": "https://news.example"}
    assert months.stranger.get("/v1/datasets", headers=elsewhere).headers["access-control-allow-origin"] == "*"
    assert "access-control-allow-origin" not in stocked.get("/v1/datasets", headers=elsewhere).headers
    assert "frame-ancestors" not in months.stranger.get("/datasets/d/embed").headers["content-security-policy"]
    for page in (months.get("/datasets/d/totals"), stocked.get("/datasets/towns/embed")):
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_a_citation_opens_the_same_figures_for_good(project, serve):
    load_months(project)
    api = serve()
    cell = parsed(api, "/datasets/d?release=2024-02").xpath("//tbody//a[.='1002']/@href")[0]
    from_chart = parsed(api, "/datasets/d/totals?_by=_release").xpath("//a[.='Feb 2024']/@href")[0]
    views = ["/datasets/d?plate=CJ", from_chart, "/datasets/d/totals", "/datasets/m/totals?_by=month&_for=plate", cell]
    links = [cite(api, view) for view in views]

    def seen(api, link):
        page = parsed(api, link)
        charts = [api.get(address).text for address in page.xpath("//a[@download][.='CSV']/@href")]
        return page.xpath("//main//table//td//text()"), charts

    before = [seen(api, link) for link in links]
    assert all(cells for cells, _ in before)
    write_month(project, "2024-02", 2002)
    write_month(project, "2024-04", 2004)
    write_month(project, "2024-05", 2005)
    assert all(outcome.ok for outcome in project.ingest("d") + project.ingest("m"))
    assert "This file has since been replaced" in api.get(cell).text
    prune(project.home, timedelta(0))
    restarted = serve()
    paths = [link.removeprefix(api.url) for link in links]
    assert [seen(restarted, path) for path in paths] == before
    assert all("The data has changed since" in restarted.get(path).text for path in paths)

    renamed = [{**COLUMNS[0], "name": "judet"}, {**COLUMNS[1], "from": "judet"}]
    project.config("d", releases="series", columns=[*renamed, {"name": "extra", "source": "Alta", "optional": True}])
    project.ingest("d")
    assert parsed(restarted, paths[0]).xpath("//tbody/tr[1]//a/text()") == ["2024-01", "Cluj", "CJ"]
    assert [restarted.get(path).status_code for path in paths[2:4]] == [400, 410]
    trace = parsed(restarted, paths[4]).xpath("normalize-space(//main)")
    assert "Cluj" in trace and "1002" not in trace, trace

    remove_release(project.home, "d", "2024-02")
    assert restarted.get(paths[0]).status_code == 410


def test_counts_from_the_cache_of_text_are_those_that_sql_gives(project, api):
    project.config("d")
    towns = ["Iași", "Iași", "IASI", "Cluj", "", "Arad", "CLUJ"]
    lines = [f"{number};{towns[number % 7]};{'ab'[number % 3 > 0]}" for number in range(6000)]
    project.write("data/d/d.csv", "\n".join(["id;town;kind", *lines, ""]))
    project.ingest("d")

    def counts(**measure):
        groups = api.read("datasets/d/aggregate", group_by="town", kind="a", town__ne="arad", **measure)["data"]
        return [(group["town"], group["count"]) for group in groups]

    assert counts() == counts(sum="id") and [count for _, count in counts()] == [572, 857, 285]


def test_the_sql_page_names_its_releases_and_downloads_for_excel(months):
    page = parsed(months, "/sql?sql=SELECT plate, sum(people) AS people FROM silver.d GROUP BY 1")
    assert "D (3 releases, 2024-01 to 2024-04)" in page.xpath("//picture//img/@alt")[0]
    png, rows = (months.get(link).content for link in page.xpath("//a[@download][contains(@href, 'result.')]/@href"))
    assert png.startswith(b"\x89PNG") and rows.startswith(b"\xef\xbb\xbfplate,people")
