"""Questions to a history: the records now or after a release, and the changes. Each answer is SQL to filter further."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.history.comparing import CHANGE
from canovix_assets.history.states import LINEAGE, States
from canovix_assets.history.timeline import STEP, Stage, Timeline
from canovix_assets.phrases import counted
from canovix_assets.store import catalog, derived, schema
from canovix_assets.store.entries import Derived, Part, Run
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_text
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
    timeline, built = _built(home, dataset_id, version, as_of)
    place = len(timeline.stages) - 1 if as_of is None else timeline.place_of(as_of)
    columns = [*timeline.columns, *_described(["_first_seen", "_last_seen", *LINEAGE, "_set_by_hand"])]
    if place == len(timeline.stages) - 1:
        return _stored(home, built, "records", columns, timeline.stored.key)
    _require_kept(home, timeline, built, place)
    carried, changes = built.tables["_carried"][place : place + 1], built.tables["changes"][: place + 1]
    sql = States(home, timeline).records(
        timeline.stages[place].run, parquet_sql(home, carried), parquet_sql(home, changes)
    )
    return Answer(sql, columns, timeline.stored.key, built.sequence)


def changes(home: Home, dataset_id: str, version: int | None = None, release: str | None = None) -> Answer:
    """Those of every release. `release` is one that the caller will look for, and must not find missing or outdated."""
    built = _built(home, dataset_id, version, release)[1]
    columns = _described([column.split()[0] for column in CHANGE.split(",")])
    return _stored(home, built, "changes", columns, ("_release", "record_key", "decision", "field"))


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
    ours, theirs = ([run.id for run in runs if not release or run.release <= release] for runs in (built, published))
    return ours == theirs or (not release and schema.now() - max(run.finished_at for run in published) < _CATCHING_UP)


def _earlier(home: Home, dataset_id: str, version: int) -> Derived | None:
    build = schema.derived.c
    wanted = build.step == STEP, build.dataset_id == dataset_id, build.sequence == version
    with home.read() as ledger:
        return next(iter(catalog.read_derived(ledger, *wanted, current=False)), None)


def _require_kept(home: Home, timeline: Timeline, built: Derived, place: int) -> None:
    """A record's version at that release is gone once `keep` newer ones have followed it."""
    keep, later = timeline.setting("keep"), built.note["applied"][place + 1 :]
    if sum(1 + len(decisions) for decisions in later) < keep:
        return
    release, history = timeline.stages[place].run.release, parquet_sql(home, built.tables["changes"])
    outlived = f"""SELECT record_key FROM {history} WHERE _release > {quote_text(release)} AND kind != 'removed'
        GROUP BY record_key HAVING count(DISTINCT (_release, decision)) >= {keep}"""
    with reader(home) as connection:
        lost = connection.execute(
            f"""SELECT record_key FROM {history}
            WHERE record_key IN ({outlived}) AND _release <= {quote_text(release)} AND kind != 'changed'
            GROUP BY record_key HAVING arg_max(kind, _release) = 'added' ORDER BY record_key LIMIT 1"""
        ).fetchone()
    if lost:
        raise PastKept(
            f"{timeline.stored.id} keeps {counted(keep, 'version')} of each record, and {release} is older than "
            f"those of the record {lost[0]}. Ask about a later release, or raise `history.keep` (at most 500) and "
            f"run `canovix ingest {timeline.stored.id}`."
        )
