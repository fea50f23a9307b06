import csv
import datetime as dt
import io
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from canovix_assets.errors import ConfigError, Refused, Unavailable
from canovix_assets.exports import workbook
from canovix_assets.exports.writers import FORMATS, stream, write_file

TEXTS = ["=1+1", "@SUM(A1)", "-2+3", " +cmd|x", "#N/A", "-5", "0111", 'a,"b"\nc']
TYPED = pa.table(
    {
        "amount": pa.array([Decimal("-1.5"), Decimal(0), None], pa.decimal128(18, 8)),
        "id": [9007199254740993, 7, None],
        "at": pa.array([dt.datetime(2023, 5, 1, 9, 20), dt.datetime(1899, 1, 1), None], pa.timestamp("us", "UTC")),
        "codes": [["a"], [], None],
    }
)


def written(table, format):
    return io.BytesIO(b"".join(stream(table.to_reader(2), format)))


def csv_rows(table):
    return list(csv.reader(io.TextIOWrapper(written(table, "csv"), "utf-8", newline="")))


def test_no_csv_text_becomes_a_formula():
    assert [cell for (cell,) in csv_rows(pa.table({"=k": [*TEXTS, None]}))] == [
        *("'=k", "'=1+1", "'@SUM(A1)", "'-2+3", "' +cmd|x"),
        *("#N/A", "-5", "0111", 'a,"b"\nc', ""),
    ]


def test_no_xlsx_text_becomes_a_formula():
    cells = [cell for (cell,) in openpyxl.load_workbook(written(pa.table({"=k": TEXTS}), "xlsx")).active]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=k", *TEXTS]]


def test_typed_values_keep_their_digits():
    assert csv_rows(TYPED)[1:] == [
        ["-1.50000000", "9007199254740993", "2023-05-01 09:20:00", '["a"]'],
        ["0.00000000", "7", "1899-01-01 00:00:00", "[]"],
        ["", "", "", ""],
    ]
    assert list(openpyxl.load_workbook(written(TYPED, "xlsx")).active.values)[1:3] == [
        (-1.5, "9007199254740993", dt.datetime(2023, 5, 1, 9, 20), '["a"]'),
        (0, 7, "1899-01-01 00:00:00", "[]"),
    ]
    assert pq.read_table(written(TYPED, "parquet")).to_pylist() == TYPED.to_pylist()


def test_a_second_reader_finds_each_kind_of_cell():
    columns = {
        "text": [" a & <b>\r\n", "_x0041_x0042_", "bell\x07\uffff", None],
        "day": [dt.date(2024, 2, 29), dt.date(1900, 1, 1), dt.date(1900, 3, 1), dt.date(1899, 12, 31)],
        "hour": [dt.time(9, 20, 1), None, None, None],
        "is": [True, False, None, None],
        "float": [1e-7, float("inf"), None, -2.5],
        "whole": [10**18, -123456789012345, 1234567890123456, None],
        "none": [None] * 4,
    }
    book = CalamineWorkbook.from_filelike(written(pa.table(columns), "xlsx"))
    assert {
        name: cells
        for name, *cells in zip(*book.get_sheet_by_name("data", load_merged_cells=False).to_python(), strict=True)
    } == {
        "text": [" a & <b>\r\n", "_x0041_x0042_", "bell", ""],
        "day": [*columns["day"][:3], "1899-12-31"],
        "hour": [dt.time(9, 20, 1), "", "", ""],
        "is": [True, False, "", ""],
        "float": [1e-7, "inf", "", -2.5],
        "whole": [10**18, -123456789012345, "1234567890123456", ""],
        "none": [""] * 4,
    }


@pytest.mark.parametrize("limit", ["SHEET_ROWS", "SHEET_BYTES"])
def test_rows_past_a_sheets_limit_continue_on_the_next(monkeypatch, limit):
    monkeypatch.setattr(workbook, limit, 2)
    book = openpyxl.load_workbook(written(pa.table({"n": [1, 2, 3]}), "xlsx"))
    assert [list(sheet.values) for sheet in book] == [[("n",), (1,), (2,)], [("n",), (3,)]]


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_table_still_makes_a_file(tmp_path, format):
    write_file(TYPED.slice(0, 0).to_reader(), tmp_path / f"out.{format}")
    assert [(file.name, file.stat().st_size > 0) for file in tmp_path.iterdir()] == [(f"out.{format}", True)]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(Refused, match="Excel holds"):
        write_file(pa.table({"k": ["x" * 40_000]}).to_reader(), tmp_path / "out.xlsx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(ConfigError, match="must end in"):
        write_file(TYPED.to_reader(), tmp_path / "out.txt")
    with pytest.raises(Unavailable, match="cannot be written"):
        write_file(TYPED.to_reader(), tmp_path / "missing" / "out.csv")
