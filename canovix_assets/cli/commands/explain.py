"""`canovix explain`: where the values of one row came from."""

from typing import Annotated, Any

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, print_json, print_rows, say

app = typer.Typer()


@app.command()
def explain(
    dataset_id: Annotated[str, typer.Argument(metavar="ID")],
    row: Annotated[int, typer.Option(min=1, help="The row's `_row`: its number as a spreadsheet shows it.")],
    release: Annotated[
        str | None, typer.Option(help="The release, if several are served or you want an old one.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(help="The file's name or `_source_file_id`, if there are several.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet, if there are several.")] = None,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Show each stored value of a row, what the source printed, and the rules between them."""
    from canovix_assets.provenance import explaining
    from canovix_assets.store.home import Home

    explanation = explaining.explain(Home.open(), dataset_id, row, release, file, sheet)
    form = chosen(as_json, form)
    if form is OutputFormat.JSON:
        print_json(explanation)
        return
    if form is OutputFormat.TABLE:
        _say_source(explanation["source"])
    rows = [(f["name"], f["value"], f["raw_value"], "; ".join(f["rules"])) for f in explanation["fields"]]
    print_rows(("name", "value", "raw_value", "rules"), rows, form)


def _say_source(source: dict[str, Any]) -> None:
    sheet = f", sheet {source['sheet']}" if source["sheet"] else ""
    say(f"{source['name']}{sheet}, row {source['row']} (release {source['release']})")
    say(f"{source['url']}, fetched {source['fetched_at']}")
    say(f"SHA-256 {source['checksum']}, run {source['run_id']}, pipeline {source['pipeline_version']}")
    say()
