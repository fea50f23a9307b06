"""How decisions made by hand are typed and listed, for records and for organisations alike."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from canovix_assets.cli.output import OutputFormat, print_rows
from canovix_assets.errors import ConfigError

if TYPE_CHECKING:
    from canovix_assets.store.decisions import Decision


def split_assignment(assignment: str) -> tuple[str, str]:
    field, equals, value = assignment.partition("=")
    if not equals:
        raise ConfigError("Write FIELD=VALUE, or FIELD= to clear the field.")
    return field.strip(), value


def print_decisions(decisions: Sequence["Decision"], applied: Collection[int], form: OutputFormat) -> None:
    names = ("kind", "target", "field", "value", "reason")
    rows = [
        (
            decision.id,
            "undone" if decision.undone_at else "applied" if decision.id in applied else "lapsed",
            *(getattr(decision, name) for name in names),
            decision.made_at.replace(microsecond=0),
        )
        for decision in decisions
    ]
    print_rows(("decision", "status", *names, "made_at"), rows, form)
