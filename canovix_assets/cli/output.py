"""How commands present results: readable tables, or JSON and CSV for machines. Results go to stdout."""

import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

#: A table is for reading. Longer streams of rows are for `--format csv` or `json`, which are never cut.
TABLE_ROWS = 1000
_WIDEST = 70
_NUMBERS = (int, float, Decimal)
#: What a terminal would obey instead of showing: control characters, and marks that reverse the text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
#: SQL that writes a value as `as_json` would, by DuckDB's type. Its own `to_json` makes a float of a decimal.
_JSON_SQL = {
    **dict.fromkeys(("boolean", "tinyint", "smallint", "integer", "bigint", "ubigint", "hugeint"), "{0}::VARCHAR"),
    "decimal": "CASE WHEN abs({0}) < 1 THEN regexp_replace({0}::VARCHAR, '^(-?)[.]', '\\10.') ELSE {0}::VARCHAR END",
    "double": "CASE WHEN isfinite({0}) THEN {0}::VARCHAR END",
    "varchar": "to_json({0})::VARCHAR",
    "date": "'\"' || {0}::VARCHAR || '\"'",
    "timestamp": "'\"' || replace(strftime({0}, '%Y-%m-%dT%H:%M:%S.%f'), '.000000', '') || '\"'",
}


class OutputFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON; the same as --format json.")]
FormatOption = Annotated[OutputFormat | None, typer.Option("--format", help="How to print the result.")]


def chosen(as_json: bool, form: OutputFormat | None = None) -> OutputFormat:
    """The format that `--json` or `--format` asks for."""
    return OutputFormat.JSON if as_json else form or OutputFormat.TABLE


def harmless(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal shows them and does not obey them."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def say(text: str = "") -> None:
    """Print a result, on stdout."""
    print(harmless(text))


def note(text: str) -> None:
    """Print a remark or a fault, on stderr."""
    print(harmless(text), file=sys.stderr)


def as_json(value: object) -> str:
    """JSON in which a decimal is a number with its exact digits, which the standard encoder cannot write."""
    return _encoder()(value)


@cache
def _encoder() -> Callable[[object], str]:
    from msgspec import Raw, json

    def number(value: Decimal) -> Raw | None:
        return Raw(f"{value:f}") if value.is_finite() else None

    def plain(value: object) -> object:
        if isinstance(value, Mapping):
            return dict(value)
        return float(value) if isinstance(value, float) else str(value)

    encode = json.Encoder(enc_hook=plain, decimal_format=number).encode
    return lambda value: json.format(encode(value), indent=0).decode()


def as_text(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date | datetime | time):
        return value.isoformat()
    if isinstance(value, bool | list | tuple | Mapping):
        return as_json(value)
    return "" if value is None else str(value)


def print_json(value: object) -> None:
    print(as_json(value))


def print_records(records: Sequence[Mapping[str, object]], form: OutputFormat) -> None:
    names = list(dict.fromkeys(name for record in records for name in record))
    if records or form is OutputFormat.JSON:
        print_rows(names, [[record.get(name) for name in names] for record in records], form)


def print_query(connection: "DuckDBPyConnection", sql: str, form: OutputFormat) -> None:
    """Print a query's result as it arrives, so that one of any size takes little memory."""
    relation = None if form is OutputFormat.TABLE else connection.sql(sql)
    if relation is not None and form is OutputFormat.CSV:
        _stream_csv(writable(relation).to_arrow_reader(100_000))
    elif relation is not None and (objects := _json_objects(relation)) is not None:
        batches = objects.to_arrow_reader(20_000)
        _print_json_array(",\n ".join(batch.column(0).to_pylist()) for batch in batches if len(batch))
    else:
        result = connection.execute(sql)
        names = [column[0] for column in result.description or ()]
        print_rows(names, chain.from_iterable(iter(lambda: result.fetchmany(10_000), [])), form)


def _json_objects(relation: "DuckDBPyRelation") -> "DuckDBPyRelation | None":
    """Each row as the text of a JSON object, made by DuckDB. None if a column is of a type that needs `as_json`."""
    from canovix_assets.store.sql import quote_text

    pieces: list[str] = []
    for place, (key, kind) in enumerate(zip(_json_keys(relation.columns), relation.types, strict=True), start=1):
        if kind.id not in _JSON_SQL or str(kind) == "JSON":
            return None
        value = _JSON_SQL[kind.id].format(f"#{place}")
        pieces += [quote_text(f"{', ' if pieces else '{'}{as_json(key)}: "), f"coalesce({value}, 'null')"]
    return relation.select(f"concat({', '.join(pieces)}, '}}')")


def writable(relation: "DuckDBPyRelation") -> "DuckDBPyRelation":
    """The result with intervals and bytes as text, since Arrow cannot write those to a flat file."""
    from canovix_assets.store.sql import quote_name

    cells = []
    for place, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), start=1):
        cast = "::VARCHAR" if kind.id in ("interval", "blob", "bit") else ""
        cells.append(f"#{place}{cast} AS {quote_name(name)}")
    return relation.select(", ".join(cells))


