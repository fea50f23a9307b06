"""Gathering evidence as blocks go by, and saying how each column is read in the light of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from threading import Lock

from canovix_assets.errors import Refused
from canovix_assets.normalize.evidence import Context, Evidence, Proof
from canovix_assets.normalize.inference import marks_of_file, plan_inferred
from canovix_assets.normalize.plan import Plan, plan_declared
from canovix_assets.pipeline.binding import Bound
from canovix_assets.pipeline.fragments import Document, Fragment
from canovix_assets.problems import ProblemKind
from canovix_assets.semantics.personal import should_mask

SUFFIXES_DIFFER = ProblemKind("suffixes_differ", "{name}: {column} is in {unit}, but in {before} in a file before it.")

Plans = dict[str, Plan]
#: By column, what it proves in other files and releases.
Proofs = Mapping[str, Collection[str]]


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
            return self._share(_plan_file(table, columns, seen, table.file.elsewhere))

    def _share(self, own: Plans) -> Plans:
        plans = {name: plan.sharing_type_with(self._shared.get(name, plan)) for name, plan in own.items()}
        self._shared |= plans
        return plans


def final_plans(blocks: Iterable[tuple[Fragment, Mapping[str, Evidence]]]) -> dict[Document, Plans]:
    """The final plans for each document, from all the evidence."""
    by_document: defaultdict[Document, list[Mapping[str, Evidence]]] = defaultdict(list)
    fragments: dict[Document, Fragment] = {}
    for fragment, evidence in blocks:
        by_document[fragment.document].append(evidence)
        fragments.setdefault(fragment.document, fragment)

    # The small files of a bundle often share one evidence. The first of them then stands for them all.
    first_with: dict[tuple[int, ...], Fragment] = {}
    standing_for = {
        document: first_with.setdefault(tuple(map(id, found)), fragments[document])
        for document, found in by_document.items()
    }
    whole = {fragment: _added_up(by_document[fragment.document]) for fragment in first_with.values()}
    plans = _with_shared_types(_own_plans(whole))
    return {document: plans[fragment] for document, fragment in standing_for.items()}


def _added_up(blocks: Sequence[Mapping[str, Evidence]]) -> dict[str, Evidence]:
    return {name: Evidence.of_all([block[name] for block in blocks]) for name in blocks[0]}


def _own_plans(evidence: Mapping[Fragment, Mapping[str, Evidence]]) -> dict[Fragment, Plans]:
    """Each file's plans. What its own values leave open, the other files of its release may settle."""
    own = {file: _plan_file(file, file.bound, found, file.file.elsewhere) for file, found in evidence.items()}
    still_open = [file for file, plans in own.items() if any(plan.is_open for plan in plans.values())]
    if still_open:
        proofs = defaultdict(set, {name: set(given) for name, given in still_open[0].file.elsewhere.items()})
        for by_column in evidence.values():
            for name, found in by_column.items():
                proofs[name] |= found.proofs
        own |= {file: _plan_file(file, file.bound, evidence[file], proofs) for file in still_open}
    return own


def _with_shared_types(own: Mapping[Fragment, Plans]) -> dict[Fragment, Plans]:
    """The plans with one type and scale for each column, since all the parts of a load are one table."""
    shared: Plans = {}
    for file, plans in own.items():
        for name, plan in plans.items():
            earlier = shared.get(name, plan)
            if plan.unit and earlier.unit and plan.unit != earlier.unit:
                raise Refused(SUFFIXES_DIFFER(name=file.name, column=name, unit=plan.unit, before=earlier.unit))
            shared[name] = replace(plan.sharing_type_with(earlier), unit=plan.unit or earlier.unit)
    widened = {}
    for file, plans in own.items():
        widened[file] = {name: plan.sharing_type_with(shared[name]) for name, plan in plans.items()}
    return widened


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


def _plan_file(file: Fragment, columns: Sequence[Bound], evidence: Mapping[str, Evidence], elsewhere: Proofs) -> Plans:
    inferred = [(column.header or "", evidence[column.name]) for column in columns if column.is_inferred]
    marks = marks_of_file(inferred, file.table.format.get("delimiter"))
    plans = {}
    for column in columns:
        found, keys, header = evidence[column.name], column.column, column.header or ""
        proofs = frozenset(map(Proof, elsewhere.get(column.name, ())))
        printed_unit = "" if column.index is None else file.table.located.units.get(column.index, "")
        context = Context(header, keys.unit, keys.decimal_mark, keys.date_order, proofs, printed_unit)
        declared = column.declared
        plan = plan_declared(found, declared, context) if declared else plan_inferred(found, context, marks)
        if not declared and plan.type.is_numeric and _is_from_parent(file, column):
            # It is repeated on each child, so its sum would be a multiple of the true one. Text has no sum.
            plan = Plan()
        if should_mask(found.tally, header):
            plan = replace(plan if declared else Plan(), is_masked=True)
        plans[column.name] = plan
    return plans


def _is_from_parent(file: Fragment, column: Bound) -> bool:
    """Whether the column holds a field that nested records take from their parents."""
    reader, positions = file.table.reader, file.table.located.positions
    if reader is None or column.index is None or column.index >= len(positions):
        return False
    return positions[column.index] in reader.file.parent_fields
