"""Making a history's tables: each release is compared with the records before it, and decisions are applied."""

import logging
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from canovix_assets.history.timeline import CHANGE_COLUMNS, LINEAGE, STEP, RecordSql, Stage, Timeline
from canovix_assets.semantics.personal import mask_text
from canovix_assets.store import catalog, derived
from canovix_assets.store.decisions import Decision
from canovix_assets.store.entries import Derived, Part, Run
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import quarantine_sql, sql_type, text_sql
from canovix_assets.store.workbench import Workbench, workbench

logger = logging.getLogger(__name__)


def build(home: Home, timeline: Timeline, earlier: Derived | None) -> Derived:
    """Make and publish a history, from the first release that differs from the `earlier` build."""
    # `changes`, `carried` and `applied` have one entry for each release.
    changes: list[Path | Part] = []
    carried: list[Path | Part] = []
    applied: list[list[int]] = []
    if earlier:
        kept = timeline.agrees_until(earlier.note["stages"])
        changes += earlier.tables["changes"][:kept]
        carried += earlier.tables["_carried"][:kept]
        applied += earlier.note["applied"][:kept]
    stages = timeline.stages
    logger.info("History of %s: reusing %d of %d releases", timeline.stored.id, len(changes), len(stages))
    sql = RecordSql(home, timeline)
    absent = {stage.run.id: _absent_columns(home, timeline, stage.run) for stage in stages}
    with workbench(home) as bench:
        for index in range(len(changes), len(stages)):
            run = stages[index].run
            comparison = _Comparison(bench, sql, run, absent, catalog.report(home, run)["columns"])
            if index == 0:
                comparison.as_first_release()
            else:
                comparison.against(sql.live(stages[index - 1].run, bench.read(carried[-1:])))
            applied.append(_apply_decisions(bench, sql, stages[index]))
            # The first release adds every record, and sorting them all would be most of the work.
            order = "ORDER BY decision NULLS FIRST, record_key, field" if index else ""
            changes.append(bench.write(f"FROM changed {order}"))
            carried.append(bench.write("FROM carried"))
        records = bench.write(sql.records(stages[-1].run, bench.read(carried[-1:]), bench.read(changes)))
        note = {
            "stages": timeline.fingerprints,
            "applied": applied,
            "counts": _counts(bench, records, changes),
            "runs": [stage.run.id for stage in stages],
            "columns": timeline.columns,
            "edits": _standing_edits(bench, sql, carried[-1], applied),
        }
        tables: dict[str, list[Path | Part]] = {"records": [records], "changes": changes, "_carried": carried}
        return derived.publish(home, STEP, timeline.stored.id, timeline.fingerprints[-1], tables, note)


def _absent_columns(home: Home, timeline: Timeline, run: Run) -> set[str]:
    """The fields that a run lacks. An `optional` column that its file lacks is served, with nothing in it."""
    absent = timeline.fields.keys() - {column["name"] for column in run.columns}
    optional = {column.name for column in timeline.stored.config.columns if column.optional}
    if optional:
        counts = catalog.report(home, run)["columns"]
        for name in optional & counts.keys():
            if counts[name]["nulls"] == run.rows_served and not counts[name]["cast_failed"]:
                absent.add(name)
    return absent


def _standing_edits(
    bench: Workbench, sql: RecordSql, carried: Path | Part, applied: list[list[int]]
) -> list[dict[str, Any]]:
    """Each value set by hand that still holds, with the source row that it overrules, for that row's trace."""
    numbers = {number for stage in applied for number in stage}
    newest = {(each.target, each.field): each for each in sql.timeline.decisions if each.id in numbers}
    edits = []
    for field in sorted({str(field) for _, field in newest}):
        value = text_sql(quote_name(field), sql.timeline.fields[field])
        select = f"""SELECT {sql.record_key("_held")}, {value}, _run_id, _source_file_id, _sheet, _row
            FROM {bench.read([carried])} _held WHERE map_contains(_overruled, {quote_text(field)})"""
        for key, text, *row in bench.run(select):
            edits.append({"row": row, "field": field, "value": text, "reason": newest[key, field].reason})
    return edits


def _counts(bench: Workbench, records: Path, changes: list[Path | Part]) -> dict[str, int]:
    kinds = dict(bench.run(f"SELECT kind, count(*) FROM {bench.read(changes)} GROUP BY kind"))
    by_kind = {kind: kinds.get(kind, 0) for kind in ("added", "changed", "removed")}
    return {"records": bench.count(bench.read([records])), "releases": len(changes), **by_kind}


