"""Setting an organisation's value by hand, merging two of them, and taking either back."""

from typing import Any

from duckdb import DuckDBPyConnection

from canovix_assets.entities.feeds import CONTACTS, FIELDS
from canovix_assets.entities.forms import contacts_sql, define_forms
from canovix_assets.entities.search import find, opened
from canovix_assets.entities.updating import update
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.semantics.personal import mask_typed
from canovix_assets.store import decisions
from canovix_assets.store.home import Home


def set_value(home: Home, reference: str, field: str, value: str, reason: str) -> int:
    """An empty value clears a field. A phone or an e-mail address is added to the contacts."""
    if field not in (*FIELDS, *CONTACTS):
        raise ConfigError(f"An organisation has no field {field!r}. The choices: {', '.join((*FIELDS, *CONTACTS))}.")
    update(home)
    with opened(home) as connection:
        target = _survivor(home, connection, reference)["entity_id"]
        text = mask_typed(value, home.secret)
        checked = _checked(home, connection, field, text) if text or field in CONTACTS else None
        holders = "SELECT entity_id FROM entities WHERE cui = ? AND coalesce(merged_into, entity_id) != ?"
        if field == "cui" and (holder := connection.execute(holders, [checked, target]).fetchone()):
            way_out = f"If they are one organisation: canovix entities merge {target} {holder[0]} --reason ..."
            raise Refused(f"{holder[0]} already has the CUI {checked}. {way_out}")
    return _decide(home, "set", target, reason, field=field, value=checked)


def merge(home: Home, duplicate: str, survivor: str, reason: str) -> int:
    update(home)
    with opened(home) as connection:
        target, kept = (_survivor(home, connection, name)["entity_id"] for name in (duplicate, survivor))
    if target == kept:
        raise Refused(f"They are already one organisation, {kept}.")
    return _decide(home, "merge", target, reason, value=kept)


def undo(home: Home, number: int) -> None:
    decisions.undo(home, "", number)
    update(home)


def _decide(home: Home, kind: decisions.Kind, target: str, reason: str, **details: str | None) -> int:
    number = decisions.record(home, "", kind, target, mask_typed(reason, home.secret), **details)
    update(home)
    return number


def _survivor(home: Home, connection: DuckDBPyConnection, reference: str) -> dict[str, Any]:
    entity = find(home, connection, reference)
    return find(home, connection, entity["merged_into"]) if entity["merged_into"] else entity


def _checked(home: Home, connection: DuckDBPyConnection, field: str, text: str) -> str:
    define_forms(connection, home)
    form = f"as_{field}(typed)" if field in ("cui", "domain", "county") else "typed"
    values = f"unnest({contacts_sql(field, 'typed')})" if field in CONTACTS else form
    found = connection.execute(f"SELECT {values} FROM (SELECT ? AS typed)", [text]).fetchall()
    if len(found) != 1 or found[0][0] is None:
        raise ConfigError(f"{text!r} is not one valid {field}.")
    return str(found[0][0])
