"""The `canovix` command."""

import errno
import importlib
import os
import pkgutil
import sys

import typer

from canovix_assets.cli import commands
from canovix_assets.cli.output import note
from canovix_assets.errors import CanovixError, describe_system_fault


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Clean, typed, traceable tables from the CSV and Excel files on data.gov.ro.")(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    try:
        try:
            build_app()()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except CanovixError as fault:
        note(str(fault))
        sys.exit(fault.exit_code)
    except (OSError, MemoryError) as fault:
        _stop_for(fault)


def _stop_for(fault: OSError | MemoryError) -> None:
    if getattr(fault, "errno", None) != errno.EPIPE:
        note(describe_system_fault(fault))
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again as it exits, and print a second complaint.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
