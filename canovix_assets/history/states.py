"""The SQL for the records as they stood after a release.

Published releases are kept whole, so a record's version is its row in one of them. Beside each release, history stores
only the records that it carries: those that the release lacks but are still live, and those with a value set by hand.
"""

from dataclasses import dataclass

from canovix_assets.history.timeline import Timeline
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import run_sql, text_sql

LINEAGE = ("_run_id", "_release", "_source_file_id", "_sheet", "_row")
#: `_missed` counts the complete releases that have lacked the record. `_overruled` has, for each field set by hand,
#: the source's own value as text.
_AS_PUBLISHED = "0 AS _missed, NULL::MAP(VARCHAR, VARCHAR) AS _overruled"


@dataclass(frozen=True)
class States:
    home: Home
    timeline: Timeline

    @property
    def names(self) -> str:
        return ", ".join(quote_name(column["name"]) for column in self.timeline.columns)

    def record_key(self, row: str) -> str:
        """The bare value of a one-column key, and a JSON array of texts for a longer one."""
        parts = [text_sql(f"{row}.{quote_name(column['name'])}", column) for column in self.timeline.key]
        return f"coalesce({parts[0]}, '')" if len(parts) == 1 else f"to_json([{', '.join(parts)}])::VARCHAR"

    def same_key(self, one: str, other: str) -> str:
        names = map(quote_name, self.timeline.stored.key)
        return " AND ".join(f"{one}.{name} IS NOT DISTINCT FROM {other}.{name}" for name in names)

    def published(self, run: Run) -> str:
        return f"(SELECT *, {_AS_PUBLISHED} FROM ({run_sql(self.home, run, self.timeline.columns)}))"

    def live(self, run: Run, carried: str) -> str:
        return f"""(SELECT _own.* FROM {self.published(run)} _own
            ANTI JOIN {carried} _kept ON {self.same_key("_own", "_kept")} UNION ALL FROM {carried})"""

    def records(self, run: Run, carried: str, changes: str) -> str:
        """Most records date from the first release, so only the later arrivals are looked up."""
        first = quote_text(self.timeline.stages[0].run.release)
        arrivals = f"""SELECT record_key AS _key, min(_release) AS _since FROM {changes}
            WHERE kind = 'added' AND record_key IN (
                SELECT record_key FROM {changes} WHERE kind = 'added' AND _release > {first}
            ) GROUP BY record_key"""
        return f"""SELECT {self.names}, coalesce(_since, {first}) AS _first_seen, _release AS _last_seen,
                {", ".join(LINEAGE)}, list_sort(map_keys(_overruled)) AS _set_by_hand
            FROM {self.live(run, carried)} _live LEFT JOIN ({arrivals}) ON _key = {self.record_key("_live")}"""
