"""Questions to a history: the records now or after a release, and the changes. Each answer is SQL to filter further."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from canovix_assets.errors import ConfigError, Refused, Unavailable
from canovix_assets.history.timeline import CHANGE_COLUMNS, LINEAGE, STEP, RecordSql, Stage, Timeline
from canovix_assets.phrases import counted
from canovix_assets.release_keys import release_order
from canovix_assets.store import catalog, derived, schema
from canovix_assets.store.entries import Derived, Part, Run
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import parquet_sql
from canovix_assets.store.workbench import reader

#: For this long after a load, the last build answers while the next is made. A longer lag is a fault, and says so.
_CATCHING_UP = timedelta(minutes=10)
_TYPES = {"_row": "integer", "decision": "integer", "_set_by_hand": "list"}


class PastKept(Refused):
    """The question needs a version older than those that `history.keep` holds."""


@dataclass(frozen=True)
class Answer:
    sql: str
    columns: list[dict[str, Any]]
    #: Columns that order the rows uniquely.
    order: tuple[str, ...]
    #: Changes whenever the rows may have. Asking with it gives the same rows again, until they are pruned.
    version: int
    #: The parts that `sql` reads just as they are stored. The records as of an earlier release have none.
    parts: Sequence[Part] = ()


def records(home: Home, dataset_id: str, as_of: str | None = None, version: int | None = None) -> Answer:
    """The live records, now or after the release `as_of`."""
    timeline, built = _built(home, dataset_id, version, as_of)
    index = len(timeline.stages) - 1 if as_of is None else timeline.index_of(as_of)
    columns = [*timeline.columns, *_described(["_first_seen", "_last_seen", *LINEAGE, "_set_by_hand"])]
    if index == len(timeline.stages) - 1:
        return _stored(home, built, "records", columns, timeline.stored.key)
    _require_kept(home, timeline, built, index)
    carried, changes = built.tables["_carried"][index : index + 1], built.tables["changes"][: index + 1]
    sql = RecordSql(home, timeline).records(
        timeline.stages[index].run, parquet_sql(home, carried), parquet_sql(home, changes)
    )
    return Answer(sql, columns, timeline.stored.key, built.sequence)


def changes(home: Home, dataset_id: str, version: int | None = None, release: str | None = None) -> Answer:
    """The changes of every release. Fails if the history does not yet hold `release`, which the caller needs."""
    built = _built(home, dataset_id, version, release)[1]
    columns = _described([column.split()[0] for column in CHANGE_COLUMNS.split(",")])
    return _stored(home, built, "changes", columns, ("_release", "record_key", "decision", "field"))


def listing(home: Home, dataset_id: str, as_of: str | None, of_changes: bool, key: Sequence[str] | None) -> str:
    """The SQL that `canovix records` prints: the records or the changes in order, of one record if `key` is given."""
    timeline = Timeline.of(home, catalog.dataset(home, dataset_id))
    answer = changes(home, dataset_id) if of_changes else records(home, dataset_id, as_of)
    position = timeline.position_sql("_release")
    conditions = ["true"]
    if of_changes and as_of is not None:
        conditions.append(f"{position} <= {timeline.index_of(as_of) + 1}")
    if key:
        record_key = "record_key" if of_changes else RecordSql(home, timeline).record_key("_listed")
        conditions.append(f"{record_key} IN ({', '.join(map(quote_text, spellings_of_key(home, timeline, key)))})")
    terms = [position if name == "_release" else quote_name(name) for name in answer.order]
    order = ", ".join(f"{term} NULLS FIRST" for term in terms)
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


def _stored(home: Home, built: Derived, table: str, columns: list[dict[str, Any]], order: tuple[str, ...]) -> Answer:
    parts = built.tables[table]
    return Answer(f"SELECT * FROM {parquet_sql(home, parts)}", columns, order, built.sequence, parts)


def _described(names: list[str]) -> list[dict[str, Any]]:
    return [{"name": name, "type": _TYPES.get(name, "text"), "scale": None} for name in names]


def _built(home: Home, dataset_id: str, version: int | None, release: str | None) -> tuple[Timeline, Derived]:
    """A build, and the timeline that it was made from."""
    now = Timeline.of(home, catalog.dataset(home, dataset_id))
    built = derived.current(home, STEP, dataset_id) if version is None else _earlier(home, dataset_id, version)
    runs = catalog.runs_by_id(home, built.note["runs"]) if built else []
    # Under other rules, it could show a column that has since been withheld.
    rules = {stage.run.rules for stage in now.stages}
    is_whole = built and len(runs) == len(built.note["runs"])
    is_held = is_whole and all(not run.pruned and run.rules in rules for run in runs)
    if built and is_held and (version is not None or _may_answer(runs, now.stored.published, release)):
        return Timeline(now.stored, [Stage(run, []) for run in runs], built.note["columns"]), built
    if version is not None:
        raise PastKept("The history that this listing began on is no longer held. Start from its first page.")
    raise Unavailable(f"The history of {dataset_id} is behind its loads. `canovix records {dataset_id}` updates it.")


def _may_answer(built: Sequence[Run], published: Sequence[Run], release: str | None) -> bool:
    """A build that is behind can stand in for the present, briefly, but never for a release that is asked for."""
    if _ids_until(built, release) == _ids_until(published, release):
        return True
    behind_for = schema.now() - max(run.finished_at for run in published)
    return not release and behind_for < _CATCHING_UP


def _ids_until(runs: Sequence[Run], release: str | None) -> list[str]:
    return [run.id for run in runs if not release or release_order(run.release) <= release_order(release)]


def _earlier(home: Home, dataset_id: str, version: int) -> Derived | None:
    build = schema.derived.c
    wanted = build.step == STEP, build.dataset_id == dataset_id, build.sequence == version
    with home.read() as ledger:
        return next(iter(catalog.read_derived(ledger, *wanted, current=False)), None)


def _require_kept(home: Home, timeline: Timeline, built: Derived, index: int) -> None:
    """Refuse a question about a release if `keep` newer versions of one of its records have followed it."""
    keep, later = timeline.setting("keep"), built.note["applied"][index + 1 :]
    if sum(1 + len(decisions) for decisions in later) < keep:
        return
    release, history = timeline.stages[index].run.release, parquet_sql(home, built.tables["changes"])
    position = timeline.position_sql("_release")
    outlived = f"""SELECT record_key FROM {history} WHERE {position} > {index + 1} AND kind != 'removed'
        GROUP BY record_key HAVING count(DISTINCT (_release, decision)) >= {keep}"""
    with reader(home) as connection:
        lost = connection.execute(
            f"""SELECT record_key FROM {history}
            WHERE record_key IN ({outlived}) AND {position} <= {index + 1} AND kind != 'changed'
            GROUP BY record_key HAVING arg_max(kind, {position}) = 'added' ORDER BY record_key LIMIT 1"""
        ).fetchone()
    if lost:
        raise PastKept(
            f"{timeline.stored.id} keeps {counted(keep, 'version')} of each record, and {release} is older than "
            f"those of the record {lost[0]}. Ask about a later release, or raise `history.keep` (at most 500) and "
            f"run `canovix ingest {timeline.stored.id}`."
        )
