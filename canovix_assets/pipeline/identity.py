"""Fingerprints of everything besides its files that decides a load's rows."""

import hashlib
import json
from functools import cache
from pathlib import Path

from canovix_assets.config.table import TableSpec
from canovix_assets.normalize.names import GLOSSARY_FILE
from canovix_assets.pipeline.job import PIPELINE_VERSION
from canovix_assets.semantics.lookups import data_files


@cache
def mapping_version() -> str:
    return _digest(GLOSSARY_FILE.read_bytes())[:12]


def schema_version(spec: TableSpec) -> str:
    served = [(column.name, column.type) for column in spec.columns if column.personal != "drop"]
    return _digest(json.dumps([served, spec.key]).encode())[:12]


def versions(spec: TableSpec) -> dict[str, str]:
    """For the report."""
    return {
        "pipeline_version": PIPELINE_VERSION,
        "mapping_version": mapping_version(),
        "schema_version": schema_version(spec),
    }


def rules_fingerprint(spec: TableSpec, config_folder: Path) -> str:
    # Defaults are left out, so that a key added to the model does not reload every dataset.
    rules = spec.model_dump(
        mode="json",
        include=set(TableSpec.model_fields),
        exclude={"columns": {"__all__": {"description"}}},
        exclude_defaults=True,
    )
    tables = [_digest(file.read_bytes()) if file.is_file() else None for file in data_files(spec, config_folder)]
    return _digest(json.dumps([PIPELINE_VERSION, mapping_version(), rules, tables], sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
