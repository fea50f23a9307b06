"""`canovix query`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, note, print_query, writable
from canovix_assets.errors import ConfigError, Refused, disk_fault

if TYPE_CHECKING:
    from canovix_assets.store.home import Home

app = typer.Typer()

#: DuckDB's kinds of statement that leave nothing behind. MULTI is a PIVOT that finds its own columns.
_READING_STATEMENTS = {"SELECT", "MULTI", "EXPLAIN", "PRAGMA", "CALL", "SET", "VARIABLE_SET", "LOAD"}


@app.command()
def query(
    sql: Annotated[
        str | None,
        typer.Argument(help="DuckDB SQL, such as: SELECT * FROM silver.vehicles LIMIT 5. By default, standard input."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the result to a .csv, .parquet or .xlsx file.")
    ] = None,
    save: Annotated[
        str | None, typer.Option(metavar="ID", help="Keep the query as the model gold.ID, which stays current.")
    ] = None,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Run SQL over the warehouse."""
    from canovix_assets.store.connection import connect
    from canovix_assets.store.home import Home

    if output and (as_json or form):
        raise ConfigError("The name of the file given to -o decides its format. For JSON, write: --json > FILE")
    if output:
        from canovix_assets.exports.writers import format_of

        format_of(output)
    text, home = _given_sql(sql), Home.open()
    with _explaining_errors(home, text):
        _check(home, text)
    if save is not None:
        _save(home, save, text, chosen(as_json, form))
        if not output:
            return
        text = f"SELECT COLUMNS('^[^_].*') FROM gold.{save}"
    with _explaining_errors(home, text), _stopping_at_ctrl_c():
        if output:
            _write(home, text, output)
        else:
            print_query(connect(home, text), text, chosen(as_json, form))


def _given_sql(argument: str | None) -> str:
    if argument not in (None, "-"):
        return str(argument)
    if argument is None and sys.stdin.isatty():
        return ""
    content = sys.stdin.buffer.read()
    try:
        # Windows' editors and PowerShell start a file with a mark that says which of the two it is.
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError("The SQL on standard input is not UTF-8. Save it as UTF-8.") from None


def _check(home: "Home", sql: str) -> None:
    """Refuse SQL that would only seem to work: a change, which is gone when the command ends, or a wrong `max`."""
    import duckdb

    from canovix_assets.store.queries import writes_inside
    from canovix_assets.store.release_checks import check_own_query

    statements = duckdb.extract_statements(sql)
    if not statements:
        raise ConfigError('There is no SQL to run. Try: canovix query "SHOW ALL TABLES"')
    for statement in statements:
        if statement.type.name not in _READING_STATEMENTS or writes_inside(statement.query):
            raise ConfigError(
                "`canovix query` only reads. To keep a result as a table, give its SELECT with --save ID. "
                "To write it to a file, give -o FILE."
            )
        check_own_query(home, statement.query)


def _save(home: "Home", model_id: str, sql: str, form: OutputFormat) -> None:
    from canovix_assets.alerts.delivery import deliver
    from canovix_assets.cli.commands.ingest import print_outcomes, print_summary
    from canovix_assets.settings import Settings
    from canovix_assets.steps import save_model

    settings = Settings.from_environment()
    file, outcomes = save_model(home, settings, model_id, sql)
    note(f"Wrote {file}. The model is gold.{model_id}. Give it a `key` there, and a join that multiplies rows fails.")
    print_outcomes(outcomes, form)
    print_summary(outcomes, form)
    deliver(home, settings)
    if not all(outcome.ok for outcome in outcomes):
        raise typer.Exit(1)


def _write(home: "Home", sql: str, file: Path) -> None:
    from canovix_assets.exports.writers import write_file
    from canovix_assets.store.connection import connect

    with connect(home, sql) as connection:
        relation = connection.sql(sql)
        if relation is None:
            raise ConfigError("The SQL gives no result to write.")
        write_file(writable(relation).to_arrow_reader(100_000), file)
    note(f"Wrote {file}.")


@contextmanager
def _explaining_errors(home: "Home", sql: str) -> Iterator[None]:
    """Turn DuckDB's errors into messages: exit code 2 for a mistake in the SQL, and 1 for a fault while it runs."""
    import duckdb

    from canovix_assets.store.connection import missing_table_hint

    try:
        yield
    except duckdb.CatalogException as fault:
        raise ConfigError(missing_table_hint(home, sql) or str(fault)) from None
    except (duckdb.ParserException, duckdb.BinderException) as fault:
        raise ConfigError(str(fault)) from None
    except duckdb.Error as fault:
        raise disk_fault(fault, home.path) or Refused(str(fault)) from None


@contextmanager
def _stopping_at_ctrl_c() -> Iterator[None]:
    """DuckDB does not hear Ctrl-C while a statement runs, so the signal is left to end the process."""
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
