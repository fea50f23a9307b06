"""A load with no config file and no store."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from canovix_assets.config.base import parse
from canovix_assets.config.table import TableSpec
from canovix_assets.digests import checksum_of
from canovix_assets.errors import ConfigError, Refused
from canovix_assets.limits import check_file_size
from canovix_assets.phrases import legible
from canovix_assets.pipeline.identity import versions
from canovix_assets.pipeline.job import InputFile, Loaded, ServedColumn, Surroundings
from canovix_assets.pipeline.load import load_table
from canovix_assets.pipeline.parts import read_parts
from canovix_assets.problems import WITHIN, Problem


@dataclass(frozen=True)
class Cleaned:
    #: The served rows, with `_sheet` and `_row`, and under `unpivot` with `_column`.
    table: pa.Table
    #: The other rows, with `_sheet`, `_row`, `reason_codes`, `reasons`, `raw_payload` and `why`.
    quarantine: pa.Table
    report: dict[str, Any]
    columns: list[ServedColumn]


def clean(path: str | os.PathLike[str], **config: Any) -> Cleaned:
    """Turn a file into a table, or raise `Refused`. Takes any config key."""
    with cleaning(file_at(path), spec_of(config)) as loaded:
        lineage = ["_sheet", "_row", *(["_column"] if "unpivot" in loaded.report else [])]
        table = read_parts(loaded.silver, [*(column.name for column in loaded.columns), *lineage])
        quarantine = read_parts(loaded.quarantine).drop_columns(["_source_file_id", "_key"])
    return Cleaned(table, quarantine, loaded.report, loaded.columns)


def file_at(path: str | os.PathLike[str]) -> Path:
    try:
        file = Path(os.fsdecode(path)).expanduser()
    except (TypeError, RuntimeError):
        raise ConfigError(f"Give the path of a file, not {path!r:.60}.") from None
    if not os.path.isfile(file):  # noqa: PTH113 (`Path.is_file` raises for a name that is too long)
        raise Refused(f"There is no file {file}.")
    return file


def spec_of(config: dict[str, Any]) -> TableSpec:
    """A whole dataset's config may be given. The keys that say nothing about its rows are passed over."""
    keys = {key: value for key, value in config.items() if value is not None}
    if others := keys.keys() - TableSpec.model_fields.keys():
        from canovix_assets.config.dataset import Dataset

        for key in others & Dataset.model_fields.keys():
            del keys[key]
    return parse(TableSpec, keys, "clean")


@contextmanager
def cleaning(path: Path, spec: TableSpec, surroundings: Surroundings | None = None) -> Iterator[Loaded]:
    """The load's parts, in a temporary folder, for a caller that streams them. A failed gate raises `Refused`."""
    try:
        check_file_size(path.name, path.stat().st_size)
        checksum = checksum_of(path)
    except OSError as fault:
        raise Refused(f"{path}: {fault.strerror}.") from None
    # `token` reads the folders of a path too, as it was given.
    name = path.as_posix() if any(column.token for column in spec.columns) else path.name
    file = InputFile(path, legible(name), checksum[:16], checksum)
    with tempfile.TemporaryDirectory(prefix="canovix-") as folder:
        loaded = load_table(
            [file, *_legends_beside(path, spec)],
            spec,
            Path(folder),
            replace(surroundings or Surroundings(), is_durable=False),
        )
        loaded.report["ingestion"] = {
            "run_id": None,
            "release": None,
            **versions(spec),
            "checksum": checksum,
            "source_url": path.absolute().as_uri(),
            "fetched_at": file.fetched_at.isoformat(timespec="seconds"),
            "normalized_at": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        if not loaded.report["gate"]["passed"]:
            failures = [Problem.from_json(problem) for problem in loaded.report["gate"]["problems"]]
            raise Refused(WITHIN(place=legible(path.name), problem=failures), report=loaded.report)
        yield loaded


def _legends_beside(path: Path, spec: TableSpec) -> list[InputFile]:
    """The files in the same folder that `format.legend` matches."""
    legends = []
    for other in sorted(path.parent.iterdir()) if spec.format.legend else ():
        if other != path and other.is_file() and re.search(spec.format.legend or "", other.name):
            checksum = checksum_of(other)
            legends.append(InputFile(other, legible(other.name), checksum[:16], checksum))
    return legends
