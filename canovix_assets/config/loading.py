"""Reading configs from YAML, so that one broken file never takes the others down."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import yaml

from canovix_assets.config.base import parse
from canovix_assets.config.dataset import Dataset
from canovix_assets.disk import replacing
from canovix_assets.errors import ConfigError

_UNSET = ("", "~", "null")
_NULL = "tag:yaml.org,2002:null"


class _LiteralLoader(yaml.CSafeLoader):
    """Leaves `NO`, `0111` and `1.10` as written. The model reads each as the type that its key takes."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark)
            seen.add(str(key.value))
        # A key with no value is unset. In a list, or as a key, `null` is a code like any other.
        node.value = [(key, value) for key, value in node.value if value.tag == _NULL or not _is_unset(value)]
        for key, value in node.value:
            if key.value == "patches" and isinstance(value, yaml.SequenceNode):
                for patch in value.value:
                    _keep_nulls(patch)
        return super().construct_mapping(node, deep)


def _is_unset(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.value in _UNSET and not node.style


def _keep_nulls(mapping: yaml.Node) -> None:
    """In a patch, `null` is a value: `set: null` empties a cell, and `where: {county: null}` picks the empty ones."""
    for _, value in mapping.value if isinstance(mapping, yaml.MappingNode) else ():
        if _is_unset(value):
            value.tag = _NULL
        _keep_nulls(value)


for _tag, _pattern in (("int", r"(0|[1-9][0-9]*)$"), ("merge", "<<$")):
    _LiteralLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(_pattern), None)


@dataclass
class Configs:
    """A folder's datasets by id, and what is wrong with each config that did not load."""

    datasets: dict[str, Dataset] = field(default_factory=dict)
    broken: dict[str, ConfigError] = field(default_factory=dict)


def load_config(file: Path) -> Dataset:
    try:
        with file.open("rb") as stream:
            keys = yaml.load(stream, _LiteralLoader)
    except (OSError, yaml.YAMLError) as fault:
        raise ConfigError(f"{file}: cannot be read as YAML: {fault}") from None
    if not isinstance(keys, dict):
        raise ConfigError(f"{file}: a config is a mapping with at least the key `source`")
    if "file" in keys:
        raise ConfigError(f"{file}: unknown key 'file'; to name a file, write `source: {{path: ...}}`")
    dataset = parse(Dataset, {"id": file.stem, **keys, "file": file}, file)
    if dataset.id != file.stem:
        raise ConfigError(f"{file}: id: {dataset.id!r} must be the file's name, {file.stem!r}")
    return dataset


def config_files(folder: Path) -> dict[str, list[Path]]:
    """The files that claim each id. Files and folders whose names start with `_` or `.` are not datasets."""
    claims: dict[str, list[Path]] = {}
    for file in sorted([*folder.rglob("*.yaml"), *folder.rglob("*.yml")]):
        if not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts):
            claims.setdefault(file.stem, []).append(file)
    return claims


def _load_claimed(files: list[Path]) -> Dataset:
    if len(files) > 1:
        raise ConfigError(f"{files[0]}: id: {files[0].stem!r} is also the id of {files[1]}")
    return load_config(files[0])


def find_config(folder: Path, dataset_id: str) -> Dataset:
    """Load one dataset without reading the others."""
    claims = config_files(folder)
    if dataset_id not in claims:
        import difflib

        nearest = difflib.get_close_matches(dataset_id, claims, n=8, cutoff=0)
        choices = f"The nearest are {', '.join(nearest)}." if nearest else "It has none; `canovix init` adds some."
        raise ConfigError(f"There is no dataset {dataset_id!r} in {folder}. {choices}")
    return _load_claimed(claims[dataset_id])


def load_configs(folder: Path) -> Configs:
    configs = Configs()
    for dataset_id, files in config_files(folder).items():
        try:
            configs.datasets[dataset_id] = _load_claimed(files)
        except ConfigError as fault:
            configs.broken[dataset_id] = fault
    return configs


def load_models(folder: Path) -> dict[str, Dataset]:
    """The folder's models by id, less any that are broken. Only files that hold the word `sql` are parsed."""
    models = {}
    for dataset_id, files in config_files(folder).items():
        with suppress(OSError, ConfigError):
            # Without its zero bytes, the word is the same in UTF-16.
            if b"sql" in files[0].read_bytes().replace(b"\0", b"") and (dataset := _load_claimed(files)).is_model:
                models[dataset_id] = dataset
    return models


def write_model(model: Dataset) -> None:
    """Write a new model's config, with its SQL as a block that a person can go on editing."""
    sql = yaml.dump(model.source.sql, default_style="|", allow_unicode=True, width=math.inf)
    model.file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(model.file) as pending:
        pending.write_text("source:\n  sql: " + sql.replace("\n", "\n  ").rstrip(" "), "utf-8")
