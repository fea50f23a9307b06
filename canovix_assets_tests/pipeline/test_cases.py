import zipfile
from decimal import Decimal
from functools import reduce
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import yaml
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Alignment, Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import canovix_assets as canovix

FILES = sorted(Path(__file__).parent.glob("*cases.yaml"))
CASES = [case for file in FILES for case in yaml.safe_load(file.read_text("utf-8"))]
FONTS = {"sup": InlineFont(vertAlign="superscript"), "strike": InlineFont(strike=True), "": InlineFont()}
OPEN_GATE = {"max_rejected_pct": 100, "max_cast_failed_pct": 100, "max_duplicate_loss_pct": 100}


def cell_of(value):
    if isinstance(value, dict):
        return CellRichText([TextBlock(FONTS[font], text) for text, font in value["rich"]])
    return value


def styles_of(case):
    yield from ((cells, "number_format", code) for cells, code in case.get("formats", {}).items())
    yield from ((cells, "font", Font(bold=True)) for cells in case.get("bold", ()))
    yield from ((cells, "font", Font(strike=True)) for cells in case.get("strike", ()))
    for cells, depth in case.get("indent", {}).items():
        yield cells, "alignment", Alignment(horizontal="left", indent=depth)


def saved(case, path):
    if "text" in case:
        pieces = [(case["text"], 1)] if isinstance(case["text"], str) else case["text"]
        path.write_bytes("".join(text * times for text, times in pieces).encode(case.get("encoding", "utf-8")))
        return path
    if "members" in case:
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in case["members"].items():
                archive.writestr(name, text)
        return path
    return saved_workbook(case, path)


def saved_workbook(case, path):
    book = openpyxl.Workbook()
    if case.get("epoch1904"):
        book.epoch = CALENDAR_MAC_1904
    for number, (title, rows) in enumerate(case["sheets"].items()):
        sheet = book.create_sheet(title, number)
        for row in rows:
            sheet.append([cell_of(value) for value in row])
    for cells in case.get("merge", ()):
        book.worksheets[0].merge_cells(cells)
    for cells in case.get("merge_keep", ()):
        book.worksheets[0].merged_cells.add(cells)
    for cells, attribute, style in styles_of(case):
        for row in book.worksheets[0][cells]:
            for cell in row:
                setattr(cell, attribute, style)
    book.save(path)
    return path


def config_of(case):
    columns = [{"name": name, "type": kind} for name, kind in case.get("types", {}).items()]
    return {"columns": columns, "gate": {} if "gate" in case else OPEN_GATE, **case.get("config", {})}


def exact(value):
    if isinstance(value, list):
        return [exact(item) for item in value]
    return Decimal(str(value)) if isinstance(value, float) else value


@pytest.mark.parametrize("case", [case for case in CASES if "refused" in case], ids=lambda case: case["name"])
def test_refused(case, tmp_path):
    with pytest.raises(canovix.Refused):
        canovix.clean(saved(case, tmp_path / "case"), **config_of(case))


@pytest.mark.parametrize("case", [case for case in CASES if "refused" not in case], ids=lambda case: case["name"])
def test_served(case, tmp_path):
    try:
        cleaned = canovix.clean(saved(case, tmp_path / "case"), **config_of(case))
    except canovix.Refused:
        assert case.get("or_refused")
        return
    table, report = cleaned.table.drop_columns(["_sheet", "_row"]), cleaned.report
    first, last = ([list(row.values()) for row in part.to_pylist()] for part in (table[:50], table[-1:]))
    found = {
        "rows": first,
        "first": first[0],
        "last": last[0],
        "count": len(table),
        "names": table.column_names[: len(case.get("names", ()))],
        "codes": [codes[0] for codes in cleaned.quarantine["reason_codes"].to_pylist()],
        "at": cleaned.quarantine["_row"].to_pylist(),
    }

    assert {key: found[key] for key in found if key in case} == {key: exact(case[key]) for key in found if key in case}
    if "sum" in case:
        assert case["sum"] in [pc.sum(column).as_py() for column in table.columns if pa.types.is_integer(column.type)]
    if "unit" in case:
        assert case["unit"] in [column.get("unit") for column in report["columns"].values()]
    for path, wanted in case.get("report", {}).items():
        assert reduce(dict.get, path.split("."), report) == wanted
    assert report["source_rows"] == len(table) + len(cleaned.quarantine) + report["padding_rows_dropped"]
