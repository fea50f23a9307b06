import datetime as dt
import random
import re
import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from python_calamine import CalamineWorkbook

from canovix_assets.config.table import Format
from canovix_assets.errors import Refused
from canovix_assets.normalize.typed_cells import BOOLEAN, DATE, ERROR, NUMBER
from canovix_assets.reading.containers import open_documents
from canovix_assets_tests.reading.styled_workbook import EXTENSIONS, FOLDER, SHOWN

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
<table:table-cell office:value-type="string"><text:p>01<text:span>11</text:span></text:p></table:table-cell>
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
        f"""<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Styles><Style ss:ID="p">
        <NumberFormat ss:Format="Percent"/><Font ss:Bold="1"/></Style></Styles><Worksheet ss:Name="S"><Table>
        <Row ss:Index="2"><Cell ss:MergeAcross="1"><Data ss:Type="String">k</Data></Cell>
        <Cell><Data ss:Type="DateTime">2023-05-01T00:00:00.000</Data></Cell></Row>
        <Row><Cell ss:Index="2"><Data ss:Type="Number">1.234</Data></Cell></Row>
        <Row><Cell ss:Index="2" ss:StyleID="p" ss:Formula="=SUM(R[-2]C:R[-1]C)"><Data ss:Type="Number">0.5</Data></Cell>
        </Row></Table></Worksheet></Workbook>"""
    )
    [sheet] = sheets_of(tmp_path / "book")
    assert rows(sheet)[:3] == [["", "", ""], ["k", "", f"{DATE}2023-05-01"], ["", f"{NUMBER}1.234", ""]]
    assert (rows(sheet)[3][1], sheet.styles.sums, sheet.styles.is_bold[3]) == (f"{NUMBER}50%", {3: (1, 2)}, True)
    assert sheet.merges == ((1, 0, 1, 1),)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_cell_is_what_the_sheet_shows(extension):
    [row] = rows(sheets_of(FOLDER / f"styled.{extension}")[0])
    expected = {number: shown for number, (_, _, shown) in enumerate(SHOWN)}
    assert dict(enumerate(row)) == expected


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_styles_of_rows(extension):
    sheet = sheets_of(FOLDER / f"styled.{extension}")[1]
    styles = sheet.styles
    assert styles.sums == {1: (2, 3), 4: (5, 6), 7: (1, 4)}
    assert styles.is_bold.nonzero()[0].tolist() == [1, 4]
    assert styles.is_struck.nonzero()[0].tolist() == [6]
    assert (styles.is_hidden.nonzero()[0].tolist(), sheet.hidden_columns) == ([5], (2,))
    assert styles.indent.tolist() == [0, 0, 1, 2, 0, 0, 0, 0]
    assert styles.outline.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    funds = [f"{NUMBER}500", "", f"{NUMBER}46", f"{NUMBER}92", f"{ERROR}7 (struck through)", f"{NUMBER}9", ""]
    assert sheet.columns[3].to_pylist()[1:] == funds


def respelled(path, respell):
    with zipfile.ZipFile(FOLDER / "styled.xlsx") as saved, zipfile.ZipFile(path, "w") as other:
        for name in saved.namelist():
            is_cells = "worksheets/sheet" in name or "sharedStrings" in name
            other.writestr(name, respell(saved.read(name)) if is_cells and name.endswith(".xml") else saved.read(name))
    return path


RESPELLINGS = {
    "a prefix": lambda xml: re.sub(rb"<(/?)(\w+[ />])", rb"<\1x:\2", xml).replace(b"xmlns=", b"xmlns:x="),
    "single quotes": lambda xml: re.sub(rb'="([^"]*)"', rb"='\1'", xml),
    "no references": lambda xml: re.sub(rb' r="\w+"', b"", xml),
    "the reference last": lambda xml: re.sub(rb'<c( r="\w+")([^>/]*)', rb"<c\2\1", xml),
    "indented": lambda xml: re.sub(rb"(<c |<v>|<f |</c>|<row )", rb"\n\t\1", xml),
    "comments and CDATA": lambda xml: xml.replace(b"<v>", b"<!-- <v>1</v> --><v>").replace(
        b"A &amp; &lt;B&gt;", b"<![CDATA[A & <B>]]>"
    ),
    "UTF-16": lambda xml: xml.decode().replace("UTF-8", "UTF-16").encode("utf-16"),
}


