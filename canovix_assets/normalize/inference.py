"""Choosing a type for a column that no config declares."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.normalize.names import names_a_code, snake_case
from canovix_assets.normalize.number_forms import OTHER_MARK, Convention, NumberForm, proven_convention
from canovix_assets.normalize.numbers import NARROW_DIGITS, WIDE_DIGITS
from canovix_assets.normalize.plan import NEARLY_ALL, Plan, plan_numbers, settle_by_own_values

#: Spreadsheets keep 15 digits, so a longer whole number is an identifier.
_LONGEST_AMOUNT = 15
_NAMES_A_DATE = re.compile(r"(^|_)(data|datei|date|day|ziua?|termen(ul)?|valabil\w*|expir\w*|scadenta)(_|$)")
_NAMES_NO_FRACTION = re.compile(
    r"nr_?crt|numar_curent|luna|luna_an(ul)?|perioada|data|date|month|period|ora|versiunea?|version"
    r"|(sub)?capitol(ul)?|articol(ul)?|alineat(ul)?|paragraf(ul)?|clasificati[ae](_(economica|functionala|bugetara))?"
)
_NAMES_A_FRACTION = re.compile(
    r"(^|_)(lat|lon|lng|(lat|long)itud(e|inea?)|rata|rate|pct|procent(ul)?|pondere(a)?|coeficient(ul)?|curs(ul)?_(de_)?"
    r"(schimb|valutar|bnr))(_|$)|^(nota|media|curs(ul)?)$"
)


@dataclass(frozen=True)
class Company:
    """What a file's columns of amounts show about each mark."""

    grouping: frozenset[str] = frozenset()
    decimal: frozenset[str] = frozenset()
    #: The decimal marks that are followed by three digits or more, as a lone group's is.
    precise: frozenset[str] = frozenset()


def company_of(columns: Iterable[tuple[str, Evidence]]) -> Company:
    """`columns` are headers with their evidence. Codes such as 47.11 say nothing about how amounts are written."""
    amounts = [
        (found, header)
        for header, found in columns
        if found.numbers.total() * 2 > _values(found) and not _are_codes(found, header)
    ]
    proofs = [(proven_convention(found.all_numbers), found, header) for found, header in amounts]
    decimal = frozenset(mark.value for mark, *_ in proofs if mark and mark is not Convention.UNDECIDED)
    precise = frozenset(
        form.proves for found, _ in amounts for form in found.numbers if form.proves and form.scale >= 3
    )
    unproven = (found for mark, found, header in proofs if not mark and not _is_fraction_by_name(found, header))
    beside_wholes = (found for found in unproven if _stand_beside_whole_numbers(found, decimal))
    grouping = {OTHER_MARK[mark] for mark in decimal}.union(*map(_lone_marks, beside_wholes))
    return Company(frozenset(grouping), decimal, precise)


def plan_inferred(evidence: Evidence, header: str, company: Company) -> Plan:
    values, tally = _values(evidence), evidence.tally
    if not values:
        return Plan(is_blank=not tally["marks"])
    if tally["trues"] and tally["falses"] and tally["trues"] + tally["falses"] == values + tally["marks"]:
        return Plan(ColumnType.BOOLEAN)
    if _are_dates(evidence, header):
        return Plan(ColumnType.TIMESTAMP if tally["timed"] else ColumnType.DATE, month_first=evidence.is_month_first)
    if evidence.numbers and not _are_codes(evidence, header):
        return _plan_measure(evidence, header, company)
    # A database that exports its codes as 1017,00 held them as numbers. As text they would join with nothing.
    were_numbers = tally["zero_fractions"] == values and not any(map(_is_code, evidence.numbers))
    return Plan(ColumnType.INTEGER if were_numbers else ColumnType.TEXT)


def _values(evidence: Evidence) -> int:
    return evidence.tally["present"] - evidence.tally["marks"] - evidence.tally["errors"]


