import csv
import io
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from canovix_assets.querying.filters import OPERATORS
from canovix_assets.querying.matching import FoldedColumn
from canovix_assets_tests.api.towns import COLUMNS
from canovix_assets_tests.seeded import examples

ROWS, NAMES = "datasets/towns/rows", [column["name"] for column in COLUMNS]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", "1234567"),
        ("county=iasi", "1234"),
        ("county=+IAȘI+", "1234"),
        ("county=cluj&county=arges", "57"),
        ("county__ne=iasi", "567"),
        ("county__in=cluj,ARGES", "57"),
        ('note__in="o\'neil, ana",a_b', "25"),
        ("county__contains=ş", "12347"),
        ("county__gt=cluj", "1234"),
        ("county__null=true", "6"),
        ("note__contains=%25", "1"),
        ("note__contains=_", "2"),
        ("note__words=ANA o neil", "5"),
        ("note__words=ana iasi", ""),
        ("note=' OR 1=1 --", ""),
        ("q=brasov", "6"),
        ("q=iasi&q=sure", "1"),
        ("q=sure, iasi", "1"),
        ('q="ana" o neil', "5"),
        ("q=%25", "1"),
        ("q=current", ""),
        ("q=", "1234567"),
        ("amount=2", "67"),
        ("amount=0.101", ""),
        ("amount__ne=0.101", "1234567"),
        ("amount__gt=0.195", "2367"),
        ("amount__gte=0.205", "367"),
        ("amount__lt=0.101", "15"),
        ("amount__lte=-1.501", ""),
        ("amount=12345678901234567890.12", "3"),
        ("amount=12345678901234567890.13", ""),
        ("id__gte=3&id__lt=5", "34"),
        ("id__in=1,7", "17"),
        ("day__lte=2024-01-02", "12"),
        ("seen=2024-01-01", "12"),
        ("seen__lte=2024-01-01", "12"),
        ("seen__gt=2024-01-01T09:30", "23567"),
        ("open=false", "25"),
        ("open__null=false&county=iasi", "123"),
        ("limit__eq=5", "12"),
        ("count=3", "67"),
        ("file_index=9&_row=2", "15"),
        ("sort=county", "7512346"),
        ("sort=-county", "1234576"),
        ("sort=-amount,-id", "3762154"),
    ],
)
def test_filters_and_sorts(stocked, query, ids):
    page = stocked.read(f"{ROWS}?{query}")
    assert "".join(str(row["id"]) for row in page["data"]) == ids
    assert (page["total"], page["next"]) == (len(ids), None)


@pytest.mark.parametrize(
    "query",
    [
        "colour=red",
        "county__like=x",
        "county=",
        "county__in=,",
        "id=1.000",
        "id=٣",
        "id=99999999999999999999",
        "amount=1,5",
        "amount=1e99",
        "amount=nan",
        "day=2024-02-30",
        "day=15.03.2024",
        "seen=2024-01-01T00:00Z",
        "open=maybe",
        "id__contains=1",
        "id__words=1",
        "county__null=x",
        "q=%00",
        "limit=0",
        "limit=10001",
        "limit=x",
        "limit=1&limit=2",
        "sort=colour",
        "select=colour",
        "select=id;drop",
        "cursor=x",
    ],
)
def test_a_bad_parameter_is_named(stocked, query):
    assert stocked.problem(f"{ROWS}?{query}") == (400, query.partition("=")[0])


def test_what_does_not_exist(stocked):
    assert stocked.problem(f"{ROWS}?release=1999") == (404, "release")
    assert stocked.problem("datasets/sample_unemployment/rows?release=2024-04")[0] == 404
    assert {
        stocked.problem(path)[0] for path in ("datasets/no/rows", "datasets/%00", "no", "datasets/towns/export.x")
    } == {404}


def test_numbers_keep_their_digits(stocked):
    text = stocked.get(f"/v1/{ROWS}?select=amount,day,seen,open&id__in=1,3").text
    assert '{"amount":0.10,"day":"2024-01-01","seen":"2024-01-01T09:30:00","open":true}' in text
    assert '"amount":12345678901234567890.12,' in text