@dataclass(frozen=True)
class _Comparison:
    """Compares one release with the records before it, and fills the tables `changed` and `carried`."""

    bench: Workbench
    sql: RecordSql
    run: Run
    #: The columns that each run lacks, by its id.
    absent: Mapping[str, Set[str]]
    #: Each column's counts in this run's report.
    counts: Mapping[str, Mapping[str, Any]]

    def _create_tables(self) -> None:
        self.bench.run(f"CREATE OR REPLACE TABLE changed ({CHANGE_COLUMNS})")
        self.bench.table("carried", f"FROM {self.sql.published(self.run)} LIMIT 0")

    def as_first_release(self) -> None:
        self._create_tables()
        self._log("added", f"{self.sql.published(self.run)} _now")

    def against(self, before: str) -> None:
        self._create_tables()
        self._pair(before)
        self._log("added", "pairs WHERE _was._row IS NULL")
        self._log_changed_fields()
        self.bench.run("INSERT INTO carried SELECT _now.* FROM pairs WHERE cardinality(_now._overruled) > 0")
        self._count_absences()

    def _pair(self, before: str) -> None:
        """Make `pairs`: each record that differs, as it was and as it is now. Values are compared, never hashes."""
        now = self.sql.published(self.run)
        self._find_differing(before, now)
        was, now = (
            f"(SELECT _own.* FROM {rows} _own SEMI JOIN differing ON {self.sql.same_key('_own', 'differing')})"
            for rows in (before, now)
        )
        self.bench.table(
            "pairs",
            f"""SELECT _was, {self._with_hand_set_values()} AS _now
            FROM {was} _was FULL JOIN {now} _now ON {self.sql.same_key("_was", "_now")}""",
        )

    def _find_differing(self, before: str, now: str) -> None:
        """Make `differing`, their keys. A sort key packs a row's values without loss, in a third of the memory."""
        timeline = self.sql.timeline
        keys = [quote_name(name) for name in timeline.stored.key]
        values = ", ".join(
            f"{value}, 'ASC NULLS LAST'" for value in ("_overruled IS NULL", *map(quote_name, timeline.fields))
        )
        was, now = (
            f"(SELECT {', '.join(keys)}, create_sort_key({values}) AS _values FROM {rows})" for rows in (before, now)
        )
        self.bench.table(
            "differing",
            f"""SELECT {", ".join(f"coalesce(_was.{key}, _now.{key}) AS {key}" for key in keys)}
            FROM {was} _was FULL JOIN {now} _now ON {self.sql.same_key("_was", "_now")}
            WHERE _was._values IS DISTINCT FROM _now._values""",
        )

    def _with_hand_set_values(self) -> str:
        """SQL for the new row, keeping each value set by hand while the source repeats the value it overruled."""
        timeline = self.sql.timeline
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

    def _log(self, kind: str, source: str, extra: str = "") -> None:
        lineage = ", ".join(f"_now.{name} AS {name}" for name in LINEAGE)
        self.bench.run(
            f"""INSERT INTO changed BY NAME
            SELECT {self.sql.record_key("_now")} AS record_key, '{kind}' AS kind, {lineage} {extra} FROM {source}"""
        )

    def _log_changed_fields(self) -> None:
        """Log each value that changed. A whole column that appears or goes is no change to any record."""
        fields = self.sql.timeline.fields
        changes = [self._change_sql(fields[name]) for name in fields if name not in self.absent[self.run.id]]
        if changes:
            both = f"SELECT _now, unnest([{', '.join(changes)}]) AS change FROM pairs WHERE _was._row + _now._row > 0"
            self._log("changed", f"({both}) WHERE change IS NOT NULL", ", change.*")

    def _change_sql(self, column: Mapping[str, Any]) -> str:
        """SQL for a pair's change in one column, or NULL."""
        name = column["name"]
        was, now = f"_was.{quote_name(name)}", f"_now.{quote_name(name)}"
        differs = f"{was} IS DISTINCT FROM {now}"
        lacking = [quote_text(run_id) for run_id, absent in self.absent.items() if name in absent]
        if lacking:
            differs += f" AND ({was} IS NOT NULL OR _was._run_id NOT IN ({', '.join(lacking)}))"
        reason = f"if({now} IS NULL, {_why_null_sql(self.counts.get(name, {}))}, NULL)"
        values = f"old_value: {text_sql(was, column)}, new_value: {text_sql(now, column)}, reason: {reason}"
        return f"if({differs}, {{field: {quote_text(name)}, {values}}}, NULL)"

    def _count_absences(self) -> None:
        """Carry each record that the release lacks, or remove it once `remove_after` releases have lacked it."""
        self.bench.table("absent", "SELECT _was.* FROM pairs WHERE _now._row IS NULL")
        if not self.run.partial:
            key = self.sql.record_key("absent")
            self.bench.run(f"UPDATE absent SET _missed = _missed + 1 WHERE {key} NOT IN ({self._quarantined_keys()})")
        limit = self.sql.timeline.setting("remove_after")
        self.bench.run(f"INSERT INTO carried FROM absent WHERE _missed < {limit}")
        self.bench.run(
            f"""INSERT INTO changed (_release, _run_id, kind, record_key)
            SELECT ?, ?, 'removed', {self.sql.record_key("absent")} FROM absent WHERE _missed >= {limit}""",
            [self.run.release, self.run.id],
        )

    def _quarantined_keys(self) -> str:
        """SQL for the keys of quarantined rows. In a malformed row, the key may stand in any cell."""
        key, rows = self.sql.timeline.key, quarantine_sql(self.sql.home, [self.run], with_key=True)
        typed = [
            f"TRY_CAST(parts[{place}] AS {sql_type(column)}) AS {quote_name(column['name'])}"
            for place, column in enumerate(key, start=1)
        ]
        cells = "json_extract_string(raw_payload, '$.*').list_transform(lambda cell: trim(cell))"
        malformed = f"SELECT {cells} AS cells FROM ({rows}) WHERE 'malformed_row' IN reason_codes"
        wanted = [text_sql(f"absent.{quote_name(column['name'])}", column) for column in key]
        return f"""SELECT {self.sql.record_key("_held")} FROM (
                SELECT {", ".join(typed)} FROM (SELECT _key AS parts FROM ({rows}))
            ) _held
            UNION ALL SELECT {self.sql.record_key("absent")} FROM absent
            JOIN (SELECT unnest(cells) AS _cell, cells AS _cells FROM ({malformed})) ON _cell = {wanted[0]}
            WHERE list_has_all(_cells, [{", ".join(wanted)}])"""


