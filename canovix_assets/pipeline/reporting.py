"""Building the quality report of a finished load."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from canovix_assets.normalize.evidence import Evidence
from canovix_assets.pipeline.ambiguity import ambiguity_failures, ambiguity_warnings
from canovix_assets.pipeline.binding import Bound, missing_columns, unread
from canovix_assets.pipeline.block_loading import BlockResult
from canovix_assets.pipeline.bounds import cut_short
from canovix_assets.pipeline.copies import OTHER_TABLES
from canovix_assets.pipeline.fragments import Document, Fragment
from canovix_assets.pipeline.job import InputFile, ServedColumn
from canovix_assets.pipeline.passes import Load
from canovix_assets.pipeline.selection import Selection
from canovix_assets.pipeline.tables import Table
from canovix_assets.pipeline.units import stated_unit, unit_problems
from canovix_assets.problems import WITHIN, Problem, ProblemKind, as_problem
from canovix_assets.reading.grid import Skipped
from canovix_assets.report import (
    ColumnReport,
    ControlTotalReport,
    Drift,
    FileReport,
    QualityReport,
    RowCounts,
    SkippedReport,
)
from canovix_assets.report_problems import UNDECLARED_COLUMN
from canovix_assets.semantics.personal import redact
from canovix_assets.validate import queries
from canovix_assets.validate.control_totals import ControlTotal, compare_total, double_counting
from canovix_assets.validate.gate import amounts_at_risk, exceeded_limits
from canovix_assets.validate.tally import Tally, commonest

TOTAL_DIFFERS = ProblemKind(
    "total_differs", "The stated total of {column} is {stated:,f}, but the rows add up to {computed:,f}."
)
AMOUNT_NOT_UNPIVOTED = ProblemKind(
    "amount_not_unpivoted",
    "The column {header!r} is not served: in long form each of its amounts would be repeated. To serve it all the "
    "same, declare the columns.",
    public="A column of amounts is not served: in long form each of its amounts would be repeated.",
)
LEFT_OUT = ProblemKind("left_out", "{name} was left out. {problem}")


def build_report(load: Load, tally: Tally, files: Sequence[InputFile], selection: Selection) -> QualityReport:
    """The report, but for `ingestion`, which only the caller of the load knows."""
    totals = [*_control_totals(load), *_column_totals(load)]
    drift = _drift(load)
    failures = [*selection.failures, *_gate_failures(load, tally)]
    warnings = [*_warnings(load, totals, drift), *_files_left_out(load, files, selection)]
    warnings += map(_redacted, selection.warnings)
    reasons = tally.reasons + Counter(sequence_gap=load.flagged_gaps)
    rows = _counts_by_source_row(load.blocks)
    report: QualityReport = {
        "measured": True,
        "title": _title(load),
        "source_rows": rows["source_rows"],
        "rows_served": rows["rows_served"],
        "rows_rejected": rows["rows_rejected"],
        "rows_set_aside": rows["rows_set_aside"],
        "padding_rows_dropped": rows["padding_rows_dropped"],
        "values_repaired": tally.counts["values_repaired"],
        "null_tokens_converted": tally.counts["null_tokens_converted"],
        "columns": {column.name: _column(load, tally, column) for column in served_columns(load)},
        "reasons": dict(commonest(reasons, None)),
        "control_totals": [_control_total(total) for total in totals],
        "drift": drift,
        "gate": {
            "passed": not failures,
            "reasons": [str(problem) for problem in failures],
            "problems": [problem.to_json() for problem in failures],
        },
        "warnings": [str(problem) for problem in warnings],
        "warning_problems": [problem.to_json() for problem in warnings],
        "files": _files(load, files, selection),
    }
    if wide := load.fragments[0].table.wide:
        report["unpivot"] = {
            "columns": len(wide.indexes),
            "rows_served": tally.counts["rows_served"],
            "rows_rejected": tally.counts["rows_rejected"],
            "rows_set_aside": tally.counts["rows_set_aside"],
        }
    return report


def served_columns(load: Load) -> list[ServedColumn]:
    """The served columns, each with the type and scale that all the load's parts share."""
    first = load.fragments[0]
    columns = []
    for bound in first.bound:
        if not bound.is_served:
            continue
        plan = load.plans[first.document][bound.name]
        scale = getattr(plan.arrow_type, "scale", None)
        column = ServedColumn(bound.name, plan.type.value, bound.header, scale, _unit(load, bound), plan.is_blank)
        columns.append(_with_proofs(load, column))
    return columns


def _with_proofs(load: Load, column: ServedColumn) -> ServedColumn:
    """The column with what it proves to other releases, and what it took from them."""
    evidence = Evidence.of_all([result.evidence[column.name] for _, result in load.distinct_blocks])
    is_open = any(plans[column.name].is_open for plans in load.plans.values())
    given = sorted(load.fragments[0].file.elsewhere.get(column.name, ()))
    proves = [] if column.type == "text" else sorted(proof.value for proof in evidence.proofs)
    return replace(column, proves=proves, assumes=given if is_open else None)


