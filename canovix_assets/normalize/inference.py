"""Choosing a type for a column that no config declares."""

import re
from collections.abc import Iterable
from dataclasses import replace

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.normalize.names import names_a_code, snake_case
from canovix_assets.normalize.number_forms import Convention, NumberForm, proven_convention
from canovix_assets.normalize.numbers import WIDE_DIGITS
from canovix_assets.normalize.plan import NEARLY_ALL, Plan, plan_numbers, settle_by_own_values

#: Spreadsheets keep 15 digits, so a longer whole number is an identifier.
_LONGEST_AMOUNT = 15
_NAMES_A_DATE = re.compile(r"(^|_)(data|datei|date|day|ziua?|termen(ul)?|valabil\w*|expir\w*|scadenta)(_|$)")


def decimal_marks(columns: Iterable[Evidence]) -> frozenset[Convention]:
    """The conventions that a file's columns prove, leaving out those that are mostly not numbers."""
    numeric = (column for column in columns if column.numbers.total() * 2 > _values(column))
    return frozenset(filter(None, (proven_convention(column.numbers + column.stated) for column in numeric)))


def plan_inferred(evidence: Evidence, header: str, elsewhere: frozenset[Convention]) -> Plan:
    """`elsewhere` is what the file's columns prove about its decimal mark."""
    values, tally = _values(evidence), evidence.tally
    if not values:
        return Plan(is_blank=not tally["marks"])
    if tally["trues"] and tally["falses"] and tally["trues"] + tally["falses"] == values + tally["marks"]:
        return Plan(ColumnType.BOOLEAN)
    if _are_dates(evidence, header):
        return Plan(ColumnType.TIMESTAMP if tally["timed"] else ColumnType.DATE, month_first=evidence.is_month_first)
    if not evidence.numbers or any(map(_is_code, evidence.numbers)):
        return Plan()
    if names_a_code(header):
        # A database that exports its codes as 1017,00 held them as numbers. As text they would join with nothing.
        return Plan(ColumnType.INTEGER if tally["zero_fractions"] == values else ColumnType.TEXT)
    return _plan_measure(evidence, elsewhere)


def _values(evidence: Evidence) -> int:
    return evidence.tally["present"] - evidence.tally["marks"] - evidence.tally["errors"]


def _are_dates(evidence: Evidence, header: str) -> bool:
    tally = evidence.tally
    if tally["dates"] < _values(evidence) or (tally["day_first"] and tally["month_first"]):
        return False
    # `10.01.30` is also a budget line, so it needs a header or a fuller date beside it to vouch for it.
    is_vouched = tally["dates_like_codes"] < tally["dates"] or _NAMES_A_DATE.search(snake_case(header))
    return bool(is_vouched) and not evidence.numbers


def _is_code(form: NumberForm) -> bool:
    is_bare = form.scale <= 0 and not form.is_grouped
    return form.looks_like_code or (is_bare and form.digits - form.scale > _LONGEST_AMOUNT)


def _plan_measure(evidence: Evidence, elsewhere: frozenset[Convention]) -> Plan:
    settled = settle_by_own_values(evidence) or _settle_by_company(evidence, elsewhere)
    plan = plan_numbers(evidence, ColumnType.DECIMAL, *settled)
    readable = sum(rows for form, rows in evidence.numbers.items() if _is_readable(form, plan))
    if readable >= NEARLY_ALL * _values(evidence):
        is_whole = not plan.fraction_digits and plan.whole_digits <= 18
        return replace(plan, type=ColumnType.INTEGER) if is_whole else plan
    is_only_ambiguous = readable + evidence.lone_groups >= NEARLY_ALL * _values(evidence)
    return Plan(decided_by=plan.decided_by if is_only_ambiguous else "")


def _is_readable(form: NumberForm, plan: Plan) -> bool:
    scale = form.scale_under(plan.convention)
    fits = scale is not None and scale <= plan.scale and form.digits - scale <= WIDE_DIGITS - plan.scale
    return fits and form.unit in (None, plan.unit)


def _settle_by_company(evidence: Evidence, elsewhere: frozenset[Convention]) -> tuple[Convention, str]:
    """Settle lone groups in a column where no value proves the decimal mark."""
    marks = {form.lone_mark for form in evidence.numbers if form.lone_mark}
    others = [form for form in evidence.numbers if not form.lone_mark]
    in_file = next(iter(elsewhere)) if len(elsewhere) == 1 else Convention.UNDECIDED
    if len(marks) != 1 or any(form.scale > 0 for form in others):
        return Convention.UNDECIDED, "nothing: the column mixes ways of writing numbers"
    # Whoever writes 1.234 for a thousand does not also write 5678, and no share is in the thousands of percent.
    is_doubtful = any(form.digits > 3 and not form.is_grouped for form in others) and in_file in marks
    is_percent = any(form.unit == "%" for form in evidence.numbers)
    if others and not is_doubtful and not is_percent:
        return Convention.GROUPING, "the plain whole numbers beside them"
    if in_file is not Convention.UNDECIDED and not is_doubtful:
        return in_file, f"the file's other columns, whose decimal mark is '{in_file}'"
    if any(not form.lone_mark and form.scale <= 0 and form.digits > 3 for form in evidence.stated):
        return Convention.GROUPING, "the total row"
    return Convention.UNDECIDED, "nothing: no value in the file shows whether the mark groups thousands"
