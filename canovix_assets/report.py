"""The quality report of a load. It is typed JSON: the same value is stored in the ledger, served and shown.

A report that an earlier version stored may lack the lists of problems, the `title` and the units.
"""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

#: What `Problem.to_json` gives.
ProblemJson = dict[str, Any]


class RowCounts(TypedDict):
    """Every row below the header is served, rejected, set aside or padding."""

    source_rows: int
    rows_served: int
    rows_rejected: int
    rows_set_aside: int
    padding_rows_dropped: int


class Miss(TypedDict):
    """A value that failed its cast, or that a transform could not resolve."""

    value: str
    rows: int


class ColumnReport(TypedDict):
    nulls: int
    completeness_pct: float
    cast_failed: int
    #: How many values are written like `1.234`, and what settled their meaning.
    ambiguous_separator: int
    decided_by: NotRequired[str]
    unresolved: NotRequired[int]
    misses: NotRequired[list[Miss]]
    unit: NotRequired[str]
    #: The file's own unit, where the config gives another.
    stated_unit: NotRequired[str]
    masked: NotRequired[bool]


class ControlTotalReport(TypedDict):
    column: str
    stated: float
    computed: float
    agrees: bool


class Drift(TypedDict):
    #: The headers that no declared column reads.
    new_columns: list[str]
    #: By column, the values that the release before had and this one lacks.
    vanished: dict[str, list[str]]


class GateReport(TypedDict):
    passed: bool
    #: Each reason as the operator's sentence, and in the same order as a problem.
    reasons: list[str]
    problems: list[ProblemJson]
    accepted: NotRequired[bool]


class SkippedReport(TypedDict):
    """A file, archive member or sheet that was left out."""

    name: str
    reason: str
    problem: ProblemJson


class FileReport(RowCounts):
    name: str
    id: str
    checksum: str
    #: What was detected: `container` and `header_rows`, and for text `encoding`, `delimiter` and `quote`.
    format: dict[str, Any]
    sheets: list[str]
    skipped: list[SkippedReport]


class ExpectationReport(TypedDict):
    #: A built-in expectation's name, or the SQL of a dataset's own rule.
    name: str
    holds: bool
    problem: ProblemJson | None


class PatchReport(TypedDict):
    #: Its place among the config's patches, from 1.
    patch: int
    column: str
    #: How many served cells it changed.
    cells: int
    reason: str


class StoredRows(TypedDict):
    """How many rows the served table and the quarantine hold."""

    rows_served: int
    rows_rejected: int
    rows_set_aside: int


class UnpivotReport(StoredRows):
    """The counts in long form, where each value is a row. The report's other counts are of source rows."""

    #: How many columns became rows.
    columns: int


class QualityReport(RowCounts):
    measured: bool
    #: The table's caption.
    title: str | None
    values_repaired: int
    null_tokens_converted: int
    columns: dict[str, ColumnReport]
    #: How many rows have each reason code.
    reasons: dict[str, int]
    control_totals: list[ControlTotalReport]
    drift: Drift
    gate: GateReport
    #: Each warning as the operator's sentence, and in the same order as a problem.
    warnings: list[str]
    warning_problems: list[ProblemJson]
    files: list[FileReport]
    unpivot: NotRequired[UnpivotReport]
    #: These are added by whoever ran the load.
    ingestion: NotRequired[dict[str, Any]]
    expectations: NotRequired[list[ExpectationReport]]
    #: The run that the built-in expectations compared this one with, and the periods missing between them.
    compared_with: NotRequired[dict[str, Any]]
    #: Those for this release, if the config has any.
    patches: NotRequired[list[PatchReport]]


def stored_rows(report: Mapping[str, Any]) -> StoredRows:
    """How many rows a load stored. They are its source rows, unless `unpivot` made several of each."""
    counts = report.get("unpivot") or report
    return {
        "rows_served": counts["rows_served"],
        "rows_rejected": counts["rows_rejected"],
        "rows_set_aside": counts["rows_set_aside"],
    }
