"""The checks on silver, judged from a load's report and its files."""

from collections.abc import Iterator

import dagster as dg

from canovix_assets.counts import ROW_COUNTS, RUN_COUNTS
from canovix_assets.maintenance.verifying import check_run
from canovix_assets.orchestration.markdown import literal, table
from canovix_assets.orchestration.metadata import MOST_LISTED, Metadata, Report, reasons_table
from canovix_assets.orchestration.naming import asset_key
from canovix_assets.store.connection import bare
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home

GATE = "quality_gate"
DESCRIPTIONS = {
    GATE: "The load is sound enough to serve. If it is not, the last good one stays served.",
    "reconciled": "Each row of each file is served, quarantined or padding, and the stored tables hold those counts.",
    "schema_drift": "The files have no undeclared column, and no category of the release before has vanished.",
    "control_totals": "The totals that the files state equal the sums of the served rows.",
}


def check_results(home: Home, run: Run, report: Report) -> Iterator[dg.AssetCheckResult]:
    """Files that could not be read give only the gate's verdict."""
    yield _gate(run, report)
    if report["measured"]:
        yield from (_reconciled(home, run, report), _drift(run, report), _totals(run, report))


def _result(run: Run, name: str, faults: list[str], shown: Metadata, is_error: bool = False) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=asset_key(run.dataset_id, "silver"),
        check_name=name,
        passed=not faults,
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        description="\n\n".join(map(literal, faults)) or None,
        metadata=shown,
    )


def _gate(run: Run, report: Report) -> dg.AssetCheckResult:
    shown = {name: report[name] for name in RUN_COUNTS} if report["measured"] else {}
    if report["reasons"]:
        shown["commonest_reasons"] = reasons_table(report)
    # A failure that a person has accepted is still a failure, but it blocks nothing.
    return _result(run, GATE, report["gate"]["reasons"], shown, is_error=not run.accepted)


def _reconciled(home: Home, run: Run, report: Report) -> dg.AssetCheckResult:
    with bare(home) as connection:
        faults = [f"It {damage.problem}. {damage.remedy}" for damage in check_run(home, run, connection)]
    rows = [[file["name"], *(f"{file[name]:,}" for name in ROW_COUNTS)] for file in report["files"][:MOST_LISTED]]
    shown = {"files": table(["File", "Rows", "Served", "Rejected", "Set aside", "Padding"], rows)}
    return _result(run, "reconciled", faults, shown, is_error=True)


def _drift(run: Run, report: Report) -> dg.AssetCheckResult:
    drift = report["drift"]
    new = [f"The column {header!r} is not declared." for header in drift["new_columns"]]
    gone = [f"{name} no longer has {', '.join(values)}." for name, values in drift["vanished"].items()]
    return _result(run, "schema_drift", new + gone, {})


def _totals(run: Run, report: Report) -> dg.AssetCheckResult:
    totals = report["control_totals"]
    faults = [
        f"The total for {total['column']} is {total['stated']:,}, but the rows add up to {total['computed']:,}."
        for total in totals
        if not total["agrees"]
    ]
    rows = [(total["column"], f"{total['stated']:,}", f"{total['computed']:,}") for total in totals[:MOST_LISTED]]
    shown = {"totals": table(["Column", "Stated", "Computed"], rows)} if totals else {}
    return _result(run, "control_totals", faults, {"totals_compared": len(totals), **shown})
