"""Choosing a type for a column that no config declares."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize import headers
from canovix_assets.normalize.evidence import Context, Evidence
from canovix_assets.normalize.names import names_a_code
from canovix_assets.normalize.number_forms import OTHER_MARK, Convention, NumberForm, proven_convention
from canovix_assets.normalize.numbers import NARROW_DIGITS, WIDE_DIGITS
from canovix_assets.normalize.plan import (
    NEARLY_ALL,
    GroupingDecision,
    Plan,
    decide_by_other_releases,
    decide_by_own_file,
    plan_dates,
    plan_numbers,
)

#: Spreadsheets keep 15 digits, so a longer whole number is an identifier.
_LONGEST_AMOUNT = 15
#: With fewer values like `1,2` than this for each like `1,2,3`, they are all lists.
_DECIMALS_PER_LIST = 10


@dataclass(frozen=True)
class FileMarks:
    """What a file's columns of amounts show about the point and the comma."""

    grouping: frozenset[str] = frozenset()
    decimal: frozenset[str] = frozenset()
    #: The decimal marks that are followed by three digits or more, as a lone group's is.
    precise: frozenset[str] = frozenset()
    delimiter: str | None = None


def marks_of_file(columns: Iterable[tuple[str, Evidence]], delimiter: str | None) -> FileMarks:
    """`columns` are headers with their evidence. Codes such as 47.11 say nothing about how amounts are written."""
    decimal, precise, unproven = set(), set(), []
    for header, evidence in columns:
        if evidence.numbers.total() * 2 <= evidence.values or _are_codes(evidence, header):
            continue
        precise |= {form.proves for form in evidence.numbers if form.proves and form.scale >= 3}
        convention = proven_convention(evidence.all_numbers)
        if convention is None and not _is_fraction_by_name(evidence, header):
            unproven.append(evidence)
        elif convention and convention is not Convention.UNDECIDED:
            decimal.add(convention.value)
    grouping = {OTHER_MARK[mark] for mark in decimal}
    for evidence in unproven:
        if _stand_beside_whole_numbers(evidence, frozenset(decimal)):
            grouping |= evidence.lone_marks
    return FileMarks(frozenset(grouping), frozenset(decimal), frozenset(precise), delimiter)


def plan_inferred(evidence: Evidence, context: Context, marks: FileMarks) -> Plan:
    """The plan for a column with no declared type."""
    tally, header = evidence.tally, context.header
    if not evidence.values:
        return Plan(is_blank=True)
    if tally["trues"] and tally["falses"] and tally["trues"] + tally["falses"] == evidence.values + tally["marks"]:
        return Plan(ColumnType.BOOLEAN)
    if _are_dates(evidence, header):
        return plan_dates(evidence, ColumnType.TIMESTAMP if tally["timed"] else ColumnType.DATE, context)
    if evidence.numbers and not _are_codes(evidence, header):
        return _plan_measure(evidence, context, marks)
    # A database that exports its codes as 1017,00 held them as numbers. As text they would join with nothing.
    if tally["zero_fractions"] == evidence.values and not any(map(_is_code, evidence.numbers)):
        return Plan(ColumnType.INTEGER)
    return Plan(is_tax_id=headers.names_a_tax_id(header))


def _are_dates(evidence: Evidence, header: str) -> bool:
    tally = evidence.tally
    if tally["dates"] < evidence.values or tally["zoned"] or (tally["day_first"] and tally["month_first"]):
        return False
    if evidence.numbers:
        return tally["serials"] == evidence.numbers.total() and headers.surely_names_a_date(header)
    # `10.01.30` is also a budget line, so it needs a header or a fuller date beside it to vouch for it.
    return tally["dates_like_codes"] < tally["dates"] or headers.names_a_date(header)


def _are_codes(evidence: Evidence, header: str) -> bool:
    """Whether the numbers name things, so that reading them as amounts would lose something."""
    numbers = evidence.numbers
    if names_a_code(header) or any(map(_is_code, numbers)):
        return True
    fractions = sum(rows for form, rows in numbers.items() if form.scale > 0)
    # A law's article 5¹ comes after 5.
    if (fractions or any(form.has_footnote for form in numbers)) and headers.names_no_fraction(header):
        return True
    if not fractions:
        return any(form.is_cut_short for form in numbers)
    return fractions <= _DECIMALS_PER_LIST * evidence.tally["lists"]


