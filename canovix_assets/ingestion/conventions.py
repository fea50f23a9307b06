"""How one release settles another's values with two readings, such as `966.868` and `03/04/2024`.

Each run records what its own values prove, such as a decimal comma, and what it assumed from the other releases. If
those later prove something else, the run is loaded again, so the order of loading does not matter.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from canovix_assets.store.entries import Run, StoredDataset

#: By column, the names of some `normalize.evidence.Proof`s, sorted.
Proofs = dict[str, list[str]]


def proofs_beside(release: str, runs: Iterable[Run]) -> Proofs:
    """What the runs of the other releases prove. Of several runs of one release, the last counts."""
    proofs: dict[str, set[str]] = {}
    for run in {run.release: run for run in runs if run.release != release}.values():
        for column in run.columns:
            proofs.setdefault(column["name"], set()).update(column.get("proves", ()))
    return {name: sorted(found) for name, found in proofs.items()}


def assumed(columns: Sequence[Mapping[str, Any]]) -> Proofs:
    """What a run assumed from other releases, for each column that its own values did not settle."""
    return {column["name"]: column["assumes"] for column in columns if column.get("assumes") is not None}


def runs_with_stale_assumptions(stored: StoredDataset) -> list[Run]:
    """The published runs whose assumptions about numbers or dates differ from what the other releases now prove."""
    published = stored.published
    provers: dict[tuple[str, str], set[str]] = {}
    for run in published:
        for column in run.columns:
            for proof in column.get("proves", ()):
                provers.setdefault((column["name"], proof), set()).add(run.release)

    def now_proved(name: str, release: str) -> list[str]:
        return sorted(proof for (column, proof), keys in provers.items() if column == name and keys != {release})

    return [
        run
        for run in published
        if any(told != now_proved(name, run.release) for name, told in assumed(run.columns).items())
    ]
