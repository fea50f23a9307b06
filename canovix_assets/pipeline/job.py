"""What a load is given, and what it gives back."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from canovix_assets.lazy import lazy
from canovix_assets.release_keys import CURRENT

if TYPE_CHECKING:
    import pyarrow as pa

    from canovix_assets.pipeline.opening import OpenFile

#: Raised by any change that can alter the rows read from the same files, so that stored runs are redone.
PIPELINE_VERSION = "3"


@dataclass(frozen=True)
class InputFile:
    path: Path
    #: The name that it was published under, with the folders below the source's root. `token` reads this.
    name: str
    #: Becomes `_source_file_id`.
    id: str
    checksum: str
    fetched_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    #: The resource's name on the portal.
    title: str | None = None
    #: By column, the `normalize.evidence.Proof`s that the dataset's other releases give of how it is written.
    elsewhere: Mapping[str, list[str]] = field(default_factory=dict, compare=False)

    @lazy
    def size(self) -> int:
        return self.path.stat().st_size


@dataclass(frozen=True)
class Baseline:
    """The release before this one, as the gate compares with it."""

    #: None when shrinking is expected: the dataset is no snapshot, or this release is partial.
    rows: int | None
    #: Its report's `drift.new_columns`. None of these is offered as the new name of a column that is missing.
    undeclared_headers: Sequence[str] = ()
    #: The unit that its files stated for each column.
    units: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Surroundings:
    """Everything besides the files and the config that a load reads."""

    #: Label files are relative to this.
    config_folder: Path = Path()
    #: The served rows of another dataset, for lookups. Returns None when it has not been loaded.
    lookup: "Callable[[str], pa.Table | None]" = lambda dataset_id: None
    #: Keys the masking of personal numbers, so that a mask is stable in one home and cannot be reversed.
    secret: bytes = field(default_factory=lambda: secrets.token_bytes(32))
    baseline: Baseline | None = None
    #: The key of the release, which decides the patches that apply.
    release: str = CURRENT
    #: False for a load whose parts are thrown away, which then need not reach the disk.
    is_durable: bool = True
    #: Called from worker threads with the number of source bytes that each has just finished.
    on_progress: Callable[[int], None] = lambda size: None
    #: The load's only file, when the caller has it open already.
    opened: "OpenFile | None" = None


@dataclass(frozen=True)
class ServedColumn:
    name: str
    #: One of the config's types.
    type: str
    #: The header as published. None for a derived column, or an optional one that is absent.
    source: str | None = None
    #: Digits after the point, for a decimal. Every part of the load has this scale.
    scale: int | None = None
    unit: str | None = None
    #: True for an inferred column with no values, which takes the type that other releases give it.
    is_blank: bool = False
    #: The `Proof`s of its values, which can settle the same column in other releases.
    proves: list[str] = field(default_factory=list)
    #: The `Proof`s that other releases gave it. None when its own values left nothing open.
    assumes: list[str] | None = None


@dataclass(frozen=True)
class Loaded:
    """A finished load, whether or not its gate passed."""

    #: A `QualityReport`. The caller adds `ingestion`, which only it knows.
    report: dict[str, Any]
    columns: list[ServedColumn]
    #: Parquet files of the served rows, in order: `columns`, then `_source_file_id`, `_sheet` and `_row`.
    silver: list[Path]
    #: Parquet files of those three lineage columns, `reason_codes`, `reasons`, `raw_payload`, `_key` and `why`.
    quarantine: list[Path]
    #: The values of each text column that has few, for the next release to be compared with.
    categories: dict[str, list[str]]
    #: JSON-ready notes of how each file was read, by file id, from which a single row can be read again.
    readings: dict[str, Any]
