"""Setting a record's value by hand, and taking that back."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from canovix_assets.config.patches import hand_written_value
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.history import reading
from canovix_assets.history.timeline import RecordSql, Timeline
from canovix_assets.history.updating import update
from canovix_assets.semantics.personal import mask_typed
from canovix_assets.store import catalog, decisions
from canovix_assets.store.home import Home
from canovix_assets.store.workbench import reader

#: The reason of a decision that clears a derived field. It is undone with the decision that it names.
_FOLLOWS = "It was derived from a value that decision {} replaced."


def set_value(
    home: Home, dataset_id: str, key: Sequence[str], field: str, value: str, reason: str
) -> tuple[int, list[str]]:
    """Record a value set by hand. An empty value clears the field.

    Returns the decision's number, and the fields that were derived from the old value and are now cleared.
    """
    update(home, dataset_id)
    timeline = Timeline.of(home, catalog.dataset(home, dataset_id))
    if field not in timeline.fields:
        raise ConfigError(f"{field!r} is not a field that can be set. The choices: {', '.join(timeline.fields)}.")
    is_kept = timeline.keeps_personal(field)
    typed = _stored_spelling(
        " ".join(value.split()) if is_kept else mask_typed(value, home.secret), timeline.fields[field]
    )
    target, release = _live_key(home, timeline, key), timeline.stages[-1].run.release
    reason = mask_typed(reason, home.secret)
    number = decisions.record(home, dataset_id, "set", target, reason, field=field, value=typed, release=release)
    standing = decisions.standing(home, dataset_id)
    set_by_hand = {one.field for one in standing if one.target == target and one.release == release}
    cleared = [name for name in _derived_from(timeline, field) if name not in set_by_hand]
    for name in cleared:
        decisions.record(home, dataset_id, "set", target, _FOLLOWS.format(number), field=name, release=release)
    update(home, dataset_id)
    return number, cleared


def _derived_from(timeline: Timeline, field: str) -> list[str]:
    """The fields that come from this one, directly or not."""
    names = [field]
    for column in timeline.stored.config.columns:
        if column.from_ in names or column.within in names:
            names.append(column.name)
    return [name for name in names[1:] if name in timeline.fields]


def undo(home: Home, dataset_id: str, number: int) -> None:
    decisions.undo(home, catalog.dataset(home, dataset_id).id, number)
    for decision in decisions.standing(home, dataset_id):
        if decision.reason == _FOLLOWS.format(number):
            decisions.undo(home, dataset_id, decision.id)
    update(home, dataset_id)


def _live_key(home: Home, timeline: Timeline, key: Sequence[str]) -> str:
    spellings, live = reading.spellings_of_key(home, timeline, key), reading.records(home, timeline.stored.id).sql
    record_key = RecordSql(home, timeline).record_key("_live")
    with reader(home) as connection:
        found = connection.execute(f"SELECT {record_key} FROM ({live}) _live WHERE {record_key} IN (?, ?)", spellings)
        if row := found.fetchone():
            return str(row[0])
    raise Refused(f"{timeline.stored.id} has no live record with the key {spellings[-1]}.")


def _stored_spelling(text: str, column: Mapping[str, Any]) -> str | None:
    """The value as history writes it. It is read as a patch's value is."""
    try:
        value = hand_written_value(text, column["name"], column["type"])
    except ValueError as fault:
        raise ConfigError(f"{fault}.") from None
    if isinstance(value, Decimal):
        number = f"{value or Decimal(0):f}"
        return number.rstrip("0").rstrip(".") if "." in number else number
    if isinstance(value, bool):
        return text
    return None if value is None else str(value)
