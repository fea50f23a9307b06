"""A dataset's rows of `meta.findings`, and of `meta.analyses`, which tells "nothing found" from "not analysed"."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb

from canovix_assets.findings.analysis import Analysis
from canovix_assets.store.meta import EMPTY_META


def write_tables(dataset_id: str, analyses: Sequence[Analysis], folder: Path) -> dict[str, list[Path]]:
    tables = {}
    with duckdb.connect() as connection:
        for name, rows_of in (("findings", _findings), ("analyses", _outcome)):
            connection.execute(f"CREATE TABLE {name} ({EMPTY_META[name]})")
            rows = [(dataset_id, each.release, each.run_id, *row) for each in analyses for row in rows_of(each)]
            if rows:
                connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            connection.table(name).to_parquet(str(path := folder / f"{name}.parquet"))
            tables[f"meta.{name}"] = [path]
    return tables


def _findings(analysis: Analysis) -> Iterator[tuple[Any, ...]]:
    for finding in analysis.found:
        examples = json.dumps(finding.examples, ensure_ascii=False)
        yield finding.column, finding.error_type, finding.description, finding.rows, examples, finding.detector


def _outcome(analysis: Analysis) -> Iterator[tuple[Any, ...]]:
    count = len(analysis.found) if analysis.analysed else None
    yield analysis.analysed, analysis.reason, analysis.summary, count, list(analysis.faults)
