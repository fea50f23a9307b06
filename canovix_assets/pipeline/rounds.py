"""One pass over a load's blocks, on several threads, with their keys claimed in file order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from canovix_assets.normalize.buffers import Flags
from canovix_assets.pipeline.bundles import Piece
from canovix_assets.pipeline.staging import Claim, Staged
from canovix_assets.pipeline.workers import Turn, in_parallel
from canovix_assets.validate.keys import Fingerprints, SeenKeys


@dataclass
class Job:
    """Pieces that are staged as one block."""

    pieces: list[Piece]
    #: What an earlier round, or a killed load, made of each.
    staged: list[Staged] = field(default_factory=list)
    #: Whether that still stands, unless other keys have come before its own since.
    holds: bool = False


def run_round(jobs: Iterable[Job], stage: Callable[[Job, Claim], list[Staged]]) -> Iterator[Job]:
    """The jobs in their order, each staged again unless it holds."""
    seen = SeenKeys()

    def work(queued: tuple[Job, Turn]) -> Job:
        job, turn = queued
        claimed: list[Flags] = []

        def claim(keys: Fingerprints) -> Flags:
            if not claimed:
                with turn:
                    claimed.append(seen.claim(keys))
            return claimed[0]

        try:
            if not job.holds or not _has_same_duplicates(job.staged[0], claim):
                job.staged = stage(job, claim)
            return job
        finally:
            # A block that failed must not leave the next one waiting.
            turn.done.set()

    return in_parallel(work, _queued(jobs))


def _has_same_duplicates(staged: Staged, claim: Claim) -> bool:
    if "keys" not in staged.files:
        return True
    with np.load(staged.files["keys"]) as earlier:
        return np.array_equal(claim(earlier["keys"]), earlier["is_later"])


def _queued(jobs: Iterable[Job]) -> Iterator[tuple[Job, Turn]]:
    turn = Turn()
    for job in jobs:
        yield job, turn
        turn = turn.next()
