"""SQL that Canovix did not write: which tables it reads, and a connection on which it can reach nothing else.

There are two guards. DuckDB's own parser gives the query's tree, which may name only published tables. The query then
runs with all file and network access off, over Arrow datasets that were opened for it.
"""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from canovix_assets.digests import fingerprint
from canovix_assets.errors import ConfigError
from canovix_assets.problems import ProblemKind
from canovix_assets.store import catalog, reference, schema
from canovix_assets.store.entries import Derived, Run, StoredDataset
from canovix_assets.store.home import Home
from canovix_assets.store.release_sql import CREATE_MACROS
from canovix_assets.store.sql import quote_name
from canovix_assets.store.views import Root, dataset_views

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from canovix_assets.config.dataset import Dataset

READABLE_SCHEMAS = ("silver", "gold", "releases", "records", "changes", "ref")
#: The nodes of DuckDB's tree that only read. The others are a COPY, INSERT, UPDATE or DELETE inside a WITH.
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = ("range", "generate_series", "unnest", "json_each", "json_tree")
#: The tables that need no schema: DuckDB's catalogue, and the files under a view. A WITH of the same name, in another
#: part of the query, must not excuse one.
_INNER_TABLE = re.compile(r"(duckdb|pg|sqlite|pragma)_|part_[0-9a-f]{16}")
#: Functions that show settings or the catalogue, or that bind SQL given as text.
_BARRED_FUNCTIONS = {
    "current_setting",
    "format_type",
    "get_block_size",
    "getenv",
    "json_serialize_plan",
    "pg_get_constraintdef",
    "pg_get_viewdef",
    "write_log",
}
#: The words for the present moment. The parser takes the keywords among them for columns.
_CLOCK_KEYWORDS = re.compile(r"current_(date|time|timestamp)|localtime(stamp)?")
_CLOCK_FUNCTIONS = re.compile(r"now|today|ago|(get_)?current_(date|(local)?time(stamp)?)|transaction_timestamp")

NOT_SQL = ProblemKind("not_sql", "{message}")
NOT_ONE_QUERY = ProblemKind(
    "not_one_query",
    "The SQL must be one query that only reads. A PIVOT must list its columns: ON year IN (2023, 2024).",
)
BARRED_FUNCTION = ProblemKind(
    "barred_function", "{name} cannot be used here: the SQL may read published tables, but no file, address or setting."
)
BARRED_TABLE = ProblemKind(
    "barred_table", "{name} cannot be read here. A table's name starts with one of {schemas}, as in silver.vehicles."
)
UNKNOWN_TABLE = ProblemKind("unknown_table", "There is no table {name}.")
OTHER_SCHEMA = ProblemKind("other_schema", "There is no table {name}. That dataset is served as {served}.")
NO_HISTORY = ProblemKind("no_history", "There is no table {name}. History needs a `key` and `releases: snapshot`.")
NOT_PUBLISHED = ProblemKind("not_published", "There is no table {name}: no load of {dataset} is published.")
READS_CLOCK = ProblemKind(
    "reads_clock",
    "{name} cannot be used in a model, which is built only when its inputs change, and would fall behind the date. "
    "Serve the dates, and compare them with today's where you query the model.",
)


class TableName(NamedTuple):
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def dataset_id(self) -> str | None:
        """The dataset that the table is made from. None for one that ships with Canovix."""
        return reference.MADE_FROM.get(self.name) if self.schema == "ref" else self.name


def model_inputs(dataset: "Dataset") -> list[TableName]:
    """The tables that a model reads, and none for any other dataset. Bad SQL is a ConfigError that names the config."""
    if not dataset.source.sql:
        return []
    try:
        _check_no_clock(dataset.source.sql)
        return tables_read(dataset.source.sql)
    except ConfigError as fault:
        raise ConfigError(f"{dataset.file}: source.sql: {fault}") from None


def _check_no_clock(sql: str) -> None:
    for node in tree_nodes(sql):
        function, column = node.get("function_name", "").lower(), ".".join(node.get("column_names", ())).lower()
        # With one argument, `age` counts up to today.
        is_age_today = function == "age" and len(node["arguments"]) == 1
        if is_age_today or _CLOCK_FUNCTIONS.fullmatch(function) or _CLOCK_KEYWORDS.fullmatch(column):
            raise ConfigError(READS_CLOCK(name=function or column))


