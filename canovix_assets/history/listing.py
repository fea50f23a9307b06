"""A history as the command line lists it: in order, and for one record if that is named."""

import json
from collections.abc import Sequence

from canovix_assets.errors import ConfigError
from canovix_assets.history import reading
from canovix_assets.history.states import States
from canovix_assets.history.timeline import Timeline
from canovix_assets.store import catalog
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name, quote_text


def listing(home: Home, dataset_id: str, as_of: str | None, changes: bool, key: Sequence[str] | None) -> str:
    timeline, conditions = Timeline.of(home, catalog.dataset(home, dataset_id)), ["true"]
    answer = reading.changes(home, dataset_id) if changes else reading.records(home, dataset_id, as_of)
    if changes and as_of is not None:
        conditions.append(f"_release <= {quote_text(timeline.stages[timeline.place_of(as_of)].run.release)}")
    if key:
        record_key = "record_key" if changes else States(home, timeline).record_key("_listed")
        conditions.append(f"{record_key} IN ({', '.join(map(quote_text, spellings_of_key(home, timeline, key)))})")
    order = ", ".join(f"{quote_name(name)} NULLS FIRST" for name in answer.order)
    return f"FROM ({answer.sql}) _listed WHERE {' AND '.join(conditions)} ORDER BY {order}"


def spellings_of_key(home: Home, timeline: Timeline, key: Sequence[str]) -> list[str]:
    """The `record_key` that a person means: as they typed it, or masked, as a personal number is stored."""
    from canovix_assets.semantics.personal import mask_typed

    names = timeline.stored.key
    if len(key) != len(names):
        raise ConfigError(f"A record is named by {' '.join(f'--key {name.upper()}' for name in names)}, in that order.")
    typed = [part.encode(errors="replace").decode() for part in key]
    return [_record_key(typed), _record_key([mask_typed(part, home.secret) for part in key])]


def _record_key(parts: Sequence[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    return json.dumps([part or None for part in parts], ensure_ascii=False, separators=(",", ":"))
