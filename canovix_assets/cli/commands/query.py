"""`canovix query`."""

import signal
from typing import Annotated

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, chosen, print_query
from canovix_assets.errors import ConfigError, Refused

app = typer.Typer()


@app.command()
def query(
    sql: Annotated[str, typer.Argument(help="DuckDB SQL, such as: SELECT * FROM silver.vehicles LIMIT 5")],
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Run SQL over the warehouse."""
    import duckdb

    from canovix_assets.store.connection import connect, missing_table_hint
    from canovix_assets.store.home import Home

    home = Home.open()
    # DuckDB does not hear Ctrl-C while a statement runs, and a query has nothing to tidy up.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if not duckdb.extract_statements(sql):
            raise ConfigError('There is no SQL to run. Try: canovix query "SHOW ALL TABLES"')
        print_query(connect(home, sql), sql, chosen(as_json, form))
    except duckdb.CatalogException as fault:
        raise ConfigError(missing_table_hint(home, sql) or str(fault)) from None
    except (duckdb.ParserException, duckdb.BinderException) as fault:
        raise ConfigError(str(fault)) from None
    except duckdb.Error as fault:
        raise Refused(str(fault)) from None
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
