"""What a reader should know before quoting a figure."""

from collections.abc import Iterator, Sequence
from functools import partial

from canovix_assets.api.service import Service
from canovix_assets.phrases import counted, some
from canovix_assets.store.entries import Run, StoredDataset


def doubts(service: Service, stored: StoredDataset, runs: Sequence[Run]) -> dict[str, list[str]]:
    """For each of these releases that has any, newest first."""
    found: dict[str, list[str]] = {
        run.release: service.engine.cached(("doubts", run.id), partial(list, _doubts(service, stored, run)))
        for run in reversed(runs)
    }
    return {release: phrases for release, phrases in found.items() if phrases}


def _doubts(service: Service, stored: StoredDataset, run: Run) -> Iterator[str]:
    report = service.catalogue.report(stored, run)
    if run.accepted:
        yield "it failed its checks and was accepted by hand"
    if run.partial:
        yield "it is marked as partial"
    if run.rows_rejected:
        yield f"{counted(run.rows_rejected, 'row')} of the file could not be served"
    if failed := {name: column["cast_failed"] for name, column in report["columns"].items() if column["cast_failed"]}:
        yield f"{counted(sum(failed.values()), 'value')} in {some(list(failed), 3)} could not be read"
    if not all(total["agrees"] for total in report["control_totals"]):
        yield "the rows do not add up to the file’s own total"
