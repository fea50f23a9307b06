import html
import re
import subprocess
import sys

import lxml.html
import pytest

from canovix_assets_tests.api.crawling import crawl
from canovix_assets_tests.api.towns import SCRIPT
from canovix_assets_tests.editions import edition, loaded


def parsed(api, path):
    return lxml.html.fromstring(api.get(path, follow_redirects=True).text)


def test_every_link_works_and_nothing_comes_from_elsewhere(stocked):
    pages = crawl(stocked)
    assert {"/docs", "/queue", "/datasets/towns/totals", "/datasets/sample_companies/changes"} <= set(pages)
    assert html.escape(SCRIPT) in pages["/datasets/towns"]
    for address, page in pages.items():
        assert SCRIPT not in page and not re.search(r'(src="|<link [^>]*href="|url\()(?!/static)', page), address
    assert "default-src 'self'" in stocked.get("/").headers["content-security-policy"]


@pytest.mark.parametrize(
    "query",
    "_page=0 _page=x _page=999 amount=x colour=red sort=no select=no release=no _by=no _by=_row _measure=sum:county"
    " _by=count&_measure=avg:amount _by=open&_measure=sum:amount&id=5 _by=_release row=x reason=x limit=x cursor=x"
    f" release=all sum=x q={SCRIPT} {SCRIPT}=1 _column=id&_operator=no&_value=1".split(),
)
def test_no_parameter_breaks_a_page(stocked, query):
    for page in ("", "/totals", "/quality", "/quarantine", "/trace", "/about", "/changes"):
        response = stocked.get(f"/datasets/towns{page}?{query}", follow_redirects=True)
        assert response.status_code < 500 and SCRIPT not in response.text, page


def test_a_column_named_like_a_parameter_can_be_filtered(stocked):
    page = parsed(stocked, "/datasets/towns?_column=limit&_operator=eq&_value=5")
    assert page.get_element_by_id("total").text == "2 rows"


def test_the_totals_of_a_series_are_of_one_release_unless_asked(stocked):
    assert "add up 3 releases" not in parsed(stocked, "/datasets/sample_unemployment/totals").text_content()
    assert "add up 3 releases" in parsed(stocked, "/datasets/sample_unemployment/totals?release=all").text_content()


def test_the_notice_covers_every_release_in_view(project, api):
    project.config("d", releases="series", columns=[{"name": "name"}, {"name": "amount", "type": "integer"}])
    project.write("data/d/2023.csv", edition(1, rows=20, broken=1))
    project.write("data/d/2024.csv", edition(2, rows=20))
    project.ingest("d")
    assert "the release 2023: 1 value in amount could not be read" in parsed(api, "/datasets/d").text_content()
    assert "Before you quote" not in api.get("/datasets/d?release=2024").text


def test_a_citation_stays_on_its_release_and_tells_of_a_correction(project, api):
    loaded(project, "snapshot", {"2023": 111})
    (link,) = parsed(api, "/datasets/d?name=item1").xpath("//*[@id='cite']//a/@href")
    project.write("data/d/2024.csv", edition(222))
    project.ingest("d")
    assert parsed(api, link).xpath("//tbody//a/text()") == ["item1", "111"]
    assert "has changed since" not in api.get(link).text
    project.write("data/d/2023.csv", edition(333))
    project.ingest("d")
    assert "has changed since" in api.get(link).text


def test_the_python_for_a_view_gives_its_rows(stocked):
    (code,) = parsed(stocked, "/datasets/towns?note__contains=O'Neil, A").xpath("//pre[@aria-label='Python']/text()")
    script = [sys.executable, "-c", f"{code}\nprint(list(rows.id))"]
    assert subprocess.check_output(script, env={"CANOVIX_KEY": stocked.key}, text=True) == "[5]\n"