@pytest.mark.parametrize("spelling", RESPELLINGS)
def test_the_spelling_of_the_xml_changes_nothing(tmp_path, spelling):
    usual, other = sheets_of(FOLDER / "styled.xlsx"), sheets_of(respelled(tmp_path / "book", RESPELLINGS[spelling]))
    assert [(rows(sheet), sheet.merges, sheet.styles.sums) for sheet in other] == [
        (rows(sheet), sheet.merges, sheet.styles.sums) for sheet in usual
    ]


@pytest.mark.parametrize("spoil", [lambda xml: xml.partition(b'<row r="5"')[0], lambda xml: xml.replace(b"&lt;", b"<")])
def test_broken_xml_is_refused(tmp_path, spoil):
    with pytest.raises(Refused, match="XLSX file is damaged or cut short"):
        sheets_of(respelled(tmp_path / "book", spoil))


def test_a_shared_formula_moves_with_its_cell(tmp_path):
    def shared(xml):
        xml = re.sub(rb"<f[^>]*>SUM\(B3:B4\)</f>", b'<f t="shared" ref="B2:B5" si="0">SUM(B3:B4)</f>', xml)
        return re.sub(rb"<f[^>]*>SUBTOTAL[^<]*</f>", b'<f t="shared" si="0"/>', xml)

    assert sheets_of(respelled(tmp_path / "book", shared))[1].styles.sums[4] == (5, 6)


def test_a_long_sheet_has_the_values_that_calamine_reads(tmp_path):
    chance = random.Random(0)
    makers = [
        lambda: chance.randrange(-(10**9), 10**9),
        lambda: chance.random() * 10 ** chance.randrange(-8, 18),
        lambda: round(chance.random(), 2) + round(chance.random(), 2),
        lambda: f"Ș & <{chance.randrange(500)}>",
        lambda: None,
    ]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for _ in range(9_000):
        sheet.append(["k", *(chance.choice(makers)() for _ in range(11))])
    book.save(tmp_path / "book.xlsx")
    expected = CalamineWorkbook.from_path(tmp_path / "book.xlsx").get_sheet_by_index(0).to_python()
    written = [[cell if isinstance(cell, str) else f"{NUMBER}{cell:z.15g}" for cell in row] for row in expected]
    assert rows(sheets_of(tmp_path / "book.xlsx")[0]) == written


@pytest.mark.parametrize(
    ("typed", "texts", "first"),
    [
        ([(1, 3), (5, 3), (7, 3), (11, 3), (2, 4), (8, 4)], ["13/03", "19/03", "22/03", "15/04"], f"{DATE}2024-03-01"),
        ([(1, 3), (5, 3), (7, 4)], ["13/03", "19/03"], f"{ERROR}2024-01-03 (day and month may be swapped)"),
        ([(1, 3), (5, 3), (7, 3), (11, 3), (2, 14)], ["13/03", "19/03", "22/03"], f"{DATE}2024-01-03"),
        ([(month, 1) for month in range(2, 12)], ["15/03"], f"{DATE}2024-02-01"),
    ],
)
def test_dates_that_a_spreadsheet_swapped(tmp_path, typed, texts, first):
    book = openpyxl.Workbook()
    for cell in [*(dt.date(2024, month, day) for month, day in typed), *(f"{text}/2024" for text in texts)]:
        book.active.append([cell])
    book.save(tmp_path / "book")
    assert rows(sheets_of(tmp_path / "book")[0])[0] == [first]


def test_html_shows_neither_hidden_nor_struck_digits(tmp_path):
    (tmp_path / "page").write_text(
        """<html><style>.key {display: none} td.old {text-decoration: line-through}</style><table>
        <tr><td><b class="d-none d-md-inline">Alba</b><td><span class="key">2</span>1840
        <td><del>450</del>380<td>215<sup>1</sup><td class="old">7
        <tr hidden><td>Arad<td><span hidden>9</span>1<tr><td><s>Cluj</s><td><s>5</s></table></html>"""
    )
    [sheet] = sheets_of(tmp_path / "page")
    assert [cell.split(" (")[0].strip() for cell in rows(sheet)[0]] == ["Alba", "1840", "380", "215¹", f"{ERROR}7"]
    marks = (sheet.styles.is_bold, sheet.styles.is_hidden, sheet.styles.is_struck)
    assert [mark.nonzero()[0].tolist() for mark in marks] == [[0], [1], [2]]
