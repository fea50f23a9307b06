"""Each kind of error in one column, and the look-alikes that are no error."""

from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from stdnum.ro import cui

import canovix_assets as canovix

ROWS = range(60)
NAMES = [f"Firma {chr(65 + n % 26)}{chr(97 + n // 26)}ron" for n in ROWS]
AMOUNTS = [str(20 + n * 7 % 53) for n in ROWS]
DAYS = [date(2020, 1, 13) + timedelta(days=9 * n) for n in ROWS]
DATES = [f"{day:%d.%m.%Y}" for day in DAYS]
TOWNS = [("Brașov", "Timișoara", "Constanța")[n % 3] for n in ROWS]
TAX_IDS = [f"{(body := 1_000_003 + n * 7919)}{cui.calc_check_digit(str(body))}" for n in ROWS]
POSTAL = [str(400_000 + 37 * n) for n in ROWS]


@pytest.mark.parametrize(
    ("detector", "header", "values", "wrong"),
    [
        ("lost_letters", "town", TOWNS, ["Bra?ov", "?igănești", "Arge?"]),
        ("lost_letters", "town", TOWNS, ["BraÈ™ov", "Bra\ufffdov"]),
        ("spreadsheet_damage", "model", NAMES, ["03-Sep", "Jan-10"]),
        ("spreadsheet_damage", "amount", AMOUNTS, ["#DIV/0!"]),
        ("spreadsheet_damage", "product_code", POSTAL, ["5,94E+12"]),
        ("lost_zeros", "postal_code", POSTAL, ["50341", "11357"]),
        ("lost_zeros", "postal_code", [f"{int(code):,}.00" for code in POSTAL], ["50,341.00"]),
        ("lost_zeros", "key", [f"{n * 311:05}" for n in ROWS], ["1234"]),
        ("lost_zeros", "phone", [f"02641234{n:02}" for n in ROWS], ["258819462"]),
        ("units", "weight", AMOUNTS, ["12 kg", "14kg"]),
        ("units", "price", AMOUNTS, ["$12"]),
        ("units", "share", [f"0.{n + 11}" for n in ROWS], ["0.5%"] * 20),
        ("units", "length", [f"{80 + n} min" for n in ROWS], ["1 hr. 36 min."] * 15),
        ("units", "sample", [f"{n} pupils" for n in ROWS], ["12 pupols", "1x pupils"]),
        ("dates", "day", DATES, ["31.02.2021"]),
        ("dates", "day", DATES, ["14.03.2207", "14.03.1021"]),
        ("dates", "day", DATES, ["03.25.2021"]),
        ("shapes", "day", DATES, ["2021-03-14", "14/03/2021", "in curs"]),
        ("shapes", "leaves", [f"{n % 12 + 1}:{n:02} a.m." for n in ROWS], ["Delayed", "2/12/2011 7:10 a.m."]),
        ("shapes", "email", [f"office{n}@example.org" for n in ROWS], ["office.example.org"]),
        ("shapes", "registration", [f"J12/{n + 5}/2004" for n in ROWS], ["J12-77-2004"]),
        ("number_formats", "amount", AMOUNTS, ["1O5", "12..5"]),
        ("number_formats", "amount", [f"{value}.5" for value in AMOUNTS], ["31,5"]),
        ("number_formats", "amount", [f"{value}000" for value in AMOUNTS], ["31,000"]),
        ("ranges", "age", AMOUNTS, ["-4", "212"]),
        ("ranges", "share_pct", AMOUNTS, ["140"]),
        ("ranges", "score", [f"{value}%" for value in AMOUNTS], ["140%"]),
        ("ranges", "year", [str(1990 + n % 30) for n in ROWS], ["2207"]),
        ("tax_ids", "buyer", TAX_IDS, ["18547291"]),
        ("outliers", "amount", AMOUNTS, ["41000"]),
        ("outliers", "amount", [f"{value}000" for value in AMOUNTS], ["41"]),
        ("outliers", "amount", AMOUNTS, ["-999", "-999"]),
        ("booleans", "is_open", ["da", "nu", "da"] * 20, ["1", "yes", "FALSE"]),
        ("spellings", "town", TOWNS, ["BRASOV", "Timişoara", "Constanta."]),
        ("typos", "town", TOWNS, ["Timșioara", "Constsnța"]),
    ],
)
def test_the_wrong_values_are_found_and_no_others(flagged, detector, header, values, wrong):
    column = [*values[:30], *wrong, *values[30:]]
    found = flagged({"name": [f"row {n}" for n in range(len(column))], header: column})
    assert found == {(detector, header): list(range(30, 30 + len(wrong)))}


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("amount", [*AMOUNTS, "", "N/A", "-", "*", ":", "empty"]),
        ("balance", [*AMOUNTS, "-1"]),
        ("turnover", [str(round(1.3**n)) for n in ROWS]),
        ("growth_pct", [*AMOUNTS, "140", "-12"]),
        ("age_15_19", [*AMOUNTS, "190"]),
        ("street_number", [*AMOUNTS, "12A", "4-6"]),
        ("cui", [*TAX_IDS, "0"]),
        ("siruta", [*POSTAL, "1017", "54975"]),
        ("postal_code", [*POSTAL, "0"]),
        ("note", [*NAMES, "Is it open?", "built in 1848 (?)", "https://example.org/index.php?page=2"]),
        ("sector", [*["Sectorul 1"] * 50, "Sectorul 2"]),
        ("group", [*["Clasa A"] * 50, "Clasa B"]),
        ("road", [*["modernizat"] * 50, "nemodernizat"]),
        ("article", [*["art. 1.1"] * 30, *["art. 11"] * 10, "art. 11+"]),
        ("founded", [f"01.02.{1700 + 5 * n}" for n in ROWS]),
        ("dose", [f"{n + 1} {('mg', 'ml', 'UI')[n % 3]}" for n in ROWS]),
    ],
)
def test_odd_but_right_values_are_left_alone(flagged, header, values):
    assert flagged({"name": [f"row {n}" for n in range(len(values))], header: values}) == {}


def test_minus_one_among_large_amounts_is_called_a_code(saved):
    amounts = [*(f"{value}000" for value in AMOUNTS), "-1", "-1"]
    (finding,) = canovix.detect(saved({"name": [f"row {n}" for n in range(62)], "amount": amounts})).findings
    assert "a code for a missing one" in finding["description"]
    assert finding["totalAffectedRows"] == 2


def test_a_unit_with_no_usual_spelling_is_wrong_in_every_row(flagged):
    weights = [f"{n + 1}{(' kg', ' Kg.', ' kilograms')[n % 3]}" for n in ROWS]
    assert flagged({"name": NAMES, "weight": weights}) == {("units", "weight"): list(ROWS)}


def test_a_workbook_that_made_dates_of_model_names(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["model", "registered", "seats", "litres"])
    for name, day in zip([*NAMES[:58], date(2016, 9, 3), 406], DAYS, strict=True):
        book.active.append(
            [name, datetime.combine(day, time(day.day % 3)), *((5, 1.6) if day.day % 2 else ("5", "1,6"))]
        )
    book.save(tmp_path / "cars.xlsx")
    (finding,) = canovix.detect(tmp_path / "cars.xlsx").findings
    assert (finding["column"], finding["errorType"]) == ("model", "format_inconsistency")
    assert finding["examples"] == [
        {"value": "2016-09-03", "row": 59, "sourceRow": 60, "sheet": "Sheet", "file": "cars.xlsx"}
    ]
