"""Naming and writing configs, without ever replacing one."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from canovix_assets.config.loading import load_config
from canovix_assets.errors import ConfigError
from canovix_assets.onboarding.candidates import Candidate, as_id
from canovix_assets.onboarding.config_text import config_text
from canovix_assets.onboarding.drafts import Draft


def id_of(base: str, draft: Draft) -> str:
    return f"{base}_{as_id('x', draft.label)[2:]}".rstrip("_") if draft.label else base


def unused(dataset_id: str, taken: Collection[str]) -> str:
    choices = (f"{dataset_id}_{number}" if number > 1 else dataset_id for number in range(1, len(taken) + 2))
    return next(choice for choice in choices if choice not in taken)


def write_config(folder: Path, dataset_id: str, candidate: Candidate, draft: Draft) -> Path:
    """The file appears whole and valid, or not at all."""
    file = folder / f"{dataset_id}.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as aside:
        pending = Path(aside, file.name)
        pending.write_text(config_text(dataset_id, candidate, draft), "utf-8")
        try:
            load_config(pending)
        except ConfigError as fault:
            raise ConfigError(str(fault).replace(str(pending), file.name)) from None
        if os.path.lexists(file):
            raise ConfigError(f"{file} exists already, and a config is never overwritten.")
        pending.rename(file)
    return file
