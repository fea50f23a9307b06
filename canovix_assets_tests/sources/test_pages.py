import httpx
import pytest

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.sources.links import parse_page
from canovix_assets.sources.listing import list_offer
from canovix_assets_tests.servers.ckan import Ckan

A, B = '<a href="a.csv">xls</a>', '<a href="b.csv">xls</a>'
ROWS = b"judet,total\nAlba,1\nArad,20\n"

LAYOUTS = {
    "text": ('<a href="a_2019.csv">Martie 2024</a><br><a href="b_2024_04.csv">Plăți 2024</a>', "2024-03 2024-04"),
    "name": ('<a href="get.php?f=a_mai2024.csv">aici</a> <a href="/files/2017">Descarcă</a>', "2024-05 -"),
    "row": (f"<table><tr><td>3<td>Ianuarie 2024<td>{A}<tr><td>4<td>trim. II 2023<td>{B}</table>", "2024-01 2023-Q2"),
    "row number": (f"<h2>2024</h2><table><tr><td>3<td>{A}</table>", "2024"),
    "publication column": (
        f"<table><tr><th>Data publicării<th>Luna<th><tr><td>05.01.2024<td>Decembrie 2023<td>{A}"
        f"<tr><td>05.02.2024<td>Plăți<td>{B}</table>",
        "2023-12 -",
    ),
    "days": (
        '<table><tr><td>31.03.2024<td><a href="a_2024.csv">xls</a>'
        '<tr><td>05.02.2024<td><a href="a_2023.csv">xls</a></table>',
        "2024-03-31 2023",
    ),
    "publication words": (f"<p>Buget 2023, publicat la 5 martie 2024 {A} (2048 KB)</p>", "2023"),
    "headings": (
        '<h1>Raport 2025</h1><h3>Anul 2024</h3><a href="a.csv">Mai</a><p><b>2023</b></p><a href="b.csv">Mai</a>'
        '<h3>Altele</h3><h4>Iunie</h4><a href="c.csv">xls</a>',
        "2024-05 2023-05 2025-06",
    ),
    "matrix": (f"<table><tr><td>An<td>Ian<td>Feb<tr><td>2024<td>{A}<td>{B}</table>", "2024-01 2024-02"),
    "merged year": (
        f"<h1>2025</h1><table><tr><td rowspan=2>2022<td>Mai<td>{A}<tr><td>Iunie<td>{B}</table>",
        "2022-05 2022-06",
    ),
    "year rows": (
        f"<table><tr><td colspan=2>2024<tr><td>Mai<td>{A}<tr><td colspan=2>2023<tr><td>Mai<td>{B}</table>",
        "2024-05 2023-05",
    ),
    "nested lists": (f"<ul><li>2024<ul><li>Mai {A}</ul><li>2023<ul><li>{B} Mai</ul></ul>", "2024-05 2023-05"),
    "labels before": (f"<p>Mai 2024: <b>{A}</b> | Iunie 2024: {B}</p>", "2024-05 2024-06"),
    "labels after": (f"<p>Fișiere: {A} Mai 2024, {B} Iunie 2024</p>", "2024-05 2024-06"),
    "lines": (f"<div>Mai 2024 {A}<br>Iunie 2024 {B}<br></div>", "2024-05 2024-06"),
    "icon and label": ('<a href="a.csv"><img src="x.png"></a><a href="a.csv#top">Mai 2024</a>', "2024-05"),
    "one file for two months": ('<a href="a.csv">Mai 2024</a><br><a href="a.csv">Iunie 2024</a>', "-"),
    "month with no year": ('<a href="export_20240110.csv">Decembrie</a>', "-"),
    "upload folder": ('<a href="/uploads/2024/03/a.csv">Plăți</a> <a href="mailto:a@b.csv">scrieți</a>', "-"),
}


