"""The outcome of looking for errors in one release. "Not analysed" is never the same as "nothing found"."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from canovix_assets.phrases import counted
from canovix_assets.problems import Problem, ProblemKind, phrase

LIKELY_ERRORS = ProblemKind("likely_errors", "{column}, {rows:row|rows}: {description}")

_KINDS = {"format_inconsistency": "of format", "value_error": "of value", "consistency_error": "of consistency"}


@dataclass(frozen=True)
class Finding:
    column: str
    error_type: str
    description: str
    rows: int
    examples: Sequence[Mapping[str, Any]]
    detector: str
    #: Whether every column that it shows or rests on is one that the config serves.
    is_public: bool
    #: False when its rows disagree with each other, and no cell is known to be the wrong one.
    blames_cells: bool = True
    #: The description as a stored problem. Findings of format 1 have none.
    problem: Mapping[str, Any] | None = None

    @property
    def described(self) -> Problem:
        """The description, to be worded in any language."""
        if self.problem is None:
            return phrase("{sentence}", sentence=self.description)
        return Problem.from_json(self.problem)

    @property
    def notice(self) -> Problem:
        """The finding as one line of the notice above a dataset's figures."""
        return LIKELY_ERRORS(column=self.column, rows=self.rows, description=self.described)

    def as_json(self) -> dict[str, Any]:
        return {
            "column": self.column,
            "errorType": self.error_type,
            "description": self.description,
            "totalAffectedRows": self.rows,
            "examples": list(self.examples),
            "detector": self.detector,
            "blamesCells": self.blames_cells,
        }


@dataclass(frozen=True)
class Analysis:
    #: Why there is no result. None when there is one.
    reason: str | None = None
    found: Sequence[Finding] = ()
    rows: int = 0
    #: The checks that did not finish, each with its cause.
    faults: Sequence[str] = field(default_factory=list)
    #: Whether something was out of reach or set up wrongly, so that the same analysis is worth making again.
    is_retryable: bool = False
    release: str | None = None
    run_id: str | None = None

    @property
    def analysed(self) -> bool:
        return self.reason is None

    @property
    def findings(self) -> list[dict[str, Any]] | None:
        return [finding.as_json() for finding in self.found] if self.analysed else None

    @property
    def summary(self) -> str | None:
        if not self.analysed:
            return None
        unfinished = f"; {counted(len(self.faults), 'check')} did not finish" if self.faults else ""
        if not self.found:
            return f"No error patterns were found in {counted(self.rows, 'row')}{unfinished}."
        types = Counter(finding.error_type for finding in self.found)
        kinds = ", ".join(f"{types[name]} {kind}" for name, kind in _KINDS.items() if types[name])
        columns = counted(len({finding.column for finding in self.found}), "column")
        patterns = counted(len(self.found), "error pattern")
        return f"Found {patterns} ({kinds}) in {columns} of {counted(self.rows, 'row')}{unfinished}."

    def public(self) -> Self:
        """Without anything about the columns that the config does not serve. A fault's cause may quote any cell."""
        faults = [f"{fault.partition(':')[0]}: did not finish" for fault in self.faults]
        return replace(self, found=[finding for finding in self.found if finding.is_public], faults=faults)

    def as_json(self) -> dict[str, Any]:
        head = {"analysed": self.analysed, "release": self.release, "run_id": self.run_id}
        if not self.analysed:
            return {**head, "reason": self.reason}
        return {**head, "rows": self.rows, "summary": self.summary, "findings": self.findings, "faults": [*self.faults]}

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "found": [Finding(**finding) for finding in stored["found"]]})
