"""Fetching candidates, and drafting the tables in each."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.onboarding.candidates import Candidate
from canovix_assets.onboarding.drafts import Draft
from canovix_assets.onboarding.survey import survey
from canovix_assets.settings import Settings
from canovix_assets.sources.fetching import fetch_by_name


@dataclass
class Examined:
    candidate: Candidate
    #: Its bytes on this machine. None when they could not be fetched.
    path: Path | None = None
    drafts: list[Draft] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    fault: Refused | Unavailable | None = None


@contextmanager
def examining(
    candidates: Sequence[Candidate], settings: Settings, hints: Mapping[str, Any], *, into_blocks: bool
) -> Iterator[list[Examined]]:
    """Each candidate with its drafts or its fault. Downloads last until the block ends."""
    with tempfile.TemporaryDirectory(prefix="canovix-") as folder:
        examined = [Examined(candidate) for candidate in candidates]
        for number, one in enumerate(examined):
            try:
                one.path = _on_this_machine(one.candidate, Path(folder, str(number)), settings)
                found = survey(one.path, hints, into_blocks=into_blocks)
            except (Refused, Unavailable) as fault:
                one.fault = fault
            else:
                one.drafts = [draft for draft in found.drafts if not _is_covered(one, draft, examined[:number])]
                one.left_out = found.left_out
        yield examined


def _on_this_machine(candidate: Candidate, folder: Path, settings: Settings) -> Path:
    return Path(*candidate.place) if candidate.file.path else fetch_by_name(candidate.file, folder, settings)


def _is_covered(later: Examined, draft: Draft, earlier: Sequence[Examined]) -> bool:
    """Whether an earlier config already takes in this table: another part of it, or the same in another format."""
    file = later.candidate.file
    return any(
        any(re.search(one.candidate.keys["source"]["resource"], name) for name in (file.title, file.name))
        for one in earlier
        for other in one.drafts
        if (other.headers, other.format) == (draft.headers, draft.format)
    )