def categories(tally: Tally) -> dict[str, list[str]]:
    """The values of each text column that has few."""
    return {name: sorted(values) for name, values in tally.categories.items() if values is not None}


def _unit(load: Load, bound: Bound) -> str | None:
    """The unit that the config gives, or else that the values carry, or else that is printed around the table."""
    if bound.column.unit:
        return bound.column.unit
    if bound.column.convert:
        return bound.column.convert.to
    return stated_unit(load, bound.name)


def _title(load: Load) -> str | None:
    title = load.fragments[0].table.located.title
    return redact([title])[0] if title else None


def _counts_by_source_row(blocks: Iterable[tuple[Fragment, BlockResult]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for _, result in blocks:
        counts.update(result.source_counts or result.tally.counts)
    return counts


def _row_counts(counts: Counter[str]) -> RowCounts:
    return {
        "source_rows": counts["source_rows"],
        "rows_served": counts["rows_served"],
        "rows_rejected": counts["rows_rejected"],
        "rows_set_aside": counts["rows_set_aside"],
        "padding_rows_dropped": counts["padding_rows_dropped"],
    }


def _column(load: Load, tally: Tally, column: ServedColumn) -> ColumnReport:
    name = column.name
    counts, served = tally.columns[name], tally.counts["rows_served"]
    ambiguous: Counter[str] = Counter()
    for fragment, result in load.distinct_blocks:
        decided_by = load.plans[fragment.document][name].decided_by
        if decided_by and (values := result.evidence[name].lone_groups):
            ambiguous[decided_by] += values
    entry: ColumnReport = {
        "nulls": counts["nulls"],
        # Rounded down, so that a column with any null is never 100% complete.
        "completeness_pct": (served - counts["nulls"]) * 10_000 // served / 100 if served else 0,
        "cast_failed": counts["cast_failed"],
        "ambiguous_separator": ambiguous.total(),
    }
    if ambiguous:
        entry["decided_by"] = "; ".join(ambiguous)
    if "unresolved" in counts:
        entry["unresolved"] = counts["unresolved"]
    if misses := commonest(tally.misses[name]):
        entry["misses"] = [{"value": value, "rows": rows} for value, rows in misses]
    if column.unit:
        entry["unit"] = column.unit
    if (stated := stated_unit(load, name)) and stated != column.unit:
        entry["stated_unit"] = stated
    if any(plans[name].is_masked for plans in load.plans.values()):
        entry["masked"] = True
    return entry


def _drift(load: Load) -> Drift:
    undeclared = []
    for fragment in load.fragments:
        for name, header in unread(fragment.bound, fragment.table).items():
            if header not in fragment.table.constants:
                undeclared.append(header or name)
    # What has vanished is filled in by ingestion, which knows the release before.
    return {"new_columns": list(dict.fromkeys(undeclared)), "vanished": {}}


def _gate_failures(load: Load, tally: Tally) -> list[Problem]:
    baseline = load.recipe.surroundings.baseline
    rows_before = baseline.rows if baseline else None
    return [
        *_missing_columns(load),
        *ambiguity_failures(load),
        *unit_problems(load),
        *_miscounting(load),
        *exceeded_limits(load.recipe.spec, tally, _lost_amounts(load, tally), rows_before),
    ]


def _miscounting(load: Load) -> list[Problem]:
    """The problem of the first fragment whose rows may count something twice, or stop short of its end."""
    spec = load.recipe.spec
    for fragment in load.fragments:
        table = load.located(fragment)
        counted_twice = double_counting(spec, table.ambiguity, table.grand_total, table.times_total)
        if problem := counted_twice or cut_short(spec, fragment.table, table):
            return [WITHIN(place=fragment.label, problem=problem) if len(load.fragments) > 1 else problem]
    return []


def _missing_columns(load: Load) -> list[Problem]:
    """One problem for each declared column that a fragment lacks, naming the first such fragment."""
    lacking = [fragment for fragment in load.fragments if any(bound.is_missing for bound in fragment.bound)]
    # A header that stood beside the missing one, here or in the release before, is not its new name.
    baseline = load.recipe.surroundings.baseline
    known = set(baseline.undeclared_headers if baseline else ())
    for fragment in set(load.fragments) - set(lacking):
        known.update(fragment.table.headers)
    problems: dict[str | None, Problem] = {}
    for fragment in lacking:
        for problem in missing_columns(fragment.bound, fragment.table, known):
            placed = WITHIN(place=fragment.label, problem=problem) if len(load.fragments) > 1 else problem
            problems.setdefault(problem.column, placed)
    return list(problems.values())


def _lost_amounts(load: Load, tally: Tally) -> dict[str, float]:
    if not (at_risk := amounts_at_risk(load.recipe.spec, tally)):
        return {}
    served = [column.name for column in load.fragments[0].bound if column.is_served]
    return queries.lost_amounts(load.files("silver"), load.files("duplicates"), served, at_risk, load.folder)


def _control_totals(load: Load) -> Iterator[ControlTotal]:
    """What each fragment's grand total states, beside the sum of its served rows."""
    by_document: defaultdict[Document, list[Fragment]] = defaultdict(list)
    for fragment in load.fragments:
        by_document[fragment.document].append(fragment)
    for fragment, result in load.blocks:
        stated = result.stated.get(load.grand_totals[fragment] or 0)
        if not stated:
            continue
        found = _compare(load, [fragment], stated)
        sheets = by_document[fragment.document]
        if len(sheets) > 1 and not any(total.agrees for total in found):
            # The total at the end of a table that continues over sheets is the total of them all.
            found = _compare(load, sheets, stated)
        yield from found


def _column_totals(load: Load) -> Iterator[ControlTotal]:
    """Under `unpivot`, each fragment's column of totals, added up, beside its served values."""
    by_block: defaultdict[Fragment, list[Decimal | None]] = defaultdict(list)
    for fragment, result in load.blocks:
        by_block[fragment].append(result.column_total)
    for fragment, sums in by_block.items():
        if None in sums:
            continue
        total = sum(filter(None, sums), Decimal())
        name = next(bound.name for bound in fragment.bound if bound.index == len(fragment.table.headers) - 1)
        if compared := compare_total(name, "", total, load.served([fragment], name)):
            yield compared


def _compare(load: Load, tables: list[Fragment], stated: dict[str, Decimal]) -> list[ControlTotal]:
    headers = {column.name: column.header or "" for column in tables[0].bound}
    totals = (compare_total(name, headers[name], value, load.served(tables, name)) for name, value in stated.items())
    return list(filter(None, totals))


def _control_total(total: ControlTotal) -> ControlTotalReport:
    return {
        "column": total.column,
        "stated": _json_number(total.stated),
        "computed": _json_number(total.computed),
        "agrees": total.agrees,
    }


def _json_number(number: Decimal) -> float:
    return int(number) if number == int(number) else float(number)


def _warnings(load: Load, totals: list[ControlTotal], drift: Drift) -> Iterator[Problem]:
    for total in totals:
        if not total.agrees:
            yield TOTAL_DIFFERS(column=total.column, stated=total.stated, computed=total.computed)
    for header in drift["new_columns"]:
        kind = UNDECLARED_COLUMN if load.recipe.spec.columns else AMOUNT_NOT_UNPIVOTED
        yield kind(cells={"header": header})
    yield from ambiguity_warnings(load)


def _files_left_out(load: Load, files: Sequence[InputFile], selection: Selection) -> Iterator[Problem]:
    loaded = {fragment.file.id for fragment in load.fragments}
    for file in files:
        skipped = selection.skipped[file.id]
        if file.id not in loaded:
            yield _redacted(LEFT_OUT(name=file.name, problem=as_problem(skipped[-1].reason)))
            continue
        for left in skipped:
            # It has the table's header, so a reader could take it to have been loaded.
            if as_problem(left.reason).is_a(*OTHER_TABLES):
                yield _redacted(LEFT_OUT(name=left.name, problem=left.reason))


def _redacted(problem: Problem) -> Problem:
    return problem.masked(lambda text: redact([text])[0])


def _skipped(skipped: Skipped) -> SkippedReport:
    problem = _redacted(as_problem(skipped.reason))
    return {"name": redact([skipped.name])[0], "reason": str(problem), "problem": problem.to_json()}


def _format(tables: list[Table]) -> dict[str, object]:
    """What was detected in a file's first table, and how many of all its tables' rows and columns are hidden."""
    hidden: Counter[str] = Counter()
    for located in (table.located for table in tables):
        if styles := located.sheet.styles:
            hidden["hidden_rows"] += int(styles.is_hidden[located.first_row - 1 : located.last_row].sum())
            hidden["hidden_columns"] += len(set(located.sheet.hidden_columns) & set(located.positions))
    return {**tables[0].format, "header_rows": list(tables[0].located.header_rows), **+hidden}


def _files(load: Load, files: Sequence[InputFile], selection: Selection) -> list[FileReport]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for fragment, result in load.blocks:
        counts[fragment.file.id].update(result.source_counts or result.tally.counts)
    tables = defaultdict(list)
    for fragment in load.fragments:
        tables[fragment.file.id].append(fragment.table)
    entries: list[FileReport] = []
    for file in files:
        read = tables[file.id]
        entries.append(
            {
                "name": redact([file.name])[0],
                "id": file.id,
                "checksum": file.checksum,
                **_row_counts(counts[file.id]),
                "format": _format(read) if read else {},
                "sheets": list(dict.fromkeys(table.label for table in read if table.label)),
                "skipped": [_skipped(left) for left in selection.skipped[file.id]],
            }
        )
    return entries