def _are_dates(evidence: Evidence, header: str) -> bool:
    tally = evidence.tally
    if tally["dates"] < _values(evidence) or tally["zoned"] or (tally["day_first"] and tally["month_first"]):
        return False
    # `10.01.30` is also a budget line, so it needs a header or a fuller date beside it to vouch for it.
    is_vouched = tally["dates_like_codes"] < tally["dates"] or _NAMES_A_DATE.search(snake_case(header))
    return bool(is_vouched) and not evidence.numbers


def _are_codes(evidence: Evidence, header: str) -> bool:
    # Under such a header, 10.2023 is a month and 1.10 comes after 1.9.
    is_dotted = any(form.scale > 0 for form in evidence.numbers) and _NAMES_NO_FRACTION.fullmatch(snake_case(header))
    return bool(is_dotted) or names_a_code(header) or any(map(_is_code, evidence.numbers))


def _is_code(form: NumberForm) -> bool:
    return form.looks_like_code or (form.scale == 0 and form.digits > _LONGEST_AMOUNT)


def _plan_measure(evidence: Evidence, header: str, company: Company) -> Plan:
    settled = settle_by_own_values(evidence) or _settle_by_company(evidence, header, company)
    plan = plan_numbers(evidence, ColumnType.DECIMAL, *settled)
    readable = sum(rows for form, rows in evidence.numbers.items() if _is_readable(form, plan))
    if readable >= NEARLY_ALL * _values(evidence):
        is_whole = not plan.fraction_digits and plan.whole_digits <= NARROW_DIGITS
        return replace(plan, type=ColumnType.INTEGER) if is_whole else plan
    is_only_ambiguous = readable + evidence.lone_groups >= NEARLY_ALL * _values(evidence)
    return Plan(decided_by=plan.decided_by if is_only_ambiguous else "")


def _is_readable(form: NumberForm, plan: Plan) -> bool:
    """A spreadsheet's rounding dust, such as 5.55e-17, may not fit beside large amounts. They are still numbers."""
    scale = form.scale_under(plan.convention)
    return scale is not None and form.digits - scale <= WIDE_DIGITS - plan.scale and form.unit in (None, plan.unit)


def _settle_by_company(evidence: Evidence, header: str, company: Company) -> tuple[Convention, str]:
    """Settle lone groups in a column where no value proves the decimal mark."""
    marks = _lone_marks(evidence)
    if _is_fraction_by_name(evidence, header):
        return Convention.UNDECIDED, "nothing: the header names a fraction, which may be whole in some rows"
    if _stand_beside_whole_numbers(evidence, company.decimal):
        return Convention.GROUPING, "the plain whole numbers beside them"
    if (
        all(form.lone_mark and form.unit != "%" for form in evidence.numbers)
        and marks <= company.grouping - company.precise
    ):
        return Convention.GROUPING, "the file's other columns, where that mark groups thousands"
    return Convention.UNDECIDED, "nothing: no value in the file shows whether the mark groups thousands"


def _is_fraction_by_name(evidence: Evidence, header: str) -> bool:
    """A rate of 5 beside one of 4,975 is no sign of thousands. Hundreds beside them are, whatever the header."""
    has_hundreds = any(form.digits >= 3 and not form.lone_mark for form in evidence.numbers)
    return not has_hundreds and bool(_NAMES_A_FRACTION.search(snake_case(header)))


def _lone_marks(evidence: Evidence) -> set[str]:
    return {form.lone_mark for form in evidence.numbers if form.lone_mark}


def _stand_beside_whole_numbers(evidence: Evidence, decimal_marks: frozenset[str]) -> bool:
    marks, others = _lone_marks(evidence), [form for form in evidence.numbers if not form.lone_mark]
    is_share = any(form.unit == "%" for form in evidence.numbers)
    if len(marks) != 1 or not others or is_share or any(form.scale > 0 for form in others):
        return False
    # Where the file also uses the mark for decimals, only hundreds vouch for thousands: not 2, and not 5678.
    return not marks <= decimal_marks or max(form.digits for form in others) == 3
