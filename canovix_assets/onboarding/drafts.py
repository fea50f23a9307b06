"""What cleaning one table shows about the config that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from canovix_assets.errors import ConfigError, Refused
from canovix_assets.onboarding.keys import propose_key
from canovix_assets.onboarding.options import OPEN_GATE
from canovix_assets.pipeline.clean import cleaning, spec_of
from canovix_assets.pipeline.job import Loaded, ServedColumn

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Draft:
    #: The `format:` keys that single this table out.
    format: Mapping[str, Any]
    columns: list[ServedColumn]
    key: tuple[str, ...]
    report: dict[str, Any]
    #: The values of the first served rows, column by column.
    sample: list[list[Any]]
    #: Why the default gate would not publish it. Empty when it would.
    gate_failure: str = ""
    #: What tells it from the file's other tables. Empty for the one that `clean` reads.
    label: str = ""

    @property
    def headers(self) -> list[str]:
        return [column.source or "" for column in self.columns]

    def renamed(self, names: list[str]) -> "Draft":
        if len(names) != len(self.columns):
            found = ", ".join(column.name for column in self.columns)
            raise ConfigError(f"--names gives {len(names)} names, but there are {len(self.columns)} columns: {found}.")
        new = {column.name: name for column, name in zip(self.columns, names, strict=True)}
        return replace(
            self,
            columns=[replace(column, name=new[column.name]) for column in self.columns],
            key=tuple(new[name] for name in self.key),
            report=self.report | {"columns": {new[name]: entry for name, entry in self.report["columns"].items()}},
        )


def draft_table(path: Path, format: Mapping[str, Any]) -> Draft:
    """A table that fails the gate is drafted all the same, since an edit of its config is the cure."""
    try:
        return _draft(path, format, {})
    except Refused as refusal:
        if not (refusal.report and refusal.report["rows_served"]):
            raise
        return replace(_draft(path, format, OPEN_GATE), gate_failure=str(refusal))


def _draft(path: Path, format: Mapping[str, Any], gate: Mapping[str, int]) -> Draft:
    with cleaning(path, spec_of({"format": format, "gate": gate})) as loaded:
        return Draft(format, loaded.columns, propose_key(loaded), loaded.report, _sample(loaded))


def _sample(loaded: Loaded) -> list[list[Any]]:
    names = [column.name for column in loaded.columns]
    batches = (
        batch for part in loaded.silver for batch in pq.ParquetFile(part).iter_batches(_SAMPLE_ROWS, None, names)
    )
    return [column.to_pylist() for column in next(batches).columns]