def _why_null_sql(counts: Mapping[str, Any]) -> str:
    """SQL for the reason of a change to NULL. A load counts the cells that it could not read, but not their rows."""
    if not counts.get("cast_failed"):
        return "NULL::VARCHAR"
    return "'unreadable'" if counts["cast_failed"] >= counts["nulls"] else "'empty or unreadable'"


def _apply_decisions(bench: Workbench, sql: RecordSql, stage: Stage) -> list[int]:
    """Put the values set by hand into `carried` and `changed`, and return the decisions that took effect.

    A corrected release or an edited config can leave a decision without its record or field.
    """
    if not stage.decisions:
        return []
    bench.run(
        f"""INSERT INTO carried SELECT _own.* FROM {sql.published(stage.run)} _own
        ANTI JOIN carried ON {sql.same_key("_own", "carried")}
        WHERE {sql.record_key("_own")} IN (SELECT unnest(?))""",
        [[decision.target for decision in stage.decisions]],
    )
    return [decision.id for decision in stage.decisions if _apply(bench, sql, stage.run.release, decision)]


def _apply(bench: Workbench, sql: RecordSql, release: str, decision: Decision) -> bool:
    column = sql.timeline.fields.get(str(decision.field))
    if column is None:
        return False
    name, field = quote_name(column["name"]), quote_text(column["name"])
    old, new = text_sql(name, column), f"TRY_CAST($2::VARCHAR AS {sql_type(column)})"
    # A value that the column's type would now round, or cannot read, is not applied.
    is_target = f"{sql.record_key('carried')} = $1 AND {text_sql(new, column)} IS NOT DISTINCT FROM $2::VARCHAR"
    # The column may have lost its `personal: keep` since the value was set.
    is_plain = decision.value is None or sql.timeline.keeps_personal(column["name"])
    given = [decision.target, decision.value if is_plain else mask_text(str(decision.value), sql.home.secret)]
    bench.run(
        f"""INSERT INTO changed (record_key, new_value, _release, reason, decision, kind, field, old_value)
        SELECT $1, $2::VARCHAR, $3, $4, $5, 'changed', {field}, {old} FROM carried
        WHERE {is_target} AND {name} IS DISTINCT FROM {new}""",
        [*given, release, decision.reason, decision.id],
    )
    # Of two values for one key the later is kept, so a second decision still remembers what the source said.
    overruled = f"map_concat(MAP {{{field}: {old}}}, coalesce(_overruled, MAP {{}}))"
    [(updated,)] = bench.run(f"UPDATE carried SET {name} = {new}, _overruled = {overruled} WHERE {is_target}", given)
    return bool(updated)