def test_groups_ignore_case_and_accents(stocked):
    found = stocked.read("datasets/towns/aggregate?group_by=county&sum=amount&avg=id&max=day&sort=-count")["data"]
    total = Decimal("12345678901234567890.42")
    assert found[0] == {"county": "Iași", "count": 4, "amount_sum": total, "id_avg": 2.5, "day_max": "2024-01-03"}
    assert [group["county"] for group in found[1:]] == ["Argeș", "Cluj", None]


def test_a_group_has_one_spelling_throughout(stocked):
    found = stocked.read("datasets/towns/aggregate?group_by=county,count&county=iasi")["data"]
    assert found == [{"county": "Iași", "count": 1, "_count": 2}, {"county": "Iași", "count": 2, "_count": 2}]


def test_aggregates_without_groups_or_rows(stocked):
    assert stocked.read("datasets/towns/aggregate?sum=count")["data"] == [{"count": 7, "count_sum": 14}]
    assert stocked.read("datasets/towns/aggregate?avg=id&id=0")["data"] == [{"count": 0, "id_avg": None}]
    assert stocked.problem("datasets/towns/aggregate?sum=county") == (400, "sum")
    pages = stocked.pages("datasets/towns/aggregate", group_by="id", avg="amount", sort="-amount_avg", limit=3)
    assert [group["id"] for page in pages for group in page["data"]] == [3, 6, 7, 2, 1, 5, 4]


def test_snapshots_are_never_added_up(stocked):
    found = stocked.read("datasets/sample_companies/aggregate?release=all&sum=employees")["data"]
    assert [group["_release"] for group in found] == ["2022", "2023", "2024"]
    newest = stocked.read("datasets/sample_companies/aggregate?sum=employees")["data"]
    assert stocked.read("datasets/sample_companies/aggregate?_release__gt=2022")["releases"] == ["2023", "2024"]
    assert newest[0]["employees_sum"] == found[-1]["employees_sum"]
    assert stocked.read("datasets/sample_companies/aggregate?sum=employees&_release=2022")["data"] == found[:1]


def test_an_append_dataset_serves_the_newest_row_of_each_key(project, api):
    columns = [{"name": "name"}, {"name": "amount", "type": "decimal"}]
    project.config("d", releases="append", key="name", columns=columns)
    project.write("data/d/2023.csv", "name,amount\nkept,1.5\nagain,2.5\n")
    project.write("data/d/2024.csv", "name,amount\nagain,3.25\n")
    project.ingest("d")
    rows = api.read("datasets/d/rows?select=name,amount")["data"]
    assert [tuple(row.values()) for row in rows] == [("kept", 1.5), ("again", 3.25)]
    assert api.read("datasets/d/rows?amount=2.5")["total"] == 0
    assert api.read("datasets/d")["rows"] == 2
    assert api.read("datasets/d/aggregate?sum=amount")["data"] == [{"count": 2, "amount_sum": 4.75}]
    assert [group["amount_sum"] for group in api.read("datasets/d/aggregate?sum=amount&release=all")["data"]] == [
        4,
        3.25,
    ]


def test_digits_stored_as_text_compare_and_sort_as_numbers(project, api):
    project.config("d", columns=[{"name": "code"}, {"name": "price"}, {"name": "school"}], format={"header_row": 1})
    rows = ['10000;1.500;"Școala Gimnazială ""Ion Creangă"""', "300;2,5;Ion S.R.L.", "0999;7;Creanga SRL", "x;8;Liceu"]
    project.write("data/d/d.csv", "\n".join(["code;price;school", *rows, ""]))
    project.ingest("d")

    def codes(query):
        return [row["code"] for row in api.read(f"datasets/d/rows?{query}")["data"]]

    assert codes("code__lt=2000") == codes("q=srl") == codes("q=s.r.l.") == ["300", "0999"]
    assert codes("code__gt=2000") == codes("q=scoala gimnaziala ion creanga") == ["10000"]
    assert codes("sort=code") == ["300", "0999", "10000", "x"]
    assert api.problem("datasets/d/rows?price__lt=3") == (400, "price__lt")


