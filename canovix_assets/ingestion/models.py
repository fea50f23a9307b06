"""Building a model: running its query, giving the result a dataset's types, and checking it as any load is checked."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from canovix_assets.config.base import parse
from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.config.dataset import Dataset
from canovix_assets.config.reasons import Action
from canovix_assets.counts import REPORT_COUNTS
from canovix_assets.disk import sync
from canovix_assets.errors import ConfigError, Refused, disk_fault
from canovix_assets.ingestion.rules import Rules
from canovix_assets.normalize.buffers import arrow_flags, flags, present
from canovix_assets.normalize.names import snake_case
from canovix_assets.pipeline import quarantine
from canovix_assets.pipeline.job import Baseline, Loaded, ServedColumn
from canovix_assets.pipeline.parts import new_path, write_part
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.report_problems import with_gate_problems, with_warnings
from canovix_assets.semantics.personal import redact
from canovix_assets.store.home import Home
from canovix_assets.store.queries import confined, find_inputs, model_inputs
from canovix_assets.store.release_checks import check_release_order
from canovix_assets.store.sql import quote_name
from canovix_assets.store.workbench import MEMORY_LIMIT
from canovix_assets.validate.expectations import RowResults, check_rows, with_own_expectations
from canovix_assets.validate.gate import exceeded_limits
from canovix_assets.validate.rules import broken_rules
from canovix_assets.validate.tally import Tally, commonest
from canovix_assets.validate.verdicts import Verdicts

log = logging.getLogger(__name__)

QUERY_FAILED = ProblemKind("query_failed", "{config}: {message}", public="The model's query fails.")
NO_RESULT = ProblemKind("no_result", "The query gives no rows.")
REPEATED_KEY = ProblemKind(
    "repeated_key",
    "{rows:row repeats|rows repeat} the key ({key}). A join has probably multiplied rows, or the key is incomplete.",
)
NOT_FINITE = ProblemKind(
    "not_finite", "{column} is infinite or not a number in {rows:row|rows}, as after a division by zero. They are NULL."
)

#: A model's rows have lineage columns of their own, so those that its query selects are served under these names.
_LINEAGE_NAMES = {
    "_run_id": "source_run_id",
    "_release": "release",
    "_source_file_id": "source_file_id",
    "_sheet": "source_sheet",
    "_row": "source_row",
    "_column": "source_column",
}
_SMALL_INTEGERS = {"tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger"}
_LARGE_INTEGERS = {"ubigint", "hugeint", "uhugeint"}
#: A floating-point column that the query has not rounded keeps at least this many decimals and significant digits.
_FLOAT_DIGITS = 9
_PART_ROWS = 500_000


@dataclass(frozen=True)
class _Output:
    """One column of a model."""

    #: Its rules from the config, under its served name and type.
    column: Column
    #: SQL that gives its values from the table `result`.
    sql: str
    scale: int | None = None
    #: For a floating-point column that has any, SQL that is true of its infinite and not-a-number values.
    not_finite_sql: str | None = None


def build_model(rules: Rules, folder: Path, baseline: Baseline | None) -> Loaded:
    """Run a model's query over its inputs, and write the result as Parquet parts under `folder`."""
    model = rules.dataset
    try:
        check_release_order(str(model.source.sql), rules.inputs)
        with confined(rules.home.path, rules.inputs, spill=folder / "spill", memory_limit=MEMORY_LIMIT) as connection:
            outputs = _run_query(connection, model)
            writer = _PartWriter(model, outputs, folder)
            writer.write(connection.sql(_rows_sql(connection, model, outputs)).to_arrow_reader(_PART_ROWS))
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.IOException as fault:
        # Its only files are those that it spills to, so the disk is at fault, and not the query.
        raise disk_fault(fault, folder) or OSError(str(fault)) from None
    except (duckdb.Error, ConfigError, pa.ArrowInvalid) as fault:
        raise Refused(QUERY_FAILED(cells={"config": model.file, "message": fault})) from None
    columns = [
        ServedColumn(one.column.name, one.column.type.value, None, one.scale, one.column.unit) for one in outputs
    ]
    report = _report(model, outputs, writer.tally, baseline)
    report = with_own_expectations(report, model.expect, writer.rule_results, writer.served, redact)
    return Loaded(report, columns, writer.served, writer.quarantined, categories={}, readings={})


