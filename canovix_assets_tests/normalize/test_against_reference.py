"""The vectorised rules against the same rules written plainly, one cell at a time."""

import re
import unicodedata
from datetime import date, datetime
from decimal import Decimal, localcontext

import numpy as np
import pyarrow as pa
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize.cells import Cells
from canovix_assets.normalize.dates import Calendar
from canovix_assets.normalize.evidence import Context
from canovix_assets.normalize.numbers import plain_integers
from canovix_assets.normalize.plan import plan_declared
from canovix_assets.normalize.text import NULL_TOKENS, present_text
from canovix_assets_tests.seeded import examples

seeded = examples(200)


def read(cells, kind):
    column = Cells(present_text(pa.array(["sliced off", *cells], pa.string())[1:]), Calendar(2026))
    return column.cast(plan_declared(column.evidence(kind, np.ones(len(cells), bool)), kind, Context())).to_pylist()


def plain_text(cell):
    visible = "".join(c for c in cell if c in "\t\n\r" or unicodedata.category(c) not in ("Cc", "Cf"))
    text = " ".join(re.sub(r'^="([^"]*)"$', r"\1", " ".join(visible.split())).split())
    return None if text.lower() in NULL_TOKENS else text


letters = st.sampled_from([*"aNn/A.-–șţ„€°= \t\n\r\xa0\u2009\u202f\u3000\u200b\ufeff\x00\x1b\x1f\x9f\xad", '="', '"'])
odd_text = st.lists(st.lists(letters, max_size=6).map("".join), max_size=12)


@seeded
@given(odd_text)
def test_text(cells):
    assert read(cells, ColumnType.TEXT) == [plain_text(cell) for cell in cells]


@settings(seeded, max_examples=40)
@given(odd_text)
def test_a_few_odd_cells_in_a_long_column(cells):
    plain = ["Târgu Jiu"] * 5000
    expected = [plain_text(cell) for cell in cells]

    assert read([*cells, *plain, *cells, *plain, *cells], ColumnType.TEXT) == [*expected, *plain] * 2 + expected


# `/` and `:` are the digits' neighbours in ASCII.
nearly_integers = st.from_regex(r"-?[0-9]{0,11}[-/: ă]?[0-9]{0,9}", fullmatch=True)


@seeded
@given(st.lists(nearly_integers | st.integers(-(10**18), 10**18).map(str), max_size=12), st.sampled_from([1, 7_000]))
def test_plain_integers(cells, times):
    expected = [int(cell) if re.fullmatch("-?[0-9]+", cell) and len(cell) <= 18 else None for cell in cells]
    text = pa.concat_arrays([pa.array(["9"]), pa.array(cells * times, pa.string())])[1:]

    assert plain_integers(text, np.ones(len(text), bool), 18).equals(pa.array(expected * times, pa.int64()))


def plain_readings(cell):
    """The cell's value for each decimal mark under which it is a number."""
    readings = {}
    for point, group in (".,", ",."):
        whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d{{0,2}}(?: \d{{3}})+"
        if re.fullmatch(rf"[-+]?(?:(?:{whole})(?:[{point}]\d+)?|[{point}]\d+)", cell):
            readings[point] = Decimal(cell.replace(group, "").replace(" ", "").replace(point, "."))
    return readings


def plain_numbers(cells, kind):
    readings = [plain_readings(plain_text(cell) or "") for cell in cells]
    points, commas = (sum(list(found) == [mark] for found in readings) for mark in ".,")
    values = []
    for found in readings:
        choices = set(found.values())
        if len(choices) == 2 and not points and not commas:
            choices = {(max if kind is ColumnType.INTEGER else min)(choices, key=abs)}
        elif len(choices) == 2:
            choices = {found["."]} if points >= 20 * commas else {found[","]} if commas >= 20 * points else set()
        value = choices.pop() if choices else None
        values.append(None if kind is ColumnType.INTEGER and value and value % 1 else value)
    return values


near_numbers = st.lists(st.sampled_from(["1", "0", "25", "000", "999", ".", ",", " ", "-", "+"]), max_size=5).map(
    "".join
)


@settings(seeded, max_examples=600)
@given(st.lists(near_numbers, max_size=6), st.sampled_from([ColumnType.INTEGER, ColumnType.DECIMAL]))
def test_numbers(cells, kind):
    assert read(cells, kind) == plain_numbers(cells, kind)


@seeded
@given(
    st.lists(st.tuples(st.integers(-(10**19), 10**19), st.integers(0, 12), st.booleans()), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("\xa0", ".")]),
)
def test_a_number_in_either_convention_reads_back_exactly(numbers, marks):
    with localcontext(prec=60):
        values = [Decimal(digits).scaleb(-scale) for digits, scale, _ in numbers] + [Decimal("0.5")]
    assume(
        not any(re.search(r"\.\d*(00000\d*[1-9]|99999\d)", f"{value:f}") and len(f"{value:f}") > 16 for value in values)
    )
    spelled = [
        f"{value:{',' if grouped else ''}f}" for value, (*_, grouped) in zip(values, [*numbers, [0]], strict=True)
    ]

    assert read([cell.translate(str.maketrans(",.", "".join(marks))) for cell in spelled], ColumnType.DECIMAL) == values


@seeded
@given(st.lists(st.floats(1e-9, 1e15) | st.floats(-1e15, -1e-9), min_size=1, max_size=6))
def test_exponents(floats):
    cells = [f"{number:.3E}" for number in floats]
    assert read(cells, ColumnType.DECIMAL) == [Decimal(cell) for cell in cells]


@seeded
@given(st.lists(st.tuples(st.integers(1000, 9999), st.integers(0, 13), st.integers(0, 32)), max_size=8))
def test_dates_that_exist_and_dates_that_do_not(triples):
    def plain(year, month, day):
        try:
            return date(year, month, day)
        except ValueError:
            return None

    cells = [f"{day}.{month:02}.{year}" for year, month, day in triples]
    assert read([*cells, *["31.01.2020"] * 200], ColumnType.DATE)[:-200] == [plain(*triple) for triple in triples]


SPELLINGS = ["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S.%f", "%d-%b-%y %I:%M:%S %p", "%B %d, %Y %H:%M:%S"]


@seeded
@given(st.lists(st.tuples(st.datetimes(datetime(1937, 1, 1), datetime(2036, 12, 31)), st.sampled_from(SPELLINGS))))
def test_timestamps(moments):
    wanted = [moment if "%f" in spelling else moment.replace(microsecond=0) for moment, spelling in moments]
    assert read([moment.strftime(spelling) for moment, spelling in moments], ColumnType.TIMESTAMP) == wanted
