"""What an alert says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlencode

from canovix_assets.digests import digest
from canovix_assets.problems import Problem
from canovix_assets.release_keys import CURRENT
from canovix_assets.report_problems import UNDECLARED_COLUMN, broken_expectations, redacted, uncertain_values

#: The cause of a load that was not published, or of a download that did not arrive. Any other is a warning.
FAILED = "failed"
#: How the ledger marks the origin of a load that a Dagster run made, before the id of that run.
DAGSTER_ORIGIN = "dagster:"
#: The tag of a Dagster run that only shows a load which failed elsewhere. Its value is the id of that load.
REPORTED_TAG = "canovix/reported_load"

_ADDRESS = re.compile(r"(\w+://)(?:[^/\s]*@)?([^\s?'\"]*)(\?[^\s'\"]*)?")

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
        if not self.dataset_id:
            return self.whole
        return self.dataset_id if self.release in (None, CURRENT) else f"{self.dataset_id} {self.release}"

    def says(self, level: Level, headline: str, *lines: str) -> Message:
        """A message about this occasion. Empty lines are left out."""
        run = f"Run: {self.run_id}" if self.run_id else ""
        body = "\n".join(line for line in (*lines, run) if line)
        return Message(level, f"{self.name}: {headline}", body, self._link(level))

    def _link(self, level: Level) -> str:
        """The page of the Dagster UI that shows this run or release, and no other."""
        if self.origin.startswith(DAGSTER_ORIGIN):
            return f"/runs/{self.origin.removeprefix(DAGSTER_ORIGIN)}"
        if not self.dataset_id:
            return "/automation"
        if not self.run_id:
            return f"/locations/canovix/asset-groups/{self.dataset_id}"
        if level == "failure":
            # The `ledger` sensor shows a load that failed elsewhere as a run with this tag.
            return f"/runs?{urlencode({'q[0]': f'tag:{REPORTED_TAG}={self.run_id}'})}"
        view = {"view": "overview"} if self.release == CURRENT else {"view": "partitions", "partition": self.release}
        return f"/assets/{self.dataset_id}/quality?{urlencode(view)}"


def without_credentials(text: str) -> str:
    """The text with the user, password and query taken out of each address in it."""
    return _ADDRESS.sub(r"\1\2", text)


def load_causes(release: str, report: Report | None) -> set[str]:
    """An id for each thing that is wrong with a load, so that the outbox alerts only of those that are new.

    A load that was not published has the one cause `FAILED`. The id of a new column, a vanished category or a warning
    that a value may be wrong leaves the release out, so each of those alerts once and not for every release.
    """
    if report is None or not _is_published(report):
        return {FAILED}
    drift = report["drift"]
    causes = {digest(change) for change in (*drift["new_columns"], *drift["vanished"].items())}
    causes |= {digest(release, total["column"]) for total in report["control_totals"] if not total["agrees"]}
    for problem in broken_expectations(report):
        causes.add(digest(release, problem.code, problem.column, problem.figures.get("rule")))
    causes |= {digest(problem.code, problem.column) for problem in uncertain_values(report)}
    causes |= {digest(release, "cast_failed", name) for name in _unreadable(report)}
    return causes


def _unreadable(report: Report) -> dict[str, int]:
    """By column, how many values could not be read as its type."""
    return {name: column["cast_failed"] for name, column in report["columns"].items() if column["cast_failed"]}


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
    figures = (
        f"Of {rows:,} rows, {report['rows_served']:,} passed, {report['rows_rejected']:,} were "
        f"rejected and {report['rows_set_aside']:,} set aside{f' ({reasons})' if reasons else ''}."
    )
    if unreadable := ", ".join(f"{count:,} in {name}" for name, count in _unreadable(report).items()):
        figures += f" Values that could not be read: {unreadable}."
    return figures
