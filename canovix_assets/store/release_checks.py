"""Refusing SQL that would give a wrong value by putting releases in the order of their text."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from canovix_assets.errors import ConfigError
from canovix_assets.problems import ProblemKind
from canovix_assets.release_keys import release_order
from canovix_assets.store.home import Home
from canovix_assets.store.queries import READABLE_SCHEMAS, Input, TableName, find_inputs, table_path, tree_nodes

#: The aggregates that pick by order, and the place of the argument that they compare.
_EXTREMES = {"max": 0, "min": 0} | dict.fromkeys(("arg_max", "arg_min", "argmax", "argmin", "max_by", "min_by"), 1)

RELEASES_AS_TEXT = ProblemKind(
    "releases_as_text",
    "The query compares _release as text, but in {name} the release {later} comes after {earlier}. "
    "Write newest_release(_release), or compare release_order(_release).",
)


def check_release_order(sql: str, inputs: Sequence[Input]) -> None:
    """Raise a ConfigError if the query's values depend on the order of `_release`, and text has it wrong."""
    for one in inputs:
        keys = sorted((run.release for run in one.runs), key=release_order)
        for earlier, later in pairwise(keys):
            if later < earlier and _compares_releases(sql):
                raise ConfigError(RELEASES_AS_TEXT(name=str(one.table), earlier=earlier, later=later))


def check_own_query(home: Home, sql: str) -> None:
    """`check_release_order` for a statement of the operator's, which may read anything. DuckDB names other faults."""
    # Looking for the word first spares most queries the parser.
    if "_release" not in sql.lower():
        return
    inputs = []
    with suppress(ConfigError):
        paths = [table_path(node) for node in tree_nodes(sql) if node.get("type") == "BASE_TABLE"]
        tables = [TableName(*path) for path in paths if len(path) == 2 and path[0] in READABLE_SCHEMAS]
        inputs = find_inputs(home, tables)
    check_release_order(sql, inputs)


def _compared(sql: str) -> Iterator[dict[str, Any]]:
    """The expressions whose order decides a value or a row: in `max`, a window, an ordered aggregate or a `LIMIT`."""
    for node in tree_nodes(sql):
        if (place := _EXTREMES.get(str(node.get("function_name")).lower())) is not None:
            yield from (argument["expression"] for argument in node.get("arguments", [])[place : place + 1])
        sorts = [node] if node.get("class") == "WINDOW" else [node.get("order_bys", {})]
        modifiers = node.get("modifiers", [])
        if any(one["type"] == "LIMIT_MODIFIER" or one.get("distinct_on_targets") for one in modifiers):
            sorts += modifiers
        for sort in sorts:
            yield from (order["expression"] for order in (*sort.get("orders", ()), *sort.get("arg_orders", ())))


def _compares_releases(sql: str) -> bool:
    """Whether the query depends on the order of `_release`, under that name or an alias."""

    def column(node: dict[str, Any]) -> str:
        return str(node.get("column_names", [""])[-1]).lower()

    names = {"_release", *(node["alias"].lower() for node in tree_nodes(sql) if column(node) == "_release")} - {""}
    return any(column(expression) in names for expression in _compared(sql))
