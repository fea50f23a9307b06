"""Deciding, from a whole column's evidence, exactly how its cells are cast."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize import headers
from canovix_assets.normalize.evidence import ABOUT_DATES, Context, Evidence, Proof
from canovix_assets.normalize.number_forms import Convention, NumberRules, canonical_unit, proven_convention
from canovix_assets.normalize.numbers import NARROW_DIGITS, WIDE_DIGITS

#: The share of a column's values that must agree for the rest to count as mistakes.
NEARLY_ALL = 0.99
BY_DECLARED_DECIMAL = "the declared type, decimal"
BY_CUSTOM = "nothing but the custom that the day comes first"
_ARROW_TYPES = {
    ColumnType.TEXT: pa.string(),
    ColumnType.INTEGER: pa.int64(),
    ColumnType.DATE: pa.date32(),
    ColumnType.TIMESTAMP: pa.timestamp("us"),
    ColumnType.BOOLEAN: pa.bool_(),
}
_MARKS = {Proof.DECIMAL_POINT: ".", Proof.DECIMAL_COMMA: ","}


@dataclass(frozen=True)
class Plan:
    """How one column of one file is cast."""

    type: ColumnType = ColumnType.TEXT
    convention: Convention = Convention.UNDECIDED
    #: The suffix that amounts may carry.
    unit: str | None = None
    #: Whether `(41,10)` is a negative amount.
    has_bracketed_losses: bool = False
    whole_digits: int = 0
    fraction_digits: int = 0
    #: None when nothing settles the order, so that a date which could be read both ways fails.
    month_first: bool | None = False
    #: How far past the year of fetching a two-digit year may lie.
    years_ahead: int = headers.USUAL_YEARS_AHEAD
    #: A tax id is text, but loses the thousands marks and the `.0` that a spreadsheet gave it.
    is_tax_id: bool = False
    is_masked: bool = False
    #: Why the convention is what it is, for the report.
    decided_by: str = field(default="", compare=False)
    #: True when its own values leave the marks or the order of dates open, so that other releases have a say.
    is_open: bool = field(default=False, compare=False)
    #: True for an inferred column with no values yet, which takes whatever type other files give it.
    is_blank: bool = field(default=False, compare=False)

    @property
    def precision(self) -> int:
        return NARROW_DIGITS if self.whole_digits + self.fraction_digits <= NARROW_DIGITS else WIDE_DIGITS

    @property
    def scale(self) -> int:
        """The widest seen that 38 digits can hold. A value that needs more fails its cast, and is never rounded."""
        return min(self.fraction_digits, WIDE_DIGITS - min(self.whole_digits, NARROW_DIGITS + 2))

    @property
    def arrow_type(self) -> pa.DataType:
        return _ARROW_TYPES.get(self.type) or pa.decimal128(self.precision, self.scale)

    @property
    def number_rules(self) -> NumberRules:
        return NumberRules(self.convention, self.unit, self.has_bracketed_losses)

    def effect_on(self, evidence: Evidence) -> tuple[object, ...]:
        """Equal for two plans that cast these cells alike, so that a block is redone only when it would change."""
        forms = evidence.all_numbers
        return (
            self.arrow_type,
            self.is_masked,
            self.is_tax_id,
            self.years_ahead,
            self.convention if any(form.lone_mark for form in forms) else None,
            self.unit if any(form.unit for form in forms) else None,
            self.has_bracketed_losses and any(form.is_bracketed for form in forms),
            self.month_first if evidence.tally["swappable"] else False,
        )

    def sharing_type_with(self, other: "Plan") -> "Plan":
        """Conventions are a file's own, but every file of a load must give a column the same Arrow type."""
        return replace(
            self,
            type=ColumnType.holding(plan.type for plan in (self, other) if not plan.is_blank),
            whole_digits=max(self.whole_digits, other.whole_digits),
            fraction_digits=max(self.fraction_digits, other.fraction_digits),
            is_masked=self.is_masked or other.is_masked,
            is_blank=self.is_blank and other.is_blank,
        )


class GroupingDecision(NamedTuple):
    """How a column reads its lone groups, and what says so."""

    convention: Convention
    decided_by: str


def plan_declared(evidence: Evidence, declared: ColumnType, context: Context) -> Plan:
    """The plan for a column whose type the config gives."""
    if declared.is_temporal:
        return plan_dates(evidence, declared, context)
    if not declared.is_numeric:
        return Plan(declared, is_tax_id=declared is ColumnType.TEXT and headers.names_a_tax_id(context.header))
    if decision := decide_by_own_file(evidence, context):
        return plan_numbers(evidence, declared, decision, context)
    if declared is ColumnType.INTEGER:  # Three decimals cannot be an integer, whatever other releases do.
        return plan_numbers(
            evidence, declared, GroupingDecision(Convention.GROUPING, "the declared type, integer"), context
        )
    # A decimal is never multiplied on a guess.
    decision = decide_by_other_releases(evidence, context) or GroupingDecision(Convention.FRACTION, BY_DECLARED_DECIMAL)
    return replace(plan_numbers(evidence, declared, decision, context), is_open=evidence.lone_groups > 0)


