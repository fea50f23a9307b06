"""The transforms that add a column. Each imports what it needs only when a config uses it."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from canovix_assets.config.columns import Column
from canovix_assets.errors import ConfigError
from canovix_assets.semantics import identifiers
from canovix_assets.semantics.lookups import SIRUTA_DATASET, read_aliases, read_labels
from canovix_assets.semantics.values import REMEMBERED, as_text, each

#: From a column's values, and those of its `within`, to as many strings. Null is a miss. Safe to call from threads.
Transform = Callable[[pa.Array, pa.Array | None], pa.Array]
Lookup = Callable[[str], pa.Table | None]

_IDENTIFIERS = {
    "cui": identifiers.cui,
    "register_number": identifiers.register_number,
    "phone": identifiers.phone,
    "domain": identifiers.domain,
}


def build_transform(column: Column, config_folder: Path, lookup: Lookup) -> Transform:
    """The function that makes a derived column, with its tables already read."""
    if column.token is not None:
        return _token(re.compile(column.token))
    if column.labels is not None:
        return _labels(column.name, read_labels(column, config_folder))
    if column.convert is not None:
        from canovix_assets.semantics.units import converter

        convert = converter(column.name, column.convert)
        return lambda values, within: convert(values)
    if column.canonical in _IDENTIFIERS:
        identify = _IDENTIFIERS[column.canonical]
        return lambda values, within: identify(as_text(values))
    return _named_thing(column, config_folder, lookup)


def _named_thing(column: Column, config_folder: Path, lookup: Lookup) -> Transform:
    """The transform that looks up a county, a locality or a maker."""
    from canovix_assets.semantics.canonical import Counties, Localities, Manufacturers

    aliases = read_aliases(str(column.canonical), config_folder)
    if column.canonical == "locality":
        return Localities(lookup(SIRUTA_DATASET), Counties(aliases), column.level).codes
    table = Counties(aliases) if column.canonical == "county" else Manufacturers(aliases)
    return _per_value(lru_cache(REMEMBERED)(table.find))


def _per_value(rule: Callable[[str], str | None]) -> Transform:
    return lambda values, within: each(rule, as_text(values))


def _token(pattern: re.Pattern[str]) -> Transform:
    def token(path: str) -> str | None:
        found = pattern.search(path)
        return found and (next(filter(None, found.groups()), None) if pattern.groups else found[0])

    return _per_value(token)


def _labels(name: str, labels: dict[str, str]) -> Transform:
    def transform(values: pa.Array, within: pa.Array | None) -> pa.Array:
        is_number = pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)
        return each((_by_number(name, labels) if is_number else labels).get, as_text(values))

    return transform


def _by_number(name: str, labels: dict[str, str]) -> dict[str, str]:
    """In a numeric column the code `01` is 1."""
    numbered: dict[str, str] = {}
    for code, label in labels.items():
        if re.fullmatch(r"[-+]?\d+([.,]\d+)?", code):
            number = f"{Decimal(code.replace(',', '.')).normalize():f}"
            if numbered.setdefault(number, label) != label:
                raise ConfigError(
                    f"The labels of {name!r} have two codes that are both the number {number}. "
                    "Give the column that it reads `type: text`."
                )
    return numbered
