"""`canovix tables`"""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from canovix_assets.cli import output
from canovix_assets.cli.commands.clean import on_disk
from canovix_assets.cli.hints import with_hints
from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, note
from canovix_assets.errors import Refused

app = typer.Typer()


@app.command()
@with_hints
def tables(
    file: Annotated[str, typer.Argument(metavar="FILE|URL", help="Any file that `clean` reads. - is standard input.")],
    hints: dict[str, Any],
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """List every table of a file, with its number, sheet and caption."""
    from canovix_assets.pipeline.listing import tables

    with on_disk(file) as path:
        listed = tables(path, format=hints)
    if not listed:
        raise Refused(f"{file} holds no table. `canovix clean` says what it holds instead.")
    chosen = output.chosen(as_json, form)
    if chosen is not OutputFormat.TABLE:
        rows = [asdict(table) | {"headers": list(table.headers)} for table in listed]
        output.print_rows(list(rows[0]), [list(row.values()) for row in rows], chosen)
        return
    lines = []
    for table in listed:
        place = "/".join(filter(None, (table.member, table.sheet)))
        name = table.caption or ", ".join(filter(None, table.headers))
        lines.append((table.number, place, f"{table.first_row}-{table.last_row or ''}", table.unit or "", name))
    output.print_rows(("table", "sheet", "rows", "unit", "caption"), lines, chosen)
    note("Load one with `canovix clean FILE --table N`, or all with `canovix clean FILE --all -o FOLDER`.")
