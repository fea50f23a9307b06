"""A dataset's own `expect` rules: SQL conditions on each row, and on the whole table.

The SQL sees the served columns of one release and nothing else: no file, no network and no other table.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from canovix_assets.config.table import Expect
from canovix_assets.errors import Refused
from canovix_assets.normalize.buffers import Flags
from canovix_assets.problems import Problem, ProblemKind
from canovix_assets.report_problems import Expectation, with_expectations

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

UNEXPECTED_ROWS = ProblemKind("unexpected_rows", "The rule `{rule}` does not hold in {rows:row|rows}.")
UNEXPECTED_TABLE = ProblemKind("unexpected_table", "The rule `{rule}` does not hold for the table.")
BAD_RULE = ProblemKind(
    "bad_rule", "The rule `{rule}` cannot be checked: {message}", public="The rule `{rule}` cannot be checked."
)
_ROW_INDEX = "_row_index"
#: Takes the personal numbers out of some texts.
Redact = Callable[[Sequence[str]], list[str]]


@dataclass
class RowResults:
    """What the row rules found in some rows."""

    #: How many rows break each rule.
    broken: Counter[str] = field(default_factory=Counter)
    #: DuckDB's message for each rule that could not be run.
    errors: dict[str, str] = field(default_factory=dict)


def check_rows(rules: Sequence[str], rows: pa.Table) -> tuple[Flags, RowResults]:
    """Which rows break any rule, and the count for each. A rule that gives NULL is not broken."""
    import duckdb

    is_unexpected, results = np.zeros(len(rows), bool), RowResults()
    with _confined() as connection:
        numbered = connection.from_arrow(rows.append_column(_ROW_INDEX, pa.array(np.arange(len(rows)))))
        for rule in rules:
            try:
                # A filter allows no aggregate or window, whose value would depend on where a block ends.
                breaking = numbered.filter(~duckdb.SQLExpression(rule)).select(_ROW_INDEX).fetchnumpy()[_ROW_INDEX]
            except duckdb.Error as fault:
                results.errors[rule] = _message(fault)
                continue
            is_unexpected[breaking] = True
            results.broken[rule] = len(breaking)
    return is_unexpected, results


def with_own_expectations(
    report: Mapping[str, Any], expect: Expect, row_results: Sequence[RowResults], silver: Sequence[Path], redact: Redact
) -> dict[str, Any]:
    """The report with the outcome of each rule. A broken table rule, or a rule that cannot be run, fails the gate."""
    outcomes = [_row_outcome(rule, row_results) for rule in expect.rows]
    if expect.table and report["rows_served"]:
        outcomes += _table_outcomes(expect.table, silver)
    return with_expectations(report, [_redacted(one, redact) for one in outcomes]) if outcomes else dict(report)


def _redacted(outcome: Expectation, redact: Redact) -> Expectation:
    """A rule's text is served with the report, and may name a person."""
    [name] = redact([outcome.name])
    problem = outcome.problem and outcome.problem.masked(lambda text: redact([text])[0])
    return outcome._replace(name=name, problem=problem)


def _row_outcome(rule: str, results: Sequence[RowResults]) -> Expectation:
    for result in results:
        if rule in result.errors:
            return Expectation(rule, _bad_rule(rule, result.errors[rule]), fails_gate=True)
    rows = sum(result.broken[rule] for result in results)
    return Expectation(rule, UNEXPECTED_ROWS(rule=rule, rows=rows) if rows else None)


def conditions_met(conditions: Sequence[str], silver: Sequence[Path], redact: Redact) -> list[str]:
    """Those of some conditions on the whole table that hold. Raises Refused if one cannot be run."""
    outcomes = _table_outcomes(conditions, silver) if conditions and silver else []
    for outcome in outcomes:
        if (problem := _redacted(outcome, redact).problem) and problem.is_a(BAD_RULE):
            raise Refused(problem)
    return [outcome.name for outcome in outcomes if outcome.problem is None]


def _table_outcomes(rules: Sequence[str], silver: Sequence[Path]) -> list[Expectation]:
    import duckdb
    import pyarrow.dataset

    outcomes = []
    with _confined() as connection:
        table = connection.from_arrow(pyarrow.dataset.dataset(list(silver)))
        for rule in rules:
            try:
                condition = duckdb.SQLExpression(rule).cast("BOOLEAN")
                # Beside count(*), a rule that is not about the whole table is an error.
                [(holds, _)] = table.select(condition, duckdb.SQLExpression("count(*)")).fetchall()
            except duckdb.Error as fault:
                problem: Problem | None = _bad_rule(rule, _message(fault))
            else:
                problem = None if holds else UNEXPECTED_TABLE(rule=rule)
            outcomes.append(Expectation(rule, problem, fails_gate=True))
    return outcomes


def _confined() -> "DuckDBPyConnection":
    import duckdb

    settings = {"enable_external_access": False, "python_enable_replacements": False, "lock_configuration": True}
    return duckdb.connect(config={**settings, "memory_limit": "512MB"})


def _bad_rule(rule: str, message: str) -> Problem:
    return BAD_RULE(rule=rule, cells={"message": message})


def _message(fault: Exception) -> str:
    """DuckDB's message, without the query that it quotes."""
    return " ".join(str(fault).split("\n\n")[0].split())[:300]
