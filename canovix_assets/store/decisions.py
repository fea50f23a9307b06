"""What people decided by hand. The archive cannot give it back, so it lives in the ledger, for every rebuild."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from canovix_assets.errors import ConfigError
from canovix_assets.store import schema, state
from canovix_assets.store.home import Home
from canovix_assets.store.schema import decisions

Kind = Literal["set", "merge"]


@dataclass(frozen=True)
class Decision:
    id: int
    #: Empty for the organisation register.
    dataset_id: str
    kind: Kind
    #: A record's key or an entity's id.
    target: str
    field: str | None
    #: The field's new value, or the entity that survives a merge.
    value: str | None
    #: The newest release when a record's value was set.
    release: str | None
    reason: str
    made_at: datetime
    undone_at: datetime | None


def made(home: Home, dataset_id: str = "") -> list[Decision]:
    with home.read() as ledger:
        rows = ledger.execute(decisions.select().filter_by(dataset_id=dataset_id).order_by(decisions.c.id))
        return [Decision(*row) for row in rows]


def standing(home: Home, dataset_id: str = "") -> list[Decision]:
    return [decision for decision in made(home, dataset_id) if not decision.undone_at]


def record(home: Home, dataset_id: str, kind: Kind, target: str, reason: str, **details: str | None) -> int:
    """Returns the decision's number. `details` are its `field`, `value` and `release`."""
    if not reason.strip():
        raise ConfigError('A decision needs a reason, for whoever reads it later: --reason "..."')
    with home.write() as ledger:
        facts = {"id": (number := state.next_number(ledger)), "dataset_id": dataset_id, "made_at": schema.now()}
        ledger.execute(decisions.insert(), {**facts, "kind": kind, "target": target, "reason": reason, **details})
    return number


def undo(home: Home, dataset_id: str, number: int) -> None:
    """It stays on record, and no longer applies."""
    numbers = [decision.id for decision in standing(home, dataset_id)]
    if number not in numbers:
        choices = ", ".join(map(str, numbers[-12:])) or "none"
        raise ConfigError(f"There is no decision {number} to undo. The latest that stand: {choices}.")
    with home.write() as ledger:
        ledger.execute(decisions.update().filter_by(id=number), {"undone_at": schema.now()})
