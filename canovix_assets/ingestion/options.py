"""What an ingest is asked to do, and what came of it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from canovix_assets.errors import Bug, Refused, problem_of
from canovix_assets.problems import Problem
from canovix_assets.sources.offer import OfferedRelease
from canovix_assets.store.entries import Run
from canovix_assets.store.files import Copy

#: Given a description and a total, it yields a function to call with each amount that is finished.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def no_progress(description: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda amount: None)


@dataclass(frozen=True)
class Options:
    release: str | None = None
    #: A path or URL that replaces the release's files.
    file: str | None = None
    #: None leaves an edition as partial or complete as it was when last loaded.
    partial: bool | None = None
    force: bool = False
    accept: bool = False
    #: False loads from the archive alone, without asking the source.
    fetch: bool = True
    #: Load the older releases of a dataset that has `backfill: false`.
    backfill: bool = False
    #: Name each skipped file, in place of one line for them all.
    show_skipped: bool = False
    origin: str = "cli"
    #: Releases that the caller has already listed, in place of asking the source.
    offered: Sequence[OfferedRelease] | None = None
    #: Local files that are already being copied, by their paths.
    copies: dict[Path, Copy] = field(default_factory=dict)
    progress: Progress = no_progress
    #: Told of what was left out, and why.
    note: Callable[[str], None] = lambda text: None


@dataclass(frozen=True)
class Outcome:
    dataset_id: str
    #: None when the source could not even be listed.
    release: str | None
    #: `withheld` passed under an edited config, but another release did not.
    status: Literal["published", "unchanged", "failed", "refused", "withheld", "unavailable"]
    run: Run | None = None
    reason: str | None = None
    #: The reason as a value, where no run's report holds it.
    problem: Problem | None = None
    #: By column, how many values of a new run could not be read as its type.
    cast_failed: Mapping[str, int] = field(default_factory=dict)
    #: The expectations that a new run breaks, and its doubts about its own values.
    warnings: Sequence[Problem] = ()

    @property
    def ok(self) -> bool:
        return self.status in ("published", "unchanged")

    @property
    def name(self) -> str:
        return f"{self.dataset_id} {self.release or ''}".strip()

    def __str__(self) -> str:
        return f"{self.name}: {self.status}. {self.reason or ''}".strip()

    @classmethod
    def of_fault(cls, dataset_id: str, release: str | None, fault: Exception) -> Self:
        problem = problem_of(fault)
        if isinstance(fault, Refused | Bug):
            return cls(dataset_id, release, "refused", reason=str(problem), problem=problem)
        return cls(dataset_id, release, "unavailable", reason=str(problem), problem=problem)