def test_a_dataset_is_found_by_its_headers_and_file_names(stocked):
    for words in ("parc auto csv", '"rata somajului"'):
        assert stocked.read("datasets", q=words)["total"] == 1


def test_exports_hold_the_view_and_no_formula(stocked):
    def export(format):
        return stocked.get(f"/v1/datasets/towns/export.{format}?county=iasi&sort=-id&select=id,note")

    assert export("csv").headers["content-disposition"] == 'attachment; filename="towns.csv"'
    assert list(csv.reader(io.StringIO(export("csv").text)))[:2] == [["id", "note"], ["4", "'=1+1"]]
    assert pq.read_table(pa.BufferReader(export("parquet").content))["id"].to_pylist() == [4, 3, 2, 1]
    cell = openpyxl.load_workbook(io.BytesIO(export("xlsx").content)).active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_heavy_query_is_refused(project, serve, monkeypatch):
    project.config("d")
    project.write("data/d/d.csv", "name,amount\na,1\nb,5\n")
    project.ingest("d")
    monkeypatch.setenv("CANOVIX_API_SECONDS", "0")
    assert serve().problem("datasets/d/rows") == (422, None)


@examples(100)
@given(st.lists(st.text("abș", max_size=7), min_size=1, max_size=8), st.text("abș", min_size=1, max_size=5))
def test_the_index_finds_what_a_scan_finds(cells, wanted):
    pieces = [["x"] * 254 + cells + ["y"] * 3000, [], cells[::-1]]
    column = FoldedColumn([pa.array(piece, pa.string()) for piece in pieces])
    expected = [number for number, cell in enumerate(pieces[0] + pieces[2]) if wanted in cell]
    assert column.containing([wanted]).tolist() == expected
    column.build_index()
    assert column.containing([wanted]).tolist() == expected


def test_large_columns_are_matched_alike_whether_they_repeat_or_not(project, api):
    project.config("d", releases="series", columns=[{"name": "few"}, {"name": "many"}], format={"header_row": 1})
    for year in (2023, 2024):
        rows = [f"{f'Iași{number % 50}.' if number % 10 else ''},Țară{year}{number}." for number in range(20_000)]
        project.write(f"data/d/{year}.csv", "\n".join(["few,many", *rows, ""]))
    project.ingest("d")
    totals = {
        "q=iasi": 36_000,
        "few=IASI7.": 800,
        "few__ne=iasi7.": 39_200,
        "q=tara202419999": 1,
        "_release=2024": 20_000,
    }
    assert {query: api.read(f"datasets/d/rows?{query}")["total"] for query in totals} == totals


_filters = st.tuples(st.sampled_from([*NAMES, "_row", "_sheet"]), st.sampled_from(OPERATORS)).map("__".join)
_names = _filters | st.sampled_from(
    ["q", "sort", "select", "limit", "release", "group_by", "sum", "avg", "min", "max", "cursor"]
)
_values = st.one_of(
    st.text(max_size=8),
    st.text("0123456789.,-+eE'\"\\ \u0301", max_size=45),
    st.sampled_from(
        [*NAMES, "true", "all", "0001-01-01", "9999-12-31T23:59:59.999999", "1e-999", "-9223372036854775808"]
    ),
    st.decimals().map(str),
)


@examples(400)
@given(
    st.sampled_from(["rows", "aggregate", "export.csv"]), st.lists(st.tuples(_names, _values), min_size=1, max_size=2)
)
def test_no_parameters_break_the_server(stocked, endpoint, parameters):
    response = stocked.get(f"/v1/datasets/towns/{endpoint}", params=parameters)
    assert response.status_code == 200 or response.json()["parameter"] in dict(parameters)
