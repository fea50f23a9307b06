"""Fingerprints of everything besides its files that decides a load's rows."""

import hashlib
import json
from functools import cache
from pathlib import Path

from canovix_assets.config.table import TableSpec
from canovix_assets.digests import fingerprint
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
    """The versions that a report's `ingestion` gives."""
    return {
        "pipeline_version": PIPELINE_VERSION,
        "mapping_version": mapping_version(),
        "schema_version": schema_version(spec),
    }


def rules_fingerprint(spec: TableSpec, config_folder: Path) -> str:
    """A hash of the config's rules, its label files and the versions of the pipeline and the glossary.

    Defaults count as if they were written, so a changed default reloads the datasets that rely on it, and writing
    one out reloads nothing.
    """
    rules = spec.model_dump(
        mode="json", include=set(TableSpec.model_fields), exclude={"columns": {"__all__": {"description"}}}
    )
    tables = [_digest(file.read_bytes()) if file.is_file() else None for file in data_files(spec, config_folder)]
    return fingerprint(PIPELINE_VERSION, mapping_version(), _canonical(rules), tables)


def _canonical(value: object) -> object:
    """The value with `10.0` as `10`, and without keys that are not set, so that a new optional key changes nothing."""
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
