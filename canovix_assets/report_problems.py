"""The problems in a stored quality report, and the report as people other than the operator may see it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from canovix_assets.problems import Problem, ProblemKind, as_problem

Report = Mapping[str, Any]
#: Turns a problem into the one to show in its place.
Redactor = Callable[[Problem], Problem]

UNDECLARED_COLUMN = ProblemKind(
    "undeclared_column",
    "The column {header!r} is not declared, so it is not served.",
    public="A column is not declared, so it is not served.",
)
UNDECLARED_COLUMNS = ProblemKind(
    "undeclared_columns", "The file has {count:column|columns} that the config does not declare or serve."
)
WITHHELD_COLUMN = ProblemKind(
    "withheld_column", "A check fails on a column that is withheld; `canovix quality` says which."
)


#: The codes of the warnings that say a served value may be wrong: it was read on a guess, or its patch was not applied.
_UNCERTAIN_VALUES = {
    "guessed_fraction",
    "guessed_date_order",
    "stale_patch",
    "unmatched_patch",
    "unfit_patch",
    "shared_rows",
}


class Expectation(NamedTuple):
    """The outcome of one expectation."""

    #: A built-in expectation's name, or the SQL of a dataset's own rule.
    name: str
    #: None if it holds.
    problem: Problem | None
    fails_gate: bool = False


def gate_problems(report: Report) -> list[Problem]:
    """Why the gate failed, or why the files were refused."""
    return _problems(report["gate"]["reasons"], report["gate"].get("problems"))


def warning_problems(report: Report) -> list[Problem]:
    return _problems(report["warnings"], report.get("warning_problems"))


def broken_expectations(report: Report) -> list[Problem]:
    """The expectations that the load does not meet. They are among its warnings or its gate's reasons too."""
    return [Problem.from_json(entry["problem"]) for entry in report.get("expectations", ()) if not entry["holds"]]


def uncertain_values(report: Report) -> list[Problem]:
    """The warnings that a served value may be wrong. The operator is told of them without asking."""
    return [problem for problem in warning_problems(report) if problem.code in _UNCERTAIN_VALUES]


def _problems(sentences: Sequence[str], stored: Sequence[Mapping[str, Any]] | None) -> list[Problem]:
    """Reports of format 1 hold only sentences. Nothing says what those quote, so they are private."""
    if stored is None or len(stored) != len(sentences):
        return [as_problem(sentence) for sentence in sentences]
    return [Problem.from_json(problem) for problem in stored]


def with_warnings(report: Report, problems: Sequence[Problem]) -> dict[str, Any]:
    """A copy of the report with these warnings in place of its own."""
    stored = [problem.to_json() for problem in problems]
    return {**report, "warnings": [str(problem) for problem in problems], "warning_problems": stored}


def with_gate_problems(report: Report, problems: Sequence[Problem]) -> dict[str, Any]:
    """A copy of the report with these reasons in place of its gate's."""
    reasons = {"reasons": list(map(str, problems)), "problems": [problem.to_json() for problem in problems]}
    return {**report, "gate": {**report["gate"], **reasons}}


def with_expectations(
    report: Report, outcomes: Sequence[Expectation], replacing: Collection[str] = ()
) -> dict[str, Any]:
    """A copy of the report that lists these outcomes, and warns or fails for each that is broken.

    The outcomes that it already has under the names in `replacing` are taken out, with their warnings.
    """
    entries, withdrawn = [], []
    for entry in report.get("expectations", ()):
        if entry["name"] not in replacing:
            entries.append(entry)
        elif entry["problem"]:
            withdrawn.append(Problem.from_json(entry["problem"]))
    warnings = [problem for problem in warning_problems(report) if problem not in withdrawn]
    failures = gate_problems(report)
    for name, problem, fails_gate in outcomes:
        entries.append({"name": name, "holds": problem is None, "problem": problem and problem.to_json()})
        if problem:
            (failures if fails_gate else warnings).append(problem)
    changed = with_gate_problems(with_warnings(report, warnings), failures)
    changed["gate"]["passed"] = not failures
    return changed | {"expectations": entries}


def redacted(report: Report, redact: Redactor) -> dict[str, Any]:
    """A copy of the report in which every problem, and its sentence, has been through `redact`."""
    public = with_warnings(report, [redact(problem) for problem in warning_problems(report)])
    public = with_gate_problems(public, [redact(problem) for problem in gate_problems(report)])
    public["files"] = [_redacted_file(file, redact) for file in report["files"]]
    if "expectations" in report:
        public["expectations"] = [_redacted_entry(entry, redact) for entry in report["expectations"]]
    return public


def _redacted_file(file: Mapping[str, Any], redact: Redactor) -> dict[str, Any]:
    skipped = []
    for entry in file.get("skipped", ()):
        problem = redact(Problem.from_json(entry["problem"]) if "problem" in entry else as_problem(entry["reason"]))
        skipped.append({**entry, "reason": str(problem), "problem": problem.to_json()})
    return {**file, "skipped": skipped}


def _redacted_entry(entry: Mapping[str, Any], redact: Redactor) -> dict[str, Any]:
    if not entry.get("problem"):
        return dict(entry)
    return {**entry, "problem": redact(Problem.from_json(entry["problem"])).to_json()}


def public_report(report: Report, *, serves_every_cell: bool, dropped: Collection[str], home: str) -> dict[str, Any]:
    """The report for HTTP: nothing about a dropped or undeclared column, and no cell unless every cell is served.

    `dropped` are the columns that the config drops now, which may be more than at the time of the load.
    """

    def redact(problem: Problem) -> Problem:
        for part in problem.walk():
            if any(name in dropped for name in (part.column, *part.figures.get("columns", ()))):
                return WITHHELD_COLUMN()
        if serves_every_cell:
            return problem.masked(lambda text: text.replace(home, "CANOVIX_HOME"))
        return problem.without_cells()

    drift = report.get("drift", {})
    undeclared = len(drift.get("new_columns", ()))
    warnings = [problem for problem in warning_problems(report) if not problem.is_a(UNDECLARED_COLUMN)]
    if undeclared:
        warnings.append(UNDECLARED_COLUMNS(count=undeclared))
    return redacted(with_warnings(report, warnings), redact) | {
        # A caption is text from outside the served columns, and a file with personal data may have some there too.
        "title": None if dropped else report.get("title"),
        "columns": {name: entry for name, entry in report["columns"].items() if name not in dropped},
        "control_totals": [total for total in report["control_totals"] if total["column"] not in dropped],
        "drift": {
            "undeclared_columns": undeclared,
            "vanished": {name: gone for name, gone in drift.get("vanished", {}).items() if name not in dropped},
        },
    }
