"""`scaffold`: a draft config for each table of the files that a person names."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from canovix_assets.config.loading import config_files
from canovix_assets.errors import ConfigError
from canovix_assets.onboarding.candidates import Candidate, as_id
from canovix_assets.onboarding.config_text import id_of, unused, write_config
from canovix_assets.onboarding.drafts import Draft, Examined, examining
from canovix_assets.onboarding.queue import withdraw
from canovix_assets.settings import Settings


class Scaffolded(NamedTuple):
    id: str
    file: Path
    draft: Draft


def scaffold(
    candidates: Sequence[Candidate],
    settings: Settings,
    hints: Mapping[str, Any],
    dataset_id: str | None = None,
    names: Sequence[str] = (),
    note: Callable[[str], None] = lambda text: None,
) -> list[Scaffolded]:
    """`names` are for the first table, and keep the others from being drafted."""
    if dataset_id is not None and not re.fullmatch(r"[a-z][a-z0-9_]{0,99}", dataset_id):
        raise ConfigError(f"--id must be lower-case letters, digits and underscores, such as {as_id(dataset_id)}.")
    with examining(candidates, settings, hints, into_blocks=True) as examined:
        planned = _plan(examined, dataset_id, names)
    existing = config_files(settings.configs)
    if planned.keys() <= existing.keys():
        taken = existing[next(iter(planned))][0]
        raise ConfigError(
            f"{taken} exists already, and a config is never overwritten. Give another --id, or delete it."
        )
    for remark in (remark for one in examined for remark in (one.fault, *one.left_out) if remark):
        note(f"Not drafted: {remark}")
    written = []
    for name, (candidate, draft) in planned.items():
        if name in existing:
            note(f"Left as it is: {existing[name][0]}")
            continue
        written.append(Scaffolded(name, write_config(settings.configs, name, candidate, draft), draft))
        if not draft.gate_failure:
            withdraw(settings, candidate.place)
    return written


def _plan(
    examined: Sequence[Examined], dataset_id: str | None, names: Sequence[str]
) -> dict[str, tuple[Candidate, Draft]]:
    found = [(one.candidate, draft) for one in examined for draft in one.drafts]
    if not found:
        raise next(one.fault for one in examined if one.fault)
    if names:
        found = [(found[0][0], found[0][1].renamed(list(names)))]
    planned: dict[str, tuple[Candidate, Draft]] = {}
    for candidate, draft in found:
        base = dataset_id or candidate.id
        planned[unused(id_of(base, draft) if found[1:] else base, planned)] = candidate, draft
    return planned
