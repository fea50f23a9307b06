import datetime as dt
import subprocess
import sys
import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from canovix_assets.config.table import Format
from canovix_assets.normalize.typed_cells import BOOLEAN, DATE, ERROR, NUMBER
from canovix_assets.reading.containers import open_documents

UNSAVED = f"{ERROR}#FORMULA_WITHOUT_VALUE"


def sheets_of(path):
    return open_documents(path, Format(), path.parent)[0][0].content


def rows(sheet):
    return [list(row) for row in zip(*(column.to_pylist() for column in sheet.columns), strict=True)]


@pytest.mark.parametrize("is_1904", [False, True])
def test_typed_cells_keep_their_values(tmp_path, is_1904):
    expected = [
        (1160.0, f"{NUMBER}1160"),
        (1437392.0500000024, f"{NUMBER}1437392.05"),
        (1.5e-7, f"{NUMBER}1.5e-07"),
        (True, f"{BOOLEAN}true"),
        (" 0161", " 0161"),
        ("#DIV/0!", f"{ERROR}#DIV/0!"),
        (dt.date(2023, 5, 1), f"{DATE}2023-05-01"),
        (dt.datetime(2023, 5, 1, 8, 59, 59, 999000), f"{DATE}2023-05-01 09:00:00"),
        (dt.time(9, 30), "09:30:00"),
        (dt.timedelta(hours=27, minutes=5), "27:05:00"),
        ("=A1*2", UNSAVED),
    ]
    book = openpyxl.Workbook()
    if is_1904:
        book.epoch = CALENDAR_MAC_1904
    book.active.append([value for value, _ in expected])
    book.save(tmp_path / "book")
    [sheet] = sheets_of(tmp_path / "book")
    assert (rows(sheet), sheet.is_1904) == ([[cell for _, cell in expected]], is_1904)


def test_an_xlsx_sheet_is_anchored_at_a1_with_its_merges_and_padding(tmp_path):
    book = openpyxl.Workbook()
    book.active["B2"], book.active["B3"], book.active["C3"], book.active["A4"] = "Cod", 11357, 400001, "=B3"
    book.active["B3"].number_format = book.active["C3"].number_format = "000000"
    book.active.merge_cells("B2:F2")
    book.create_sheet("Ascuns").sheet_state = "hidden"
    book.save(tmp_path / "book")
    sheet, hidden = sheets_of(tmp_path / "book")
    assert rows(sheet) == [["", "", ""], ["", "Cod", ""], ["", "011357", f"{NUMBER}400001"], [UNSAVED, "", ""]]
    assert sheet.merges == ((1, 1, 1, 2),)
    assert (sheet.is_hidden, hidden.is_hidden, hidden.height) == (False, True, 0)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (b'"A1:B2', b'"a1:b2'),
        (b'"A1:B2', b'"B2:A1'),
        (b"Cell ref=", b"Cell ref = "),
        (b'"/xl/worksheets/', b'"worksheets\\'),
    ],
)
def test_a_merge_is_found_however_its_writer_spells_it(tmp_path, usual, other):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["B3"] = "Județ", 1
    book.active.merge_cells("A1:B2")
    book.save(tmp_path / "usual")
    with zipfile.ZipFile(tmp_path / "usual") as saved, zipfile.ZipFile(tmp_path / "other", "w") as respelled:
        assert any(usual in saved.read(name) for name in saved.namelist())
        for name in saved.namelist():
            respelled.writestr(name, saved.read(name).replace(usual, other))
    assert sheets_of(tmp_path / "other")[0].merges == ((0, 0, 1, 1),)