def plan_dates(evidence: Evidence, temporal: ColumnType, context: Context) -> Plan:
    """Day comes first, unless the column's values, the config or else the other releases say otherwise."""
    orders = evidence.date_orders
    if len(orders) != 1 and context.date_order:
        orders = {Proof(context.date_order)}
    is_open = not orders and evidence.tally["two_way"] > 0
    if is_open:
        orders = set(context.elsewhere & ABOUT_DATES)
    month_first = None if len(orders) > 1 else Proof.MONTH_FIRST in orders
    plan = Plan(temporal, month_first=month_first, years_ahead=headers.years_ahead(context.header), is_open=is_open)
    return replace(plan, decided_by=BY_CUSTOM) if is_open and not orders else plan


def decide_by_own_file(evidence: Evidence, context: Context) -> GroupingDecision | None:
    """What the column's own values, its total or the config say about its lone groups."""
    # A value with a stray suffix fails the cast, and so has no say.
    units = (None, _unit_of(evidence, context))
    proven = proven_convention(Counter({form: n for form, n in evidence.all_numbers.items() if form.unit in units}))
    if proven and proven is not Convention.UNDECIDED:
        return GroupingDecision(proven, f"values in the column whose decimal mark can only be '{proven}'")
    if context.decimal_mark:
        return GroupingDecision(
            Convention(context.decimal_mark), f"the config, `decimal_mark: '{context.decimal_mark}'`"
        )
    if proven:
        return GroupingDecision(proven, "nothing: the column has both decimal points and decimal commas")
    is_all_whole = all(form.lone_mark or form.scale <= 0 for form in evidence.numbers)
    if is_all_whole and any(not form.lone_mark and form.scale <= 0 and form.digits > 3 for form in evidence.stated):
        return GroupingDecision(Convention.GROUPING, "the total row, which is a whole number")
    return None


def decide_by_other_releases(evidence: Evidence, context: Context) -> GroupingDecision | None:
    """What the same column proves in the dataset's other files and releases."""
    marks = {mark for proof, mark in _MARKS.items() if proof in context.elsewhere}
    if not marks:
        return None
    # Rates of 4,9751 that turn into 4.975 have changed their mark. They have not grown a thousandfold.
    are_fractions = Proof.PRECISE in context.elsewhere and Proof.GROUPED not in context.elsewhere
    if are_fractions:
        return GroupingDecision(
            Convention.FRACTION, "the dataset's other files, which have three decimals and group nothing"
        )
    if len(marks) > 1:
        return GroupingDecision(Convention.UNDECIDED, "nothing: the dataset's other files have both decimal marks")
    mark = marks.pop()
    # Where nothing else has three decimals, `5,320` after `895.298,31` may as well be thousands in another locale.
    if mark in evidence.lone_marks and Proof.PRECISE not in context.elsewhere:
        return GroupingDecision(
            Convention.UNDECIDED, f"nothing: the dataset's other files have fewer decimals after '{mark}'"
        )
    return GroupingDecision(Convention(mark), f"the dataset's other files, whose decimal mark can only be '{mark}'")


def plan_numbers(evidence: Evidence, numeric: ColumnType, decision: GroupingDecision, context: Context) -> Plan:
    """A plan with enough digits for every value that can be read."""
    rules = NumberRules(decision.convention, _unit_of(evidence, context), _has_bracketed_losses(evidence, context))
    whole_digits = fraction_digits = 0
    for form in evidence.numbers:
        scale = rules.scale_of(form)
        # A value that no decimal can hold fails on its own, and must not cost the others their digits.
        if scale is not None and max(form.digits - scale, 0) + max(scale, 0) <= WIDE_DIGITS:
            whole_digits, fraction_digits = max(whole_digits, form.digits - scale), max(fraction_digits, scale)
    return Plan(numeric, *rules, whole_digits, fraction_digits, decided_by=decision.decided_by)


def _has_bracketed_losses(evidence: Evidence, context: Context) -> bool:
    if not any(form.is_bracketed for form in evidence.all_numbers):
        return False
    has_minus = any(form.is_negative and not form.is_bracketed for form in evidence.numbers)
    is_money = canonical_unit(context.unit) in ("lei", "mii lei", "EUR", "USD")
    return not has_minus and (is_money or headers.names_a_signed_amount(context.header))


def _unit_of(evidence: Evidence, context: Context) -> str | None:
    """The suffix that the column's amounts may carry. An amount with any other fails its cast."""
    if context.unit:
        return canonical_unit(context.unit)
    rows_by_unit: Counter[str] = Counter()
    for form, rows in evidence.numbers.items():
        if form.unit:
            rows_by_unit[form.unit] += rows
    if not rows_by_unit:
        return None
    unit, rows = rows_by_unit.most_common(1)[0]
    # A zero needs no suffix.
    if rows >= NEARLY_ALL * (evidence.numbers.total() - evidence.tally["zeros"]):
        return unit
    if named := headers.units_named(context.header) or headers.units_named(context.printed_unit):
        return next((unit for unit, _ in rows_by_unit.most_common() if unit.split()[0] in named), None)
    # Amounts that name no currency are in lei, so some that do name it are no different.
    return "lei" if "lei" in rows_by_unit else None
