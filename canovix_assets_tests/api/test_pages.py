import html
import re
import subprocess
import sys
from datetime import timedelta

import pytest

from canovix_assets.maintenance.pruning import prune
from canovix_assets.steps import follow
from canovix_assets.store import catalog
from canovix_assets_tests.api.crawling import crawl, parsed
from canovix_assets_tests.api.towns import SCRIPT
from canovix_assets_tests.editions import edition, loaded


def test_every_link_works_and_nothing_comes_from_elsewhere(stocked):
    pages = crawl(stocked)
    assert {"/docs", "/queue", "/datasets/towns/totals", "/datasets/sample_companies/changes"} <= set(pages)
    assert html.escape(SCRIPT) in pages["/datasets/towns"]
    for address, page in pages.items():
        if page.startswith("<!doctype html>"):
            elsewhere = re.search(r'(src="|<link [^>]*href="|url\()(?!/\w|data:)', page)
            assert SCRIPT not in page and not elsewhere, address
    assert "default-src 'self'" in stocked.get("/").headers["content-security-policy"]


@pytest.mark.parametrize(
    "query",
    "_page=0 _page=x _page=999 amount=x colour=red sort=no select=no release=no _by=no _by=_row _measure=sum:county"
    " _by=count&_measure=avg:amount _by=open&_measure=sum:amount&id=5 _by=_release row=x reason=x limit=x cursor=x"
    f" release=all _for=id _by=day&_for=county _chart=map _chart=x"
    f" _period=x _cited=x _by=seen _by=amount sum=x q={SCRIPT} {SCRIPT}=1 _column=id&_operator=no&_value=1".split(),
)
def test_no_parameter_breaks_a_page(stocked, query):
    for page in ("", "/totals", "/chart.csv", "/quality", "/quarantine", "/trace", "/about", "/changes"):
        response = stocked.get(f"/datasets/towns{page}?{query}", follow_redirects=True)
        assert response.status_code < 500 and (SCRIPT not in response.text or page == "/chart.csv"), page


def test_a_column_named_like_a_parameter_can_be_filtered(stocked):
    page = parsed(stocked, "/datasets/towns?_column=limit&_operator=eq&_value=5")
    assert page.get_element_by_id("total").text == "2 rows"


def test_a_new_filter_keeps_the_search_and_the_release_beside_it(stocked):
    (form,) = parsed(stocked, "/datasets/sample_unemployment").xpath("//form[@role='search']")
    typed = {"q": "cluj", "release": "2024-01", "_column": "unemployed", "_operator": "gt", "_value": "1"}
    answer = stocked.get(form.action, params=dict(form.form_values()) | typed, follow_redirects=True)
    assert set(typed) <= set(form.fields)
    assert dict(answer.url.params) == {"q": "cluj", "release": "2024-01", "unemployed__gt": "1"}


def test_the_examples_of_the_api_page_work(stocked):
    examples = parsed(stocked, "/docs").xpath("//main//a[starts-with(@href, '/v1')]/@href")
    assert len(examples) > 15
    assert {path: stocked.get(path).status_code for path in examples} == dict.fromkeys(examples, 200)


def test_a_failed_release_names_its_file_and_blames_no_total(project, api):
    project.config("d", releases="series", columns=[{"name": "name"}, {"name": "amount", "type": "integer", "min": 0}])
    project.write("data/d/2023.csv", "name,amount\nCluj,50\nOlt,7\nArad,20\nTOTAL,77\n")
    project.write("data/d/2024.csv", "name,amount\nCluj,50\nOlt,-7\nArad,20\nTOTAL,63\n")
    assert [outcome.status for outcome in project.ingest("d")] == ["published", "failed"]
    page = parsed(api, "/datasets/d/quality?release=2024")
    assert page.get_element_by_id("files").text_content().strip() == "2024.csv: 1 row rejected"
    assert not re.search("Differs|stated total|no longer has", page.text_content())


def test_changes_are_counted_by_column_and_missing_records_are_listed(stocked):
    page = parsed(stocked, "/datasets/sample_companies/changes")
    chips = {chip.text_content(): chip.get("href") for chip in page.find_class("chip")}
    assert list(chips) == ["NR_SALARIATI 5", "STARE 1"]
    assert parsed(stocked, chips["STARE 1"]).xpath("//ins/text()") == ["insolvență"]
    missing = parsed(stocked, "/datasets/sample_companies/changes?kind=missing")
    assert missing.xpath("//table[@class='cells']/tbody/tr/td[1]/a/text()") == ["2023"]


def test_an_organisation_shows_its_other_names_and_all_its_rows(project, api):
    project.config("d", columns=[{"name": "cui"}, {"name": "name"}], entity={"cui": "cui", "name": "name"})
    rows = ["9900006552,Centrul de Excelenta", *["9900006552,Inspectoratul Scolar"] * 24]
    project.write("data/d/d.csv", "\n".join(["cui,name", *rows, ""]))
    project.ingest("d")
    follow(project.home, "d")
    page = parsed(api, "/entities/9900006552")
    assert page.xpath("//h1/text() | //p[@class='lede']/text()") == [
        "Inspectoratul Scolar",
        "Also published as: Centrul de Excelenta",
    ]
    everything = parsed(api, page.xpath("//a[.='See all 25 rows']/@href")[0])
    assert len(everything.xpath("//table[@class='cells']/tbody/tr")) == 25


def test_the_notice_covers_every_release_in_view(project, api):
    project.config("d", releases="series", columns=[{"name": "name"}, {"name": "amount", "type": "integer"}])
    project.write("data/d/2023.csv", edition(1, rows=20, broken=1))
    project.write("data/d/2024.csv", edition(2, rows=20))
    project.ingest("d")
    notice = parsed(api, "/datasets/d").xpath("normalize-space(//*[@class='notice warn'])")
    assert re.search("the release 2023: .*1 value in amount could not be read", notice)
    assert "Before you quote" not in api.get("/datasets/d?release=2024").text


def test_a_citation_of_the_last_version_opens_its_figures_or_says_that_they_changed(project, api):
    loaded(project, "snapshot", {"2023": 111})
    link = f"/datasets/d?name=item1&release=2023&_cited={catalog.dataset(project.home, 'd').served[0].identity[:10]}"
    project.write("data/d/2023.csv", edition(333))
    project.ingest("d")
    assert parsed(api, link).xpath("//tbody//a/text()") == ["item1", "111"]
    prune(project.home, timedelta(0))
    assert parsed(api, link).xpath("//tbody//a/text()") == ["item1", "333"]
    assert "has changed since the link was made" in api.get(link).text


def test_the_python_for_a_view_gives_its_rows(stocked):
    (code,) = parsed(stocked, "/datasets/towns?note__contains=O'Neil, A").xpath("//pre[@aria-label='Python']/text()")
    script = [sys.executable, "-c", f"{code}\nprint(list(rows.id))"]
    assert subprocess.check_output(script, env={"CANOVIX_KEY": stocked.key}, text=True) == "[5]\n"
