"""The `canovix` command."""

import atexit
import errno
import gc
import importlib
import io
import logging
import os
import sys
from typing import Annotated

import typer

from canovix_assets.cli import commands
from canovix_assets.cli.output import harmless, note, say
from canovix_assets.errors import CanovixError, describe_bug, describe_system_fault
from canovix_assets.tuning import leave_out_pandas


def build_app(wanted: str | None = None) -> typer.Typer:
    """A command that has a module of its own name is built alone, which is quicker than building them all."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_canovix)
    panels = {name: panel for panel, names in commands.PANELS.items() for name in names}
    for name in [wanted] if wanted in panels else panels:
        group = importlib.import_module(f"{commands.__name__}.{name}").app
        app.add_typer(group, rich_help_panel=panels[name])
        for command in () if group.info.name else group.registered_commands:
            command.rich_help_panel = panels[name]
    return app


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"canovix {version('canovix')}")
        raise typer.Exit


def _canovix(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Clean, typed, traceable tables from the CSV and Excel files on data.gov.ro."""


def main() -> None:
    """Run the command as a process of its own, which can skip what a library's host could not."""
    leave_out_pandas()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Importing makes many objects and no garbage, and at the exit nothing is worth collecting.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if os.environ.get("CANOVIX_DEBUG"):
        _log_decisions()
    try:
        run()
    except Exception as bug:
        sys.exit(harmless(describe_bug(bug)))


def _log_decisions() -> None:
    """Print why the engine reads each file as it does. Libraries' own logs stay quiet."""
    logging.basicConfig(format="%(name)s: %(message)s")
    logging.getLogger("canovix_assets").setLevel(logging.DEBUG)


def run() -> None:
    try:
        try:
            build_app(*sys.argv[1:2])()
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
