"""What a reader must know before quoting a figure: where it is from, under what licence, and what is wrong with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from canovix_assets.findings.analysis import Analysis
from canovix_assets.findings.stored import findings_by_run
from canovix_assets.problems import WITHHELD, Problem, phrase
from canovix_assets.querying.catalogue import Catalogue
from canovix_assets.querying.datasets import may_read_column
from canovix_assets.report import PatchReport
from canovix_assets.report_problems import UNDECLARED_COLUMNS, warning_problems
from canovix_assets.store import catalog
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.queries import Input

#: Warnings that do not bear on the served figures, or that `_run_caveats` words itself.
_OTHER_WARNINGS = {UNDECLARED_COLUMNS.code, WITHHELD.code, "message", "accepted", "total_differs"}


@dataclass(frozen=True)
class CitedSource:
    """A dataset that some figures come from, and the runs of it that they read."""

    stored: StoredDataset
    runs: Sequence[Run]

    @property
    def licences(self) -> list[str | None]:
        """Those that its runs were published under. None stands for releases that state none."""
        found: list[str | None] = []
        for run in self.runs:
            release = self.stored.find_release(run.release)
            found.append(self.stored.settings.get("licence") or (release.licence if release else None))
        return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Caveat:
    """All that is wrong with one run. The problems are redacted, so anyone may read their private wording."""

    stored: StoredDataset
    run: Run
    problems: Sequence[Problem]

    @property
    def release(self) -> str:
        return self.run.release


def sources(catalogue: Catalogue, stored: StoredDataset, runs: Sequence[Run]) -> list[CitedSource]:
    """The dataset itself and, for a model, each dataset that its build read."""
    found = [CitedSource(stored, runs)]
    if stored.is_model and runs:
        read = catalogue.engine.cached(
            ("upstream runs", runs[-1].id), lambda: catalog.upstream_runs(catalogue.home, runs[-1])
        )
        for other in catalogue.datasets():
            if its_runs := [run for run in read if run.dataset_id == other.id]:
                found.append(CitedSource(other, its_runs))
    return found


def query_sources(catalogue: Catalogue, inputs: Sequence[Input]) -> list[CitedSource]:
    """The sources behind the tables that a query reads, each dataset once."""
    datasets: dict[str, StoredDataset] = {}
    runs: dict[str, dict[str, Run]] = {}
    for one in inputs:
        for source in sources(catalogue, one.stored, one.runs) if one.stored else ():
            datasets[source.stored.id] = source.stored
            runs.setdefault(source.stored.id, {}).update({run.id: run for run in source.runs})
    return [CitedSource(stored, list(runs[name].values())) for name, stored in datasets.items()]


def caveats(catalogue: Catalogue, of: Sequence[CitedSource]) -> list[Caveat]:
    """The caveats of these sources, each source's newest release first."""
    found: list[Caveat] = []
    for source in of:
        key = ("caveats", source.stored.revision, *(run.id for run in source.runs))
        found += catalogue.engine.cached(key, partial(_source_caveats, catalogue, source))
    return found


def bearing_on(found: Sequence[Caveat], of: Sequence[CitedSource], used: set[str]) -> list[Caveat]:
    """The caveats, less their problems with columns that a figure does not use. `used` are of the first source."""
    stored = of[0].stored
    used = used | {column.from_ for column in stored.config.columns if column.name in used and column.from_}
    queries = [source.stored.config.source.sql or "" for source in of if source.stored.is_model]

    def bears(caveat: Caveat, problem: Problem) -> bool:
        names = _columns_of(problem)
        if caveat.stored.id == stored.id:
            return not names or bool(names & used)
        return not names or any(may_read_column(sql, name) for sql in queries for name in names)

    narrowed = [replace(each, problems=[one for one in each.problems if bears(each, one)]) for each in found]
    return [caveat for caveat in narrowed if caveat.problems]


def _columns_of(problem: Problem) -> set[str]:
    """The columns that a caveat's problem is about. Empty if it is about the whole load."""
    return {problem.column} if problem.column else set(problem.figures.get("corrected", ()))


def _source_caveats(catalogue: Catalogue, source: CitedSource) -> list[Caveat]:
    analyses = findings_by_run(catalogue.home, source.stored.id)
    found = []
    for run in reversed(source.runs):
        report = catalogue.report(source.stored, run)
        problems = [*_run_caveats(run, report), *_likely_errors(analyses.get(run.id), report.get("patches", ()))]
        # A cited run may have had columns that are withheld now.
        withheld = report["columns"].keys() - {column["name"] for column in run.columns}
        if problems := [problem for problem in problems if not _columns_of(problem) & withheld]:
            found.append(Caveat(source.stored, run, problems))
    return found


def _run_caveats(run: Run, report: dict[str, Any]) -> Iterator[Problem]:
    if run.accepted:
        yield phrase("It failed its checks and was accepted by hand.")
    if run.partial:
        yield phrase("It is marked as partial.")
    if run.rows_rejected:
        yield phrase("{count:row|rows} of the file could not be served.", count=run.rows_rejected)
    for name, column in report["columns"].items():
        if count := column["cast_failed"]:
            yield phrase("{count:value|values} in {column} could not be read.", count=count, column=name)
    if not all(total["agrees"] for total in report["control_totals"]):
        yield phrase("The rows do not add up to the file’s own total.")
    yield from _corrections(report.get("patches", ()))
    for warning in warning_problems(report):
        if warning.code not in _OTHER_WARNINGS:
            yield warning


def _corrections(patches: Sequence[PatchReport]) -> Iterator[Problem]:
    """One line for each reason, however many patches give it."""
    applied = [patch for patch in patches if patch["cells"]]
    for reason in dict.fromkeys(patch["reason"] for patch in applied):
        its_patches = [patch for patch in applied if patch["reason"] == reason]
        count = sum(patch["cells"] for patch in its_patches)
        names = list(dict.fromkeys(patch["column"] for patch in its_patches))
        yield phrase(
            "{count:value|values} in {corrected} corrected by hand: {reason}",
            count=count,
            corrected=names,
            reason=reason,
        )


def _likely_errors(analysis: Analysis | None, patches: Sequence[PatchReport]) -> list[Problem]:
    """A line for each finding that may make a served figure wrong, unless a patch has changed just that many."""
    serious = []
    for finding in analysis.public().found if analysis else ():
        patched = sum(patch["cells"] for patch in patches if patch["column"] == finding.column)
        # A format that varies has been read all the same.
        if finding.error_type != "format_inconsistency" and patched != finding.rows:
            serious.append(finding)
    serious.sort(key=lambda finding: finding.error_type != "value_error")
    return [finding.notice for finding in serious]
