"""The unit that a file gives each column, and the gate's check that it is the unit expected.

Values are never scaled unasked, so amounts in `lei` beside amounts in `mii lei` would add up to nonsense.
"""

from collections.abc import Iterator

from canovix_assets.pipeline.binding import Bound, printed_unit
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.passes import Load
from canovix_assets.problems import Problem, ProblemKind

UNITS_DIFFER = ProblemKind(
    "units_differ",
    "{column} is in {unit} in {one}, but in {other_unit} in {other}. "
    "To serve both in one unit, derive a column from it with `convert: {{to: {unit}}}`.",
)
UNIT_CHANGED = ProblemKind(
    "unit_changed",
    "{column} is in {unit}, but was in {before} in the release before. "
    "To serve both in one unit, derive a column from it with `convert: {{to: {before}}}`.",
)
NOT_THE_DECLARED_UNIT = ProblemKind(
    "not_the_declared_unit",
    "{name} gives {column} in {unit}, but the config says {declared}. "
    "Correct the config, or derive a column from it with `convert: {{to: {declared}}}`, which reads each file's unit.",
)


def stated_unit(load: Load, name: str) -> str | None:
    """The unit that the load's files give a column, whatever the config says."""
    return next(iter(_stated_units(load, name)), None)


def unit_problems(load: Load) -> Iterator[Problem]:
    """Each column whose unit differs between files, from the release before, or from the config's."""
    columns = load.recipe.spec.columns
    baseline = load.recipe.surroundings.baseline
    for bound in load.fragments[0].bound:
        name, stated = bound.name, _stated_units(load, bound.name)
        conversions = [column.convert for column in columns if column.convert and column.from_ == name]
        if not stated or (conversions and not any(conversion.from_ for conversion in conversions)):
            continue
        (unit, fragment), *others = stated.items()
        declared = [conversion.from_ for conversion in conversions] or [bound.column.unit]
        before = baseline.units.get(name) if baseline else None
        if others:
            other_unit, other = others[0]
            yield UNITS_DIFFER(column=name, unit=unit, one=fragment.label, other_unit=other_unit, other=other.label)
        elif wrong := next((given for given in declared if given and _contradicts(given, unit)), None):
            yield NOT_THE_DECLARED_UNIT(column=name, name=fragment.label, unit=unit, declared=wrong)
        elif before and before != unit:
            yield UNIT_CHANGED(column=name, unit=unit, before=before)


def _stated_units(load: Load, name: str) -> dict[str, Fragment]:
    """Each unit that the values carry or that is printed around them, with the first fragment that has it."""
    units: dict[str, Fragment] = {}
    for fragment, _ in load.distinct_blocks:
        if unit := _unit_in(load, fragment, fragment.bound_by_name[name]):
            units.setdefault(unit, fragment)
    return units


def _unit_in(load: Load, fragment: Fragment, bound: Bound) -> str | None:
    plan = load.plans[fragment.document][bound.name]
    if bound.index is None or not plan.type.is_numeric:
        return None
    # A plan takes the config's unit for values that carry none.
    carried = plan.unit if plan.unit != bound.column.unit else None
    return carried or printed_unit(fragment.table, bound.index)


def _contradicts(declared: str, stated: str) -> bool:
    from canovix_assets.semantics.units import are_different_amounts

    return declared != stated and are_different_amounts(declared, stated)
