"""One load, told as the results of its dataset's assets and checks."""

from collections.abc import Callable, Collection, Iterator

import dagster as dg

from canovix_assets.findings.analysis import Analysis
from canovix_assets.orchestration.checks import check_results
from canovix_assets.orchestration.metadata import (
    Metadata,
    quality_metadata,
    quarantine_metadata,
    raw_metadata,
    silver_metadata,
)
from canovix_assets.orchestration.naming import asset_key
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run
from canovix_assets.store.home import Home

Result = dg.MaterializeResult[None] | dg.AssetCheckResult
#: Given the home, a dataset's id and a release, it finds or recalls their error patterns.
Analyse = Callable[[Home, str, str], Analysis]


def load_results(home: Home, run: Run, stages: Collection[str], analyse: Analyse) -> Iterator[Result]:
    """Each is made only when it is asked for, so the UI shows the load before the slower search for errors ends."""
    report, is_published = catalog.report(home, run), run.status == "published"

    def result(stage: str, metadata: Metadata) -> Result:
        return dg.MaterializeResult(asset_key=asset_key(run.dataset_id, stage), metadata=metadata)

    if "raw" in stages:
        yield result("raw", raw_metadata(home, run.file_ids))
    if "silver" in stages and is_published:
        yield result("silver", silver_metadata(home, run, report))
    yield from check_results(home, run, report)
    if "quarantine" in stages and report["measured"]:
        yield result("quarantine", quarantine_metadata(home, run, report))
    if "quality" in stages and report["measured"]:
        analysis = analyse(home, run.dataset_id, run.release) if is_published else Analysis("It was not published.")
        yield result("quality", quality_metadata(run, report, analysis))
