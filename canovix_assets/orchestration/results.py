"""One load as Dagster shows it: the metadata of its assets and the results of its checks.

The Dagster UI has no login and keeps what it was given, so nothing here shows a dropped or undeclared column.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg

from canovix_assets.config.dataset import Dataset
from canovix_assets.config.reasons import REASONS
from canovix_assets.counts import ROW_COUNTS, RUN_COUNTS
from canovix_assets.digests import fingerprint
from canovix_assets.findings.analysis import Analysis
from canovix_assets.findings.stored import analyse_dataset, read_findings
from canovix_assets.maintenance.verifying import check_run
from canovix_assets.orchestration import internals
from canovix_assets.orchestration.naming import asset_key, partition_of, served_key
from canovix_assets.phrases import shortened
from canovix_assets.querying.redaction import payload_redactor, redacted_url
from canovix_assets.report import stored_rows
from canovix_assets.report_problems import broken_expectations, public_report
from canovix_assets.semantics.personal import redact
from canovix_assets.store import catalog
from canovix_assets.store.connection import bare
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home
from canovix_assets.store.sql import quote_name
from canovix_assets.store.views import quarantine_sql, rows_sql

Metadata = dict[str, Any]
Result = dg.MaterializeResult[None] | dg.AssetCheckResult | dg.AssetCheckEvaluation

GATE = "quality_gate"
CHECKS = {
    GATE: "The load is sound enough to serve. If it is not, the last good one stays served.",
    "reconciled": "Each row of each file is served, quarantined or padding, and the stored tables hold those counts.",
    "schema_drift": "The files have no undeclared column, and no category of the release before has vanished.",
    "control_totals": "The totals that the files state equal the sums of the served rows.",
    "expectations": "The release differs from the one before, none is missing, and the config's `expect` holds.",
}
#: A model has no files to reconcile, and no headers or totals.
_MODEL_CHECKS = (GATE, "expectations")
PREVIEW_ROWS = 10
MOST_LISTED = 50
LONGEST_CELL = 200
_SILVER_COUNTS = ("source_rows", "rows_rejected", "rows_set_aside", "padding_rows_dropped", "values_repaired")
#: Only what is markup where it stands, because the run's log shows the same text unrendered.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=\d)[.)](?= )")
#: The UI links what looks like an address, escaped or not. An invisible joiner inside one stops it.
_ADDRESS = re.compile(r"@|:(?=/)|(?i:www)(?=\.)")


def literal(text: str) -> str:
    """Markdown that shows `text` as it is, on one line."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return _ADDRESS.sub("\\g<0>\u2060", escaped)


def paragraphs(lines: Iterable[str]) -> str:
    return "\n\n".join(literal(line) for line in lines)


def _table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MarkdownMetadataValue:
    lines = [[literal(name) for name in names], ["---"] * len(names)]
    for row in rows:
        lines.append(["" if cell is None else literal(shortened(str(cell), LONGEST_CELL)) for cell in row])
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(cells)} |" for cells in lines))


