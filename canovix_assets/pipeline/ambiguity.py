"""What a load says about values with two readings, such as `1.234` and `03/04/2024`, that nothing proved."""

from collections.abc import Iterator

from canovix_assets.config.columns import ColumnType
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.normalize.number_forms import Convention
from canovix_assets.normalize.plan import BY_CUSTOM, BY_DECLARED_DECIMAL, Plan
from canovix_assets.pipeline.passes import Load
from canovix_assets.problems import Problem, ProblemKind

KEPT_AS_TEXT = ProblemKind(
    "kept_as_text",
    "{column} is kept as text, because a value such as 1.234 could be a thousand times either number. "
    "Declare it as integer if the mark groups thousands, or as decimal if it is the decimal mark.",
)
GUESSED_FRACTION = ProblemKind(
    "guessed_fraction",
    "In {column}, a value such as 1.234 is read as having three decimals, only because the type is decimal. "
    "If its mark groups thousands, give the column the other mark as its `decimal_mark`.",
)
GUESSED_DATE_ORDER = ProblemKind(
    "guessed_date_order",
    "In {column}, a date such as 03/04/2024 is read with the day first, though no date shows the order. "
    "Give the column `date_order: day_first` or `date_order: month_first`.",
)
UNKNOWN_DECIMAL_MARK = ProblemKind(
    "unknown_decimal_mark",
    "In {column}, a value such as 1.234 could be a thousand times either number, and neither this file nor the "
    "dataset's others settle which. Give the column `decimal_mark: ','` or `decimal_mark: '.'`.",
)
UNKNOWN_DATE_ORDER = ProblemKind(
    "unknown_date_order",
    "In {column}, a date such as 03/04/2024 could be in March or in April, since the dataset writes dates both ways. "
    "Give the column `date_order: day_first` or `date_order: month_first`.",
)


def ambiguity_failures(load: Load) -> list[Problem]:
    """A reason for the gate to fail, for each column whose values depend on others that disagree."""
    problems = {}
    for name, plan, evidence in _ambiguous_blocks(load):
        if (
            plan.is_open
            and plan.type.is_numeric
            and plan.convention is Convention.UNDECIDED
            and _is_declared(load, name)
        ):
            problems[name] = UNKNOWN_DECIMAL_MARK(column=name)
        if plan.type.is_temporal and plan.month_first is None and evidence.tally["two_way"]:
            problems[name] = UNKNOWN_DATE_ORDER(column=name)
    return list(problems.values())


def ambiguity_warnings(load: Load) -> list[Problem]:
    """A warning for each column whose values with two readings stayed text, or were read on a guess."""
    problems = {}
    for name, plan, evidence in _ambiguous_blocks(load):
        if plan.decided_by == BY_CUSTOM:
            # No locale writes the month first between points.
            if plan.type.is_temporal and evidence.tally["two_way"] > evidence.tally["two_way_with_points"]:
                problems[name] = GUESSED_DATE_ORDER(column=name)
        elif plan.decided_by and plan.type is ColumnType.TEXT:
            problems[name] = KEPT_AS_TEXT(column=name)
        elif plan.is_open and plan.decided_by == BY_DECLARED_DECIMAL:
            problems[name] = GUESSED_FRACTION(column=name)
    return list(problems.values())


def _ambiguous_blocks(load: Load) -> Iterator[tuple[str, Plan, Evidence]]:
    """Each column of each block that holds a value with two readings."""
    for fragment, result in load.distinct_blocks:
        for name, evidence in result.evidence.items():
            if evidence.lone_groups or evidence.tally["two_way"]:
                yield name, load.plans[fragment.document][name], evidence


def _is_declared(load: Load, name: str) -> bool:
    return any(column.name == name for column in load.recipe.spec.columns)