@pytest.mark.parametrize(("markup", "periods"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_link_takes_its_period_from_the_words_that_belong_to_it(markup, periods):
    _, links = parse_page(markup, httpx.URL("http://site.test/date/"))
    assert [link.period.key if link.period else "-" for link in links if link.is_table] == periods.split()


@pytest.fixture
def site(portal):
    """A town hall's site. The portal is another loopback server."""
    with Ckan() as server:
        server.files |= {"/a.csv": ROWS, "/b.csv": ROWS.replace(b"20", b"30")}
        yield server


@pytest.fixture
def publish(site, project):
    def publish(markup, resource=None, encoding="utf-8", **keys):
        site.files["/date"] = markup.encode(encoding)
        return project.config("d", source={"page": f"{site.url}/date", "resource": resource}, **keys)

    return publish


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250"])
def test_resource_matches_the_text_or_the_name(publish, settings, encoding):
    markup = """<a href="/plati-2024/">Plăţi 2024</a><br><a href="a.csv">Plăţi în luna mai 2024, după ştat</a><br>
        <a href="plati_iunie_2024.json">aici</a><br><a href="x.pdf">Plăţi iulie 2024</a><br>
        <a href="b.csv">Plăţi pe anul 2024</a><br><a href="c.csv">Salarii august 2024</a>"""
    offer = list_offer(publish(markup, "(?i)plati", encoding, releases="series"), settings())
    assert {one.key: one.files[0].name for one in offer.releases} == {
        "2024-05": "a.csv",
        "2024-06": "plati_iunie_2024.json",
    }
    assert [one.name for one in offer.skipped] == ["x.pdf", "b.csv"]


def test_files_behind_one_script_are_kept_apart(publish, project, site):
    site.files |= {"/alba/get.php": ROWS, "/cluj/get.php": b"judet,total\nCluj,500\nDolj,7\n"}
    publish('<h1>2024</h1><a href="alba/get.php?id=1">Descarcă</a><br><a href="cluj/get.php?id=2">Descarcă</a>')
    project.ingest("d")
    assert project.query("SELECT sum(total) FROM silver.d") == [(528,)]


@pytest.mark.parametrize(
    ("markup", "message"),
    [
        ("", "links to no table"),
        ('<a href="a.csv">Salarii</a>', r"matches source.resource 'Plati'.*'Salarii \(a.csv\)'"),
        ('<a href="a.csv">Plati</a>', "No link on .* names a period"),
    ],
)
def test_a_page_that_has_changed_says_how(publish, settings, markup, message):
    with pytest.raises(Refused, match=message):
        list_offer(publish(markup, "Plati", releases="series"), settings())


@pytest.mark.parametrize("redirected", [False, True])
def test_a_link_cannot_reach_another_local_service_even_the_portal(publish, project, site, portal, redirected):
    portal.files["/c.csv"], site.redirects["/c.csv"] = ROWS, f"{portal.url}/c.csv"
    publish(f'<a href="{"" if redirected else portal.url}/c.csv">2024</a>')
    [outcome] = project.ingest("d")
    assert (outcome.status, "private or local address" in outcome.reason, portal.requests) == ("refused", True, [])


def test_robots_txt_is_read_once_and_obeyed(publish, project, site):
    site.files["/robots.txt"] = b"User-agent: *\nCrawl-delay: 0.2\nDisallow: /b*.csv$\n"
    publish('<a href="a.csv">2023</a><br><a href="b.csv">2024</a>')
    allowed, disallowed = project.ingest("d")
    assert (allowed.status, "robots.txt" in disallowed.reason) == ("published", True)
    assert site.downloads == ["/robots.txt", "/date", "/a.csv"]
    assert site.requests[2].at - site.requests[1].at > 0.1


def test_nothing_is_fetched_while_robots_txt_fails(publish, settings, site):
    site.fail("503", on="/robots.txt")
    with pytest.raises(Unavailable, match="503"):
        list_offer(publish(A), settings())
    assert set(site.downloads) == {"/robots.txt"}


def test_a_pages_password_reaches_its_files_and_is_stored_with_none(project, site, settings):
    site.files["/date"] = b'<a href="a.csv">2024</a>'
    dataset = project.config("d", source={"page": site.url.replace("//", "//user:secret@") + "/date"})
    assert "secret" not in repr(list_offer(dataset, settings()))
    project.ingest("d")
    assert (site.requests[-1].path, "Authorization" in site.requests[-1].headers) == ("/a.csv", True)
