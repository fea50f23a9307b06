"""The `canovix` command."""

import importlib
import pkgutil
import sys

import typer

from canovix_assets.cli import commands
from canovix_assets.errors import CanovixError


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Clean, typed, traceable tables from the CSV and Excel files on data.gov.ro.")(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    try:
        build_app()()
    except CanovixError as fault:
        print(fault, file=sys.stderr)
        sys.exit(fault.exit_code)
