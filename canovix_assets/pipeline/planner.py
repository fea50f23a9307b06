"""Gathering evidence as blocks go by, and saying how each column is read in the light of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from threading import Lock

from canovix_assets.errors import Refused
from canovix_assets.normalize.evidence import Evidence
from canovix_assets.normalize.inference import company_of, plan_inferred
from canovix_assets.normalize.plan import Plan, plan_declared
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.fragments import Document, Fragment
from canovix_assets.semantics.personal import should_mask

Plans = dict[str, Plan]


class Planner:
    """Plans from the evidence so far. A block that a later value overturns is done again."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._evidence: defaultdict[Document, dict[str, Evidence]] = defaultdict(dict)
        self._shared: Plans = {}

    def observe(self, table: Fragment, columns: Sequence[Bound], evidence: Mapping[str, Evidence]) -> Plans:
        with self._lock:
            seen = self._evidence[table.document]
            for name, found in evidence.items():
                seen[name] = Evidence.of_all([seen[name], found]) if name in seen else found
            return self._share(_plan_file(columns, seen))

    def _share(self, own: Plans) -> Plans:
        plans = {name: plan.sharing_type_with(self._shared.get(name, plan)) for name, plan in own.items()}
        self._shared |= plans
        return plans


def final_plans(blocks: Iterable[tuple[Fragment, Mapping[str, Evidence]]]) -> dict[Document, Plans]:
    """The final plans for each document, from all the evidence."""
    evidence: defaultdict[Document, list[Mapping[str, Evidence]]] = defaultdict(list)
    columns, names = {}, {}
    for table, found in blocks:
        columns[table.document] = table.bound
        names[table.document] = table.name
        evidence[table.document].append(found)
    own = {
        file: _plan_file(columns[file], {name: Evidence.of_all([one[name] for one in found]) for name in found[0]})
        for file, found in evidence.items()
    }
    shared: Plans = {}
    for file, plans in own.items():
        for name, plan in plans.items():
            earlier = shared.get(name, plan)
            if plan.unit and earlier.unit and plan.unit != earlier.unit:
                raise Refused(f"{names[file]}: {name} is in {plan.unit}, but in {earlier.unit} in a file before it.")
            shared[name] = replace(plan.sharing_type_with(earlier), unit=plan.unit or earlier.unit)
    return {
        file: {name: plan.sharing_type_with(shared[name]) for name, plan in plans.items()}
        for file, plans in own.items()
    }


def casts_alike(one: Plan, other: Plan, evidence: Evidence) -> bool:
    return one == other or one.effect_on(evidence) == other.effect_on(evidence)


def common_plans(plans: Sequence[Plans], evidence: Sequence[Mapping[str, Evidence]]) -> Plans | None:
    """Plans that cast each of these blocks as its own would, if there are any."""
    common = {}
    for name in plans[0]:
        blocks = [(own[name], found[name]) for own, found in zip(plans, evidence, strict=True)]
        fitting = (plan for plan, _ in blocks if all(casts_alike(plan, *block) for block in blocks))
        if (plan := next(fitting, None)) is None:
            return None
        common[name] = plan
    return common


def _plan_file(columns: Sequence[Bound], evidence: Mapping[str, Evidence]) -> Plans:
    company = company_of((column.header or "", evidence[column.name]) for column in columns if column.is_inferred)
    plans = {}
    for column in columns:
        found = evidence[column.name]
        is_masked = should_mask(found.tally["personal"], found.tally["not_personal"])
        if column.declared:
            plan = plan_declared(found, column.declared, column.column.unit)
        else:
            plan = Plan() if is_masked else plan_inferred(found, column.header or "", company)
        plans[column.name] = replace(plan, is_masked=is_masked)
    return plans