def print_rows(names: Sequence[str], rows: Iterable[Sequence[object]], form: OutputFormat) -> None:
    {OutputFormat.JSON: _print_json_rows, OutputFormat.CSV: _print_csv, OutputFormat.TABLE: _print_table}[form](
        names, rows
    )


def _print_json_rows(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    keys = _json_keys(names)
    _print_json_array(as_json(dict(zip(keys, row, strict=True))) for row in rows)


def _json_keys(names: Sequence[str]) -> list[str]:
    """A join can give two columns one name, and an object would keep only the last, so repeats are numbered."""
    keys: list[str] = []
    for name in names:
        key, repeats = name, 0
        while key in keys or (repeats and key in names):
            repeats += 1
            key = f"{name}_{repeats}"
        keys.append(key)
    return keys


def _print_json_array(items: Iterable[str]) -> None:
    opening = "["
    for item in items:
        sys.stdout.write(opening + item)
        opening = ",\n "
    print("[]" if opening == "[" else "]")


def _print_csv(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    import pyarrow as pa

    shape = pa.schema([(name, pa.string()) for name in names])
    texts = ([None if value is None else as_text(value) for value in row] for row in rows)
    chunks = iter(lambda: list(islice(texts, 10_000)), [])
    batches = (pa.record_batch([list(column) for column in zip(*chunk, strict=True)], schema=shape) for chunk in chunks)
    _stream_csv(pa.RecordBatchReader.from_batches(shape, batches))


def _stream_csv(reader: "pa.RecordBatchReader") -> None:
    from canovix_assets.exports.writers import stream

    for chunk in stream(reader, "csv"):
        sys.stdout.write(harmless(chunk.decode()) if sys.stdout.isatty() else chunk.decode())


def _print_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import tabulate

    shown = rows if isinstance(rows, Sequence) else list(islice(rows, TABLE_ROWS))
    sides = ["right" if any(type(row[at]) in _NUMBERS for row in shown) else "left" for at in range(len(names))]
    cells = [[_wrapped(harmless(as_text(value))) for value in row] for row in shown]
    headers = [harmless(name) for name in names]
    print(tabulate(cells, headers, colalign=sides if cells else None, disable_numparse=True, preserve_whitespace=True))
    if shown is not rows and next(iter(rows), None) is not None:
        note(f"Only the first {TABLE_ROWS:,} rows are shown. --format csv or --format json prints them all.")


def _wrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, _WIDEST) if len(line) > _WIDEST else line for line in text.split("\n"))


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on stderr, for a person at a terminal. Yields a function to call with each amount that is finished."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(harmless(description), total=total or None)
        yield lambda amount: progress.advance(task, amount)
