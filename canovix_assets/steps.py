"""What is made after a load is published. The command line and Dagster both run these steps.

    load ─► register, history, findings

Every step can be made again from published runs, and is quick when it has nothing to do. A fault in one never
unpublishes a load, nor stops the others.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from canovix_assets.config.dataset import Dataset
from canovix_assets.entities import updating as register
from canovix_assets.errors import describe_fault
from canovix_assets.findings import stored as findings
from canovix_assets.history import updating as history
from canovix_assets.history.timeline import has_history
from canovix_assets.ingestion.options import Outcome
from canovix_assets.store.entries import Derived
from canovix_assets.store.home import Home

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    name: str
    description: str
    #: Takes the home, a dataset's id and `force`. It also withdraws what a dataset should no longer have.
    update: Callable[[Home, str, bool], Derived | None]
    #: Whether a dataset with this config feeds the step.
    applies: Callable[[Dataset], bool]
    #: Whether it makes one result from all the datasets that feed it, and not one for each.
    spans_home: bool = False


STEPS = (
    Step(
        "register",
        "The organisations, linked across every dataset that has an `entity` block.",
        register.update,
        applies=lambda dataset: dataset.entity is not None,
        spans_home=True,
    ),
    Step(
        "history",
        "One record for each key, and how it changed from release to release.",
        history.update,
        applies=has_history,
    ),
    Step("findings", "The error patterns in the files.", findings.update, applies=lambda dataset: True),
)


def follow(home: Home, *dataset_ids: str, force: bool = False) -> list[Outcome]:
    """Bring all that is made from these datasets up to date. Returns an outcome for each step that failed."""
    return [fault for dataset_id in dataset_ids for fault in run_steps(home, dataset_id, force)]


def run_steps(home: Home, dataset_id: str, force: bool = False) -> list[Outcome]:
    """Run each of `STEPS` for one dataset. Returns an outcome for each that failed."""
    faults = []
    for step in STEPS:
        try:
            step.update(home, dataset_id, force)
        except Exception as fault:
            log.debug("%s: the step %s failed", dataset_id, step.name, exc_info=True)
            reason = f"The {step.name} could not be brought up to date. {describe_fault(fault)}"
            faults.append(Outcome(dataset_id, None, "unavailable", reason=reason))
    return faults
