"""What a load found, repaired and set aside, in a few lines for a person."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pyarrow.parquet as pq

from canovix_assets.config.reasons import REASONS
from canovix_assets.phrases import counted, shortened, some
from canovix_assets.pipeline.job import Loaded, ServedColumn
from canovix_assets.report import stored_rows

_SHOWN = 8
_EXAMPLES = 3


def summary(loaded: Loaded) -> str:
    report, file = loaded.report, loaded.report["files"][0]
    topics = {
        "Title": [shortened(title, 200)] if (title := report.get("title")) else [],
        "Read": [_reading(file)],
        "Hidden": list(_hidden(file["format"])),
        "Left out": [f"{left['name']}: {left['reason']}" for left in file["skipped"]],
        "Columns": [_types(loaded.columns)],
        "Rows": [accounts(report), *_long_form(report), *_quarantined(loaded)],
        "Cells": list(_cells(report)),
        "Totals": list(_totals(report["control_totals"])),
        "Warning": report["warnings"],
    }
    served = stored_rows(report)["rows_served"]
    lines = [f"{file['name']}: {counted(served, 'row')}, {counted(len(loaded.columns), 'column')}"]
    for topic, facts in topics.items():
        shown = [*facts[:_SHOWN], f"and {len(facts) - _SHOWN} more: see --report"] if len(facts) > _SHOWN + 1 else facts
        lines += [f"  {'' if index else topic:9} {fact}" for index, fact in enumerate(shown)]
    return "\n".join(lines)


def _reading(file: Mapping[str, Any]) -> str:
    format, facts = file["format"], []
    if format["container"] == "text":
        delimiter = {None: "one column", "\t": "split at tabs", " ": "in fixed widths"}.get(format["delimiter"])
        facts += [f"text in {format['encoding']}", delimiter or f"split at {format['delimiter']!r}"]
        facts += [] if format["quote"] or format["delimiter"] == " " else ["quotes are data"]
    else:
        facts.append(format["container"].removesuffix("_records").upper())
    facts += [f"from {some([repr(sheet) for sheet in file['sheets']])}"] if file["sheets"] else []
    rows = format["header_rows"]
    header = f"header on row {rows[0]}" if len(rows) == 1 else f"header on rows {', '.join(map(str, rows))}"
    return ", ".join([*facts, header if rows else "no header"])


def _hidden(format: Mapping[str, Any]) -> Iterator[str]:
    counts = {noun: format.get(f"hidden_{noun}s") for noun in ("row", "column")}
    if hidden := [counted(count, noun) for noun, count in counts.items() if count]:
        yield f"{' and '.join(hidden)} of the table, read like the rest"


def _types(columns: Sequence[ServedColumn]) -> str:
    by_type: dict[str, list[str]] = {}
    for column in columns:
        by_type.setdefault(column.type, []).append(f"{column.name} ({column.unit})" if column.unit else column.name)
    return f"\n{'':12}".join(f"{kind}: {some(names)}" for kind, names in by_type.items())


def accounts(report: Mapping[str, Any]) -> str:
    """Where each row below the header went."""
    places = {"rows_set_aside": "set aside", "rows_rejected": "rejected", "padding_rows_dropped": "empty"}
    others = "".join(f" + {report[key]:,} {place}" for key, place in places.items() if report[key])
    total = f"{report['source_rows']:,} in the table"
    return f"{total} = {report['rows_served']:,} served{others}" if others else f"{total}, all served"


def _long_form(report: Mapping[str, Any]) -> Iterator[str]:
    if unpivot := report.get("unpivot"):
        yield f"{counted(unpivot['columns'], 'column')} unpivoted into {counted(unpivot['rows_served'], 'row')}"


def _quarantined(loaded: Loaded) -> Iterator[str]:
    batches = (batch for part in loaded.quarantine for batch in pq.ParquetFile(part).iter_batches(2_000))
    wanted = ["_row", "reason_codes", "raw_payload", "why"]
    rows = [row for batch in islice(batches, 2) for row in batch.select(wanted).to_pylist()]
    for code, count in loaded.report["reasons"].items():
        examples = [_example(row) for row in islice((row for row in rows if code in row["reason_codes"]), _EXAMPLES)]
        if examples or REASONS[code].action != "flag":
            shown = ", ".join(examples) + (", …" if count > len(examples) else "")
            yield f"{count:,} {code}: {REASONS[code].meaning}" + (f"\n{'':14}{shown}" if examples else "")


def _example(row: Mapping[str, Any]) -> str:
    cells = [" ".join(cell.split()) for cell in json.loads(row["raw_payload"]).values()]
    label = next((cell for cell in cells if any(map(str.isalpha, cell))), "") or " ".join(cells).strip()
    why = f" ({row['why'][0].lower()}{row['why'][1:].rstrip('.')})" if row["why"] else ""
    return f"row {row['_row']} “{shortened(label, 30)}”{why}"


def _cells(report: Mapping[str, Any]) -> Iterator[str]:
    if count := report["values_repaired"]:
        yield f"{count:,} cleared of stray spaces or invisible characters"
    if count := report["null_tokens_converted"]:
        yield f"{count:,} empty or marked as missing (-, N/A), now NULL"
    columns = report["columns"]
    if masked := [name for name, counts in columns.items() if counts.get("masked")]:
        yield f"personal numbers (CNP) masked in {some(masked)}"
    if failing := [name for name, counts in columns.items() if counts["cast_failed"]]:
        values = dict.fromkeys(repr(miss["value"][:20]) for name in failing for miss in columns[name].get("misses", ()))
        such_as = f", such as {', '.join(islice(values, _EXAMPLES))}" if values else ": withheld figures, such as *"
        count = sum(columns[name]["cast_failed"] for name in failing)
        yield f"{count:,} unreadable, now NULL, in {some(failing, 3)}{such_as}"
    yield from _lone_groups(columns)


def _lone_groups(columns: Mapping[str, Any]) -> Iterator[str]:
    by_cause: dict[str, list[str]] = {}
    for name, counts in columns.items():
        if counts["ambiguous_separator"]:
            by_cause.setdefault(counts["decided_by"], []).append(name)
    for cause, names in by_cause.items():
        count = sum(columns[name]["ambiguous_separator"] for name in names)
        yield f"{count:,} written like 1.234 or 1,234 in {some(names, 3)}, settled by {cause}"


def _totals(totals: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if agreeing := sum(total["agrees"] for total in totals):
        yield f"the served rows add up to the file's own total in {agreeing} of {counted(len(totals), 'column')}"
