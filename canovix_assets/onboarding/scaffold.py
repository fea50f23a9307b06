"""`scaffold`: a draft config for each table of the files that a person names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from canovix_assets.config.loading import config_files
from canovix_assets.errors import ConfigError
from canovix_assets.onboarding.candidates import Candidate, as_id
from canovix_assets.onboarding.config_text import NewConfig, new_config, write_config
from canovix_assets.onboarding.drafts import Draft, Examined, examining
from canovix_assets.onboarding.queue import dequeue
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
    *,
    keep_wide: bool = False,
) -> list[Scaffolded]:
    """Write a config for each table of the candidates. `names` are for the first table, which is then the only one."""
    if dataset_id is not None and not re.fullmatch(r"[a-z][a-z0-9_]{0,99}", dataset_id):
        raise ConfigError(f"--id must be lower-case letters, digits and underscores, such as {as_id(dataset_id)}.")
    with examining(candidates, settings, hints, may_unpivot=not (keep_wide or names)) as examined:
        planned = _plan(examined, dataset_id, names)
    existing = config_files(settings.configs)
    if all(config.id in existing for config in planned):
        taken = existing[planned[0].id][0]
        raise ConfigError(
            f"{taken} exists already, and a config is never overwritten. Give another --id, or delete it."
        )
    for one in examined:
        for remark in filter(None, (one.fault, *one.left_out)):
            note(f"Not drafted: {remark}")
    written = []
    for config in planned:
        if config.id in existing:
            note(f"Left as it is: {existing[config.id][0]}")
            continue
        written.append(Scaffolded(config.id, write_config(settings.configs, config), config.draft))
        if not config.draft.gate_failure:
            dequeue(settings, config.candidate.place)
    return written


def _plan(examined: Sequence[Examined], dataset_id: str | None, names: Sequence[str]) -> list[NewConfig]:
    found = [(one.candidate, draft) for one in examined for draft in one.drafts]
    if not found:
        raise next(one.fault for one in examined if one.fault)
    if names or len(found) == 1:
        candidate, draft = found[0]
        # With no other table to tell it from, its id takes no label.
        found = [(candidate, replace(draft.renamed(names) if names else draft, label=""))]
    planned: dict[str, NewConfig] = {}
    for candidate, draft in found:
        config = new_config(dataset_id or candidate.id, candidate, draft, planned)
        planned[config.id] = config
    return list(planned.values())
