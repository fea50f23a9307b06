"""What an alert says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlencode

from canovix_assets.digests import digest
from canovix_assets.problems import Problem
from canovix_assets.release_keys import CURRENT
from canovix_assets.report_problems import UNDECLARED_COLUMN, redacted

#: The cause of a load that was not published, or of a download that did not arrive. Any other is a warning.
FAILED = "failed"
#: How the ledger marks the origin of a load that a Dagster run made, before the id of that run.
DAGSTER_ORIGIN = "dagster:"

Level = Literal["failure", "warning", "success"]
Report = Mapping[str, Any]


@dataclass(frozen=True)
class Message:
    level: Level
    title: str
    body: str
    #: A path in the Dagster UI.
    link: str


@dataclass(frozen=True)
class Occasion:
    """The release, and the run, that a message is about."""

    dataset_id: str
    release: str | None
    origin: str
    run_id: str | None = None
    #: What a message about no one dataset is about.
    whole: str = "The portal"

    @property
    def name(self) -> str:
        release = "" if self.release in (None, CURRENT) else f" {self.release}"
        return self.dataset_id + release or self.whole

    @property
    def link(self) -> str:
        if self.origin.startswith(DAGSTER_ORIGIN):
            return f"/runs/{self.origin.removeprefix(DAGSTER_ORIGIN)}"
        if not self.dataset_id:
            return "/automation"
        # A load from the command line has no Dagster run, and shows among the checks of its asset.
        partition = {} if self.release in (None, CURRENT) else {"partition": self.release}
        gate = {"view": "checks", "checkDetail": "quality_gate"}
        view = f"silver?{urlencode(gate | partition)}" if self.run_id else "raw"
        return f"/assets/{self.dataset_id}/{view}"

    def says(self, level: Level, headline: str, *lines: str) -> Message:
        run = f"Run: {self.run_id}" if self.run_id else ""
        return Message(level, f"{self.name}: {headline}", "\n".join(filter(None, (*lines, run))), self.link)


def load_causes(release: str, report: Report | None) -> set[str]:
    """The checks that failed. A new column is one cause wherever it shows; a wrong total is its release's own."""
    if report is None or not _is_published(report):
        return {FAILED}
    drift = report["drift"]
    causes = {digest(change) for change in (*drift["new_columns"], *drift["vanished"].items())}
    return causes | {digest(release, total["column"]) for total in report["control_totals"] if not total["agrees"]}


def load_message(occasion: Occasion, report: Report | None, fault: str | None, has_recovered: bool) -> Message:
    kept = "Nothing from this load is served. The last good load, if there is one, still is."
    if report is None:
        return occasion.says("failure", "the load was refused", fault or "", kept)
    details = _bullets(report["warnings"]), _figures(report)
    if not _is_published(report):
        return occasion.says("failure", "the quality gate failed", _bullets(report["gate"]["reasons"]), *details, kept)
    if has_recovered:
        return occasion.says("success", "recovered", "The release is loaded and served.", *details)
    return occasion.says("warning", "served, with warnings", *details)


def told_report(report: Report) -> dict[str, Any]:
    """The report without the cells that its problems quote, for a dataset that does not serve every cell."""

    def redact(problem: Problem) -> Problem:
        # The operator needs a new column's header, but only a published load shows that its headers are not cells.
        if problem.code == UNDECLARED_COLUMN.code and _is_published(report):
            return problem
        return problem.without_cells()

    return redacted(report, redact)


def _is_published(report: Report) -> bool:
    return bool(report["gate"]["passed"] or report["gate"].get("accepted"))


def _bullets(lines: list[str], most: int = 10) -> str:
    more = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return "\n".join(f"- {line[:500]}" for line in [*lines[:most], *more])


def _figures(report: Report) -> str:
    if not report["measured"]:
        return ""
    reasons = ", ".join(f"{code} {count:,}" for code, count in report["reasons"].items())
    rows = report["source_rows"] - report["padding_rows_dropped"]
    return (
        f"Of {rows:,} rows, {report['rows_served']:,} passed, {report['rows_rejected']:,} were "
        f"rejected and {report['rows_set_aside']:,} set aside{f' ({reasons})' if reasons else ''}."
    )