def check_query(home: Home, model: Dataset) -> None:
    """Raise a ConfigError if a model's query names a table or a column that is not there. It is not run."""
    inputs = find_inputs(home, model_inputs(model))
    check_release_order(str(model.source.sql), inputs)
    try:
        with confined(home.path, inputs) as connection:
            _served_names(connection.sql(str(model.source.sql)).columns)
    except duckdb.Error as fault:
        raise ConfigError(str(fault)) from None


def _run_query(connection: duckdb.DuckDBPyConnection, model: Dataset) -> list[_Output]:
    """Run the query once, into the table `result` with columns c0, c1 and so on, and say how to serve each."""
    query = connection.sql(str(model.source.sql))
    names = _served_names(query.columns)
    declared = {column.name: column for column in model.columns}
    for name in [*model.key, *declared]:
        if name not in names:
            raise ConfigError(f"The config names {name}, but the query's columns are {', '.join(names)}.")
    numbered = ", ".join(f"c{place}" for place in range(len(names)))
    connection.execute(f"CREATE TABLE result ({numbered}) AS {model.source.sql}")
    outputs = []
    for place, (name, kind) in enumerate(zip(names, query.types, strict=True)):
        output = _typed(connection, name, f"c{place}", kind)
        outputs.append(_with_rules(output, declared[name]) if name in declared else output)
    return outputs


def _served_names(selected: Sequence[str]) -> list[str]:
    """The query's column names, in snake_case as every dataset's are."""
    names: list[str] = []
    own = [snake_case(name) for name in selected if name not in _LINEAGE_NAMES]
    for position, given in enumerate(selected, start=1):
        if given in _LINEAGE_NAMES:
            name = _LINEAGE_NAMES[given]
            names.append(f"{name}_{position}" if name in names or name in own else name)
        elif not (name := snake_case(given)) or name in names:
            raise ConfigError(f"Column {position} of the query, {given}, needs a name of its own. Give it one with AS.")
        else:
            names.append(name)
    return names


def _typed(connection: duckdb.DuckDBPyConnection, name: str, value: str, kind: duckdb.sqltypes.DuckDBPyType) -> _Output:
    """A column of the result, in the one of a dataset's six types that holds its values."""

    def output(served_type: ColumnType, sql_type: str, scale: int | None = None) -> _Output:
        return _Output(Column(name=name, type=served_type), f"{value}::{sql_type}", scale)

    if kind.id in _LARGE_INTEGERS:
        too_large = f"SELECT 1 FROM result WHERE {value} IS NOT NULL AND TRY_CAST({value} AS BIGINT) IS NULL LIMIT 1"
        if connection.execute(too_large).fetchall():
            return output(ColumnType.DECIMAL, "DECIMAL(38, 0)", 0)
    if kind.id in _SMALL_INTEGERS | _LARGE_INTEGERS:
        return output(ColumnType.INTEGER, "BIGINT")
    if kind.id == "decimal":
        return output(ColumnType.DECIMAL, str(kind), int(str(dict(kind.children)["scale"])))
    if kind.id == "double":
        return _float_as_decimal(connection, name, value)
    if kind.id == "float":
        # By way of its text, or 0.1 would become 0.100000001.
        return _float_as_decimal(connection, name, f"{value}::VARCHAR::DOUBLE")
    if kind.id.startswith("timestamp"):
        return output(ColumnType.TIMESTAMP, "TIMESTAMP")
    if kind.id in ("date", "boolean"):
        return output(ColumnType(kind.id), str(kind))
    return output(ColumnType.TEXT, "VARCHAR")


def _float_as_decimal(connection: duckdb.DuckDBPyConnection, name: str, value: str) -> _Output:
    """Division gives floating point, which no dataset has. It becomes a decimal with the scale that it needs."""
    decimals = " ".join(f"WHEN round(x, {scale}) = x THEN {scale}" for scale in range(_FLOAT_DIGITS))
    ((scale, smallest, largest, not_finite),) = connection.execute(f"""
        SELECT coalesce(max(CASE {decimals} ELSE {_FLOAT_DIGITS} END) FILTER (isfinite(x)), 0),
            min(abs(x)) FILTER (isfinite(x) AND x != 0), max(abs(x)) FILTER (isfinite(x)), count_if(NOT isfinite(x))
        FROM (SELECT {value} AS x FROM result)""").fetchall()
    if scale == _FLOAT_DIGITS:
        scale = max(scale, _FLOAT_DIGITS - 1 - math.floor(math.log10(smallest)))
    whole_digits = len(str(int(largest or 0))) + 1
    scale = max(min(scale, 38 - whole_digits), 0)
    # A double holds 15 digits. For more, the cast would invent some, and the number's shortest text does not.
    is_short = whole_digits + scale <= 15
    cast = f"{value}::DECIMAL(18, {scale})" if is_short else f"{value}::VARCHAR::DECIMAL(38, {scale})"
    log.debug("the floating-point column %s is served with %d decimals", name, scale)
    column = Column(name=name, type=ColumnType.DECIMAL)
    if not not_finite:
        return _Output(column, cast, scale)
    return _Output(column, f"CASE WHEN isfinite({value}) THEN {cast} END", scale, f"NOT isfinite({value})")


