"""`/v1/sql`: what it answers, what it refuses, and that a query which is stopped harms no other request."""

import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
import lxml.html
import psutil
import pytest

from canovix_assets.api.signing import sign_in_link
from canovix_assets.store import catalog
from canovix_assets_tests.api.serving import serving
from canovix_assets_tests.conftest import Project

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
COLUMNS = [
    {"name": "county"},
    {"name": "amount", "type": "decimal", "min": 0},
    {"name": "owner", "personal": "drop"},
]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sql"))
    rows = "".join(f"J{n};{n * n},1{n % 10};CANARY;CANARY\n" for n in range(20))
    project.write("data/d/2024.csv", f"county;amount;owner;note\n{rows}CANARY;-1;CANARY;CANARY\n")
    project.write("outside.csv", "a\nCANARY\n")
    project.config("d", releases="series", columns=COLUMNS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANOVIX_HOME", str(project.root / ".canovix"))
        project.ingest("d")
    yield project
    project.home.close()


@pytest.fixture(scope="module")
def server(loaded):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANOVIX_API_SECONDS", "3")
        patch.setenv("CANOVIX_API_MEMORY_MB", "100")
        with serving(loaded, is_public=True) as client:
            yield client


def test_a_query_gives_exact_values_and_the_loads_that_it_read(loaded, server):
    answer = server.read("sql", sql="SELECT sum(amount) AS total, sum(_row) AS n FROM silver.d")
    assert answer["data"] == [{"total": Decimal("2472.90"), "n": 230}]
    (run,) = catalog.runs(loaded.home, "d")
    assert answer["sources"] == [{"dataset": "d", "release": "2024", "run": run.id}]


def test_every_type_and_a_repeated_name_survive_json(server):
    sql = "SELECT 1 a, 2 a, [1.5] l, DATE 'infinity' d, TIMESTAMP '2024-03-15 09:30' t, INTERVAL 1 DAY i, NULL n"
    expected = {"a": 1, "a_1": 2, "l": [1.5], "d": "infinity", "t": "2024-03-15T09:30:00", "i": "1 day", "n": None}
    assert server.post("/v1/sql", json={"sql": sql}).json()["data"] == [expected]


def test_csv_keeps_the_order_and_holds_no_formula(server):
    sql = "SELECT '=' || county AS c, -amount AS a FROM silver.d ORDER BY amount DESC LIMIT 2;"
    assert server.post("/v1/sql", data={"sql": sql, "format": "csv"}).text == "c,a\n'=J19,-361.19\n'=J18,-324.18\n"


def test_it_needs_a_key_even_on_a_public_server(server):
    assert server.stranger.get("/v1/datasets/d/rows").status_code == 200
    assert server.stranger.get("/v1/sql", params={"sql": "SELECT 1"}).status_code == 401
    assert server.stranger.post("/v1/sql", data={"sql": "SELECT 1"}).status_code == 401


def test_bad_requests_name_their_parameter(server):
    assert server.problem("sql") == server.problem("sql", sql="SELEKT 1") == (400, "sql")
    assert server.problem("sql", sql="SELECT 1", format="xml") == (400, "format")
    assert server.problem("sql", sql="SELECT 1", limit=5) == (400, "limit")
    assert server.post("/v1/sql", json={"sql": 1}).status_code == 400
    assert "Could not convert" in server.get("/v1/sql", params={"sql": "SELECT county::INT FROM silver.d"}).text


@pytest.mark.parametrize(
    "sql",
    [
        "FROM quarantine.d",
        "FROM query_table('quarantine.d')",
        "SELECT owner FROM silver.d",
        "SELECT note FROM releases.d",
        "FROM meta.runs",
        "FROM read_csv('{outside}')",
        "FROM '{outside}'",
        "FROM '{outside}', (WITH \"{outside}\" AS (SELECT 1) SELECT 1)",
        "FROM pg_settings, (WITH pg_settings AS (SELECT 1) SELECT 1)",
        "FROM duckdb_views, (WITH duckdb_views AS (SELECT 1) SELECT 1)",
        "SELECT current_setting('temp_directory')",
        "FROM read_csv('{portal}/a.csv')",
        "COPY (SELECT 1) TO '{written}'",
        "WITH w AS (COPY (SELECT 1) TO '{written}') SELECT 1",
        "SELECT 1; ATTACH '{written}'",
    ],
)
def test_the_quarantine_withheld_columns_files_and_settings_are_out_of_reach(loaded, server, dead_url, sql):
    written = loaded.root / "written.csv"
    text = sql.format(outside=loaded.configs / "outside.csv", written=written, portal=dead_url)
    response = server.post("/v1/sql", data={"sql": text})
    assert response.status_code == 400, response.text
    assert "CANARY" not in response.text and not written.exists()


def test_an_answer_that_is_too_long_is_refused_and_not_cut_short(server):
    assert len(server.read("sql", sql="FROM range(10000)")["data"]) == 10_000
    for sql in ("FROM range(10001)", "SELECT repeat('x', 3000) FROM range(10000)"):
        assert server.problem("sql", sql=sql) == (422, "sql")


def test_a_query_that_takes_too_much_memory_is_stopped(server):
    response = server.get("/v1/sql", params={"sql": "SELECT max(repeat(i::VARCHAR, 300000000)) FROM range(4) t(i)"})
    assert (response.status_code, "more than 100 MB" in response.text) == (422, True)


def sql_processes():
    return [child for child in psutil.Process().children() if "child_process" in " ".join(child.cmdline())]


def test_an_endless_query_is_stopped_while_others_are_answered(server):
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(server.get, "/v1/sql", params={"sql": ENDLESS})
        answered = 0
        while not endless.done():
            assert server.read("datasets/d/rows", limit=1)["total"] == 20
            answered += 1
            time.sleep(0.05)
    assert (endless.result().status_code, "after 3 s" in endless.result().text, answered > 1) == (422, True, True)
    assert server.read("sql", sql="SELECT 1 AS one")["data"] == [{"one": 1}]


def test_a_query_is_stopped_when_its_client_leaves(server):
    server.read("sql", sql="SELECT 1")
    children = sql_processes()
    with pytest.raises(httpx.ReadTimeout):
        server.get("/v1/sql", params={"sql": ENDLESS}, timeout=0.3)
    deadline = time.monotonic() + 2
    while all(child.is_running() for child in children):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def page_of(client, sql, **options):
    return lxml.html.fromstring(client.get("/sql", params={"sql": sql}, **options).text)


def test_the_page_shows_the_rows_as_text_with_a_chart_only_where_no_rows_are_added_up(server):
    page = page_of(server, "SELECT '<b>' || county AS county, amount FROM silver.d ORDER BY amount DESC LIMIT 3")
    assert page.xpath("//*[@id='result']//td/text()")[:2] == ["<b>J19", "361.19"]
    assert page.xpath("//picture//img/@alt")[0].startswith("amount, by county")
    assert not page_of(server, "SELECT _release, amount FROM silver.d").xpath("//picture")
    assert "cannot be read here" in page_of(server, "FROM quarantine.d").xpath("//*[@role='alert']/text()")[0]
    assert server.stranger.get("/sql").status_code == 401


def test_only_the_owner_saves_a_query_as_a_model(loaded, server):
    form = {"id": "total", "sql": "SELECT sum(amount) AS amount FROM silver.d"}
    assert server.post("/sql/save", data=form).status_code == 403
    with httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False, timeout=60) as owner:
        owner.get(sign_in_link(loaded.home, server.url))
        assert owner.post("/sql/save", data=form, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        for taken_or_bad in ("d", "../up"):
            assert owner.post("/sql/save", data=form | {"id": taken_or_bad}).status_code == 400
        assert owner.post("/sql/save", data=form).url.path == "/datasets/total"
    assert {file.stem for file in loaded.root.rglob("*.yaml")} - {"e"} == {"d", "total"}
    assert server.read("sql", sql="SELECT amount FROM gold.total")["data"] == [{"amount": Decimal("2472.90")}]


def test_a_new_release_and_a_newly_dropped_column_reach_the_next_query(loaded, server):
    def columns_and_count():
        answer = server.read("sql", sql="SELECT * EXCLUDE (_run_id) FROM silver.e")
        return [column["name"] for column in answer["columns"] if column["name"][0] != "_"], len(answer["data"])

    loaded.config("e", releases="series", columns=[{"name": "county"}, {"name": "owner"}])
    for count, year in enumerate((2022, 2023, 2024), start=1):
        loaded.write(f"data/e/{year}.csv", f"county;owner\nAlba;A{year}\nArad;B{year}\n")
        loaded.ingest("e")
        assert columns_and_count() == (["county", "owner"], 2 * count)
    loaded.config("e", releases="series", columns=[{"name": "county"}, {"name": "owner", "personal": "drop"}])
    loaded.ingest("e")
    assert columns_and_count() == (["county"], 6)


def test_one_query_leaves_nothing_for_the_next(server):
    def drawn_after_a_seed():
        server.read("sql", sql="SELECT setseed(0.5) FROM silver.d")
        return server.read("sql", sql="SELECT random() FROM silver.d")["data"]

    assert drawn_after_a_seed() != drawn_after_a_seed()