def _bullets(lines: Iterable[str]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md("\n".join(f"- {literal(line)}" for line in lines))


def checks_of(dataset: Dataset) -> Collection[str]:
    return _MODEL_CHECKS if dataset.is_model else CHECKS


def visible_columns(dataset: Dataset) -> dict[str, str] | None:
    """By name, the `personal` setting of each column that may be shown. None if no column is declared: then all may."""
    # A model's `columns` only describe some of those that its query gives.
    if not dataset.columns or dataset.is_model:
        return None
    return {column.name: column.personal for column in dataset.columns if column.personal != "drop"}


def newly_hidden(before: Mapping[str, str], now: Mapping[str, str] | None) -> set[str]:
    """The columns that were shown `before`, and are `now` dropped, undeclared or no longer kept in clear."""
    hidden = set()
    for name, personal in before.items():
        setting = "mask" if now is None else now.get(name)
        if setting is None or (personal, setting) == ("keep", "mask"):
            hidden.add(name)
    return hidden


def raw_result(home: Home, dataset_id: str, file_ids: Sequence[str]) -> dg.MaterializeResult[None]:
    metadata, version = _raw_metadata(home, dataset_id, file_ids), dg.DataVersion(fingerprint(list(file_ids)))
    return dg.MaterializeResult(asset_key=asset_key(dataset_id, "raw"), metadata=metadata, data_version=version)


def _raw_metadata(home: Home, dataset_id: str, file_ids: Sequence[str]) -> Metadata:
    stored = catalog.dataset(home, dataset_id)
    files = catalog.source_files(home, file_ids)
    rows = []
    for file in files[:MOST_LISTED]:
        name, url = redact([file.name, redacted_url(stored, file.url, is_public=False)])
        rows.append((name, f"{file.size:,}", file.checksum, f"{file.fetched_at:%Y-%m-%d %H:%M}", url))
    source = rows[0][-1]
    return {
        "source": dg.MetadataValue.url(source) if source.startswith(("http://", "https://")) else source,
        "files": len(files),
        "bytes": sum(file.size for file in files),
        "archived": _table(["File", "Bytes", "SHA-256", "Fetched (UTC)", "From"], rows),
    }


@dataclass(frozen=True)
class CheckVerdict:
    """How one check came out."""

    faults: Sequence[str]
    metadata: Metadata
    is_error: bool = False

    def result(self, dataset: Dataset, name: str) -> dg.AssetCheckResult:
        return dg.AssetCheckResult(
            asset_key=served_key(dataset),
            check_name=name,
            passed=not self.faults,
            severity=dg.AssetCheckSeverity.ERROR if self.is_error else dg.AssetCheckSeverity.WARN,
            description=paragraphs(self.faults[:MOST_LISTED]) or None,
            metadata=self.metadata,
        )


def as_evaluation(
    instance: dg.DagsterInstance, result: dg.AssetCheckResult, partition: str | None
) -> dg.AssetCheckEvaluation:
    """A check's result as an event, for where Dagster cannot make one: with no run, or in a run with no partition."""
    key = result.asset_key
    assert key
    # The UI counts a check only when it points at the newest materialization of its partition.
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    newest = instance.fetch_materializations(wanted, limit=1).records
    return dg.AssetCheckEvaluation(
        asset_key=key,
        check_name=str(result.check_name),
        passed=result.passed,
        metadata=result.metadata,
        target_materialization_data=internals.check_target(newest[0]) if newest else None,
        severity=result.severity,
        description=result.description,
        partition=partition,
    )


def combined_verdicts(loads: Sequence["MirroredLoad"], checks: Collection[str]) -> dict[str, CheckVerdict]:
    """Each check over several releases. It fails if it fails for any, and each fault names its release."""
    by_release = {load.run.release: load.verdicts(checks) for load in loads}
    combined = {}
    for name in (name for name in CHECKS if name in checks):
        verdicts = {release: found[name] for release, found in by_release.items() if name in found}
        faults = [f"{release}: {fault}" for release, verdict in verdicts.items() for fault in verdict.faults]
        is_error = any(verdict.is_error and verdict.faults for verdict in verdicts.values())
        combined[name] = CheckVerdict(faults, {"releases_checked": len(verdicts)}, is_error)
    return combined


@dataclass(frozen=True)
class MirroredLoad:
    """A run of the ledger, under the dataset's config as it now stands, which may hide more than the run's own did."""

    home: Home
    dataset: Dataset
    run: Run

    @cached_property
    def hidden(self) -> set[str]:
        """The run's columns that may no longer be shown."""
        settings = visible_columns(catalog.run_config(self.home, self.run)) or {}
        shown = {column["name"]: settings.get(column["name"], "mask") for column in self.run.columns}
        return newly_hidden(shown, visible_columns(self.dataset))

    @cached_property
    def new_headers(self) -> list[str]:
        return list(self._stored_report.get("drift", {}).get("new_columns", ()))

    @cached_property
    def withholds_cells(self) -> bool:
        """Whether the files may hold a cell that is not to be shown. Of a refused file, no one knows."""
        drops_any = any(column.personal == "drop" for column in self.dataset.columns)
        is_unknown = visible_columns(self.dataset) is not None and not self._stored_report["measured"]
        return bool(self.hidden or self.new_headers) or drops_any or is_unknown

    @cached_property
    def _stored_report(self) -> dict[str, Any]:
        return catalog.report(self.home, self.run)

    @cached_property
    def report(self) -> dict[str, Any]:
        dropped = self.hidden | {column.name for column in self.dataset.columns if column.personal == "drop"}
        every_cell = not self.withholds_cells
        report = public_report(
            self._stored_report, serves_every_cell=every_cell, dropped=dropped, home=str(self.home.path)
        )
        ingestion = report.get("ingestion")
        if ingestion and ingestion["source_url"]:
            url = redacted_url(catalog.dataset(self.home, self.dataset.id), ingestion["source_url"], is_public=False)
            report["ingestion"] = ingestion | {"source_url": url}
        return report

    @property
    def failure(self) -> str:
        """Why the load is not published."""
        return f"{self.dataset.id} {self.run.release} is not published. {' '.join(self.report['gate']['reasons'])}"

    def results(self, stages: Collection[str], checks: Collection[str], analyse: bool = False) -> Iterator[Result]:
        """Yield these stages and checks. With `analyse`, search for error patterns if no one has.

        Each is made only when it is asked for, so the UI shows the load before that slower search ends.
        """
        is_measured = self.report["measured"]
        if "raw" in stages:
            yield raw_result(self.home, self.dataset.id, self.run.file_ids)
        served = served_key(self.dataset).path[-1]
        if served in stages and self.run.status == "published":
            yield self._made(served, self._served(served))
        for name, verdict in self.verdicts(checks).items():
            yield verdict.result(self.dataset, name)
        if "quarantine" in stages and is_measured:
            yield self._made("quarantine", self._quarantine())
        if "quality" in stages and is_measured:
            yield self._made("quality", self._quality() | self._findings(analyse))

    def _made(self, stage: str, metadata: Metadata) -> Result:
        # The version is the load's, so showing the same load again puts nothing downstream out of date.
        key, version = asset_key(self.dataset.id, stage), dg.DataVersion(self.run.id)
        return dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)

    def _row_count(self, count: int) -> Metadata:
        return {"dagster/partition_row_count" if partition_of(self.run.release) else "dagster/row_count": count}

    def _served(self, schema: str) -> Metadata:
        columns = []
        for column in self.run.columns:
            if column["name"] not in self.hidden:
                origin = ", ".join(filter(None, (column["source"], column["unit"])))
                columns.append(dg.TableColumn(column["name"], column["type"], literal(origin)))
        names = [*(column.name for column in columns), "_row"]
        cells = ", ".join(f"{quote_name(name)}::VARCHAR" for name in names)
        with bare(self.home) as connection:
            rows = connection.execute(f"SELECT {cells} FROM ({rows_sql(self.home, [self.run])}) LIMIT {PREVIEW_ROWS}")
            preview = _table(names, rows.fetchall())
        metadata = {
            **self._row_count(stored_rows(self.report)["rows_served"]),
            "dagster/column_schema": dg.TableSchema(columns),
            "dagster/table_name": f"{schema}.{self.dataset.id}",
            **{name: self.report[name] for name in _SILVER_COUNTS},
            "preview": preview,
            "load": self.run.id,
        }
        if self.run.file_ids:
            metadata["source"] = _raw_metadata(self.home, self.dataset.id, self.run.file_ids[:1])["source"]
        elif self.report["warnings"]:
            # A model has no `quality` asset to show them.
            metadata["warnings"] = _bullets(self.report["warnings"])
        return metadata

    def _quarantine(self) -> Metadata:
        counts = {name: self.report[name] for name in ("rows_rejected", "rows_set_aside")}
        metadata = self._row_count(sum(counts.values())) | counts
        metadata |= {"dagster/table_name": f"quarantine.{self.dataset.id}", "load": self.run.id}
        if any(counts.values()):
            metadata |= {"commonest_reasons": self._reasons(), "preview": self._quarantine_preview()}
        return metadata

    def _quarantine_preview(self) -> dg.MarkdownMetadataValue:
        with bare(self.home) as connection:
            found = connection.sql(quarantine_sql(self.home, [self.run])).limit(PREVIEW_ROWS)
            records = [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]
        redactor = payload_redactor(self.home, catalog.dataset(self.home, self.dataset.id), self.run)
        rows = []
        for record in records:
            # The redactor knows the config that was loaded, and not an edit that has hidden a column since.
            cells = None if self.hidden else redactor.redact(record)["raw_payload"]
            published = "withheld" if cells is None else "; ".join(f"{name}: {cell}" for name, cell in cells.items())
            rows.append((record["_sheet"], record["_row"], ", ".join(record["reason_codes"]), published))
        return _table(["_sheet", "_row", "reasons", "as_published"], rows)

    def _reasons(self) -> dg.MarkdownMetadataValue:
        rows = [(code, f"{count:,}", REASONS[code].meaning) for code, count in self.report["reasons"].items()]
        return _table(["Reason", "Rows", "Meaning"], rows)

    def _quality(self) -> Metadata:
        columns = []
        for name, column in self.report["columns"].items():
            counts = f"{column['nulls']:,}", f"{column['cast_failed']:,}"
            columns.append((name, f"{column['completeness_pct']:g}%", *counts))
        gate = "passed" if self.report["gate"]["passed"] else "failed"
        metadata: Metadata = {"gate": "accepted" if self.run.accepted else gate}
        if self.report["warnings"]:
            metadata["warnings"] = _bullets(self.report["warnings"])
        metadata["columns"] = _table(["Column", "Complete", "Nulls", "Unreadable"], columns)
        return metadata | {"report": dg.MetadataValue.json(self.report)}

    def _findings(self, analyse: bool) -> Metadata:
        analysis = self._analysis(analyse)
        if not analysis.analysed:
            return {"findings": f"Not analysed. {analysis.reason}"}
        metadata: Metadata = {"findings": analysis.summary, "error_patterns": len(analysis.found)}
        if analysis.found:
            rows = [(one.column, one.error_type, f"{one.rows:,}", one.description) for one in analysis.found]
            metadata["patterns"] = _table(["Column", "Kind", "Rows", "Pattern"], rows[:MOST_LISTED])
        if analysis.faults:
            metadata["unfinished_checks"] = _bullets(analysis.faults)
        return metadata

    def _analysis(self, analyse: bool) -> Analysis:
        if self.run.status != "published":
            return Analysis("It was not published.")
        if self.hidden:
            return Analysis("The config has hidden a column since this load.")
        analysis = (analyse_dataset if analyse else read_findings)(self.home, self.dataset.id, self.run.release)
        return analysis.public() if self.withholds_cells else analysis

    def verdicts(self, checks: Collection[str]) -> dict[str, CheckVerdict]:
        """The verdicts of these checks, by name. Files that could not be read give only the gate's."""
        judges = {GATE: self._gate}
        if self.report["measured"]:
            judges["reconciled"] = self._reconciled
            judges["schema_drift"] = self._drift
            judges["control_totals"] = self._totals
            judges["expectations"] = self._expectations
        return {name: judge() for name, judge in judges.items() if name in checks}

    def _expectations(self) -> CheckVerdict:
        faults = [str(problem) for problem in broken_expectations(self.report)]
        return CheckVerdict(faults, {"expectations_checked": len(self.report.get("expectations", ()))})

    def _gate(self) -> CheckVerdict:
        metadata = {name: self.report[name] for name in RUN_COUNTS} if self.report["measured"] else {}
        if self.report["reasons"]:
            metadata["commonest_reasons"] = self._reasons()
        # A failure that a person has accepted is still a failure, but it blocks nothing.
        return CheckVerdict(self.report["gate"]["reasons"], metadata, is_error=not self.run.accepted)

    def _reconciled(self) -> CheckVerdict:
        with bare(self.home) as connection:
            faults = [f"It {damage.problem}. {damage.remedy}" for damage in check_run(self.home, self.run, connection)]
        rows = [[file["name"], *(f"{file[name]:,}" for name in ROW_COUNTS)] for file in self.report["files"]]
        files = _table(["File", "Rows", "Served", "Rejected", "Set aside", "Padding"], rows[:MOST_LISTED])
        return CheckVerdict(faults, {"files": files}, is_error=True)

    def _drift(self) -> CheckVerdict:
        faults = []
        # Only a load that was published shows that its headers are not cells.
        if self.run.status == "published":
            faults += [f"The column {header!r} is not declared." for header in self.new_headers]
        elif self.new_headers:
            faults.append("A column is not declared. `canovix quality` names it.")
        for name, values in self.report["drift"]["vanished"].items():
            faults.append(f"{name} no longer has {', '.join(values)}.")
        return CheckVerdict(faults, {})

    def _totals(self) -> CheckVerdict:
        faults, rows = [], []
        for total in self.report["control_totals"]:
            column, stated, computed = total["column"], f"{total['stated']:,}", f"{total['computed']:,}"
            rows.append((column, stated, computed))
            if not total["agrees"]:
                faults.append(f"The total for {column} is {stated}, but the rows add up to {computed}.")
        metadata: Metadata = {"totals_compared": len(rows)}
        if rows:
            metadata["totals"] = _table(["Column", "Stated", "Computed"], rows[:MOST_LISTED])
        return CheckVerdict(faults, metadata)
