"""The rebuildable steps that follow publishing. A fault in one never unpublishes a load, nor stops the others."""

from collections.abc import Callable

from canovix_assets.entities import updating as register
from canovix_assets.errors import describe_fault
from canovix_assets.findings import stored as findings
from canovix_assets.history import updating as history
from canovix_assets.store.home import Home

#: Each takes the home, a dataset's id and `force`, and is quick when it has nothing to do.
STEPS: dict[str, Callable[[Home, str, bool], object]] = {
    "register": register.update,
    "history": history.update,
    "findings": findings.update,
}


def follow(home: Home, dataset_id: str, force: bool = False) -> list[str]:
    """Bring every step level with what the dataset now serves, if anything. Returns what went wrong."""
    faults = []
    for name, update in STEPS.items():
        try:
            update(home, dataset_id, force)
        except Exception as fault:
            faults.append(f"{dataset_id}: the {name} could not be brought up to date. {describe_fault(fault)}")
    return faults
