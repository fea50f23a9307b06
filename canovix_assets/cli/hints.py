"""The `format:` keys of a config, as options of the commands that have no config yet."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

_HINTS = {
    "sheet": (str, "The sheet to read."),
    "member": (str, "The file to read inside a ZIP: a name or a glob."),
    "records": (str, "The list of a JSON file, or the element of an XML file, to read."),
    "table": (str, "The table to read: its number in `canovix tables`, or a regular expression over its title."),
    "legend": (str, "A regex for the file beside it that gives the meaning of coded headers."),
    "header_row": (str, "The header's row, its rows as 3,4, or 0 when there is none."),
    "first_row": (int, "The first row of data."),
    "last_row": (int, "The table's last row."),
    "first_column": (int, "The table's first column, counted from 1."),
    "last_column": (int, "The table's last column."),
    "delimiter": (str, "One character, or tab."),
    "quote": (str, "The quote character, or none when quotes are data."),
    "encoding": (str, "Such as utf-8 or cp1250."),
}


def with_hints(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one option for each hint. It receives those that were used in its `hints` argument."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        hints = {key: value for key in _HINTS if (value := arguments.pop(key)) is not None}
        if "header_row" in hints:
            rows = [int(row) if row.strip().isdecimal() else row for row in hints["header_row"].split(",")]
            hints["header_row"] = rows if len(rows) > 1 else rows[0]
        if hints.get("table", "").isdecimal():
            hints["table"] = int(hints["table"])
        command(hints=hints, **arguments)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "hints"]
    run.__signature__ = inspect.Signature([*own, *map(_option, _HINTS)])  # type: ignore[attr-defined]
    return run


def _option(key: str) -> inspect.Parameter:
    kind, meaning = _HINTS[key]
    option = typer.Option(help=meaning, rich_help_panel="Hints, for what is otherwise detected")
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
