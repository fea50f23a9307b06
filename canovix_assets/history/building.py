"""Making a history's tables, from the earliest release that differs from the last build."""

from pathlib import Path

from canovix_assets.history.comparing import Comparison
from canovix_assets.history.overruling import overrule
from canovix_assets.history.states import States
from canovix_assets.history.timeline import STEP, Timeline
from canovix_assets.store import derived
from canovix_assets.store.entries import Derived, Part
from canovix_assets.store.home import Home
from canovix_assets.store.workbench import Workbench, workbench


def build(home: Home, timeline: Timeline, earlier: Derived | None) -> Derived:
    """`changes` and `_carried` have one part for each release."""
    kept = timeline.agrees_until(earlier.note["stages"]) if earlier else 0
    changes: list[Path | Part] = [*earlier.tables["changes"][:kept]] if earlier else []
    carried: list[Path | Part] = [*earlier.tables["_carried"][:kept]] if earlier else []
    applied: list[list[int]] = earlier.note["applied"][:kept] if earlier else []
    states = States(home, timeline)
    with workbench(home) as bench:
        for place, stage in list(enumerate(timeline.stages))[kept:]:
            comparison = Comparison(bench, states, stage.run)
            if place:
                comparison.with_records(states.live(timeline.stages[place - 1].run, bench.read(carried[-1:])))
            else:
                comparison.with_nothing()
            applied.append(overrule(bench, states, stage))
            changes.append(
                bench.write("FROM changed" + " ORDER BY decision NULLS FIRST, record_key, field" * bool(place))
            )
            carried.append(bench.write("FROM carried"))
        records = bench.write(states.records(timeline.stages[-1].run, bench.read(carried[-1:]), bench.read(changes)))
        note: dict[str, object] = {
            "stages": timeline.fingerprints,
            "applied": applied,
            "counts": _counts(bench, records, changes),
        }
        note |= {"runs": [stage.run.id for stage in timeline.stages], "columns": timeline.columns}
        tables: dict[str, list[Path | Part]] = {"records": [records], "changes": changes, "_carried": carried}
        return derived.publish(home, STEP, timeline.stored.id, timeline.fingerprints[-1], tables, note)


def _counts(bench: Workbench, records: Path, changes: list[Path | Part]) -> dict[str, int]:
    kinds = dict(bench.run(f"SELECT kind, count(*) FROM {bench.read(changes)} GROUP BY kind"))
    by_kind = {kind: kinds.get(kind, 0) for kind in ("added", "changed", "removed")}
    return {"records": bench.count(bench.read([records])), "releases": len(changes), **by_kind}
