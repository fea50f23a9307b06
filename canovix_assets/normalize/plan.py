"""Settling, from a whole column's evidence, exactly how its cells are cast."""

from collections import Counter
from dataclasses import dataclass, field, replace

import pyarrow as pa

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.normalize.number_forms import Convention, canonical_unit, proven_convention
from canovix_assets.normalize.numbers import NARROW_DIGITS, WIDE_DIGITS

#: The share of a column's values that must agree for the rest to count as mistakes.
NEARLY_ALL = 0.99
_ARROW_TYPES = {
    ColumnType.TEXT: pa.string(),
    ColumnType.INTEGER: pa.int64(),
    ColumnType.DATE: pa.date32(),
    ColumnType.TIMESTAMP: pa.timestamp("us"),
    ColumnType.BOOLEAN: pa.bool_(),
}


@dataclass(frozen=True)
class Plan:
    type: ColumnType = ColumnType.TEXT
    convention: Convention = Convention.UNDECIDED
    #: The suffix that amounts may carry.
    unit: str | None = None
    whole_digits: int = 0
    fraction_digits: int = 0
    month_first: bool = False
    is_masked: bool = False
    #: Why the convention is what it is, for the report.
    decided_by: str = field(default="", compare=False)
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

    def effect_on(self, evidence: Evidence) -> tuple[object, ...]:
        """Equal for two plans that cast these cells alike, so that a block is redone only when it would change."""
        return (
            self.arrow_type,
            self.is_masked,
            self.convention if any(form.lone_mark for form in evidence.all_numbers) else None,
            self.unit if any(form.unit for form in evidence.all_numbers) else None,
            self.month_first and evidence.tally["swappable"] > 0,
        )

    def sharing_type_with(self, other: "Plan") -> "Plan":
        """Conventions are a file's own, but every file of a load must give a column the same Arrow type."""
        types = {plan.type for plan in (self, other) if not plan.is_blank} or {ColumnType.TEXT}
        if types == {ColumnType.INTEGER, ColumnType.DECIMAL}:
            types = {ColumnType.DECIMAL}
        elif types == {ColumnType.DATE, ColumnType.TIMESTAMP}:
            types = {ColumnType.TIMESTAMP}
        return replace(
            self,
            type=types.pop() if len(types) == 1 else ColumnType.TEXT,
            whole_digits=max(self.whole_digits, other.whole_digits),
            fraction_digits=max(self.fraction_digits, other.fraction_digits),
            is_masked=self.is_masked or other.is_masked,
            is_blank=self.is_blank and other.is_blank,
        )


def plan_declared(evidence: Evidence, declared: ColumnType, unit: str | None = None) -> Plan:
    if not declared.is_numeric:
        return Plan(declared, month_first=evidence.is_month_first)
    if settled := settle_by_own_values(evidence, unit):
        return plan_numbers(evidence, declared, *settled, unit=unit)
    # Three decimals cannot be an integer, and a decimal is never multiplied on a guess.
    convention = Convention.GROUPING if declared is ColumnType.INTEGER else Convention.FRACTION
    return plan_numbers(evidence, declared, convention, f"the declared type, {declared}", unit=unit)


def settle_by_own_values(evidence: Evidence, unit: str | None = None) -> tuple[Convention, str] | None:
    # A value with a stray suffix fails the cast, and so has no say.
    units = (None, _unit_of(evidence, unit))
    proven = proven_convention(Counter({f: n for f, n in evidence.all_numbers.items() if f.unit in units}))
    if proven is Convention.UNDECIDED:
        return proven, "nothing: the column has both decimal points and decimal commas"
    if proven:
        return proven, f"values in the column whose decimal mark can only be '{proven}'"
    is_all_whole = all(form.lone_mark or form.scale <= 0 for form in evidence.numbers)
    if is_all_whole and any(not form.lone_mark and form.scale <= 0 and form.digits > 3 for form in evidence.stated):
        return Convention.GROUPING, "the total row, which is a whole number"
    return None


def plan_numbers(
    evidence: Evidence, numeric: ColumnType, convention: Convention, decided_by: str, unit: str | None = None
) -> Plan:
    unit = _unit_of(evidence, unit)
    readable = [
        (form.digits - scale, scale)
        for form in evidence.numbers
        if form.unit in (None, unit) and (scale := form.scale_under(convention)) is not None
    ]
    # A value that no decimal can hold fails on its own, and must not cost the others their digits.
    held = [(whole, scale) for whole, scale in readable if max(whole, 0) + max(scale, 0) <= WIDE_DIGITS]
    whole_digits, fraction_digits = (max([0, *(digits[side] for digits in held)]) for side in (0, 1))
    return Plan(numeric, convention, unit, whole_digits, fraction_digits, decided_by=decided_by)


def _unit_of(evidence: Evidence, declared: str | None) -> str | None:
    """The declared suffix, or else the one that nearly all the numbers carry. A zero needs none."""
    units: Counter[str | None] = Counter({None: -evidence.tally["zeros"]})
    for form, rows in evidence.numbers.items():
        units[form.unit] += rows
    uniform = (unit for unit, rows in units.items() if unit and rows >= NEARLY_ALL * units.total())
    return canonical_unit(declared) or next(uniform, None)