def _with_rules(output: _Output, declared: Column) -> _Output:
    """Give a column the config's description and rules. A declared type is checked, since only the query sets it."""
    actual = output.column.type
    if declared.type is ColumnType.DECIMAL:
        fits = actual.is_numeric
    elif declared.type is ColumnType.TIMESTAMP:
        fits = actual.is_temporal
    else:
        fits = declared.type in (actual, ColumnType.TEXT)
    if not fits:
        raise ConfigError(f"The config takes {declared.name} to be {declared.type}, but the query gives {actual}.")
    keys = declared.model_dump(exclude_defaults=True) | {"type": actual}
    return _Output(parse(Column, keys, declared.name), output.sql, output.scale, output.not_finite_sql)


def _rows_sql(connection: duckdb.DuckDBPyConnection, model: Dataset, outputs: Sequence[_Output]) -> str:
    """The typed rows with their numbers, and the marks that `_PartWriter` needs where any row has one."""
    selected = [f"{one.sql} AS {quote_name(one.column.name)}" for one in outputs] + ["rowid + 1 AS _row"]
    for one in outputs:
        if one.not_finite_sql:
            selected.append(f"coalesce({one.not_finite_sql}, false) AS {quote_name('_failed_' + one.column.name)}")
    rows = f"SELECT {', '.join(selected)} FROM result"
    key = ", ".join(map(quote_name, model.key))
    if not key or not _may_repeat(connection, f"SELECT hash({key}) FROM ({rows})"):
        return rows
    is_repeat = f"row_number() OVER (PARTITION BY {key} ORDER BY _row) > 1"
    return f"SELECT *, {is_repeat} AS _is_repeat FROM ({rows}) ORDER BY _row"


def _may_repeat(connection: duckdb.DuckDBPyConnection, hashes_sql: str) -> bool:
    """Whether two rows have the same hash. Sorting the hashes takes a third of the time that grouping the keys does."""
    hashes = np.sort(connection.sql(hashes_sql).to_arrow_table().column(0).to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any())


