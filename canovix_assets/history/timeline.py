"""What a dataset's history is made from: its published releases in order, each with the values set by hand after it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from canovix_assets.errors import ConfigError
from canovix_assets.store import decisions
from canovix_assets.store.decisions import Decision
from canovix_assets.store.entries import Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.views import merged_columns

if TYPE_CHECKING:
    from canovix_assets.config.dataset import Dataset

STEP = "history"
#: Raised by any change to what is stored, so that every history is made again.
HISTORY_VERSION = "1"


def has_history(dataset: "Dataset | StoredDataset") -> bool:
    return bool(dataset.key) and dataset.kind == "snapshot"


@dataclass(frozen=True)
class Stage:
    run: Run
    decisions: list[Decision]


@dataclass(frozen=True)
class Timeline:
    stored: StoredDataset
    stages: list[Stage]
    columns: list[dict[str, Any]]

    @classmethod
    def of(cls, home: Home, stored: StoredDataset) -> Self:
        _require_history(stored)
        stages = [Stage(run, []) for run in stored.published]
        for decision in decisions.standing(home, stored.id):
            # Its own release may have been taken down since.
            if earlier := [stage for stage in stages if stage.run.release <= str(decision.release)]:
                earlier[-1].decisions.append(decision)
        return cls(stored, stages, _columns(stages))

    @property
    def decisions(self) -> list[Decision]:
        return [decision for stage in self.stages for decision in stage.decisions]

    @property
    def key(self) -> list[dict[str, Any]]:
        return [column for name in self.stored.key for column in self.columns if column["name"] == name]

    @property
    def fields(self) -> dict[str, dict[str, Any]]:
        return {column["name"]: column for column in self.columns if column["name"] not in self.stored.key}

    @cached_property
    def fingerprints(self) -> list[str]:
        """For each stage, a digest of it and of all before it: where two histories share one, they are equal so far."""
        shape = [(column["name"], column["type"], column["scale"]) for column in self.columns]
        chain = hashlib.sha256(repr((HISTORY_VERSION, shape, self.stored.key, self.setting("remove_after"))).encode())
        digests = []
        for stage in self.stages:
            chain.update(repr((stage.run.id, [decision.id for decision in stage.decisions])).encode())
            digests.append(chain.hexdigest()[:20])
        return digests

    def setting(self, name: str) -> int:
        return int(getattr(self.stored.config.history, name))

    def keeps_personal(self, field: str) -> bool:
        return any(column.name == field and column.personal == "keep" for column in self.stored.config.columns)

    def place_of(self, release: str) -> int:
        keys = [stage.run.release for stage in self.stages]
        if release not in keys:
            raise ConfigError(f"{self.stored.id} has no published release {release!r}. Choose from {', '.join(keys)}.")
        return keys.index(release)

    def agrees_until(self, fingerprints: Sequence[str]) -> int:
        """How many stages of an earlier build still hold."""
        return sum(ours == theirs for ours, theirs in zip(self.fingerprints, fingerprints, strict=False))


def _columns(stages: Sequence[Stage]) -> list[dict[str, Any]]:
    """Of every release, in types that hold the values set by hand too."""
    columns, made = merged_columns([stage.run for stage in stages]), [d for stage in stages for d in stage.decisions]
    for column in columns:
        if column["type"] == "decimal":
            values = [decision.value or "" for decision in made if decision.field == column["name"]]
            column["scale"] = max([column["scale"] or 0, *(len(value.partition(".")[2]) for value in values)])
    return columns


def _require_history(stored: StoredDataset) -> None:
    if not has_history(stored):
        raise ConfigError(f"{stored.id} has no history: that needs a `key` and `releases: snapshot` in its config.")
    if not stored.published:
        raise ConfigError(f"{stored.id} has no history yet: no load is published. See `canovix quality {stored.id}`.")