def tables_read(sql: str) -> list[TableName]:
    """The tables that one query names, sorted. Anything that is not a query of published tables is a ConfigError."""
    nodes = tree_nodes(sql)
    common_tables = {entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", ())}
    tables = set()
    for node in nodes:
        _check_node(node)
        if node.get("type") == "BASE_TABLE":
            path = table_path(node)
            if len(path) == 2 and path[0] in READABLE_SCHEMAS:
                tables.add(TableName(*path))
            elif len(path) > 1 or path[0] not in common_tables or _INNER_TABLE.match(path[0]):
                raise ConfigError(BARRED_TABLE(name=".".join(path), schemas=READABLE_SCHEMAS))
    return sorted(tables)


def writes_inside(statement: str) -> bool:
    """Whether a SELECT holds a statement that writes, which DuckDB allows inside a WITH."""
    # Looking for the words first spares most queries the parser.
    if not re.search(r"(?i)\b(copy|insert|update|delete|merge)\b", statement):
        return False
    try:
        return any(map(_is_writing, tree_nodes(statement)))
    except ConfigError:
        return False


@cache
def _parser() -> "DuckDBPyConnection":
    """An empty database to parse with. It is kept, since opening one takes far longer than parsing."""
    import duckdb

    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


@lru_cache(maxsize=256)
def tree_nodes(sql: str) -> list[dict[str, Any]]:
    """Every node of the tree of one SELECT statement."""
    import duckdb

    with _parser().cursor() as connection:
        try:
            statements = connection.extract_statements(sql)
        except duckdb.Error as fault:
            raise ConfigError(NOT_SQL(message=str(fault))) from None
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            raise ConfigError(NOT_ONE_QUERY())
        ((text,),) = connection.execute("SELECT json_serialize_sql($1, skip_null := true)", [sql]).fetchall()
    nodes: list[dict[str, Any]] = []

    def collect(node: dict[str, Any]) -> dict[str, Any]:
        nodes.append(node)
        return node

    try:
        tree = json.loads(text, object_hook=collect)
    except RecursionError:
        raise ConfigError(NOT_SQL(message="The SQL is nested too deeply.")) from None
    if tree["error"]:
        raise ConfigError(NOT_ONE_QUERY())
    return nodes


def table_path(table: dict[str, Any]) -> list[str]:
    return [part.lower() for part in table["qualified_name"]["path"]]


def _is_writing(node: dict[str, Any]) -> bool:
    kind = node.get("type")
    return isinstance(kind, str) and kind.endswith("_NODE") and kind not in _READING_NODES


def _check_node(node: dict[str, Any]) -> None:
    if _is_writing(node):
        raise ConfigError(NOT_ONE_QUERY())
    if node.get("type") == "SHOW_REF" and not node.get("query"):
        raise ConfigError(BARRED_FUNCTION(name="SHOW"))
    if node.get("type") == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "").lower()
        if name not in _TABLE_FUNCTIONS:
            raise ConfigError(BARRED_FUNCTION(name=name))
    if node.get("function_name", "").lower() in _BARRED_FUNCTIONS:
        raise ConfigError(BARRED_FUNCTION(name=node["function_name"]))


@dataclass(frozen=True)
class Input:
    """A table that a query reads, as it stood at one moment."""

    table: TableName
    #: None for a table that ships with Canovix.
    stored: StoredDataset | None
    builds: Sequence[Derived] = ()

    @property
    def runs(self) -> list[Run]:
        """The published runs that its rows come from."""
        if self.stored is None:
            return []
        return self.stored.served if self.table.schema in ("silver", "gold", "ref") else self.stored.published

    @property
    def version(self) -> str:
        """Changes whenever its rows may have."""
        if self.stored is None:
            return fingerprint(reference.counties_sql())
        history = [build.fingerprint for build in self.builds if self.table.schema in build.tables]
        return fingerprint([run.id for run in self.runs], self.stored.kind, history)

    def select(self, root: Root) -> str:
        if self.table.schema == "ref":
            return reference.views(root, self.stored)[self.table.name]
        assert self.stored is not None
        return dataset_views(root, self.stored, self.builds)[self.table.schema]


def find_inputs(home: Home, tables: Sequence[TableName]) -> list[Input]:
    """What each table serves now. One that does not exist is a ConfigError that says why."""
    ids = {table.dataset_id for table in tables if table.dataset_id}
    with home.read() as ledger:
        datasets = {stored.id: stored for stored in catalog.read_datasets(ledger, ids)}
        builds = catalog.read_derived(ledger, catalog.among(schema.derived.c.dataset_id, ids))
    return [_find_input(table, datasets.get(table.dataset_id or ""), builds) for table in tables]


def _find_input(table: TableName, stored: StoredDataset | None, builds: Sequence[Derived]) -> Input:
    if table.schema == "ref" and table.name not in reference.MADE_FROM:
        raise ConfigError(UNKNOWN_TABLE(name=str(table)))
    if table.dataset_id is None:
        return Input(table, None)
    if stored is None or not stored.published:
        raise ConfigError(NOT_PUBLISHED(name=str(table), dataset=table.dataset_id))
    own = [build for build in builds if build.dataset_id == stored.id]
    if table.schema in ("records", "changes"):
        if not any(build.tables.get(table.schema) for build in own):
            raise ConfigError(NO_HISTORY(name=str(table)))
    elif table.schema != "ref" and stored.is_model != (table.schema == "gold"):
        raise ConfigError(OTHER_SCHEMA(name=str(table), served=stored.table))
    return Input(table, stored, own)


def confined(
    home_path: Path, inputs: Sequence[Input], spill: Path | None = None, **settings: str | int
) -> "DuckDBPyConnection":
    """A connection with a view of each input, no access to files or the network, and locked settings.

    Run on it only SQL that `tables_read` has passed. `settings` are DuckDB's, such as `threads`. With a `spill` folder
    a large query can use the disk. DuckDB's `memory_limit` is soft: a hard one needs a process of its own.
    """
    import duckdb
    import pyarrow.dataset

    config = {"temp_directory": str(spill or ""), "autoinstall_known_extensions": False, **settings}
    connection = duckdb.connect(config=config)  # type: ignore[arg-type]
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")

    def scan(paths: Sequence[str]) -> str:
        name = f"part_{secrets.token_hex(8)}"
        files = pyarrow.dataset.dataset([str(home_path / path) for path in paths], format="parquet")
        # Unlike a registered table, a view is there for the connection's cursors too.
        connection.from_arrow(files).create_view(name)
        return name

    try:
        for statement in _view_statements(inputs, scan):
            connection.execute(statement)
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    except BaseException:
        connection.close()
        raise
    return connection


def _view_statements(inputs: Sequence[Input], root: Root) -> Iterator[str]:
    yield CREATE_MACROS
    for one in inputs:
        yield f"CREATE SCHEMA IF NOT EXISTS {one.table.schema}"
        yield f"CREATE VIEW {one.table.schema}.{quote_name(one.table.name)} AS {one.select(root)}"