class _PartWriter:
    """Applies the row rules to each batch of the result, counts, and writes the served and the quarantined rows."""

    def __init__(self, model: Dataset, outputs: Sequence[_Output], folder: Path) -> None:
        self._model = model
        self._columns = [one.column for one in outputs]
        self._folder = folder
        self.tally = Tally()
        self.rule_results: list[RowResults] = []
        self.served: list[Path] = []
        self.quarantined: list[Path] = []

    def write(self, batches: pa.RecordBatchReader) -> None:
        writing: list[Future[None]] = []
        with ThreadPoolExecutor(2) as pool:
            for batch in batches:
                served, quarantined = self._split(batch)
                writing.append(pool.submit(self._write_part, served, self._new_part(self.served)))
                if quarantined:
                    self._write_part(quarantined, self._new_part(self.quarantined))
                # Waiting keeps no more than two batches in memory.
                if len(writing) > 1:
                    writing.pop(0).result()
        for part in writing:
            part.result()
        if not self.served:
            names = [column.name for column in self._columns]
            self._write_part(_with_lineage(batches.schema.empty_table(), names), self._new_part(self.served))
        if not self.quarantined:
            self._write_part(quarantine.SCHEMA.empty_table(), self._new_part(self.quarantined))

    def _new_part(self, parts: list[Path]) -> Path:
        parts.append(new_path(self._folder, "part"))
        return parts[-1]

    @staticmethod
    def _write_part(rows: pa.Table, path: Path) -> None:
        sync(write_part(rows, path))

    def _split(self, batch: pa.RecordBatch) -> tuple[pa.Table, pa.Table | None]:
        verdicts = self._judge(batch)
        served = batch if verdicts.is_served.all() else batch.filter(arrow_flags(verdicts.is_served))
        self.tally.counts.update(verdicts.outcomes(slice(None)))
        self.tally.reasons.update({code: int(rows.sum()) for code, rows in verdicts.rows_by_code().items()})
        for code, rows in verdicts.rows_by_code(Action.REJECT).items():
            self.tally.rejections[code] += int(rows.sum())
        for column in self._columns:
            self.tally.columns[column.name]["nulls"] += served[column.name].null_count
        rows = _with_lineage(pa.table(served), [column.name for column in self._columns])
        return rows, self._quarantine(batch, verdicts) if len(served) < len(batch) else None

    def _judge(self, batch: pa.RecordBatch) -> Verdicts:
        verdicts = Verdicts(self._model, is_padding=np.zeros(len(batch), bool))
        for column in self._columns:
            values, counts = batch[column.name], self.tally.columns[column.name]
            counts["present"] += len(values) - values.null_count
            if (mark := f"_failed_{column.name}") in batch.schema.names:
                counts.update(present=batch[mark].true_count, cast_failed=batch[mark].true_count)
                verdicts.add("cast_failed", flags(batch[mark]), column.name)
            if column.required:
                verdicts.add("missing_required", ~present(values), column.name)
            for code, is_broken in broken_rules(column, None, values):
                verdicts.add(code, is_broken, column.name)
        if rules := self._model.expect.rows:
            is_unexpected, results = check_rows(rules, pa.table(batch).select([c.name for c in self._columns]))
            verdicts.add("unexpected", is_unexpected)
            self.rule_results.append(results)
        if "_is_repeat" in batch.schema.names:
            verdicts.add("duplicate_key", flags(batch["_is_repeat"]))
        return verdicts

    def _quarantine(self, batch: pa.RecordBatch, verdicts: Verdicts) -> pa.Table:
        rows = pa.table(batch.filter(arrow_flags(verdicts.is_quarantined)))
        cells = ", ".join(f"{quote_name(c.name)} := coalesce({quote_name(c.name)}::VARCHAR, '')" for c in self._columns)
        with duckdb.connect() as connection:
            payload = connection.from_arrow(rows).select(f"to_json(struct_pack({cells}))::VARCHAR").to_arrow_table()
        table = _with_lineage(rows, []).append_column("raw_payload", payload.column(0))
        key = [rows[name].combine_chunks() for name in self._model.key]
        for name, values in quarantine.reason_columns(verdicts, key).items():
            table = table.append_column(name, values)
        # Only a total has a `why`, and a model sets none aside.
        return table.append_column("why", pa.nulls(len(table), pa.string())).select(quarantine.SCHEMA.names)


def _with_lineage(rows: pa.Table, names: Sequence[str]) -> pa.Table:
    """These columns and the lineage columns. A model's row comes from no file or sheet."""
    nothing = pa.nulls(len(rows), pa.string())
    lineage = {"_source_file_id": nothing, "_sheet": nothing, "_row": rows["_row"]}
    return pa.table({name: rows[name] for name in names} | lineage)


def _report(model: Dataset, outputs: Sequence[_Output], tally: Tally, baseline: Baseline | None) -> dict[str, Any]:
    served = tally.counts["rows_served"]
    columns, warnings = {}, []
    for column in (one.column for one in outputs):
        counts = tally.columns[column.name]
        columns[column.name] = {
            "nulls": counts["nulls"],
            "completeness_pct": (served - counts["nulls"]) * 10_000 // served / 100 if served else 0,
            "cast_failed": counts["cast_failed"],
            "ambiguous_separator": 0,
            **({"unit": column.unit} if column.unit else {}),
        }
        if counts["cast_failed"]:
            warnings.append(NOT_FINITE(column=column.name, rows=counts["cast_failed"]))
    failures = _failures(model, tally, baseline)
    report: dict[str, Any] = {
        "measured": True,
        "title": None,
        **{name: tally.counts[name] for name in REPORT_COUNTS},
        "columns": columns,
        "reasons": dict(commonest(+tally.reasons, None)),
        "control_totals": [],
        "drift": {"new_columns": [], "vanished": {}},
        "gate": {"passed": not failures},
        "files": [],
    }
    return with_gate_problems(with_warnings(report, warnings), failures)


def _failures(model: Dataset, tally: Tally, baseline: Baseline | None) -> list[Problem]:
    """A dataset's gate, except that a single repeated key fails it: no file is to blame, so the query is wrong."""
    if not tally.counts["source_rows"]:
        return [NO_RESULT()]
    failures = exceeded_limits(model, tally, {}, baseline.rows if baseline else None)
    if repeated := tally.rejections["duplicate_key"]:
        failures.insert(0, REPEATED_KEY(rows=repeated, key=model.key))
    return failures
