"""The quality report of a settled load."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from canovix_assets.counts import REPORT_COUNTS, ROW_COUNTS
from canovix_assets.pipeline.binding import missing_columns, unread
from canovix_assets.pipeline.fragments import Fragment
from canovix_assets.pipeline.job import InputFile
from canovix_assets.pipeline.passes import Load
from canovix_assets.pipeline.selection import SkippedByFile
from canovix_assets.reading.grid import Skipped
from canovix_assets.semantics.personal import redact
from canovix_assets.validate import queries
from canovix_assets.validate.control_totals import ControlTotal, compare_total
from canovix_assets.validate.drift import vanished_categories
from canovix_assets.validate.gate import amounts_at_risk, gate_reasons
from canovix_assets.validate.tally import Tally, combined, commonest


def build_report(load: Load, tally: Tally, files: Sequence[InputFile], skipped: SkippedByFile) -> dict[str, Any]:
    baseline = load.recipe.surroundings.baseline
    totals = list(_control_totals(load))
    drift = {
        "new_columns": list(dict.fromkeys(header for table in load.fragments for header in _undeclared(table))),
        "vanished": vanished_categories(baseline.categories, categories(tally)) if baseline else {},
    }
    failures = [
        *_missing_columns(load),
        *gate_reasons(load.recipe.spec, tally, _lost_amounts(load, tally), baseline.rows if baseline else None),
    ]
    reasons = tally.reasons + Counter(sequence_gap=load.flagged_gaps)
    return {
        "measured": True,
        **{name: tally.counts[name] for name in REPORT_COUNTS},
        "columns": {
            column.name: _column(load, tally, column.name) for column in load.fragments[0].bound if column.is_served
        },
        "reasons": dict(commonest(reasons, None)),
        "control_totals": [_control_total(total) for total in totals],
        "drift": drift,
        "gate": {"passed": not failures, "reasons": failures},
        "warnings": list(_warnings(load, totals, drift, files, skipped)),
        "files": _files(load, files, skipped),
    }


def categories(tally: Tally) -> dict[str, list[str]]:
    return {name: sorted(values) for name, values in tally.categories.items() if values is not None}


def _column(load: Load, tally: Tally, name: str) -> dict[str, Any]:
    counts, served = tally.columns[name], tally.counts["rows_served"]
    plans = [plans[name] for plans in load.plans.values()]
    lone_groups: Counter[str] = Counter()
    for table, result in load.blocks:
        if decided_by := load.plans[table.name][name].decided_by:
            lone_groups += Counter({decided_by: result.evidence[name].lone_groups})
    entry: dict[str, Any] = {
        "nulls": counts["nulls"],
        "completeness_pct": (served - counts["nulls"]) * 10_000 // served / 100 if served else 0,
        "cast_failed": counts["cast_failed"],
        "ambiguous_separator": lone_groups.total(),
    }
    if lone_groups:
        entry["decided_by"] = "; ".join(lone_groups)
    if "unresolved" in counts:
        entry["unresolved"] = counts["unresolved"]
    if misses := commonest(tally.misses[name]):
        entry["misses"] = [{"value": value, "rows": rows} for value, rows in misses]
    if unit := next(filter(None, (plan.unit for plan in plans)), None):
        entry["unit"] = unit
    if any(plan.is_masked for plan in plans):
        entry["masked"] = True
    return entry


def _undeclared(table: Fragment) -> Iterator[str]:
    return (header or name for name, header in unread(table.bound, table.table.headers).items())


def _missing_columns(load: Load) -> list[str]:
    files_by_sentence = defaultdict(list)
    for table in load.fragments:
        for sentence in missing_columns(table.bound, table.table.headers):
            files_by_sentence[sentence].append(table.name)
    is_one_file = len(load.plans) == 1
    return [sentence if is_one_file else f"{names[0]}: {sentence}" for sentence, names in files_by_sentence.items()]


def _lost_amounts(load: Load, tally: Tally) -> dict[str, float]:
    if not (at_risk := amounts_at_risk(load.recipe.spec, tally)):
        return {}
    served = [column.name for column in load.fragments[0].bound if column.is_served]
    return queries.lost_amounts(load.files("silver"), load.files("duplicates"), served, at_risk, load.folder)


def _control_totals(load: Load) -> Iterator[ControlTotal]:
    stating = [
        (table, result.stated[row])
        for table, result in load.blocks
        for row in result.stated
        if row == load.grand_totals[table]
    ]
    for table, stated in stating:
        found = _compare(load, [table], stated)
        sheets = [other for other in load.fragments if other.name == table.name]
        if len(sheets) > 1 and not any(total.agrees for total in found):
            # The total at the end of a table that continues over sheets is the total of them all.
            found = _compare(load, sheets, stated)
        yield from found


def _compare(load: Load, tables: list[Fragment], stated: dict[str, Decimal]) -> list[ControlTotal]:
    headers = {column.name: column.header or "" for column in tables[0].bound}
    totals = (compare_total(name, headers[name], value, load.served(tables, name)) for name, value in stated.items())
    return list(filter(None, totals))


def _control_total(total: ControlTotal) -> dict[str, object]:
    stated, computed = (
        int(number) if number == int(number) else float(number) for number in (total.stated, total.computed)
    )
    return {"column": total.column, "stated": stated, "computed": computed, "agrees": total.agrees}


def _warnings(
    load: Load,
    totals: list[ControlTotal],
    drift: dict[str, Any],
    files: Sequence[InputFile],
    skipped: SkippedByFile,
) -> Iterator[str]:
    for total in (total for total in totals if not total.agrees):
        yield f"The stated total of {total.column} is {total.stated:,f}, but the rows add up to {total.computed:,f}."
    for header in drift["new_columns"]:
        yield f"The column {header!r} is not declared, so it is not served."
    for name, values in drift["vanished"].items():
        yield f"{name} no longer has {', '.join(values)}, which the release before had."
    for name, plan in load.plans[load.fragments[0].name].items():
        if plan.decided_by and not plan.type.is_numeric:
            yield (
                f"{name} is kept as text, because a value such as 1.234 could be a thousand times either number. "
                "Declare it as integer if the mark groups thousands, or as decimal if it is the decimal mark."
            )
    loaded = {table.file.id for table in load.fragments}
    for file in (file for file in files if file.id not in loaded):
        yield f"{file.name} was left out. {_left_out(skipped[file.id][-1])['reason']}"


def _left_out(left: Skipped) -> dict[str, str]:
    name, reason = redact([left.name, left.reason])
    return {"name": name, "reason": reason}


def _files(load: Load, files: Sequence[InputFile], skipped: SkippedByFile) -> list[dict[str, Any]]:
    tallies, tables = defaultdict(list), defaultdict(list)
    for table, result in load.blocks:
        tallies[table.file.id].append(Tally(counts=result.tally.counts))
    for table in load.fragments:
        tables[table.file.id].append(table.table)
    entries = []
    for file in files:
        counts, read = combined(tallies[file.id]).counts, tables[file.id]
        entries.append(
            {
                "name": file.name,
                "id": file.id,
                "checksum": file.checksum,
                **{name: counts[name] for name in ROW_COUNTS},
                "format": {**read[0].format, "header_rows": list(read[0].located.header_rows)} if read else {},
                "sheets": [table.label for table in read if table.label],
                "skipped": list(map(_left_out, skipped[file.id])),
            }
        )
    return entries
