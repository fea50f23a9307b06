"""One release against the records before it: the tables `changed` and `carried`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from canovix_assets.history.states import LINEAGE, States
from canovix_assets.store.entries import Run
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import quarantine_sql, sql_type, text_sql
from canovix_assets.store.workbench import Workbench

CHANGE = """_release VARCHAR, record_key VARCHAR, kind VARCHAR, field VARCHAR, old_value VARCHAR, new_value VARCHAR,
    reason VARCHAR, decision BIGINT, _run_id VARCHAR, _source_file_id VARCHAR, _sheet VARCHAR, _row BIGINT"""


@dataclass(frozen=True)
class Comparison:
    bench: Workbench
    states: States
    run: Run

    def begin(self) -> None:
        self.bench.run(f"CREATE OR REPLACE TABLE changed ({CHANGE})")
        self.bench.table("carried", f"FROM {self.states.published(self.run)} LIMIT 0")

    def with_nothing(self) -> None:
        self.begin()
        self._note("added", f"{self.states.published(self.run)} _now")

    def with_records(self, before: str) -> None:
        self.begin()
        self._pair(before)
        self._note("added", "pairs WHERE _was._row IS NULL")
        self._note_fields()
        self.bench.run("INSERT INTO carried SELECT _now.* FROM pairs WHERE cardinality(_now._overruled) > 0")
        self._count_absences()

    def _pair(self, before: str) -> None:
        """Each record that is not simply the same, as it was and as it is now. Values are compared, never hashes."""
        now = self.states.published(self.run)
        self._find_moved(before, now)
        was, now = (
            f"(SELECT _own.* FROM {rows} _own SEMI JOIN moved ON {self.states.same_key('_own', 'moved')})"
            for rows in (before, now)
        )
        self.bench.table(
            "pairs",
            f"""SELECT _was, {self._with_hand_set_values()} AS _now
            FROM {was} _was FULL JOIN {now} _now ON {self.states.same_key("_was", "_now")}""",
        )

    def _find_moved(self, before: str, now: str) -> None:
        """The keys of those records. A sort key packs a row's values without loss, in a third of the memory."""
        timeline = self.states.timeline
        keys = [quote_name(name) for name in timeline.stored.key]
        values = ", ".join(
            f"{value}, 'ASC NULLS LAST'" for value in ("_overruled IS NULL", *map(quote_name, timeline.fields))
        )
        was, now = (
            f"(SELECT {', '.join(keys)}, create_sort_key({values}) AS _values FROM {rows})" for rows in (before, now)
        )
        self.bench.table(
            "moved",
            f"""SELECT {", ".join(f"coalesce(_was.{key}, _now.{key}) AS {key}" for key in keys)}
            FROM {was} _was FULL JOIN {now} _now ON {self.states.same_key("_was", "_now")}
            WHERE _was._values IS DISTINCT FROM _now._values""",
        )

    def _with_hand_set_values(self) -> str:
        """A value set by hand holds for as long as the source repeats the value that it overruled."""
        timeline = self.states.timeline
        fields = sorted({str(decision.field) for decision in timeline.decisions} & set(timeline.fields))
        cells, entries = [], []
        for field in fields:
            name, overruled = quote_name(field), f"_was._overruled[{quote_text(field)}]"
            holds = f"""_now._row IS NOT NULL AND map_contains(_was._overruled, {quote_text(field)})
                AND {overruled} IS NOT DISTINCT FROM {text_sql(f"_now.{name}", timeline.fields[field])}"""
            cells.append(f"{name} := if({holds}, _was.{name}, _now.{name})")
            entries.append(f"if({holds}, {{key: {quote_text(field)}, value: {overruled}}}, NULL)")
        standing = f"map_from_entries([entry FOR entry IN [{', '.join(entries)}] IF entry IS NOT NULL])"
        return f"struct_update(_now, {', '.join(cells)}, _overruled := {standing})" if fields else "_now"

    def _note(self, kind: str, source: str, extra: str = "") -> None:
        lineage = ", ".join(f"_now.{name} AS {name}" for name in LINEAGE)
        self.bench.run(
            f"""INSERT INTO changed BY NAME
            SELECT {self.states.record_key("_now")} AS record_key, '{kind}' AS kind, {lineage} {extra} FROM {source}"""
        )

    def _note_fields(self) -> None:
        if moves := [_move(column) for column in self.states.timeline.fields.values()]:
            both = f"SELECT _now, unnest([{', '.join(moves)}]) AS move FROM pairs WHERE _was._row + _now._row > 0"
            self._note("changed", f"({both}) WHERE move IS NOT NULL", ", move.*")

    def _count_absences(self) -> None:
        self.bench.table("absent", "SELECT _was.* FROM pairs WHERE _now._row IS NULL")
        if not self.run.partial:
            key = self.states.record_key("absent")
            self.bench.run(f"UPDATE absent SET _missed = _missed + 1 WHERE {key} NOT IN ({self._quarantined_keys()})")
        limit = self.states.timeline.setting("remove_after")
        self.bench.run(f"INSERT INTO carried FROM absent WHERE _missed < {limit}")
        self.bench.run(
            f"""INSERT INTO changed (_release, _run_id, kind, record_key)
            SELECT ?, ?, 'removed', {self.states.record_key("absent")} FROM absent WHERE _missed >= {limit}""",
            [self.run.release, self.run.id],
        )

    def _quarantined_keys(self) -> str:
        """In a malformed row the key may stand under any header, so all of its cells are looked at."""
        key, rows = self.states.timeline.key, quarantine_sql(self.states.home, [self.run], with_key=True)
        typed = [
            f"TRY_CAST(parts[{place}] AS {sql_type(column)}) AS {quote_name(column['name'])}"
            for place, column in enumerate(key, start=1)
        ]
        cells = "json_extract_string(raw_payload, '$.*').list_transform(lambda cell: trim(cell))"
        malformed = f"SELECT {cells} AS cells FROM ({rows}) WHERE 'malformed_row' IN reason_codes"
        wanted = [text_sql(f"absent.{quote_name(column['name'])}", column) for column in key]
        return f"""SELECT {self.states.record_key("_held")} FROM (
                SELECT {", ".join(typed)} FROM (SELECT _key AS parts FROM ({rows}))
            ) _held
            UNION ALL SELECT {self.states.record_key("absent")} FROM absent
            JOIN (SELECT unnest(cells) AS _cell, cells AS _cells FROM ({malformed})) ON _cell = {wanted[0]}
            WHERE list_has_all(_cells, [{", ".join(wanted)}])"""


def _move(column: Mapping[str, Any]) -> str:
    was, now = (f"{row}.{quote_name(column['name'])}" for row in ("_was", "_now"))
    values = f"old_value: {text_sql(was, column)}, new_value: {text_sql(now, column)}"
    return f"if({was} IS DISTINCT FROM {now}, {{field: {quote_text(column['name'])}, {values}}}, NULL)"