@pytest.mark.parametrize("number_format", ["000000", "General"])
def test_xls(tmp_path, number_format):
    book = xlwt.Workbook()
    book.dates_1904 = number_format == "General"
    sheet = book.add_sheet("Coduri")
    sheet.write_merge(1, 1, 1, 2, "Județ")
    sheet.write(2, 1, 11357, xlwt.easyxf(num_format_str=number_format))
    sheet.row(2).set_cell_error(2, "#REF!")
    book.save(tmp_path / "book")
    [sheet] = sheets_of(tmp_path / "book")
    code = f"{NUMBER}11357" if book.dates_1904 else "011357"
    assert rows(sheet) == [["", "", ""], ["", "Județ", ""], ["", code, f"{ERROR}#REF!"]]
    assert (sheet.merges, sheet.is_1904) == (((1, 1, 1, 2),), book.dates_1904)


ODS = """<office:document-content xmlns:office="o" xmlns:table="t" xmlns:text="x" xmlns:calcext="c"><office:body>
<office:spreadsheet><table:table table:name="A &amp; B">
<table:table-row table:number-rows-repeated="2"><table:table-cell table:number-columns-repeated="9"/></table:table-row>
<table:table-row><table:table-cell/>
<table:table-cell office:value-type="string" table:number-rows-spanned="2" table:number-columns-spanned="1">
<text:p>Alba</text:p></table:table-cell>
<table:table-cell office:value-type="float" office:value="111"><text:p>0111</text:p></table:table-cell>
<table:table-cell office:value-type="date" office:date-value="2023-05-01"/></table:table-row>
<table:table-row><table:table-cell/><table:covered-table-cell/>
<table:table-cell table:formula="of:=1/0" office:value-type="string" office:string-value="" calcext:value-type="error">
<text:p>#DIV/0!</text:p></table:table-cell><table:table-cell table:formula="of:=[.C3]>1"/></table:table-row>
</table:table></office:spreadsheet></office:body></office:document-content>"""


def test_ods(tmp_path):
    with zipfile.ZipFile(tmp_path / "book", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS.replace(">\n", ">"))
    [sheet] = sheets_of(tmp_path / "book")
    assert rows(sheet)[2:] == [["", "Alba", "0111", f"{DATE}2023-05-01"], ["", "", f"{ERROR}#DIV/0!", UNSAVED]]
    assert (sheet.name, sheet.merges) == ("A & B", ((2, 1, 3, 1),))


def test_html_spans_are_merges(tmp_path):
    page = """<html><table><tr><td><table>
    <tfoot><tr><td>Total<td>1<td>2</tfoot>
    <tr><th rowspan=2>Judeţ<th colspan="2">Şomeri<tr><th>Femei<th>B&#259;rbaţi
    <tr><td>Satu<br>Mare<td><b>1</b><script>x</script><td>2</table></table></html>"""
    (tmp_path / "page").write_bytes(page.replace("\n    ", "").encode("cp1250"))
    [sheet] = sheets_of(tmp_path / "page")
    assert rows(sheet) == [
        *(["Judeţ", "Şomeri", ""], ["", "Femei", "Bărbaţi"]),
        *(["Satu\nMare", "1", "2"], ["Total", "1", "2"]),
    ]
    assert sheet.merges == ((0, 0, 1, 0), (0, 1, 0, 2))


def test_xml_spreadsheet(tmp_path):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    (tmp_path / "book").write_text(
        f"""<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Worksheet ss:Name="S"><Table>
        <Row ss:Index="2"><Cell ss:MergeAcross="1"><Data ss:Type="String">k</Data></Cell>
        <Cell><Data ss:Type="DateTime">2023-05-01T00:00:00.000</Data></Cell></Row>
        <Row><Cell ss:Index="2"><Data ss:Type="Number">1.234</Data></Cell></Row></Table></Worksheet></Workbook>"""
    )
    [sheet] = sheets_of(tmp_path / "book")
    assert rows(sheet) == [["", "", ""], ["k", "", f"{DATE}2023-05-01"], ["", f"{NUMBER}1.234", ""]]
    assert sheet.merges == ((1, 0, 1, 1),)


def test_the_child_imports_nothing_heavy():
    code = (
        "import sys, canovix_assets.reading.workbooks.child; print({'pyarrow', 'numpy', 'pydantic'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
