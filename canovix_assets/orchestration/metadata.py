"""What each of a dataset's assets shows when it is materialized."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from canovix_assets.config.reasons import REASONS
from canovix_assets.findings.analysis import Analysis
from canovix_assets.orchestration.markdown import bullets, literal, table
from canovix_assets.orchestration.naming import partition_of
from canovix_assets.store import catalog
from canovix_assets.store.connection import bare
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home
from canovix_assets.store.views import quarantine_sql, rows_sql

PREVIEW_ROWS = 10
MOST_LISTED = 50
_SILVER_COUNTS = ("source_rows", "rows_rejected", "rows_set_aside", "padding_rows_dropped", "values_repaired")

Metadata = dict[str, Any]
Report = Mapping[str, Any]


def raw_metadata(home: Home, file_ids: Sequence[str]) -> Metadata:
    files = catalog.source_files(home, file_ids)
    rows = [(f.name, f"{f.size:,}", f.checksum, f"{f.fetched_at:%Y-%m-%d %H:%M}", f.url) for f in files[:MOST_LISTED]]
    source = files[0].url
    return {
        "source": dg.MetadataValue.url(source) if source.startswith(("http://", "https://")) else source,
        "files": len(files),
        "bytes": sum(file.size for file in files),
        "archived": table(["File", "Bytes", "SHA-256", "Fetched (UTC)", "From"], rows),
    }


def silver_metadata(home: Home, run: Run, report: Report) -> Metadata:
    columns = [dg.TableColumn(column["name"], column["type"], _origin(column)) for column in run.columns]
    rows = f"SELECT * EXCLUDE (_run_id, _release, _source_file_id, _sheet) FROM ({rows_sql(home, [run])})"
    return {
        **_row_count(run, report["rows_served"]),
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/table_name": f"silver.{run.dataset_id}",
        **{name: report[name] for name in _SILVER_COUNTS},
        "preview": preview(home, rows),
        "source": raw_metadata(home, run.file_ids[:1])["source"],
        "load": run.id,
    }


def quarantine_metadata(home: Home, run: Run, report: Report) -> Metadata:
    count = report["rows_rejected"] + report["rows_set_aside"]
    rows = f"""SELECT _sheet, _row, array_to_string(reason_codes, ', ') AS reasons, raw_payload AS as_published
        FROM ({quarantine_sql(home, [run])})"""
    return {
        **_row_count(run, count),
        "dagster/table_name": f"quarantine.{run.dataset_id}",
        **{name: report[name] for name in ("rows_rejected", "rows_set_aside")},
        **({"commonest_reasons": reasons_table(report), "preview": preview(home, rows)} if count else {}),
        "load": run.id,
    }


def quality_metadata(run: Run, report: Report, analysis: Analysis) -> Metadata:
    columns = [
        (name, f"{column['completeness_pct']:g}%", f"{column['nulls']:,}", f"{column['cast_failed']:,}")
        for name, column in report["columns"].items()
    ]
    return {
        "gate": "accepted" if run.accepted else "passed" if report["gate"]["passed"] else "failed",
        **({"warnings": bullets(report["warnings"])} if report["warnings"] else {}),
        "columns": table(["Column", "Complete", "Nulls", "Unreadable"], columns),
        **_findings(analysis),
        "report": dg.MetadataValue.json(dict(report)),
    }


def reasons_table(report: Report) -> dg.MarkdownMetadataValue:
    rows = [(code, f"{count:,}", REASONS[code].meaning) for code, count in report["reasons"].items()]
    return table(["Reason", "Rows", "Meaning"], rows)


def preview(home: Home, sql: str) -> dg.MarkdownMetadataValue:
    with bare(home) as connection:
        rows = connection.execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({sql} LIMIT {PREVIEW_ROWS})").fetchall()
        return table([column[0] for column in connection.description], rows)


def _row_count(run: Run, count: int) -> Metadata:
    return {"dagster/partition_row_count" if partition_of(run.release) else "dagster/row_count": count}


def _origin(column: Mapping[str, Any]) -> str:
    return literal(", ".join(filter(None, (column["source"], column["unit"]))))


def _findings(analysis: Analysis) -> Metadata:
    if not analysis.analysed:
        return {"findings": f"Not analysed. {analysis.reason}"}
    rows = [(one.column, one.error_type, f"{one.rows:,}", one.description) for one in analysis.found[:MOST_LISTED]]
    return {
        "findings": analysis.summary,
        "error_patterns": len(analysis.found),
        **({"patterns": table(["Column", "Kind", "Rows", "Pattern"], rows)} if rows else {}),
        **({"unfinished_checks": bullets(analysis.faults)} if analysis.faults else {}),
    }
