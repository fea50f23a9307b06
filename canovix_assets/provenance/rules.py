"""In words, the rules that turned one published cell into its stored value."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.normalize import typed_cells
from canovix_assets.normalize.numbers import Numbers
from canovix_assets.normalize.plan import Plan
from canovix_assets.normalize.text import NULL_TOKENS, clean_text
from canovix_assets.problems import Problem, phrase


def cell_rules(raw: str, value: object, plan: Plan, *, is_masked: bool) -> Iterator[Problem]:
    """The rules for a cell that was read. `raw` still has its workbook mark, and its personal numbers are masked."""
    text = clean_text(pa.array([raw]))[0].as_py()
    if text.count('"') < raw.count('"'):
        yield phrase('taken out of its ="…"')
    elif text != raw:
        yield phrase("odd spaces and invisible characters removed")
    if is_masked:
        yield phrase("personal number masked")
    if value is None:
        yield _null_rule(text, plan)
    else:
        yield from _type_rules(text, plan)


def _null_rule(text: str, plan: Plan) -> Problem:
    if not text:
        return phrase("empty cell read as NULL")
    if text.lower() in NULL_TOKENS:
        return phrase("null token read as NULL")
    if text.startswith(typed_cells.ERROR):
        return phrase("cast failed: a workbook error is NULL")
    return phrase("cast failed: not a valid {type}, so NULL", type=phrase(plan.type))


def _type_rules(text: str, plan: Plan) -> Iterator[Problem]:
    kind = phrase(plan.type)
    if text.startswith(typed_cells.NUMBER):
        yield phrase("a workbook number, stored as {type}", type=kind)
    elif text.startswith(typed_cells.DATE):
        yield phrase("a workbook date, stored as {type}", type=kind)
    elif text.startswith(typed_cells.BOOLEAN):
        yield phrase("a workbook boolean, stored as {type}", type=kind)
    elif plan.type.is_numeric:
        yield phrase("read as {type}", type=kind)
        yield from _number_rules(text, plan)
    elif plan.type.is_temporal:
        yield _date_rule(text, plan)
    elif plan.type is ColumnType.BOOLEAN:
        yield phrase("read as {type}", type=kind)


def _number_rules(text: str, plan: Plan) -> Iterator[Problem]:
    for form in Numbers(pa.array([text])).forms(np.ones(1, bool)):
        if form.lone_mark:
            mark = phrase("point") if form.lone_mark == "." else phrase("comma")
            role = phrase("the decimal mark") if form.scale_under(plan.convention) else phrase("grouping thousands")
            by = phrase(plan.decided_by)
            yield phrase("ambiguous {mark} read as {role}, decided by {by}", mark=mark, role=role, by=by)
        elif form.is_grouped:
            yield phrase("thousands separators removed")
        if form.proves == "," and "," in text:
            yield phrase("decimal comma")
        if form.unit:
            yield phrase("unit {unit} removed", unit=form.unit)


def _date_rule(text: str, plan: Plan) -> Problem:
    kind = phrase(plan.type)
    starts_with_year, names_month = text[:4].isdigit(), any(character.isalpha() for character in text[:6])
    if starts_with_year or names_month:
        return phrase("read as {type}", type=kind)
    if plan.month_first:
        return phrase("read as {type}, month first, as other dates in the column prove", type=kind)
    return phrase("read as {type}, day first", type=kind)


def derived_rules(column: Column, value: object, served: Collection[str]) -> Iterator[Problem]:
    """The rules for a cell that was worked out from others."""

    def named(name: str | None) -> str | Problem:
        return name if name and name in served else phrase("a withheld column")

    source = named(column.from_)
    if column.token is not None:
        yield phrase("taken from the file's path by the pattern {pattern}", pattern=column.token)
    elif column.convert is not None and column.convert.from_ is None:
        yield phrase("converted from {source}: the file's own unit to {after}", source=source, after=column.convert.to)
    elif column.convert is not None:
        units = {"before": column.convert.from_, "after": column.convert.to}
        yield phrase("converted from {source}: {before} to {after}", source=source, **units)
    elif column.canonical is not None:
        lookup = _lookup_rule(column.canonical, source)
        yield phrase("{lookup}, within {area}", lookup=lookup, area=named(column.within)) if column.within else lookup
    else:
        yield phrase("the label of the code in {source}", source=source)
    if value is None:
        yield phrase("no single answer, so NULL")


def _lookup_rule(canonical: str, source: str | Problem) -> Problem:
    rules = {
        "county": phrase("the plate code of the county in {source}", source=source),
        "locality": phrase("the SIRUTA code of the place in {source}", source=source),
        "manufacturer": phrase("the one name of the maker in {source}", source=source),
        "cui": phrase("the checked tax id in {source}", source=source),
        "register_number": phrase("the one form of the trade register number in {source}", source=source),
        "phone": phrase("the E.164 form of the number in {source}", source=source),
        "domain": phrase("the domain of the address in {source}", source=source),
    }
    return rules[canonical]
