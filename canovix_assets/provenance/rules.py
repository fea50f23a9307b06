"""In words, the rules that turned one published cell into its stored value."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.numbers import Numbers
from canovix_assets.normalize.plan import Plan
from canovix_assets.normalize.text import NULL_TOKENS, clean_text

_TYPED = {typed_cells.NUMBER: "number", typed_cells.DATE: "date", typed_cells.BOOLEAN: "boolean"}
_MARKS = {".": "point", ",": "comma"}
_CANONICAL = {
    "county": "the plate code of the county in",
    "locality": "the SIRUTA code of the place in",
    "manufacturer": "the one name of the maker in",
    "cui": "the checked tax id in",
    "phone": "the E.164 form of the number in",
    "domain": "the domain of the address in",
}


def cell_rules(raw: str, value: object, plan: Plan, *, is_masked: bool) -> Iterator[str]:
    """`raw` still has its workbook mark, and its personal numbers are already masked."""
    text = clean_text(pa.array([raw]))[0].as_py()
    if text != raw:
        is_unwrapped = text.count('"') < raw.count('"')
        yield 'taken out of its ="…"' if is_unwrapped else "odd spaces and invisible characters removed"
    if is_masked:
        yield "personal number masked"
    if value is None:
        yield _why_null(text, plan)
    elif text[:1] in _TYPED:
        yield f"a workbook {_TYPED[text[0]]}, stored as {plan.type}"
    elif plan.type.is_numeric:
        yield from _number_rules(text, plan)
    elif plan.type.is_temporal:
        yield f"read as {plan.type}{_order(text, plan)}"
    elif plan.type is ColumnType.BOOLEAN:
        yield "read as boolean"


def _why_null(text: str, plan: Plan) -> str:
    if text.lower() in NULL_TOKENS:
        return "null token read as NULL" if text else "empty cell read as NULL"
    if text.startswith(typed_cells.ERROR):
        return "cast failed: a workbook error is NULL"
    return f"cast failed: not a valid {plan.type}, so NULL"


def _number_rules(text: str, plan: Plan) -> Iterator[str]:
    yield f"read as {plan.type}"
    for form in Numbers(pa.array([text])).forms(np.ones(1, bool)):
        if form.lone_mark:
            role = "the decimal mark" if form.scale_under(plan.convention) else "grouping thousands"
            yield f"ambiguous {_MARKS[form.lone_mark]} read as {role}, decided by {plan.decided_by}"
        elif form.is_grouped:
            yield "thousands separators removed"
        if form.proves == "," and "," in text:
            yield "decimal comma"
        if form.unit:
            yield f"unit {form.unit} removed"


def _order(text: str, plan: Plan) -> str:
    if text[:4].isdigit() or any(character.isalpha() for character in text[:6]):
        return ""
    return ", month first, as other dates in the column prove" if plan.month_first else ", day first"


def derived_rules(column: Column, value: object, served: Collection[str]) -> Iterator[str]:
    def named(name: str | None) -> str:
        return name if name and name in served else "a withheld column"

    if column.token is not None:
        yield f"taken from the file's path by the pattern {column.token}"
    elif column.convert is not None:
        yield f"converted from {named(column.from_)}: {column.convert.from_} to {column.convert.to}"
    elif column.canonical is not None:
        within = f", within {named(column.within)}" if column.within else ""
        yield f"{_CANONICAL[column.canonical]} {named(column.from_)}{within}"
    else:
        yield f"the label of the code in {named(column.from_)}"
    if value is None:
        yield "no single answer, so NULL"