def _is_code(form: NumberForm) -> bool:
    return form.looks_like_code or (form.scale == 0 and form.digits > _LONGEST_AMOUNT)


def _plan_measure(evidence: Evidence, context: Context, marks: FileMarks) -> Plan:
    decision = decide_by_own_file(evidence, context)
    is_open = decision is None and evidence.lone_groups > 0
    if decision is None:
        decision = _decide_by_neighbours(evidence, context.header, marks)
        elsewhere = decide_by_other_releases(evidence, context)
        # Where the other releases are in doubt themselves, the file's own signs still count.
        if elsewhere and elsewhere.convention is not Convention.UNDECIDED:
            decision = elsewhere
    plan = replace(plan_numbers(evidence, ColumnType.DECIMAL, decision, context), is_open=is_open)
    readable = sum(rows for form, rows in evidence.numbers.items() if _is_readable(form, plan))
    if readable >= NEARLY_ALL * evidence.values:
        is_whole = not plan.fraction_digits and plan.whole_digits <= NARROW_DIGITS
        return replace(plan, type=ColumnType.INTEGER) if is_whole else plan
    is_only_ambiguous = readable + evidence.lone_groups >= NEARLY_ALL * evidence.values
    return Plan(decided_by=plan.decided_by, is_open=is_open) if is_only_ambiguous else Plan()


def _is_readable(form: NumberForm, plan: Plan) -> bool:
    """A spreadsheet's rounding dust, such as 5.55e-17, may not fit beside large amounts. They are still numbers."""
    scale = plan.number_rules.scale_of(form)
    return scale is not None and form.digits - scale <= WIDE_DIGITS - plan.scale


def _decide_by_neighbours(evidence: Evidence, header: str, marks: FileMarks) -> GroupingDecision:
    """Settle lone groups in a column where no value proves the decimal mark."""
    if _is_fraction_by_name(evidence, header):
        return GroupingDecision(
            Convention.UNDECIDED, "nothing: the header names a fraction, which may be whole in some rows"
        )
    # With no lone group among the values, this can only be for their total.
    if not evidence.lone_groups or _stand_beside_whole_numbers(evidence, marks.decimal):
        return GroupingDecision(Convention.GROUPING, "the plain whole numbers beside them")
    are_all_lone = all(form.lone_mark and form.unit != "%" for form in evidence.numbers)
    if are_all_lone and evidence.lone_marks <= marks.grouping - marks.precise:
        return GroupingDecision(Convention.GROUPING, "the file's other columns, where that mark groups thousands")
    # A spreadsheet with decimal commas exports with semicolons. Some online ones do not, so a column of values
    # under ten, as prices and rates are, stays in doubt.
    is_comma_free = marks.delimiter == "," and "," not in marks.decimal and evidence.lone_marks == {","}
    if are_all_lone and is_comma_free and any(form.digits > 4 for form in evidence.numbers):
        return GroupingDecision(
            Convention.GROUPING, "the file's delimiter, which is a comma and so not its decimal mark"
        )
    return GroupingDecision(
        Convention.UNDECIDED, "nothing: no value in the file shows whether the mark groups thousands"
    )


def _is_fraction_by_name(evidence: Evidence, header: str) -> bool:
    """A rate of 5 beside one of 4,975 is no sign of thousands. Hundreds beside them are, whatever the header."""
    has_hundreds = any(form.digits >= 3 and not form.lone_mark for form in evidence.numbers)
    return not has_hundreds and headers.names_a_fraction(header)


def _stand_beside_whole_numbers(evidence: Evidence, decimal_marks: frozenset[str]) -> bool:
    marks, others = evidence.lone_marks, [form for form in evidence.numbers if not form.lone_mark]
    is_share = any(form.unit == "%" for form in evidence.numbers)
    if len(marks) != 1 or not others or is_share or any(form.scale > 0 for form in others):
        return False
    # Where the file also uses the mark for decimals, only hundreds vouch for thousands: not 2, and not 5678.
    return not marks <= decimal_marks or max(form.digits for form in others) == 3
