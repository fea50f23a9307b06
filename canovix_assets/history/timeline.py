"""A dataset's published releases in order, and the SQL for its records as they stood after each.

Published releases are kept whole, so a record's version is its row in one of them. Beside each release, history stores
only the "carried" records: those that the release lacks but are still live, and those with a value set by hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from canovix_assets.digests import fingerprint
from canovix_assets.errors import ConfigError
from canovix_assets.release_keys import release_order
from canovix_assets.store import decisions
from canovix_assets.store.decisions import Decision
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import merged_columns, release_position_sql, run_sql, text_sql

if TYPE_CHECKING:
    from canovix_assets.config.dataset import Dataset

STEP = "history"
#: Raised by any change to what is stored, so that every history is made again.
HISTORY_VERSION = "2"

LINEAGE = ("_run_id", "_release", "_source_file_id", "_sheet", "_row")
CHANGE_COLUMNS = """_release VARCHAR, record_key VARCHAR, kind VARCHAR, field VARCHAR, old_value VARCHAR,
    new_value VARCHAR, reason VARCHAR, decision BIGINT, _run_id VARCHAR, _source_file_id VARCHAR, _sheet VARCHAR,
    _row BIGINT"""
#: `_missed` counts the complete releases that have lacked the record. `_overruled` has, for each field set by hand,
#: the source's own value as text.
_AS_PUBLISHED = "0 AS _missed, NULL::MAP(VARCHAR, VARCHAR) AS _overruled"


def has_history(dataset: "Dataset | StoredDataset") -> bool:
    return bool(dataset.key) and dataset.kind == "snapshot"


@dataclass(frozen=True)
class Stage:
    """One published release, with the values that were set by hand while it was the newest."""

    run: Run
    decisions: list[Decision]


@dataclass(frozen=True)
class Timeline:
    """All that a history is made from, oldest release first."""

    stored: StoredDataset
    stages: list[Stage]
    columns: list[dict[str, Any]]

    @classmethod
    def of(cls, home: Home, stored: StoredDataset) -> Self:
        _require_history(stored)
        stages = [Stage(run, []) for run in stored.published]
        for decision in decisions.standing(home, stored.id):
            # Its own release may have been taken down since.
            made_after = release_order(str(decision.release))
            earlier = [stage for stage in stages if release_order(stage.run.release) <= made_after]
            if earlier:
                earlier[-1].decisions.append(decision)
        return cls(stored, stages, _columns(stages))

    @property
    def decisions(self) -> list[Decision]:
        return [decision for stage in self.stages for decision in stage.decisions]

    @property
    def key(self) -> list[dict[str, Any]]:
        return [column for name in self.stored.key for column in self.columns if column["name"] == name]

    @property
    def fields(self) -> dict[str, dict[str, Any]]:
        return {column["name"]: column for column in self.columns if column["name"] not in self.stored.key}

    @cached_property
    def fingerprints(self) -> list[str]:
        """For each stage, a digest of it and of all before it: where two histories share one, they are equal so far."""
        shape = [(column["name"], column["type"], column["scale"]) for column in self.columns]
        chain = fingerprint(HISTORY_VERSION, shape, self.stored.key, self.setting("remove_after"))
        digests = []
        for stage in self.stages:
            chain = fingerprint(chain, stage.run.id, [decision.id for decision in stage.decisions])
            digests.append(chain)
        return digests

    def setting(self, name: str) -> int:
        return int(getattr(self.stored.config.history, name))

    def keeps_personal(self, field: str) -> bool:
        return any(column.name == field and column.personal == "keep" for column in self.stored.config.columns)

    def position_sql(self, release: str) -> str:
        """SQL for the position of a release among the stages, counted from 1. Keys do not sort as text."""
        return release_position_sql(release, [stage.run.release for stage in self.stages])

    def index_of(self, release: str) -> int:
        """The index of a release's stage."""
        keys = [stage.run.release for stage in self.stages]
        if release not in keys:
            raise ConfigError(f"{self.stored.id} has no published release {release!r}. Choose from {', '.join(keys)}.")
        return keys.index(release)

    def agrees_until(self, fingerprints: Sequence[str]) -> int:
        """How many stages of an earlier build still hold."""
        return sum(ours == theirs for ours, theirs in zip(self.fingerprints, fingerprints, strict=False))


@dataclass(frozen=True)
class RecordSql:
    """Writes the SQL for a timeline's records."""

    home: Home
    timeline: Timeline

    def record_key(self, row: str) -> str:
        """The bare value of a one-column key, and a JSON array of texts for a longer one."""
        parts = [text_sql(f"{row}.{quote_name(column['name'])}", column) for column in self.timeline.key]
        if len(parts) == 1:
            return f"coalesce({parts[0]}, '')"
        return f"to_json([{', '.join(parts)}])::VARCHAR"

    def same_key(self, one: str, other: str) -> str:
        """The condition that two rows are the same record."""
        names = map(quote_name, self.timeline.stored.key)
        return " AND ".join(f"{one}.{name} IS NOT DISTINCT FROM {other}.{name}" for name in names)

    def published(self, run: Run) -> str:
        """The run's own rows."""
        return f"(SELECT *, {_AS_PUBLISHED} FROM ({run_sql(self.home, run, self.timeline.columns)}))"

    def live(self, run: Run, carried: str) -> str:
        """The live records after a run: its own rows, except where a carried record replaces one."""
        return f"""(SELECT _own.* FROM {self.published(run)} _own
            ANTI JOIN {carried} _kept ON {self.same_key("_own", "_kept")} UNION ALL FROM {carried})"""

    def records(self, run: Run, carried: str, changes: str) -> str:
        """The live records after a run, with the columns of `records.<id>`."""
        names = ", ".join(quote_name(column["name"]) for column in self.timeline.columns)
        first = quote_text(self.timeline.stages[0].run.release)
        # Most records date from the first release, so only the later arrivals are looked up.
        arrivals = f"""SELECT record_key AS _key, arg_min(_release, {self.timeline.position_sql("_release")}) AS _since
            FROM {changes} WHERE kind = 'added' AND record_key IN (
                SELECT record_key FROM {changes} WHERE kind = 'added' AND _release != {first}
            ) GROUP BY record_key"""
        return f"""SELECT {names}, coalesce(_since, {first}) AS _first_seen, _release AS _last_seen,
                {", ".join(LINEAGE)}, list_sort(map_keys(_overruled)) AS _set_by_hand
            FROM {self.live(run, carried)} _live LEFT JOIN ({arrivals}) ON _key = {self.record_key("_live")}"""


def _columns(stages: Sequence[Stage]) -> list[dict[str, Any]]:
    """The columns of every release, in types that hold the values set by hand too."""
    columns = merged_columns([stage.run for stage in stages])
    made = [decision for stage in stages for decision in stage.decisions]
    for column in columns:
        if column["type"] == "decimal":
            values = [decision.value or "" for decision in made if decision.field == column["name"]]
            column["scale"] = max([column["scale"] or 0, *(len(value.partition(".")[2]) for value in values)])
    return columns


def _require_history(stored: StoredDataset) -> None:
    if not has_history(stored):
        raise ConfigError(f"{stored.id} has no history: that needs a `key` and `releases: snapshot` in its config.")
    if not stored.published:
        raise ConfigError(f"{stored.id} has no history yet: no load is published. See `canovix quality {stored.id}`.")
